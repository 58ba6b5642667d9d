"""Builds a draft into a graph in memory or, in bounded memory, into a store."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..._graph.graph import Graph
from ..._graph.opening import open_store
from ..._graph.tables import OwnedTable
from ..._store.manifest import EdgeSet, NodeSet, Table
from ..._store.texts import category_key
from ..._store.writer import Writer
from .csc import write_csc
from .draft import Draft
from .numbering import id_dtype
from .rows import Rows
from .work import Progress, Work


def build(
    read: Callable[[Work], Draft],
    store: str | os.PathLike[str] | None,
    progress: Progress | None = None,
) -> Graph:
    if store is None:
        with Work(None, progress) as work:
            return _in_memory(read(work), work)
    with Writer(store) as writer, Work(writer.folder, progress) as work:
        _write_store(read(work), writer, work)
    return open_store(store)


def _in_memory(draft: Draft, work: Work) -> Graph:
    ends: dict[Any, Any] = {
        key: tuple(work.map(Rows.whole, [edges.src, edges.dst]))
        for key, edges in draft.edges.items()
    }
    if None in draft.nodes:
        graph = Graph.from_edges(ends[None][0], ends[None][1], draft.nodes[None].count)
    else:
        graph = Graph.from_edges(ends, num_nodes={name: n.count for name, n in draft.nodes.items()})
    ends.clear()
    ids = [nodes.ids for nodes in draft.nodes.values()]
    tensors = [torch.from_numpy(some) if isinstance(some, np.ndarray) else some for some in ids]
    graph.node_ids = graph._schema.nodes.join(tensors)
    for (name, nodes), tables in zip(draft.nodes.items(), graph._node_tables, strict=True):
        add_tables(graph, "ndata", name, nodes.tables)
        tables._timeless = nodes.timeless
    for key, edges in draft.edges.items():
        add_tables(graph, "edata", key, edges.tables)
    return graph


def add_tables(graph: Graph, side: str, type_name: Any, tables: dict[str, Rows]) -> None:
    target = getattr(graph, side) if type_name is None else getattr(graph, side)[type_name]
    for name, rows in tables.items():
        target._tables[name] = _in_core(rows)
        graph.categories.pop(category_key(side, type_name, name), None)
        if rows.categories is not None:
            graph.categories[category_key(side, type_name, name)] = rows.categories


def _dtype_name(rows: Rows) -> str:
    return "int64" if rows.dtype.kind == "M" else rows.dtype.name


def _in_core(rows: Rows) -> OwnedTable:
    """Fetches each part straight into the table's memory."""
    values, offsets = rows.flattened()
    shape = len(values), *values.row_shape
    table = OwnedTable.empty(shape, getattr(torch, _dtype_name(values)))
    values.copy_to(table.peek().numpy().view(values.dtype))
    table.datetimes = values.dtype.kind == "M"
    if offsets is not None:
        table.set_offsets(torch.from_numpy(offsets))
    return table


def _write_store(draft: Draft, writer: Writer, work: Work) -> None:
    node_sets = [
        NodeSet(
            name,
            nodes.count,
            *writer.add_ids(nodes.ids),
            _tables(nodes.tables, writer, work),
            nodes.timeless,
        )
        for name, nodes in draft.nodes.items()
    ]
    edge_sets = []
    for key, edges in draft.edges.items():
        src, dst = (draft.nodes[None if key is None else key[end]] for end in (0, 2))
        csc = write_csc(edges, dst.count, id_dtype(src.count), writer, work)
        edge_sets.append(EdgeSet(key, len(edges.src), *csc, _tables(edges.tables, writer, work)))
    writer.commit(node_sets, edge_sets)


def _tables(tables: dict[str, Rows], writer: Writer, work: Work) -> list[Table]:
    stored = []
    for name, rows in tables.items():
        flat, offsets = rows.flattened()
        parts = work.stage(f"writing {name!r}", flat.fetch, flat.parts)
        values = writer.add(_dtype_name(flat), (len(flat), *flat.row_shape), parts)
        bounds = None if offsets is None else writer.add("int64", offsets.shape, [offsets])
        categories = writer.add_text(rows.categories)
        stored.append(Table(name, values, categories, bounds, flat.dtype.kind == "M"))
    return stored
