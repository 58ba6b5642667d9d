"""A list of strings held as two plain arrays, so that it can be mapped from a file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .manifest import check_offsets, damaged


class Texts:
    """Strings by position, such as the original ids of nodes.

    An integer index gives a `str`. A tensor, array, list, mask or slice gives a NumPy array of
    `str` objects.
    """

    #: The store that they are mapped from. Its bytes are checked as they are used.
    _store: Path | None = None

    def __init__(self, offsets: np.ndarray, data: np.ndarray) -> None:
        self._offsets = offsets
        self._data = data

    @classmethod
    def _of(cls, strings: Iterable[str]) -> Texts:
        encoded = [string.encode() for string in strings]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return cls(offsets, np.frombuffer(b"".join(encoded), np.uint8))

    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        if self._store is not None:
            check_offsets(self._store, self._offsets, len(self._data))
        return self._offsets, self._data

    def _damaged(self, problem: str) -> ValueError:
        return ValueError(problem) if self._store is None else damaged(self._store, problem)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        if hasattr(index, "detach"):
            index = index.detach().cpu().numpy()
        starts, stops = np.asarray(self._offsets[:-1][index]), np.asarray(self._offsets[1:][index])
        if ((starts < 0) | (starts > stops) | (stops > len(self._data))).any():
            raise self._damaged("the offsets of some text are out of order")
        data = self._data.data
        strings = np.empty(starts.size, object)
        bounds = zip(starts.ravel().tolist(), stops.ravel().tolist(), strict=True)
        try:
            strings[:] = [str(data[start:stop], "utf-8") for start, stop in bounds]
        except UnicodeDecodeError:
            raise self._damaged("some text is not UTF-8") from None
        return strings.reshape(starts.shape)[()]

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), 4096):
            yield from self[start : start + 4096]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __eq__(self, other: object) -> Any:
        return self[:] == (other[:] if isinstance(other, Texts) else other)

    def tolist(self) -> list[str]:
        """All the strings."""
        return list(self)

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self[:6])) + (", ..." if len(self) > 6 else "")
        return f"Texts([{shown}], length={len(self)})"


def category_key(side: str, type_name: object, table: str) -> tuple[Any, ...]:
    """The key in `Graph.categories` that spells out `graph.<side>[type_name][table]`."""
    return (side, table) if type_name is None else (side, type_name, table)
