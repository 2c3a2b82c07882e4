"""Numbers as they are written with a decimal point or a decimal comma."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesrun.arrays import Array
from bayesrun.tables.arrow import Texts, matches

MINUS = "\N{MINUS SIGN}"
GROUP_MARKS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"


def _pattern(decimal: str, group: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{GROUP_MARKS}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"[-+{MINUS}]?{digits}(?:[eE][-+{MINUS}]?[0-9]+)?"


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_ANY_NUMBER = re.compile(f"{NUMBER['.']}|{NUMBER[',']}|true|false")


def is_number(folded: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(folded))


def decimals_shown(cells: Texts) -> dict[str, int]:
    """For each decimal mark, how many cells are numbers with that mark and not with the other."""
    point, comma = matches(cells, NUMBER["."]), matches(cells, NUMBER[","])
    counts = {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}
    return {mark: count for mark, count in counts.items() if count}


def likeliest_decimal(shown: Mapping[str, int]) -> str:
    return max(shown, key=shown.__getitem__, default=".")


def parse_column(cells: Texts, typed: Array, decimal: str) -> Array:
    """Numbers that the file stores as such have a point, whatever mark its text has."""
    values = parse(cells, decimal)
    if decimal != "." and typed.any():
        values[typed] = parse(cells.take(np.flatnonzero(typed)), ".")
    return values


def parse(cells: Texts, decimal: str) -> Array:
    """The cells' values, with NaN for whatever is not a number."""
    values = np.full(len(cells), np.nan)
    valid = np.flatnonzero(matches(cells, NUMBER[decimal]))
    if len(valid):
        numbers = cells.take(valid)
        characters = numbers.buffers()[2].to_pybytes()
        groups = GROUP_MARKS + ("," if decimal == "." else ".")
        for old, new in [*((mark, "") for mark in groups), (",", "."), (MINUS, "-")]:
            if old.encode() in characters:
                numbers = pc.replace_substring(numbers, old, new)
        values[valid] = np.asarray(numbers.cast(pa.float64()))
    return values
