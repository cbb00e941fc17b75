"""Uses the names of classes as training text, where there are few labelled rows or none."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import regex

from ..._core import messages
from ...data.examples import Examples
from ...data.labels import flattened, is_multi_label, match_labels, quoted
from ...errors import InputError
from ...inference.tasks import task_for
from ...sentence.encoder import load_encoder
from ...settings import Settings
from ..vocabulary import for_language
from .dataset import make_texts
from .teacher import OracleMember, auto_encoders, members_for

Classes = Mapping[Any, str]  # Each label's description, which may be empty.

FEW = 5  # With more rows than this, a class's name adds nothing.
_NAME_WEIGHT, _ROUNDS = 0.5, 3  # A class's vector is refined so often, keeping this of its name's.
_SUREST, _MOST_ROWS = 0.5, 3000  # This share of each class's texts becomes its rows.
_WORD = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{L}[\p{Ll}\p{Lo}\p{M}]*")


def class_descriptions(classes: Classes) -> dict[Any, str]:
    """Return a phrase for each class, from its name and its description.

    A class with a meaningless name, such as `0` or `LABEL_3`, and no description is left out.
    """
    words = {label: [w.lower() for w in _WORD.findall(str(label))] for label in classes}
    shared = set.intersection(*map(set, words.values()))
    texts = {}
    for label, description in classes.items():
        tells = any(len(word.encode()) > 2 for word in set(words[label]) - shared)
        if text := ": ".join(filter(None, [" ".join(words[label]) * tells, description])):
            texts[label] = text
    return texts


def with_class_names(train: Examples, validation: Examples, given: Classes) -> Examples:
    """Add to `train` a row whose text is the class's name, for each small or described class."""
    sizes = Counter(flattened([*train.labels, *validation.labels]))
    given = dict(zip(match_labels(list(given), sizes), given.values(), strict=True))
    texts = class_descriptions(dict.fromkeys(sizes, "") | given)
    if mute := [label for label in given if label not in sizes and label not in texts]:
        raise InputError(
            f"No row has the class {quoted(mute)}. Describe it in --classes, or add rows of it."
        )
    if len({isinstance(label, str) for label in (*sizes, *given)}) > 1:
        raise InputError(f"The classes {quoted(given)} must have the same type as {quoted(sizes)}.")
    chosen = [label for label in texts if sizes[label] <= FEW or given.get(label)]
    count = len(chosen)
    names = Examples(
        [texts[label] for label in chosen],
        [(label,) for label in chosen] if is_multi_label(train.labels) else chosen,
        [0] * count,
        groups=[""] * count,
        files=[""] * count,
        weights=[1.0] * count,
        is_public=True,
    )
    return train + names


def pseudo_labelled(
    texts: Sequence[str], classes: Classes, settings: Settings
) -> tuple[Examples, Classes, Settings]:
    """Guess labels for texts, with the user's own teacher or else from the names of the classes.

    Returns:
        The rows, the classes that have a row or an informative name, and the settings to use.
    """
    if len(classes) < 2:
        raise InputError(f"A classifier needs at least two classes, but has only {[*classes]}.")
    if not texts:
        raise InputError(
            "With no labelled row, there must be unlabelled texts. Give them as --unlabelled."
        )
    task, settings = task_for(list(classes)), for_language(settings, texts)
    members = [] if settings.teacher in ("auto", "none") else members_for(settings, task)
    if oracles := [member.oracle for member in members if isinstance(member, OracleMember)]:
        chosen, spare = oracles[0].choose(texts)
        chosen += make_texts(chosen, spare, {}).texts
        answers = oracles[0].answers(chosen)
        chosen, labels = list(answers), task.decide(np.array(list(answers.values())))
        settings = dataclasses.replace(settings, teacher="auto")
    else:
        chosen, labels = _surest(texts, classes, settings)
    learnable = {*class_descriptions(classes), *labels}
    classes = {label: text for label, text in classes.items() if label in learnable}
    return Examples(chosen, labels, list(range(1, len(chosen) + 1))), classes, settings


def nearest_classes(texts: Sequence[str], classes: Classes, settings: Settings) -> np.ndarray:
    """Return the cosine similarity of each text with each class.

    A class's vector starts as that of its name, and moves toward the texts that are nearest to it.
    """
    described = class_descriptions(classes)
    if mute := [label for label in classes if label not in described]:
        raise InputError(
            f"The name {quoted(mute)} says nothing of its class. "
            "In the --classes file, write it as NAME: DESCRIPTION."
        )
    encoder = load_encoder((*auto_encoders(settings), "minilm")[0])
    vectors, names = (encoder.vectors(each) for each in (texts, list(described.values())))
    vectors, names = _unit(vectors - vectors.mean(axis=0)), _unit(names - names.mean(axis=0))
    centres = names
    for _ in range(_ROUNDS):
        is_nearest = (vectors @ centres.T).argmax(axis=1) == np.arange(len(names))[:, None]
        means = is_nearest @ vectors / np.maximum(is_nearest.sum(axis=1, keepdims=True), 1)
        centres = _unit(means + _NAME_WEIGHT * names).astype(np.float32)
    return vectors @ centres.T


def _surest(
    texts: Sequence[str], classes: Classes, settings: Settings
) -> tuple[list[str], list[Any]]:
    cosines, labels = nearest_classes(texts, classes, settings), list(classes)
    second, first = np.sort(cosines, axis=1)[:, -2:].T
    nearest, share = cosines.argmax(axis=1), min(_SUREST, _MOST_ROWS / len(texts))
    order, kept = np.argsort(second - first, kind="stable"), []
    for column in range(len(labels)):
        own = order[nearest[order] == column]
        kept += own[: int(np.ceil(share * len(own)))].tolist()
    messages.note(f"the classes' names have labelled the {len(kept):,} clearest texts")
    return [texts[i] for i in kept], [labels[nearest[i]] for i in kept]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
