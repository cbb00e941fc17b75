"""The CNN's inner loops, compiled by Numba on first use and cached. They need no TensorFlow.

`predicting` has the loops of prediction. `convolution` has those of training, and uses the matrix
products in `products`. All use the vector operations in `simd`.
"""

from .convolution import by_kernel, by_upstream, by_vectors, pool_block
from .predicting import fold, in_blocks, pooled_scores, word_evidence

__all__ = [
    "by_kernel",
    "by_upstream",
    "by_vectors",
    "fold",
    "in_blocks",
    "pool_block",
    "pooled_scores",
    "word_evidence",
]
