"""A column of data on its way from decoded batches to the rows of a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._store.texts import Texts
from .cells import is_list, is_text
from .numbering import Piece, encode
from .rows import Part, Rows
from .work import Work

_INT64 = np.dtype(np.int64)
_SPANS = (_INT64, (2,))


@dataclass(frozen=True)
class Stretch:
    """Decoded cells that were set aside. Cells that are all missing have the type null."""

    length: int
    kind: pa.DataType
    nulls: int
    fetch: Callable[[], pa.Array]
    items: Stretch | None = None  # Of lists.

    @classmethod
    def keep(cls, cells: pa.Array, work: Work) -> Stretch:
        fetch, items = work.keep(cells), None
        if is_list(cells.type):
            flat = cells.flatten()
            items = cls(len(flat), flat.type, flat.null_count, lambda: fetch().flatten())
        return cls(len(cells), cells.type, cells.null_count, fetch, items)

    @classmethod
    def missing(cls, length: int) -> Stretch:
        return cls(length, pa.null(), length, partial(pa.nulls, length))


def as_rows(stretches: list[Stretch], work: Work) -> Rows:
    """A missing number is NaN, a time NaT, a category -1, and a missing list is empty."""
    kinds = [stretch.kind for stretch in stretches if stretch.length]
    if any(map(is_list, kinds)):
        return _lists(stretches, work)
    if any(map(is_text, kinds)):
        return _categories(stretches, work)
    if any(map(pa.types.is_timestamp, kinds)):
        kind = pa.timestamp("ns")
        parts = [Part(s.length, partial(_values, s, kind)) for s in stretches]
        return Rows(np.dtype("datetime64[ns]"), (), parts)
    kinds = kinds or [stretch.kind for stretch in stretches]
    dtypes = {np.asarray(pa.array([], _or_float(kind))).dtype for kind in kinds}
    parts = [Part(s.length, partial(_values, s, _or_float(s.kind))) for s in stretches]
    return Rows(np.result_type(*dtypes), (), parts)


def _or_float(kind: pa.DataType) -> pa.DataType:
    return pa.float64() if pa.types.is_null(kind) else kind


def _values(stretch: Stretch, kind: pa.DataType) -> np.ndarray:
    return np.asarray(stretch.fetch().cast(kind))


def _categories(stretches: list[Stretch], work: Work) -> Rows:
    def present(stretch: Stretch) -> pa.Array:
        return stretch.fetch().drop_null()

    pieces = [
        Piece(s.length - s.nulls, s.kind, partial(present, s), (0, 0))
        for s in stretches
        if s.nulls < s.length
    ]
    names, coded = Texts._of([]), iter(list[Part]())
    if pieces:
        names, (rows,) = encode([pieces], work)
        coded = iter(rows.parts)

    def with_gaps(stretch: Stretch, part: Part | None) -> np.ndarray:
        if part and not stretch.nulls:
            return part.fetch()
        codes = np.full(stretch.length, -1)
        if part:
            codes[np.asarray(stretch.fetch().is_valid())] = part.fetch()
        return codes

    parts = [
        Part(s.length, partial(with_gaps, s, next(coded) if s.nulls < s.length else None))
        for s in stretches
    ]
    return Rows(_INT64, (), parts, names)


def _lists(stretches: list[Stretch], work: Work) -> Rows:
    items = as_rows([stretch.items or Stretch.missing(0) for stretch in stretches], work)
    widths = {getattr(stretch.kind, "list_size", None) for stretch in stretches}
    if len(widths) == 1 and (width := widths.pop()):

        def matrix(part: Part) -> np.ndarray:
            return part.fetch().reshape(-1, width)

        parts = [Part(part.length // width, partial(matrix, part)) for part in items.parts]
        return Rows(items.dtype, (width,), parts)

    def spans(stretch: Stretch, first: int) -> np.ndarray:
        lengths = np.zeros(stretch.length, np.int64)
        if stretch.items:
            lengths[:] = np.asarray(pc.list_value_length(stretch.fetch()))
        stops = first + lengths.cumsum()
        return np.stack([stops - lengths, stops], 1)

    firsts = accumulate((part.length for part in items.parts), initial=0)
    parts = [
        Part(s.length, partial(spans, s, at)) for s, at in zip(stretches, firsts, strict=False)
    ]
    return Rows(*_SPANS, parts, items.categories, items)
