"""Loads users' functions, hashes their code, and pickles them for sweep workers."""

import functools
import hashlib
import importlib
import inspect
import os
import runpy
import site
import sys
import sysconfig
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import InputError


def load_function(reference: str) -> Callable[..., Any]:
    """Load and return the function named by `file.py:function` or `module:function`.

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


def fingerprint(function: Callable[..., Any]) -> str:
    """Return a hash of the function's code and of the user's helpers and constants that it uses.

    Comments, the file's path and other functions in the file do not change the hash. A sweep uses
    it to tell whether a finished run had the same penalty or noise.
    """
    return hashlib.sha256(repr(_Describer().describe(function)).encode()).hexdigest()


def pack(value: Any, functions: list[Callable[..., Any]]) -> bytes:
    """Pickle `value` with the code of `functions` included, since a worker may lack their files."""
    import cloudpickle

    describer = _Describer()
    describer.describe(functions)
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in describer.modules - registered if name in sys.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return _dumps(value)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def name_of(function: str | Callable[..., Any]) -> str:
    """Return a function's name for results. A closure or lambda gets a hash after its name."""
    if isinstance(function, str):
        return function
    name = getattr(function, "__qualname__", "")
    if name.isidentifier():
        return name
    return f"{getattr(function, '__name__', type(function).__name__)}#{fingerprint(function)[:6]}"


class _Describer:
    """Converts a function to nested plain values, and collects the user's modules that it uses."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._seen: set[int] = set()

    def describe(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bytes | int | float | types.EllipsisType):
            return value
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, dict):
            return self.describe(list(value.items()))
        if isinstance(value, types.CodeType):
            return self.describe([value.co_code, value.co_consts, value.co_names])
        if isinstance(value, functools.partial):
            return self.describe([value.func, value.args, value.keywords])
        if isinstance(value, types.MethodType):
            return self.describe([value.__func__, value.__self__])
        if isinstance(value, types.ModuleType):
            return inspect.getsource(value) if self._is_users(value.__name__) else value.__name__
        if id(value) in self._seen:
            return "again"
        self._seen.add(id(value))
        if isinstance(value, types.FunctionType | type):
            if not self._is_users(value.__module__):
                wrapped = getattr(value, "__wrapped__", None)
                return [value.__module__, value.__qualname__, self.describe(wrapped)]
            return self.describe(_parts(value))
        if hasattr(value, "__wrapped__"):  # Such as a tf.function or a cached function.
            return self.describe(value.__wrapped__)
        if self._is_users(type(value).__module__):
            return self.describe([type(value), getattr(value, "__dict__", None)])
        return hashlib.sha256(_dumps(value)).hexdigest()

    def _is_users(self, module: str | None) -> bool:
        name = module or ""
        if name.partition(".")[0] in ("robust_repr", *sys.stdlib_module_names):
            return False
        file = getattr(sys.modules.get(name), "__file__", None)
        libraries = (*site.getsitepackages(), site.getusersitepackages())
        if file and any(map(Path(file).is_relative_to, (*libraries, sysconfig.get_path("stdlib")))):
            return False
        if file and name != "__main__":
            self.modules.add(name)
        return True


def _parts(value: types.FunctionType | type) -> list[Any]:
    if isinstance(value, type):
        members = {
            name: getattr(member, "fget", getattr(member, "__func__", member))
            for name, member in vars(value).items()
            if not name.startswith(("__", "_abc")) or isinstance(member, types.FunctionType)
        }
        return [value.__bases__, members]
    used = {name: value.__globals__.get(name) for name in sorted(_names(value.__code__))}
    cells = [cell.cell_contents for cell in value.__closure__ or ()]
    return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, used]


def _names(code: types.CodeType) -> set[str]:
    inner = [_names(item) for item in code.co_consts if isinstance(item, types.CodeType)]
    return set(code.co_names).union(*inner)


def _dumps(value: Any) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(
            f"Cannot send your function to the workers ({error}). "
            "Create open files, locks and the like inside the function."
        ) from error
