"""Reads a source once, types the chosen columns and sets them aside."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells, ids, values
from .data import Stretch, as_rows
from .layout import SAMPLE_ROWS
from .numbering import Coder, Piece, max_nodes, narrowed
from .options import TextOptions
from .rows import Rows
from .sources import Batch, Source
from .work import Work

Result = TypeVar("Result")


@dataclass(frozen=True)
class IdColumns:
    """The columns that hold the ids of one node type."""

    positions: Sequence[int]
    ids: str = "distinct"
    allowed: range | None = None
    mend: str = "mend or remove the line"  # What to do about a word among integers.
    decode: cells.Decoder | None = None  # Replaces those rules. Its pieces have no bounds.
    coder: Coder | None = None  # Has text set aside as codes, which only `numbering` can read.


@dataclass(frozen=True)
class DataColumn:
    position: int
    categorical: bool = False
    #: Makes categories, with a warning, of text whose first batch does not keep to one kind.
    lenient: bool = False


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
    data: Sequence[int | DataColumn],
    options: TextOptions,
    work: Work,
) -> tuple[dict[int, list[Piece]], dict[int, Rows]]:
    """Returns the id columns and the value columns, each by position."""
    wanted = [each if isinstance(each, DataColumn) else DataColumn(each) for each in data]
    positions = [column.position for column in wanted]
    id_pieces: dict[int, list[Piece]] = {p: [] for group in id_groups for p in group.positions}
    batches = (load() for load in source.loads)
    first = next((batch for batch in batches if len(batch.columns[0])), None)
    if first is None:
        return id_pieces, dict.fromkeys(positions, Rows(np.dtype(np.float64), (), []))

    id_readers = dict(
        pair for group in id_groups for pair in _id_readers(source, first, group, positions, work)
    )
    readers = [_DataReader(source, column, options, work) for column in wanted]
    for reader in readers:
        reader.choose(first)

    def read(load: Callable[[], Batch]) -> tuple[Batch, dict[int, Piece], list[Stretch | None]]:
        batch = load()
        if not len(batch.columns[0]):
            return batch, {}, []
        pieces = {position: take(batch) for position, take in id_readers.items()}
        return batch, pieces, [reader.take(batch) for reader in readers]

    for batch, pieces, stretches in work.map(read, chain([lambda: first], source.loads)):
        for position, piece in pieces.items():
            id_pieces[position].append(piece)
        for reader, stretch in zip(readers, stretches, strict=False):
            reader.append(batch, stretch)
        work.progress("reading", batch.progress)
    return id_pieces, {r.column.position: as_rows(r.stretches, work) for r in readers}


def _id_readers(
    source: Source, first: Batch, group: IdColumns, data: Sequence[int], work: Work
) -> Iterator[tuple[int, Callable[[Batch], Piece]]]:
    decode = group.decode
    if decode is None:
        samples = [_in_column(source, first, p, lambda c: c[:SAMPLE_ROWS]) for p in group.positions]
        from_text = all(map(source.is_written, group.positions))
        chosen = ids.decoder(samples, from_text, group.ids, group.mend)
        decode = partial(_ids, chosen, group.allowed, from_text)

    def take(position: int, batch: Batch) -> Piece:
        column = _in_column(source, batch, position, decode)
        if group.decode:
            return Piece(len(column), column.type, work.keep(column), (0, 0))
        if group.coder and cells.is_text(column.type):
            return group.coder.keep(column, work)
        return Piece.keep(column, work)

    for position in group.positions:
        column = _in_column(source, first, position, decode)
        if position not in data and not cells.is_text(column.type) and not column.null_count:
            source.integers[position] = pa.int64() if column.type == pa.int64() else pa.int32()
        yield position, partial(take, position)


class _DataReader:
    """The first batch in which a column has any value chooses its kind."""

    def __init__(self, source: Source, column: DataColumn, options: TextOptions, work: Work):
        self.column, self.stretches = column, list[Stretch]()
        self._source, self._options, self._work = source, options, work
        self._from_text = source.is_written(column.position)
        self._decode = values.categories(self._from_text) if column.categorical else None

    def take(self, batch: Batch) -> Stretch | None:
        """None until the kind is chosen, and for cells without a type. Any thread may call it."""
        if self._decode is None or pa.types.is_null(batch.columns[self.column.position].type):
            return None
        decoded = _in_column(self._source, batch, self.column.position, self._decode)
        return Stretch.keep(decoded, self._work)

    def append(self, batch: Batch, taken: Stretch | None) -> None:
        """Gets the batches in their order, so that no race between threads decides a kind."""
        self.choose(batch)
        self.stretches.append(taken or self.take(batch) or Stretch.missing(len(batch.columns[0])))

    def choose(self, batch: Batch) -> None:
        if self._decode is None:
            self._decode = _in_column(self._source, batch, self.column.position, self._decoder)

    def _decoder(self, column: pa.Array) -> cells.Decoder | None:
        source, from_text = self._source, self._from_text
        if not cells.is_text(column.type):
            is_blank = pa.types.is_null(column.type)
            return None if is_blank else values.decoder(column, None, self._options)
        sample = values.telling(column[:SAMPLE_ROWS], from_text)
        if len(sample) < min(len(column), SAMPLE_ROWS):
            sample = values.telling(column, from_text)[:SAMPLE_ROWS]
        if not len(sample):
            return None
        try:
            decode = self._decoder_of(sample, column)
            if self.column.lenient:
                decode(column)
            odd = values.spoiled_number(sample, decode) if from_text else None
            mend = "make them plain numbers, or empty, to read it as numbers"
        except cells.BadCell as bad:
            if not self.column.lenient:
                raise
            decode, odd = values.categories(from_text), column[bad.row].as_py()
            mend = f"it {bad.problem}"
        if odd is not None:
            mend += ". To keep it so, name it in categories=[...]" if self.column.lenient else ""
            warnings.warn(
                f"{source.label}, column {source.name(self.column.position)!r} is read as "
                f"categories, because of values like {odd!r}; {mend}",
                stacklevel=8,
            )
        return decode

    def _decoder_of(self, sample: pa.Array, column: pa.Array) -> cells.Decoder:
        delimiter = self._source.delimiter if self._from_text else None
        try:
            return values.decoder(sample, delimiter, self._options)
        except cells.BadCell as bad:  # The sample lacks the missing cells.
            bad.row = pc.index(column, sample[bad.row]).as_py()
            raise


def _in_column(
    source: Source, batch: Batch, position: int, step: Callable[[pa.Array], Result]
) -> Result:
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
