"""Layouts other than a column for each series: wrapped lists, and series along rows."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from bayesrun import limits
from bayesrun.errors import BayesrunError
from bayesrun.tables.arrow import matches
from bayesrun.tables.hints import Hints
from bayesrun.tables.raw import COLUMNS, RawTable
from bayesrun.tables.reading import SAMPLE_ROWS


def is_one_line_list(body: RawTable, hints: Hints) -> bool:
    """Whether the only row, such as `60, 30, 90`, holds the values of one column."""
    if len(body) != 1 or hints.wants_later_column:
        return False
    kinds = Counter(map(hints.kind, body.row(0)[:SAMPLE_ROWS]))
    fewest, most = sorted([kinds["number"], kinds["label"]])
    return most > kinds["word"] + fewest


def count_titles(raw: RawTable, hints: Hints) -> int:
    """Above a list: comments, and lines with no value and nothing that recurs below."""
    rows = raw.sample()
    for index, row in enumerate(rows[:-1]):
        below = {cell for later in rows[index + 1 :] for cell in later if cell}
        has_data = any(
            hints.kind(cell) not in ("word", "empty") or cell in below or re.match(r"\W*\d", cell)
            for cell in row
        )
        if has_data and not hints.is_comment(raw.as_line(row)):
            return index
    return len(rows) - 1


def as_one_column(raw: RawTable) -> RawTable:
    """Every cell as a row. An empty cell is a gap if values stand on both sides of it."""
    owners = np.repeat(np.arange(len(raw)), raw.widths)
    offsets = np.arange(len(owners)) - (raw.widths.cumsum() - raw.widths)[owners]
    places = raw.starts[owners] + offsets
    filled = raw.filled[places]
    if raw.separator == " ":  # R starts each line of a printed vector with an index, as [1].
        filled &= ~(matches(raw.cells, r"\[\d+\]")[places] & (offsets == 0))
    first, last = np.full(len(raw), len(owners)), np.full(len(raw), -1)
    np.minimum.at(first, owners[filled], offsets[filled])
    np.maximum.at(last, owners[filled], offsets[filled])
    kept = (offsets >= first[owners]) & (offsets <= last[owners])
    return replace(raw.rows(owners[kept]), starts=places[kept], widths=np.ones(kept.sum(), int))


def transposed(raw: RawTable) -> tuple[RawTable, list[int]]:
    """Its rows as columns, without titles; and the line that each came from."""
    raw = raw.rows(raw.count(raw.filled) > 1)
    if not len(raw):
        raise BayesrunError("observations.layout is rows, but no row has a name and a value.")
    height = int(raw.widths.max())
    if len(raw) > COLUMNS or len(raw) * height > limits.CELLS:
        raise BayesrunError(f"it has more than {COLUMNS:,} series, or too many cells. Use fewer.")
    offsets = np.arange(height)[:, None]
    empty = len(raw.cells) - 1
    places = np.append(np.where(offsets < raw.widths, raw.starts + offsets, empty), empty)
    cells, typed = raw.at(places)
    lines = np.arange(1, height + 1)
    turned = RawTable(cells, (lines - 1) * len(raw), np.full(height, len(raw)), lines, typed)
    turned = replace(turned, separator=raw.separator, guessed_encoding=raw.guessed_encoding)
    return turned.without_blank_rows(), raw.lines.tolist()


def check_series_names(turned: RawTable, lines: list[int], hints: Hints) -> None:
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


def refuse_numbered_rows(body: RawTable) -> None:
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
