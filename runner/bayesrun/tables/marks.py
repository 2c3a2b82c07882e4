"""Text that stands before or after a number, as in K0003, 50% or 13+."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from bayesrun.arrays import Array

_LONGEST_CELL = 100
# After a letter, a dash or a dot is part of the prefix and not of the number: K-003, No.5.
_NUMBER = r"(?:(?<![^\W\d_])[-+\N{MINUS SIGN}]?[.,]?)?\d(?:[\d.,'\u2019\s]|[eE][-+]?\d)*?"


class Marks:
    def __init__(self, marks: Iterable[str] = ()) -> None:
        self._any = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
        self._marked = re.compile(
            rf"([-\N{{MINUS SIGN}}]?)((?:(?:{self._any})\s*)*)({_NUMBER})((?:\s*(?:{self._any}))*)"
        )

    def __bool__(self) -> bool:
        return bool(self._any)

    def split(self, cell: str) -> tuple[str, list[str]]:
        """The number without its marks, and those. Any other cell stays as it is."""
        is_candidate = self._any and len(cell) <= _LONGEST_CELL
        if not (found := is_candidate and self._marked.fullmatch(cell.strip())):
            return cell, []
        sign, before, number, after = found.groups()
        return sign + number.strip(), re.findall(self._any, f"{before}\0{after}")

    def bare(self, cell: str) -> str:
        return self.split(cell)[0]

    def which_have(self, cells: Iterable[str], marks: Collection[str]) -> Array:
        """Which cells are numbers with one of these marks."""
        found = (self.split(cell)[1] for cell in cells)
        return np.array([any(mark in marks for mark in own) for own in found], dtype=bool)
