"""Dates and durations as numbers: microseconds, since 1970 for a date, which floats hold whole."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal, TypeAlias

SECOND = 1e6
HOUR = 3600 * SECOND
DAY = 24 * HOUR
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")

Zone: TypeAlias = Literal["none", "utc", "offset"]
"""What a time says of its zone. One that says nothing can be set beside UTC, and no other."""


def from_iso(text: str) -> tuple[float, Zone] | None:
    try:
        moment = datetime.fromisoformat(text) if _ISO.fullmatch(text) else None
    except ValueError:
        return None
    if moment is None:
        return None
    zone: Zone = "none" if moment.tzinfo is None else "offset" if moment.utcoffset() else "utc"
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(microseconds=1), zone


def show_date(ticks: float) -> str:
    moment = (_EPOCH + timedelta(microseconds=ticks)).replace(tzinfo=None)
    return str(moment).removesuffix(" 00:00:00")


def show_duration(ticks: float) -> str:
    return ("-" if ticks < 0 else "") + str(timedelta(microseconds=abs(ticks)))
