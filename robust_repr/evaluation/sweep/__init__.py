"""Grids of runs that resume after an interruption, on local cores or a Dask cluster.

Importing this package is cheap: pandas and TensorFlow are loaded only when a sweep starts.
"""

from robust_repr.evaluation.sweep.plan import Run, grid
from robust_repr.evaluation.sweep.runner import Sweep, sweep

__all__ = ["Run", "Sweep", "grid", "sweep"]
