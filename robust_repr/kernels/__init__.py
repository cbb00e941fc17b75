"""Inner loops, compiled by Numba on first use and cached. No TensorFlow."""

from robust_repr.kernels.bags import word_evidence
from robust_repr.kernels.convolution import by_kernel, by_upstream, by_vectors, pool_block
from robust_repr.kernels.editing import edit_distances
from robust_repr.kernels.predicting import pooled_scores
from robust_repr.kernels.splitting import ChunkCache

__all__ = [
    "ChunkCache",
    "by_kernel",
    "by_upstream",
    "by_vectors",
    "edit_distances",
    "pool_block",
    "pooled_scores",
    "word_evidence",
]
