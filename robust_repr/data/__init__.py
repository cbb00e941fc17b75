"""Corpora, users' tables, splits and tokens. No TensorFlow. Read in this order:

examples, labels      what labelled text is
tables, streaming     users' files; `in_memory` takes Python's lists and arrays
duplicates, splits    how users' rows are divided
corpora, stratified   the benchmarks, their `downloads` and their fixed splits
tokens                the paper's tokeniser, and tokeniser 1's correction for stored models
"""
