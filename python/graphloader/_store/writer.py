"""Writes a store so that a kill or a full disk at any moment leaves the old one whole.

New arrays get new names, beside the old ones. Once they are on disk, one rename replaces the
manifest, and only then are the files that it no longer names deleted.
"""

from __future__ import annotations

import fcntl
import math
import os
import re
import secrets
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from . import manifest
from .manifest import Array, EdgeSet, Manifest, NodeSet, Text
from .positional import as_bytes, write_at
from .texts import Texts

_OWN_FILE = re.compile(rf"{manifest.ARRAY_FILE.pattern}|[0-9a-f]{{16}}\.tmp")
_WRITE_BYTES = 16 << 20
# Each file costs a wait for the disk, so past this many, small arrays share one.
_MANY_FILES = 256


class Writer(ExitStack):
    """Holds a folder's lock. Leaving it without `commit` removes all that it wrote."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        super().__init__()
        self.folder = Path(folder).expanduser()
        self._id = secrets.token_hex(8)
        self._count = 0
        self._descriptors: list[int] = []
        self._pack: tuple[str, int] | None = None
        self._packed_bytes = 0
        self._committed: Manifest | None = None

    def __enter__(self) -> Writer:
        is_new = not self.folder.exists()
        if not is_new and not self.folder.is_dir():
            raise NotADirectoryError(f"{self.folder} is a file; a store needs a folder")
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            self._directory = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, self._directory)
            try:
                fcntl.flock(self._directory, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BlockingIOError(f"another save to {self.folder} is under way") from None
            except OSError:
                pass  # Network file systems do not lock folders.
            self._refuse_foreign_folder()
            self._remove_unnamed_files()  # What a killed save left may be filling the disk.
            self.push(stack.pop_all())
        self.callback(self._clean_up, is_new)
        return self

    def _refuse_foreign_folder(self) -> None:
        names = [name for name in os.listdir(self.folder) if name != "lost+found"]
        own = [name for name in names if _OWN_FILE.fullmatch(name)]
        if len(own) < len(names) and not (own and manifest.NAME in names):
            raise FileExistsError(
                f"{self.folder} holds other files and is not a store; name a new or empty folder"
            )

    def _remove_unnamed_files(self) -> None:
        """Goes by the manifest on disk, so it is right on either side of the rename."""
        try:
            keep = {
                array.file for array in (self._committed or manifest.read(self.folder)).arrays()
            }
        except FileNotFoundError:
            keep = set()
        except ValueError:  # Damaged or newer: its files stay until it is replaced.
            keep = {name for name in os.listdir(self.folder) if not name.startswith(self._id)}
        for name in os.listdir(self.folder):
            if _OWN_FILE.fullmatch(name) and name not in keep:
                os.unlink(self.folder / name)

    def _clean_up(self, is_new: bool) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())
        self._remove_unnamed_files()
        if is_new and not os.listdir(self.folder):
            self.folder.rmdir()

    def create(self, name: str | None = None) -> tuple[str, int]:
        """Returns the name and descriptor of a new file, which `seal` finishes."""
        self._count += 1
        name = name or f"{self._id}-{self._count - 1}.bin"
        descriptor = os.open(self.folder / name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
        self._descriptors.append(descriptor)
        return name, descriptor

    def _finish(self, descriptor: int) -> None:
        os.fsync(descriptor)
        self._descriptors.remove(descriptor)
        os.close(descriptor)

    def seal(self, file: tuple[str, int], dtype: str, shape: tuple[int, ...], crc: int) -> Array:
        """Finishes a file that the caller wrote."""
        self._finish(file[1])
        return Array(file[0], dtype, shape, crc)

    def add(self, dtype: str, shape: tuple[int, ...], parts: Iterable[np.ndarray]) -> Array:
        """Writes an array from contiguous parts, of which only the bytes count."""
        size = math.prod(shape) * manifest.ITEM_SIZES[dtype]
        if self._count >= _MANY_FILES and size <= manifest.PACKED_BYTES:
            return self._add_to_pack(dtype, shape, b"".join(map(as_bytes, parts)))
        name, descriptor = self.create()
        offset = crc = 0
        for part in map(as_bytes, parts):
            for start in range(0, len(part), _WRITE_BYTES):
                data = part[start : start + _WRITE_BYTES]
                write_at(descriptor, data, offset)
                start_writeback(descriptor, offset, len(data))
                crc, offset = zlib.crc32(data, crc), offset + len(data)
        return _of_size(self.seal((name, descriptor), dtype, shape, crc), offset)

    def _add_to_pack(self, dtype: str, shape: tuple[int, ...], data: bytes) -> Array:
        name, descriptor = self._pack = self._pack or self.create()
        start, self._packed_bytes = self._packed_bytes, self._packed_bytes + len(data)
        write_at(descriptor, data, start)
        return _of_size(Array(name, dtype, shape, zlib.crc32(data), start), len(data))

    def add_text(self, texts: Texts | None) -> Text | None:
        if texts is None:
            return None
        return Text(*(self.add(a.dtype.name, a.shape, [a]) for a in texts._arrays()))

    def add_ids(self, ids: np.ndarray | Texts | None) -> tuple[Array | None, Text | None]:
        if isinstance(ids, np.ndarray):
            return self.add("int64", ids.shape, [np.ascontiguousarray(ids, np.int64)]), None
        return None, self.add_text(ids)

    def commit(self, nodes: list[NodeSet], edges: list[EdgeSet], kept_id: str = "") -> None:
        """With the store's own `kept_id`, graphs that have it open stay valid."""
        described = Manifest(kept_id or self._id, nodes, edges)
        content = described.encode()
        if len(content) > manifest.MAX_BYTES:
            raise ValueError(f"the graph's names and types take over {manifest.MAX_BYTES} bytes")
        if self._pack:
            self._finish(self._pack[1])
        name, descriptor = self.create(f"{self._id}.tmp")
        write_at(descriptor, content, 0)
        self._finish(descriptor)
        os.fsync(self._directory)
        os.replace(self.folder / name, self.folder / manifest.NAME)
        self._committed = described
        os.fsync(self._directory)


def _of_size(array: Array, written: int) -> Array:
    if written != array.size:
        raise RuntimeError(f"an array of shape {array.shape} changed size while it was saved")
    return array


def start_writeback(descriptor: int, offset: int, size: int) -> None:
    """Has the disk work while we do. Linux starts writing dirty pages on this advice."""
    with suppress(OSError):
        os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_DONTNEED)
