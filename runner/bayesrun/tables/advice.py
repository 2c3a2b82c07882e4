"""What to do about a cell that is not a number. No cure may cost the data its survivors."""

import re

_INFINITY = re.compile(r"[-+\N{MINUS SIGN}]?(\.?inf|infinity|\N{INFINITY})", re.IGNORECASE)
_AFFIXED = re.compile(r"(\D*?)\s*-?\d(?:[\d.,' ]*\d)?\s*(\D*)")
_RANGE = re.compile(r"[\[(]?\d[\d.]*\s*(-|\N{EN DASH}|to|\.\.|, )\s*\d[\d.]*[\])]?")
_UNFINISHED = re.compile(
    r"(?i)\b(still|running|alive|active|open|ongoing|pending|never|not yet|"
    r"cens|surviv|dnf|time.?out)"
)
_CENSOR = "give the value reached so far, and mark the row with the term's censored"
_SKIP = "If it only means that nothing was recorded, list it in observations.missing."
SPREADSHEET_ERROR = f"is a spreadsheet error. Correct it. {_SKIP}"


def infinity(cell: str) -> float | None:
    if not _INFINITY.fullmatch(cell.strip()):
        return None
    return float("-inf" if cell.strip()[0] in "-\N{MINUS SIGN}" else "inf")


def not_a_number(cell: str) -> str:
    """What follows the cell's text in a message."""
    cell = cell.strip()[:100]
    if infinity(cell):
        return f"is infinite, which only an end of between may be. If it has not ended, {_CENSOR}."
    if _RANGE.fullmatch(cell):
        return "is not a number. Put a range's two ends in two columns, and use between."
    if (found := _AFFIXED.fullmatch(cell)) and not cell.startswith("#"):
        mark = found[2].strip() or found[1].strip()
        if mark:
            return f"is not a number. {_about_mark(mark)}"
    if _UNFINISHED.search(cell):
        return f"is not a number. If the event has not happened yet, {_CENSOR}."
    return f"is not a number. Correct it. {_SKIP} If the value was too large to see, {_CENSOR}."


def _about_mark(mark: str) -> str:
    if mark in ("+", ">", ">=", "\N{GREATER-THAN OR EQUAL TO}"):
        return (
            f"If {mark!r} means that the true value is higher, set observations.marks: "
            f"{{above: {mark!r}}}, and give the term censored: above. "
            "As the high end of between, leave it empty."
        )
    if mark in ("<", "<=", "\N{LESS-THAN OR EQUAL TO}"):
        return (
            f"If {mark!r} means that the true value is lower, set observations.marks: "
            f"{{below: {mark!r}}}, and give those rows a term of their own, with where: below "
            "and between: [null, COLUMN]."
        )
    return (
        f"If {mark!r} leaves the number's meaning as it is, set observations.marks: [{mark!r}]. "
        f"If it changes the unit or marks a bound, name it, as in marks: {{marked: {mark!r}}}, "
        "and use that column in the likelihood."
    )
