"""A trained classifier: strings in, probabilities out."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import messages
from ..data.tokens import BaseTokenizer
from ..runtime import import_tensorflow
from ..settings import Settings
from . import architectures
from .abstention import Abstention, Policy, Predictions
from .legibility import Legibility
from .network import Network, Weights
from .tasks import Task

if TYPE_CHECKING:
    import keras

_BATCH_TEXTS = 2048
_THREAD_TEXTS = 512  # Some milliseconds of work, which repay starting a thread.
_BATCH_CHARACTERS = 400_000


@dataclass(frozen=True, eq=False)
class Predictor:
    """What a model file holds. `TextClassifier` and the commands all predict through this."""

    tokenizer: BaseTokenizer
    network: Network
    task: Task
    architecture: str  # With `config`, the plain data that builds the network again.
    config: dict[str, Any]
    settings: Settings  # How it was trained. Predictions depend on none of them.
    abstention: Abstention = field(default_factory=Abstention)
    as_matrix: bool = False  # Whether it was trained on a 0/1 matrix, and so answers with one.
    second = None  # TRANSITION

    @property
    def labels(self) -> list[Any]:
        return self.task.labels

    @property
    def classes_(self) -> list[Any]:
        return self.labels

    def predict_proba(self, texts: Sequence[str], rows: Sequence[int] | None = None) -> np.ndarray:
        """A row for each text and a column for each label. `rows` name the texts in warnings."""
        return self.task.probabilities(self.logits(texts, rows))

    def logits(
        self, texts: Sequence[str], rows: Sequence[int] | None = None, *, warn: bool = True
    ) -> np.ndarray:
        """The scores behind `predict_proba`. Without `warn`, a text is cut in silence."""
        texts = list(texts)
        logits = np.empty((len(texts), len(self.labels)), np.float32)

        def score(part: slice) -> list[int]:
            ids, offsets, cut = self.tokenizer.encode(texts[part])
            logits[part] = self.network.logits(ids, offsets)
            return [part.start + position for position in cut]

        if self.network.uses_one_core and len(texts) > _THREAD_TEXTS and _thread_count() > 1:
            with ThreadPoolExecutor(_thread_count()) as pool:
                cuts = list(pool.map(score, _batches(texts, _THREAD_TEXTS)))
        else:
            cuts = list(map(score, _batches(texts, _BATCH_TEXTS)))
        for position in itertools.chain(*cuts) if warn else ():
            warn_of_cut(position + 1 if rows is None else rows[position], self.tokenizer)
        return self.final_logits(texts, logits)

    def final_logits(self, texts: Sequence[str], logits: np.ndarray) -> np.ndarray:
        """Return the model's logits, given those of its `network`. Only a cascade changes them."""
        return logits

    def with_second_stage(self, texts: Any, logits: Any) -> Any:  # TRANSITION
        return self.final_logits(texts, logits)

    @property
    def words_a_second(self) -> int:
        """A rough lower bound on how many words the model reads in a second on one core."""
        return self.network.words_a_second

    def policy(
        self, precision: float | None = None, recall: Mapping[Any, float] | None = None
    ) -> Policy:
        """The rule that reaches a `precision`, or each label's `recall`, in percent."""
        return self.abstention.policy(self.labels, precision, recall)

    def predictions(
        self, texts: Sequence[str], probabilities: np.ndarray, policy: Policy | None = None
    ) -> Predictions:
        """The labels that texts get from their probabilities, by the model's rule or another."""
        policy, off_topic = policy or self.policy(), self.abstention.off_topic
        found = Predictions.from_probabilities(probabilities, self.task, policy, off_topic)
        if policy.refuses_blank:
            is_legible = self.legibility.knows if policy.refuses_nonsense else self.legibility.reads
            found.given[~np.fromiter(map(is_legible, texts), bool, len(texts))] = False
        return found

    def decide(self, texts: Sequence[str], probabilities: np.ndarray) -> list[Any]:
        """An answer for every text. One that is refused as off-topic gets that label."""
        return self.predictions(texts, probabilities).answers(refusal=self.abstention.off_topic)

    def predict(self, texts: Sequence[str]) -> list[Any]:
        """`decide`, from the texts alone."""
        return self.decide(texts, self.predict_proba(texts))

    @functools.cached_property
    def legibility(self) -> Legibility:
        """Tells which texts the model can read."""
        return Legibility(self.tokenizer)

    def rescaled(self, factor: float, offsets: Any = 0.0) -> "Predictor":
        """The model whose logits are `factor` times these, plus `offsets`."""
        weights = dict(self.network.weights())
        for name in weights.keys() & {"head", "head_bias", "word_scores"}:
            weights[name] = weights[name] * np.float32(factor)
        return self.with_weights(
            weights | {"head_bias": weights["head_bias"] + np.float32(offsets)}
        )

    def with_weights(self, weights: Weights) -> "Predictor":
        """The same model with other weights."""
        network = architectures.find(self.architecture).network(self.config, weights)
        return dataclasses.replace(self, network=network)

    def keras_model(self) -> "keras.Model":
        """A Keras model from `tokenizer.padded(texts)` to logits, without a second stage."""
        import_tensorflow()
        return self.network.keras_model()


def warn_of_cut(row: int, tokenizer: BaseTokenizer) -> None:
    message = f"Row {row} is longer than {tokenizer.max_tokens:,} tokens; only those were read."
    messages.warn(message)


def _thread_count() -> int:
    """How many threads a batch may use: NUMBA_NUM_THREADS, or else one for each core."""
    if (stated := os.environ.get("NUMBA_NUM_THREADS", "")).isdecimal():
        return int(stated)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(texts: list[str], most: int) -> Iterator[slice]:
    """Slices that are bounded in texts and in characters, so that memory is too."""
    start = 0
    while start < len(texts):
        size = min(most, len(texts) - start)
        while size > 1 and sum(map(len, texts[start : start + size])) > _BATCH_CHARACTERS:
            size //= 2
        yield slice(start, start + size)
        start += size
