"""The kinds of flag, and what each does when it is given twice."""

import os
from typing import Any

from absl import flags

from robust_repr._core import messages


def define_text(values: flags.FlagValues, name: str, default: str | None, help: str) -> None:
    """A flag with one value. If it is repeated the last wins, with a warning."""
    flags.DEFINE_string(name, default, help, flag_values=values)


def define_switch(values: flags.FlagValues, name: str, help: str) -> None:
    """A flag that is off unless it is given."""
    flags.DEFINE_bool(name, False, help, flag_values=values)


def define_list(values: flags.FlagValues, name: str, default: str | None, help: str) -> None:
    """A list whose items are parted by commas. If the flag is repeated, the lists add up."""
    flag = _AddingList(_CommaParser(), flags.CsvListSerializer(","), name, default, help)
    flags.DEFINE_flag(flag, flag_values=values)


def define_repeated(values: flags.FlagValues, name: str, help: str) -> None:
    """A list with one item for each time that the flag is given, such as paths. None if absent."""
    flags.DEFINE_multi_string(name, None, help, flag_values=values)


def warn_of_repeats(values: flags.FlagValues) -> None:
    """Say so wherever a later value has replaced an earlier one."""
    for name in values:
        flag = values[name]
        if flag.present > 1 and not isinstance(flag, _AddingList | flags.MultiFlag):
            messages.warn(
                f"--{name} takes one value but was given {flag.present} times. "
                f"The last is used: {flag.value}"
            )


class _CommaParser(flags.ListParser):
    """Leaves the name of an existing file whole, whatever it holds."""

    def parse(self, argument: str | list[str]) -> list[str]:
        if isinstance(argument, str) and os.path.isfile(argument):
            return [argument]
        return super().parse(argument)


class _AddingList(flags.Flag):  # It is not generic before absl 2.
    def parse(self, argument: Any) -> None:
        earlier = self.value if self.present else None
        super().parse(argument)
        self.value = [*(earlier or ()), *(self.value or ())]
