"""Finds the row that each reference names.

Keys that count up need no index. Integers in a narrow range get an array, the rest a hash table.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ... import _core
from ..._store.texts import Texts
from ..files import cells, ids, values
from ..files.numbering import Piece, narrowed

NULL, DANGLING = -1, -2

_MOST_KEYS = 2**31 - 1
_WHOLE = r"^-?\d{1,19}(\.0*)?$"


def decode_key(from_text: bool, column: pa.Array) -> pa.Array:
    """Integers if that changes no key, and otherwise strings."""
    decoded = decode_reference(from_text, column)
    is_missing = decoded.is_null()
    if cells.is_text(decoded.type):
        is_missing = pc.or_kleene(is_missing, pc.is_in(decoded, _spellings(from_text)))
    if is_missing.true_count:
        cells.refuse_any(is_missing, column, "is not a key; fill or remove the row")
    return decoded


def _spellings(from_text: bool) -> pa.Array:
    return values._MISSING_TEXT if from_text else pa.array([], pa.string())


def decode_reference(from_text: bool, column: pa.Array) -> pa.Array:
    """As `decode_key`, with nulls. Whether NA is one depends on the keys it refers to."""
    kind = column.type
    if pa.types.is_temporal(kind):  # As a calendar's table has. A day reads alike in every type.
        problem = "is finer than a microsecond; give such keys as integers"
        text = cells.convert(column, lambda part: part.cast(pa.timestamp("us")), problem)
        text = text.cast(pa.string())
        return pc.replace_substring(text, " 00:00:00.000000", "").cast(pa.large_string())
    if cells.is_text(kind):
        return _integers_or_text(column) if from_text else column.cast(pa.large_string())
    if kind == pa.uint64() and (pc.max(column).as_py() or 0) >= 2**63:
        return column.cast(pa.large_string())
    if pa.types.is_integer(kind) and not column.null_count:
        return _narrowed(column)
    if pa.types.is_null(kind):
        return column.cast(pa.int32())
    missing = column.is_null(nan_is_null=True)
    filled = pc.if_else(missing, pa.scalar(0).cast(kind, safe=False), column)
    return pc.if_else(missing, None, _narrowed(ids._typed_ids(filled, allow_text=False)))


def _narrowed(integers: pa.Array) -> pa.Array:
    numbers = np.asarray(integers)
    small = narrowed(numbers, int(numbers.min()), int(numbers.max()))
    return pa.array(small if small.itemsize < 8 else small.astype(np.int64, copy=False))


def _integers_or_text(column: pa.Array) -> pa.Array:
    present = values.without_missing(column, values._MISSING_TEXT)
    try:
        present[:64].cast(pa.int64())  # A failing cast costs an error for each cell.
        numbers = present.cast(pa.int64())
    except pa.ArrowInvalid:
        return column.cast(pa.large_string())
    if pc.all(pc.equal(numbers.cast(present.type), present), min_count=0).as_py():
        return decode_reference(False, numbers)
    return column.cast(pa.large_string())


def whole_keys(pieces: Sequence[Piece]) -> np.ndarray | Texts:
    if any(cells.is_text(piece.kind) for piece in pieces):
        return Texts(
            *cells.buffers(pa.concat_arrays([p.fetch().cast(pa.large_string()) for p in pieces]))
        )
    keys, at = np.empty(sum(piece.length for piece in pieces), np.int64), 0
    for piece in pieces:
        keys[at : at + piece.length] = piece.numbers()
        at += piece.length
    return keys


class Index:
    """The rows of a table's keys. `where` names their column. Any thread may call `rows_of`."""

    def __init__(self, keys: np.ndarray | Texts, where: str) -> None:
        self._count, self._are_text = len(keys), isinstance(keys, Texts)
        self._low, self._span = 0, len(keys)
        self._by_offset: np.ndarray | None = None
        self._hashed: _core.Dictionary | None = None
        self._lock = threading.Lock()
        if isinstance(keys, np.ndarray) and len(keys):
            self._low = int(keys.min())
            self._span = int(keys.max()) - self._low + 1
            if self._span == len(keys) and (keys[:-1] < keys[1:]).all():
                return
        if len(keys) > _MOST_KEYS:
            raise ValueError(f"{where} has {len(keys)} keys; at most {_MOST_KEYS} may be unordered")
        rows = np.arange(len(keys), dtype=np.int32)
        if isinstance(keys, np.ndarray) and self._span <= 8 * len(keys):
            self._by_offset = np.full(self._span, DANGLING, np.int32)
            offsets = keys - self._low
            self._by_offset[offsets] = rows
            found = self._by_offset[offsets]
        else:
            self._hashed = _core.Dictionary()
            found = self._hashed.encode(
                *(keys._arrays() if isinstance(keys, Texts) else _bytes(keys))
            )
        for row in np.flatnonzero(found != rows)[:1]:
            first, second = sorted([row, found[row]])
            raise ValueError(
                f"{where}: the key {keys[[row]].tolist()[0]!r} is in rows {first} and {second} "
                "(counting from 0); keep one of them, or name a column that tells the rows apart"
            )

    def __len__(self) -> int:
        return self._count

    def rows_of(self, references: pa.Array, from_text: bool) -> np.ndarray:
        """The row of each decoded reference, or NULL, or DANGLING."""
        if self._are_text:
            rows = self._hash(*cells.buffers(references.cast(pa.large_string())))
        elif cells.is_text(references.type):
            rows = self._rows_of_digits(references)
        else:
            rows = self._rows_of_integers(
                np.asarray(references.fill_null(0) if references.null_count else references)
            )
        if cells.is_text(references.type) and from_text:
            # A key such as NA is matched first, and only then taken for a null.
            is_null = np.asarray(values.without_missing(references).is_null())
            rows[is_null & (rows == DANGLING)] = NULL
        if references.null_count:
            rows[np.asarray(references.is_null())] = NULL
        return rows

    def _hash(self, offsets: np.ndarray, data: np.ndarray) -> np.ndarray:
        assert self._hashed is not None
        with self._lock:
            rows: np.ndarray = self._hashed.encode(offsets, data)
        rows[rows >= self._count] = DANGLING
        return rows

    def _rows_of_digits(self, references: pa.Array) -> np.ndarray:
        """pandas writes 7 as 7.0 in a column with nulls."""
        digits = pc.if_else(cells.matches(references, _WHOLE), references, None)
        exact = pc.replace_substring_regex(digits, r"\.0*$", "").cast(pa.decimal128(20))
        low, high = (pa.scalar(end, pa.decimal128(20)) for end in (-(2**63), 2**63 - 1))
        fits = pc.and_(pc.greater_equal(exact, low), pc.less_equal(exact, high))
        numbers = pc.if_else(fits, exact, None).cast(pa.int64())
        rows = self._rows_of_integers(np.asarray(numbers.fill_null(0)))
        rows[np.asarray(numbers.is_null())] = DANGLING
        return rows

    def _rows_of_integers(self, numbers: np.ndarray) -> np.ndarray:
        if self._hashed is not None:
            return self._hash(*_bytes(numbers))
        dtype = np.int32 if self._span < 2**31 else np.int64
        low, high = self._low, self._low + self._span - 1
        if low <= int(numbers.min()) and int(numbers.max()) <= high:
            rows = np.subtract(numbers, low, dtype=np.int64).astype(dtype)
            return rows if self._by_offset is None else _core.look_up(self._by_offset, rows)
        wide, rows = numbers.astype(np.int64), np.full(len(numbers), DANGLING, dtype)
        if (inside := (wide >= low) & (wide <= high)).any():
            rows[inside] = self._rows_of_integers(wide[inside])
        return rows


def _bytes(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integers as strings of eight bytes."""
    return np.arange(0, 8 * len(numbers) + 1, 8), numbers.astype(np.int64).view(np.uint8)
