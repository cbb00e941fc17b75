"""The model file: an ordinary `.keras` archive with one more member, `robust_repr.json`.

That manifest describes the task, the tokenizer and the network. Its settings only record how the
model was trained. Reading takes the manifest and the weights, and never follows Keras's
`config.json`, so a file cannot name code to run. A cascade's second stage has a manifest within
that one, and a member for its weights.
"""

import dataclasses
import json
import os
import zipfile
from pathlib import Path
from typing import Any

from .._core.output import PathLike, atomic_path
from .._core.version import __version__
from ..data.rules_file import Rule
from ..data.tokens import NewerVersion
from ..errors import InputError
from ..settings import Settings
from ..text.registry import TOKENIZERS, describe_tokenizer, tokenizer_from_description
from . import architectures
from .abstention import Abstention
from .cascade import Cascade
from .hub import download_model, is_hub_reference
from .levels import Levels
from .network import WeightsFile
from .predictor import Predictor
from .rules import Rules
from .selection import Selector
from .tasks import TASKS
from .text_sketch import TextSketch

FORMAT_VERSION = 3
MANIFEST = "robust_repr.json"
WEIGHTS, SECOND_WEIGHTS = "model.weights.h5", "second.weights.h5"
_MOST_EXPANSION, _SMALL = 20, 50_000_000  # A model unpacks to a few times its file's size.

Manifest = dict[str, Any]


def save_predictor(predictor: Predictor, path: PathLike) -> None:
    """Write a model to a `.keras` file atomically."""
    _check_name(path)
    with atomic_path(path) as scratch:
        predictor.keras_model().save(scratch)
        with zipfile.ZipFile(scratch, "a", zipfile.ZIP_DEFLATED) as archive:
            if isinstance(predictor, Cascade):
                weights = WeightsFile.content_of(predictor.second.keras_model())
                archive.writestr(SECOND_WEIGHTS, weights, zipfile.ZIP_STORED)
            archive.writestr(MANIFEST, json.dumps(_described(predictor)))


def save_edited(predictor: Predictor, source: PathLike, path: PathLike) -> None:
    """Save `predictor` with the weights of the model file `source`. This needs no TensorFlow."""
    _check_name(path)
    with (
        atomic_path(path) as scratch,
        zipfile.ZipFile(model_path(source)) as old,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for member in old.infolist():
            if member.filename != MANIFEST:
                new.writestr(member, old.read(member))
        new.writestr(MANIFEST, json.dumps(_described(predictor)))


def _check_name(path: PathLike) -> None:
    if is_hub_reference(path):
        raise InputError(f"Cannot save to {path}. Save to a local file, and then upload that.")
    if not os.fspath(path).endswith(".keras"):
        raise InputError(f"Cannot save to {path}: a model's file name must end in .keras.")


def _described(predictor: Predictor) -> Manifest:
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "task": predictor.task.name,
        "task_config": predictor.task.to_config(),
        "labels": predictor.labels,
        "encoder": describe_tokenizer(predictor.tokenizer),
        "network": {"architecture": predictor.architecture, "blueprint": predictor.config},
        "abstention": predictor.abstention.to_config(),
        "as_matrix": predictor.as_matrix,
        "settings": predictor.settings.to_dict(),
        "selector": predictor.selector and predictor.selector.to_config(),
        "rules": predictor.rules.rows,
        "levels": predictor.levels.to_config(),
        "trained_on": predictor.trained_on.bits,
        "lacks_general_text": predictor.lacks_general_text,
    }
    if isinstance(predictor, Cascade):
        manifest["second"] = {
            "model": _described(predictor.second),
            "margin": predictor.margin,
            "first_weight": predictor.first_weight,
            "asks_about_negation": predictor.asks_about_negation,
        }
    return manifest


def model_path(path: PathLike) -> Path:
    """Return the model file that a path names: a file, a run's folder or an `hf://` name."""
    if is_hub_reference(path):
        return download_model(str(path))
    return Path(path, "model.keras") if Path(path, "model.keras").is_file() else Path(path)


def load_predictor(path: PathLike) -> Predictor:
    """Return the model in a file, in a run's folder or under an `hf://` name."""
    path = model_path(path)
    if not os.path.isfile(path):
        raise InputError(f"No model file at {path}. `robust-repr run` writes one as model.keras.")
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > max(_MOST_EXPANSION * os.path.getsize(path), _SMALL):
                raise ValueError(f"it would unpack to {unpacked // 10**6:,} MB")
            manifest = _manifest(archive, path)
            predictor = _predictor(manifest, WeightsFile(archive.read(WEIGHTS)))
            if predictor.architecture != architectures.CascadedCNN.name:
                return predictor
            stage = manifest["second"]
            second = _predictor(stage["model"], WeightsFile(archive.read(SECOND_WEIGHTS)))
            margin, first_weight = float(stage["margin"]), float(stage["first_weight"])
            return Cascade.of(
                predictor, second, margin, first_weight, bool(stage.get("asks_about_negation"))
            )
    except (InputError, MemoryError, PermissionError):
        raise
    except NewerVersion as error:
        raise InputError(f"Cannot open {path}: {error}. Upgrade robust_repr.") from error
    except Exception as error:  # zipfile, zlib, json and h5py each have errors of their own.
        raise InputError(
            f"{path} is damaged, cut short or not a model ({error}). "
            "Get a fresh copy of the file, or train the model again."
        ) from error


def _manifest(archive: zipfile.ZipFile, path: PathLike) -> Manifest:
    """Return the archive's manifest, upgraded to the current format and checked."""
    if MANIFEST not in archive.namelist():
        raise InputError(
            f"{path} has no vocabulary or labels, so it cannot read text. "
            "Give a file from `robust-repr run` or TextClassifier.save."
        )
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {manifest['format_version']}, and this robust_repr reads "
            f"formats up to {FORMAT_VERSION}. Upgrade robust_repr to open it."
        )
    while manifest["format_version"] < FORMAT_VERSION:
        manifest = _UPGRADES[manifest["format_version"]](manifest)
    for part, name, known in (
        ("task", manifest["task"], TASKS),
        ("encoder", manifest["encoder"]["kind"], TOKENIZERS),
        ("architecture", manifest["network"]["architecture"], architectures.ARCHITECTURES),
    ):
        if name not in known:
            raise InputError(
                f"{path} has the {part} {name!r}, which this robust_repr lacks. "
                "Upgrade robust_repr to open it."
            )
    return manifest


def _predictor(manifest: Manifest, weights: WeightsFile) -> Predictor:
    task = TASKS[manifest["task"]].from_config(manifest["labels"], manifest.get("task_config", {}))
    tokenizer = tokenizer_from_description(manifest["encoder"])
    architecture = architectures.find(manifest["network"]["architecture"])
    config = manifest["network"]["blueprint"]
    sizes = len(tokenizer.words), len(task.labels)
    if sizes != (config["vocabulary_size"], config["num_classes"]):
        raise ValueError("its weights do not fit its vocabulary and labels")
    network = architecture.stored_network(config, weights)
    recorded, selector = manifest.get("abstention"), manifest.get("selector")
    rules = Rules(tuple(Rule(*row) for row in manifest.get("rules", ())))
    abstention = Abstention.from_config(recorded) if recorded else Abstention()
    if any(rule.label not in (*task.labels, abstention.off_topic) for rule in rules.labelling):
        raise ValueError("a rule gives a label that the model lacks")
    return Predictor(
        tokenizer,
        network,
        task,
        architecture.name,
        config,
        _settings(manifest),
        abstention,
        bool(manifest.get("as_matrix")),
        selector and Selector.from_config(selector, len(tokenizer.words)),
        rules,
        Levels.from_config(manifest.get("levels")),
        TextSketch(str(manifest.get("trained_on", ""))),
        bool(manifest.get("lacks_general_text")),
    )


def _settings(manifest: Manifest) -> Settings:
    """Return the training settings in a manifest, without any that this release lacks."""
    recorded = manifest["settings"]
    names = [spec.name for spec in dataclasses.fields(Settings) if spec.name in recorded]
    try:
        return Settings(**{name: recorded[name] for name in names})
    except InputError as error:  # So that the message names the file.
        raise ValueError(str(error).rstrip(".")) from error


def _from_format_1(manifest: Manifest) -> Manifest:
    """Upgrade a manifest of format 1, which kept the CNN's shape only in its settings."""
    settings, tokenizer = manifest["settings"], manifest["encoder"]
    if "network" in manifest:
        config = {name: value for name, value in manifest["network"].items() if name != "model"}
    else:  # It did not record the size of the word vectors, which the CNN reads off its weights.
        config = {
            "vocabulary_size": len(tokenizer["words"]),
            "num_classes": len(manifest["labels"]),
            "beta": settings["beta"],
            "filters": settings["filters"],
            "widths": settings["widths"],
        }
    return {
        **manifest,
        "format_version": 2,
        "task": "single_label",
        "encoder": {"kind": "pieces" if "tokenizer" in tokenizer else "words", **tokenizer},
        "network": {"architecture": settings["model"], "blueprint": config},
    }


def _from_format_2(manifest: Manifest) -> Manifest:
    """Upgrade a manifest of format 2. The keys that it lacks are read as empty."""
    return {**manifest, "format_version": 3}


# Each turns a manifest into that of the next format.
_UPGRADES = {1: _from_format_1, 2: _from_format_2}
