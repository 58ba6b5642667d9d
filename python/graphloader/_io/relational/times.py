"""Gives each row its time. One whose time is unknown gets the last of all, and never leaks."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from ..files.rows import Part, Rows
from ..files.work import Work

_NAT, _NEVER = np.iinfo(np.int64).min, np.iinfo(np.int64).max


def never(dtype: np.dtype) -> np.ndarray:
    return np.array(np.inf) if dtype.kind == "f" else np.array(_NEVER).view(dtype)


def as_times(rows: Rows, where: str) -> Rows:
    """A column as datetimes, int64 or, if it has fractions, float64."""
    if rows.categories is not None or rows.row_shape or rows.dtype.kind not in "iufM":
        example = f", such as {rows.categories[0]!r}" if rows.categories else ""
        raise ValueError(
            f"{where} holds values that are no times{example}; give dates like 2024-12-31, or "
            "numbers, or pass time_format"
        )
    if rows.dtype.kind == "M":
        return rows.mapped(_dates, rows.dtype)
    if rows.dtype.kind != "f":
        return rows.mapped(_integers, np.dtype(np.int64))
    # Nulls make floats of whole numbers.
    for part in rows:
        for time in part[(abs(part) > np.float64(2**53)) & (abs(part) < np.float64(2**63))][:1]:
            raise ValueError(
                f"{where} holds {time:.0f}, which as a float may have been rounded to an earlier "
                "time; give datetimes, or integers without nulls"
            )
    is_whole = all(
        (np.isnan(part) | ((part == np.floor(part)) & (abs(part) < 2**62))).all() for part in rows
    )
    dtype = np.dtype(np.int64 if is_whole else np.float64)

    def numbers(part: np.ndarray) -> np.ndarray:
        missing = np.isnan(part)
        return np.where(missing, never(dtype), np.where(missing, 0, part).astype(dtype))

    return rows.mapped(numbers, dtype)


def _integers(part: np.ndarray) -> np.ndarray:
    if part.dtype == np.uint64:
        part = np.minimum(part, np.uint64(_NEVER))
    return part.astype(np.int64, copy=False)


def _dates(part: np.ndarray) -> np.ndarray:
    ticks = part.view(np.int64)
    if len(ticks) and ticks.min() == _NAT:
        return np.where(ticks == _NAT, _NEVER, ticks).view(part.dtype)
    return part


def through(targets: Rows, times: Rows, work: Work) -> Rows:
    """The times of the rows `targets`, of which the negative ones have none."""
    known = np.empty(len(times) + 2, times.dtype)
    times.copy_to(known)[-2:] = never(times.dtype)

    def look_up(part: Part) -> Part:
        """The reads are scattered, so they are done once."""
        fetch = work.keep(pa.array(known.view(np.int64).take(part.fetch())))
        return Part(part.length, lambda: np.asarray(fetch()).view(times.dtype))

    return Rows(times.dtype, (), list(work.map(look_up, targets.parts)))


def count_unknown(times: Rows) -> int:
    last = never(times.dtype).view(np.int64)
    return sum(int(np.count_nonzero(part.view(np.int64) == last)) for part in times)


def alike(times: dict[str, Rows]) -> dict[str, Rows]:
    """The times of all tables in one dtype, since a sampler compares them with one another."""
    dated = [name for name, rows in times.items() if len(rows) and rows.dtype.kind == "M"]
    for name, rows in times.items():
        if dated and name not in dated and count_unknown(rows) < len(rows):
            raise ValueError(
                f"the times of table {dated[0]!r} are dates, but those of {name!r} are plain "
                "numbers; convert one to the other's kind"
            )
    floats = any(rows.dtype.kind == "f" for rows in times.values())
    dtype = np.dtype("datetime64[ns]" if dated else np.float64 if floats else np.int64)

    def convert(part: np.ndarray) -> np.ndarray:
        return np.where(part == never(part.dtype), never(dtype), part.astype(dtype))

    return {
        name: rows if rows.dtype == dtype else rows.mapped(convert, dtype)
        for name, rows in times.items()
    }
