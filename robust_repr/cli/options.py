"""Flags and checks that several commands share."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from absl import flags

from robust_repr._core.checks import check_number
from robust_repr._core.settings import Settings, public_name
from robust_repr.errors import InputError
from robust_repr.recipes import RECIPES, resolve_settings

if TYPE_CHECKING:
    from robust_repr.inference.predictor import Predictor


def define_settings(values: flags.FlagValues) -> None:
    """One flag for each setting. A flag left out stays None, so that the recipe decides."""
    for spec in dataclasses.fields(Settings):
        text = spec.metadata["help"]
        if "choices" in spec.metadata:
            text += f" One of {', '.join(spec.metadata['choices'])}."
        if spec.name != "recipe":
            shown = spec.default
            shown = ",".join(map(str, shown)) if isinstance(shown, tuple) else shown
            if spec.name in RECIPES["robust"]:
                text += f" (--recipe=paper: {shown}; robust: {RECIPES['robust'][spec.name]})"
            else:
                text += f" (default: {shown})"
        define = flags.DEFINE_bool if isinstance(spec.default, bool) else flags.DEFINE_string
        define(public_name(spec.name), None, text, flag_values=values)


def read_settings(values: flags.FlagValues, default_recipe: str) -> Settings:
    given: dict[str, Any] = {}
    for spec in dataclasses.fields(Settings):
        name = public_name(spec.name)
        value = values[name].value
        if value is None:
            continue
        if isinstance(spec.default, tuple):
            value = numbers(name, value.split(","), int, **spec.metadata)
        elif type(spec.default) in (int, float):
            if "," in value:
                raise InputError(
                    f"--{name} takes one number, such as {spec.default}, not {value!r}. "
                    "For several, use robust-repr sweep."
                )
            value = numbers(name, [value], type(spec.default), **spec.metadata)[0]
        given[spec.name] = value
    try:
        return resolve_settings(given.pop("recipe", default_recipe), **given)
    except InputError as error:
        raise InputError(f"--{error}") from error


def numbers(flag: str, texts: Sequence[str], kind: type = float, **limits: Any) -> list[Any]:
    """The values of a flag as finite numbers; `limits` are those of `check_number`."""
    parsed = []
    for text in texts or [""]:
        try:
            value = kind(text)
        except ValueError:
            value = text
        parsed.append(check_number(f"--{flag}", value, kind, **limits))
    return parsed


def load_model(path: str) -> "Predictor":
    """A saved model, without TensorFlow's log noise if it needs TensorFlow."""
    from robust_repr._core import runtime
    from robust_repr.persistence import model_file

    return model_file.read(path, runtime.configure)


def refuse_arguments(
    arguments: Sequence[str], advice: str = "Write flags as --name=value."
) -> None:
    if arguments:
        raise InputError(f"Unexpected argument '{arguments[0]}'. {advice}")
