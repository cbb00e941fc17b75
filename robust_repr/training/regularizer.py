"""The module that a `RobustRegularizer` saved in format 1 names as its home."""

from robust_repr.regularization.regularizer import RobustRegularizer

__all__ = ["RobustRegularizer"]
