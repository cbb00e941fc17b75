"""Users' files: CSV, TSV, xlsx, JSON, Parquet, fastText's lines and a folder per class.

Start at `reading`. It has `formats` turn a file into a `table`, by `delimited`, `json_tables` or
`binary`; finds the `columns`; and reads the `label_cells`.
"""

from .formats import is_table
from .reading import read_examples, stream_texts
from .table import ReadOptions

__all__ = ["ReadOptions", "is_table", "read_examples", "stream_texts"]
