"""Shows what breaks a text classifier, ours or anyone's. No TensorFlow."""

from robust_repr.auditing.measure import audit
from robust_repr.auditing.report import Report

__all__ = ["Report", "audit"]
