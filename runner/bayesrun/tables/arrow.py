"""Columns of text, held by Arrow."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesrun.arrays import Array

Texts: TypeAlias = pa.StringArray


def texts(items: Iterable[str]) -> Texts:
    return pa.array([item.encode(errors="replace") for item in items], pa.string())


def matches(values: Texts, pattern: str) -> Array:
    """Which values match the pattern as a whole."""
    return np.asarray(pc.match_substring_regex(values, f"^(?:{pattern})$"))


def among(values: Texts, options: Iterable[str]) -> Array:
    return np.asarray(pc.is_in(values, value_set=texts(options)))
