"""Shows what breaks a text classifier, ours or anyone's. No TensorFlow. Read in this order:

measure     `audit`, which follows a `plan` of noises and attacks
audited     asks any model, with `foreign` for other libraries' and `multi_label` for label sets
results     counts what changes, with `scores`
findings    puts the worst losses into words
report      prints and saves them, with `page`, `markup` and `charts`, and `gate` for CI
"""

from .measure import audit
from .report import Report

__all__ = ["Report", "audit"]
