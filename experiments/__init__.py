"""One script for each table, figure or benchmark. Run as `python -m experiments.NAME`."""
