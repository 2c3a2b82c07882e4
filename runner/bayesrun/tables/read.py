"""Opening a data file, and handing it to the reader of its format."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from bayesrun import limits
from bayesrun.errors import BayesrunError, suggest
from bayesrun.tables.delimited import read_delimited
from bayesrun.tables.hints import Hints
from bayesrun.tables.layout import lay_out
from bayesrun.tables.table import Table
from bayesrun.text import readable

OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_table(
    path: Path,
    *,
    wanted: Sequence[str] = (),
    known_labels: Sequence[str] = (),
    sheet: str | int | None = None,
    header: bool | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str] = (),
    marks: Sequence[str] = (),
    layout: str | None = None,
    totals: Sequence[int | str] | None = None,
    date_formats: Sequence[str] = (),
    takes_any_label: bool = False,
) -> Table:
    """Read a CSV, TSV, plain list, xlsx or Parquet file. An option left as None is worked out.

    `wanted` (headers) and `known_labels` are what the experiment will look for. The file need not
    have them. `header` is False for none, True for the first row, or a line. Lines and sheets
    count from 1.
    """
    hints = Hints(wanted, known_labels, missing, marks, takes_any_label, decimal)
    suffix = path.suffix.lower()
    try:
        if decimal not in (None, ".", ","):
            raise BayesrunError(f"observations.decimal is {decimal!r}. Give '.' or ','.")
        data = _read_bytes(path)
        if data.startswith(b"PK\x03\x04") or suffix == ".xlsx":
            from bayesrun.tables.workbook import read_workbook

            contents = lay_out(read_workbook(data, hints, sheet), hints, header, layout, totals)
        elif data[:4] == data[-4:] == b"PAR1" or suffix == ".parquet":
            from bayesrun.tables.parquet import read_parquet

            if layout:
                raise BayesrunError("it names its own columns. Remove observations.layout.")
            contents = read_parquet(data, hints, totals)
        else:
            raw = read_delimited(data, hints, separator, encoding, layout)
            contents = lay_out(raw, hints, header, layout, totals)
        if len(contents.lines) > limits.ROWS:
            raise BayesrunError(f"it has more than {limits.ROWS:,} rows, the limit. Use fewer.")
    except BayesrunError as error:
        raise BayesrunError(f"{path}: {error}") from None
    return Table(
        contents,
        readable(str(path)),
        hashlib.sha256(data).hexdigest(),
        hints,
        date_formats,
    )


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
