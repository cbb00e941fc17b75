"""Our models and their peers on each real task: training them, keeping them and scoring them."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.benchmark import baselines, noises
from experiments.common import datasets, grid, publish
from robust_repr import TextClassifier, runtime
from robust_repr.data.examples import Examples, Split
from robust_repr.evaluation.scores import overall_scores
from robust_repr.fitting.fit import fit_predictor
from robust_repr.inference.model_file import save_predictor
from robust_repr.inference.predictor import Predictor
from robust_repr.recipes import resolve_settings

MODELS = publish.ROOT / "runs" / "real_tasks"
DEFAULT, UNLABELLED = "Default", "With unlabelled text"
ENCODER, TRANSFORMER, HARDENED = "Encoder", "Transformer", "Hardened"
CASCADE, NO_MISHEARING = "Cascade", "No mishearing"
ABLATION: dict[str, dict[str, Any]] = {
    "MiniLM as the only teacher": {"teacher": "minilm"},
    "e5 as the only teacher": {"teacher": "e5"},
    "Windows of 3, 4 and 5 words": {"widths": (3, 4, 5)},
    "No teacher": {"teacher": "none"},
}
OURS = {
    DEFAULT: {},
    UNLABELLED: {},
    ENCODER: {"model": "encoder"},
    CASCADE: {"model": "cascade"},
    TRANSFORMER: {"model": "transformer"},
    HARDENED: {"recipe": "hardened"},
    NO_MISHEARING: {"mishear": False},
    **ABLATION,
}
COMPARED = list(datasets.TITLES)[:8]
ENGLISH = [task for task in COMPARED if task != "germeval"]
FURTHER = list(datasets.TITLES)[-6:]  # Long texts, other languages and other domains.
CASCADED = ("banking77-10", "sst-100", "sst", "sst>cr", "sst>uci")
FEW_SHOT = ("banking77-10", "sst-100")
UNDER_EVERY_NOISE = ("banking77-10", "sst")
DRAWS = 3  # Of each noise on those tasks.
PARTS = ("ours", "ablation", "peers", "timing", "report")

Entry = tuple[str, str, int]  # A task, a model and a seed.


def plan(part: str) -> list[Entry]:
    if part == "ours":
        entries = [(task, DEFAULT, 0) for task in datasets.TITLES]
        entries += [(task, DEFAULT, 1) for task in COMPARED[:4]] + [("banking77-10", DEFAULT, 2)]
        entries += [(task, CASCADE, 0) for task in CASCADED]
        entries += [(task, UNLABELLED, 0) for task in FEW_SHOT]
        return entries + [(task, ENCODER, 0) for task in ENGLISH]
    if part == "ablation":
        entries = [(task, name, 0) for task in FEW_SHOT for name in ABLATION]
        return [*entries, ("banking77-10", TRANSFORMER, 0)]
    entries = [(task, "TF-IDF", 0) for task in (*COMPARED, "goemotions", "offensive", *FURTHER)]
    entries += [(task, "Frozen e5", 0) for task in FURTHER if datasets.SHIFT in task]
    entries += [(task, name, 0) for name in ("fastText", "model2vec") for task in COMPARED]
    return entries + [
        (task, name, 0) for name in ("Frozen MiniLM", "Frozen e5") for task in ENGLISH
    ]


def fit(
    split: Split, model: str, seed: int, corrections: Examples | None = None, **changes: Any
) -> Predictor:
    """One of our models. Only the off-topic label depends on the task."""
    off_topic = datasets.OFF_TOPIC if split.dataset == "clinc150-oos" else None
    settings = resolve_settings(**{"recipe": "robust", **OURS[model], **changes}, seed=seed)
    return fit_predictor(
        split.train,
        split.validation,
        settings,
        unlabelled=datasets.unlabelled(split.dataset) if model == UNLABELLED else (),
        tested=split.test.texts,
        off_topic=off_topic,
        corrections=corrections,
        progress=True,
    ).predictor


def model_path(task: str, seed: int, model: str) -> Path:
    """Where one of our models is kept."""
    task = task.partition(datasets.SHIFT)[0]
    return MODELS / f"{task} {model} {seed}.keras".replace(",", "").replace(" ", "_").lower()


def model_file(task: str, seed: int = 0, model: str = DEFAULT) -> Path:
    """The same, after training the model if it is not there."""
    path = model_path(task, seed, model)
    if not path.exists():
        runtime.import_tensorflow()
        MODELS.mkdir(parents=True, exist_ok=True)
        split = datasets.load(task.partition(datasets.SHIFT)[0], seed)
        save_predictor(fit(split, model, seed), path)
    return path


def trained(task: str, seed: int = 0, model: str = DEFAULT) -> TextClassifier:
    return TextClassifier.load(model_file(task, seed, model))


def measure(task: str, model: str, seed: int, quick: bool = False) -> pd.DataFrame:
    split = datasets.load(task, seed)
    if quick:
        split = dataclasses.replace(split, test=split.test.take(range(0, len(split.test), 50)))
    predict: Callable[[Sequence[str]], Sequence[Any]]
    if model not in OURS:
        peer = baselines.PEERS[model](split)
        predict, size = peer.predict, peer.size()
    elif quick:
        predict, size = fit(split, model, seed, **grid.QUICK).predict, 0
    else:
        predict = trained(task, seed, model).predictor_.predict
        size = model_file(task, seed, model).stat().st_size
    rows = [
        {"noise": noise, "draw": draw, "examples": len(texts)}
        | overall_scores(labels, list(predict(texts)))
        for noise, draw, texts, labels in _tests(split, model)
    ]
    return pd.DataFrame(rows).assign(megabytes=size / 1e6)


def _tests(split: Split, model: str) -> Iterator[tuple[str, int, list[str], list[Any]]]:
    task, test = split.dataset, split.test
    is_english = not task.startswith(("germeval", "xsid"))
    tests = [("clean", 0), ("human", 0)] if is_english else [("clean", 0)]
    if task in UNDER_EVERY_NOISE and model in (DEFAULT, "TF-IDF"):
        draws = range(DRAWS if model == DEFAULT else 1)
        tests[1:] = [(noise, draw) for noise in noises.TITLES for draw in draws]
    elif model in ABLATION or (model == DEFAULT and task in FEW_SHOT):
        tests += [("two_edits", 0), ("leet", 0)]
    for noise, draw in tests:
        yield noise, draw, noises.noisy(noise, test.texts, draw), test.labels
    if task == "offensive":  # All of these cases are hateful, so their accuracy is a recall.
        pairs = zip(("hatecheck", "hatecheck_disguised"), datasets.hatecheck_pairs(), strict=True)
        for name, texts in pairs:
            yield name, 0, texts, ["offensive"] * len(texts)
