"""Measures the peak memory of this process."""

import resource
from pathlib import Path


def peak_mb() -> float:
    """Return this process's peak memory in MB. Unlike getrusage, VmHWM leaves out the parent's."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
