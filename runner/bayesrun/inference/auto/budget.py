"""How many points a set of axes may have. Work counts densities and never seconds, so that no
result depends on the machine."""

from dataclasses import dataclass

from bayesrun import limits
from bayesrun.errors import BayesrunError
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.layout import Layout

_MOST_POINTS, _FEWEST_POINTS = 2**21, 128
_MOST_FILLED = 2**16
"""For a lone integer axis, which also gets many of the values between its points."""


@dataclass(frozen=True)
class Budget:
    work: float
    cells: float
    least: int
    """So many points are allowed for each axis whatever they cost, and a quarter for a lone one."""

    def points(self, layout: Layout) -> float:
        whole, size = layout.density.summed(), len(layout.names)
        work = whole.work + size * len(layout.mixture.proposals) * 2
        is_filled = size == 1 and bool(whole.coordinates[0].spec.step)
        most = _MOST_FILLED if is_filled else _MOST_POINTS
        affordable = min(self.work / work, self.cells / whole.cells, most)
        least = self.least * (size if size > 1 else 0.25)
        return max(affordable, min(least, limits.CELLS / 4 / whole.cells), _FEWEST_POINTS)


ROUGH, LIGHT, HEAVY = Budget(5e6, 5e5, 1024), Budget(6e7, 4e6, 2048), Budget(6e9, 4e7, 12_000)


def usual_points(layout: Layout, budget: Budget) -> float:
    """Enough for a posterior that is nearly normal."""
    size = len(layout.names)
    return min(4096 if size == 1 else 8192 * size, budget.points(layout))


def refuse_too_much(density: Density) -> None:
    whole, names = density.summed(), [each.name for each in density.coordinates]
    if whole.cells * _FEWEST_POINTS > limits.CELLS:
        raise BayesrunError(
            f"space.{names[0]}: each point of auto would need {whole.cells:,} cells over "
            f"{', '.join(whole.declared.axes)}. Leave those axes to auto too, or use fewer values."
        )
    if (work := whole.work * len(names) ** 2) > limits.AUTO_WORK:
        raise BayesrunError(
            f"space: distinct rows x declared cells x the square of the connected axes "
            f"({', '.join(names)}) is {work:,}, over the limit of {limits.AUTO_WORK:,} for auto. "
            "Round the covariates so that rows repeat, use fewer of them, or take a sample."
        )
