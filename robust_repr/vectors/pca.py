"""Principal axes whose signs do not depend on the linear algebra library."""

import numpy as np


def principal_axes(centred: np.ndarray, count: int) -> np.ndarray:
    """The leading axes as columns, each signed so that its largest entry is positive."""
    axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, ::-1][:, :count]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return np.ascontiguousarray(axes * signs, np.float32)
