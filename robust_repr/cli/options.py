"""Flags and checks that several commands share."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from absl import flags

from robust_repr import runtime
from robust_repr._core.checks import check_number
from robust_repr.cli.flag_kinds import define_list, define_text
from robust_repr.errors import InputError
from robust_repr.recipes import describe_setting, resolve_settings
from robust_repr.settings import Settings, public_name

if TYPE_CHECKING:
    from robust_repr.inference.predictor import Predictor


def define_fields(values: flags.FlagValues, schema: type, *, several: bool = False) -> None:
    """One flag for each field of a dataclass of settings. A flag left out stays None.

    With `several`, as in a sweep, every flag takes a list.
    """
    for spec in dataclasses.fields(schema):
        name, text = public_name(spec.name), _help(spec, several)
        if several or isinstance(spec.default, tuple):
            define_list(values, name, None, text)
        elif isinstance(spec.default, bool):
            flags.DEFINE_bool(name, None, text, flag_values=values)
        else:
            define_text(values, name, None, text)


def read_fields(values: flags.FlagValues, schema: type, *, several: bool = False) -> dict[str, Any]:
    """The flags of `define_fields` that were given, by field name and in the field's type."""
    given = {}
    for spec in dataclasses.fields(schema):
        name = public_name(spec.name)
        value = values[name].value
        if value is None:
            continue
        if several or isinstance(spec.default, tuple):
            given[spec.name] = _typed(spec, value or [""])
        elif isinstance(spec.default, bool):
            given[spec.name] = value
        elif schema is Settings and isinstance(spec.default, int | float) and "," in value:
            raise InputError(
                f"--{name} takes one number, such as {spec.default}, not {value!r}. "
                "For several, use robust-repr sweep."
            )
        else:
            [given[spec.name]] = _typed(spec, [value])
    return given


def read_settings(values: flags.FlagValues, default_recipe: str) -> Settings:
    """The settings that the flags give, with the rest from the recipe."""
    given = read_fields(values, Settings)
    try:
        return resolve_settings(given.pop("recipe", default_recipe), **given)
    except InputError as error:
        raise InputError(f"--{error}") from error


def _help(spec: "dataclasses.Field[Any]", several: bool) -> str:
    text = describe_setting(spec)
    if not several:
        return f"{text} (default: paper; robust with --data)" if spec.name == "recipe" else text
    if isinstance(spec.default, tuple):
        return f"{text} One list; a TOML file takes several."
    if isinstance(spec.default, bool):
        return f"{text} Give true, false or both."
    return f"{text} (default: {spec.default})" if spec.name == "recipe" else text


def _typed(spec: "dataclasses.Field[Any]", texts: list[str]) -> list[Any]:
    """Texts as values of the field's type, or of its items' type."""
    kind = type(spec.default[0] if isinstance(spec.default, tuple) else spec.default)
    if kind is bool:
        return [{"true": True, "false": False}.get(text.lower(), text) for text in texts]
    if kind in (int, float):
        return numbers(public_name(spec.name), texts, kind, **spec.metadata)
    return texts


def numbers(flag: str, texts: Sequence[Any], kind: type = float, **limits: Any) -> list[Any]:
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
    from robust_repr.inference.model_file import load_predictor

    runtime.prepare()
    return load_predictor(path)


def refuse_arguments(
    arguments: Sequence[str], advice: str = "Write flags as --name=value."
) -> None:
    if arguments:
        raise InputError(f"Unexpected argument '{arguments[0]}'. {advice}")
