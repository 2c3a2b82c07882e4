"""How users' text is compared, and how numbers and text are shown."""

import math
import os
import re
import sys
import unicodedata
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path


def fold(text: str) -> str:
    """The form in which spellings that differ by case, spacing or accents' encoding are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def expand_home(path: str) -> Path:
    """With ~ filled in. Unlike pathlib's method, it leaves an unknown user's name as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def slug(text: str, length: int = 60) -> str:
    """A name that is safe as one part of a path."""
    safe = re.sub(r"[^\w.=-]+", "-", text)
    encoding = sys.getfilesystemencoding()
    safe = safe.encode(encoding, "ignore")[:length].decode(encoding, "ignore")
    return safe.strip("-.") or "unnamed"


def show(value: object, digits: int = 6) -> str:
    """A value for people: whole numbers in full, others to a few significant digits."""
    if value is None:
        return "none"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        if abs(value) < 1e15 and (value % 1 == 0 or abs(value) >= 10**digits):
            return f"{value:.0f}"
        return f"{value:.{digits}g}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(show(item, digits) for item in value)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {show(item, digits)}" for key, item in value.items()) + "}"
    return str(value)


def readable(text: str) -> str:
    """Arguments and file names that are not in the locale's encoding, made fit to save."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def settings_text(settings: Mapping[str, object]) -> str:
    return " ".join(f"{key}={setting_text(value)}" for key, value in settings.items())


def setting_text(value: object) -> str:
    """A swept value, briefly. A checksum keeps long ones apart."""
    text = show(value, 12)
    if isinstance(value, dict) and "kind" in value:
        given = ", ".join(f"{key}={show(item, 12)}" for key, item in value.items() if key != "kind")
        text = f"{value['kind']}({given})".removesuffix("()")
    text = readable(text)
    return text if len(text) <= 60 else f"{text[:50]}...{zlib.crc32(text.encode()) % 0xFFFF:04x}"


def short_keys(keys: Collection[str]) -> dict[str, str]:
    """Each dotted key by the fewest last parts that tell it from the others."""

    def short(key: str) -> str:
        parts = key.split(".")
        endings = (".".join(parts[-count:]) for count in range(1, len(parts) + 1))
        unique = (e for e in endings if sum(f".{other}".endswith(f".{e}") for other in keys) == 1)
        return next(unique, key)

    return {key: short(key) for key in keys}


def within_error(value: float, error: float, *, is_positive: bool = False) -> float:
    """Rounded so that its last digit is the first that the error can change.

    A positive quantity keeps two, as the error of a small one is small in proportion.
    """
    if not (0 < error < math.inf and 0 < abs(value) < math.inf):
        return value
    decimals, size = -math.floor(math.log10(error)), math.floor(math.log10(abs(value)))
    return round(value, max(decimals, 1 - size) if is_positive else decimals) + 0.0
