"""A DGLGraph as a Graph, and batches as DGL's own blocks.

DGL's public constructors check and copy more than sampling costs, so this uses the ones beneath.
"""

import weakref
from collections.abc import Sequence
from typing import Any

import torch
from dgl import graph_index, heterograph_index, utils
from dgl.frame import Column, Frame, Scheme
from dgl.heterograph import DGLBlock, DGLGraph

from .._graph.dgl_graph import topology
from .._graph.graph import Graph
from .._loader.dropin import lend
from ._source import Edges, Gatherer, Rows, Source, Tables
from ._types import Types, listed

_FORMATS = ["coo", "csr", "csc"]

#: For each DGLGraph, its structure and our copies of it by `turned`, which all its loaders share.
_topologies: weakref.WeakKeyDictionary[Any, tuple[Any, dict[bool, Graph]]]
_topologies = weakref.WeakKeyDictionary()


class _Column(Column):  # type: ignore[misc]
    """DGL's lazy column, with our gather."""

    take: Gatherer

    @property
    def data(self) -> Any:
        if isinstance(self.index, torch.Tensor) and self.storage.device == self.index.device:  # type: ignore[has-type]
            self.storage, self.index = self.take(self.storage, self.index), None  # type: ignore[has-type]
        return Column.data.fget(self)

    @data.setter
    def data(self, value: Any) -> None:
        Column.data.fset(self, value)


def _frame(rows: Rows) -> Any:
    ids = rows.ids
    frame = Frame(num_rows=ids.shape[0])
    move: Any = (ids.device, {}) if ids.is_cuda else None
    columns = frame._columns
    for key, table in rows.tables.items():
        columns[key] = _Column(table, Scheme(tuple(table.shape[1:]), table.dtype), ids, move)
        columns[key].take = rows.take
    for key, ready in rows.ready.items():
        columns[key] = Column(ready, Scheme(tuple(ready.shape[1:]), ready.dtype))
    return frame


def _topology(graph: Any, turned: bool) -> Graph:
    structure, copies = _topologies.get(graph, (None, {}))
    if structure is not graph._graph:
        copies = {}
        _topologies[graph] = graph._graph, copies
    if turned not in copies:
        copies[turned] = Graph.from_edges(*topology(graph, turned=turned))
    return Graph._from_native(copies[turned]._schema, copies[turned]._native)


def _from_coo(sides: int, num_src: int, num_dst: int, src: Any, dst: Any) -> Any:
    return heterograph_index.create_unitgraph_from_coo(sides, num_src, num_dst, src, dst, _FORMATS)


def _from_csc(sides: int, num_src: int, num_dst: int, indptr: Any, indices: Any) -> Any:
    """The form that DGL's message passing reads. Some of its kernels need the edges' ids."""
    ids = torch.arange(len(indices), dtype=indices.dtype, device=indices.device)
    return heterograph_index.create_unitgraph_from_csr(
        sides, num_src, num_dst, indptr, indices, ids, _FORMATS, transpose=True
    )


class RealSource(Source):
    takes_csc = True

    def __init__(self, graph: Any, turned: bool) -> None:
        self._given, self._structure = graph, graph._graph
        types = Types(graph.ntypes, graph.canonical_etypes)
        super().__init__(_topology(graph, turned), types, turned)
        self.idtype, self.device = graph.idtype, graph.device
        self._relations = list(graph.etypes)
        count, ends = len(graph.ntypes), self.block_types.ends
        sources, destinations = [src for src, _ in ends], [count + dst for _, dst in ends]
        self._block_metagraph = graph_index.from_coo(2 * count, sources, destinations, True)

    def is_stale(self) -> bool:
        return self._given._graph is not self._structure

    def tables(self) -> tuple[Tables, Tables]:
        graph = self._given
        return list(map(dict, graph._node_frames)), list(map(dict, graph._edge_frames))

    def lend(self, nodes: Tables, edges: Tables) -> None:
        for own, wanted in ((self.graph.ndata, nodes), (self.graph.edata, edges)):
            for tables, some in zip(listed(own, self.typed), wanted, strict=True):
                lend(tables, some)

    def _index(self, edges: Sequence[Edges], src: list[Rows], dst: list[Rows] | None) -> Any:
        is_block = dst is not None
        sizes = [rows.ids.shape[0] for rows in (*src, *(dst or ()))]
        offset = len(src) * is_block
        make, types = (_from_csc, self.block_types) if is_block else (_from_coo, self.types)
        relations = [
            make(1 + (u != v + offset), sizes[u], sizes[v + offset], *pair)
            for pair, (u, v) in zip(edges, types.ends, strict=True)
        ]
        if not self.typed:
            return relations[0]
        metagraph = self._block_metagraph if is_block else self._structure.metagraph
        return heterograph_index.create_heterograph_from_relations(
            metagraph, relations, utils.toindex(sizes, "int64")
        )

    def block(
        self, edges: Sequence[Edges], src: list[Rows], dst: list[Rows], edata: list[Rows]
    ) -> Any:
        names = self.types.nodes.names
        frames = list(map(_frame, (*src, *dst))), list(map(_frame, edata))
        return DGLBlock(self._index(edges, src, dst), (names, names), self._relations, *frames)

    def plain_graph(self, edges: Sequence[Edges], ndata: list[Rows], edata: list[Rows]) -> Any:
        frames = list(map(_frame, ndata)), list(map(_frame, edata))
        names = self.types.nodes.names
        return DGLGraph(self._index(edges, ndata, None), names, self._relations, *frames)
