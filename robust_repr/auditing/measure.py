"""`audit` puts each model through the same noises and attacks, and counts the changed answers."""

import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from .._core import messages
from .._core.checks import check_number
from ..data.labels import is_multi_label, members
from ..data.tokens import MASK
from ..errors import InputError
from ..noise import Noise, apply_noise, checked_texts
from ..noise.attacks import ATTACKS, Budget
from .audited import AuditedModel, Classes, GivesLabelSets, own_classes
from .findings import Wording
from .multi_label import AuditedMultiLabelModel, thresholds_of
from .plan import Plan, listed, make_plan
from .report import Report
from .results import FAILURE_COLUMNS, FLIP_COLUMNS, WORSE_COLUMNS, ModelResults

Twins = Iterable[str | None]


def audit(
    model: Any,
    texts: Iterable[str],
    labels: Iterable[Any] | None = None,
    *,
    noises: Sequence[Noise] | None = None,
    alphas: Sequence[float] | None = None,
    noisy_texts: Twins | Mapping[str, Twins] | None = None,
    attacks: Sequence[str] | None = None,
    target_class: Any = None,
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
            labels or probabilities, a Hugging Face pipeline, a fastText model, a Keras model
            that takes strings, or a dict of several by name. Each later model is then compared
            with the first on the clean texts.
        texts: Clean texts that the model was not trained on.
        labels: Their true labels. Without them, only changes of prediction are counted. A list
            for each text, or a 0/1 matrix, makes the audit multi-label, with F1 as its score.
        noises: Names from `robust_repr.noise.NOISES`, or functions. By default, all the names.
        alphas: The levels at which each noise is applied. By default, a noise changes 0.1, 0.2
            and 0.3 of the words; one that adds text, such as "signature", changes every text.
        noisy_texts: Your own noisy version of each text, or None where it has none; or a dict of
            several such lists by name. Each list is audited like a noise.
        attacks: Any of "worst_typo" and "worst_synonym" (the default is both) and "every_typo".
        target_class: A label. The attacks then edit only the texts of that class; in
            multi-label data, they try to remove that label.
        edits: The numbers of changed words at which each sampled attack is scored.
        tries: The number of candidates that a sampled attack tries for a word.
        max_queries: The most queries that an attack spends on a text.
        classes: For a model without `classes_`, its labels in the order of its probabilities.
        mask_token: What the noise "mask" writes in place of a word.
        seed: The seed of the noises and attacks.
        progress: Whether to show a progress bar, and the cost of "every_typo" before it starts.

    Returns:
        The scores, the flipped examples, the clean texts that were wrong, and the notes.
    """
    texts = checked_texts(texts)
    if not texts:
        raise InputError("There are no texts to audit. Give at least one.")
    labels = None if labels is None else _checked_labels(labels, len(texts), classes)
    if alphas is not None:
        alphas = [alpha for alpha in _levels("alphas", alphas, float, least=0, most=1) if alpha]
    edits = _levels("edits", edits, int, least=1, most=100)
    budget = Budget(
        edits[-1],
        check_number("tries", tries, int, least=1),
        check_number("max_queries", max_queries, int, least=1),
    )
    seed = check_number("seed", seed, int, least=0)
    plan = make_plan(noises, attacks, alphas, mask_token)
    pairs = _planned_pairs(plan, noisy_texts, len(texts))
    compares = isinstance(model, Mapping) and len(model) > 1
    scores_clean_text = labels is not None and not plan.skipped
    if not (plan.noises or plan.attacks or pairs or compares or scores_clean_text):
        reason = " ".join(plan.notes())
        raise InputError(reason or "Choose a noise or an attack, or give labels to score against.")

    results = _results(model, texts, labels, classes)
    target = None if target_class is None else _target(target_class, plan, results)
    if "every_typo" in plan.attacks.values():
        with messages.showing_notes(progress):
            for each in results:
                messages.note(each.cost_of_every_typo(target))

    total = sum(map(len, plan.levels.values())) + len(plan.attacks) * len(results)
    with tqdm(total=total, disable=not progress, leave=False, unit="test") as bar:
        for name, function in plan.noises.items():
            bar.set_description(name)
            for alpha in plan.levels[name]:
                noisy = apply_noise(function, texts, alpha, seed)
                for each in results:
                    each.add_noise(name, alpha, noisy)
                bar.update()
        for name, twins in pairs.items():
            for each in results:
                each.add_pairs(name, twins)
        for name, attack in plan.attacks.items():
            bar.set_description(name)
            for each in results:
                each.add_attack(name, attack, edits, budget, seed, target)
                bar.update()
    return _report(plan, results, target_class)


def _results(
    model: Any, texts: list[str], labels: list[Any] | None, classes: Any
) -> list[ModelResults]:
    """Wrap each model as single-label or multi-label, and score it on the clean texts."""
    models = model if isinstance(model, Mapping) else {"model": model}
    if not models or len(set(map(str, models))) < len(models):
        raise InputError("The dict of models is empty or repeats a name. Give each its own name.")
    gives_sets = [thresholds_of(each) is not None for each in models.values()]
    if not any(gives_sets) and not is_multi_label(labels or ()):
        with contextlib.suppress(GivesLabelSets):
            return _results_as(AuditedModel, models, texts, labels, classes)
    sets = None if labels is None else list(map(members, labels))
    return _results_as(AuditedMultiLabelModel, models, texts, sets, classes)


def _results_as(
    kind: type[AuditedModel], models: Mapping[Any, Any], texts: list[str], labels: Any, classes: Any
) -> list[ModelResults]:
    numbering = Classes()
    for declared in (classes, *map(own_classes, models.values())):
        numbering.keep_apart(() if declared is None else declared)
    audited = [kind(str(name), m, numbering, labels, classes) for name, m in models.items()]
    return [ModelResults(model, texts) for model in audited]


def _target(label: Any, plan: Plan, results: list[ModelResults]) -> int:
    """Return the class number of the `label` to attack. Raise InputError if no text has it."""
    if not plan.attacks:
        raise InputError("target_class (--target_class) applies to attacks, but none is to run.")
    numbering = results[0].model.classes
    present = sorted({n for each in results for n in each.model.classes_in(each.truths)})
    number = numbering.find(label)
    if number is None or number not in present:
        raise InputError(
            f"No text is of the target class {label!r}. Use one of {numbering.show(present)}."
        )
    return number


def _report(plan: Plan, results: list[ModelResults], target_class: Any) -> Report:
    """Combine the models' results into a `Report`, with notes on how far they can be trusted."""
    notes = plan.notes()
    sampled = [name for name, attack in plan.attacks.items() if attack in ATTACKS]
    labelled, is_multi = results[0].labelled, isinstance(results[0].model, AuditedMultiLabelModel)
    if sampled:
        score = "F1" if is_multi else "accuracy"
        bound = f"{score} is only an upper" if labelled else "share of flips is only a lower"
        notes.append(
            f"Under {' and '.join(sampled)}, the {bound} bound: a sample of the edits is tried, "
            "and a full search may do more harm. --attack=every_typo is exact for one typo."
        )
    if "every_typo" in plan.attacks.values():
        notes.append(
            "every_typo is exact: a text that survives it is certified against any one swap, drop, "
            "insertion or replacement (a to z) inside a word of four letters or more."
        )
    if is_multi and plan.attacks:
        notes.append(
            "An attack on a text stops at the first right label that it removes or wrong label "
            "that it adds, so a further search could lower F1 more."
        )
    if target_class is not None:
        notes.append(f"The attacks edited only the texts of the class '{target_class}'.")
    for each in results:
        notes += each.notes(sampled_attacks=bool(sampled))
    compared = [each.compared_with(results[0]) for each in results[1:]]
    comparison = pd.DataFrame([row for rows, _ in compared for row in rows])
    comparison["label"] = pd.Series(
        [r["label"] for rows, _ in compared for r in rows], dtype=object
    )
    return Report(
        table=pd.DataFrame([row for each in results for row in each.rows]),
        by_class=pd.DataFrame([row for each in results for row in each.class_rows]),
        flips=pd.DataFrame([row for each in results for row in each.flips], columns=FLIP_COLUMNS),
        failures=pd.DataFrame(
            [row for each in results for row in each.failures()], columns=FAILURE_COLUMNS
        ),
        notes=list(dict.fromkeys(notes)),
        skipped=plan.skipped,
        missing=[name for name in plan.skipped if name in plan.named],
        wording=plan.wording,
        comparison=comparison,
        worse=pd.DataFrame([row for _, rows in compared for row in rows], columns=WORSE_COLUMNS),
        origins={each.model.name: each.model.origin for each in results},
        commonest={each.model.name: each.commonest_score() for each in results},
    )


def _planned_pairs(plan: Plan, noisy_texts: Any, count: int) -> dict[str, list[str | None]]:
    """Check the user's lists of noisy texts, add each to `plan`, and return them by name."""
    if noisy_texts is None:
        return {}
    if not isinstance(noisy_texts, Mapping | pd.DataFrame):
        noisy_texts = {"noisy_texts": noisy_texts}
    pairs = {}
    for wanted, twins in noisy_texts.items():
        name = plan.free_name(str(wanted))
        pairs[name] = _checked_twins(str(wanted), listed(twins), count)
        plan.wording[name] = Wording(name, f"the noisy texts in '{name}'")
    return pairs


def _checked_twins(name: str, twins: list[Any], count: int) -> list[str | None]:
    """Check one list of the user's noisy texts, and return it with None for each blank entry."""
    if len(twins) != count:
        raise InputError(
            f"There are {count} texts but {len(twins)} in '{name}'. Give one or None for each."
        )
    for position, twin in enumerate(twins, 1):
        if not isinstance(twin, str) and pd.isna(twin) is not True:
            raise InputError(f"Text {position} of '{name}' is {twin!r:.40}. Give a string or None.")
    twins = [twin if isinstance(twin, str) and twin.strip() else None for twin in twins]
    if not any(twins):
        raise InputError(f"'{name}' holds no noisy text. Fill it in, or leave it out.")
    return twins


def _checked_labels(labels: Any, count: int, classes: Any) -> list[Any]:
    if is_multi := _are_sets(labels):
        labels = _label_sets(labels, classes)
    if isinstance(labels, str) or not isinstance(labels, Iterable) or hasattr(labels, "columns"):
        raise InputError(f"labels must be a list or column, not {type(labels).__name__}.")
    labels = list(labels)
    if len(labels) != count:
        raise InputError(f"There are {count} texts but {len(labels)} labels. Give one for each.")
    if is_multi:
        return labels
    for position, label in enumerate(labels, 1):
        if not np.isscalar(label) or pd.isna(label):
            raise InputError(f"Label {position} is {label!r:.40}. Give one string or number.")
    return labels


def _are_sets(labels: Any) -> bool:
    if len(getattr(labels, "shape", ())) == 2:
        return labels.shape[1] > 1
    first = next(iter(labels), None) if isinstance(labels, Collection) else None
    return isinstance(first, list | tuple | set | frozenset | np.ndarray)


def _label_sets(labels: Any, classes: Any) -> list[Any]:
    """Return a tuple of labels for each text. `classes`, if given, name a 0/1 matrix's columns."""
    from ..data.in_memory import as_labels, indicator_matrix

    sets, matrix = as_labels(labels), indicator_matrix(labels)
    if not any(sets):
        raise InputError("No text has a label. Leave the labels out to count changes only.")
    if matrix is None or classes is None:
        return sets
    if len(classes) != matrix.shape[1]:
        raise InputError(
            f"labels has {matrix.shape[1]} columns, so name as many labels in `classes`."
        )
    return [tuple(classes[position] for position in each) for each in sets]


def _levels(name: str, values: Any, kind: type, **limits: Any) -> list[Any]:
    return sorted({check_number(name, v, kind, **limits) for v in listed(values) or [values]})
