"""Black-box attacks: greedy searches for the few edits that do a text the most harm.

A search is a generator. It yields the texts that it wants judged and is sent the verdicts, so
`run_attack` can pool the queries of many searches into large batches.
"""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from robust_repr.errors import InputError
from robust_repr.noise import reseed
from robust_repr.noise.typos import misspell, misspell_inside
from robust_repr.noise.wording import synonyms_of
from robust_repr.noise.words import choices, cut
from robust_repr.text.tokens import MASK

BATCH_TEXTS = 20_000
BATCH_CHARACTERS = 5_000_000
IMPORTANT_WORDS = 5  # How many words have their synonyms tried for each edit.

# For some texts: the predicted classes, and by how much the true class leads the best other one.
Verdicts = tuple[np.ndarray, np.ndarray]
Judge = Callable[[list[str], np.ndarray], Verdicts]


@dataclass(frozen=True)
class Budget:
    edits: int = 1  # Words changed in a text.
    tries: int = 8  # Candidates for a word, at each edit.
    queries: int = 1000  # Queries for a text, over all edits.


@dataclass(frozen=True)
class Step:
    """A text after some edits, its predicted class, and the queries spent on it so far."""

    text: str
    prediction: int
    queries: int


Search = Generator[list[str], Verdicts, list[Step]]


def worst_typo(text: str, truth: int, budget: Budget, rng: Random) -> Search:
    """The worst typo inside a word, then the worst second one (Pruthi et al., 2019)."""
    parts = cut(text)
    words = range(1, len(parts), 2)
    places = [i for i in words if misspell_inside(parts[i], 0) != parts[i]]
    slip = misspell_inside
    if not places:  # Short words only, or a script such as Chinese: it must not look invincible.
        slip, places = misspell, [i for i in words if misspell(parts[i], 0) != parts[i]]
    places.sort(key=lambda _: rng.random())  # If the budget is short, no part is favoured.

    def options(i: int) -> list[str]:
        found: dict[str, None] = {}
        for _ in range(3 * budget.tries):
            found[slip(parts[i], choices(rng))] = None
            if len(found) == budget.tries:
                break
        return list(found)

    return (yield from _greedy(parts, truth, budget, places, options, len(places), spent=0))


def worst_synonym(text: str, truth: int, budget: Budget, rng: Random) -> Search:
    """Rank the words by the harm of masking each, then replace the most important by synonyms."""
    parts = cut(text)
    places = [i for i in range(1, len(parts), 2) if synonyms_of(parts[i])]
    places.sort(key=lambda _: rng.random())
    spent = 0
    if len(places) > IMPORTANT_WORDS and budget.queries // 2 > IMPORTANT_WORDS:
        places = places[: budget.queries // 2]
        _, leads = yield from _try(parts, [(i, MASK) for i in places])
        places, spent = [places[k] for k in np.argsort(leads, kind="stable")], len(places)

    def options(i: int) -> list[str]:
        return synonyms_of(parts[i])[: budget.tries]

    return (yield from _greedy(parts, truth, budget, places, options, IMPORTANT_WORDS, spent))


ATTACKS = {"worst_typo": worst_typo, "worst_synonym": worst_synonym}


def check_attack(name: str) -> None:
    if name not in ATTACKS:
        raise InputError(f"Unknown attack {name!r}. Use {' or '.join(ATTACKS)}.")


def _greedy(
    parts: list[str],
    truth: int,
    budget: Budget,
    places: list[int],
    options: Callable[[int], list[str]],
    width: int,
    spent: int,
) -> Search:
    """For each edit, try the options of the first `width` unedited places and keep the worst."""
    step, steps = Step("".join(parts), truth, spent), []
    for edits_left in range(budget.edits, 0, -1):
        allowed = -(-(budget.queries - step.queries) // edits_left)
        if step.prediction == truth and places and allowed:
            # Every word gets its first try before any gets its second.
            tries = ([(i, word) for word in options(i)] for i in places[: min(width, allowed)])
            in_turn = itertools.chain.from_iterable(itertools.zip_longest(*tries))
            edits = [edit for edit in in_turn if edit][:allowed]
            predictions, leads = yield from _try(parts, edits)
            worst = int(np.lexsort((leads, predictions == truth))[0])
            place, parts[place] = edits[worst]
            places.remove(place)
            step = Step("".join(parts), int(predictions[worst]), step.queries + len(edits))
        steps.append(step)
    return steps


def _try(
    parts: list[str], edits: list[tuple[int, str]]
) -> Generator[list[str], Verdicts, Verdicts]:
    """The verdict on each edit alone. A long text's copies are made a few at a time."""
    size, answers = max(BATCH_CHARACTERS // sum(map(len, parts)), 1), []
    for start in range(0, len(edits), size):
        answers.append((yield [_with(parts, *edit) for edit in edits[start : start + size]]))
    predictions, leads = map(np.concatenate, zip(*answers, strict=True))
    return predictions, leads


def _with(parts: list[str], i: int, word: str) -> str:
    changed = parts.copy()
    changed[i] = word
    return "".join(changed)


def run_attack(
    name: str, judge: Judge, texts: Sequence[str], truths: Sequence[int], budget: Budget, seed: int
) -> list[list[Step]]:
    """For each text, which the model gets right, its state after 1, 2, ... `budget.edits` edits."""
    results: list[list[Step]] = [[] for _ in texts]
    fresh = iter(range(len(texts)))
    paused: deque[tuple[int, Search, Verdicts | None]] = deque()

    def ready() -> Iterator[tuple[int, Search, Verdicts | None]]:
        while paused:  # Finishing old searches before starting new ones bounds the memory.
            yield paused.popleft()
        for i in fresh:
            rng = Random()
            reseed(rng, seed, name, texts[i])
            yield i, ATTACKS[name](texts[i], truths[i], budget, rng), None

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
