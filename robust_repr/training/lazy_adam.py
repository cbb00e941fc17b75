"""The module that a `LazyAdam` saved in format 1 names as its home."""

from robust_repr.regularization.lazy_adam import LazyAdam

__all__ = ["LazyAdam"]
