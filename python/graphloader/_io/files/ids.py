"""Decodes columns of ids to integers or, where that would change them, to strings."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import Decoder, buffers, convert, is_text, is_usual, matches, refuse_any

_DIGITS = r"^-?\d+$"
_PLAIN_INTEGER = r"^(0|-?[1-9]\d*)$"
_ROUND = r"^\de\+\d\d$"  # R writes 100000 as 1e+05.
_WHOLE_FLOAT = rf"^-?(\d+\.0*|\d\.\d+[eE][-+]\d+)$|{_ROUND}"
_MISSING = "is not an id; fill or remove the row"


def decoder(samples: Sequence[pa.Array], from_text: bool, ids: str, mend: str) -> Decoder:
    """Chooses how the columns of one node type become int64 or strings."""
    if ids == "text" or (ids != "index" and not from_text and is_text(samples[0].type)):
        return _text_ids
    if not from_text:
        return partial(_typed_ids, allow_text=ids != "index")
    sample = pa.concat_arrays(samples)
    if ids == "index":
        return partial(_whole_numbers, problem="is not a whole number")
    integers, floats = matches(sample, _PLAIN_INTEGER), matches(sample, _WHOLE_FLOAT)
    problem = f"is not a whole number like the other ids; {mend}"
    if floats.any() and (integers | floats).all():
        return partial(_whole_numbers, problem=problem)
    padded = matches(sample, _DIGITS) & ~integers
    if padded.any() or not is_usual(sample, _PLAIN_INTEGER):
        return _text_ids
    return partial(_integers_unless_padded, problem=problem)


def _refuse_missing_ids(cells: pa.Array) -> None:
    if cells.null_count or pa.types.is_floating(cells.type):
        refuse_any(cells.is_null(nan_is_null=True), cells, _MISSING)


def _text_ids(cells: pa.Array) -> pa.Array:
    _refuse_missing_ids(cells)
    cells = cells.cast(pa.large_string())
    offsets, data = buffers(cells)
    refuse_any(offsets[1:] == offsets[:-1], cells, _MISSING)
    if data.min(initial=255) <= ord("\n"):
        refuse_any(pc.match_substring(cells, "\n"), cells, "spans lines; check its quotes")
    return cells


def _typed_ids(cells: pa.Array, allow_text: bool) -> pa.Array:
    _refuse_missing_ids(cells)
    too_large = cells.type == pa.uint64() and len(cells) and pc.max(cells).as_py() >= 2**63
    if allow_text and (too_large or is_text(cells.type)):
        return _text_ids(cells)
    if pa.types.is_floating(cells.type):
        values = np.asarray(cells)
        bits = np.finfo(values.dtype).nmant + 1
        problem = f"may be rounded, as {values.dtype} is exact below 2^{bits}; give ids as integers"
        refuse_any(np.abs(values) >= 2.0**bits, cells, problem)
    return convert(cells, lambda part: part.cast(pa.int64()), "is not an exact whole number")


def _whole_numbers(cells: pa.Array, problem: str) -> pa.Array:
    try:
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        numbers = convert(cells, lambda part: part.cast(pa.float64()), problem)
    values = np.asarray(numbers)
    refuse_any(~(np.abs(values) < 2**53) | (values != np.floor(values)), cells, problem)
    _refuse_rounded(cells, values)
    return numbers.cast(pa.int64())


def _refuse_rounded(cells: pa.Array, values: np.ndarray) -> None:
    """Spreadsheets save a long id as 1.23457E+11, which would merge it with its neighbours."""
    exponent_at = np.maximum(*(np.asarray(pc.find_substring(cells, mark)) for mark in "eE"))
    digits = exponent_at - 1 - (values < 0)
    rounded = (digits > 1) & (np.abs(values) >= 10.0 ** np.minimum(digits, 20))
    refuse_any(rounded, cells, "may have lost digits; save the ids in full")


def _integers_unless_padded(cells: pa.Array, problem: str) -> pa.Array:
    """Integers if that loses nothing; strings for ids like `007` or beyond 64 bits."""
    try:
        numbers = cells.cast(pa.int64())
        if not _may_be_padded(cells) or matches(cells, _PLAIN_INTEGER).all():
            return numbers
    except pa.ArrowInvalid:
        pass
    _text_ids(cells)
    if matches(cells, _ROUND).any() and matches(cells, f"{_PLAIN_INTEGER}|{_ROUND}").all():
        return _whole_numbers(cells, problem)
    refuse_any(~matches(cells, _DIGITS), cells, problem)
    return cells.cast(pa.large_string())


def _may_be_padded(cells: pa.Array) -> bool:
    """Looks at first bytes only, which is far quicker than a pattern. No cell may be empty."""
    if not len(cells):
        return False
    offsets = np.frombuffer(cells.buffers()[1], np.int32)[cells.offset :][: len(cells) + 1]
    odd = np.flatnonzero(np.frombuffer(cells.buffers()[2], np.uint8).take(offsets[:-1]) < ord("1"))
    return bool((offsets[odd + 1] - offsets[odd] > 1).any())
