"""CSV, TSV and plain lists."""

import csv
import io
import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesrun import limits
from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.tables.arrow import matches, texts
from bayesrun.tables.encoding import decode
from bayesrun.tables.hints import Hints
from bayesrun.tables.raw import RawTable, check_row_count
from bayesrun.tables.reading import SAMPLE_ROWS
from bayesrun.tables.separator import find_separator, named_separator

SAMPLE_BYTES = 65_536
_ROWS_AT_ONCE, _LONGEST_CELL = 500, 2**22
CONTROLS_TO_SPACES = bytes.maketrans(b"\x00\x1a\x1e\x1f", b"    ")


def read_delimited(data: bytes, hints: Hints) -> RawTable:
    check_row_count(max(data.count(b"\n"), data.count(b"\r")) - SAMPLE_ROWS)
    text, guessed_encoding = decode(data, hints.options.encoding)
    data = _to_utf8(text)
    del text
    declared = re.match(rb'"?sep=([\t ,:;|])"?[\t ,;]*(?=\n)', data, re.IGNORECASE)
    if declared:
        data = data[declared.end() :]
    if hints.options.separator is not None:
        separator = named_separator(hints.options.separator)
    elif declared:
        separator = declared[1].decode()
    else:
        sample = data[:SAMPLE_BYTES].decode(errors="ignore").split("\n")
        separator = find_separator(sample[:-1] or sample, hints)
    top = data[:SAMPLE_BYTES].split(b"\n")[:-1]
    return replace(
        _split(data, separator),
        guessed_encoding=guessed_encoding,
        quotes_first_cells=all(line.startswith(b'"') for line in top if line.strip()),
        quoted_blank_lines=_quoted_blank_lines(data),
    )


def _quoted_blank_lines(data: bytes) -> Array:
    if not (data.startswith(b'""\n') or b'\n""\n' in data):
        return np.zeros(0, int)
    return np.flatnonzero([line == b'""' for line in data.split(b"\n")]) + 1


def _to_utf8(text: str) -> bytes:
    """The text with Unix line ends, one of them last."""
    if len(re.findall(r"[\x00-\x08\x0e-\x1f]", text[:4096])) > 1 + len(text[:4096]) / 30:
        raise BayesrunError(
            "it is not text. Save it as CSV, xlsx or Parquet, or name its encoding in "
            "observations.encoding."
        )
    data = text.removeprefix("\ufeff").encode(errors="replace")
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.translate(CONTROLS_TO_SPACES) + (b"" if data.endswith(b"\n") else b"\n")


def _split(text: bytes, separator: str) -> RawTable:
    mark = separator.encode()
    if (mark and text.count(mark) > limits.CELLS) or len(text) > 2 * limits.DATA_BYTES:
        raise BayesrunError("it is over the limit on cells. Remove the columns that are not used.")
    # Spaces may stand between a separator and a quoted cell. At a line's start, the quote is text.
    if mark.strip(b" ") and b' "' in text:
        text = re.sub(re.escape(mark) + b' +"(?!")', mark + b'"', text)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="\n")
    # A run of spaces is one separator. No text has a null, so that one separates nothing.
    reader = csv.reader(lines, delimiter=separator or "\0", skipinitialspace=separator == " ")
    try:
        batches = iter(lambda: list(islice(reader, _ROWS_AT_ONCE)), [])
        rows = pa.concat_arrays([pa.array(batch, pa.list_(pa.string())) for batch in batches])
    except csv.Error:
        raise _stray_quote(text, separator) from None
    cells, offsets = rows.values, np.asarray(rows.offsets).astype(int)
    numbers = np.arange(1, len(rows) + 1)
    if b'"' in text and (breaks := np.asarray(pc.count_substring(cells, "\n"))).any():
        numbers += np.append(0, breaks.cumsum())[offsets[:-1]]
        # Two ditto marks or stray quotes would otherwise swallow the rows between them.
        edge = re.escape(separator or "\0")
        is_ditto = matches(cells.filter(breaks > 0), rf"(?s){edge}.*|.*{edge}")
        if is_ditto.any() or not matches(texts([text.decode()]), _quoting(separator))[0]:
            raise _stray_quote(text, separator)
    cells = pc.utf8_trim_whitespace(pa.concat_arrays([cells, texts([""])]))
    raw = RawTable(cells, offsets[:-1], np.diff(offsets), numbers, separator=separator)
    if separator == " ":  # Whatever white space stands between two cells, it makes no third.
        filled = raw.filled
        widths, cells = raw.count(filled), cells.filter(np.append(filled[:-1], True))
        raw = replace(raw, cells=cells, starts=widths.cumsum() - widths, widths=widths)
    return raw.without_blank_rows()


def _quoting(separator: str) -> str:
    """A pattern for text in which every quote that opens a cell also ends it."""
    end = re.escape(separator) + r"\n"
    return rf'(?:(?:"(?:[^"]|"")*" *|[^"{end}][^{end}]*)?[{end}])*'


def _stray_quote(data: bytes, separator: str) -> BayesrunError:
    end = re.escape(separator) + r"\n"
    unclosed = re.search(rf'(?<![^{end}])"(?:[^"\n]|"")*+\n'.encode(), data)
    if not unclosed:
        return BayesrunError("a cell is millions of characters long. Is this a table?")
    line = data.count(b"\n", 0, unclosed.end())
    return BayesrunError(f'a quote (") in or after row {line} is not closed. Close or remove it.')
