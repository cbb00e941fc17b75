"""Finding a function of the user's own from the name that they gave on a command line."""

import importlib
import os
import runpy
import sys
from collections.abc import Callable
from typing import Any

from robust_repr.errors import InputError


def load_function(reference: str) -> Callable[..., Any]:
    """The function named by `file.py:function` or `module:function`.

    This runs the user's code, so `reference` must never come from a stored model or result.
    """
    home, _, name = reference.rpartition(":")
    try:
        if home.endswith(".py"):
            namespace = runpy.run_path(home)
        else:
            if os.getcwd() not in sys.path:
                sys.path.append(os.getcwd())
            namespace = vars(importlib.import_module(home))
    except Exception as error:
        raise InputError(
            f"Cannot load {reference} ({type(error).__name__}: {error}). "
            "Name it as file.py:function or module:function."
        ) from error
    if not callable(namespace.get(name)):
        raise InputError(f"{home} has no function named '{name}'. Check the name after the colon.")
    return namespace[name]
