"""The one error and the one warning that are meant for users' eyes."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the way out."""


class InputWarning(UserWarning):
    """Input that was usable, but probably not what its owner intended."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that an extra provides, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the '{extra}' extra ({error}). "
            f'In a clone of robust_repr, run: pip install -e ".[{extra}]"'
        ) from error
