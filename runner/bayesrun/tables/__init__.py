"""Data files as people save them: CSV, TSV, plain lists, xlsx and Parquet."""

from bayesrun.tables.read import read_table
from bayesrun.tables.table import Table

__all__ = ["Table", "read_table"]
