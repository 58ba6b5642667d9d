"""What decoders share. A column's first values choose its kind, and every row must keep to it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .layout import USUAL_SHARE

Decoder = Callable[[pa.Array], pa.Array]


class BadCell(Exception):
    """A cell that is not of its column's kind. The caller knows where the row came from."""

    def __init__(self, row: int, value: object, problem: str) -> None:
        super().__init__(f"{value!r:.80} {problem}")
        self.row, self.problem = row, problem


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_list(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def buffers(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and the bytes of large strings."""
    _, offsets, data = strings.buffers()
    ends = np.frombuffer(offsets, np.int64)[strings.offset :][: len(strings) + 1]
    return ends, np.frombuffer(data or b"", np.uint8)[: ends[-1]]


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def is_usual(cells: pa.Array, pattern: str) -> bool:
    return len(cells) > 0 and bool(matches(cells, pattern).mean() >= USUAL_SHARE)


def refuse_any(bad: np.ndarray | pa.Array, cells: pa.Array, problem: str) -> None:
    bad = np.asarray(bad)
    if bad.any():
        row = int(bad.argmax())
        raise BadCell(row, cells[row].as_py(), problem)


def convert(cells: pa.Array, function: Decoder, problem: str) -> pa.Array:
    """Applies `function`, and bisects for the first cell that it refuses."""
    try:
        return function(cells)
    except pa.ArrowInvalid:
        low, high = 0, len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            function(cells[low:middle])
            low = middle
        except pa.ArrowInvalid:
            high = middle
    try:
        value = cells[low].as_py()
    except OverflowError:  # A database's time "infinity".
        value = cells[low].value
    raise BadCell(low, value, problem)


def plain(cells: pa.Array) -> pa.Array:
    """Undoes encodings that do not change the values."""
    if pa.types.is_dictionary(cells.type):
        cells = plain(cells.dictionary).take(cells.indices)
    if str(cells.type) in ("string_view", "binary", "large_binary"):
        cells = convert(cells, lambda part: part.cast(pa.large_string()), "is not UTF-8 text")
    return cells
