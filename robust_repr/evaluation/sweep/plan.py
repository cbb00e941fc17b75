"""Defines the runs of a sweep, and prepares each run's key, vectors and task for a worker."""

import dataclasses
import functools
import gc
import itertools
import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import fitting
from ..._core import functions
from ..._core.functions import load_function
from ...data.examples import Split
from ...errors import InputError
from ...noise import Noise, check_test_noise, noise_name
from ...recipes import resolve_settings
from ...settings import Settings, public_name
from .store import (
    Record,
    changed_settings,
    digest,
    examples_digest,
    path_digest,
)

NoiseLevel = tuple[Noise, float]
MASKING: tuple[NoiseLevel, ...] = tuple(("mask", alpha) for alpha in (0.0, 0.1, 0.2, 0.3))


@dataclass(frozen=True)
class Run:
    """One model to train and test in a sweep.

    Args:
        split: The training, validation and test sets.
        settings: One of the settings that `grid` returns.
        noises: The (noise, alpha) pairs to test the model under.
        track_test: Whether to score the test set after every epoch too.
    """

    split: Split
    settings: Settings
    noises: Sequence[NoiseLevel] = MASKING
    track_test: bool = False


def grid(settings: Sequence[Mapping[str, Any]] = ({},), **axes: Any) -> list[Settings]:
    """Return each of `settings` with each combination of the axes, without repeats.

    Args:
        settings: Fields of `Settings` by name, each with a value or a list of values. A
            field that is given here overrides the axis of the same name.
        **axes: For a field of `Settings`, a list of values or a single value.

    Returns:
        The settings, in the order given.

    >>> [(s.beta, s.lambda_) for s in grid([{}, {"lambda_": [0.1, 1]}], beta=0.5)]
    [(0.5, 0.0), (0.5, 0.1), (0.5, 1.0)]
    """
    found: list[Settings] = []
    for entry in settings:
        choices = {name: _values(name, value) for name, value in {**axes, **entry}.items()}
        for values in itertools.product(*choices.values()):
            candidate = resolve_settings(**dict(zip(choices, values, strict=True)))
            if candidate not in found:
                found.append(candidate)
    return found


def _values(name: str, value: Any) -> list[Any]:
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return [value]
    values = list(value)
    if not values:
        raise InputError(f"{public_name(name)} has no values. Give at least one, or leave it out.")
    takes_a_list = isinstance(getattr(Settings, name, None), tuple)
    if takes_a_list and not isinstance(values[0], list | tuple):
        return [values]  # As in widths=[3, 4, 5], which is one value.
    return values


@dataclass(frozen=True)
class PreparedRun:
    """A run that is ready to send to a worker.

    `configuration` holds all that determines the result, and its hash is the run's `key`. `columns`
    and `noises` describe the run in the table of results.
    """

    run: Run
    configuration: dict[str, Any]
    columns: dict[str, Any]
    noises: list[str]
    vectors: bytes  # Pickled once, and the same object for all jobs that share them.

    @functools.cached_property
    def key(self) -> str:
        return digest(self.configuration)

    def task(self) -> bytes:
        """Return a pickled function that takes word vectors, trains, and returns the results."""
        settings = self.run.settings
        named = [settings.penalty, settings.teacher, *(noise for noise, _ in self.run.noises)]
        run = functions.pack(self.run, list(filter(callable, named)))
        call = functools.partial(train, run, fitting.REVISION)
        return functions.pack(call, [train])


def prepare(runs: Sequence[Run]) -> list[PreparedRun]:
    """Load the functions and vectors that the runs need, and drop duplicate runs."""
    load = functools.cache(load_function)
    hash_path = functools.cache(path_digest)
    splits = {id(run.split): run.split for run in runs}
    parts = {
        place: [examples_digest(part) for part in (split.train, split.validation, split.test)]
        for place, split in splits.items()
    }
    jobs: dict[str, PreparedRun] = {}
    for given, (vectors, fingerprint) in zip(runs, _vectors_of(runs), strict=True):
        run = _with_functions(given, load)
        split = given.split
        settings = changed_settings(run.settings) | {"vectors": fingerprint}
        if callable(run.settings.penalty):
            settings["penalty"] = functions.fingerprint(run.settings.penalty)
        if "pretrained" in settings and os.path.isdir(run.settings.pretrained):
            settings["pretrained"] = hash_path(Path(run.settings.pretrained))
        if "teacher" in settings:
            settings["teacher"] = _teacher_key(run.settings.teacher, load, hash_path)
        names = {"dataset": split.dataset, "test_dataset": split.test_dataset, "fold": split.fold}
        configuration = names | {
            "revision": fitting.revision(run.settings, split.train.is_public),
            "data": parts[id(split)],
            "settings": settings,
            "noises": [[_noise_key(noise), float(alpha)] for noise, alpha in run.noises],
            "track_test": run.track_test,
        }
        if split.unlabelled:
            configuration["unlabelled"] = digest(split.unlabelled)
        columns = names | {
            public_name(name): value for name, value in given.settings.to_dict().items()
        }
        columns["widths"] = ",".join(map(str, run.settings.widths))
        columns["penalty"] = functions.name_of(given.settings.penalty)
        columns["teacher"] = functions.name_of(given.settings.teacher)
        *_, test_digest = parts[id(split)]
        columns["test_part"] = test_digest[:8]
        noises = [functions.name_of(noise) for noise, _ in given.noises]
        job = PreparedRun(run, configuration, columns, noises, vectors)
        jobs.setdefault(job.key, job)
    return list(jobs.values())


def train(packed_run: bytes, revision: int, vectors: Any) -> Record:
    """Train and score one pickled run in a worker process, and return its results as plain data."""
    from ... import runtime

    if revision != fitting.REVISION:
        raise InputError(
            "This worker has another version of robust_repr. "
            "Install the same version on the workers as on the machine that starts the sweep."
        )
    runtime.configure(threads=1)
    import keras

    from ..experiment import run_experiment

    keras.backend.clear_session(free_memory=False)
    gc.collect()
    run = pickle.loads(packed_run)  # Not sooner: a user's tensors would start TensorFlow.
    outcome = run_experiment(
        run.split, run.settings, run.noises, vectors, track_test=run.track_test
    )
    return {
        "results": outcome.results.to_dict("records"),
        "history": outcome.history.to_dict("records"),
        "versions": runtime.versions(),
    }


def _noise_key(noise: Noise) -> str:
    # A function's name seeds its noise.
    return f"{noise_name(noise)}#{functions.fingerprint(noise)}" if callable(noise) else noise


def _teacher_key(
    teacher: str | Callable[..., Any], load: Callable[[str], Any], hash_path: Callable[[Path], str]
) -> list[str]:
    """Identify each teacher by a hash of its code or its files, or else by its name."""
    if callable(teacher):
        return [functions.fingerprint(teacher)]
    keys = []
    for name in [teacher] if os.path.exists(teacher) else teacher.split("+"):
        if ":" in name and not os.path.exists(name):
            keys.append(functions.fingerprint(load(name)))
        else:
            keys.append(hash_path(Path(name)) if os.path.exists(name) else name)
    return keys


def _with_functions(run: Run, load: Callable[[str], Callable[..., Any]]) -> Run:
    """Return the run with each `file.py:function` loaded, ready to be pickled for a worker."""

    def resolve(name: Any) -> Any:
        return load(name) if isinstance(name, str) and ":" in name else name

    noises = [(resolve(noise), alpha) for noise, alpha in run.noises]
    for noise, _ in noises:
        check_test_noise(noise)
    settings = dataclasses.replace(run.settings, penalty=resolve(run.settings.penalty))
    if "+" not in str(settings.teacher):
        settings = dataclasses.replace(settings, teacher=resolve(settings.teacher))
    return dataclasses.replace(run, settings=settings, noises=noises)


def _vectors_of(runs: Sequence[Run]) -> list[tuple[bytes, str | None]]:
    """Return each run's pickled word vectors and their fingerprint.

    Vectors are loaded for a whole corpus, so that adding folds or data sets to a sweep does not
    change the keys of its other runs. A run uses only the vectors that its training set needs.
    """
    from ...fitting.vocabulary import vectors_for_texts

    corpus_of: dict[int, frozenset[str]] = {}
    corpora: dict[frozenset[str], frozenset[str]] = {}
    loaded: dict[tuple[Any, ...], tuple[bytes, str | None]] = {}
    found = []
    for run in runs:
        split, settings = run.split, run.settings
        if id(split) not in corpus_of:
            texts = frozenset((*split.train.texts, *split.validation.texts, *split.test.texts))
            texts |= set(split.unlabelled)
            corpus_of[id(split)] = corpora.setdefault(texts, texts)
        texts = corpus_of[id(split)]
        name = (texts, settings.vectors, settings.extra_words, settings.model, settings.readings)
        if name not in loaded:
            vectors = vectors_for_texts(sorted(texts), settings)
            loaded[name] = pickle.dumps(vectors), None if vectors is None else vectors.fingerprint
        found.append(loaded[name])
    return found
