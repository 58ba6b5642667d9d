"""Blocks, pair graphs and subgraphs with DGL's accessors, for users who have no DGL."""

import builtins
import copy
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import torch

from .._graph.graph import Graph
from ._source import Edges, Rows, Source, Tables
from ._types import Kinds, Types

_Change = Callable[[torch.Tensor], torch.Tensor]


class Frame(MutableMapping[str, torch.Tensor]):
    """The features of one type. The rows of a table are taken when first read."""

    def __init__(self, rows: Rows) -> None:
        self._ids, self._ready, self._take = rows.ids, rows.ready, rows.take
        self._waiting = {key: table for key, table in rows.tables.items() if key not in rows.ready}

    def __getitem__(self, key: str) -> torch.Tensor:
        if key in self._waiting:
            self._ready[key] = self._take(self._waiting[key], self._ids)
            del self._waiting[key]
        return self._ready[key]

    def __setitem__(self, key: str, value: torch.Tensor) -> None:
        if len(value) != len(self._ids):
            raise ValueError(f"{key!r} has {len(value)} rows; give {len(self._ids)}")
        self._waiting.pop(key, None)
        self._ready[key] = value

    def __delitem__(self, key: str) -> None:
        del (self._waiting if key in self._waiting else self._ready)[key]

    def __contains__(self, key: object) -> bool:
        return key in self._ready or key in self._waiting

    def __iter__(self) -> Iterator[str]:
        return iter([*self._ready, *self._waiting])

    def __len__(self) -> int:
        return len(self._ready) + len(self._waiting)

    def __reduce__(self) -> Any:
        return Frame, (Rows(self._ids, {}, dict(self), self._take),)

    def __repr__(self) -> str:
        return f"Frame(keys={list(self)}, rows={len(self._ids)})"

    def _changed(self, change: _Change) -> "Frame":
        ready = {key: change(value) for key, value in self._ready.items()}
        return Frame(Rows(change(self._ids), self._waiting, ready, self._take))


class _ByType(MutableMapping[str, dict[Any, torch.Tensor]]):
    """The features of several types: each is a dict by the types that have it."""

    def __init__(self, kinds: Kinds, frames: list[Frame]) -> None:
        self._kinds, self._frames = kinds, frames

    def __getitem__(self, key: str) -> dict[Any, torch.Tensor]:
        named = zip(self._kinds.names, self._frames, strict=True)
        return {name: frame[key] for name, frame in named if key in frame}

    def __setitem__(self, key: str, value: dict[Any, torch.Tensor]) -> None:
        for number, rows in self._kinds.split(repr(key), value).items():
            self._frames[number][key] = rows

    def __delitem__(self, key: str) -> None:
        for frame in self._frames:
            if key in frame:
                del frame[key]

    def __contains__(self, key: object) -> bool:
        return any(key in frame for frame in self._frames)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(key for frame in self._frames for key in frame))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(zip(self._kinds.names, self._frames, strict=True)))


class _Side:
    """`block.srcnodes` and its kin: `side[type].data`, and `side()` for the local ids."""

    def __init__(self, kinds: Kinds, frames: list[Frame]) -> None:
        self._kinds, self._frames = kinds, frames

    def _frame(self, name: Any) -> Frame:
        return self._frames[self._kinds.number(f"{self._kinds.kind[0]}type", name)]

    def __getitem__(self, name: Any) -> SimpleNamespace:
        return SimpleNamespace(data=self._frame(name))

    def __call__(self, ntype: str | None = None) -> Any:
        ids = self._frame(ntype)._ids
        return torch.arange(len(ids), dtype=ids.dtype, device=ids.device)

    def _count(self, name: Any) -> int:
        return sum(len(f._ids) for f in (self._frames if name is None else [self._frame(name)]))

    def _data(self) -> Any:
        return self._frames[0] if len(self._frames) == 1 else _ByType(self._kinds, self._frames)

    def _changed(self, change: _Change) -> "_Side":
        return _Side(self._kinds, [frame._changed(change) for frame in self._frames])


class _EdgeSide(_Side):
    """`block.edges()` gives the sources and the destinations."""

    def __init__(self, kinds: Kinds, frames: list[Frame], edges: Sequence[Edges]) -> None:
        super().__init__(kinds, frames)
        self._edges = edges

    def __call__(self, form: str = "uv", order: str = "eid", etype: Any = None) -> Any:  # type: ignore[override]
        if form not in ("uv", "eid", "all") or order != "eid":
            raise ValueError(f"form is {form!r}, order {order!r}; use 'uv', 'eid' or 'all', 'eid'")
        edges = self._edges[self._kinds.number("etype", etype)]
        if form == "uv":
            return edges
        ids = super().__call__(etype)
        return ids if form == "eid" else (*edges, ids)

    def _changed(self, change: _Change) -> "_EdgeSide":
        edges = [(change(src), change(dst)) for src, dst in self._edges]
        return _EdgeSide(self._kinds, super()._changed(change)._frames, edges)


class Block:
    """A block, or if not `is_block` a graph, whose sources are its destinations.

    Its attributes and methods mean what those of a `DGLGraph` do.
    """

    def __init__(
        self,
        types: Types,
        edges: Sequence[Edges],
        src: list[Rows],
        dst: list[Rows] | None,
        edata: list[Rows],
    ) -> None:
        self._types, self.is_block = types, dst is not None
        self.srcnodes = self.dstnodes = _Side(types.nodes, list(map(Frame, src)))
        if dst is not None:
            self.dstnodes = _Side(types.nodes, list(map(Frame, dst)))
        self.edges = _EdgeSide(types.edges, list(map(Frame, edata)), edges)

    srcdata = property(lambda self: self.srcnodes._data())
    dstdata = property(lambda self: self.dstnodes._data())
    edata = property(lambda self: self.edges._data())
    srctypes = dsttypes = property(lambda self: list(self._types.nodes.names))
    ntypes = property(lambda self: self.srctypes * (1 + self.is_block))
    canonical_etypes = property(lambda self: list(self._types.edges.names))
    etypes = property(lambda self: [relation for _, relation, _ in self.canonical_etypes])
    device = property(lambda self: self.srcnodes._frames[0]._ids.device)
    idtype = property(lambda self: self.srcnodes._frames[0]._ids.dtype)

    @property
    def nodes(self) -> _Side:
        if self.is_block:
            raise TypeError("a block has two sets of nodes; use srcdata or dstdata")
        return self.srcnodes

    @property
    def ndata(self) -> Any:
        return self.nodes._data()

    def num_src_nodes(self, ntype: str | None = None) -> builtins.int:
        return self.srcnodes._count(ntype)

    def num_dst_nodes(self, ntype: str | None = None) -> builtins.int:
        return self.dstnodes._count(ntype)

    def num_nodes(self, ntype: str | None = None) -> builtins.int:
        both = self.is_block and ntype is None
        return self.num_src_nodes(ntype) + (self.num_dst_nodes() if both else 0)

    def num_edges(self, etype: Any = None) -> builtins.int:
        return self.edges._count(etype)

    number_of_src_nodes, number_of_dst_nodes = num_src_nodes, num_dst_nodes
    number_of_nodes, number_of_edges = num_nodes, num_edges

    def _degrees(self, end: builtins.int, nodes: Any, etype: Any) -> Any:
        number = self._types.edges.number("etype", etype)
        count = (self.srcnodes, self.dstnodes)[end]._count(self._types.edges.names[number][2 * end])
        degrees = self.edges._edges[number][end].bincount(minlength=count).to(self.idtype)
        return degrees if nodes is None else degrees[nodes]

    def in_degrees(self, v: Any = None, etype: Any = None) -> Any:
        return self._degrees(1, v, etype)

    def out_degrees(self, u: Any = None, etype: Any = None) -> Any:
        return self._degrees(0, u, etype)

    def _changed(self, change: _Change) -> "Block":
        out = copy.copy(self)
        out.srcnodes, out.edges = self.srcnodes._changed(change), self.edges._changed(change)
        out.dstnodes = self.dstnodes._changed(change) if self.is_block else out.srcnodes
        return out

    def to(self, device: Any, non_blocking: bool = False) -> "Block":
        target = torch.device(device)
        return self._changed(lambda tensor: tensor.to(target, non_blocking=non_blocking))

    def _with_ids(self, dtype: torch.dtype) -> "Block":
        out = self._changed(lambda tensor: tensor)
        out.edges._edges = [(src.to(dtype), dst.to(dtype)) for src, dst in out.edges._edges]
        for frame in (*out.srcnodes._frames, *out.dstnodes._frames, *out.edges._frames):
            frame._ids = frame._ids.to(dtype)
        return out

    def int(self) -> "Block":
        return self._with_ids(torch.int32)

    def long(self) -> "Block":
        return self._with_ids(torch.int64)

    @contextmanager
    def local_scope(self) -> Iterator[None]:
        """Features assigned inside are forgotten on leaving."""
        before = dict(vars(self))
        vars(self).update(vars(self._changed(lambda tensor: tensor)))
        try:
            yield
        finally:
            vars(self).update(before)

    def __repr__(self) -> str:
        if not self.is_block:
            return f"Graph(num_nodes={self.num_nodes()}, num_edges={self.num_edges()})"
        return (
            f"Block(num_src_nodes={self.num_src_nodes()}, num_dst_nodes={self.num_dst_nodes()}, "
            f"num_edges={self.num_edges()})"
        )


def _turned(graph: Graph) -> Graph:
    """With every edge reversed, and the very same tables."""
    edges = graph.edges()
    ends = [{k[::-1]: v[::-1] for k, v in edges.items()}] if graph.node_types else edges[::-1]
    other = Graph.from_edges(*ends, num_nodes=graph.num_nodes)  # type: ignore[misc]
    other._node_tables, other._edge_tables = graph._node_tables, graph._edge_tables
    return other


class LightSource(Source):
    def __init__(self, graph: Graph, turned: bool) -> None:
        types = Types(["_N"], [("_N", "_E", "_N")])
        if graph.node_types:
            types = Types(graph.node_types, graph.edge_types)
        super().__init__(_turned(graph) if turned else graph, types, turned)

    def tables(self) -> tuple[Tables, Tables]:
        for tables in (*self.graph._node_tables, *self.graph._edge_tables):
            for name in (name for name, table in tables._tables.items() if table.offsets):
                label = tables._describe(name)
                raise ValueError(f"{label} is ragged; delete it, or use gl.DataLoader")
        # A table that was handed out counts as changed at each epoch, so the others are peeked at.
        nodes, edges = (
            [
                {key: t.tensor() if t.exposed else t.peek() for key, t in tables._tables.items()}
                for tables in side
            ]
            for side in (self.graph._node_tables, self.graph._edge_tables)
        )
        return nodes, edges

    def block(
        self, edges: Sequence[Edges], src: list[Rows], dst: list[Rows], edata: list[Rows]
    ) -> Block:
        return Block(self.block_types, edges, src, dst, edata)

    def plain_graph(self, edges: Sequence[Edges], ndata: list[Rows], edata: list[Rows]) -> Block:
        return Block(self.types, edges, ndata, None, edata)
