"""Reads users' files: CSV, TSV, xlsx, JSON, Parquet, fastText's lines and a folder per class.

Start at `reading`. It calls `formats` to open a file as a `table`, through `delimited`,
`json_tables` or `binary`. It then finds the text and label `columns`, and parses the `label_cells`.
"""

from .formats import is_table
from .reading import read_examples, stream_texts
from .table import ReadOptions

__all__ = ["ReadOptions", "is_table", "read_examples", "stream_texts"]
