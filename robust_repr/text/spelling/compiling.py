"""Runs plain Python functions either as they are or compiled by Numba, with the same results."""

import dis
import functools
import hashlib
import importlib.util
import mmap
import os
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

_SMALL_JOB = 5000  # Characters, which Python reads in the time that Numba takes to start.
_KERNELS: set[Callable[..., Any]] = set()
_lock = threading.Lock()
_work_done = 0


def should_compile(characters: int) -> bool:
    """The one switch: ROBUST_REPR_COMPILE if it is 0 or 1, or else whether much has been read."""
    global _work_done
    _work_done += characters
    if (stated := os.environ.get("ROBUST_REPR_COMPILE")) in ("0", "1"):
        return stated == "1"
    return _work_done > _SMALL_JOB and _has_numba()


def expect_large_job() -> None:
    """Use compiled code from now on, however small the first texts are."""
    should_compile(_SMALL_JOB + 1)


def kernel(function: F) -> F:
    """Mark a function of numbers and `Record`s. It calls only kernels, and allocates nothing."""
    _KERNELS.add(function)
    return function


def column(dtype: str, *shape: int) -> Any:
    """A field of a `Record`: an array, or without a shape one number."""
    return np.dtype((dtype, shape))


class Record:
    """Named numbers and arrays in one block of memory, so that a kernel gets them as one pointer.

    The arrays are as large as they could ever need to be. Pages that stay zero take no memory.
    """

    def __init__(self) -> None:
        layout = self.layout()
        memory = mmap.mmap(-1, layout.itemsize, access=mmap.ACCESS_COPY)
        self._block = np.frombuffer(memory, layout)
        for name in layout.names or ():
            field = self._block[name][0]
            vars(self)[name] = field if field.ndim else field.item()

    def __setattr__(self, name: str, value: Any) -> None:
        field = getattr(type(self), name, None)
        if isinstance(field, np.dtype):
            self._block[name] = value
        if not (isinstance(field, np.dtype) and field.shape):
            vars(self)[name] = value

    @classmethod
    @functools.cache
    def layout(cls) -> np.dtype:
        """The fields as one NumPy type."""
        fields = [item for item in vars(cls).items() if isinstance(item[1], np.dtype)]
        return np.dtype(fields, align=True)

    def boxed(self, compiled: bool) -> Any:
        """A sequence of this one record. Numba takes an array far sooner than a bare record."""
        return self._block if compiled else [self.view()]

    def view(self) -> Any:
        """What an uncompiled kernel takes. Python reads a `memoryview` far sooner than an array."""
        fields = {name: vars(self)[name] for name in self.layout().names or ()}
        arrays = {name: v.data for name, v in fields.items() if isinstance(v, np.ndarray)}
        return types.SimpleNamespace(**fields | arrays)


def compiled(function: F) -> F:
    """A kernel as machine code, which is kept on disk until a file of this folder changes."""
    with _lock:
        return _compiled(function, is_entry=True)


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit` with a cache that it can do without.

    Numba watches only the function's own file, though its cache holds the callees' code too. It
    files that code under the function's name, so the name gets a digest of the whole folder.
    """
    import numba

    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    try:
        dispatcher = numba.njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # No folder is writable.
        return numba.njit(nogil=True, **options)(function)
    cache = dispatcher._cache
    cache.save_overload = _unless_it_fails(cache.save_overload)
    cache.load_overload = _unless_it_fails(cache.load_overload)
    return dispatcher


def _unless_it_fails(method: Callable[..., Any]) -> Callable[..., Any]:
    def attempt(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except Exception:  # A full disk, or a file that was cut short.
            return None

    return attempt


@functools.cache
def _compiled(function: Any, is_entry: bool = False) -> Any:
    """A copy of the function whose callees are compiled too, each once, for its annotated types."""
    import numba

    names = dict(function.__globals__)
    for name in {op.argval for op in dis.get_instructions(function) if op.opname == "LOAD_GLOBAL"}:
        if isinstance(names.get(name), types.FunctionType) and names[name] in _KERNELS:
            names[name] = _compiled(names[name])
    copy = types.FunctionType(function.__code__, names, None, function.__defaults__)
    options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
    if is_entry:
        return jit(copy, pipeline_class=_compilers()[0], **options)
    numbers = {int: numba.int64, float: numba.float64, bool: numba.boolean}
    kinds = [kind for name, kind in function.__annotations__.items() if name != "return"]
    signature = tuple(numbers.get(kind) or numba.from_dtype(kind.layout()) for kind in kinds)
    dispatcher = numba.njit(no_cpython_wrapper=True, pipeline_class=_compilers()[1], **options)(
        copy
    )
    compile_for = dispatcher.compile
    dispatcher.compile = lambda _: compile_for(signature)
    return dispatcher


@functools.cache
def _compilers() -> tuple[Any, Any]:
    """Numba's compiler for the entry, and for the functions that it calls.

    Left alone, Numba links and optimises a function again at each level of calls above it, which
    takes over twice as long. These do it once, at the entry.
    """
    from numba.core.compiler import Compiler

    callees: list[Any] = []

    class ForEntry(Compiler):
        def compile_extra(self, function: Any) -> Any:
            library = self.state.library = self.state.targetctx.codegen().create_library("entry")
            library.enable_object_caching()
            finalize = library.finalize

            def link_and_finalize() -> None:
                for callee in reversed(callees):  # Each after its caller, or it would be dropped.
                    library.add_linking_library(callee)
                finalize()

            library.finalize = link_and_finalize
            return super().compile_extra(function)

    class ForCallee(Compiler):
        def compile_extra(self, function: Any) -> Any:
            target = self.state.targetctx = self.state.targetctx.subtarget()
            target.get_executable = lambda *_: [].clear  # Never called; it only has to be unique.
            library = self.state.library = target.codegen().create_library(function.__name__)
            library.finalize = lambda: setattr(library, "_finalized", True)
            library.add_linking_library = callees.append
            library.add_llvm_module = library._final_module.link_in
            add_module = library.add_ir_module
            library.add_ir_module = lambda module: add_module(_without_unrolling(module))
            return super().compile_extra(function)

    return ForEntry, ForCallee


def _without_unrolling(module: Any) -> Any:
    """The loops here run over a few letters, so unrolling them only makes compiling slow."""
    for function in module.functions:
        if not function.is_declaration:
            function.attributes.add("optsize")
    return module


@functools.cache
def _digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]


@functools.cache
def _has_numba() -> bool:
    return importlib.util.find_spec("numba") is not None
