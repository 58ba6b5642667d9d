"""Saves a graph that is in memory, or mapped, as a store."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from .. import _core
from .._base.schema import Schema
from .._store.manifest import ITEM_SIZES, Array, EdgeSet, NodeSet, Table
from .._store.texts import Texts, category_key
from .._store.writer import Writer
from .tables import Tables, copyable

_PART_BYTES = 16 << 20

#: An edge type as it is stored: indptr, indices, and edge ids, which may be absent.
Csc = tuple[_core.Array, _core.Array, _core.Array]
#: Some rows of a table: how many, and a function that gives their indexes in parts.
Rows = tuple[int, Callable[[], Iterable[np.ndarray]]]
OriginalIds = np.ndarray | Texts | None
Categories = Mapping[tuple[Any, ...], Any]


def save(
    folder: str | os.PathLike[str],
    schema: Schema,
    node_ids: Sequence[OriginalIds],
    topology: Sequence[Csc],
    node_tables: Sequence[Tables],
    edge_tables: Sequence[Tables],
    categories: Categories,
) -> None:
    """Each sequence has an entry for each type."""
    with Writer(folder) as writer:
        nodes = [
            NodeSet(
                name,
                tables._rows,
                *writer.add_ids(ids),
                add_tables(writer, categories, "ndata", name, tables),
                tables._timeless,
            )
            for name, ids, tables in zip(schema.nodes.names, node_ids, node_tables, strict=True)
        ]
        edges = []
        for key, csc, tables in zip(schema.edges.names, topology, edge_tables, strict=True):
            indptr, indices = _add_ids(writer, csc[0]), _add_ids(writer, csc[1])
            edge_ids = _add_ids(writer, csc[2]) if csc[2] else None
            stored = add_tables(writer, categories, "edata", key, tables)
            edges.append(EdgeSet(key, indices.shape[0], indptr, indices, edge_ids, stored))
        writer.commit(nodes, edges)


def checked_ids(given: Any, count: int) -> OriginalIds:
    if given is None:
        return None
    ids = given if isinstance(given, Texts) else integers_or_texts("node_ids", given)
    if len(ids) != count:
        raise ValueError(f"node_ids has {len(ids)} ids; give one for each of the {count} nodes")
    return ids


def integers_or_texts(name: str, given: Any) -> np.ndarray | Texts:
    if isinstance(given, (list, tuple)) and any(isinstance(value, str) for value in given):
        given = np.array(given, object)  # NumPy would turn numbers among them into text.
    values = np.asarray(given.cpu() if isinstance(given, torch.Tensor) else given)
    if (
        values.ndim == 1
        and values.dtype.kind in "iu"
        and (values.dtype != np.uint64 or values.max(initial=0) < 2**63)
    ):
        return values.astype(np.int64, copy=False)
    if values.ndim == 1 and all(isinstance(value, str) for value in values):
        return Texts._of(values)
    raise TypeError(
        f"{name} has dtype {values.dtype} and shape {values.shape}; give a vector of 64-bit "
        "integers or of strings"
    )


def _add_ids(writer: Writer, array: _core.Array) -> Array:
    parts = [np.frombuffer(array, np.uint8)] if array.nbytes else []
    return writer.add(array.dtype.name, (array.rows,), parts)


def add_tables(
    writer: Writer,
    categories: Categories,
    side: str,
    key: Any,
    tables: Tables,
    only: Rows | None = None,
) -> list[Table]:
    stored = []
    for name, table in list(tables._tables.items()):
        tensor, label = table.peek(), tables._describe(name)
        dtype = str(tensor.dtype).removeprefix("torch.")
        if table.offsets is not None and only is not None:
            raise ValueError(
                f"{label} is ragged, and a shard holds no ragged table; delete it, or pad its rows"
            )
        fits = 1 <= tensor.dim() <= 32 and (table.offsets or len(tensor) == tables._rows)
        if dtype not in ITEM_SIZES or not fits:
            raise ValueError(
                f"{label} is {tensor.dtype}{list(tensor.shape)}; a store needs {tables._rows} rows "
                f"of one of {list(ITEM_SIZES)}"
            )
        names = categories.get(category_key(side, key, name))
        if names is not None and not isinstance(names, Texts):
            names = Texts._of(map(str, names))
        shape = (only[0] if only else len(tensor), *tensor.shape[1:])
        values = writer.add(dtype, shape, _parts(tensor, only))
        offsets = None if table.offsets is None else _add_ids(writer, table.offsets)
        stored.append(Table(name, values, writer.add_text(names), offsets, table.datetimes))
    return stored


def _parts(tensor: torch.Tensor, only: Rows | None) -> Iterator[np.ndarray]:
    row_bytes = math.prod(tensor.shape[1:]) * tensor.element_size()
    if not row_bytes:
        return
    step = _PART_BYTES // row_bytes + 1
    if only is None:
        parts = (copyable(tensor[start : start + step]) for start in range(0, len(tensor), step))
    else:
        rows = copyable(tensor)
        indexes = (part for ids in only[1]() for part in torch.from_numpy(ids).split(step))
        parts = (rows[index] for index in indexes if len(index))
    for part in parts:
        yield np.ascontiguousarray(part.cpu().numpy())
