"""Word vectors: load them from any source, train them, and look inside. No TensorFlow."""

from robust_repr.vectors.loading import Vectors, load_vectors, word_list

__all__ = ["Vectors", "load_vectors", "word_list"]
