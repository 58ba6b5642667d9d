"""NumPy memory maps, which are borrowed, and reach other processes by path."""

import mmap
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._base.native import VECTOR


@dataclass(frozen=True)
class FileView:
    """Where an array lies in a file."""

    path: str
    file_offset: int
    file_bytes: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: Any

    def open(self) -> Any:
        """Maps it so that a write is private, where one to a read-only map would be fatal."""
        with open(self.path, "rb") as file:
            pages = _core.Array.map(
                file.fileno(), self.file_offset, _core.DType.uint8, self.file_bytes, VECTOR
            )
        return np.ndarray(self.shape, self.dtype, pages, self.offset, self.strides)


def root_map(value: Any) -> Any:
    """The writable memory map of which `value` is a view, or None. A read-only one is safe to
    borrow only through its `file_view`.
    """
    root = _root(value)
    return root if root is not None and root.flags.writeable else None


def _root(value: Any) -> Any:
    while isinstance(value, np.ndarray):
        if isinstance(value.base, mmap.mmap):
            return value
        value = value.base
    return None


def file_view(array: Any) -> FileView | None:
    """Where `array` lies, if a named file is sure to hold the same bytes."""
    root = _root(array)
    if not isinstance(root, np.memmap) or root.filename is None or root.mode == "c":
        return None
    offset = array.ctypes.data - root.ctypes.data
    return FileView(
        str(root.filename),
        root.offset,
        root.nbytes,
        offset,
        array.shape,
        array.strides,
        array.dtype,
    )
