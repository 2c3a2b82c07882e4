"""Ways in and out of Arrow. `pa.array` and `to_numpy` would import pandas, which costs 0.2 s."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesrun.arrays import Array

Texts: TypeAlias = pa.StringArray


def texts(items: Iterable[str]) -> Texts:
    encoded = [item.encode(errors="replace") for item in items]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    return pa.StringArray.from_buffers(len(encoded), *buffers)


def to_numpy(values: pa.Array) -> Array:
    """A read-only array of numbers or booleans, among which there is no null."""
    if pa.types.is_boolean(values.type):
        return to_numpy(values.cast(pa.uint8())).view(np.bool_)
    return np.from_dlpack(values)


def take(values: Texts, indices: Array) -> Texts:
    buffer = pa.py_buffer(np.ascontiguousarray(indices, np.int64))
    return values.take(pa.Array.from_buffers(pa.int64(), len(indices), [None, buffer]))


def matches(values: Texts, pattern: str) -> Array:
    """Which values match the pattern as a whole."""
    return to_numpy(pc.match_substring_regex(values, f"^(?:{pattern})$"))


def among(values: Texts, options: Iterable[str]) -> Array:
    return to_numpy(pc.is_in(values, value_set=texts(options)))
