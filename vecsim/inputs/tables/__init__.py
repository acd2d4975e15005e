"""The one reader of CSV, gzipped CSV and Parquet tables, as people save them."""

from vecsim.inputs.tables.layout import Columns
from vecsim.inputs.tables.reading import read_table
from vecsim.inputs.tables.rows import Rows

__all__ = ["Columns", "Rows", "read_table"]
