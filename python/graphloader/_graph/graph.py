"""The graph: an immutable topology, and tables of features."""

import copy
import os
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

import torch

from .. import _core
from .._base import sharing
from .._base.inputs import as_ids, as_int, as_pairs, out_of_memory
from .._base.native import Loans, to_tensor
from .._base.ragged import Ragged
from .._base.schema import EdgeType, Schema, Types, is_edge_type
from .._base.shutdown import exits_cleanly
from . import dgl_graph, finding, pyg_data, saving
from .edges import Pairs, sort_edges
from .queries import Queries
from .saving import Csc
from .tables import Tables

sharing.register()

_MOST_NODES = 2**40


class Graph:
    """A directed multigraph, with or without node and edge types.

    Make one with `from_edges` or `from_csc`. Its edges never change. For a typed graph, each
    property is a dict by type: `graph.ndata["user"]["x"]`.
    """

    #: The nodes' original ids, where the graph was read from a file.
    node_ids: Any = None
    #: What the codes in a table that was read from text stand for: `categories["edata", "kind"]`.
    categories: dict[tuple[Any, ...], Any]

    _schema: Schema
    _native: _core.Graph
    _node_tables: list[Tables]
    _edge_tables: list[Tables]
    _arrays: list[Csc] | None
    _bound_samplers: weakref.WeakKeyDictionary[Any, Any]
    _fingerprint: int | None = None
    _partition_id: int | None = None

    def __init__(self) -> None:
        raise TypeError("make a Graph with Graph.from_edges or Graph.from_csc")

    @classmethod
    @exits_cleanly
    def from_edges(cls, src: Any, dst: Any = None, num_nodes: Any = None) -> "Graph":
        """A graph whose edge i carries a message from `src[i]` to `dst[i]`.

        For a typed graph, `src` is a dict from (source type, relation, destination type) to
        (src, dst), and `num_nodes` a dict by node type. A count that is not given is the largest
        id plus one. CUDA tensors are sorted on their GPU; the graph is in host memory either way.
        """
        if isinstance(src, Mapping):
            schema, pairs, counts = _typed_input(src, dst, num_nodes)
        elif dst is None:
            raise TypeError("dst is missing; call from_edges(src, dst), or from_edges(*edge_index)")
        else:
            schema, counts = Schema(None, None), [num_nodes]
            pairs = [(as_ids("src", src, stays=True), as_ids("dst", dst, stays=True))]
        sizes = _node_counts(schema, pairs, counts)
        try:
            native = sort_edges(schema, pairs, sizes)
        except MemoryError as error:
            raise out_of_memory(
                error,
                f"there are {sum(len(u) for u, _ in pairs)} edges, and num_nodes, by default the "
                f"largest id plus one, is {schema.nodes.join(sizes)!r:.200}, so number the nodes "
                "from 0, as gl.read_edges does, or give it a store= for a graph larger than memory",
            ) from None
        return cls._from_native(schema, native)

    @classmethod
    @exits_cleanly
    def from_csc(cls, indptr: Any, indices: Any) -> "Graph":
        """A graph in which the edges into v come from `indices[indptr[v]:indptr[v + 1]]`."""
        lend = Loans()
        offsets = lend(as_ids("indptr", indptr).long())
        native = _core.Graph.from_csc(offsets, lend(as_ids("indices", indices)))
        return cls._from_native(Schema(None, None), native)

    @classmethod
    def from_pyg(cls, data: Any) -> "Graph":
        """A copy of a `Data` or a `HeteroData`, with its ids. The attributes that have a row for
        each node or edge become tables, and a warning names any of those that cannot.
        """
        stores = pyg_data.Stores(data)
        ours = cls.from_edges(*stores.topology())
        pyg_data.copy_tables(stores, ours)
        return ours

    @classmethod
    def from_dgl(cls, graph: Any) -> "Graph":
        """A copy of a `DGLGraph`, with its ids, and its features as tables. It is plain if that
        has one node type and one edge type.
        """
        ours = cls.from_edges(*dgl_graph.topology(graph))
        dgl_graph.copy_features(graph, ours)
        return ours

    @classmethod
    def _from_native(cls, schema: Schema, native: _core.Graph) -> "Graph":
        graph = cls.__new__(cls)
        graph._schema, graph._native, graph._arrays = schema, native, None
        graph._node_tables = _empty_tables("ndata", schema.nodes, native.num_nodes)
        graph._edge_tables = _empty_tables("edata", schema.edges, native.num_edges)
        graph._bound_samplers = weakref.WeakKeyDictionary()
        graph.categories = {}
        return graph

    @classmethod
    def _from_arrays(
        cls, schema: Schema, num_nodes: Sequence[int], arrays: Sequence[Csc]
    ) -> "Graph":
        """Shares arrays that own their memory. Each edge type is checked when first used."""
        relations = [relation_of(*pair) for pair in zip(arrays, schema.ends, strict=True)]
        graph = cls._from_native(schema, _core.Graph.adopt(num_nodes, relations))
        graph._arrays = list(arrays)
        return graph

    def _csc(self) -> list[Csc]:
        if self._arrays is None:
            stored = map(self._native.in_edges, range(len(self._schema.edges)))
            self._arrays = [(csr.indptr, csr.indices, csr.edge_ids) for csr in stored]
        return self._arrays

    @cached_property
    def _sizes(self) -> tuple[Any, Any]:
        """Kept, like `_by_name`, so that a loop over thousands of types may ask at each turn."""
        nodes, edges = self._schema.nodes, self._schema.edges
        num_edges = list(map(self._native.num_edges, range(len(edges))))
        return nodes.join(self._counts()), edges.join(num_edges)

    @cached_property
    def _by_name(self) -> tuple[Any, Any]:
        schema = self._schema
        return _by_type(schema.nodes, self._node_tables), _by_type(schema.edges, self._edge_tables)

    @cached_property
    def _queries(self) -> Queries:
        return Queries(self._schema, self._native)

    def _counts(self) -> list[int]:
        return [self._native.num_nodes(number) for number in range(len(self._schema.nodes))]

    def _settings(self) -> dict[str, Any]:
        if self._fingerprint is None:
            self._fingerprint = self._native.fingerprint()
        return {
            "types": [self.node_types, self.edge_types] if self.node_types else None,
            "num_nodes": self.num_nodes,
            "num_edges": self.num_edges,
            "checksum": f"{self._fingerprint:016x}",
        }

    def __reduce__(self) -> Any:
        rebuilt = ("_schema", "_native", "_arrays", "_bound_samplers", "_sizes", "_by_name")
        state = {key: value for key, value in vars(self).items() if key not in rebuilt}
        state.pop("_queries", None)
        return type(self)._from_arrays, (self._schema, self._counts(), self._csc()), state

    @property
    def node_types(self) -> list[str]:
        """The names of the node types; empty for a plain graph."""
        return list(self._schema.nodes.names) if self._schema.nodes.typed else []

    @property
    def edge_types(self) -> list[EdgeType]:
        """The (source type, relation, destination type) triples; empty for a plain graph."""
        return list(self._schema.edges.names) if self._schema.edges.typed else []

    @property
    def num_nodes(self) -> Any:
        """The number of nodes."""
        return copy.copy(self._sizes[0])

    @property
    def num_edges(self) -> Any:
        """The number of edges."""
        return copy.copy(self._sizes[1])

    @property
    def ndata(self) -> Any:
        """The node tables by name. Assigning a CPU table copies it, unless it is borrowed."""
        return self._by_name[0]

    @property
    def edata(self) -> Any:
        """The edge tables by name, with a row for each edge id."""
        return self._by_name[1]

    @exits_cleanly
    def edges(self, edge_type: EdgeType | None = None) -> Any:
        """New tensors (src, dst), by edge id. A typed graph gives one type's, or a dict of all."""
        types = self._schema.edges
        if edge_type is not None:
            return self._edges(types.number("edge_type", edge_type))
        return types.join([self._edges(number) for number in range(len(types))])

    def _edges(self, number: int) -> tuple[torch.Tensor, torch.Tensor]:
        src, dst = to_tensor(self._native.edges(number))
        return src, dst

    @exits_cleanly
    def in_degrees(self, ids: Any = None, *, edge_type: EdgeType | None = None) -> Any:
        """The number of edges into each of `ids`, in their shape and on their device.

        None asks about every node; a typed graph then gives one edge type's, or a dict of all.
        The first question from a GPU copies the edge type there, for as long as the graph lives.
        """
        return self._queries.degrees(ids, edge_type, "in")

    @exits_cleanly
    def out_degrees(self, ids: Any = None, *, edge_type: EdgeType | None = None) -> Any:
        """As `in_degrees`, for edges out of them. The first question about out-edges sorts the
        edge type by source, in memory, and the graph keeps that.
        """
        return self._queries.degrees(ids, edge_type, "out")

    @exits_cleanly
    def has_edges(self, src: Any, dst: Any, *, edge_type: EdgeType | None = None) -> torch.Tensor:
        """Whether an edge leads from each of `src` to each of `dst`, whose shapes broadcast. It
        searches the out-edges, on a GPU if either is on one.
        """
        return self._queries.has_edges(src, dst, edge_type)

    @exits_cleanly
    def neighbors(
        self, ids: Any, *, direction: str = "in", edge_type: EdgeType | None = None
    ) -> Ragged:
        """A row for each of `ids`, on their device, with a neighbour for each edge. "in" lists
        the sources of a node's edges, as they were given, and "out" their destinations, sorted.
        """
        return self._queries.neighbors(ids, edge_type, direction)

    def find_nodes(self, keys: Any, node_type: str | None = None) -> torch.Tensor:
        """The node whose `node_ids` entry is each of `keys`. A key that none has is an error.

        Unless they are sorted integers, it reads all ids of the type, so give many keys at once.
        """
        number = self._schema.nodes.number("node_type", node_type)
        what = "the nodes' ids" if node_type is None else f"the ids of {node_type!r}"
        count = self._native.num_nodes(number)
        return finding.find_nodes(self._original_ids(number), count, keys, what)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes a store for `gl.open`. One that is there stays whole until the new one is."""
        ids = [self._original_ids(number) for number in range(len(self._schema.nodes))]
        tables = self._node_tables, self._edge_tables
        saving.save(folder, self._schema, ids, self._csc(), *tables, self.categories)

    def _original_ids(self, number: int) -> saving.OriginalIds:
        """A node type's share of `node_ids`, which the user may have set, checked."""
        given, types = self.node_ids, self._schema.nodes
        if given is not None and (types.typed or isinstance(given, Mapping)):
            given = types.split("node_ids", given).get(number)
        return saving.checked_ids(given, self._native.num_nodes(number))

    def __repr__(self) -> str:
        return (
            f"Graph(num_nodes={self.num_nodes}, num_edges={self.num_edges}, "
            f"ndata={self._schema.nodes.join(self._node_tables)}, "
            f"edata={self._schema.edges.join(self._edge_tables)})"
        )


def relation_of(csc: Csc, ends: tuple[int, int]) -> _core.Relation:
    in_edges = _core.Csr(indptr=csc[0], indices=csc[1], edge_ids=csc[2])
    return _core.Relation(in_edges=in_edges, src_type=ends[0], dst_type=ends[1])


def _by_type(types: Types, tables: list[Tables]) -> Any:
    return MappingProxyType(types.join(tables)) if types.typed else tables[0]


def _empty_tables(label: str, types: Types, count_of: Any) -> list[Tables]:
    return [
        Tables(f"{label}[{name!r}]" if types.typed else label, count_of(number), f"{types.kind}s")
        for number, name in enumerate(types.names)
    ]


def _typed_input(edges: Any, dst: Any, num_nodes: Any) -> tuple[Schema, Pairs, list[Any]]:
    if dst is not None:
        raise TypeError("dst is given beside a dict of edges; pass the counts as num_nodes=")
    counts = {} if num_nodes is None else num_nodes
    if not isinstance(counts, Mapping) or not all(isinstance(name, str) for name in counts):
        raise TypeError(f"num_nodes is {num_nodes!r}; give a dict by the name of each node type")
    for key in edges:
        if not is_edge_type(key):
            raise TypeError(
                f"an edge type is {key!r}; use (source type, relation, destination type)"
            )
    names = list(dict.fromkeys([*counts, *(name for key in edges for name in key[::2])]))
    pairs = [as_pairs(f"edges of {key}", value, stays=True) for key, value in edges.items()]
    return Schema(names, list(edges)), pairs, [counts.get(name) for name in names]


def _node_counts(schema: Schema, pairs: Pairs, given: list[Any]) -> list[int]:
    counts = [0 if n is None else as_int("num_nodes", n, 0, _MOST_NODES) for n in given]
    for pair, ends in zip(pairs, schema.ends, strict=True):
        for ids, number in zip(pair, ends, strict=True):
            if given[number] is None and len(ids):
                largest = as_int("the largest node id", max(int(ids.max()), 0), 0, _MOST_NODES - 1)
                counts[number] = max(counts[number], largest + 1)
    return counts
