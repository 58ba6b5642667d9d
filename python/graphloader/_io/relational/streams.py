"""Opens a table's source. An Arrow stream is read batch by batch, and never held whole."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..files import sources
from ..files.layout import delimiter_below_header
from ..files.lines import TextFile
from ..files.options import TextOptions
from ..files.sources import Batch, Source
from ..files.work import Work

_BATCH_ROWS = 1 << 18

# A reader gives each row once, and afterwards looks like a shorter table.
_opened: weakref.WeakSet[pa.RecordBatchReader] = weakref.WeakSet()


def open_table(name: str, given: Any, text: TextOptions, work: Work) -> Source:
    label = f"table {name!r}"
    if isinstance(given, Source):
        return given
    if isinstance(given, pa.RecordBatchReader):
        if given in _opened:
            raise ValueError(f"{label}: its stream has been read before; run its query again")
        _opened.add(given)
        return from_batches(label, given.schema.names, _batches_of(label, given), None)
    if hasattr(given, "__arrow_c_stream__") and not hasattr(given, "iloc"):
        reader = pa.RecordBatchReader.from_stream(given)
        size = given.shape[0] if isinstance(given, pa.Table | pa.RecordBatch) else None
        return from_batches(label, reader.schema.names, (rows.columns for rows in reader), size)
    loaded = sources.load(given, text, work, _open_text)
    if isinstance(loaded, np.ndarray) and loaded.ndim == 2:
        return sources.from_columns(label, [None] * loaded.shape[1], list(loaded.T))
    if not isinstance(loaded, Source):
        raise TypeError(f"{label} is not a table; give it rows and columns")
    if isinstance(given, str | os.PathLike):
        return loaded
    return replace(loaded, label=label, loads=(partial(_named, label, f) for f in loaded.loads))


def _batches_of(label: str, reader: pa.RecordBatchReader) -> Iterator[list[pa.Array]]:
    is_empty = True
    for rows in reader:
        is_empty &= not len(rows)
        yield rows.columns
    if is_empty:
        warnings.warn(
            f"{label}: its stream has no rows. If it should, it has been read before, or a later "
            "query has ended it; give each table a new query, on a cursor of its own",
            stacklevel=2,
        )


def _open_text(file: TextFile, options: TextOptions) -> Source:
    """The rules for edges expect two ids first. Any cell of a table may hold a mark or a word."""
    if options.header and (
        delimiter := delimiter_below_header(file.start(options.skip_rows), options)
    ):
        options = replace(options, delimiter=delimiter, skip_rows=options.skip_rows or 0)
    return sources.open_table(file, options)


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
