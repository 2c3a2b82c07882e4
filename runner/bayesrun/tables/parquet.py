"""Parquet files."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bayesrun import limits
from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.tables.arrow import Texts, texts
from bayesrun.tables.dates import from_native
from bayesrun.tables.hints import Hints
from bayesrun.tables.raw import Column, check_row_count
from bayesrun.tables.reading import Reading
from bayesrun.tables.table import Table
from bayesrun.tables.totals import Sheet, find_totals


def read_parquet(data: bytes, hints: Hints) -> Table:
    if hints.options.layout:
        raise BayesrunError("it names its own columns. Remove observations.layout.")
    try:
        table = _read_within_limits(pq.ParquetFile(pa.BufferReader(data)))
        arrays = [column.combine_chunks() for column in table.columns]
        headers = [name.strip() for name in table.column_names]
        indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    except (pa.ArrowException, OSError, ValueError) as error:
        raise BayesrunError(
            f"it is not a readable Parquet file ({error}). Save it again."
        ) from None

    def column(index: int, rows: Array) -> Column:
        values = arrays[index]
        cells = _as_text(values if len(rows) == len(values) else values.take(rows))
        return Column(cells, np.full(len(rows), _is_typed(values.type)))

    every, stated = np.arange(len(table)), hints.options.totals
    sheet = Sheet(lambda i, rows: column(i, every[rows]), len(headers), every + 1, hints, "row")
    if stated is None and _is_kept_by_a_run(table):
        stated = []
    is_total, notes = find_totals(sheet, stated)
    kept = every[~is_total]
    return Table(
        hints,
        headers,
        has_header=True,
        lines=kept + 1,
        column=lambda index, rows: column(index, kept[rows]),
        native_times=lambda index: _native_times(arrays[index].take(kept)),
        row_names=frozenset(i for i, name in enumerate(table.column_names) if name in indexes),
        left_out=notes,
    )


def _is_kept_by_a_run(table: pa.Table) -> bool:
    """A run's copy of its data numbers the rows in `row`, and holds observations only."""
    if table.column_names.count("row") != 1 or table["row"].type != pa.int64():
        return False
    numbers = table["row"].combine_chunks()
    return not numbers.null_count and np.array_equal(np.asarray(numbers), np.arange(len(table)))


def _read_within_limits(file: pq.ParquetFile) -> pa.Table:
    check_row_count(file.metadata.num_rows)
    too_big = BayesrunError(
        f"unpacked, it is over the limit of {limits.DATA_BYTES:,} bytes. "
        "Remove the columns that are not used."
    )
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if sum(group.total_byte_size for group in groups) > limits.DATA_BYTES:
        raise too_big
    # Repeated values take almost no room in the file, so the size is counted as they unpack.
    batches, size = [], 0
    for batch in file.iter_batches(batch_size=2048):
        if (size := size + batch.nbytes) > limits.DATA_BYTES:
            raise too_big
        batches.append(batch)
    return pa.Table.from_batches(batches, file.schema_arrow)


def _is_typed(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _native_times(values: pa.Array) -> Reading | None:
    if not (pa.types.is_timestamp(values.type) or pa.types.is_duration(values.type)):
        return None
    return from_native(values.to_numpy(zero_copy_only=False), getattr(values.type, "tz", None))


def _as_text(values: pa.Array) -> Texts:
    try:
        cells = values.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists and such may stay, if unused.
        return pa.repeat(texts(["#VALUE!"])[0], len(values))
    if pa.types.is_duration(values.type):  # The cast gives a bare count of ticks.
        cells = pc.binary_join_element_wise(cells, *texts([values.type.unit, " "]))
    return pc.utf8_trim_whitespace(pc.coalesce(cells, texts([""])[0]))
