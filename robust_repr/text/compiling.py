"""Runs plain Python functions as they are, or compiled by Numba, without making callers wait.

A `Program` is a set of functions that are compiled together. Until its machine code is ready,
callers run the Python source, and one background process fills the cache on disk.
`compile_ahead` fills that cache at once. Numba is imported only when code is loaded or compiled.
"""

import atexit
import contextlib
import functools
import hashlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import threading
import time
import types
import typing
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, NewType, Protocol, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_LOAD_SECONDS = 0.5  # About how long it takes to import Numba and load cached code.
_QUICK_SECONDS = 10  # A large job waits for a program that compiles in this time.
_STALE_SECONDS = 20  # A lock file that is not touched for so long has lost its process.
_BOOTSTRAP = """
import importlib.util, sys
package, file, compiling, lock, *modules = sys.argv[1:]
spec = importlib.util.spec_from_file_location(package, file)
sys.modules[package] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[package])
importlib.import_module(compiling)._compile_in_background(lock, modules)
"""

_kernels: set[Callable[..., Any]] = set()
_programs: list["Program[Any]"] = []
_process = types.SimpleNamespace(uncompiled_seconds=0.0, expects_large_job=False, saved_in=None)
_this_thread = threading.local()
_using_numba = threading.RLock()  # A fork or an exit must not interrupt Numba in another thread.


class CompileError(RuntimeError):
    """The code could not be compiled ahead of time, or could not be saved."""


class _NotCached(Exception):
    """A function is not in the cache, and this thread must not compile it."""


class Program(Generic[T]):
    """Functions that are compiled together.

    Args:
        load: A module-level function that calls each compiled function once on tiny arguments,
            which loads or compiles it, and returns the functions.
        compile_seconds: Roughly how long compiling takes.
    """

    def __init__(self, load: Callable[[], T], compile_seconds: float) -> None:
        self._load, self._compile_seconds = load, compile_seconds
        self._code: T | None = None
        self._failure: Exception | None = None
        self._reset_thread()
        _programs.append(self)
        _programs.sort(key=lambda program: program._compile_seconds)

    def code_for(self, seconds: float) -> T | None:
        """Return the compiled functions, or None if the caller should run the Python source.

        A small call never waits. A large call waits for cached code to load, and waits for the
        compiler once the process has run uncompiled for about as long as compiling takes.
        `ROBUST_REPR_COMPILE=0` always gives None, and `ROBUST_REPR_COMPILE=1` always waits.

        Args:
            seconds: Roughly how long the caller's work takes without compiled code.
        """
        switch = os.environ.get("ROBUST_REPR_COMPILE")
        if switch == "0":
            return None
        if self._code is not None:
            return self._code
        _process.uncompiled_seconds += seconds
        is_large = seconds > _LOAD_SECONDS
        must_wait = (
            switch == "1"
            or (is_large and _process.uncompiled_seconds > max(self._compile_seconds, 30))
            or (_process.expects_large_job and self._compile_seconds <= _QUICK_SECONDS)
        )
        is_wanted = _process.expects_large_job or _process.uncompiled_seconds > _LOAD_SECONDS
        if (must_wait or is_wanted) and _has_numba():
            if self._unstarted.acquire(blocking=False):
                threading.Thread(target=self._fetch, daemon=True).start()
            if must_wait:
                self._finished.wait()
            elif is_large or _process.expects_large_job:
                self._cache_checked.wait()
        if failure := self._failure:
            self._failure = None
            message = f"Numba could not compile the prediction code, so it runs slowly: {failure}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return self._code

    def _reset_thread(self) -> None:
        self._unstarted = threading.Lock()
        self._cache_checked, self._finished = threading.Event(), threading.Event()

    def _fetch(self) -> None:
        """Load the machine code from the disk cache, or else have it compiled first."""
        try:
            child, has_started = None, False
            while True:
                with _using_numba:
                    is_compiling = _is_locked() and (child is None or child.poll() is None)
                    if self._load_from_cache():
                        break
                    if not (is_compiling or has_started):
                        child = _start_compiler(_programs[: _programs.index(self) + 1])
                        has_started, is_compiling = child is not None, _is_locked()
                self._cache_checked.set()
                if not is_compiling:  # No other process can do it, so this thread compiles.
                    with _using_numba:
                        self._code = self._load()
                    break
                time.sleep(0.5)
        except Exception as error:
            self._failure = error
        finally:
            self._cache_checked.set()
            self._finished.set()
        if child is not None:
            child.wait()

    def _load_from_cache(self) -> bool:
        _this_thread.must_not_compile = True
        with contextlib.suppress(_NotCached):
            self._code = self._load()
        _this_thread.must_not_compile = False
        return self._code is not None


def expect_large_job() -> None:
    """Make the next prediction, however small, load machine code or start compiling it."""
    _process.expects_large_job = True


def compile_ahead() -> Path:
    """Compile the Numba code of all imported modules, and return its cache folder.

    Raises:
        CompileError: If Numba fails, or if the code cannot be saved.
    """
    for program in _programs:
        try:
            with _using_numba:
                program._code = program._load()
        except Exception as error:
            raise CompileError(f"Numba could not compile the prediction code: {error}") from error
        if _process.saved_in is None:
            raise CompileError(
                f"The compiled code could not be saved in {_cache_folders()[0]}. "
                "Set NUMBA_CACHE_DIR to a writable folder, both now and when the model runs."
            )
    return _process.saved_in


# ---- The background process


def _lock_file() -> Path | None:
    """Return the file that marks a running compiler, in the first writable cache folder."""
    for folder in _cache_folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder / "compiling.lock"
    return None


def _is_locked() -> bool:
    lock = _lock_file()
    try:
        return lock is not None and abs(time.time() - lock.stat().st_mtime) < _STALE_SECONDS
    except OSError:
        return False


def _start_compiler(programs: list[Program[Any]]) -> "subprocess.Popen[bytes] | None":
    """Start a process that compiles the programs, or return None if none is started.

    The new process may outlive this one, so that short jobs also end up with a full cache.
    """
    lock, package = _lock_file(), sys.modules[__name__.partition(".")[0]]
    is_python = Path(sys.executable or "").name.lower().startswith("python")  # Not so if embedded.
    if lock is None or not is_python or _is_locked():
        return None
    modules = [program._load.__module__ for program in programs]
    arguments = [package.__name__, str(package.__file__), __name__, str(lock), *modules]
    try:
        if lock.exists():
            lock.unlink()
        lock.touch(exist_ok=False)
    except OSError:
        return None
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP, *arguments],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path)))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        lock.unlink(missing_ok=True)
        return None


def _compile_in_background(lock: str, modules: list[str]) -> None:
    """Compile these modules' Numba code, touching the file `lock` to show it is running."""

    def keep_fresh() -> None:
        with contextlib.suppress(OSError):
            while True:
                os.utime(lock)
                time.sleep(1)
        os._exit(0)  # The work is done, or someone has deleted the cache.

    threading.Thread(target=keep_fresh, daemon=True).start()
    try:
        if hasattr(os, "nice"):
            os.nice(7)  # On a shared core, the caller keeps over four fifths of the time.
        for module in modules:
            importlib.import_module(module)
        for program in _programs:
            if program._load.__module__ in modules:
                program._load()
    finally:
        Path(lock).unlink(missing_ok=True)


def _after_fork() -> None:
    """Reset the locks in a forked process, which has none of its parent's loading threads."""
    global _using_numba
    _using_numba = threading.RLock()
    for program in _programs:
        program._reset_thread()


atexit.register(lambda: _using_numba.acquire(timeout=5))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _using_numba.acquire(),
        after_in_parent=lambda: _using_numba.release(),
        after_in_child=_after_fork,
    )


# ---- Compiling and caching one function


class Pointer(Protocol):
    """An int32 array without its shape. Compiled code can pass it around in one register."""

    def __getitem__(self, index: int, /) -> int: ...


def pointer(array: Any) -> Pointer:
    """Return a `Pointer` to a contiguous int32 array."""
    return array


def kernel(function: F) -> F:
    """Mark a function that runs both as Python and compiled.

    A kernel calls only other kernels and allocates no arrays. Its annotations are its compiled
    signature, and may be `int`, `float`, `bool`, `None`, `Pointer`, a `NewType` of `int`, a class
    with a NumPy `layout()`, or a `NamedTuple` of numbers and pointers.
    """
    _kernels.add(function)
    return function


@functools.cache
def compiled(entry: F) -> F:
    """Return the Numba-compiled form of `entry`, which may call only `@kernel` functions."""
    copy = _with_own_globals(entry)
    return jit(copy, lambda: _compile_callees(copy), **_KERNEL_OPTIONS)


def jit(
    function: Callable[..., Any],
    before_compiling: Callable[[], None] = lambda: None,
    **options: Any,
) -> Any:
    """Return `numba.njit(function)`, with a disk cache that also works in a read-only folder.

    Args:
        function: The function to compile at its first call.
        before_compiling: It is called if the cache lacks the function.
        **options: Passed to `numba.njit`.
    """
    import numba

    dispatcher = numba.njit(nogil=True, **options)(function)
    try:  # This is the only use of Numba's internals, and compiling works without it.
        cache = _disk_cache(function, before_compiling)
        if not isinstance(cache, type(dispatcher._cache)):
            raise TypeError("Numba's dispatcher has another kind of cache")
        dispatcher._cache = cache
    except (AttributeError, ImportError, TypeError):
        before_compiling()
    return dispatcher


_KERNEL_OPTIONS = {
    "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True,
}  # fmt: skip


def _with_own_globals(function: Any) -> Any:
    return types.FunctionType(function.__code__, dict(function.__globals__))


def _compile_callees(function: Any) -> None:
    """Compile the `@kernel` functions that `function` calls, and put them in its globals."""
    import numba

    names = function.__globals__
    for name in function.__code__.co_names:
        value = names.get(name)
        if value is pointer:
            names[name] = _compiled_pointer()
        elif isinstance(value, NewType):
            names[name] = numba.int64
        elif isinstance(value, types.FunctionType) and value in _kernels:
            names[name] = _compiled_kernel(value)


@functools.cache
def _compiled_kernel(function: Any) -> Any:
    import numba

    copy = _with_own_globals(function)
    _compile_callees(copy)
    *arguments, result = map(_numba_type, function.__annotations__.values())
    return numba.njit(result(*arguments), no_cpython_wrapper=True, **_KERNEL_OPTIONS)(copy)


@functools.cache
def _numba_type(annotation: Any) -> Any:
    import numba

    if isinstance(annotation, NewType):
        return numba.int64
    if hasattr(annotation, "layout"):
        return numba.from_dtype(annotation.layout())
    if hasattr(annotation, "_fields"):
        fields = map(_numba_type, typing.get_type_hints(annotation).values())
        return numba.types.BaseTuple.from_types(tuple(fields), annotation)
    simple = {int: numba.int64, float: numba.float64, bool: numba.boolean, None: numba.void}
    return numba.types.CPointer(numba.int32) if annotation is Pointer else simple[annotation]


@functools.cache
def _compiled_pointer() -> Any:
    from numba.extending import intrinsic

    @intrinsic
    def data_of(_: Any, array: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            return context.make_array(array)(context, builder, arguments[0]).data

        return _numba_type(Pointer)(array), generate

    return data_of


def _disk_cache(function: Callable[..., Any], before_compiling: Callable[[], None]) -> Any:
    """Return a Numba cache that reads from every cache folder, and writes where it can.

    Numba's own cache skips a folder that it cannot write to. It also watches only the function's
    own file, although the saved code includes the callees.
    """
    from numba.core import caching

    digest = _source_digest(Path(function.__code__.co_filename).parent)

    def cache_in(folder: Path) -> Any:
        locator: Any = types.SimpleNamespace(
            from_function=lambda *_: locator,
            get_cache_path=lambda: str(folder),
            ensure_cache_path=lambda: folder.mkdir(parents=True, exist_ok=True),
            get_source_stamp=lambda: digest,
            get_disambiguator=lambda: digest,
        )
        files = type("Files", (caching.CompileResultCacheImpl,), {"_locator_classes": [locator]})
        return type("Cache", (caching.FunctionCache,), {"_impl_class": files})(function)

    caches = {folder: cache_in(folder) for folder in _cache_folders()}

    class AnyFolder(caching.NullCache):
        def load_overload(self, *arguments: Any) -> Any:
            for folder, cache in caches.items():
                with contextlib.suppress(Exception):  # The file may be damaged or unreadable.
                    if (code := cache.load_overload(*arguments)) is not None:
                        _process.saved_in = folder
                        return code
            if getattr(_this_thread, "must_not_compile", False):
                raise _NotCached
            before_compiling()
            return None

        def save_overload(self, *arguments: Any) -> None:
            _process.saved_in = None
            for folder, cache in caches.items():
                with contextlib.suppress(Exception):  # The disk may be full or read-only.
                    cache.save_overload(*arguments)
                    _process.saved_in = folder
                    return

    return AnyFolder()


def _cache_folders() -> list[Path]:
    """Return where compiled code may be kept, in order of preference."""
    if stated := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(stated, "robust_repr")]
    user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    beside_source = Path(__file__).parent / "__pycache__" / "compiled"
    return [beside_source, user / "robust_repr" / "compiled"][: 1 + user.is_absolute()]


@functools.cache
def _source_digest(folder: Path) -> str:
    """Return a hash of the package's name and of the source that `folder`'s Numba code uses."""
    files = [*sorted(folder.glob("*.py")), Path(__file__), Path(__file__).with_name("codes.py")]
    source = b"".join(file.read_bytes() for file in files)
    return hashlib.sha256(__name__.encode() + source).hexdigest()[:16]


@functools.cache
def _has_numba() -> bool:
    return importlib.util.find_spec("numba") is not None
