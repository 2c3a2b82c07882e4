"""From bytes to text, and whether a label read under a guessed encoding can be believed."""

import re
from collections.abc import Collection, Sequence

from bayesrun.errors import BayesrunError
from bayesrun.text import fold

_WESTERN = "cp1252"
_NOT_WESTERN = re.compile(
    r"[^\x00-\x7f\xa0À-ÿŒœŠšŽž°µ€£±²³½ºª·§«»\u2013\u2014\u2019“”„…®™]|[À-ÿ]{3}|^[À-ÿ]{2}$|[ÂÃ][^\x00-\x7f]"
)
"""Characters, or runs of accented letters, that Western text hardly has."""
ASK = "Set observations.encoding, such as cp1252, cp1250, cp1251, mac_roman, shift_jis or gbk."


def decode(data: bytes, encoding: str | None) -> tuple[str, str | None]:
    """The text, and its encoding if that had to be guessed."""
    if encoding:
        try:
            return data.decode(encoding), None
        except LookupError:
            raise BayesrunError(f"there is no encoding {encoding!r}. {ASK}") from None
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise BayesrunError(
                f"line {line} is not text in {encoding}. Correct it or observations.encoding."
            ) from None
    from bs4 import UnicodeDammit

    # It follows a byte-order mark, and else takes the first of these encodings that fits.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", _WESTERN])
    found = decoded.original_encoding or "unknown"
    is_sure = found.startswith("utf-") and not decoded.contains_replacement_characters
    return decoded.unicode_markup or "", None if is_sure else found


def doubtful_labels(labels: Sequence[str], guess: str, declared: Collection[str]) -> list[bool]:
    """Those that look garbled, or differ from a declared label only where encodings differ."""
    folded = [fold(label) for label in labels]
    unmatched = {_skeleton(label) for label in set(declared) - set(folded)}
    return [
        not label.isascii()
        and plain not in declared
        and (guess != _WESTERN or bool(_NOT_WESTERN.search(label)) or _skeleton(plain) in unmatched)
        for label, plain in zip(labels, folded, strict=True)
    ]


def _skeleton(label: str) -> str:
    """Each run of other characters than ASCII's as one mark. Folding has spelt ß as ss."""
    return re.sub(r"[^\x00-\x7f]+", "?", label.replace("ss", "ß"))
