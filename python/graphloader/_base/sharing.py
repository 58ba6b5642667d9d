"""Pickles native arrays: by value, or for a new process through one shared copy."""

import copyreg
import os
import weakref
from multiprocessing.reduction import DupFd, ForkingPickler
from typing import Any

from .. import _core

# Smaller arrays are not worth one of the descriptors that a process may be sent.
_LEAST_SHARED_BYTES = 1 << 20

_files: weakref.WeakKeyDictionary[_core.Array, int] = weakref.WeakKeyDictionary()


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
    if array not in _files:
        # Unlike /dev/shm, such a file has no size limit of its own and no name to leak.
        _files[array] = os.memfd_create("graphloader")
        weakref.finalize(array, os.close, _files[array])
    # Written each time, since a table may have changed.
    with open(_files[array], "wb", closefd=False) as file:
        file.seek(0)
        file.write(memoryview(array))
    return _from_file, (DupFd(_files[array]), *_layout(array))


def register() -> None:
    copyreg.pickle(_core.Array, _by_value)
    ForkingPickler.register(_core.Array, _by_file)
