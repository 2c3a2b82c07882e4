"""The first column in which R and pandas name each row."""

import re

from bayesrun.tables.hints import Hints
from bayesrun.tables.raw import RawTable
from bayesrun.tables.reading import SAMPLE_ROWS


def has_row_names(body: RawTable, named: int) -> bool:
    """R writes each row's name first, and gives that column no header.

    A separator inside a value lengthens rows too, so that must be ruled out.
    """
    if not len(body) or (body.widths != named + 1).any():
        return False
    rows = body.sample()
    firsts = [row[0] for row in rows]
    if not all(firsts) or len(set(firsts)) < len(rows) or not body.count(body.filled, named).any():
        return False
    if body.separator not in (",", " ") or body.quotes_first_cells:
        return True
    is_numbered = all(map(str.isdecimal, firsts))
    if body.separator == " ":
        return is_numbered and (named > 1 or len({row[1] for row in rows}) > 1)
    could_be_split = (re.search(r"\d,\d", ",".join(row[1:])) for row in rows)
    return is_numbered and not all(could_be_split)


def heads_named_rows(raw: RawTable, first: int, hints: Hints) -> bool:
    """One word right above two columns is a title, unless the first column names the rows."""
    above = raw.row(first - 1)
    is_heading = len(above) == 1 and not hints.is_comment(above[0]) and not hints.wants_later_column
    body = raw.rows(slice(first, None))
    return is_heading and has_row_names(body, 1) and body.lines[0] == raw.lines[first - 1] + 1


def index_columns(body: RawTable, names: list[str], kept: list[int]) -> frozenset[int]:
    """A first column with no header and no repeats is a data frame's index."""
    if len(kept) < 2 or kept[0] != 0 or names[0] not in ("", "Unnamed: 0"):
        return frozenset()
    firsts = body.column(0, slice(SAMPLE_ROWS)).cells
    return frozenset({0} if len(firsts.unique()) == len(firsts) else ())
