"""Pickles native arrays: by value, or for a new process through one shared copy."""

import copyreg
import ctypes
import os
import weakref
from multiprocessing.reduction import DupFd, ForkingPickler
from typing import Any

import numpy as np

from .. import _core

# Smaller arrays are not worth one of the descriptors that a process may be sent.
_LEAST_SHARED_BYTES = 1 << 20
_COMPARED_AT_ONCE = 1 << 20
_CLOEXEC = 1


class _SharedCopy:
    """An array's bytes in a file that is never written again, since other processes map it."""

    def __init__(self, array: _core.Array) -> None:
        # Unlike /dev/shm, such a file has no size limit of its own and no name to leak.
        # Conda's Pythons lack `os.memfd_create`.
        self.descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"graphloader", _CLOEXEC)
        if self.descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        weakref.finalize(self, os.close, self.descriptor)
        with open(self.descriptor, "wb", closefd=False) as file:
            file.write(memoryview(array))

    def equals(self, array: _core.Array) -> bool:
        data, step = np.frombuffer(array, np.uint8), _COMPARED_AT_ONCE
        return all(
            os.pread(self.descriptor, step, start) == data[start : start + step].tobytes()
            for start in range(0, len(data), step)
        )


_copies: weakref.WeakKeyDictionary[_core.Array, _SharedCopy] = weakref.WeakKeyDictionary()


def _layout(array: _core.Array) -> tuple[str, int, int]:
    return array.dtype.name, array.rows, array.cols


def _from_bytes(data: bytes, dtype: str, rows: int, cols: int) -> _core.Array:
    array = _core.Array.empty(_core.DType.__members__[dtype], rows, cols)
    memoryview(array)[:] = data
    return array


def _from_file(handle: Any, dtype: str, rows: int, cols: int) -> _core.Array:
    descriptor = handle.detach()
    try:
        return _core.Array.map(descriptor, 0, _core.DType.__members__[dtype], rows, cols)
    finally:
        os.close(descriptor)


def _by_value(array: _core.Array) -> Any:
    return (
        (_from_bytes, (bytes(memoryview(array)), *_layout(array))) if array else (_core.Array, ())
    )


def _by_file(array: _core.Array) -> Any:
    if array.nbytes < _LEAST_SHARED_BYTES:
        return _by_value(array)
    copy = _copies.get(array)
    if copy is None or not copy.equals(array):
        copy = _copies[array] = _SharedCopy(array)
    return _from_file, (DupFd(copy.descriptor), *_layout(array))


def register() -> None:
    copyreg.pickle(_core.Array, _by_value)
    ForkingPickler.register(_core.Array, _by_file)
