"""Everything that decides how a classifier is trained."""

import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ._core.checks import check_choice, check_number
from .errors import InputError

PENALTIES = ("l2", "authors", "jacobian", "jacobian_projection", "adversarial", "worst_case")
_MAY_BE_FUNCTIONS = ("penalty", "teacher")


def _setting(default: Any, help: str, **rules: Any) -> Any:
    """Return a dataclass field with its help text and its limits, such as `least` or `choices`."""
    return field(default=default, metadata={"help": help, **rules})


@dataclass(frozen=True)
class Settings:
    """One training configuration. Build it with `resolve_settings`, which applies the recipe.

    The defaults are the paper's baseline. Stored sweeps leave defaults out of their keys, so a
    default never changes, and a new field's default must mean "as before".
    """

    recipe: str = _setting(
        "paper", "Preset for the other settings.", choices=("paper", "robust", "hardened")
    )
    model: str = _setting("cnn", "The architecture.")
    vectors: str = _setting(
        "minilm",
        "Word vectors: minilm, multilingual, word2vec, glove, none or a path; or auto, which is "
        "minilm for English text and multilingual for any other.",
    )
    beta: float = _setting(0.0, "Dropout rate on h, the sentence vector.", least=0, below=1)
    lambda_: float = _setting(0.0, "Weight of the penalty; 0 turns it off.", least=0)
    penalty: str | Callable[..., Any] = _setting(
        "l2", f"{', '.join(PENALTIES)}, or your own as file.py:function."
    )
    penalty_layer: str = _setting(
        "h", "Where the penalty acts; for worst_case, embedding.", choices=("h", "embedding")
    )
    against: str = _setting(
        "mask", "The noise that --penalty=worst_case guards against.", choices=("mask", "typo")
    )
    seed: int = _setting(0, "Seed of the weights, batches and noise.", least=0, below=2**31)
    epochs: int = _setting(
        25,
        "The most epochs. The best on validation data is kept. With a teacher, at most 3.",
        least=1,
    )
    patience: int = _setting(
        2, "Stop after this many epochs with no better validation accuracy or loss.", least=1
    )
    batch_size: int = _setting(64, "Examples in a training step.", least=1)
    learning_rate: float = _setting(1e-3, "Adam's learning rate.", above=0)
    class_weight: str = _setting(
        "none", "With balanced, every class counts equally.", choices=("none", "balanced")
    )
    dimension: int = _setting(300, "Size of a word vector when --vectors=none.", least=1)
    filters: int = _setting(128, "Filters of each width, or LSTM units each way.", least=1)
    widths: tuple[int, ...] = _setting((3, 4, 5), "Widths of the convolutions.", least=1)
    extra_words: int = _setting(
        50_000,
        "Commonest words of the vectors to keep beside the training words. Tokenizer 2 needs none "
        "with the vectors minilm and multilingual.",
        least=0,
    )
    pretrained: str = _setting(
        "sentence-transformers/all-MiniLM-L6-v2",
        "The checkpoint of --model=transformer, encoder or cascade: a name on huggingface.co, or a "
        "folder. For the last two the default is auto, which chooses by held-out rows.",
    )
    devices: int = _setting(1, "Devices to train on, through MirroredStrategy.", least=1)
    train_mask: float = _setting(0.0, "Share of words masked in training.", least=0, below=1)
    epsilon: float = _setting(1.0, "Length of the step of --penalty=adversarial.", above=0)
    average_weights: bool = _setting(False, "Keep a running average of the weights.")
    refit: bool = _setting(
        False, "After choosing the epoch or teacher, train on the validation set too."
    )
    calibrate: bool = _setting(
        False, "Scale the confidence so that it matches accuracy on held-out rows."
    )
    naive_bayes: float = _setting(
        0.0, "Weight of a naive Bayes vote beside a CNN that has no teacher.", least=0
    )
    fold_unicode: bool = _setting(
        False, "Replace look-alike letters and remove invisible characters."
    )
    recover_words: bool = _setting(
        False, "Correct misspelt, joined and split words. It turns --readings on."
    )
    readings: bool = _setting(
        False, "Use tokenizer 2, which has a full word list and mixes a word's likely corrections."
    )
    wide_mixtures: bool = _setting(
        False, "With --readings, give more weight to a word's unlikely corrections."
    )
    select: bool = _setting(
        False,
        "Skip the greetings, signature, quoted mail and unrelated sentences of a whole message.",
    )
    mishear: bool = _setting(
        False, "With a teacher, also train on English words as speech recognition mishears them."
    )
    teacher: str | Callable[..., Any] = _setting(
        "none",
        "What the model learns from beside the labels: auto, none, or one or more (joined by +) of "
        "minilm, e5, multilingual, tfidf, a sentence encoder on huggingface.co or in a folder, a "
        "saved model, or your own as file.py:function.",
    )
    teacher_texts: int = _setting(
        24_000,
        "Limits the teacher's work. It reads at most this many labelled rows, this many further "
        "texts from your own, this many single words and twice as many general sentences.",
        least=1,
    )
    teacher_queries: int = _setting(
        0,
        "The most texts that your teacher function is asked about. 0 means your own texts, up to "
        "2,000. If you have fewer texts than this, augmented ones are added.",
        least=0,
    )
    fit_head: bool = _setting(
        False,
        "Start from a head that is fitted to the frozen layers, and take at least 40 steps an "
        "epoch. On for --model=transformer.",
    )

    def __post_init__(self) -> None:
        if isinstance(self.teacher, list | tuple):
            names = [os.fspath(n) if isinstance(n, os.PathLike) else n for n in self.teacher]
            if all(isinstance(name, str) for name in names):
                object.__setattr__(self, "teacher", "+".join(names))
        for spec in dataclasses.fields(self):
            object.__setattr__(self, spec.name, _checked(spec, getattr(self, spec.name)))
        if isinstance(self.penalty, str) and ":" not in self.penalty:
            check_choice("penalty", self.penalty, (*PENALTIES, "file.py:function"))

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as plain values for JSON. A function is recorded by its name only."""
        values = {spec.name: getattr(self, spec.name) for spec in dataclasses.fields(self)}
        for setting in _MAY_BE_FUNCTIONS:
            if callable(function := values[setting]):
                name = getattr(function, "__name__", type(function).__name__)
                values[setting] = f"{function.__module__}:{name}"
        return {**values, "widths": list(self.widths)}


def public_name(name: str) -> str:
    """Return a setting's name as a flag or column spells it: `lambda_` becomes `lambda`."""
    return name.rstrip("_")


def _checked(spec: "dataclasses.Field[Any]", value: Any) -> Any:
    name, default = public_name(spec.name), spec.default
    if isinstance(default, bool):
        check_choice(name, value, (True, False))
        return bool(value)
    if isinstance(default, tuple):
        if not isinstance(value, list | tuple) or not value:
            raise InputError(f"{name} must be a list of whole numbers, not {value!r}.")
        return tuple(check_number(name, item, int, **spec.metadata) for item in value)
    if isinstance(default, int | float):
        return check_number(name, value, type(default), **spec.metadata)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if "choices" in spec.metadata:
        check_choice(name, value, spec.metadata["choices"])
    elif not (isinstance(value, str) and value) and not (
        name in _MAY_BE_FUNCTIONS and callable(value)
    ):
        raise InputError(f"{name} must be a name, not {value!r}. {spec.metadata['help']}")
    return value
