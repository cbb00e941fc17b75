"""The kinds of flag, and the flags and checks that several commands share."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from absl import flags

from .. import runtime
from .._core import messages
from .._core.checks import check_number
from ..errors import InputError
from ..recipes import describe_setting, resolve_settings
from ..settings import Settings, public_name

if TYPE_CHECKING:
    from ..data.tables import ReadOptions
    from ..inference.predictor import Predictor

READING_HELP = {
    "text_column": "The column of text. Repeat the flag, or use commas, to join several.",
    "encoding": "The encoding of the data, such as cp1251. By default it is detected.",
    "header_row": "The row that names the columns, or 0 if none does. By default it is detected.",
    "separator": "The character between columns, or tab, or none for one text on each line. "
    "By default it is detected.",
    "label_separator": "The character between several labels in one cell, such as '|', or space.",
    "empty_list": "What an empty list of labels means in multi-label data: none (no label fits) "
    "or unlabelled (not annotated yet).",
}


def define_text(values: flags.FlagValues, name: str, default: str | None, help: str) -> None:
    """Define a flag with one value. If it is repeated, the last value wins, with a warning."""
    flags.DEFINE_string(name, default, help, flag_values=values)


def define_switch(values: flags.FlagValues, name: str, help: str) -> None:
    """Define a Boolean flag that is off unless it is given."""
    flags.DEFINE_bool(name, False, help, flag_values=values)


def define_list(values: flags.FlagValues, name: str, default: str | None, help: str) -> None:
    """Define a flag that takes a comma-separated list. If it is repeated, the lists add up."""
    flag = _AddingList(_CommaParser(), flags.CsvListSerializer(","), name, default, help)
    flags.DEFINE_flag(flag, flag_values=values)


def define_repeated(values: flags.FlagValues, name: str, help: str) -> None:
    """Define a repeatable flag, such as a path. Its value is a list, or None if it is absent."""
    flags.DEFINE_multi_string(name, None, help, flag_values=values)


def warn_of_repeats(values: flags.FlagValues) -> None:
    """Warn about each single-valued flag that was given more than once."""
    for name in values:
        flag = values[name]
        if flag.present > 1 and not isinstance(flag, _AddingList | flags.MultiFlag):
            messages.warn(
                f"--{name} takes one value but was given {flag.present} times. "
                f"The last is used: {flag.value}"
            )


class _CommaParser(flags.ListParser):
    """Splits a value at commas, unless the whole value is the name of an existing file."""

    def parse(self, argument: str | list[str]) -> list[str]:
        if isinstance(argument, str) and os.path.isfile(argument):
            return [argument]
        return super().parse(argument)


class _AddingList(flags.Flag):  # `Flag` takes no type argument before absl 2.
    def parse(self, argument: Any) -> None:
        earlier = self.value if self.present else None
        super().parse(argument)
        self.value = [*(earlier or ()), *(self.value or ())]


def define_fields(values: flags.FlagValues, schema: type, *, several: bool = False) -> None:
    """Define a flag for each field of a settings dataclass. A flag that is not given is None.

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
    """Return the given flags of `define_fields`, by field name and in each field's type."""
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
    """Return the training settings from the flags. The recipe supplies those not given."""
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
    """Convert a flag's strings to the field's type, or to the type of the field's items."""
    kind = type(spec.default[0] if isinstance(spec.default, tuple) else spec.default)
    if kind is bool:
        return [{"true": True, "false": False}.get(text.lower(), text) for text in texts]
    if kind in (int, float):
        return numbers(public_name(spec.name), texts, kind, **spec.metadata)
    return texts


def numbers(flag: str, texts: Sequence[Any], kind: type = float, **limits: Any) -> list[Any]:
    """Parse a flag's values as finite numbers. `limits` are passed to `check_number`."""
    parsed = []
    for text in texts or [""]:
        try:
            value = kind(text)
        except ValueError:
            value = text
        parsed.append(check_number(f"--{flag}", value, kind, **limits))
    return parsed


def define_model(values: flags.FlagValues) -> None:
    """Define --model."""
    define_text(values, "model", None, "A model.keras, a run's folder, or hf://OWNER/REPO/FILE.")


def check_model(values: flags.FlagValues) -> None:
    """Raise `InputError` if --model is missing."""
    if not values.model:
        raise InputError("--model is missing. Give the model.keras that robust-repr run saved.")


def load_model(path: str) -> "Predictor":
    """Load a saved model. If that starts TensorFlow, its log messages are silenced."""
    from ..inference.model_file import load_predictor

    runtime.prepare()
    return load_predictor(path)


def refuse_arguments(
    arguments: Sequence[str], advice: str = "Write flags as --name=value."
) -> None:
    """Raise `InputError` if the command line has a positional argument."""
    if arguments:
        raise InputError(f"Unexpected argument '{arguments[0]}'. {advice}")


def define_reading(values: flags.FlagValues) -> None:
    """Define the flags that say how to read a data file, such as --encoding."""
    for name, text in READING_HELP.items():
        if name == "text_column":
            define_repeated(values, name, text)
        else:
            define_text(values, name, None, text)


def read_options(given: flags.FlagValues | Mapping[str, Any]) -> "ReadOptions":
    """Return the options for reading tables, from parsed flags or a mapping of their values."""
    from ..data.tables import ReadOptions

    if isinstance(given, flags.FlagValues):
        given = given.flag_values_dict()
    header_row = given.get("header_row")
    if header_row is not None:
        [header_row] = numbers("header_row", [str(header_row)], int, least=0)
    return ReadOptions(
        encoding=given.get("encoding"),
        header_row=header_row,
        separator=given.get("separator"),
        label_separator=given.get("label_separator"),
        empty_list=given.get("empty_list"),
    )
