"""Lends compiled loops to an encoder, which by itself needs only NumPy, for exports' sake."""

from robust_repr.data.tokens import BaseEncoder
from robust_repr.text.mixing import MixingEncoder

_LARGE_JOB = 500  # Texts. The CNN starts Numba for so many anyway.


def prepare_for(texts: list[str], encoder: BaseEncoder) -> None:
    """Speed the encoder up from now on, if these texts repay starting Numba."""
    if len(texts) >= _LARGE_JOB and isinstance(encoder, MixingEncoder):
        from robust_repr.kernels import ChunkCache, edit_distances

        encoder.reader.speed_up(ChunkCache, edit_distances)
