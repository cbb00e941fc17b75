"""Sentence selection: which parts of a whole message a model reads, and which it skips."""

import base64
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from ..data.tokens import BaseTokenizer
from ..text.codes import rows_of, weights_of, word_offsets
from .courtesy import OPENS_WITH_GREETING
from .message_parts import Kind, Part, parts_of
from .network import Network
from .tasks import Task

Span = tuple[int, int]  # The start and end of a stretch of a text.

# These were chosen on the development messages of experiments/benchmark/surroundings.py.
LENGTH_POWER = 0.75  # A sentence's summed word scores are divided by its length to this power.
_ENTROPY_WEIGHT = 2.0  # A sentence about which the model is unsure scores lower.
_GAP = 4.0  # A sentence is kept if it scores within this of the message's best sentence.


class Model(Protocol):
    """The parts of a `Predictor` that selection needs."""

    @property
    def tokenizer(self) -> BaseTokenizer: ...
    @property
    def network(self) -> Network: ...
    @property
    def task(self) -> Task: ...
    def logits_of_whole(self, texts: list[str]) -> tuple[np.ndarray, list[int]]: ...


@dataclass(frozen=True, eq=False)
class Selector:
    """Chooses the parts of each text that count toward its label.

    Attributes:
        longest: A text of one line with at most this many characters is read whole, unless it opens
            with a greeting.
        word_scores: For each row of the embedding table, how typical it is of the training text. If
            this is None, sentences are not scored, and only quotes and signatures are skipped.
        typical: A sentence of the body whose word scores reach this is always kept.
        default: The columns of the answer that most general text gets, such as "not spam", or
            None if there is no such answer. Skipping text never moves a message toward it, so
            nobody can hide spam or an insult in a quote or a signature.
    """

    longest: int
    word_scores: np.ndarray | None
    typical: float
    default: tuple[int, ...] | None

    def select(self, model: Model, texts: Sequence[str]) -> dict[int, list[Span]]:
        """Return the spans to keep of each text that is not read whole, by its position."""
        messages = {i: parts_of(text) for i, text in enumerate(texts) if self.is_message(text)}
        if not messages:
            return {}
        kept = {i: self._candidates(parts) for i, parts in messages.items()}
        if self.word_scores is not None:
            kept |= self._relevant(model, texts, {i: p for i, p in kept.items() if len(p) > 1})
        kept = {i: parts for i, parts in kept.items() if parts != messages[i]}
        if self.default is not None and kept:
            kept |= self._unhidden(model, texts, messages, kept)
        return {i: _merged(messages[i], parts) for i, parts in kept.items() if parts != messages[i]}

    def is_message(self, text: str) -> bool:
        """Return whether a text is cut into parts, instead of being read whole at once."""
        text = text.strip()
        return len(text) > self.longest or "\n" in text or bool(OPENS_WITH_GREETING.match(text))

    def _candidates(self, parts: list[Part]) -> list[Part]:
        """Return the parts that may be kept. A message with no body uses its other parts."""
        kinds = {part.kind for part in parts}
        if self.word_scores is not None and Kind.BODY in kinds:
            wanted = {Kind.BODY, Kind.AFTERTHOUGHT}
        else:
            wanted = {Kind.BODY, Kind.AFTERTHOUGHT, Kind.COURTESY}
        return [part for part in parts if part.kind in wanted] or parts

    def _relevant(
        self, model: Model, texts: Sequence[str], candidates: dict[int, list[Part]]
    ) -> dict[int, list[Part]]:
        """Return the sentences of each message that score near its best sentence."""
        sentences = (texts[i][p.start : p.end] for i, parts in candidates.items() for p in parts)
        scores: list[tuple[float, bool]] = []
        while batch := list(itertools.islice(sentences, 2048)):
            scores += self._scores(model, batch)
        remaining, kept = iter(scores), {}
        for i, parts in candidates.items():
            own = [(part, *next(remaining)) for part in parts]
            best = max(score - _GAP * (part.kind is Kind.AFTERTHOUGHT) for part, score, _ in own)
            kept[i] = [
                part
                for part, score, is_typical in own
                if score >= best
                or part.kind is Kind.COURTESY
                or (part.kind is not Kind.AFTERTHOUGHT and (is_typical or score >= best - _GAP))
            ]
        return kept

    def _scores(self, model: Model, sentences: list[str]) -> Iterator[tuple[float, bool]]:
        """Yield each sentence's score, and whether the sentence is typical of the training text."""
        assert self.word_scores is not None
        codes, offsets, _ = model.tokenizer.encode(sentences)
        owners, shares = word_shares(codes, offsets)
        relevance = np.bincount(owners, shares * self.word_scores[rows_of(codes)], len(sentences))
        probabilities = model.task.probabilities(model.network.logits(codes, offsets))
        entropy = -(probabilities * np.log(probabilities + 1e-12)).sum(axis=1)
        scores, is_typical = relevance - _ENTROPY_WEIGHT * entropy, relevance >= self.typical
        return zip(scores.tolist(), is_typical.tolist(), strict=True)

    def _unhidden(
        self,
        model: Model,
        texts: Sequence[str],
        messages: dict[int, list[Part]],
        kept: dict[int, list[Part]],
    ) -> dict[int, list[Part]]:
        """Return the parts to read of each message whose kept parts get the default answer.

        Of three choices, it takes the one that is furthest from that answer: the kept parts, those
        and the most suspicious skipped part, or the whole message. The second is needed because
        headers and signatures dilute an insult in the whole message.
        """
        task = model.task
        default = np.isin(np.arange(len(task.labels)), self.default or ())

        def logits(choices: list[tuple[int, list[Part]]]) -> np.ndarray:
            read = [joined(texts[i], _merged(messages[i], parts)) for i, parts in choices]
            return model.logits_of_whole(read)[0]

        kept_logits = logits(list(kept.items()))
        is_default = (task.chosen(task.probabilities(kept_logits)) == default).all(axis=1)
        doubtful = list(itertools.compress(kept, is_default))
        skipped = [(i, part) for i in doubtful for part in sorted({*messages[i]} - {*kept[i]})]
        alone, _ = model.logits_of_whole([texts[i][part.start : part.end] for i, part in skipped])
        # In rising order of loss, so that each message's last entry is its most suspicious part.
        suspect = dict(skipped[n] for n in np.argsort(task.losses(alone, default), kind="stable"))
        wider = [(i, [*kept[i], suspect[i]]) for i in doubtful]
        wider += [(i, messages[i]) for i in doubtful if len(messages[i]) > len(kept[i]) + 1]
        furthest = dict(zip(doubtful, task.losses(kept_logits[is_default], default), strict=True))
        chosen = {}
        for (i, parts), loss in zip(wider, task.losses(logits(wider), default), strict=True):
            if loss > furthest[i]:
                furthest[i], chosen[i] = loss, parts
        return chosen

    def to_config(self) -> dict[str, Any]:
        """Return the selector as plain data, for a model file."""
        scores = self.word_scores
        packed = (
            None if scores is None else base64.b64encode(scores.astype("<f2").tobytes()).decode()
        )
        return {
            "longest": self.longest,
            "word_scores": packed,
            "typical": self.typical,
            "default": self.default,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], vocabulary_size: int) -> Self:
        """Return the selector that `to_config` stored, for a vocabulary of this size."""
        scores, default = config["word_scores"], config["default"]
        if scores is not None:
            scores = np.frombuffer(base64.b64decode(scores), "<f2").astype(np.float32)
            if len(scores) != vocabulary_size or not np.isfinite(scores).all():
                raise ValueError("its sentence selector does not fit its vocabulary")
        return cls(
            int(config["longest"]),
            scores,
            float(config["typical"]),
            None if default is None else tuple(map(int, default)),
        )


def word_shares(codes: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the position of each code's sentence, and the code's weight in its score."""
    owners = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    lengths = np.diff(word_offsets(codes, offsets))
    return owners, weights_of(codes) / lengths[owners] ** LENGTH_POWER


def joined(text: str, spans: list[Span]) -> str:
    """Return the kept spans of a text as one text."""
    return " ".join(text[start:end] for start, end in spans)


def _merged(parts: list[Part], kept: list[Part]) -> list[Span]:
    """Return one span for each run of neighbouring parts that are kept."""
    runs = itertools.groupby(parts, set(kept).__contains__)
    return [(run[0].start, run[-1].end) for run in (list(r) for is_kept, r in runs if is_kept)]
