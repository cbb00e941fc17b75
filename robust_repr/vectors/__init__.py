"""Word vectors: load them from any source, train them, and look inside. No TensorFlow.

Start at `loading`, which picks one of the `sources`: `files` of `records`, a transformer's
`pieces`, or a `spacy_folder`. `skipgram` trains on a `corpus`;
`explore` and `plotting` look inside.
"""

from .loading import Vectors, load_vectors, word_list

__all__ = ["Vectors", "load_vectors", "word_list"]
