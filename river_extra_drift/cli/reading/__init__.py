"""Users' files as batches. DuckDB reads them, once to learn the columns and once for the rows."""

from .table import Layout, Table

__all__ = ["Layout", "Table"]
