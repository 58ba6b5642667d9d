"""Opens any table of rows, on disk or in memory, as batches of Arrow columns."""

from __future__ import annotations

import codecs
import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
import torch

from ..._base.inputs import as_tensor
from . import arrays, cells, folders, streams, values
from .declared import Declared, read_declaration
from .layout import SAMPLE_ROWS, Layout, find_layout
from .lines import Block, TextFile, read_blocks
from .names import is_row_number
from .options import TextOptions
from .text import data_rows, one_array, parse_block
from .work import Work

_BATCH_ROWS = 1 << 20
_OTHER_FORMATS = {".json", ".jsonl", ".gml", ".graphml", ".gexf", ".pt", ".pkl", ".mat", ".h5"}
_MANY_COLUMNS = 8


@dataclass(frozen=True)
class Batch:
    columns: list[pa.Array]
    place: Callable[[int], str]  # Says where a row is, as in "edges.csv, line 7".
    progress: float  # The share of the source that is read with this batch.


@dataclass(frozen=True)
class Source:
    label: str
    names: list[str | None]  # None where the source names no columns.
    loads: Iterator[Callable[[], Batch]]  # Each may run on any thread.
    delimiter: str | None = None  # None unless the source is text.
    declared: Declared = field(default_factory=Declared)
    index: int | None = None  # The column that a pandas index became.
    is_wide: bool = False  # Has no header, and so many columns that they may be the real rows.
    # The reader's hint of the text columns that later batches may give as integers at once.
    integers: dict[int, pa.DataType] = field(default_factory=dict)
    # For a graph that lists its nodes: their ids and their data, once the edges have been read.
    nodes: Callable[[], Source] | None = None
    # In text, the columns whose values are literals, which have their types already.
    typed: range = range(0)

    def position(self, argument: str, column: str | int) -> int:
        """The position of a column that the user chose by name or position."""
        if isinstance(column, bool) or not isinstance(column, (str, int, np.integer)):
            raise TypeError(f"{argument}={column!r}: expected a column's name or position")
        names = [self.name(position) for position in range(len(self.names))]
        if isinstance(column, str) and names.count(column) == 1:
            return names.index(column)
        if not isinstance(column, str) and 0 <= column < len(names):
            return int(column)
        raise ValueError(
            f"{argument}={column!r} does not pick one column of {self.label}; give a position "
            f"from 0 to {len(names) - 1} or one of {names[:20]}"
        )

    def name(self, position: int) -> str:
        return self.names[position] or f"column_{position}"

    @property
    def from_text(self) -> bool:
        return self.delimiter is not None

    def is_written(self, position: int) -> bool:
        """Whether a column is cells of text, whose look has to tell their kind."""
        return self.from_text and position not in self.typed

    @property
    def has_row_numbers(self) -> bool:
        """True if the first column is the unnamed index that pandas and R save."""
        return is_row_number(self.names[0]) and len(self.names) > 2


OpenText = Callable[[TextFile, TextOptions], Source]


def peeked(source: Source) -> tuple[Source, list[pa.Array]]:
    """A source to use in place of this one, and the first rows of its columns, if it has any."""
    for load in source.loads:
        if len((batch := load()).columns[0]):
            again: Callable[[], Batch] = partial(replace, batch)
            loads = chain([again], source.loads)
            return replace(source, loads=loads), [column[:SAMPLE_ROWS] for column in batch.columns]
    return source, []


def label_of(source: object) -> str:
    return os.fspath(source) if isinstance(source, (str, os.PathLike)) else "source"


def load(
    source: object, options: TextOptions, work: Work, open_text: OpenText | None = None
) -> Any:
    """Returns a `Source`, a NumPy array or a SciPy matrix. Files stay open until `work` ends."""
    if isinstance(source, (str, os.PathLike)):
        return _load_file(Path(source).expanduser(), options, work, open_text or open_table)
    return _from_object(source, "source")


def _load_file(path: Path, options: TextOptions, work: Work, open_text: OpenText) -> Any:
    if path.is_dir():
        return _open_folder(path)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file; save the stream to a file first")
    with streams.open_bytes(path) as (stream, _), streams.naming_damage(path):
        start = stream.read(512)
    if (suffix := streams.inner_suffix(path)) in _OTHER_FORMATS:
        raise ValueError(
            f"{path} is a {suffix} file, which is not read; load it with its own library, and "
            "pass the table, array or networkx graph"
        )
    if start.startswith(b"SQLite format 3\0"):
        raise ValueError(f"{path} is a SQLite database; read it with gl.read_tables")
    if start[257:262] == b"ustar":
        raise ValueError(f"{path} is a tar archive; unpack it and name the edge file")
    if start.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ")):
        raise ValueError(f"{path} is compressed; end its name in .gz, .zst or .xz, as fits")
    stream, file = work.enter_context(streams.open_bytes(path))
    if not start.startswith((b"PAR1\x15", b"\x93NUMPY", b"PK\x03\x04")):
        if stream is not file or codecs.lookup(options.encoding).name != "utf-8":
            raw = pa.input_stream(stream, None)
            utf8 = pa.transcoding_input_stream(raw, options.encoding, "utf-8")
            stream = work.enter_context(io.BufferedReader(utf8))
        return open_text(_text_file(path, stream, file, options), options)
    with streams.naming_damage(path, pa.ArrowInvalid):
        if streams.is_compressed(path):
            stream = work.enter_context(streams.unpacked(stream, work.folder))
        if start.startswith(b"PAR1"):
            return _open_parquet(path, stream)
        if start.startswith(b"PK"):
            return _from_object(arrays.load_npz(path, stream), str(path))
        return _from_object(arrays.map_npy(path, stream), str(path))


def _from_object(source: Any, label: str) -> Any:
    if arrays.is_sparse(source):
        return source
    if isinstance(source, list) and source and all(isinstance(row, tuple) for row in source):
        return _from_tuples(source)
    if isinstance(source, np.ndarray) and source.dtype.names:
        source = {name: source[name] for name in source.dtype.names}
    if isinstance(source, (torch.Tensor, np.ndarray, list, tuple)):
        return _as_array(source)
    if hasattr(source, "iloc"):
        return _from_pandas(source.to_frame() if source.ndim == 1 else source, label)
    if isinstance(source, Mapping):
        columns = [(str(name), column) for name, column in source.items()]
    elif isinstance(source, pa.RecordBatch) or hasattr(source, "__arrow_c_stream__"):
        table = pa.table(source)
        columns = list(zip(table.column_names, table.columns, strict=True))
    else:
        raise TypeError(
            f"source is a {type(source).__name__}; expected a path, a pandas or Arrow table, an "
            "array or a SciPy matrix"
        )
    return from_columns(label, [name for name, _ in columns], [column for _, column in columns])


def _from_tuples(rows: list[tuple[Any, ...]]) -> Source:
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(f"source[{number}] is {row!r}; expected {len(rows[0])} values")
    source = from_columns("source", [None] * len(rows[0]), list(zip(*rows, strict=True)))
    return replace(source, is_wide=_is_wide(len(rows), len(rows[0])))


def _is_wide(rows: int, columns: int) -> bool:
    return columns > _MANY_COLUMNS and columns >= rows


def _as_array(values: Any) -> np.ndarray:
    if isinstance(values, torch.Tensor):
        tensor = as_tensor("source", values)
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
    try:
        return values if np.ma.isMaskedArray(values) else np.asarray(values)
    except ValueError as error:
        raise ValueError(f"source is not an array of one shape: {error}") from None


def _from_pandas(frame: Any, label: str) -> Source:
    """Several levels of index come first, as they are shown. A single one comes last."""
    index = frame.index
    frame = frame.reset_index() if index.nlevels > 1 else frame
    names = [str(name) for name in frame.columns]
    columns = [frame.iloc[:, position] for position in range(len(names))]
    if index.nlevels > 1 or (index.name is None and index.dtype.kind in "iu" and len(names) > 1):
        return from_columns(label, names, columns)
    source = from_columns(
        label, [*names, str(index.name or "index")], [*columns, index.to_series()]
    )
    return replace(source, index=len(names))


def from_columns(
    label: str, names: list[Any], columns: list[Any], declared: Declared | None = None
) -> Source:
    for name, column in zip(names, columns, strict=True):
        if isinstance(column, str) or not isinstance(column, Sized):
            raise TypeError(
                f"{label} has the value {column!r:.60} for {name!r}; a dict holds whole columns, "
                "so give one of ids and values as list(source.items())"
            )
    lengths = sorted({len(column) for column in columns})
    if len(lengths) != 1:
        raise ValueError(f"{label}: expected columns of one length, found lengths {lengths}")

    def batch(start: int) -> Batch:
        stop = min(start + _BATCH_ROWS, lengths[0])
        cut = [getattr(column, "iloc", column)[start:stop] for column in columns]
        converted = [_to_arrow(label, *pair) for pair in zip(names, cut, strict=True)]
        return Batch(converted, partial(_row_place, label, start), stop / max(lengths[0], 1))

    loads = (partial(batch, start) for start in range(0, max(lengths[0], 1), _BATCH_ROWS))
    return Source(label, names, loads, declared=declared or Declared())


def _to_arrow(label: str, name: str | None, column: Any) -> pa.Array:
    if isinstance(column, (pa.Array, pa.ChunkedArray)):
        return one_array(column)
    if isinstance(column, (torch.Tensor, np.ndarray)):
        column = _as_array(column)
        column = column.astype(column.dtype.newbyteorder("="), copy=False)
        if column.ndim == 2:
            return pa.FixedSizeListArray.from_arrays(pa.array(column.ravel()), column.shape[1])
    try:
        return one_array(pa.array(column))
    except (pa.ArrowException, OverflowError) as error:
        raise ValueError(f"{label}, column {name!r}: give it one plain type ({error})") from None


def _row_place(label: str, start: int, row: int) -> str:
    return f"{label}, row {start + row} (counting from 0)"


def _open_parquet(path: Path, file: IO[bytes]) -> Source:
    parquet = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
    total = parquet.metadata.num_rows
    columns, index = _parquet_columns(parquet.schema_arrow, total)
    stored = [place for _, place in columns if isinstance(place, str)]

    def loads() -> Iterator[Callable[[], Batch]]:
        start = 0
        with streams.naming_damage(path, pa.ArrowInvalid):
            size = _BATCH_ROWS // max(len(columns) // 4, 1)
            for rows in parquet.iter_batches(size, columns=stored):
                stop, read = start + len(rows), iter(rows.columns)
                cells = [
                    next(read) if isinstance(place, str) else pa.array(place[start:stop])
                    for _, place in columns
                ]
                yield partial(Batch, cells, partial(_row_place, str(path), start), stop / total)
                start = stop

    return Source(str(path), [name for name, _ in columns], loads(), index=index)


def _open_folder(folder: Path) -> Source:
    """The parts' rows, one part open at a time, with a last column for each `key=value` folder."""
    parts = folders.parquet_parts(folder)
    with streams.naming_damage(folder, pa.ArrowInvalid, pa.ArrowTypeError):
        keys = folders.partition_values(folder, parts)

    def opened(path: Path, file: IO[bytes]) -> tuple[Source, object]:
        with streams.naming_damage(path, pa.ArrowInvalid):
            source, schema = _open_parquet(path, file), pyarrow.parquet.read_schema(file)
        kinds = [cells.plain(pa.array([], kind)).type for kind in schema.types]
        return source, (source.names, ["text" if cells.is_text(k) else str(k) for k in kinds])

    with parts[0].open("rb") as file:
        first, layout = opened(parts[0], file)
    added = [name for name in keys[0] if name not in first.names]

    def extended(load: Callable[[], Batch], number: int) -> Batch:
        batch = load()
        more = [pa.repeat(keys[number][name], len(batch.columns[0])) for name in added]
        return Batch([*batch.columns, *more], batch.place, (number + batch.progress) / len(parts))

    def loads() -> Iterator[Callable[[], Batch]]:
        for number, path in enumerate(parts):
            with path.open("rb") as file:
                source, found = opened(path, file)
                if found != layout:
                    raise ValueError(
                        f"{path} has the columns {found}, and {parts[0].name} has {layout}; keep "
                        "one table in the folder"
                    )
                yield from (partial(extended, load, number) for load in source.loads)

    return Source(str(folder), [*first.names, *added], loads(), index=first.index)


def _parquet_columns(
    schema: pa.Schema, num_rows: int
) -> tuple[list[tuple[str, str | range]], int | None]:
    """Each column's name and field, and which is the index, as `_from_pandas` has them for the
    frame that was saved. pandas saves an evenly spaced index as a range, without a field.
    """
    saved = (schema.pandas_metadata or {}).get("index_columns", [])
    levels: list[tuple[str, str | range]] = []
    for level in saved:
        if isinstance(level, dict):
            ids = range(level["start"], level["stop"], level["step"])
            if len(ids) == num_rows:  # Not so once another tool has filtered the rows.
                levels.append((str(level["name"] or "index"), ids))
        elif level in schema.names:
            levels.append(("index" if level == "__index_level_0__" else level, level))
    others: Any = [(name, name) for name in schema.names if name not in saved]
    if len(levels) != 1:
        return levels + others, None
    name, place = levels[0]
    is_integer = isinstance(place, range) or pa.types.is_integer(schema.field(place).type)
    if name == "index" and is_integer and len(others) > 1:
        return others, None
    return others + levels, len(others)


def _text_file(path: Path, stream: IO[bytes], file: IO[bytes], options: TextOptions) -> TextFile:
    size = max(path.stat().st_size, 1)
    blocks = read_blocks(path, stream)
    first = next(blocks, Block(path, b"", 1, 0))
    if b"\0" in first.data:
        raise ValueError(
            f"{path} holds a NUL byte, so it is not {options.encoding} text, Parquet, .npy or "
            ".npz; if it is text in another encoding, pass that, such as encoding='utf-16'"
        )
    return TextFile(path, first, blocks, lambda: file.tell() / size)


def open_table(file: TextFile, options: TextOptions, declared: Declared | None = None) -> Source:
    first, label = file.first, str(file.path)
    if declared is None:
        declared, options = read_declaration(first, options)
    if declared.num_rows == 0 and not any(
        file.start(options.skip_rows).lines(options.comment_marks)
    ):
        return from_columns(label, [None, None], [np.empty(0, np.int64)] * 2, declared)
    layout = find_layout(first, options)
    integers: dict[int, pa.DataType] = {}
    loads = (
        partial(_parse, block, layout, options, integers, file.share_read())
        for block in file.blocks(layout.first_line - 1)
    )
    names = [*declared.names[: len(layout.names)], *layout.names[len(declared.names) :]]
    end = None if layout.vector_from is None else layout.vector_from + 1
    return Source(
        label,
        names if layout.names[0] is None else layout.names[:end],
        loads,
        layout.delimiter,
        declared,
        is_wide=layout.names[0] is None and _is_wide(first.num_lines, len(names)),
        integers=integers,
    )


def text_batch(path: Path, columns: Sequence[Any], lines: Any, progress: float) -> Batch:
    """Columns of strings, with the line that each row is from."""
    strings = [one_array(pa.array(column, pa.string())) for column in columns]
    return Batch(strings, lambda row: f"{path}, line {lines[row]}", progress)


def _parse(
    block: Block,
    layout: Layout,
    options: TextOptions,
    integers: Mapping[int, pa.DataType],
    progress: float,
) -> Batch:
    def place(row: int) -> str:
        return f"{block.path}, line {next(islice(data_rows(block, layout), row, None)).line}"

    columns = parse_block(block, layout, integers)
    # Among numbers, a repeated header is caught as a bad cell.
    name = layout.names[0]
    if layout.text_ids and name and not integers and pc.equal(columns[0], name).true_count:
        same = [np.asarray(pc.equal(*pair)) for pair in zip(columns, layout.names, strict=True)]
        for row in np.flatnonzero(np.logical_and.reduce(same))[:1]:
            raise ValueError(f"{place(int(row))}: the header is repeated; remove the line")
    if (start := layout.vector_from) is not None:
        try:
            columns[start:] = [_as_vectors(columns[start:], layout.delimiter, options)]
        except cells.BadCell as bad:
            where = place(bad.row % len(columns[0]))
            raise ValueError(f"{where}, column {layout.names[start]!r}: {bad}") from None
    return Batch(columns, place, progress)


def _as_vectors(columns: list[pa.Array], delimiter: str, options: TextOptions) -> pa.Array:
    """A float32 vector for each row. A bad cell is counted down the columns in turn."""
    flat = pa.concat_arrays(columns)
    numbers = np.asarray(_decoded(flat, delimiter, options), np.float32)
    by_row = numbers.reshape(len(columns), len(columns[0])).T.ravel()
    return pa.FixedSizeListArray.from_arrays(pa.array(by_row), len(columns))


def _decoded(flat: pa.Array, delimiter: str, options: TextOptions) -> pa.Array:
    decoded = values.decoder(flat[:SAMPLE_ROWS], delimiter, options)(flat) if len(flat) else flat
    problem = "is not a number; mend the line"
    return cells.convert(decoded, lambda part: part.cast(pa.float64(), safe=False), problem)
