"""CSV files that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from pathlib import Path


def inert(cell: object) -> object:
    """Text that a spreadsheet would run gets a leading apostrophe. NaN becomes an empty cell."""
    if isinstance(cell, str):
        is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell[:1] in ("\t", "\r")
        return f"'{cell}" if is_formula else cell
    return "" if cell != cell else cell


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    write_inert(path, (map(inert, row) for row in rows))


def write_inert(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """For long tables whose few texts are inert already."""
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        csv.writer(file).writerows(rows)
