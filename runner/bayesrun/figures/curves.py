"""How a distribution is shown, alike in the figures of a run and of a sweep."""

from collections.abc import Iterable

import numpy as np

from bayesrun.arrays import Array
from bayesrun.figures.drawing import scales
from bayesrun.inference.summaries.curve import Curve
from bayesrun.inference.summaries.pairs import MOST_LABELS


def plotted(line: Curve) -> tuple[Array, Array]:
    """On a log scale, a density is per decade, so that area is still probability."""
    x, y = np.array(line.x, dtype=float), np.array(line.y)
    return x, y * x * np.log(10) if line.log else y


def height_title(line: Curve) -> str:
    return "probability" if line.kind != "density" else "density" + " per decade" * line.log


def chances_of(line: Curve) -> dict[str, float]:
    return dict(zip(map(str, line.x), line.y, strict=True))


def highest_chances(tables: Iterable[dict[str, float]]) -> dict[str, float]:
    """Each label's highest probability in any run."""
    highest: dict[str, float] = {}
    for table in tables:
        highest |= {label: max(p, highest.get(label, 0)) for label, p in table.items()}
    return highest


def likeliest(chances: dict[str, float], most: int = MOST_LABELS) -> list[str]:
    """In their own order."""
    kept = set(sorted(chances, key=lambda label: -chances[label])[:most])
    return [label for label in chances if label in kept]


def label_scale(name: str, chances: dict[str, float]) -> scales.Scale:
    return scales.categories(name, likeliest(chances), len(chances))
