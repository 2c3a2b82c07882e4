"""How users' text is compared, and how numbers and text are shown."""

import math
import re
import unicodedata


def fold(text: str) -> str:
    """The form in which spellings that differ by case, spacing or accents' encoding are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def slug(text: str, length: int = 60) -> str:
    """A name that is safe as one part of a path."""
    safe = re.sub(r"[^\w.=-]+", "-", text).encode()[:length].decode(errors="ignore")
    return safe.strip("-.") or "unnamed"


def show(value: object, digits: int = 6) -> str:
    """A value for people: whole numbers in full, others to a few significant digits."""
    if value is None:
        return "none"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        if (
            math.isfinite(value)
            and abs(value) < 1e15
            and (value % 1 == 0 or abs(value) >= 10**digits)
        ):
            return f"{value:.0f}"
        return f"{value:.{digits}g}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(show(item, digits) for item in value)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {show(item, digits)}" for key, item in value.items()) + "}"
    return str(value)
