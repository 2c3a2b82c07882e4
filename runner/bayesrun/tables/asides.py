"""Lines that are not observations: remarks, footnotes, titles and blank lines."""

import re

import numpy as np
import pyarrow.compute as pc

from bayesrun.tables.arrow import among, matches
from bayesrun.tables.hints import Hints
from bayesrun.tables.raw import RawTable

_FOOTNOTE = re.compile(r"(?i)(sources?|notes?|quelle|fuente|key|legend)\s*:|\*+ ?\w+ \w")
_MOST_FOOTNOTES = 30


def without_remarks(body: RawTable, hints: Hints) -> RawTable:
    """Among the data, only `# words` alone on a row is surely a comment."""
    firsts = body.column(0).cells
    remarks = matches(firsts, r"# \pL.*|```")
    if remarks.any():
        remarks = remarks & (body.count(body.filled) == 1)
        return body.rows(~remarks | among(pc.utf8_lower(firsts), hints.labels))
    return body


def without_footnotes(body: RawTable, hints: Hints) -> tuple[RawTable, list[str]]:
    """A lone phrase under the table would count as an observation whose cells are empty."""
    count = len(body)
    for index in range(len(body) - 1, max(len(body) - _MOST_FOOTNOTES, 0), -1):
        first, *others = body.row(index)
        if any(others) or hints.kind(first) != "word" or re.match(r"\W*\d", first):
            break
        is_apart = body.lines[index] - 1 in body.blank_lines and body.widths[0] > 1
        if _FOOTNOTE.match(first) or (is_apart and len(first.split()) > 2):
            count = index
    if count == len(body):
        return body, []
    note = f"from row {body.lines[count]} on, its text was left out as a footnote"
    return body.rows(slice(count)), [note]


def note_on_title(raw: RawTable, index: int, hints: Hints) -> list[str]:
    """For one that looks like a row with empty cells, right above a table that has no header."""
    row = raw.row(index)
    is_attached = index + 1 < len(raw) and raw.lines[index] + 1 == raw.lines[index + 1]
    if is_attached and len(row) > 1 and not hints.is_comment(raw.as_line(row)):
        return [f"row {raw.lines[index]} was taken as a title, not as an observation"]
    return []


def blank_lines_among(body: RawTable, header_line: int | None) -> list[int]:
    """Those among the data, unless they only space it out."""
    if not len(body):
        return []
    top, bottom = header_line or body.lines[0], body.lines[-1]
    blank = body.blank_lines[(body.blank_lines > top) & (body.blank_lines < bottom)]
    spacing = np.diff(np.searchsorted(blank, body.lines))
    follows_header = len(spacing) > 2 or not header_line or header_line + 1 in blank
    if len(spacing) and spacing.min() == spacing.max() > 0 and follows_header:
        blank = blank[:0]
    quoted = body.quoted_blank_lines
    return list(np.union1d(blank, quoted[quoted > (header_line or 0)]).tolist())
