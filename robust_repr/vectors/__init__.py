"""Loads, trains and explores word vectors, without TensorFlow.

Start at `loading`, which picks one of the `sources`: vector `files` made of `records`, a
transformer's word `pieces`, or a `spacy_folder`. `skipgram` trains vectors on a `corpus`. `explore`
and `plotting` find and show neighbours and analogies.
"""

from .loading import Vectors, load_vectors, word_list

__all__ = ["Vectors", "load_vectors", "word_list"]
