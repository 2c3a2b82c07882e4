"""Fits users' text to a width, in fonts that can draw it."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager, get_data_path
from matplotlib.ft2font import FT2Font, LoadFlags

DPI = 100
FAMILY = "DejaVu Sans"
_MOST_CHARACTERS = 400


@dataclass(frozen=True)
class Lettering:
    text: str
    size: float
    width: float
    """In pixels."""
    families: tuple[str, ...]

    @property
    def font(self) -> dict[str, Any]:
        return {"fontsize": self.size, "fontfamily": list(self.families), "parse_math": False}


def fit(text: str, size: float, room: float = 1e9, smallest: float | None = None) -> Lettering:
    """One line within `room` pixels: shrunk as far as `smallest`, then cut in the middle."""
    if len(text) > _MOST_CHARACTERS:
        text = text[: _MOST_CHARACTERS // 2] + text[-_MOST_CHARACTERS // 2 :]
    glyphs = [_glyph(character) for character in unicodedata.normalize("NFC", text)]
    ems = sum(glyph.width for glyph in glyphs)
    size = max(min(size, int(2 * room / _pixels(ems or 1)) / 2), smallest or size)
    if _pixels(ems) * size > room:
        ellipsis = _glyph("…")
        ems += ellipsis.width
        while glyphs and _pixels(ems) * size > room:
            ems -= glyphs.pop(len(glyphs) // 2).width
        glyphs.insert((len(glyphs) + 1) // 2, ellipsis)
    families = dict.fromkeys([FAMILY, *(glyph.families[0] for glyph in glyphs)])
    return Lettering("".join(g.text for g in glyphs), size, _pixels(ems) * size, tuple(families))


def _pixels(ems: float) -> float:
    # Hinting makes drawn text a little wider than its outlines.
    return 1.03 * ems * DPI / 72


@cache
def _glyph(character: str) -> Lettering:
    """At size 1, in ems. One that no font has is spelt out, where a box would hide which it is."""
    if character.isspace():
        character = " "
    if unicodedata.category(character) not in ("Cc", "Cs"):
        for family, path in _font_files():
            if (font := _open(path)) and font.get_char_index(ord(character)):
                glyph = font.load_char(ord(character), LoadFlags.NO_HINTING)
                return Lettering(character, 1, glyph.linearHoriAdvance / 65536 / 72, (family,))
    spelt = f"[{ord(character):X}]"
    return Lettering(spelt, 1, sum(_glyph(part).width for part in spelt), (FAMILY,))


@cache
def _font_files() -> list[tuple[str, str]]:
    """Ours, then the system's. matplotlib's others hold mathematics and placeholder boxes."""
    bundled = Path(get_data_path())
    installed = {
        (entry.name, entry.fname)
        for entry in font_manager.fontManager.ttflist
        if (entry.style, entry.weight, entry.stretch) == ("normal", 400, "normal")
        and not entry.fname.startswith(str(bundled))
        and "lastresort" not in entry.name.lower().replace(" ", "")
    }
    others = sorted(installed, key=lambda font: ("Sans" not in font[0], font))
    return [(FAMILY, str(bundled / "fonts/ttf/DejaVuSans.ttf")), *others]


def _open(path: str) -> FT2Font | None:
    try:
        font = font_manager.get_font(path)
        font.set_size(72, 72)
    except (OSError, RuntimeError):
        return None
    return font
