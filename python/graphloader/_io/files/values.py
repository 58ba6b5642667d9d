"""Decodes columns of data to numbers, booleans, times, strings or lists.

A missing number or boolean becomes NaN and a missing list is empty. Times and strings keep their
nulls.
"""

from __future__ import annotations

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import BadCell, Decoder, convert, is_list, is_text, is_usual, matches, plain, refuse_any
from .layout import USUAL_SHARE
from .options import TextOptions


def _in_any_case(*words: str) -> pa.Array:
    cases = (str, str.lower, str.upper, str.title)
    return pa.array(sorted({case(word) for word in words for case in cases}))


_MISSING = _in_any_case("", "NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "NULL", "None", r"\N")
# Words such as NA and None may well be categories.
_MISSING_TEXT = _in_any_case("", "NULL", r"\N")
_LONGEST_MISSING = 4
_GROUP_SPACE = r"[ \x{a0}\x{202f}']"
_NUMBER = rf"^[-+]?((\d([\d.,]|{_GROUP_SPACE}\d{{3}})*|[.,]\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
_WITH_UNIT = r"^([$€£¥] ?-?\d[\d.,]*|-?\d[\d.,]*( ?[%$€£¥]| [A-Za-z]{1,3}))$"
_ADDRESS = r"^\d+(\.\d+){2,}$"  # Or a version.
_ISO_TIME = r"^\d{4}[-/]\d\d[-/]\d\d([ Tt]\d\d:\d\d.*)?$"
_OTHER_DATE = (
    r"^(\d\d?[-/]\d\d?[-/]\d{2,4}|\d\d?\.\d\d?\.\d{4}|\d{4}[-/.](\d[-/.]\d\d?|\d\d[-/.]\d|\d\d\.\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})($|[ T,])"
)
_TIME_ZONE = r"(\d:\d\d(?:\.\d+)?) ?(Z|UTC|[-+]\d\d(?::?\d\d)?)$"
_TIME = pa.timestamp("ns")
_NO_TENSOR = "is a type that no tensor holds; leave the column out"


def decoder(sample: pa.Array, delimiter: str | None, options: TextOptions) -> Decoder:
    """Chooses a column's kind. Without a `delimiter` the source has types, and text stays text."""
    if not is_text(sample.type):
        return _typed_values
    present = without_missing(sample).drop_null()
    if time := _time_decoder(sample, present, options.time_format):
        return time
    if delimiter is None:
        return _typed_strings
    if is_usual(present, _ADDRESS) and options.decimal is None:
        return _strings
    if is_usual(present, r"^(?i:true|false)$"):
        return _booleans
    if not len(present) or is_usual(present, _NUMBER):
        return partial(_numbers, decimal=options.decimal or _find_decimal(sample, delimiter))
    return _strings


def categories(from_text: bool) -> Decoder:
    """The decoder that takes any value for a category."""
    return _strings if from_text else _typed_categories


def telling(cells: pa.Array, from_text: bool) -> pa.Array:
    """The cells that can tell a column's kind: those that are not missing."""
    return (without_missing(cells) if from_text else cells).drop_null()


def spoiled_number(sample: pa.Array, chosen: Decoder) -> str | None:
    """A cell that keeps a column which is mostly numbers, or amounts, from being read as such."""
    if chosen is not _strings:
        return None
    present = without_missing(sample).drop_null()
    numbers = matches(present, _NUMBER)
    if numbers.all() or (numbers | matches(present, _WITH_UNIT)).mean() <= 0.5:
        return None
    return str(present[int(numbers.argmin())])


def _time_decoder(sample: pa.Array, present: pa.Array, time_format: str | None) -> Decoder | None:
    is_date = is_usual(present, _OTHER_DATE)
    if time_format is not None and len(present):
        times = pc.strptime(present, time_format, "s", error_is_null=True)
        if is_date or times.null_count <= (1 - USUAL_SHARE) * len(times):
            return partial(_formatted_times, time_format=time_format)
    if is_usual(present, _ISO_TIME):
        return _iso_times
    if is_date:
        problem = (
            "is not a date like 2024-12-31; pass time_format, such as '%d/%m/%Y', or leave the "
            "column out"
        )
        refuse_any(matches(sample, _OTHER_DATE), sample, problem)
    return None


def _find_decimal(sample: pa.Array, delimiter: str) -> str | None:
    """The decimal mark, or None if the numbers are plain."""
    numbers = matches(sample, _NUMBER)
    comma, point = (numbers & matches(sample, f"[{mark}]") for mark in ",.")
    if (comma & ~matches(sample, _grouped("."))).any():
        return ","
    if comma.any() and (point.any() or matches(sample, ",.*,").any()):
        return "."
    # Semicolons come from places where 1.425 may well be a whole number.
    grouped = delimiter == ";" and not (point & ~matches(sample, _grouped(","))).any()
    problem = "is ambiguous; pass decimal='.' or decimal=',' to say which mark starts a fraction"
    refuse_any(comma | (point & grouped), sample, problem)
    return "." if (numbers & matches(sample, _GROUP_SPACE)).any() else None


def _grouped(decimal: str) -> str:
    """The pattern of a number like 1,234.5, with the other mark between thousands."""
    group = "," if decimal == "." else "."
    return rf"^[-+]?[1-9]\d{{0,2}}([{group}]\d{{3}})+([{decimal}]\d*)?$"


def without_missing(cells: pa.Array, spellings: pa.Array = _MISSING) -> pa.Array:
    """Makes a null of each string that spells one."""
    if (pc.min(pc.binary_length(cells)).as_py() or 0) > _LONGEST_MISSING:
        return cells
    missing = pc.is_in(cells, spellings)
    return pc.if_else(missing, pa.scalar(None, cells.type), cells) if missing.true_count else cells


def _numbers(cells: pa.Array, decimal: str | None) -> pa.Array:
    problem = "is not a number like the rest of its column; mend the line or leave the column out"
    if decimal is not None:
        group = "," if decimal == "." else "."
        refuse_any(
            matches(cells, f"[{group}]") & ~matches(cells, _grouped(decimal)), cells, problem
        )
        cells = pc.replace_substring_regex(cells, rf"([{group}]|{_GROUP_SPACE})(\d{{3}})", r"\2")
        cells = pc.replace_substring(cells, decimal, ".")
    # A failing cast costs an error for each cell, so try a few cells first.
    for kind in (pa.int64(), pa.float64()):
        try:
            cells[:64].cast(kind)
            return cells.cast(kind)
        except pa.ArrowInvalid:
            continue
    numbers = convert(without_missing(cells), lambda part: part.cast(pa.float64()), problem)
    return numbers.fill_null(np.nan)


def _booleans(cells: pa.Array) -> pa.Array:
    cells = without_missing(cells)
    problem = "is neither true nor false"
    return _typed_values(convert(cells, lambda part: part.cast(pa.bool_()), problem))


def _strings(cells: pa.Array) -> pa.Array:
    return _typed_strings(without_missing(cells, _MISSING_TEXT))


def _typed_strings(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.large_string())


def _typed_categories(cells: pa.Array) -> pa.Array:
    if is_list(cells.type):
        return _lists(cells, _typed_categories)
    if pa.types.is_floating(cells.type):  # As pandas holds integers with nulls.
        cells = pc.if_else(pc.is_nan(cells), pa.scalar(None, cells.type), cells)
    return _typed_strings(cells)


def _iso_times(cells: pa.Array) -> pa.Array:
    cells, kind = without_missing(cells), _TIME
    if b"/" in (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
        cells = pc.replace_substring(cells, "/", "-")
    if matches(cells.drop_null()[:1], "[a-z]").any():
        cells = pc.ascii_upper(cells)
    first = cells.drop_null()[:1]
    if matches(first, _TIME_ZONE).any():
        kind = pa.timestamp("ns", "UTC")
        if matches(first, r"( [-+Z]|UTC)").any():
            cells = pc.replace_substring_regex(cells, _TIME_ZONE, r"\1\2")
            cells = pc.replace_substring(cells, "UTC", "Z")
    problem = (
        "is not an ISO time like the rest of its column, in the years 1678 to 2261; mend the "
        "line, pass time_format, or leave the column out"
    )
    return _typed_values(convert(cells, lambda part: part.cast(kind), problem))


def _formatted_times(cells: pa.Array, time_format: str) -> pa.Array:
    problem = f"does not match time_format={time_format!r}, in the years 1678 to 2261"
    cells = without_missing(cells)
    times = convert(cells, lambda part: pc.strptime(part, time_format, "s").cast(_TIME), problem)
    return _typed_values(times)


def _typed_values(cells: pa.Array) -> pa.Array:
    kind, types = cells.type, pa.types
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        if not cells.null_count:
            return cells
        floats = cells if types.is_floating(kind) else cells.cast(pa.float64(), safe=False)
        return floats.fill_null(np.nan)
    if types.is_decimal(kind) or types.is_null(kind):
        return cells.cast(pa.float64()).fill_null(np.nan)
    if types.is_timestamp(kind) or types.is_date(kind):
        return convert(cells, lambda part: part.cast(_TIME), "is outside the years 1678 to 2261")
    if types.is_duration(kind):
        return _typed_values(cells.cast(pa.duration("ns")).cast(pa.int64()))
    if types.is_time(kind):
        return _typed_values(cells.cast(pa.time64("ns")).cast(pa.int64()))
    if is_list(kind):
        return _lists(cells, _typed_strings if is_text(plain(cells.flatten()[:0]).type) else None)
    raise BadCell(0, str(kind), _NO_TENSOR)


def _lists(cells: pa.Array, decode: Decoder | None) -> pa.Array:
    """Lists of one fixed size if they can be the rows of a matrix."""
    if is_list(cells.type.value_type):
        raise BadCell(0, str(cells.type), _NO_TENSOR)
    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    offsets = np.concatenate([[0], lengths.cumsum(dtype=np.int64)])
    try:
        items = (decode or _typed_values)(plain(cells.flatten()))
    except BadCell as bad:
        bad.row = min(int(np.searchsorted(offsets, bad.row, "right")), len(cells)) - 1
        raise
    if not is_text(items.type) and len(items) and (lengths == lengths[0]).all():
        return pa.FixedSizeListArray.from_arrays(items, int(lengths[0]))
    return pa.LargeListArray.from_arrays(pa.array(offsets), items)
