"""The recipes, which preset the settings."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from robust_repr._core.checks import check_choice
from robust_repr._core.settings import MODELS, UNFIT, Settings

RECIPES: dict[str, dict[str, Any]] = {
    "paper": {},
    "robust": {
        "naive_bayes": 1.0,
        "refit": True,
        "calibrate": True,
        "fold_unicode": True,
        "recover_words": True,
        "blend_typos": True,
        "extra_words": 80_000,
    },
}

# What an architecture needs whatever the recipe.
MODEL_PRESETS: dict[str, dict[str, Any]] = {
    "transformer": {"learning_rate": 1e-4, "batch_size": 32, "epochs": 3},
}


def follows_recipe(name: str, rows: Iterable[Mapping[str, Any]]) -> bool:
    """Whether each row of results has the value that its recipe gives to this setting."""
    return name in RECIPES["robust"] and all(
        row[name] == getattr(resolve_settings(row["recipe"], model=row["model"]), name)
        for row in rows
    )


def resolve_settings(recipe: str = "paper", **explicit: Any) -> Settings:
    """The recipe's settings, overridden by each explicit one that is not None."""
    given = {name: value for name, value in explicit.items() if value is not None}
    check_choice("recipe", recipe, tuple(RECIPES))
    for name in given:
        check_choice("A setting", name, tuple(spec.name for spec in dataclasses.fields(Settings)))
    model = given.get("model", "cnn")
    check_choice("model", model, MODELS)
    preset = {k: v for k, v in RECIPES[recipe].items() if k not in UNFIT.get(model, ())}
    return Settings(recipe=recipe, **{**preset, **MODEL_PRESETS.get(model, {}), **given})
