"""Inner loops, compiled by Numba on first use and cached. No TensorFlow."""

from robust_repr.kernels.bags import word_evidence
from robust_repr.kernels.convolution import by_kernel, by_upstream, by_vectors, pool_block
from robust_repr.kernels.predicting import pooled_scores

__all__ = [
    "by_kernel",
    "by_upstream",
    "by_vectors",
    "pool_block",
    "pooled_scores",
    "word_evidence",
]
