"""`audit`: put each model through the same noises and attacks, and count what changes."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from robust_repr._core import messages
from robust_repr._core.checks import check_number
from robust_repr.auditing.intervals import drop_interval, share_interval
from robust_repr.auditing.report import Report
from robust_repr.auditing.subject import Classes, Subject
from robust_repr.errors import InputError
from robust_repr.noise import (
    NOISES,
    Noise,
    apply_noise,
    check_noise,
    checked_texts,
    noise_name,
    wordnet,
    words,
)
from robust_repr.noise.attacks import ATTACKS, Budget, check_attack, run_attack
from robust_repr.text.tokens import MASK

_CONDITION = ["model", "noise", "alpha", "edits"]
_FLIP = ["row", "text", "noisy_text", "label", "before", "after"]


def audit(
    model: Any,
    texts: Iterable[str],
    labels: Iterable[Any] | None = None,
    *,
    noises: Sequence[str | Noise] | None = None,
    alphas: Sequence[float] = (0.1, 0.2, 0.3),
    attacks: Sequence[str] | None = None,
    edits: Sequence[int] = (1, 2),
    tries: int = 8,
    max_queries: int = 1000,
    classes: Sequence[Any] | None = None,
    mask_token: str = MASK,
    seed: int = 0,
    progress: bool = False,
) -> Report:
    """Measure what noise and attacks do to a text classifier.

    >>> def model(texts):
    ...     return ["good" in text for text in texts]
    >>> report = audit(model, ["a good film", "a bad film"], [True, False],
    ...                noises=[], attacks=["worst_typo"], edits=[1])
    >>> report.table[["noise", "accuracy"]]
            noise  accuracy
    0       clean     100.0
    1  worst_typo      50.0

    Args:
        model: A classifier with `predict_proba` or `predict`, a function from a list of texts to
            labels or probabilities, or a dict of several by name.
        texts: Clean texts that the model was not trained on.
        labels: Their true labels. Without them, only changes of prediction are counted.
        noises: Names from `robust_repr.noise.NOISES`, or functions. By default, all the names.
        alphas: The levels at which each noise is applied.
        attacks: "worst_typo", "worst_synonym", both (the default) or `[]`.
        edits: The numbers of changed words at which each attack is scored.
        tries: Candidates that an attack tries for a word.
        max_queries: The most queries that an attack spends on a text.
        classes: For a model without `classes_`, its labels in the order of its probabilities.
        mask_token: What the noise "mask" writes in place of a word.
        seed: The seed of the noises and attacks.
        progress: Whether to show a progress bar.
    """
    texts = checked_texts(texts)
    if not texts:
        raise InputError("There are no texts to audit. Give at least one.")
    numbering = Classes()
    truths = None if labels is None else numbering.number(_checked_labels(labels, len(texts)))
    alphas = [alpha for alpha in _levels("alphas", alphas, float, least=0, most=1) if alpha]
    edits = _levels("edits", edits, int, least=1, most=100)
    budget = Budget(
        edits[-1],
        check_number("tries", tries, int, least=1),
        check_number("max_queries", max_queries, int, least=1),
    )
    seed = check_number("seed", seed, int, least=0)
    functions, attacks, notes = _plan(noises, attacks, mask_token)
    if not (functions and alphas) and not attacks:
        raise InputError(
            notes[0] if notes else "Choose a noise with a level above 0, or an attack."
        )

    models = model if isinstance(model, Mapping) else {"model": model}
    if not models or len(set(map(str, models))) < len(models):
        raise InputError("The dict of models is empty or repeats a name. Give each its own name.")
    subjects = [Subject(str(name), m, numbering, truths, classes) for name, m in models.items()]
    tallies = [_Tally(subject, texts, truths) for subject in subjects]

    total = len(functions) * len(alphas) + len(attacks) * len(tallies)
    with tqdm(total=total, disable=not progress, leave=False, unit="test") as bar:
        for name, function in functions.items():
            bar.set_description(name)
            for alpha in alphas:
                noisy = apply_noise(function, texts, alpha, seed)
                for tally in tallies:
                    tally.add_noise(name, alpha, noisy)
                bar.update()
        for name in attacks:
            bar.set_description(name)
            for tally in tallies:
                tally.add_attack(name, edits, budget, seed)
                bar.update()

    for tally in tallies:
        notes += tally.notes(attacked=bool(attacks))
    return Report(
        table=pd.DataFrame([row for tally in tallies for row in tally.rows]),
        by_class=pd.DataFrame([row for tally in tallies for row in tally.class_rows]),
        flips=pd.DataFrame(
            [row for tally in tallies for row in tally.flips], columns=_CONDITION + _FLIP
        ),
        notes=notes,
    )


def _checked_labels(labels: Iterable[Any], count: int) -> list[Any]:
    if isinstance(labels, str) or not isinstance(labels, Iterable) or hasattr(labels, "columns"):
        raise InputError(f"labels must be a list or column, not {type(labels).__name__}.")
    labels = list(labels)
    if len(labels) != count:
        raise InputError(f"There are {count} texts but {len(labels)} labels. Give one for each.")
    for position, label in enumerate(labels, 1):
        if not np.isscalar(label) or pd.isna(label):
            raise InputError(f"Label {position} is {label!r:.40}. Give one string or number.")
    return labels


def _listed(values: Any) -> list[Any]:
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if many else [values]


def _levels(name: str, values: Any, kind: type, **limits: Any) -> list[Any]:
    return sorted({check_number(name, v, kind, **limits) for v in _listed(values) or [values]})


def _plan(
    noises: Any, attacks: Any, mask_token: str
) -> tuple[dict[str, Noise], list[str], list[str]]:
    """The noises by name, the attacks, and a note on any that cannot run here."""
    noises = list(dict.fromkeys(NOISES if noises is None else _listed(noises)))
    attacks = list(dict.fromkeys(ATTACKS if attacks is None else _listed(attacks)))
    for name in attacks:
        check_attack(name)
    if not isinstance(mask_token, str) or not mask_token.strip():
        raise InputError(f"mask_token must be a word, not {mask_token!r}.")
    notes = []
    needy = [name for name in ("synonym", "worst_synonym") if name in noises + attacks]
    if needy:
        try:
            wordnet.load()
        except InputError as error:
            notes.append(f"Skipped {' and '.join(needy)}. {error}")
            noises = [noise for noise in noises if noise not in needy]
            attacks = [name for name in attacks if name not in needy]

    functions: dict[str, Noise] = {}
    for noise in noises:
        function = check_noise(noise)
        # A user's function never takes a built-in name, which the report would describe wrongly.
        taken = {"clean", *ATTACKS, *functions, *(n for n in NOISES if NOISES[n] is not function)}
        name, copies = noise_name(function), 1
        while name in taken:
            copies += 1
            name = f"{noise_name(function)}_{copies}"
        if name == "mask":
            function = functools.partial(words.mask, token=mask_token)
        functions[name] = function
    return functions, attacks, notes


class _Tally:
    """One model's results, a condition at a time."""

    def __init__(self, subject: Subject, texts: list[str], truths: np.ndarray | None) -> None:
        self.subject, self.texts = subject, texts
        self.rows: list[dict[str, Any]] = []
        self.class_rows: list[dict[str, Any]] = []
        self.flips: list[tuple[Any, ...]] = []
        self.clean = subject.predict(texts)
        self.steady = self.clean == subject.predict(texts)
        self.unconfirmed = 0
        self.labelled = truths is not None
        self.truths = self.clean if truths is None else truths
        self._record("clean", 0.0, math.nan, texts, self.clean.copy(), math.nan)

    def add_noise(self, name: str, alpha: float, noisy: list[str]) -> None:
        changed = [i for i, text in enumerate(self.texts) if noisy[i] != text]
        predictions = self.clean.copy()
        predictions[changed] = self.subject.predict([noisy[i] for i in changed])
        self._record(name, alpha, math.nan, noisy, predictions, math.nan)

    def add_attack(self, name: str, edits: Sequence[int], budget: Budget, seed: int) -> None:
        right = np.flatnonzero(self.clean == self.truths)
        targets, truths = [self.texts[i] for i in right], self.truths[right].tolist()
        results = run_attack(name, self.subject.judge, targets, truths, budget, seed)
        for count in edits:
            noisy, predictions, queries = list(self.texts), self.clean.copy(), 0
            for i, steps in zip(right, results, strict=True):
                step = steps[count - 1]
                noisy[i], predictions[i] = step.text, step.prediction
                queries += step.queries
            self._record(name, math.nan, count, noisy, predictions, queries / max(len(right), 1))

    def _confirm(self, noisy: list[str], predictions: np.ndarray) -> None:
        """Ask again about every flip, and undo those that the model does not repeat."""
        flipped = np.flatnonzero(predictions != self.clean)
        again = self.subject.predict([noisy[i] for i in flipped])
        doubtful = flipped[(again != predictions[flipped]) | ~self.steady[flipped]]
        predictions[doubtful] = self.clean[doubtful]
        self.unconfirmed += len(doubtful)

    def _record(
        self,
        name: str,
        alpha: float,
        edits: float,
        noisy: list[str],
        predictions: np.ndarray,
        queries: float,
    ) -> None:
        self._confirm(noisy, predictions)
        labels, count = self.subject.classes.labels, len(noisy)
        condition = (self.subject.name, name, alpha, edits)
        row = dict(zip(_CONDITION, condition, strict=True))
        changed = 100 * sum(map(str.__ne__, self.texts, noisy)) / count
        scores = self._scores(predictions, np.ones(count, bool), name)
        self.rows.append({**row, **scores, "changed": changed, "queries": queries})
        for number in np.unique(self.truths):
            scores = self._scores(predictions, self.truths == number, name)
            self.class_rows.append({**row, "label": labels[number], **scores})
        for i in np.flatnonzero(predictions != self.clean).tolist():
            label = labels[self.truths[i]] if self.labelled else None
            before, after = labels[self.clean[i]], labels[predictions[i]]
            self.flips.append((*condition, i + 1, self.texts[i], noisy[i], label, before, after))

    def _scores(self, predictions: np.ndarray, among: np.ndarray, noise: str) -> dict[str, Any]:
        count = int(among.sum())
        estimates = {}
        if self.labelled:
            was, now = (self.clean == self.truths)[among], (predictions == self.truths)[among]
            estimates["accuracy"] = share_interval(int(now.sum()), count)
            estimates["drop"] = drop_interval(int((was > now).sum()), int((was < now).sum()), count)
        estimates["flipped"] = share_interval(int((predictions != self.clean)[among].sum()), count)
        if noise == "clean":  # Nothing was changed, so there is no loss to be unsure of.
            estimates |= dict.fromkeys(estimates.keys() - {"accuracy"}, (0.0, 0.0, 0.0))
        scores = {
            name + suffix: value
            for name, values in estimates.items()
            for suffix, value in zip(("", "_low", "_high"), values, strict=True)
        }
        return {**scores, "examples": count}

    def notes(self, attacked: bool) -> list[str]:
        name, notes = self.subject.name, []
        if self.unconfirmed or not self.steady.all():
            notes.append(
                f"The model '{name}' gave different answers to the same text. {self.unconfirmed:,} "
                "flips that it did not repeat are not counted, so its losses are understated. "
                "Turn off its dropout or sampling."
            )
            messages.warn(notes[-1])
        if len(set(self.clean)) == 1 and len(self.clean) > 1:
            notes.append(f"The model '{name}' gives every clean text the same label.")
        if attacked and not self.subject.gives_scores:
            notes.append(
                f"The model '{name}' gives labels without probabilities, so the attacks searched "
                "blindly and may understate its weakness."
            )
        return notes
