"""Writes a store so that a kill or a full disk at any moment leaves the old one whole.

New arrays get new names, beside the old ones. Once they are on disk, one rename replaces the
manifest, and only then are the files that it no longer names deleted.
"""

from __future__ import annotations

import fcntl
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


class Writer(ExitStack):
    """Holds a folder's lock. Leaving it without `commit` removes all that it wrote."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        super().__init__()
        self.folder = Path(folder).expanduser()
        self._id = secrets.token_hex(8)
        self._count = 0
        self._descriptors: list[int] = []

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
            keep = {array.file for array in manifest.read(self.folder).arrays()}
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
        name, descriptor = self.create()
        offset = crc = 0
        for part in map(as_bytes, parts):
            for start in range(0, len(part), _WRITE_BYTES):
                data = part[start : start + _WRITE_BYTES]
                write_at(descriptor, data, offset)
                start_writeback(descriptor, offset, len(data))
                crc, offset = zlib.crc32(data, crc), offset + len(data)
        array = self.seal((name, descriptor), dtype, shape, crc)
        if offset != array.size:
            raise RuntimeError(f"an array of shape {shape} changed size while it was saved")
        return array

    def add_text(self, texts: Texts | None) -> Text | None:
        if texts is None:
            return None
        return Text(*(self.add(a.dtype.name, a.shape, [a]) for a in texts._arrays()))

    def add_ids(self, ids: np.ndarray | Texts | None) -> tuple[Array | None, Text | None]:
        if isinstance(ids, np.ndarray):
            return self.add("int64", ids.shape, [np.ascontiguousarray(ids, np.int64)]), None
        return None, self.add_text(ids)

    def commit(self, nodes: list[NodeSet], edges: list[EdgeSet]) -> None:
        content = Manifest(self._id, nodes, edges).encode()
        if len(content) > manifest.MAX_BYTES:
            raise ValueError(f"the graph's names and types take over {manifest.MAX_BYTES} bytes")
        name, descriptor = self.create(f"{self._id}.tmp")
        write_at(descriptor, content, 0)
        self._finish(descriptor)
        os.fsync(self._directory)
        os.replace(self.folder / name, self.folder / manifest.NAME)
        os.fsync(self._directory)


def start_writeback(descriptor: int, offset: int, size: int) -> None:
    """Has the disk work while we do. Linux starts writing dirty pages on this advice."""
    with suppress(OSError):
        os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_DONTNEED)
