"""Opening a data file, and handing it to the reader of its format."""

import hashlib
from dataclasses import replace
from pathlib import Path

from bayesrun import limits
from bayesrun.errors import BayesrunError, suggest
from bayesrun.tables.delimited import read_delimited
from bayesrun.tables.hints import Hints, Options
from bayesrun.tables.layout import lay_out
from bayesrun.tables.raw import check_row_count
from bayesrun.tables.table import Table
from bayesrun.text import readable

OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_table(path: Path, options: Options) -> Table:
    """Read a CSV, TSV, plain list, xlsx or Parquet file."""
    try:
        if options.decimal not in (None, ".", ","):
            raise BayesrunError(f"observations.decimal is {options.decimal!r}. Give '.' or ','.")
        data, hints, suffix = _read_bytes(path), Hints(options), path.suffix.lower()
        if data.startswith(b"PK\x03\x04") or suffix == ".xlsx":
            from bayesrun.tables.workbook import read_workbook

            table = lay_out(read_workbook(data, hints), hints)
        elif data[:4] == data[-4:] == b"PAR1" or suffix == ".parquet":
            from bayesrun.tables.parquet import read_parquet

            table = read_parquet(data, hints)
        else:
            table = lay_out(read_delimited(data, hints), hints)
        check_row_count(len(table.lines))
    except BayesrunError as error:
        raise BayesrunError(f"{path}: {error}") from None
    return replace(table, name=readable(str(path)), digest=hashlib.sha256(data).hexdigest())


def _read_bytes(path: Path) -> bytes:
    try:
        if not path.exists():
            near = sorted(p.name for p in path.parent.glob("*.*")) if path.parent.is_dir() else []
            raise BayesrunError(
                f"there is no such file. {suggest(path.name, near) if near else ''}".strip()
            )
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or pipe"
            raise BayesrunError(f"it is {kind}. Name a data file.")
        if path.stat().st_size > limits.DATA_BYTES:
            raise BayesrunError(
                f"it is over the limit of {limits.DATA_BYTES:,} bytes. "
                "Remove the columns that are not used."
            )
        data = path.read_bytes()
    except (OSError, ValueError) as error:
        raise BayesrunError(f"it cannot be read ({error}).") from None
    if not data:
        raise BayesrunError("it is empty. Save the data again, or name another file.")
    if data.startswith(OLD_OFFICE):
        raise BayesrunError("it is an old xls workbook or has a password. Save it as xlsx or CSV.")
    return data
