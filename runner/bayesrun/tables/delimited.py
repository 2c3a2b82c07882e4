"""CSV, TSV and plain lists."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayesrun import limits
from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.tables.arrow import Texts, matches, take, texts, to_numpy
from bayesrun.tables.encoding import decode
from bayesrun.tables.grid import Grid
from bayesrun.tables.hints import Hints
from bayesrun.tables.reading import SAMPLE_ROWS
from bayesrun.tables.separator import find_separator, named_separator

SAMPLE_BYTES = 65_536
LINE_END, UNUSED = "\x1e", "\x1f"
SEPARATOR_AT_EDGE = rf"(?s)\n.*|.*[^{LINE_END}]\n{LINE_END}?"
CONTROLS_TO_SPACES = bytes.maketrans(b"\x00\x1a\x1e\x1f", b"    ")


def read_delimited(
    data: bytes,
    hints: Hints,
    separator: str | None,
    encoding: str | None,
    layout: str | None,
) -> Grid:
    if max(data.count(b"\n"), data.count(b"\r")) > limits.ROWS + SAMPLE_ROWS:
        raise BayesrunError(f"it has more than {limits.ROWS:,} rows, the limit. Use fewer.")
    text, guessed_encoding = decode(data, encoding)
    data = _to_utf8(text)
    del text
    declared = re.match(rb'"?sep=([\t ,:;|])"?[\t ,;]*(?=\n)', data, re.IGNORECASE)
    if declared:
        data = data[declared.end() :]
    if separator is not None:
        separator = named_separator(separator)
    elif declared:
        separator = declared[1].decode()
    else:
        sample = data[:SAMPLE_BYTES].decode(errors="ignore").split("\n")
        separator = find_separator(sample[:-1] or sample, hints, layout)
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


def _split(data: bytes, separator: str) -> Grid:
    """Arrow's parser refuses ragged rows, so it gets each cell as a line, with row ends marked."""
    mark = separator.encode()
    if (mark and data.count(mark) > limits.CELLS) or len(data) > 2 * limits.DATA_BYTES:
        raise BayesrunError("it is over the limit on cells. Remove the columns that are not used.")
    if mark.strip(b" ") and b' "' in data:
        data = re.sub(re.escape(mark) + b' +"(?!")', mark + b'"', data)
    flat = data.replace(b"\n", LINE_END.encode() + b"\n")
    cells = _parse_lines((flat.replace(mark, b"\n") if mark else flat) + b'""\n')
    del flat
    if cells is None or cells[-1].as_py():
        raise _stray_quote(data, separator)
    ends = np.flatnonzero(to_numpy(pc.ends_with(cells, LINE_END))) + 1
    starts = np.append(0, ends[:-1])
    lines = np.arange(1, len(ends) + 1)
    if len(ends) != data.count(b"\n"):
        breaks = to_numpy(pc.count_substring(cells, LINE_END + "\n"))
        lines += np.append(0, np.add.reduceat(breaks, starts)[:-1].cumsum())
        # Two ditto marks or stray quotes would otherwise swallow the rows between them.
        ditto = matches(take(cells, np.flatnonzero(breaks)), SEPARATOR_AT_EDGE)
        if ditto.any() or not matches(texts([data.decode()]), _quoting(separator))[0]:
            raise _stray_quote(data, separator)
    if b'"' in data:
        cells = pc.replace_substring(cells, "\n", separator)
        cells = pc.replace_substring(cells, LINE_END + separator, "\n")
    cells = pc.utf8_trim_whitespace(cells)  # LINE_END counts as white space.
    grid = Grid(cells, starts, ends - starts, lines, separator=separator).without_blank_rows()
    if separator == " ":  # A run of spaces is one separator.
        widths = grid.count(grid.filled)
        cells = take(cells, np.append(np.flatnonzero(grid.filled), len(cells) - 1))
        return replace(grid, cells=cells, starts=widths.cumsum() - widths, widths=widths)
    return grid


def _parse_lines(data: bytes) -> Texts | None:
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=["cell"], block_size=1 << 22),
            pyarrow.csv.ParseOptions(
                delimiter=UNUSED, newlines_in_values=b'"' in data[:-3], ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types={"cell": pa.string()}, check_utf8=False),
        )
        return table["cell"].combine_chunks()
    except pa.ArrowInvalid:
        return None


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
