"""Opens a table's source. An Arrow stream is read batch by batch, and never held whole."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..files import sources
from ..files.options import TextOptions
from ..files.sources import Batch, Source
from ..files.work import Work

_BATCH_ROWS = 1 << 18


def open_table(name: str, given: Any, text: TextOptions, work: Work) -> Source:
    label = f"table {name!r}"
    if isinstance(given, Source):
        return given
    if hasattr(given, "__arrow_c_stream__") and not hasattr(given, "iloc"):
        reader = pa.RecordBatchReader.from_stream(given)
        size = given.shape[0] if isinstance(given, pa.Table | pa.RecordBatch) else None
        return from_batches(label, reader.schema.names, (rows.columns for rows in reader), size)
    loaded = sources.load(given, text, work)
    if isinstance(loaded, np.ndarray) and loaded.ndim == 2:
        return sources.from_columns(label, [None] * loaded.shape[1], list(loaded.T))
    if not isinstance(loaded, Source):
        raise TypeError(f"{label} is not a table; give it rows and columns")
    if isinstance(given, str | os.PathLike):
        return loaded
    return replace(loaded, label=label, loads=(partial(_named, label, f) for f in loaded.loads))


def _named(label: str, load: Callable[[], Batch]) -> Batch:
    batch = load()
    return replace(batch, place=lambda row: label + batch.place(row).removeprefix("source"))


def from_batches(
    label: str, names: list[Any], batches: Iterable[list[pa.Array]], size: int | None
) -> Source:
    """`size` is the number of rows, if that is known."""
    if not names:
        raise ValueError(f"{label} has no columns")

    def place(start: int, row: int) -> str:
        return f"{label}, row {start + row} (counting from 0)"

    def loads() -> Iterator[Callable[[], Batch]]:
        start = 0
        for columns in batches:
            for at in range(0, len(columns[0]), _BATCH_ROWS):
                cut = [column[at : at + _BATCH_ROWS] for column in columns]
                stop = start + len(cut[0])
                yield partial(Batch, cut, partial(place, start), stop / size if size else 0.0)
                start = stop

    return Source(label, names, loads())
