"""Reads corpora and users' tables, and splits them. It needs no TensorFlow. Read in this order:

examples, labels      labelled texts, and the rules for labels
tables, streaming     users' files; `in_memory` takes Python's lists and arrays
duplicates, splits    which texts are copies, and how users' rows are split
trained_on            which texts a saved model was trained on
corpora, stratified   the benchmarks, their `downloads` and their fixed splits
tokens                the paper's tokenizer, and tokenizer 1's spelling correction for stored models
"""
