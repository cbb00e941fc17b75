"""Fits a model's sentence `Selector`, and lets the held-out rows decide whether to use it."""

import dataclasses
import math
import random

import numpy as np
from scipy import sparse

from .._core import messages
from ..inference.message_parts import parts_of
from ..inference.predictor import Predictor
from ..inference.selection import Selector, word_shares
from ..inference.tasks import SingleLabel
from ..text.codes import rows_of
from .heads import logistic_head
from .job import HeldOut, Job
from .languages import count_keys, detect_languages, word_list

_USUAL_LENGTH = 90  # A line up to this percentile of the training texts' lengths is read whole.
_SENTENCES, _WORD_RUNS = 6000, 2000  # The most sentences of each kind that a selector is fitted on.
_DECAY = 0.3
# An answer is surely the default, or may be, if it gets these shares of the background text.
_SURE_DEFAULT, _POSSIBLE_DEFAULT = 0.8, 0.65
_GIVES_WAY = 0.63  # A default loses this share of joined rows. Either sentiment loses about half.
_LONG_WORDS, _MANY_LINE_BREAKS = 40, 0.2  # Training texts like these are documents or whole mails.


def with_selection(job: Job, predictor: Predictor, held_out: HeldOut) -> tuple[Predictor, HeldOut]:
    """Return the model with a selector, and its held-out logits after selection.

    Short training texts say nothing of whole messages, so selection is used unless it clearly
    harms the held-out rows. With long texts or whole mails, it must help them.
    """
    if not job.settings.select:
        return predictor, held_out
    texts = job.labelled.written().texts
    is_long = np.median([len(text.split()) for text in texts]) > _LONG_WORDS
    is_mail = np.mean(["\n" in text.strip() for text in texts]) > _MANY_LINE_BREAKS
    background = _background(job, texts)
    longest = int(np.percentile(list(map(len, texts)), _USUAL_LENGTH))
    # Each selector comes with the lead that it needs on held-out rows, in standard errors.
    marks_only = Selector(longest, None, 0.0, _default_answer(job, predictor, background))
    selectors = [(marks_only, 0 if is_long or is_mail else -2)]
    if background and not job.task.multi_label:
        scores, typical = _word_scores(predictor, texts, background)
        scoring = dataclasses.replace(marks_only, word_scores=scores, typical=typical)
        selectors.insert(0, (scoring, 1 if is_long or is_mail else -2))
    for selector, needed in selectors:
        selecting = dataclasses.replace(predictor, selector=selector)
        selected = held_out.read_as(selecting.kept(held_out.rows.texts))
        if selected.lead_over(held_out) >= needed:
            return selecting, selected
    messages.note("the model reads each text whole, since skipping parts harmed held-out rows")
    return predictor, held_out


def _background(job: Job, texts: list[str]) -> list[str]:
    """Return text about nothing in particular: general sentences, and runs of common words."""
    languages = detect_languages(count_keys(texts[:: 1 + len(texts) // 5000])[0])
    common = sorted(word_list(tuple(languages)).costs.items(), key=lambda item: item[1])[:5000]
    if not common:
        return []
    chance, words = random.Random(0), [word for word, _ in common]
    totals = np.cumsum([math.exp(-cost) for _, cost in common]).tolist()
    sizes = (chance.randint(3, 14) for _ in range(_WORD_RUNS))
    runs = [" ".join(chance.choices(words, cum_weights=totals, k=size)) for size in sizes]
    return [*job.general_text[:_SENTENCES], *runs]


def _default_answer(
    job: Job, predictor: Predictor, background: list[str]
) -> tuple[int, ...] | None:
    """Return the columns of the answer that a text gets when nothing in it stands out, if any.

    That is the answer of most background text or, in a language without any, of most rows. Where
    its lead is small, it must also give way when one of its rows is joined to another row, as
    "not spam" does. One sentiment does not give way to the other.
    """
    task, rows, size = job.task, job.labelled, 1000 if predictor.network.uses_one_core else 200

    def answers(texts: list[str]) -> np.ndarray:
        return task.chosen(task.probabilities(predictor.logits(texts, warn=False)))

    given = answers(background[:size]) if background else task.indicator(rows.labels)
    distinct, counts = np.unique(given, axis=0, return_counts=True)
    answer, share = distinct[counts.argmax()], counts.max() / len(given)
    if _POSSIBLE_DEFAULT <= share < _SURE_DEFAULT:
        has_answer = (task.indicator(rows.labels) == answer).all(axis=1)
        own, others = (rows.take(np.flatnonzero(m)[:size]).texts for m in (has_answer, ~has_answer))
        pairs = [f"{first} {second}" for first, second in zip(own, others, strict=False)]
        is_default = not pairs or (answers(pairs) != answer).any(axis=1).mean() > _GIVES_WAY
    else:
        is_default = share >= _SURE_DEFAULT
    return tuple(np.flatnonzero(answer).tolist()) if is_default else None


def _word_scores(
    predictor: Predictor, texts: list[str], background: list[str]
) -> tuple[np.ndarray, float]:
    """Score each row of the embedding table by how well it tells own text from background.

    Returns:
        The scores, and the sum of them from which a sentence is likelier to be training text.
    """
    sample = texts[:: 1 + len(texts) // _SENTENCES]
    own = [text[part.start : part.end] for text in sample for part in parts_of(text)]
    own = own[:: 1 + len(own) // _SENTENCES]
    codes, offsets, _ = predictor.tokenizer.encode([*own, *background])
    table, (owners, shares) = predictor.network.word_vectors(), word_shares(codes, offsets)
    shape = len(offsets) - 1, len(table)
    vectors = sparse.csr_array((shares.astype(np.float32), (owners, rows_of(codes))), shape) @ table
    task, is_own = SingleLabel([False, True]), np.arange(len(vectors)) < len(own)
    targets = task.targets(is_own.tolist())
    weights = task.balancing_weights(targets) * _SENTENCES / len(vectors)
    head = logistic_head(task, vectors, task.indicator(is_own.tolist()), weights, _DECAY)
    scores = (table @ (head.matrix[:, 1] - head.matrix[:, 0])).astype(np.float16)
    return scores.astype(np.float32), float(head.bias[0] - head.bias[1])
