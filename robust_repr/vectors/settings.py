"""The settings of skip-gram training. Each is a flag of `robust-repr vectors train`."""

import dataclasses
from typing import Any

from .._core.checks import check_number


def _setting(default: float, help: str, **limits: float) -> Any:
    return dataclasses.field(default=default, metadata={"help": help, **limits})


@dataclasses.dataclass(frozen=True)
class SkipGramSettings:
    """The settings of `train_skipgram`. Each is also a flag of `robust-repr vectors train`."""

    dimension: int = _setting(300, "The size of a vector.", least=2, most=10_000)
    window: int = _setting(5, "The most context words on each side of a word.", least=1, most=1000)
    negatives: int = _setting(
        5, "The number of negative samples for each pair.", least=1, most=1000
    )
    exponent: float = _setting(
        0.75, "Negative samples are drawn by word frequency to this power.", least=-2, most=2
    )
    threshold: float = _setting(
        0.001, "Subsample words above this share of the corpus; 0 keeps all.", least=0, below=1
    )
    min_count: int = _setting(5, "Words that occur fewer times than this get no vector.", least=1)
    epochs: int = _setting(5, "The number of passes over the corpus.", least=1, most=100_000)
    seed: int = _setting(
        0, "The random seed. A run repeats exactly only with --workers=1.", least=0, below=2**31
    )
    workers: int = _setting(
        0, "The number of training threads; 0 uses all cores.", least=0, most=1024
    )

    def __post_init__(self) -> None:
        for spec in dataclasses.fields(self):
            check_number(spec.name, getattr(self, spec.name), type(spec.default), **spec.metadata)
