"""The one reader of tables, as people save them."""

from vecsim.inputs.tables.layout import Columns, Role
from vecsim.inputs.tables.reading import read_table
from vecsim.inputs.tables.rows import Rows, TableOptions

__all__ = ["Columns", "Role", "Rows", "TableOptions", "read_table"]
