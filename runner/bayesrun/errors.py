"""The one exception that bayesrun raises for problems a user can fix."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class BayesrunError(Exception):
    """Bad input or a failed service. The message names the cause and the cure."""

    results: Sequence[Any] = ()
    """From `bayesrun.run`: the Results of the runs that did finish."""


def suggest(word: object, known: Iterable[str]) -> str:
    """A sentence offering the nearest known word, or else listing them."""
    options = list(dict.fromkeys(known))
    folded = {option.casefold(): option for option in options}
    if close := get_close_matches(str(word).casefold()[:100], folded, n=1):
        return f"Did you mean {folded[close[0]]!r}?"
    if not options:
        return "There are none to choose from."
    return f"Choose from: {', '.join(options[:30])}{', ...' if len(options) > 30 else ''}."
