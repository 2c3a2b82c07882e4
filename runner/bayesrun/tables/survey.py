"""What a sample of a column's cells look like."""

from collections import Counter
from collections.abc import Callable, Sequence

from bayesrun.tables import dates
from bayesrun.tables.reading import CellKind


def survey(
    cells: Sequence[str], is_number: Callable[[str], bool], formats: Sequence[str], as_time: bool
) -> Counter[CellKind]:
    """Of cells that are not empty. With `as_time`, one such as 20260131 may fit a format."""
    kinds: list[CellKind] = [
        "number" if is_number(cell) else dates.looks_like(cell) or "label" for cell in cells
    ]
    for code in formats:
        for index in dates.fits_format(cells, code).nonzero()[0]:
            if as_time or kinds[index] != "number":
                kinds[index] = dates.kind_of_format(code)
    return Counter(kinds)
