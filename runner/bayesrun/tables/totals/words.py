"""The words that may announce a total, in the languages of common spreadsheets."""

import re
from typing import Literal, TypeAlias

Family: TypeAlias = Literal["total", "sum", "all", "mean", "statistic"]
WORDS: dict[Family, str] = {
    "total": (
        r"(?:sub-?)?totals?|total[et]|totales|totaal|gesamt\w*|insgesamt|\w*summe|somme|suma|summa|"
        "soma|razem|ogółem|celkem|yhteensä|toplam|итого|всего|合計|合计|总计|합계"
    ),
    "sum": "sums?|∑",
    "mean": "mean|average|avg|mittelwert|durchschnitt|moyenne|promedio",
    "all": "all|overall|combined|pooled|both|everyone|alle|tous|todos|ensemble",
    "statistic": "median|sd|std|stdev|se|sem|variance|min|minimum|max|maximum|range|count",
}
HAS_WORD = rf"(?is)(?:.*\PL)?(?:{'|'.join(WORDS.values())})(?:\PL.*)?"
"""In the syntax of Arrow's patterns."""


def has(label: str, words: str) -> bool:
    return bool(re.search(rf"(?<![^\W\d])(?:{words})(?![^\W\d])", label, re.IGNORECASE))


def is_only(label: str, words: str) -> bool:
    return bool(re.fullmatch(rf"\W*(?:{words})\W*", label, re.IGNORECASE))


def family_of(label: str) -> Family | None:
    return next((family for family, words in WORDS.items() if has(label, words)), None)
