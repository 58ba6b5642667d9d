"""Opens a file as bytes, undoing the compression that its name declares."""

from __future__ import annotations

import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_DAMAGE = (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in (*_ARROW_CODECS, ".xz", ".zip")


def inner_suffix(path: Path) -> str:
    """The suffix under that of the compression."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yields the decompressed stream and the file under it, whose position shows progress."""
    suffix = path.suffix.lower()
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        stream: Any = file
        if suffix in _ARROW_CODECS:
            stream = stack.enter_context(pa.input_stream(file, compression=_ARROW_CODECS[suffix]))
        elif suffix == ".xz":
            stream = stack.enter_context(lzma.open(file))
        elif suffix == ".zip":
            with naming_damage(path):
                archive = stack.enter_context(zipfile.ZipFile(file))
            stream = stack.enter_context(archive.open(_only_member(path, archive)))
        yield stream, file


def _only_member(path: Path, archive: zipfile.ZipFile) -> str:
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise ValueError(f"{path} holds {len(names)} files, {names[:5]}; unpack it and name one")
    return names[0]


@contextmanager
def naming_damage(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Turns a decoder's complaint into an error that names the file."""
    caught: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except caught as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise ValueError(f"{path} is cut short, damaged or misnamed: {error}") from error


def unpacked(stream: IO[bytes], folder: Path | None) -> IO[bytes]:
    """Copies a stream to a nameless file in `folder`, for formats that are read out of order."""
    copy = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    shutil.copyfileobj(stream, copy, 1 << 20)
    copy.seek(0)
    return copy
