"""Users' files: CSV, TSV, xlsx, JSON, Parquet, fastText's lines and a folder per class."""

from robust_repr.data.tables.formats import is_table
from robust_repr.data.tables.reading import read_examples, stream_texts
from robust_repr.data.tables.table import ReadOptions

__all__ = ["ReadOptions", "is_table", "read_examples", "stream_texts"]
