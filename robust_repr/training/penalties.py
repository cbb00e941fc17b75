"""The public home of the penalties, which live in `robust_repr.regularization`."""

from robust_repr.regularization.penalties import (
    adversarial,
    authors,
    jacobian,
    jacobian_projection,
    l2,
    safe_norm,
)

__all__ = ["adversarial", "authors", "jacobian", "jacobian_projection", "l2", "safe_norm"]
