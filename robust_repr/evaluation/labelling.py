"""Finds labels that are probably wrong, and chooses the texts that are most worth labelling."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from .._core import messages
from .._core.checks import check_number
from ..data.duplicates import duplicate_groups
from ..data.examples import Examples
from ..data.in_memory import as_classes, as_labels, as_texts, labelled_part
from ..data.labels import flattened, quoted
from ..errors import InputError
from ..fitting.distillation.class_names import nearest_classes, with_class_names
from ..fitting.distillation.members import TfidfMember
from ..fitting.distillation.teacher import first_encoder, fit_teacher
from ..fitting.job import LabelledRows, deal_folds
from ..fitting.vocabulary import for_language
from ..inference.tasks import Task, task_for
from ..recipes import resolve_settings
from ..settings import Settings

_MOST_CONFLICTS_NAMED = 10

MOST_CANDIDATES = 20_000
_POOL = 5  # The most doubtful texts that are considered, for each that is chosen.


def find_suspects(examples: Examples, settings: Settings) -> pd.DataFrame:
    """Find the rows whose label is probably wrong, by a model that was fitted on the other rows.

    Args:
        examples: The labelled rows.
        settings: The fields `teacher`, `vectors` and `seed` decide the model.

    Returns:
        The table of `rank_suspects`.
    """
    from ..fitting.distillation.teacher import out_of_fold_probabilities

    if len(labels := set(flattened(examples.labels))) < 2:
        raise InputError(
            f"The data has only the label {quoted(labels)}, so no other label can be suggested. "
            "Choose another --label_column."
        )
    task = task_for(examples.labels)
    probabilities = out_of_fold_probabilities(examples, task, settings)
    return rank_suspects(examples, task, probabilities)


def rank_suspects(examples: Examples, task: Task, probabilities: np.ndarray) -> pd.DataFrame:
    """Return the rows whose label the out-of-fold `probabilities` or an equal text contradict.

    Returns:
        A table with each row's number, `text`, `label` and `likelier_label`, highest `doubt` first.
        `doubt` is 1 minus the probability of the row's label. In multi-label data it is the largest
        error of any label's probability. `conflicts_with` lists the rows that have the same text
        and another label.
    """
    label_matrix = task.indicator(examples.labels)
    doubts, conflicts = np.abs(label_matrix - probabilities).max(axis=1), _conflicts(examples)
    likelier = task.decide(
        _trusting_labels(label_matrix, probabilities) if task.multi_label else probabilities
    )
    table = pd.DataFrame(
        {
            **examples.places(),
            "text": pd.Series(examples.texts, dtype=object),
            "label": examples.labels,
            "likelier_label": likelier,
            "doubt": doubts.round(4),
            "conflicts_with": conflicts,
        }
    )
    order = np.argsort(-doubts, kind="stable")
    suspected = [i for i in order if likelier[i] != examples.labels[i] or conflicts[i]]
    return table.iloc[suspected].reset_index(drop=True)


def _trusting_labels(label_matrix: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Set a row's own labels to probability 1 where they are likelier than their base rate.

    In multi-label data a true label is often below a half, so that alone must not list a row.
    """
    return np.where(label_matrix & (probabilities >= label_matrix.mean(axis=0)), 1.0, probabilities)


def _conflicts(examples: Examples) -> list[str]:
    """Return, for each row, the numbers of the rows that have its text under another label."""
    found = [""] * len(examples)
    for positions in examples.conflicts():
        named = {}
        for label in {examples.labels[i] for i in positions}:
            others = (examples.place(i) for i in positions if examples.labels[i] != label)
            named[label] = " ".join(itertools.islice(others, _MOST_CONFLICTS_NAMED))
        for i in positions:
            found[i] = named[examples.labels[i]]
    return found


def suggest(
    texts: Iterable[str],
    labels: Iterable[Any] | None = None,
    count: int = 100,
    *,
    classes: Iterable[Any] | Mapping[Any, str] | None = None,
    vectors: str = "auto",
    seed: int = 0,
) -> pd.DataFrame:
    """Choose which texts to label next. It fits a linear model on a sentence encoder, and no CNN.

    Args:
        texts: Texts with and without labels.
        labels: The label of each text, or None or NaN where it has none.
        count: How many to choose.
        classes: The labels, or a dict from each to its description. They help where few or no
            texts have a label.
        vectors: As in `TextClassifier`. With "none", nothing is downloaded and TF-IDF is used.
        seed: The seed of the folds and clusters.

    Returns:
        A row for each chosen text, the most doubtful first, with its position in `texts` as the
        index: the `text`, its `likely_label`, and the model's `doubt` about it, from 0 to 1.
    """
    texts = as_texts(texts)
    given, has_label = labelled_part([None] * len(texts) if labels is None else labels)
    answers = as_labels(given)
    has_label = has_label or [True] * len(answers)
    if len(has_label) != len(texts):
        raise InputError(f"There are {len(texts)} texts but {len(has_label)} labels.")
    known, unknown = np.flatnonzero(has_label), np.flatnonzero(np.logical_not(has_label))
    examples = Examples([texts[i] for i in known], answers, (known + 1).tolist())
    settings = resolve_settings("robust", vectors=vectors, seed=seed)
    count = check_number("count", count, int, least=1)
    table = choose(examples, [texts[i] for i in unknown], count, as_classes(classes), settings)
    return table.set_axis(unknown[table.index])


def choose(
    examples: Examples, texts: list[str], count: int, classes: Mapping[Any, str], settings: Settings
) -> pd.DataFrame:
    """Return the `count` unlabelled texts most worth labelling, each with its likely label."""
    positions = _candidates(examples.texts, texts, settings.seed)
    candidates = [texts[i] for i in positions]
    settings = for_language(settings, [*examples.texts, *candidates])
    member = first_encoder(settings) or TfidfMember()
    likely: list[Any] = [None] * len(candidates)
    doubts = np.ones(len(candidates))
    if len(examples) and len({*flattened(examples.labels), *classes}) > 1:
        examples = with_class_names(examples, examples.take([]), classes)
        task = task_for(examples.labels)
        rows = LabelledRows.of(examples, task, deal_folds(examples, settings.seed))
        teacher = fit_teacher([member], rows.sample(settings.teacher_texts, settings.seed)[0])
        probabilities = teacher.predict_proba(candidates)
        likely, doubts = task.decide(probabilities), 1 - task.margins(probabilities)
        pool = np.argsort(-doubts, kind="stable")[: _POOL * count]
    else:  # Nothing is doubtful yet, so the choice only has to cover the texts.
        if len(classes) > 1:
            names = list(classes)
            likely = [names[i] for i in nearest_classes(candidates, classes, settings).argmax(1)]
        member.labelled_features(candidates, task_for([0, 1]))
        pool = np.arange(len(candidates))[: max(4 * _POOL * count, 2000)]
    if len(pool) > count:
        pool = pool[_central(member.features([candidates[i] for i in pool]), count, settings.seed)]
    columns = {"text": candidates, "likely_label": likely, "doubt": doubts.round(3)}
    return pd.DataFrame(columns, index=positions, dtype=object).iloc[pool]


def _candidates(labelled: Sequence[str], texts: Sequence[str], seed: int) -> np.ndarray:
    """Return shuffled positions of the distinct `texts` that copy no labelled text."""
    groups = duplicate_groups([*labelled, *texts])
    seen, first = set(groups[: len(labelled)]), dict[int, int]()
    for i, group in enumerate(groups[len(labelled) :]):
        if group not in seen and texts[i].strip():
            first.setdefault(group, i)
    if not first:
        raise InputError("No new text lacks a label. Add texts, and leave their labels blank.")
    if len(first) > MOST_CANDIDATES:
        messages.note(f"choosing among a sample of {MOST_CANDIDATES:,} unlabelled texts")
    return np.random.default_rng(seed).permutation(list(first.values()))[:MOST_CANDIDATES]


def _central(features: Any, count: int, seed: int) -> list[int]:
    """Return the sorted positions of the rows nearest to `count` k-means centres."""
    distances = KMeans(count, n_init=1, random_state=seed).fit_transform(features)
    chosen = []
    for column in distances.T:
        chosen.append(int(column.argmin()))
        distances[chosen[-1]] = np.inf
    return sorted(chosen)
