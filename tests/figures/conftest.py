import pytest

from bayesrun.result import solve_mapping


@pytest.fixture(scope="session")
def solve():
    return lambda **experiment: solve_mapping({"checks": False} | experiment)


@pytest.fixture(scope="session")
def trains(solve):
    def run(stop=1000, observations=(60, 30, 90), **rest):
        space = {"fleet": {"start": 1, "stop": stop, "step": 1}}
        return solve(
            space=space, likelihood="uniform-serial", observations=list(observations), **rest
        )

    return run


@pytest.fixture(scope="session")
def sweets(solve):
    def run(observations, bags=("plain", "mixed", "sour"), **rest):
        limes = [i / (len(bags) - 1) for i in range(len(bags))]
        chances = {"cherry": [1 - p for p in limes], "lime": limes}
        return solve(
            space={"bag": {"values": list(bags)}},
            likelihood={"kind": "categorical-bag", "probabilities": chances},
            observations=observations,
            **rest,
        )

    return run


@pytest.fixture(scope="session")
def legend_texts():
    def texts(figure):
        legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
        return [text.get_text() for legend in legends for text in legend.get_texts()]

    return texts


@pytest.fixture(scope="session")
def mark():
    def find(axes, label):
        return next(artist for artist in axes.get_children() if artist.get_label() == label)

    return find


def drawn_labels(axis):
    """A locator also offers ticks beyond the limits, which are not drawn."""
    low, high = sorted(axis.get_view_interval())
    pairs = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
    return [label for at, label in pairs if low <= at <= high]


@pytest.fixture(scope="session")
def assert_tidy():
    """No text leaves the figure, or touches other text or a panel."""

    def check(figure):
        figure.canvas.draw()
        parts = [*figure.texts, *figure.legends]
        for axes in figure.axes:
            parts += [axes.patch, axes.title, axes.xaxis.label, axes.yaxis.label, axes.get_legend()]
            parts += drawn_labels(axes.yaxis)
        level = [
            t for axes in figure.axes for t in drawn_labels(axes.xaxis) if not t.get_rotation()
        ]
        slanted = [t for axes in figure.axes for t in drawn_labels(axes.xaxis) if t.get_rotation()]
        boxes = [(part, part.get_window_extent()) for part in parts + level + slanted if part]
        boxes = [(part, box) for part, box in boxes if box.width]
        for i, (part, box) in enumerate(boxes):
            assert figure.bbox.contains(box.x0, box.y0), part
            assert figure.bbox.contains(box.x1, box.y1), part
            for other, its in boxes[:i]:
                assert other in slanted or not box.overlaps(its), (part, other)

    return check
