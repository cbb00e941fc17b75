"""Damaged files against the readers of tables and vectors."""
