"""A DGLGraph as a Graph, and batches as DGL's own blocks.

DGL's public constructors check and copy more than sampling costs, so this uses the ones beneath,
and fills in the fields that differ between batches.
"""

import weakref
from collections.abc import Sequence
from typing import Any

import torch
from dgl import graph_index, heterograph_index, utils
from dgl._ffi.object_generic import convert_to_object
from dgl.frame import Column, Frame
from dgl.heterograph import DGLBlock, DGLGraph

from .._graph.dgl_graph import topology
from .._graph.graph import Graph
from .._loader.dropin import lend
from ._source import NID, Edges, Gatherer, Rows, Source, Tables
from ._types import Types, listed

_FORMATS = convert_to_object(["coo", "csr", "csc"])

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


class _Tables(dict[str, torch.Tensor]):
    """One type's tables, each with the fields of a column of it."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame)
        self.fields = {key: vars(Column(table)) for key, table in self.items()}


_ID_FIELDS = {
    dtype: vars(Column(torch.empty(0, dtype=dtype, device="cpu")))
    for dtype in (torch.int32, torch.int64)
}


def _with_fields(kind: type[Any], fields: dict[str, Any]) -> Any:
    made = object.__new__(kind)
    made.__dict__ = fields
    return made


def _frame(rows: Rows) -> Any:
    ids, tables, ready, take = rows
    frame = Frame(None, ids.shape[0])
    columns = frame._columns
    move: Any = (ids.device, {}) if ids.is_cuda else None
    for key, fields in tables.fields.items() if isinstance(tables, _Tables) else ():
        if key in ready:
            columns[key] = _with_fields(Column, dict(fields, storage=ready[key]))
        else:
            columns[key] = _with_fields(_Column, dict(fields, index=ids, device=move, take=take))
    if NID in ready:
        columns[NID] = _with_fields(Column, dict(_ID_FIELDS[ids.dtype], storage=ids))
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
    ids = torch.arange(indices.shape[0], dtype=indices.dtype, device=indices.device)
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
        self._fields: dict[type[Any], dict[str, Any]] = {}
        count, ends = len(graph.ntypes), self.block_types.ends
        sources, destinations = [src for src, _ in ends], [count + dst for _, dst in ends]
        self._block_metagraph = graph_index.from_coo(2 * count, sources, destinations, True)

    def is_stale(self) -> bool:
        return self._given._graph is not self._structure

    def tables(self) -> tuple[Tables, Tables]:
        graph = self._given
        return list(map(_Tables, graph._node_frames)), list(map(_Tables, graph._edge_frames))

    def lend(self, nodes: Tables, edges: Tables) -> None:
        for own, wanted in ((self.graph.ndata, nodes), (self.graph.edata, edges)):
            for tables, some in zip(listed(own, self.typed), wanted, strict=True):
                lend(tables, some)

    def _index(self, edges: Sequence[Edges], src: list[Rows], dst: list[Rows] | None) -> Any:
        if dst and not self.typed:
            return _from_csc(2, src[0].ids.shape[0], dst[0].ids.shape[0], *edges[0])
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

    def _make(self, kind: type[Any], index: Any, nodes: list[Rows], edata: list[Rows]) -> Any:
        """The first of its kind comes from DGL's constructor. The rest share its names of types,
        as DGL's own copies of a graph do.
        """
        frames = list(map(_frame, nodes)), list(map(_frame, edata))
        own = {"_graph": index, "_node_frames": frames[0], "_edge_frames": frames[1]}
        if kind not in self._fields:
            names = self.types.nodes.names
            first = kind(
                index, (names, names) if kind.is_block else names, self._relations, *frames
            )
            self._fields[kind] = vars(first) | dict.fromkeys(own)
        return _with_fields(kind, self._fields[kind] | own)

    def block(
        self, edges: Sequence[Edges], src: list[Rows], dst: list[Rows], edata: list[Rows]
    ) -> Any:
        return self._make(DGLBlock, self._index(edges, src, dst), src + dst, edata)

    def plain_graph(self, edges: Sequence[Edges], ndata: list[Rows], edata: list[Rows]) -> Any:
        return self._make(DGLGraph, self._index(edges, ndata, None), ndata, edata)
