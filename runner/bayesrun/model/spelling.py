"""Catches a quoted label that was meant to match the data, and does not."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from bayesrun.errors import BayesrunError
from bayesrun.expression import Expression
from bayesrun.text import fold


def unmatched_labels(
    expressions: Iterable[tuple[str, Expression]], seen: Mapping[str, Sequence[str]]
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
        spare = {fold(text): text for text in seen[name][:1000] if text not in mentioned}
        close = get_close_matches(fold(label), spare, n=1, cutoff=0.75)
        absent = f"{key}: no row has {name} = {label!r}."
        if close and len(spare) > 1:
            raise BayesrunError(f"{absent} Did you mean {spare[close[0]]!r}?")
        if close or len(spare) > 1:
            yield f"{absent} Check it against {', '.join(map(repr, [*spare.values()][:8]))}."
