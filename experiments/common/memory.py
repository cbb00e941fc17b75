"""The most memory that this process has held."""

import resource
from pathlib import Path


def peak_mb() -> float:
    """On Linux, getrusage counts the parent's memory at the fork too, and VmHWM does not."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
