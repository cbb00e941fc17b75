"""Runs a black-box attack on many texts at once, and sends its queries to the model in batches."""

import functools
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from random import Random

import numpy as np

from ..errors import InputError
from .registry import REGISTRY, names
from .searches import BATCH_CHARACTERS, Budget, Judge, Search, Step, Verdicts
from .typos import count_inner_typos, long_words
from .words import reseed

__all__ = ["ATTACKS", "ATTACK_NAMES", "Budget", "check_attack", "count_typos", "run_attack"]

# Returns a key for each text. The model must give the same answer to texts with equal keys.
AnswerKeys = Callable[[list[str]], Sequence[Hashable]]

BATCH_TEXTS = 20_000
ATTACK_NAMES = names("attack")
# An exact attack costs thousands of queries a text, so it runs only when it is named.
ATTACKS = [name for name in ATTACK_NAMES if not REGISTRY[name].exact]


def check_attack(name: str) -> None:
    """Raise InputError unless `name` is an attack."""
    if name not in ATTACK_NAMES:
        raise InputError(f"Unknown attack {name!r}. Use {', '.join(ATTACK_NAMES)}.")


def count_typos(texts: Iterable[str]) -> int:
    """Count the single typos inside these texts' words, which `every_typo` may have to try."""
    return sum(
        count_inner_typos(text[start:end]) for text in texts for start, end in long_words(text)
    )


def run_attack(
    name: str,
    judge: Judge,
    texts: Sequence[str],
    truths: Sequence[int],
    budget: Budget,
    seed: int,
    answer_keys: AnswerKeys | None = None,
) -> list[list[Step]]:
    """Attack texts that the model gets right.

    Args:
        name: One of `ATTACK_NAMES`.
        judge: Asks the model about some texts, given their true classes.
        texts: The texts to attack.
        truths: The index of each text's true class.
        budget: The limits of a sampled attack. An exact attack, which tries every edit, has none.
        seed: The seed of a sampled attack.
        answer_keys: Tells which texts must get the same answer, to save an exact attack queries.

    Returns:
        For each text, a `Step` after each of `budget.edits` edits. An exact attack makes one edit.
    """
    entry = REGISTRY[name]
    if entry.exact and answer_keys is not None:
        judge = functools.partial(_judge_each_key_once, judge, answer_keys)
    results: list[list[Step]] = [[] for _ in texts]
    fresh = iter(range(len(texts)))
    paused: deque[tuple[int, Search, Verdicts | None]] = deque()

    def ready() -> Iterator[tuple[int, Search, Verdicts | None]]:
        while paused:  # Finishing old searches before starting new ones bounds the memory.
            yield paused.popleft()
        for i in fresh:
            rng = Random()
            reseed(rng, seed, name, texts[i])
            yield i, entry.function(texts[i], truths[i], budget, rng), None

    while True:
        batch: list[str] = []
        asking, characters = [], 0
        for i, search, verdicts in ready():
            try:
                wanted = next(search) if verdicts is None else search.send(verdicts)
            except StopIteration as finished:
                results[i] = finished.value
                continue
            asking.append((i, search, slice(len(batch), len(batch) + len(wanted))))
            batch += wanted
            characters += len(wanted) * len(texts[i])
            if len(batch) >= BATCH_TEXTS or characters >= BATCH_CHARACTERS:
                break
        if not batch:
            return results
        classes = np.concatenate([np.full(at.stop - at.start, truths[i]) for i, _, at in asking])
        predictions, leads = judge(batch, classes)
        paused.extend((i, search, (predictions[at], leads[at])) for i, search, at in asking)


def _judge_each_key_once(
    judge: Judge, answer_keys: AnswerKeys, texts: list[str], truths: np.ndarray
) -> Verdicts:
    """Query the model, through `judge`, only once for texts that must get the same prediction.

    Such texts have equal `answer_keys`. Return each text's predicted class and true-class margin.
    """
    first_with: dict[Hashable, int] = {}
    keys = zip(truths.tolist(), answer_keys(texts), strict=True)
    stand_ins = [first_with.setdefault(key, position) for position, key in enumerate(keys)]
    asked, answer_of = np.unique(stand_ins, return_inverse=True)
    predictions, leads = judge([texts[position] for position in asked], truths[asked])
    return predictions[answer_of], leads[answer_of]
