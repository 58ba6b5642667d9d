"""Joins a table or an array to a graph's nodes by their original ids."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._store.texts import Texts
from . import arrays, names, sources
from .cells import is_text
from .columns import IdColumns, data_columns, read_columns
from .numbering import to_arrow
from .options import TextOptions
from .rows import Rows
from .sources import Source
from .work import Work


@dataclass(frozen=True)
class JoinOptions:
    name: str | None = None
    id: Any = None
    columns: Sequence[str | int] | None = None
    fill: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, (str, type(None))):
            raise TypeError(f"name={self.name!r}: expected a string")
        if not isinstance(self.fill, (int, float, np.number, type(None))):
            raise TypeError(f"fill={self.fill!r}: expected a number")


def join(
    node_ids: np.ndarray | Texts, given: object, options: JoinOptions, text: TextOptions, work: Work
) -> dict[str, Rows]:
    """Returns tables with one row for each of `node_ids`."""
    label, loaded = sources.label_of(given), sources.load(given, text, work)
    if isinstance(loaded, Source):
        ids, tables = _read_table(loaded, isinstance(node_ids, Texts), options, text, work)
        rows, num_rows = _match(label, node_ids, ids), len(ids)
    else:
        array = _as_array(label, loaded, options)
        tables, num_rows = {str(options.name): array}, array.shape[0]
        rows = _array_rows(label, node_ids, num_rows, options, work)

    missing = np.flatnonzero(rows < 0)
    if len(missing) and (options.fill is None or len(missing) == len(rows)):
        raise ValueError(
            f"{label} has no row for {len(missing)} of {len(rows)} nodes, such as id "
            f"{node_ids[missing[:1]].tolist()[0]!r}; say where the ids are with id=..., or give "
            "those nodes a value with fill=..."
        )
    if unused := num_rows - (len(rows) - len(missing)):
        warnings.warn(
            f"{unused} of the {num_rows} rows of {label} are left out, as their ids are not nodes "
            "of the graph; read_edges keeps nodes without edges if given ids='index' and num_nodes",
            stacklevel=3,
        )
    fill = options.fill if len(missing) else None
    return {name: _take(table, rows, fill) for name, table in tables.items()}


def _read_table(
    source: Source, text_ids: bool, options: JoinOptions, text: TextOptions, work: Work
) -> tuple[pa.Array, dict[str, Any]]:
    if options.id is not None:
        position = source.position("id", options.id)
    elif source.index is not None:
        position = source.index
    else:
        position = int(source.has_row_numbers and bool(names.NODE.fullmatch(source.name(1))))
    values = data_columns(source, options.columns, [position])
    if not values:
        raise ValueError(f"{source.label} has no column besides its ids, {source.name(position)!r}")
    group = IdColumns([position], "text" if text_ids else "distinct")
    ids, read = read_columns(source, [group], list(values.values()), text, work)
    tables = {name: read[column] for name, column in values.items()}
    if options.name is not None:
        tables = {options.name: _as_one(source.label, tables)}
    return _concatenated([piece.fetch() for piece in ids[position]]), tables


def _concatenated(pieces: list[pa.Array]) -> pa.Array:
    kind = pa.large_string() if any(is_text(piece.type) for piece in pieces) else pa.int64()
    return pa.concat_arrays([pa.array([], kind), *(piece.cast(kind) for piece in pieces)])


def _as_one(label: str, tables: dict[str, Rows]) -> Rows:
    if len(tables) == 1:
        return next(iter(tables.values()))
    for name, rows in tables.items():
        if rows.categories is not None or rows.items is not None or rows.dtype.kind == "M":
            raise ValueError(
                f"{label}: column {name!r} holds text or times, or lists of unequal length, which "
                "cannot be part of a matrix; choose the numeric ones with columns=[...]"
            )
    return Rows.stacked(list(tables.values()))


def _as_array(label: str, loaded: Any, options: JoinOptions) -> Any:
    if options.name is None or options.columns is not None:
        raise ValueError(f"{label} is an array, so it needs a name, as in name='x', and no columns")
    if arrays.is_sparse(loaded):
        return arrays.checked(label, loaded).tocsr()
    if loaded.ndim == 0 or loaded.dtype.kind not in "biufcM" or loaded.dtype.char in "gG":
        raise ValueError(
            f"{label} has dtype {loaded.dtype} and shape {loaded.shape}; expected rows of numbers. "
            "Text labels can be joined from a table"
        )
    return loaded


def _array_rows(
    label: str, node_ids: np.ndarray | Texts, num_rows: int, options: JoinOptions, work: Work
) -> np.ndarray:
    """The row of each node in an array, or -1."""
    if options.id is not None:
        given = to_arrow(options.id) if isinstance(options.id, Texts) else options.id
        if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != num_rows:
            raise ValueError(f"id must hold one id for each of the {num_rows} rows of {label}")
        source = sources.from_columns("id", ["id"], [given])
        ids, _ = read_columns(source, [IdColumns([0])], [], TextOptions(), work)
        return _match(label, node_ids, _concatenated([piece.fetch() for piece in ids[0]]))
    mend = "pass each row's id as id=..., which is graph.node_ids if the rows follow the nodes"
    if isinstance(node_ids, Texts):
        raise ValueError(f"{label} has no ids, and the graph's are text; {mend}")
    if num_rows == len(node_ids) > 0 and (node_ids.min(), node_ids.max()) == (1, num_rows):
        return np.asarray(node_ids - 1)
    inside = (node_ids >= 0) & (node_ids < num_rows)
    if num_rows == len(node_ids) and not inside.all():
        raise ValueError(f"{label} has {num_rows} rows, but ids reach {node_ids.max()}; {mend}")
    return np.where(inside, node_ids, -1)


def _match(label: str, node_ids: np.ndarray | Texts, ids: pa.Array) -> np.ndarray:
    """The position of each node's id among `ids`, or -1."""
    counts = pc.value_counts(ids)
    if len(counts) < len(ids):
        twice = counts.field("values")[int(np.argmax(counts.field("counts")))].as_py()
        raise ValueError(
            f"{label} has several rows for id {twice!r}; keep one, or say where the ids are with "
            "id=..."
        )
    wanted = to_arrow(node_ids)
    if wanted.type != ids.type:
        wanted, ids = wanted.cast(pa.large_string()), ids.cast(pa.large_string())
    return np.asarray(pc.index_in(wanted, ids).fill_null(-1))


def _take(table: Any, rows: np.ndarray, fill: float | None) -> Rows:
    """The `rows` of a column that was read, or of an array. A missing list is empty."""
    if not isinstance(table, Rows):
        return _take_from_array(table, rows, fill)
    if fill is not None and (table.categories is not None or table.items is not None):
        fill = -1
    taken = _take_from_array(table.whole(), rows, fill)
    return replace(taken, categories=table.categories, items=table.items)


def _take_from_array(array: Any, rows: np.ndarray, fill: float | None) -> Rows:
    def fetch(cut: slice) -> np.ndarray:
        taken = array[np.maximum(rows[cut], 0)]
        if arrays.is_sparse(taken):
            taken = taken.astype(np.float32).toarray()
        if taken.dtype.kind == "M":
            taken = taken.astype("datetime64[ns]").view(np.int64)
        if fill is not None:
            taken = taken.astype(_holding(taken.dtype, fill), copy=False)
            taken[rows[cut] < 0] = fill
        are_times = array.dtype.kind == "M" and taken.dtype == np.int64
        return np.asarray(taken.view("datetime64[ns]") if are_times else taken)

    return Rows.sliced(len(rows), fetch)


def _holding(dtype: np.dtype, fill: float) -> np.dtype:
    """`dtype`, or a wider one if `fill` is not among its values."""
    if dtype.kind in "fc":
        return dtype
    if not float(fill).is_integer() or abs(fill) >= 2**63:
        return np.dtype(np.float64)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return dtype if low <= fill <= high else np.dtype(np.int64)
