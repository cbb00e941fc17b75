"""Named numbers and arrays in one block of memory, which compiled code receives as one pointer."""

import contextlib
import functools
import mmap
import types
from typing import Any, TypeVar

import numpy as np

R = TypeVar("R", bound="Record")


def field(dtype: str, *shape: int) -> Any:
    """Declare a field of a `Record`: an array of this shape, or without a shape one number."""
    return np.dtype((dtype, shape))


def nested(record: type[R]) -> R:
    """Declare a field of a `Record` that is another record."""
    return record.layout()  # type: ignore[return-value]


class Record:
    """A block of memory whose fields are declared with `field` and `nested`. All start as zero.

    Compiled code does not check bounds, so each array is as large as it could ever need to be.
    That costs nothing, because a page takes memory only once it is written.
    """

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, self.layout().itemsize, access=mmap.ACCESS_COPY)
        self._block = np.frombuffer(self._memory, self.layout())
        vars(self).update(vars(_fields_of(self._block, as_memoryviews=False)))

    def __setattr__(self, name: str, value: Any) -> None:
        declared = getattr(type(self), name, None)
        if isinstance(declared, np.dtype):
            self._block[name] = value
        if not (isinstance(declared, np.dtype) and declared.shape):
            vars(self)[name] = value

    @classmethod
    @functools.cache
    def layout(cls) -> np.dtype:
        """Return the fields as one NumPy type."""
        fields = [item for item in vars(cls).items() if isinstance(item[1], np.dtype)]
        return np.dtype(fields, align=True)

    def use_huge_pages(self, first: np.ndarray, last: np.ndarray) -> None:
        """Ask Linux for huge memory pages for the fields from `first` to `last`, for speed."""
        start = first.ctypes.data - self._block.ctypes.data
        end = last.ctypes.data - self._block.ctypes.data + last.nbytes
        start -= start % mmap.PAGESIZE
        with contextlib.suppress(AttributeError, OSError):
            self._memory.madvise(mmap.MADV_HUGEPAGE, start, end - start)

    def boxed(self, compiled: bool) -> Any:
        """Return a sequence of this one record, which Numba unpacks faster than a bare record."""
        return self._block if compiled else [self.view()]

    def view(self) -> Any:
        """Return the fields with arrays as `memoryview`s, which plain Python indexes fastest."""
        return _fields_of(self._block, as_memoryviews=True)


def empty_block(record: type[Record]) -> np.ndarray:
    """Return an array of one record of this type, filled with zeros."""
    memory = mmap.mmap(-1, record.layout().itemsize, access=mmap.ACCESS_COPY)
    return np.frombuffer(memory, record.layout())


def _fields_of(block: np.ndarray, as_memoryviews: bool) -> types.SimpleNamespace:
    fields: dict[str, Any] = {}
    for name in block.dtype.names or ():
        values = block[name]
        if values.dtype.names:
            fields[name] = _fields_of(values, as_memoryviews)
        elif values.ndim == 1:
            fields[name] = values.item()
        else:
            fields[name] = values[0].data if as_memoryviews else values[0]
    return types.SimpleNamespace(**fields)
