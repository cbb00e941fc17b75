"""The settings of skip-gram training. Each is a flag of `robust-repr vectors train`."""

import dataclasses
from typing import Any

from .._core.checks import check_number


def _setting(default: float, help: str, **limits: float) -> Any:
    return dataclasses.field(default=default, metadata={"help": help, **limits})


@dataclasses.dataclass(frozen=True)
class SkipGramSettings:
    dimension: int = _setting(300, "Size of a vector.", least=2, most=10_000)
    window: int = _setting(5, "Most words on each side that a word predicts.", least=1, most=1000)
    negatives: int = _setting(5, "Negative samples for each pair.", least=1, most=1000)
    exponent: float = _setting(
        0.75, "Negatives are drawn by frequency to this power.", least=-2, most=2
    )
    threshold: float = _setting(
        0.001, "Subsampling threshold, as a share of the corpus; 0 keeps all.", least=0, below=1
    )
    min_count: int = _setting(5, "Rarer words get no vector.", least=1)
    epochs: int = _setting(5, "Passes over the corpus.", least=1, most=100_000)
    seed: int = _setting(0, "Seed. A run repeats exactly with --workers=1.", least=0, below=2**31)
    workers: int = _setting(0, "Training threads; 0 uses all cores.", least=0, most=1024)

    def __post_init__(self) -> None:
        for spec in dataclasses.fields(self):
            check_number(spec.name, getattr(self, spec.name), type(spec.default), **spec.metadata)
