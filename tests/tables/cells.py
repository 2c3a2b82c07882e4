"""Columns as plain arrays, with every cell needed."""

import numpy as np

from bayesrun.tables import read
from bayesrun.tables.hints import Options


def read_table(path, **options):
    return read.read_table(path, Options(**options))


def _whole(reading):
    if reading.unreadable.any():
        raise reading.error(reading.unreadable.argmax())
    return reading


def numbers(table, column):
    return _whole(table.numbers(column)).values


def labels(table, column):
    reading = _whole(table.labels(column))
    return np.nan_to_num(reading.values, nan=-1).astype(int), reading.labels
