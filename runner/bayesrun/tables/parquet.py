"""Parquet files."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bayesrun import limits
from bayesrun.errors import BayesrunError
from bayesrun.tables.arrow import Texts, take, texts
from bayesrun.tables.grid import SAMPLE_ROWS, Column
from bayesrun.tables.hints import Hints
from bayesrun.tables.layout import find_totals
from bayesrun.tables.table import Contents


def read_parquet(data: bytes, hints: Hints) -> Contents:
    try:
        table = _read_within_limits(pq.ParquetFile(pa.BufferReader(data)))
        words = {
            i: _as_text(table[i])
            for i, kind in enumerate(table.schema.types)
            if not _is_typed(kind)
        }
        headers = [name.strip() for name in table.column_names]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise BayesrunError(
            f"it is not a readable Parquet file ({error}). Save it again."
        ) from None
    is_total = np.zeros(len(table), np.bool_)
    for cells in words.values():
        is_total |= find_totals(cells, hints)
    rows = np.flatnonzero(~is_total)

    def column(index: int, count: int | None = None) -> Column:
        chosen = rows[:count]
        needed = table[index][: chosen.max(initial=-1) + 1]
        cells = words[index] if index in words else _as_text(needed)
        return Column(take(cells, chosen), np.full(len(chosen), index not in words))

    totals = np.flatnonzero(is_total) + 1
    return Contents(headers, True, rows + 1, totals, column, lambda i: column(i, SAMPLE_ROWS))


def _read_within_limits(file: pq.ParquetFile) -> pa.Table:
    rows = file.metadata.num_rows
    if rows > limits.ROWS:
        raise BayesrunError(f"it has more than {limits.ROWS:,} rows, the limit. Use fewer.")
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


def _as_text(values: pa.ChunkedArray) -> Texts:
    try:
        cells = values.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists and such may stay, if unused.
        return pa.repeat(texts(["#VALUE!"])[0], len(values))
    cells = pa.concat_arrays([texts([]), *cells.chunks])
    return pc.utf8_trim_whitespace(pc.coalesce(cells, texts([""])[0]))
