"""The recipes, which preset the settings."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from ._core.checks import check_choice
from .errors import InputError
from .inference import architectures
from .settings import Settings

RECIPES: dict[str, dict[str, Any]] = {
    "paper": {},
    "robust": {
        "vectors": "auto",
        "naive_bayes": 1.0,
        "refit": True,
        "calibrate": True,
        "fold_unicode": True,
        "recover_words": True,
        "extra_words": 80_000,
        "readings": True,
        "select": True,
        "mishear": True,
        "teacher": "auto",
        "widths": (1, 2, 3),
        "against": "typo",
    },
}
RECIPES["hardened"] = RECIPES["robust"] | {
    "penalty": "worst_case",
    "lambda_": 1.0,
    "wide_mixtures": True,
    "select": False,  # Whatever a model skips is a place for an evader to hide text.
}


def describe_setting(spec: "dataclasses.Field[Any]") -> str:
    """Return the help for a setting, with its choices and the value that each recipe gives it."""
    text = spec.metadata["help"]
    choices = architectures.ARCHITECTURES if spec.name == "model" else spec.metadata.get("choices")
    if choices:
        text += f" Choices: {', '.join(choices)}."
    if spec.name == "recipe":
        return text
    default = _written(spec.default)
    if spec.name in RECIPES["robust"]:
        robust = _written(RECIPES["robust"][spec.name])
        return f"{text} (--recipe=paper: {default}; robust: {robust})"
    if spec.name in RECIPES["hardened"]:
        return f"{text} (default: {default}; --recipe=hardened: {RECIPES['hardened'][spec.name]})"
    return f"{text} (default: {default})"


def _written(value: Any) -> Any:
    """Return a setting's value as it is written in a flag: a list becomes `1,2,3`."""
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


def follows_recipe(name: str, rows: Iterable[Mapping[str, Any]]) -> bool:
    """Return whether, in every row of results, this setting has the value of the row's recipe."""
    return name in RECIPES["robust"] and all(
        _written(row[name])
        == _written(getattr(resolve_settings(row["recipe"], model=row["model"]), name))
        for row in rows
    )


def resolve_settings(recipe: str = "paper", **explicit: Any) -> Settings:
    """Return the recipe's settings, overridden by each explicit setting that is not None."""
    given = {name: value for name, value in explicit.items() if value is not None}
    check_choice("recipe", recipe, tuple(RECIPES))
    for name in given:
        check_choice("A setting", name, tuple(spec.name for spec in dataclasses.fields(Settings)))
    architecture = architectures.find(given.get("model", Settings.model))
    left_out = (*architecture.unsupported, *architecture.opt_in)
    if given.get("recover_words") and "readings" not in architecture.unsupported:
        given["readings"] = True
    if "readings" in left_out or not given.get("readings", True):
        left_out += ("recover_words",)  # Only tokenizer 2 corrects words.
    preset = {name: value for name, value in RECIPES[recipe].items() if name not in left_out}
    chosen = {**preset, **architecture.presets, **given}
    if recipe == "hardened" and "lambda_" in left_out:
        raise InputError(
            f"recipe hardened trains with a penalty, which the {architecture.name} cannot have. "
            "Leave one of them out."
        )
    if chosen.get("penalty") == "worst_case":
        check_choice(
            "penalty_layer of worst_case",
            chosen.setdefault("penalty_layer", "embedding"),
            ("embedding",),
        )
    settings = Settings(recipe=recipe, **chosen)
    architecture.check(settings)
    return settings
