"""Users' files as batches. DuckDB reads them, once to learn the columns and once for the rows."""

from .table import Chunk, Layout, Table

__all__ = ["Chunk", "Layout", "Table"]
