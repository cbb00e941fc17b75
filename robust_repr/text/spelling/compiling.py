"""The old home of `text/compiling.py`, until its importers have moved."""

from ..compiling import expect_large_job

__all__ = ["expect_large_job"]
