"""The search behind each attack, which chooses the edits to try on one text.

A search is a generator. It yields the texts that it wants judged and is sent the verdicts, so
`attacks.run_attack` can pool the queries of many searches into large batches.
"""

import itertools
from collections.abc import Callable, Generator
from dataclasses import dataclass
from random import Random

import numpy as np

from ..data.tokens import MASK
from .rewording import synonyms_of
from .typos import inner_typos, long_words, misspell, misspell_inside
from .words import cut, random_bits

BATCH_CHARACTERS = 5_000_000
TYPOS_AT_ONCE = 500  # How many typos of one text are judged before looking for a flip.
IMPORTANT_WORDS = 5  # How many words have their synonyms tried for each edit.

# For some texts: the predicted classes, and by how much the true class leads the best other one.
Verdicts = tuple[np.ndarray, np.ndarray]
Judge = Callable[[list[str], np.ndarray], Verdicts]


@dataclass(frozen=True)
class Budget:
    """The limits on edits and model queries when an attack samples edits of one text."""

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
    """Apply the most harmful sampled typo, then repeat on another word (Pruthi et al., 2019).

    This generator yields texts for the model to classify. `truth` is the true class.
    """
    parts = cut(text)
    words = range(1, len(parts), 2)
    places = [i for i in words if misspell_inside(parts[i], 0) != parts[i]]
    make_typo = misspell_inside
    if not places:  # With only short words, or in Chinese, any typo is tried instead.
        make_typo, places = misspell, [i for i in words if misspell(parts[i], 0) != parts[i]]
    places.sort(key=lambda _: rng.random())  # So a small budget favours no part of the text.

    def options(i: int) -> list[str]:
        found: dict[str, None] = {}
        for _ in range(3 * budget.tries):
            found[make_typo(parts[i], random_bits(rng))] = None
            if len(found) == budget.tries:
                break
        return list(found)

    return (yield from _greedy(parts, truth, budget, places, options, len(places), spent=0))


def worst_synonym(text: str, truth: int, budget: Budget, rng: Random) -> Search:
    """Rank the words by the harm of masking each, then replace the most important by synonyms.

    This generator yields texts for the model to classify. `truth` is the true class.
    """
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


def every_typo(text: str, truth: int, budget: Budget, rng: Random) -> Search:
    """Try every single typo inside a word until one changes the prediction. `budget` is unused."""
    copies = (
        text[:start] + typo + text[end:]
        for start, end in long_words(text)
        for typo in inner_typos(text[start:end])
    )
    size = max(min(TYPOS_AT_ONCE, BATCH_CHARACTERS // (len(text) + 1)), 1)
    queries = 0
    while batch := list(itertools.islice(copies, size)):
        predictions, _ = yield batch
        queries += len(batch)
        flips = np.flatnonzero(predictions != truth)
        if flips.size:
            return [Step(batch[flips[0]], int(predictions[flips[0]]), queries)]
    return [Step(text, truth, queries)]


def _greedy(
    parts: list[str],
    truth: int,
    budget: Budget,
    places: list[int],
    options: Callable[[int], list[str]],
    width: int,
    spent: int,
) -> Search:
    """Edit one word at a time, always keeping the edit that most harms the true class `truth`.

    `places` are the editable indices of `parts`, of which each round tries the first `width`.
    `options(i)` gives replacements for `parts[i]`, and `spent` counts the queries already made.
    """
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
    """Yield a text for each (index, new word) edit of `parts`, in batches, to be classified.

    Return each text's predicted class, and the true class's margin over the best other class.
    """
    size, answers = max(BATCH_CHARACTERS // sum(map(len, parts)), 1), []
    for start in range(0, len(edits), size):
        answers.append((yield [_with(parts, *edit) for edit in edits[start : start + size]]))
    predictions, leads = map(np.concatenate, zip(*answers, strict=True))
    return predictions, leads


def _with(parts: list[str], i: int, word: str) -> str:
    changed = parts.copy()
    changed[i] = word
    return "".join(changed)
