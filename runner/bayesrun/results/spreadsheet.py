"""CSV files that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from pathlib import Path


def _inert(cell: object) -> object:
    if isinstance(cell, str):
        return (
            f"'{cell}"
            if cell.lstrip().startswith(("=", "+", "-", "@")) or cell[:1] in ("\t", "\r")
            else cell
        )
    return "" if cell != cell else cell


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """Text that would run as a formula gets a leading apostrophe. NaN and None are empty."""
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(_inert, row) for row in rows)
