"""What deserves a person's attention: labels that are probably wrong, and texts to label."""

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
    """Judge each row by a model that was fitted on the others.

    Args:
        examples: The labelled rows.
        settings: Their `teacher`, `vectors` and `seed` decide the model.

    Returns:
        The table of `rank_suspects`.
    """
    from ..fitting.distillation.teacher import out_of_fold_probabilities

    if len(labels := set(flattened(examples.labels))) < 2:
        raise InputError(
            f"The data has only the label {quoted(labels)}, so there is no other to suggest. "
            "Choose another --label_column."
        )
    task = task_for(examples.labels)
    probabilities = out_of_fold_probabilities(examples, task, settings)
    return rank_suspects(examples, task, probabilities)


def rank_suspects(examples: Examples, task: Task, probabilities: np.ndarray) -> pd.DataFrame:
    """The rows that out-of-fold `probabilities` or an equal text contradict, the worst first.

    Returns:
        Each row's place, `text`, `label` and `likelier_label`; its `doubt`, which is the largest
        gap between a label's probability and its being given, so for one label a text 1 minus that
        label's probability; and `conflicts_with`, the rows with the same text and another label.
    """
    label_matrix = task.indicator(examples.labels)
    doubts, conflicts = np.abs(label_matrix - probabilities).max(axis=1), _conflicts(examples)
    likelier = task.decide(
        _spared(label_matrix, probabilities) if task.multi_label else probabilities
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


def _spared(label_matrix: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """`probabilities`, with 1 for each given label that its text makes likelier than usual.

    Among many labels a true one is often below a half, and that alone is no cause for doubt.
    """
    return np.where(label_matrix & (probabilities >= label_matrix.mean(axis=0)), 1.0, probabilities)


def _conflicts(examples: Examples) -> list[str]:
    """For each row, the rows that have its text, case and spaces aside, under another label."""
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
        labels: For each its label, or None or NaN where it has none.
        count: How many to choose.
        classes: The labels, or a dict from each to its description. They help where few or no
            texts have a label.
        vectors: As in `TextClassifier`. With "none", nothing is downloaded and TF-IDF judges.
        seed: The seed of the folds and clusters.

    Returns:
        A row for each chosen text, the most doubtful first, with its position in `texts` as the
        index: the `text`, its `likely_label`, and the `doubt` of that, from 0 to 1.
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
    """The table of `suggest`, for these labelled `examples` and unlabelled `texts`."""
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
    """One position for each distinct text that is no near-copy of a labelled one, shuffled."""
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
    """The row nearest to each of `count` k-means centres, in order."""
    distances = KMeans(count, n_init=1, random_state=seed).fit_transform(features)
    chosen = []
    for column in distances.T:
        chosen.append(int(column.argmin()))
        distances[chosen[-1]] = np.inf
    return sorted(chosen)
