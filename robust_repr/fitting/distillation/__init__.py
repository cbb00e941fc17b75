"""The teacher: frozen encoders and TF-IDF under fitted heads, and the texts that it labels."""

from robust_repr.fitting.distillation.choosing import out_of_fold_probabilities

__all__ = ["out_of_fold_probabilities"]
