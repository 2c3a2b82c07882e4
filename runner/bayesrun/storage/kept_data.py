"""The copy of the data that lets a run be repeated after its files have changed."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from bayesrun.model.data import Data

KEPT_DATA = "data.parquet"


def keep_data(data: Data, folder: Path, axes: Collection[str]) -> dict[str, str]:
    """Returns the `observations` that read it back.

    Skipped rows stay, empty, so that the copy gives the same row numbers and a warning.
    """
    import pyarrow as pa
    import pyarrow.parquet

    count, rows = data.rows + data.rows_skipped, data.columns["row"].astype(int)
    columns, observations = {"row": pa.array(np.arange(count))}, {"file": KEPT_DATA}
    stored = {name: values for name, values in data.columns.items() if name != "row"}
    if data.rows_skipped:
        # An empty row would not do alone: with missing() or between, it can be an observation.
        flag = "usable"
        while flag in (name.casefold() for name in (*stored, *axes)):
            flag += "_"
        stored[flag], observations["where"] = np.ones(data.rows), flag
    for name, own in stored.items():
        values = np.full(count, np.nan)
        values[rows] = own
        kind = data.kinds.get(name)
        values = np.rint(1000 * values) if kind == "duration" else values
        column = pa.array(values, mask=np.isnan(values))
        if kind == "label":
            column = pa.array(data.vocabulary.labels, pa.string()).take(column.cast("int64"))
        elif kind:
            unit = pa.timestamp("us", "UTC") if kind == "date" else pa.duration("ns")
            column = column.cast("int64", safe=False).cast(unit)
        columns[name] = column
    pyarrow.parquet.write_table(pa.table(dict(sorted(columns.items()))), folder / KEPT_DATA)
    return observations
