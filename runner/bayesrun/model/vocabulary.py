"""Labels as numbers, so that expressions over them are plain array operations."""

from collections.abc import Iterable

import numpy as np

from bayesrun.arrays import Arrays, Scope
from bayesrun.errors import BayesrunError
from bayesrun.text import fold


class Vocabulary:
    """Gives each label a code. A spelling in the data joins the declared label it resembles."""

    def __init__(self, declared: Iterable[str]) -> None:
        self.labels = list(dict.fromkeys(declared))
        self._codes = {label: code for code, label in enumerate(self.labels)}
        self._alike: dict[str, list[int]] = {}
        for label, code in self._codes.items():
            self._alike.setdefault(_plain(label), []).append(code)
        self._quoted = {label: np.array(float(code)) for label, code in self._codes.items()}

    def define_date(self, text: str, ticks: float) -> None:
        self._quoted[text] = np.array(ticks)

    def scope(self, columns: Arrays) -> Scope:
        return Scope(columns, self._quoted)

    def code(self, text: str) -> int:
        if text not in self._codes:
            alike = self._alike.setdefault(_plain(text), [])
            if len(alike) > 1:
                options = " or ".join(repr(self.labels[code]) for code in alike)
                raise BayesrunError(f"The label {text!r} could be {options}. Spell it as one.")
            if not alike:
                alike.append(len(self.labels))
                self.labels.append(text)
            self._codes[text] = alike[0]
        return self._codes[text]


def _plain(label: str) -> str:
    folded = fold(label)
    whole = folded.removesuffix(".0")
    return (whole.lstrip("0") or "0") if whole.isdigit() else folded
