"""Catches labels that were meant to match, and do not: in the experiment, or in a row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from itertools import product
from os.path import commonprefix

from bayesrun.errors import BayesrunError
from bayesrun.expression import Expression
from bayesrun.model.axis import AxisSpec
from bayesrun.text import fold

_SHORT_WORD, _LONG_WORD = 3, 5
"""Words under the first length are codes, as in "Type I" and "Type II". Words under the second,
such as Iran and Iraq, are suspected only if one of them is rare."""


def unmatched_labels(
    expressions: Iterable[tuple[str, Expression]], seen: Mapping[str, Counter[str]]
) -> Iterator[str]:
    """Warnings for labels that no row has. Raises BayesrunError where that must be a slip.

    A label may rightly be absent, as when no unit is still running. But if the column also has
    several labels that nothing mentions, then the comparison fails to tell any of them apart.
    """
    compared = [
        (key, name, label)
        for key, expression in expressions
        for names, labels in expression.comparisons()
        for name in sorted(names & seen.keys())
        for label in sorted(labels)
    ]
    for key, name, label in compared:
        if label in seen[name]:
            continue
        mentioned = {other for _, column, other in compared if column == name}
        spare = {fold(text): text for text in list(seen[name])[:1000] if text not in mentioned}
        close = get_close_matches(fold(label), spare, n=1, cutoff=0.75)
        absent = f"{key}: no row has {name} = {label!r}."
        if close and len(spare) > 1:
            raise BayesrunError(f"{absent} Did you mean {spare[close[0]]!r}?")
        if close or len(spare) > 1:
            yield f"{absent} Check it against {', '.join(map(repr, [*spare.values()][:8]))}."


def misspelt_rows(
    expressions: Iterable[tuple[str, Expression]],
    seen: Mapping[str, Counter[str]],
    space: Mapping[str, AxisSpec],
) -> Iterator[str]:
    """Warnings for labels in the data that are one keystroke from a label that is tested for."""
    tested: dict[str, set[str]] = {}
    for _, expression in expressions:
        for names, labels in expression.comparisons():
            of_axes = [label for name in names & space.keys() for label in space[name].labels]
            for name in names & seen.keys():
                tested.setdefault(name, set()).update(labels, of_axes)
    for name, meant in tested.items():
        counts = seen[name]
        others = [label for label, count in counts.items() if count and label not in meant]
        for right, wrong in product(sorted(meant & counts.keys()), others):
            shortest = _SHORT_WORD if 2 * counts[wrong] <= counts[right] else _LONG_WORD
            if (
                abs(len(wrong) - len(right)) <= 1
                and _spoilt_word(fold(wrong), fold(right)) >= shortest
            ):
                rows = "1 row has" if counts[wrong] == 1 else f"{counts[wrong]:,} rows have"
                yield (
                    f"{rows} {name} = {wrong!r}, which does not count as {right!r}. Correct it or, "
                    f"if it is meant, mention it in an expression, as in {name} != {wrong!r}."
                )


def _spoilt_word(wrong: str, right: str) -> int:
    """The length of the word in which they differ by one keystroke, or else 0.

    A digit or a sign makes another label, as in dose1 and dose2.
    """
    start = len(commonprefix([wrong, right]))  # noqa: RUF071
    end = len(commonprefix([wrong[start:][::-1], right[start:][::-1]]))  # noqa: RUF071
    typed, meant = wrong[start : len(wrong) - end], right[start : len(right) - end]
    is_swap = len(typed) == 2 and typed == meant[::-1]
    if (max(len(typed), len(meant)) > 1 and not is_swap) or re.search(r"[\d+<>]", typed + meant):
        return 0
    words = re.finditer(r"[^\W\d_]+", right)
    return max((len(word[0]) for word in words if word.start() <= start <= word.end()), default=0)
