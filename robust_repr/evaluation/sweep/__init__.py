"""Grids of runs that resume after an interruption, on local cores or a Dask cluster.

Importing this package is cheap: pandas and TensorFlow are loaded only when a sweep starts.
"""

from .plan import Run, grid
from .runner import Sweep, sweep

__all__ = ["Run", "Sweep", "grid", "sweep"]
