"""A trained classifier: strings in, probabilities out."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._core import messages
from ..data.rules_file import Rule
from ..data.tokens import BaseTokenizer, Occurrence
from ..errors import InputError
from ..runtime import import_tensorflow
from ..settings import Settings
from . import architectures
from .abstention import Abstention, Policy, Predictions
from .legibility import Legibility
from .levels import Levels
from .network import Network, Weights
from .rules import Rules
from .selection import Selector, joined
from .tasks import Task
from .text_sketch import TextSketch

if TYPE_CHECKING:
    import keras

_BATCH_TEXTS = 2048
_THREAD_TEXTS = 512  # Some milliseconds of work, which repay starting a thread.
_BATCH_CHARACTERS = 400_000


@dataclass(frozen=True, eq=False)
class Predictor:
    """The contents of a model file. `TextClassifier` and the commands all predict through this.

    Attributes:
        architecture: The name that, with `config`, builds the network again.
        settings: How the model was trained. Predictions depend on none of these.
        as_matrix: Whether it was trained on a 0/1 matrix, and so answers with one.
        selector: Chooses the parts of a message to read. With None, each text is read whole.
        lacks_general_text: Whether it was trained without general text, which was not to be had.
    """

    tokenizer: BaseTokenizer
    network: Network
    task: Task
    architecture: str
    config: dict[str, Any]
    settings: Settings
    abstention: Abstention = field(default_factory=Abstention)
    as_matrix: bool = False
    selector: Selector | None = None
    rules: Rules = field(default_factory=Rules)
    levels: Levels = field(default_factory=Levels)
    trained_on: TextSketch = field(default_factory=TextSketch)
    lacks_general_text: bool = False

    @property
    def labels(self) -> list[Any]:
        """The labels, in the order of the probabilities' columns."""
        return self.task.labels

    @property
    def classes_(self) -> list[Any]:
        """The labels, under scikit-learn's name for them."""
        return self.labels

    def predict_proba(self, texts: Sequence[str], rows: Sequence[int] | None = None) -> np.ndarray:
        """Return a probability for each text and label. `rows` number the texts in warnings."""
        return self.task.probabilities(self.logits(texts, rows))

    def logits(
        self, texts: Sequence[str], rows: Sequence[int] | None = None, *, warn: bool = True
    ) -> np.ndarray:
        """Return the logits of each text's kept part. `warn` reports texts that were cut."""
        logits, cut = self.logits_of_whole(self.kept(texts))
        if warn and cut:
            warn_of_cut(cut, rows, self.tokenizer)
        return logits

    def kept(self, texts: Sequence[str]) -> list[str]:
        """Return the part of each text that the model reads, which is often all of it."""
        kept = list(texts)
        for i, spans in (self.selector.select(self, kept) if self.selector else {}).items():
            kept[i] = joined(kept[i], spans)
        return kept

    def logits_of_whole(
        self, texts: list[str], phrases: list[Occurrence] | None = None
    ) -> tuple[np.ndarray, list[int]]:
        """Return the logits of texts without selection, and the positions of any that were cut.

        If a list is given as `phrases`, each occurrence of a label rule's phrase is added to it.
        """
        if len(texts) == 1 and phrases is None:  # Batching would take a tenth of this call's time.
            ids, offsets, cut = self.tokenizer.encode(texts)
            logits = np.asarray(self.network.logits(ids, offsets), np.float32)
            return self.final_logits(texts, logits), cut
        logits = np.empty((len(texts), len(self.labels)), np.float32)

        def score(part: slice) -> list[int]:
            if phrases is None:
                ids, offsets, cut = self.tokenizer.encode(texts[part])
            else:
                ids, offsets, cut, found = self.tokenizer.encode_and_find(texts[part])
                phrases.extend([(part.start + text, phrase) for text, phrase in found])
            logits[part] = self.network.logits(ids, offsets)
            return [part.start + position for position in cut]

        if self.network.uses_one_core and len(texts) > _THREAD_TEXTS and _thread_count() > 1:
            with ThreadPoolExecutor(_thread_count()) as pool:
                cuts = list(pool.map(score, _batches(texts, _THREAD_TEXTS)))
        else:
            cuts = list(map(score, _batches(texts, _BATCH_TEXTS)))
        return self.final_logits(texts, logits), list(itertools.chain(*cuts))

    def final_logits(self, texts: Sequence[str], logits: np.ndarray) -> np.ndarray:
        """Return the model's logits, given those of its `network`. Only a cascade changes them."""
        return logits

    @property
    def words_a_second(self) -> int:
        """A rough lower bound on how many words the model reads in a second on one core."""
        return self.network.words_a_second

    @functools.cached_property
    def gives_likeliest(self) -> bool:
        """Whether, unless it is given a target, the model always predicts the likeliest label."""
        return not (self.task.multi_label or self.rules) and self.abstention.off_topic is None

    def policy(
        self, precision: float | None = None, recall: Mapping[Any, float] | None = None
    ) -> Policy:
        """Return the policy that reaches a `precision`, or each label's `recall`, in percent."""
        return self.abstention.policy(self.labels, precision, recall)

    def classify(
        self, texts: Sequence[str], policy: Policy | None = None, rows: Sequence[int] | None = None
    ) -> Predictions:
        """Return the texts' probabilities and labels. `rows` number the texts in warnings."""
        phrases: list[Occurrence] | None = [] if self.rules.labelling else None
        logits, cut = self.logits_of_whole(self.kept(texts), phrases)
        warn_of_cut(cut, rows, self.tokenizer)
        return self.predictions(texts, self.task.probabilities(logits), policy, phrases)

    def predictions(
        self,
        texts: Sequence[str],
        probabilities: np.ndarray,
        policy: Policy | None = None,
        phrases: list[Occurrence] | None = None,
    ) -> Predictions:
        """Turn the texts' probabilities into labels, by a policy and then by the label rules.

        A caller that has found the rules' `phrases` passes them, to save reading the texts again.
        """
        policy, off_topic = policy or self.policy(), self.abstention.off_topic
        found = Predictions.from_probabilities(probabilities, self.task, policy, off_topic)
        if policy.refuses_blank:
            is_legible = np.fromiter(map(self._is_legible(policy), texts), bool, len(texts))
            found.given[~is_legible] = False
        if self.rules.labelling:
            if phrases is None:
                phrases = self.tokenizer.find_phrases(self.kept(texts))
            found.overrule(self.rules.matches(phrases, self.task.multi_label), off_topic)
        return found

    def matching_rules(self, kept: Sequence[str]) -> dict[int, list[Rule]]:
        """Given the texts' kept parts, map each text's position to the rules that decide it."""
        return self.rules.matches(self.tokenizer.find_phrases(kept), self.task.multi_label)

    def level_answers(
        self, texts: Sequence[str], predictions: Predictions, policy: Policy
    ) -> dict[str, list[str | None]]:
        """Return each level's name with its answer for each text; {} for labels without levels."""
        is_legible, off_topic = self._is_legible(policy), self.abstention.off_topic

        def may_answer(row: int) -> bool:
            return predictions.rules[row] is None and is_legible(texts[row])

        return self.levels.answers(predictions, policy.precision, may_answer, off_topic)

    def decide(self, texts: Sequence[str], probabilities: np.ndarray) -> list[Any]:
        """Return an answer for every text. A text that is refused gets the off-topic label."""
        return self.predictions(texts, probabilities).answers(refusal=self.abstention.off_topic)

    def predict(self, texts: Sequence[str]) -> list[Any]:
        """Return an answer for every text, as `decide` does."""
        return self.classify(texts).answers(refusal=self.abstention.off_topic)

    @functools.cached_property
    def legibility(self) -> Legibility:
        """The tests of whether the model can read a text."""
        return Legibility(self.tokenizer)

    def _is_legible(self, policy: Policy) -> Callable[[str], bool]:
        return self.legibility.knows if policy.refuses_nonsense else self.legibility.reads

    def reading_whole(self) -> Self:
        """Return the same model with sentence selection turned off."""
        return dataclasses.replace(self, selector=None)

    def with_rules(self, rules: Rules) -> Self:
        """Return the same model with these rules in place of its own."""
        return dataclasses.replace(self, rules=rules, tokenizer=rules.applied_to(self.tokenizer))

    def edited(self, rules: Sequence[Rule] | None = None, select: bool | None = None) -> Self:
        """Return the model with other `rules`, or without selection. None changes nothing."""
        if select and self.selector is None:
            raise InputError("This model has no sentence selection to turn on. Train it again.")
        model = self.reading_whole() if select is False else self
        if rules is None:
            return model
        off_topic = self.abstention.off_topic
        labels = self.labels if off_topic is None else [*self.labels, off_topic]
        return model.with_rules(Rules.checked(rules, labels))

    def rescaled(self, factor: float, offsets: Any = 0.0) -> "Predictor":
        """Return the model whose logits are `factor` times this model's, plus `offsets`."""
        weights = dict(self.network.weights())
        for name in weights.keys() & {"head", "head_bias", "word_scores"}:
            weights[name] = weights[name] * np.float32(factor)
        return self.with_weights(
            weights | {"head_bias": weights["head_bias"] + np.float32(offsets)}
        )

    def with_weights(self, weights: Weights) -> "Predictor":
        """Return the same model with other weights."""
        network = architectures.find(self.architecture).network(self.config, weights)
        return dataclasses.replace(self, network=network)

    def keras_model(self) -> "keras.Model":
        """Return the network alone, as a Keras model from `tokenizer.padded(texts)` to logits."""
        import_tensorflow()
        return self.network.keras_model()


def warn_of_cut(cut: list[int], numbers: Sequence[int] | None, tokenizer: BaseTokenizer) -> None:
    """Give one warning for the texts at `cut`, which were too long to be read to their end.

    The warning calls the texts by their `numbers`, or else counts them from 1.
    """
    rows = [i + 1 if numbers is None else numbers[i] for i in cut]
    limit = f"longer than {tokenizer.max_tokens:,} tokens; only those were read."
    if len(rows) == 1:
        messages.warn(f"Row {rows[0]} is {limit}")
    elif rows:
        messages.warn(f"{len(rows):,} rows, of which row {rows[0]} is the first, are {limit}")


def _thread_count() -> int:
    """Return how many threads a batch may use: NUMBA_NUM_THREADS, or else one for each core."""
    if (stated := os.environ.get("NUMBA_NUM_THREADS", "")).isdecimal():
        return int(stated)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(texts: list[str], most: int) -> Iterator[slice]:
    """Yield slices of the texts that are limited in count and in characters, to bound memory."""
    start = 0
    while start < len(texts):
        size = min(most, len(texts) - start)
        while size > 1 and sum(map(len, texts[start : start + size])) > _BATCH_CHARACTERS:
            size //= 2
        yield slice(start, start + size)
        start += size
