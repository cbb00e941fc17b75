"""Corpora, users' tables, splits and tokens. No TensorFlow."""
