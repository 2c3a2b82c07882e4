"""Data files as people save them: CSV, TSV, plain lists, xlsx and Parquet."""
