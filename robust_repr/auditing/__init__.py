"""Measures what breaks any text classifier, without TensorFlow. Read in this order:

measure     `audit` runs the noises and attacks that `plan` lists
audited     calls any model; `foreign` adapts other libraries, and `multi_label` handles label sets
results     records which answers change, and `scores` computes the intervals
findings    ranks the losses and puts them into words
report      prints and saves the results, with `page`, `markup` and `charts`; `gate` is for CI
"""

from .measure import audit
from .report import Report

__all__ = ["Report", "audit"]
