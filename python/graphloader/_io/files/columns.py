"""Reads a source once, types the chosen columns and sets them aside."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from . import cells, ids, values
from .layout import SAMPLE_ROWS
from .numbering import Piece, encode, max_nodes, narrowed
from .options import TextOptions
from .rows import Part, Rows
from .sources import Batch, Source
from .work import Work


@dataclass(frozen=True)
class IdColumns:
    """The columns that hold the ids of one node type."""

    positions: Sequence[int]
    ids: str = "distinct"
    allowed: range | None = None
    mend: str = "mend or remove the line"  # What to do about a word among integers.


def data_columns(
    source: Source, columns: Sequence[str | int] | None, id_columns: Sequence[int]
) -> dict[str, int]:
    """The name and position of each column that becomes data."""
    if columns is None:
        everything = range(source.has_row_numbers, len(source.names))
        positions = [position for position in everything if position not in id_columns]
    elif isinstance(columns, str) or not isinstance(columns, Iterable):
        positions = [source.position("columns", columns)]
    else:
        positions = [source.position("columns", column) for column in columns]
    names = [source.name(position) for position in positions]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"{source.label} has two columns {twice!r}; pick one with columns=[...]")
    return dict(zip(names, positions, strict=True))


def read_columns(
    source: Source,
    id_groups: Sequence[IdColumns],
    data: Sequence[int],
    options: TextOptions,
    work: Work,
) -> tuple[dict[int, list[Piece]], dict[int, Rows]]:
    """Returns the id columns and the value columns, each by position."""
    batches = (load() for load in source.loads)
    first = next((batch for batch in batches if len(batch.columns[0])), None)
    if first is None:
        nothing = Rows(np.dtype(np.float64), (), [])
        return {p: [] for g in id_groups for p in g.positions}, dict.fromkeys(data, nothing)

    def sample(position: int) -> pa.Array:
        return _in_column(source, first, position, lambda column: column[:SAMPLE_ROWS])

    decoders: list[tuple[int, cells.Decoder]] = []
    for group in id_groups:
        samples = [sample(position) for position in group.positions]
        decode = ids.decoder(samples, source.from_text, group.ids, group.mend)
        decoders += [
            (p, partial(_ids, decode, group.allowed, source.from_text)) for p in group.positions
        ]
    num_ids = len(decoders)
    for position, decode in decoders:
        kind = _in_column(source, first, position, decode).type
        if position not in data and not cells.is_text(kind):
            source.integers[position] = pa.int64() if kind == pa.int64() else pa.int32()
    for position in data:
        choose = partial(_choose_decoder, source, position, options)
        decoders.append((position, _in_column(source, first, position, choose)))

    def read(load: Callable[[], Batch]) -> tuple[list[Piece], float]:
        batch = load()
        if not len(batch.columns[0]):
            return [], batch.progress
        decoded = (_in_column(source, batch, position, decode) for position, decode in decoders)
        return [Piece.keep(column, work) for column in decoded], batch.progress

    pieces: list[list[Piece]] = [[] for _ in decoders]
    for kept, progress in work.map(read, chain([lambda: first], source.loads)):
        for column, piece in zip(pieces, kept, strict=False):
            column.append(piece)
        work.progress("reading", progress)
    id_columns = {position: pieces[i] for i, (position, _) in enumerate(decoders[:num_ids])}
    return id_columns, {
        position: _as_rows(f"{source.label}, column {source.name(position)!r}", column, work)
        for position, column in zip(data, pieces[num_ids:], strict=True)
    }


def _choose_decoder(
    source: Source, position: int, options: TextOptions, column: pa.Array
) -> cells.Decoder:
    sample = column[:SAMPLE_ROWS]
    decode = values.decoder(sample, source.delimiter, options)
    if source.from_text and (odd := values.spoiled_number(sample, decode)) is not None:
        warnings.warn(
            f"{source.label}, column {source.name(position)!r} is read as categories, because of "
            f"values like {odd!r}; make them plain numbers, or empty, to read it as numbers",
            stacklevel=7,
        )
    return decode


def _in_column(source: Source, batch: Batch, position: int, step: cells.Decoder) -> pa.Array:
    """Runs `step` on a column, and names the place of a cell that it refuses."""
    try:
        return step(cells.plain(batch.columns[position]))
    except cells.BadCell as bad:
        place = batch.place(bad.row)
        raise ValueError(f"{place}, column {source.name(position)!r}: {bad}") from None
    except pa.ArrowNotImplementedError as error:
        raise ValueError(f"{source.label}, column {source.name(position)!r}: {error}") from None


def _ids(
    decode: cells.Decoder, allowed: range | None, from_text: bool, column: pa.Array
) -> pa.Array:
    decoded = column if from_text and pa.types.is_integer(column.type) else decode(column)
    if cells.is_text(decoded.type):
        return decoded
    numbers = np.asarray(decoded)
    low, high = int(numbers.min()), int(numbers.max())
    if allowed is not None and (low not in allowed or high not in allowed):
        row = int(((numbers < allowed.start) | (numbers >= allowed.stop)).argmax())
        problem = f"is outside the node ids, which run from {allowed.start} to {allowed.stop - 1}"
        if len(allowed) == max_nodes():
            problem += " at most on this machine; pass ids='distinct' to renumber them"
        raise cells.BadCell(row, int(numbers[row]), problem)
    return pa.array(narrowed(numbers, low, high))


def _as_rows(label: str, pieces: list[Piece], work: Work) -> Rows:
    if cells.is_text(pieces[0].kind):
        categories, (codes,) = encode([pieces], work)
        return Rows(np.dtype(np.int64), (), codes.parts, categories)
    empties = [_to_numpy(pa.array([], kind)) for kind in {piece.kind for piece in pieces}]
    if len({empty.shape for empty in empties}) > 1:
        raise ValueError(f"{label}: its lists differ in length; pad them or leave the column out")

    def fetch(piece: Piece) -> np.ndarray:
        return _to_numpy(piece.fetch())

    parts = [Part(piece.length, partial(fetch, piece)) for piece in pieces]
    return Rows(np.result_type(*empties), empties[0].shape[1:], parts)


def _to_numpy(column: pa.Array) -> np.ndarray:
    if pa.types.is_fixed_size_list(column.type):
        return np.asarray(column.flatten()).reshape(len(column), column.type.list_size)
    return np.asarray(column)
