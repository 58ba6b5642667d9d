"""Numbers the distinct ids of a node type in sorted order, with memory that follows the nodes.

Integers in a narrow range go through a bit set. Text and scattered integers are hashed.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from ... import _core
from ..._store.texts import Texts
from .cells import buffers, is_text
from .rows import Part, Rows
from .work import Work

BYTES_PER_NODE = 32  # What building a graph holds for each node, at most.
_MAX_SPAN = 2**30 - 1  # Its set then takes at most 512 MB.


@dataclass(frozen=True)
class Piece:
    """A stretch of a column that was set aside."""

    length: int
    kind: pa.DataType
    fetch: Callable[[], pa.Array]
    bounds: tuple[int, int]  # The least and greatest value, if they are integers.
    coder: Coder | None = None  # If set, the values are its codes for text.

    @classmethod
    def keep(cls, values: pa.Array, work: Work) -> Piece:
        bounds = (0, 0)
        if pa.types.is_integer(values.type):
            bounds = (int(np.asarray(values).min()), int(np.asarray(values).max()))
        return cls(len(values), values.type, work.keep(values), bounds)

    def numbers(self) -> np.ndarray:
        return np.asarray(self.fetch())


class Coder:
    """Gives each distinct value a code, which takes far less room to set aside than text does.

    Any thread may call `keep`. Codes then follow no order, so only their ranks may be shown.
    """

    def __init__(self) -> None:
        self._dictionary, self._lock = _core.Dictionary(), threading.Lock()

    def keep(self, values: pa.Array, work: Work) -> Piece:
        """Takes text, or int64 at eight bytes each, but never both."""
        if is_text(values.type):
            strings = buffers(values.cast(pa.large_string()))
        else:
            strings = np.arange(0, 8 * len(values) + 1, 8), np.asarray(values).view(np.uint8)
        with self._lock:
            codes = self._dictionary.encode(*strings)
        return replace(Piece.keep(pa.array(codes), work), kind=values.type, coder=self)

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """The offsets and the bytes of the values, by code. It frees its large table."""
        strings = self._dictionary.strings()
        del self._dictionary
        return strings


Columns = Sequence[Sequence[Piece]]


def narrowed(numbers: np.ndarray, low: int, high: int) -> np.ndarray:
    """The same numbers in fewer bytes, to spare memory and disk."""
    for dtype in (np.uint16, np.int32):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return numbers.astype(dtype, copy=False)
    return numbers


def id_dtype(count: int) -> np.dtype:
    return np.dtype(np.int32 if count < 2**31 else np.int64)


def max_nodes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // BYTES_PER_NODE


def check_num_nodes(count: int, cause: str) -> None:
    if count > max_nodes():
        raise ValueError(
            f"{count} nodes are past this machine's limit of {max_nodes()}, at "
            f"{BYTES_PER_NODE} bytes of memory each; {cause}"
        )


def bounds(columns: Columns) -> tuple[int, int]:
    pieces = [piece for column in columns for piece in column]
    low = min((piece.bounds[0] for piece in pieces), default=0)
    return low, max((piece.bounds[1] for piece in pieces), default=-1)


def shifted(columns: Columns, first_id: int, count: int) -> list[Rows]:
    """Numbers ids that are known to run from `first_id`."""
    dtype = id_dtype(count)

    def fetch(piece: Piece) -> np.ndarray:
        return _minus(piece.numbers(), first_id).astype(dtype, copy=False)

    return [Rows(dtype, (), [Part(p.length, partial(fetch, p)) for p in c]) for c in columns]


def _minus(numbers: np.ndarray, low: int) -> np.ndarray:
    return np.subtract(numbers, low, dtype=np.int64) if low else numbers


def number_distinct(columns: Columns, work: Work) -> tuple[np.ndarray | Texts, list[Rows]]:
    """Returns the sorted distinct ids, and each column as positions in them."""
    pieces = [piece for column in columns for piece in column]
    low, high = bounds(columns)
    span, total = high - low + 1, sum(piece.length for piece in pieces)
    if any(is_text(piece.kind) for piece in pieces):
        return encode(columns, work)
    if span > min(max(64 * total, 1 << 20), _MAX_SPAN):
        distinct, rows = _hash(columns, False, work)
        return np.array(distinct), rows

    base = 0 if 0 <= low <= span else low
    seen = _core.RankedSet(high + 1 - base)
    offsets = shifted(columns, base, high + 1 - base)
    parts = [part for rows in offsets for part in rows.parts]
    list(work.stage("numbering", lambda part: seen.insert(part.fetch()), parts))
    ids = np.add(seen.finish(), base, dtype=np.int64)
    if len(ids) == span:
        return ids, shifted(columns, low, span)
    return ids, [rows.mapped(seen.rank, rows.dtype) for rows in offsets]


def encode(columns: Columns, work: Work) -> tuple[Texts, list[Rows]]:
    """`number_distinct` for text."""
    distinct, rows = _hash(columns, True, work)
    return Texts(*buffers(distinct)), rows


def to_arrow(ids: np.ndarray | Texts) -> pa.Array:
    if not isinstance(ids, Texts):
        return pa.array(ids)
    offsets, data = ids._arrays()
    result = pa.LargeStringArray.from_buffers(len(ids), pa.py_buffer(offsets), pa.py_buffer(data))
    try:
        result.validate(full=True)
    except pa.ArrowInvalid:
        raise ids._damaged("some text is not UTF-8") from None
    return result


def _hash(columns: Columns, as_text: bool, work: Work) -> tuple[pa.Array, list[Rows]]:
    """Codes the values that have no code yet, then ranks the codes."""
    pieces = [piece for column in columns for piece in column]
    (coder,) = {piece.coder for piece in pieces if piece.coder} or {Coder()}
    kind = pa.large_string() if as_text else pa.int64()

    def code(piece: Piece) -> Piece:
        return piece if piece.coder else coder.keep(piece.fetch().cast(kind), work)

    coded = iter(list(work.stage("numbering", code, pieces)))
    offsets, data = coder.finish()
    known = to_arrow(Texts(offsets, data) if as_text else data.view(np.int64))

    order = _core.order_of_strings(offsets, data) if as_text else np.argsort(data.view(np.int64))
    rank = np.empty(len(known), np.int32)
    rank[order] = np.arange(len(known), dtype=np.int32)
    rows = shifted([[next(coded) for _ in column] for column in columns], 0, len(known))
    return known.take(order), [
        some.mapped(partial(_core.look_up, rank), rank.dtype) for some in rows
    ]
