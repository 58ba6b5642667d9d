"""NumPy memory maps, which are borrowed, and reach other processes by path.

A path may come to hold another file, so it is trusted only while it leads to the mapped one.
"""

import fcntl
import mmap
import os
import warnings
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _core
from .._base.native import VECTOR

_FS_IOC_GETVERSION = 0x80087601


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
    #: In a pickle: the file's `_file_id`, and a checksum of bytes from all over it.
    identity: tuple[bytes, int] | None = None

    def _map(self) -> tuple[bytes, _core.Array]:
        """A write to these pages is private, where one to a read-only map would be fatal."""
        with open(self.path, "rb") as file:
            descriptor, bytewise = file.fileno(), _core.DType.uint8
            pages = _core.Array.map(descriptor, self.file_offset, bytewise, self.file_bytes, VECTOR)
            return _file_id(descriptor), pages

    def _array(self, pages: _core.Array) -> Any:
        return np.ndarray(self.shape, self.dtype, pages, self.offset, self.strides)

    def _map_again(self, address: int) -> tuple[bytes, _core.Array] | None:
        """None unless the path still leads to the file that is mapped at `address`."""
        try:
            file_id, pages = self._map()
        except (OSError, ValueError):  # It is gone, or shorter.
            return None
        ours, theirs = _files_at(pages.address, address)
        return (file_id, pages) if self.file_bytes and ours == theirs else None

    def private_twin(self, array: Any) -> Any:
        """`array`, mapped so that it may be written to; or None if its path no longer holds it."""
        found = self._map_again(array.ctypes.data)
        return found and self._array(found[1])

    def for_pickle(self, address: int) -> "FileView | None":
        """None if the file at the path has other bytes than the array at `address`."""
        found = self._map_again(address)
        if not found or has_private_pages(address - self.offset, self.file_bytes):
            return None
        return replace(self, identity=(found[0], _spot_check(found[1])))

    def open(self) -> Any:
        """For a pickle. A copy of the file will do, as on another machine."""
        file_id, pages = self._map()
        if self.identity and file_id != self.identity[0]:
            problem = f"{self.path} is another file than when this table was pickled"
            if _spot_check(pages) != self.identity[1]:
                raise ValueError(f"{problem}; put that one back")
            warnings.warn(f"{problem}; it is taken for a copy, as 64 pages agree", stacklevel=2)
        return self._array(pages)


def _file_id(descriptor: int) -> bytes:
    """A file system that gives a deleted file's inode to a new one counts its generations."""
    generation = b""
    with suppress(OSError):
        generation = fcntl.ioctl(descriptor, _FS_IOC_GETVERSION, bytes(8))
    return os.fstat(descriptor).st_ino.to_bytes(8, "little") + generation


def _spot_check(pages: _core.Array) -> int:
    data = memoryview(pages)
    starts = range(0, len(data), max(len(data) // 64, 4096))
    return zlib.crc32(b"".join(data[start : start + 4096] for start in starts))


def _files_at(*addresses: int) -> list[list[bytes] | None]:
    """The device and the inode of what is mapped at each address."""
    found: list[list[bytes] | None] = [None] * len(addresses)
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            span, _, _, *file = line.split()[:5]
            start, end = (int(bound, 16) for bound in span.split(b"-"))
            for place, address in enumerate(addresses):
                if start <= address < end:
                    found[place] = file
    return found


def has_private_pages(address: int, size: int) -> bool:
    """Whether a page of a mapping was written to, and so is no longer the file's."""
    first, end = address // mmap.PAGESIZE, -(-(address + size) // mmap.PAGESIZE)
    try:
        with open("/proc/self/pagemap", "rb", buffering=0) as pages:
            for start in range(first, end, 1 << 16):
                entries = os.pread(pages.fileno(), 8 * min(end - start, 1 << 16), 8 * start)
                # The top three bits: in memory, in swap, and belonging to a file.
                bits = np.frombuffer(entries, np.uint64) >> np.uint64(61)
                if np.isin(bits, (0b100, 0b010)).any():
                    return True
    except OSError:
        return True
    return False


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
    """Where `array` lay when it was mapped, if that was in a named file."""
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
