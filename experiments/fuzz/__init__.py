"""Fuzzers that feed damaged files to the readers of tables and vectors."""
