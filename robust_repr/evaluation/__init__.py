"""Experiments, sweeps and their statistics."""
