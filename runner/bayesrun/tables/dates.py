"""Dates and durations as they are written, and as pandas reads them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from bayesrun.arrays import Array
from bayesrun.tables.reading import CellKind, Reading
from bayesrun.times import DAY, HOUR, SECOND, Zone

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
_OFFSET = r"Z| ?UTC| ?[-+]\d\d(?::?\d\d)?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?(?:[T ]{_CLOCK}(?P<zone>{_OFFSET})?)?")
_DAY = (
    rf"\d\d?[-/.] ?\d\d?[-/.] ?\d{{2,4}}|\d\d?\.?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_YEAR_LAST = re.compile(rf"(?P<day>{_DAY})(?:,? +(?P<clock>{_CLOCK}(?: ?[ap]m)?))?", re.IGNORECASE)
_DURATION = re.compile(
    r"(?:(?P<D>-?\d+) days?,? \+?|(?P<minus>-))?(?P<H>\d+):(?P<M>\d\d):(?P<S>\d\d(?:\.\d+)?)"
)
_ISO_DURATION = re.compile(
    r"(?P<minus>-)?P(?=.*\d)(?:(?P<W>\d+)W)?(?:(?P<D>\d+)D)?"
    r"(?:T(?:(?P<H>\d+)H)?(?:(?P<M>\d+)M)?(?:(?P<S>\d+(?:\.\d+)?)S)?)?"
)
_WITH_UNIT = re.compile(r"(-?\d+(?:\.\d+)?) (day|ns|us|ms|s)(?:(?<=day)s)?")
_TICKS = {"W": 7 * DAY, "D": DAY, "H": HOUR, "M": 60 * SECOND, "S": SECOND}
_TICKS |= {"day": DAY, "s": SECOND, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_TWO_PARTS = re.compile(r"\d+:\d\d(?:\.\d+)?")
_NAMED_MONTHS = ["%d %b %Y", "%b %d %Y"]
_CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S%p", "%I:%M%p"]
_DAY_OF_BARE_CLOCKS = -25_567 * DAY
"""strptime puts a time with no date on 1900-01-01."""
_ASK = "Set observations.date_format"


class Times(NamedTuple):
    ticks: Array
    """NaN where a text could not be read."""
    zones: frozenset[Zone]
    problem: str
    """What follows such a text in a message."""


def looks_like(cell: str) -> Literal["date", "duration"] | None:
    if _YEAR_FIRST.fullmatch(cell) or _YEAR_LAST.fullmatch(cell):
        return "date"
    return None if math.isnan(_duration(cell, ["%M:%S"])) else "duration"


def _kind_of_format(code: str) -> Literal["date", "duration"]:
    return "date" if re.search("%[YydjcxG]", code) else "duration"


def survey(
    cells: Sequence[str], is_number: Callable[[str], bool], formats: Sequence[str], as_time: bool
) -> Counter[CellKind]:
    """What cells that are not empty look like. With `as_time`, 20260131 may fit a format."""
    kinds: list[CellKind] = ["number" if is_number(c) else looks_like(c) or "label" for c in cells]
    for code in formats:
        for index in np.flatnonzero(~np.isnan(_by_formats(cells, [code]))):
            if as_time or kinds[index] != "number":
                kinds[index] = _kind_of_format(code)
    return Counter(kinds)


def read_times(texts: Sequence[str], kind: str, formats: Sequence[str]) -> Times:
    """A column's distinct texts. If the user's formats fit any, only ISO may stand beside them."""
    formats = [code for code in formats if _kind_of_format(code) == kind]
    ticks = _by_formats(texts, formats)
    is_formatted = ~np.isnan(ticks)
    rest = [text for text, done in zip(texts, is_formatted, strict=True) if not done]
    if kind == "duration":
        ticks -= _DAY_OF_BARE_CLOCKS
        found = _durations(rest, formats)
    else:
        found = _dates(rest, is_iso_only=bool(is_formatted.any()))
    ticks[~is_formatted] = found.ticks
    if not is_formatted.any():
        return Times(ticks, found.zones, found.problem)
    zones: set[Zone] = {"offset" if re.search("%[zZ]", code) else "none" for code in formats}
    problem = f"does not fit observations.date_format ({', '.join(formats)}). Correct one of them."
    return Times(ticks, found.zones | zones, problem)


def from_native(times: Array, zone: object = None) -> Reading:
    """NumPy's dates or durations. Dates are in UTC, if they came with a time zone."""
    unreadable = np.zeros(len(times), dtype=bool)
    if times.dtype.kind == "m":
        return Reading(times / np.timedelta64(1, "us"), unreadable)
    counts = times.astype("M8[us]")
    ticks = np.where(np.isnat(counts), np.nan, counts.view(np.int64))
    said: Zone = "none" if zone is None else "utc" if str(zone) in ("UTC", "+00:00") else "offset"
    return Reading(ticks, unreadable, zones=frozenset([said]))


def _by_formats(texts: Sequence[str], formats: Sequence[str]) -> Array:
    ticks, cells = np.full(len(texts), np.nan), np.array(texts, dtype=object)
    for code in formats:
        import pandas as pd

        # Whatever the format, pandas would read these two words as the present moment.
        rest = np.flatnonzero(np.isnan(ticks) & (cells != "now") & (cells != "today"))
        moments = pd.to_datetime(cells[rest], format=code, errors="coerce", utc=True)
        ticks[rest] = from_native(moments.tz_localize(None).to_numpy()).values
    return ticks


def _duration(text: str, formats: Sequence[str]) -> float:
    if _TWO_PARTS.fullmatch(text):  # strptime would refuse 75:10, and a fraction of a second.
        first, second = map(float, text.split(":"))
        unit = SECOND if "%M:%S" in formats else 60 * SECOND if "%H:%M" in formats else math.nan
        return (60 * first + second) * unit
    if found := _WITH_UNIT.fullmatch(text):
        return float(found[1]) * _TICKS[found[2]]
    if not (found := _DURATION.fullmatch(text) or _ISO_DURATION.fullmatch(text)):
        return math.nan
    parts = {unit: count for unit, count in found.groupdict().items() if count}
    sign = -1 if parts.pop("minus", None) else 1
    return sign * sum(float(count) * _TICKS[unit] for unit, count in parts.items())


def _durations(texts: Sequence[str], formats: Sequence[str]) -> Times:
    ticks = np.array([_duration(text, formats) for text in texts], dtype=float)
    problem = f"is not a duration such as 01:30:00. Correct it. {_ASK} for another form."
    if any(map(_TWO_PARTS.fullmatch, texts)):
        problem = f"could be hours and minutes, or minutes and seconds. {_ASK} to %H:%M or %M:%S."
    return Times(ticks, frozenset(), problem)


def _dates(texts: Sequence[str], *, is_iso_only: bool) -> Times:
    matches = [_YEAR_FIRST.fullmatch(text) for text in texts]
    offsets = {match["zone"] for match in matches if match}
    zones: set[Zone] = {
        "none" if offset is None else "offset" if re.search("[1-9]", offset) else "utc"
        for offset in offsets
    }
    iso = [m[0].replace("UTC", "Z").replace(",", ".") if m else "" for m in matches]
    ticks = _by_formats(iso, ["ISO8601"])
    problem = f"is not a date. Correct it. {_ASK} for a form that is not known."
    others = [] if is_iso_only else [i for i, match in enumerate(matches) if not match]
    if found := {i: match for i in others if (match := _YEAR_LAST.fullmatch(texts[i]))}:
        days, doubt = _days([match["day"] for match in found.values()])
        clocks = _clocks([match["clock"] or "0:00" for match in found.values()])
        ticks[list(found)] = days + clocks
        zones.add("none")
        problem = doubt or problem
    return Times(ticks, frozenset(zones), problem)


def _days(texts: list[str]) -> tuple[Array, str]:
    """The days, of which those in doubt are NaN; and the doubt."""
    distinct, positions = np.unique(texts, return_inverse=True)
    plain = [" ".join(re.findall(r"\d+|(?<![A-Za-z])[A-Za-z]{3}", text)) for text in distinct]
    if short := next((text for text in distinct if re.search(r"\b\d{2,3}$", text)), None):
        doubt = f"has no century. {_ask_for(short, '%y')} It reads 69 as 1969, and 68 as 2068."
        has_century = [not re.search(r"\b\d{2,3}$", text) for text in texts]
        ticks = np.full(len(texts), np.nan)
        if any(has_century):
            ticks[has_century] = _days(list(compress(texts, has_century)))[0]
        return ticks, doubt
    day_first = _by_formats(plain, ["%d %m %Y", *_NAMED_MONTHS])
    month_first = _by_formats(plain, ["%m %d %Y", *_NAMED_MONTHS])
    proves_day_first = (np.isnan(month_first) & ~np.isnan(day_first)).any()
    proves_month_first = (np.isnan(day_first) & ~np.isnan(month_first)).any()
    if proves_day_first != proves_month_first:
        return (day_first if proves_day_first else month_first)[positions], ""
    agreed = np.where(day_first == month_first, day_first, np.nan)
    if proves_day_first:
        doubt = (
            "is in a column that has both day-first and month-first dates. "
            f"{_ASK} to find those that differ, and correct them."
        )
    elif np.array_equal(day_first, month_first, equal_nan=True):
        doubt = ""
    else:
        doubt = f"could have the day or the month first. {_ask_for(distinct[0], '%Y')}"
    return agreed[positions], doubt


def _ask_for(day: str, year: str) -> str:
    """Advice that spells out the formats which this day could have."""
    shape = re.sub(r"\d+|[A-Za-z]+", "{}", day)
    month = re.search("[A-Za-z]+", day)
    orders = (
        [("%d", "%b" if len(month[0]) == 3 else "%B")] if month else [("%d", "%m"), ("%m", "%d")]
    )
    formats = " or ".join(repr(shape.format(*order, year)) for order in orders)
    return f"{_ASK} to {formats}, with the codes of any time after it."


def _clocks(texts: list[str]) -> Array:
    distinct, positions = np.unique(texts, return_inverse=True)
    plain = [text.replace(" ", "").replace(",", ".").upper() for text in distinct]
    ticks = _by_formats(plain, _CLOCKS) - _DAY_OF_BARE_CLOCKS
    return np.asarray(ticks[positions])
