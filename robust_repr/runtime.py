"""`configure`, which starts TensorFlow as our commands do, for notebooks and scripts."""

from robust_repr._core.runtime import configure

__all__ = ["configure"]
