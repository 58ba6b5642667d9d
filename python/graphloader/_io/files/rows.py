"""An array that is fetched in parts, so that it never has to fit in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..._store.texts import Texts

PART_BYTES = 16 << 20


class Part(NamedTuple):
    length: int
    fetch: Callable[[], np.ndarray]


@dataclass(frozen=True)
class Rows:
    dtype: np.dtype
    row_shape: tuple[int, ...]
    parts: list[Part]
    categories: Texts | None = None  # For a column of text: what each code stands for.
    # For lists of unequal length: their items. A row is then its start and stop among those.
    items: Rows | None = None

    @classmethod
    def sliced(
        cls, length: int, fetch: Callable[[slice], np.ndarray], categories: Texts | None = None
    ) -> Rows:
        """The rows that `fetch` returns for any slice."""
        empty = fetch(slice(0, 0))
        step = max(PART_BYTES // max(empty.itemsize * int(np.prod(empty.shape[1:])), 1), 1)
        cuts = [slice(start, min(start + step, length)) for start in range(0, length, step)]
        parts = [Part(cut.stop - cut.start, partial(fetch, cut)) for cut in cuts]
        return cls(empty.dtype.newbyteorder("="), empty.shape[1:], parts, categories)

    @classmethod
    def of(cls, array: np.ndarray) -> Rows:
        return cls.sliced(len(array), array.__getitem__)

    @classmethod
    def stacked(cls, columns: Sequence[Rows]) -> Rows:
        """One float32 matrix from columns that are cut alike."""

        def stack(parts: Sequence[Part]) -> np.ndarray:
            arrays = [part.fetch().reshape(part.length, -1) for part in parts]
            return np.concatenate(arrays, axis=1, dtype=np.float32, casting="unsafe")

        width = sum(int(np.prod(column.row_shape)) for column in columns)
        groups = zip(*(column.parts for column in columns), strict=True)
        parts = [Part(group[0].length, partial(stack, group)) for group in groups]
        return cls(np.dtype(np.float32), (width,), parts)

    def __len__(self) -> int:
        return sum(part.length for part in self.parts)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.fetch, self.parts)

    def fetch(self, part: Part) -> np.ndarray:
        return np.ascontiguousarray(part.fetch(), self.dtype)

    def __add__(self, other: Rows) -> Rows:
        assert self.items is other.items
        return replace(self, parts=self.parts + other.parts)

    def whole(self) -> np.ndarray:
        return self.copy_to(np.empty((len(self), *self.row_shape), self.dtype))

    def copy_to(self, target: np.ndarray) -> np.ndarray:
        for start, part in zip(self.starts(), self.parts, strict=True):
            target[start : start + part.length] = part.fetch()
        return target

    def flattened(self) -> tuple[Rows, np.ndarray | None]:
        """The values and, for lists, the offsets of the rows among them."""
        if self.items is None:
            return self, None
        offsets, in_order = np.zeros(len(self) + 1, np.int64), True
        for at, spans in zip(self.starts(), self, strict=True):
            stops = offsets[at + 1 : at + 1 + len(spans)]
            stops[:] = offsets[at] + np.cumsum(spans[:, 1] - spans[:, 0])
            in_order = in_order and np.array_equal(stops, spans[:, 1])
        if in_order and offsets[-1] == len(self.items):
            return self.items, offsets
        items = self.items.whole()

        def fetch(part: Part, bounds: np.ndarray) -> np.ndarray:
            shifts = np.repeat(part.fetch()[:, 0] - bounds[:-1], np.diff(bounds))
            return np.asarray(items[shifts + np.arange(bounds[0], bounds[-1])])

        parts = []
        for at, part in zip(self.starts(), self.parts, strict=True):
            bounds = offsets[at : at + part.length + 1]
            parts.append(Part(int(bounds[-1] - bounds[0]), partial(fetch, part, bounds)))
        return replace(self.items, parts=parts), offsets

    def starts(self) -> list[int]:
        return list(accumulate((part.length for part in self.parts), initial=0))[:-1]

    def mapped(self, function: Callable[[np.ndarray], np.ndarray], dtype: np.dtype) -> Rows:
        def fetch(part: Part) -> np.ndarray:
            return function(part.fetch())

        parts = [Part(part.length, partial(fetch, part)) for part in self.parts]
        return replace(self, dtype=dtype, parts=parts)

    def without(self, positions: np.ndarray) -> Rows:
        """Leaves out the rows at sorted `positions`."""

        def fetch(part: Part, dropped: np.ndarray) -> np.ndarray:
            return np.delete(part.fetch(), dropped, axis=0)

        parts = []
        for start, part in zip(self.starts(), self.parts, strict=True):
            low, high = np.searchsorted(positions, [start, start + part.length])
            kept = partial(fetch, part, positions[low:high] - start) if high > low else part.fetch
            parts.append(Part(part.length - int(high - low), kept))
        return replace(self, parts=parts)

    def regrouped(self, length: int) -> Rows:
        """Joins neighbouring parts into parts of about `length` rows."""
        groups: list[list[Part]] = []
        filled = length
        for part in self.parts:
            if filled >= length:
                groups.append([])
                filled = 0
            groups[-1].append(part)
            filled += part.length
        joined = [replace(self, parts=group) for group in groups]
        return replace(self, parts=[Part(len(rows), rows.whole) for rows in joined])
