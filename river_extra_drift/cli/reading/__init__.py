"""Users' files as batches.

A file's cells become text (`formats`, `source`), its columns get roles (`roles`), one pass settles
what each column holds (`layout`, with `columns` and `dates`), and another converts and sorts the
rows (`table`).
"""

from .roles import Options, Saved
from .table import Chunk, Table

__all__ = ["Chunk", "Options", "Saved", "Table"]
