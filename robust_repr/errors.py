"""The exception and the warning that the package raises about users' input."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """The input cannot be used. The message is one line that names the cause and the remedy."""


class InputWarning(UserWarning):
    """The input can be used, but is probably not what the user intended."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import and return a module that an optional extra provides.

    If the module is missing, raise `InputError` with the command that installs `extra`. The message
    starts with `purpose`, such as "Plotting".
    """
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the '{extra}' extra ({error}). "
            f'In a clone of robust_repr, run: pip install -e ".[{extra}]"'
        ) from error
