"""Reads tables into a draft: a node for each row, and two edges for each reference."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..._graph.tables import ROW_TIME
from ..._store.texts import Texts
from ..files.columns import DataColumn, IdColumns, data_columns, read_columns
from ..files.draft import Draft, Edges, Nodes
from ..files.numbering import Piece, id_dtype
from ..files.options import TextOptions
from ..files.rows import Part, Rows
from ..files.sources import Source
from ..files.work import Work
from . import keys, schema, sqlite, streams, times
from .table import Table

_TEXT_DEFAULTS = {"header": True, "comment": ""}


@dataclass
class _Reference:
    name: str  # Of its column.
    target: str
    pieces: list[Piece]


@dataclass
class _Read:
    """A table whose columns have been set aside."""

    count: int
    from_text: bool
    key: str | None
    keys: np.ndarray | Texts | None
    references: dict[Any, _Reference]  # As `refs` names them.
    times: dict[Any, Rows]  # The columns that give any table its times, as `time` names them.
    features: dict[str, Rows]


def read_draft(given: Any, time: Any, drop_dangling: bool, work: Work) -> Draft:
    tables = _checked(_declared(given, work), time)
    read = {}
    for name, table in tables.items():
        with _reporting(work, name):
            read[name] = _read(name, table, _time_columns(name, tables), work)
    targets = _resolve(read, drop_dangling, work)
    row_times = times.alike(
        {
            n: _times(n, tables, read, targets, work)
            for n, t in tables.items()
            if t._time is not None
        }
    )
    draft = Draft({}, {})
    for name, each in read.items():
        timeless = _may_be_timeless(name, tables) or None
        draft.nodes[name] = Nodes(each.count, each.keys, each.features, timeless=timeless)
        for column, reference in each.references.items():
            rows, referred = _ends(*targets[name, column])
            draft.edges[name, f"f2p_{reference.name}", reference.target] = Edges(rows, referred)
            draft.edges[reference.target, f"rev_f2p_{reference.name}", name] = Edges(referred, rows)
    for name, rows in row_times.items():
        draft.nodes[name].tables[ROW_TIME] = rows
        if unknown := times.count_unknown(rows):
            warnings.warn(
                f"table {name!r}: {unknown} of {len(rows)} rows have no time, so a sampler with "
                "times never picks them",
                stacklevel=4,
            )
    return draft


def _declared(given: Any, work: Work) -> Any:
    if not isinstance(given, str | os.PathLike):
        return given
    path = Path(given).expanduser()
    if sqlite.is_database(path):
        return sqlite.read_schema(path, work)
    if schema.is_schema(path):
        return schema.read_schema(path)
    path.stat()
    raise ValueError(
        f"{path} is neither a SQLite database nor a schema file; give a dict of gl.Table by name"
    )


def _checked(given: Any, time: Any) -> dict[str, Table]:
    """Finds what is wrong with the description before any row is read."""
    if not isinstance(given, Mapping) or not given:
        raise TypeError(f"tables is {given!r:.60}; give a dict of gl.Table by name, or a path")
    for name, table in given.items():
        if not isinstance(name, str) or not isinstance(table, Table):
            raise TypeError(f"tables[{name!r}] is a {type(table).__name__}; give a gl.Table")
    tables = {name: copy.copy(table) for name, table in given.items()}
    if not isinstance(time, Mapping | None):
        raise TypeError(f"time={time!r}: expected a dict from a table's name to its column")
    for name, column in (time or {}).items():
        if name not in tables:
            raise ValueError(f"time names the table {name!r}; use one of {list(tables)}")
        tables[name]._set_time(column)
    for name, table in tables.items():
        for column, target in table._refs.items():
            if target not in tables or tables[target]._key is None:
                keyed = [other for other in tables if tables[other]._key is not None]
                raise ValueError(
                    f"table {name!r}, column {column!r} refers to {target!r}; name one of the "
                    f"tables that have a key, {keyed}"
                )
        _time_path(name, tables)
    return tables


def _time_path(name: str, tables: dict[str, Table]) -> tuple[list[tuple[str, Any]], str, Any]:
    """The references that lead to a table's times, and the table and column where they end."""
    steps: list[tuple[str, Any]] = []
    start, time = name, tables[name]._time
    while isinstance(time, tuple):
        steps.append((name, time[0]))
        name = tables[name]._refs[time[0]]
        time = tables[name]._time if time[1] == ROW_TIME else time[1]
        if time is None or len(steps) > len(tables):
            raise ValueError(
                f"table {start!r} takes its times from {name!r}, which has none of its own; name a "
                "column there"
            )
    return steps, name, time


def _may_be_timeless(name: str, tables: dict[str, Table]) -> bool:
    """A row is no older than one that it refers to. If that one has a time, a second reference is
    a way to the row that time does not guard, as from a product to the items of future orders.
    """
    reached = [name]
    if len(tables[name]._refs) > 1:
        for table in reached:
            reached += set(tables[table]._refs.values()).difference(reached)
    return all(tables[table]._time is None for table in reached)


def _time_columns(name: str, tables: dict[str, Table]) -> list[Any]:
    ends = (_time_path(other, tables)[1:] for other in tables)
    return list(dict.fromkeys(time for at, time in ends if at == name and time is not None))


@contextmanager
def _reporting(work: Work, name: str) -> Iterator[None]:
    """Puts a table's name before each stage."""
    report = work.progress
    work.progress = lambda stage, share: report(f"{name}: {stage}", share)
    try:
        yield
    finally:
        work.progress = report


def _read(name: str, table: Table, time_columns: list[Any], work: Work) -> _Read:
    text = TextOptions.from_keywords(_TEXT_DEFAULTS | table._text)
    source = streams.open_table(name, table._source, text, work)
    key = None if table._key is None else source.position("key", table._key)
    refs = {column: source.position("refs", column) for column in table._refs}
    timed = {column: source.position("time", column) for column in time_columns}
    own_time = [] if isinstance(table._time, tuple | None) else [timed[table._time]]
    features = _features(
        source, table, [*refs.values(), *own_time, *([] if key is None else [key])]
    )
    categorical = {source.position("categories", column) for column in table._categories}
    for position in categorical - set(features.values()):
        raise ValueError(
            f"categories names {source.name(position)!r}, no feature of {source.label}"
        )

    decoders = dict.fromkeys(refs.values(), keys.decode_reference)
    decoders |= {} if key is None else {key: keys.decode_key}
    groups = [IdColumns([p], decode=partial(d, source.from_text)) for p, d in decoders.items()]
    data = [
        DataColumn(p, p in categorical, lenient=p not in timed.values())
        for p in dict.fromkeys([*features.values(), *timed.values()])
    ]
    if not groups and not data:
        raise ValueError(f"table {name!r} has no key, reference or column left; leave it out")
    ids, columns = read_columns(source, groups, data, text, work)
    some = next(iter(ids.values()), None)
    return _Read(
        len(columns[data[0].position]) if some is None else sum(piece.length for piece in some),
        source.from_text,
        None if key is None else source.name(key),
        None if key is None else keys.whole_keys(ids[key]),
        {c: _Reference(source.name(p), table._refs[c], ids[p]) for c, p in refs.items()},
        {c: times.as_times(columns[p], _where(name, source.name(p))) for c, p in timed.items()},
        {column: columns[position] for column, position in features.items()},
    )


def _features(source: Source, table: Table, others: list[int]) -> dict[str, int]:
    # An index that pandas made up is no column of the user's.
    unnamed = [p for p in [source.index] if p is not None and source.name(p) == "index"]
    features = data_columns(source, table._columns, others + unnamed)
    for name, position in features.items():
        if position in others or name == ROW_TIME:
            raise ValueError(
                f"{source.label}: {name!r} cannot be a feature, as it is the key, a reference or "
                "the time; leave it out with columns=[...]"
            )
    return features


def _where(table: str, column: str | None) -> str:
    return f"table {table!r}, column {column!r}"


#: The row that each row refers to, and in each part, how many refer to one.
_Targets = dict[tuple[str, Any], tuple[Rows, list[int]]]


def _resolve(read: dict[str, _Read], drop_dangling: bool, work: Work) -> _Targets:
    """Holds the index of one table at a time."""
    targets: _Targets = {}
    for target, parent in read.items():
        if parent.keys is None:
            continue
        index = keys.Index(parent.keys, _where(target, parent.key))
        for name, table in read.items():
            for column, reference in table.references.items():
                if reference.target == target:
                    with _reporting(work, name):
                        targets[name, column] = _follow(
                            name, table, reference, index, drop_dangling, work
                        )
    return targets


def _follow(
    name: str, table: _Read, reference: _Reference, index: keys.Index, drop: bool, work: Work
) -> tuple[Rows, list[int]]:
    def find(piece: Piece) -> tuple[Part, int, np.ndarray]:
        rows = index.rows_of(piece.fetch(), table.from_text)
        fetch, lost = work.keep(pa.array(rows)), np.empty(0, np.int64)
        count = len(rows)
        if rows.min() < 0:
            count, lost = int((rows >= 0).sum()), np.flatnonzero(rows == keys.DANGLING)
        return Part(len(rows), lambda: np.asarray(fetch())), count, lost

    parts, counts, dangling, first = list[Part](), [], 0, ""
    found = work.stage(f"joining {reference.name!r}", find, reference.pieces)
    for (part, count, lost), piece in zip(found, reference.pieces, strict=True):
        if len(lost) and not dangling:
            row = sum(earlier.length for earlier in parts) + lost[0]
            first = f"{piece.fetch()[lost[0]].as_py()!r} in row {row} (counting from 0)"
        dangling += len(lost)
        parts.append(part)
        counts.append(count)
    reference.pieces = []
    if dangling:
        problem = (
            f"{_where(name, reference.name)}: {dangling} of {table.count} references name no row "
            f"of {reference.target!r}, such as {first}"
        )
        if not drop:
            raise ValueError(f"{problem}; mend them, or pass drop_dangling=True to leave them out")
        warnings.warn(f"{problem}; they give no edge", stacklevel=6)
    return Rows(id_dtype(len(index)), (), parts), counts


def _ends(targets: Rows, counts: list[int]) -> tuple[Rows, Rows]:
    """The rows that refer to a row, and those rows."""
    dtype = id_dtype(len(targets))

    def rows(start: int, part: Part, count: int) -> np.ndarray:
        numbers = np.arange(start, start + part.length, dtype=dtype)
        return numbers if count == part.length else numbers[part.fetch() >= 0]

    def referred(part: Part, count: int) -> np.ndarray:
        found = part.fetch()
        return found if count == part.length else found[found >= 0]

    cuts = [cut for cut in zip(targets.starts(), targets.parts, counts, strict=True) if cut[2]]
    return (
        Rows(dtype, (), [Part(cut[2], partial(rows, *cut)) for cut in cuts]),
        Rows(targets.dtype, (), [Part(cut[2], partial(referred, *cut[1:])) for cut in cuts]),
    )


def _times(
    name: str, tables: dict[str, Table], read: dict[str, _Read], targets: _Targets, work: Work
) -> Rows:
    steps, last, column = _time_path(name, tables)
    rows = read[last].times[column]
    for step in reversed(steps):
        rows = times.through(targets[step][0], rows, work)
    return rows
