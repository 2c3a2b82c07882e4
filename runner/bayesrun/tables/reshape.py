"""Layouts other than a column for each series: wrapped lists, and series along rows."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from bayesrun import limits
from bayesrun.errors import BayesrunError
from bayesrun.tables.arrow import matches
from bayesrun.tables.grid import COLUMNS, Grid
from bayesrun.tables.hints import Hints
from bayesrun.tables.reading import SAMPLE_ROWS


def is_one_line_list(body: Grid, hints: Hints) -> bool:
    """Whether the only row, such as `60, 30, 90`, holds the values of one column."""
    if len(body) != 1 or hints.wants_later_column:
        return False
    kinds = Counter(map(hints.kind, body.row(0)[:SAMPLE_ROWS]))
    fewest, most = sorted([kinds["number"], kinds["label"]])
    return most > kinds["word"] + fewest


def count_titles(grid: Grid, hints: Hints) -> int:
    """Above a list: comments, and lines with no value and nothing that recurs below."""
    rows = grid.sample()
    for index, row in enumerate(rows[:-1]):
        below = {cell for later in rows[index + 1 :] for cell in later if cell}
        has_data = any(
            hints.kind(cell) not in ("word", "empty") or cell in below or re.match(r"\W*\d", cell)
            for cell in row
        )
        if has_data and not hints.is_comment(grid.as_line(row)):
            return index
    return len(rows) - 1


def as_one_column(grid: Grid) -> Grid:
    """Every cell as a row. An empty cell is a gap if values stand on both sides of it."""
    owners = np.repeat(np.arange(len(grid)), grid.widths)
    offsets = np.arange(len(owners)) - (grid.widths.cumsum() - grid.widths)[owners]
    places = grid.starts[owners] + offsets
    filled = grid.filled[places]
    if grid.separator == " ":  # R starts each line of a printed vector with an index, as [1].
        filled &= ~(matches(grid.cells, r"\[\d+\]")[places] & (offsets == 0))
    first, last = np.full(len(grid), len(owners)), np.full(len(grid), -1)
    np.minimum.at(first, owners[filled], offsets[filled])
    np.maximum.at(last, owners[filled], offsets[filled])
    kept = (offsets >= first[owners]) & (offsets <= last[owners])
    return replace(grid.rows(owners[kept]), starts=places[kept], widths=np.ones(kept.sum(), int))


def transposed(grid: Grid) -> tuple[Grid, list[int]]:
    """Its rows as columns, without titles; and the line that each came from."""
    grid = grid.rows(grid.count(grid.filled) > 1)
    if not len(grid):
        raise BayesrunError("observations.layout is rows, but no row has a name and a value.")
    height = int(grid.widths.max())
    if len(grid) > COLUMNS or len(grid) * height > limits.CELLS:
        raise BayesrunError(f"it has more than {COLUMNS:,} series, or too many cells. Use fewer.")
    offsets = np.arange(height)[:, None]
    empty = len(grid.cells) - 1
    places = np.append(np.where(offsets < grid.widths, grid.starts + offsets, empty), empty)
    cells, typed = grid.at(places)
    lines = np.arange(1, height + 1)
    turned = Grid(cells, (lines - 1) * len(grid), np.full(height, len(grid)), lines, typed)
    turned = replace(turned, separator=grid.separator, guessed_encoding=grid.guessed_encoding)
    return turned.without_blank_rows(), grid.lines.tolist()


def check_series_names(turned: Grid, lines: list[int], hints: Hints) -> None:
    """A first cell that is no plain name would cost its series a value."""
    names = turned.row(0)
    for index, (name, line) in enumerate(zip(names, lines, strict=True)):
        if re.fullmatch(r".+[:=]\s*-?\d[\d.]*", name):
            problem = (
                f"starts with {name[:60]!r}. Put the separator between a name and its first value"
            )
        elif index and (not name or _continues(name, names[index - 1], hints)):
            problem = "has no name. Give it one, or join it to the row that it continues"
        elif len(lines) == 1 and hints.kind(name) == "number" and not hints.count_wanted([name]):
            problem = (
                "starts with a number, not a name. For one list, set observations.layout: list"
            )
        else:
            continue
        raise BayesrunError(f"row {line} {problem}.")


def _continues(name: str, above: str, hints: Hints) -> bool:
    """Whether a row that starts with a number stands under a series that is wanted."""
    is_value = hints.kind(name) == "number" and not hints.count_wanted([name])
    return is_value and hints.kind(above) == "word" and bool(hints.count_wanted([above]))


def refuse_numbered_rows(body: Grid) -> None:
    firsts = body.column(0, slice(SAMPLE_ROWS)).cells.to_pylist()
    counts = ([str(n + start) for n in range(len(firsts))] for start in (0, 1))
    is_numbered = firsts in counts or (
        firsts[:1] == [""] and firsts[1:] == [*map(str, range(len(firsts) - 1))]
    )
    if len(firsts) > 2 and is_numbered and (body.widths == 2).all():
        raise BayesrunError(
            "its first column numbers the rows, so not every cell is a value. In place of "
            "observations.layout, set observations.columns: {x: 2}."
        )
