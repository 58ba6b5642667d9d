"""What the loader needs of a graph, be it DGL's or ours."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from .. import _core
from .._base.inputs import as_tensor
from .._base.native import Loans, borrow_rows, context, to_tensor
from .._base.shutdown import exits_cleanly
from .._graph.graph import Graph
from .._loader.dropin import core_gathers
from ._types import Kinds, Types, listed

#: The feature that holds the original ids of nodes, and of edges.
NID = EID = "_ID"

# Below this the core's gather gains less than its checks cost.
_LEAST_NATIVE_BYTES = 1 << 22


class Gatherer:
    """Takes rows on the consumer's thread. It keeps the core's contexts, for their pools: fresh
    pages for each batch would cost half as much again as the batch.
    """

    def __init__(self) -> None:
        self._idle: list[Any] = []

    def __reduce__(self) -> Any:
        return Gatherer, ()

    def __call__(self, table: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
        """The rows `ids` of a table, on the device of `ids`."""
        size = math.prod(table.shape[1:]) * table.element_size() * ids.shape[0]
        if size < _LEAST_NATIVE_BYTES and table.is_cpu and ids.is_cpu:
            return table.index_select(0, ids)
        own = ids.to(table.device)
        if size >= _LEAST_NATIVE_BYTES and core_gathers(table, torch.device("cpu")):
            return self._natively(as_tensor("table", table), own.contiguous()).to(ids.device)
        return table.index_select(0, own).to(ids.device)

    @exits_cleanly
    def _natively(self, table: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
        try:
            work = self._idle.pop()
        except IndexError:
            work = context(table.device)
        row_shape, lend = table.shape[1:], Loans()
        source = borrow_rows(table, len(table), math.prod(row_shape), table.stride(0))
        rows = _core.gather_rows(work, source, lend(ids))
        self._idle.append(work)
        return to_tensor(rows, table.dtype, (len(ids), *row_shape))


class Rows(NamedTuple):
    """The features of some nodes or edges: `ready` ones, and rows of `tables` to take on use."""

    ids: torch.Tensor
    tables: Mapping[str, torch.Tensor]
    ready: dict[str, torch.Tensor]
    take: Gatherer


Edges = tuple[torch.Tensor, torch.Tensor]
Tables = list[dict[str, torch.Tensor]]


class Source:
    """A graph to sample, and the maker of the blocks that go with it."""

    idtype = torch.int64
    device = torch.device("cpu")
    #: Whether `block` takes offsets and sources, in place of sources and destinations.
    takes_csc = False

    def __init__(self, graph: Graph, types: Types, turned: bool) -> None:
        """If `turned`, `graph` and the blocks have the user's edges and edge types reversed."""
        self.graph, self.types, self.turned, self.take = graph, types, turned, Gatherer()
        self.block_types = types.turned() if turned else types

    @property
    def typed(self) -> bool:
        return self.graph._schema.nodes.typed

    def for_graph(self, kinds: Kinds, parts: Mapping[int, Any]) -> Any:
        """Values by type number, as `graph` takes them."""
        names = kinds.names if kinds.kind == "node" else self.block_types.edges.names
        return {names[n]: part for n, part in parts.items()} if self.typed else parts[0]

    def counts(self, kinds: Kinds) -> list[int]:
        graph = self.graph
        return listed(graph.num_nodes if kinds.kind == "node" else graph.num_edges, self.typed)

    def edges(self, number: int) -> Edges:
        """The sources and destinations, as the user has them."""
        src, dst = self.graph.edges(self.graph._schema.edges.names[number])
        return (dst, src) if self.turned else (src, dst)

    def rows(
        self, ids: torch.Tensor, tables: dict[str, Any], wanted: Any = (), gathered: Any = ()
    ) -> Rows:
        """The features of `ids`. Those `wanted` are taken now, unless the core `gathered` them."""
        take, ready = self.take, {}
        for key in wanted:
            ready[key] = gathered[key] if key in gathered else take(tables[key], ids)
        ready[NID] = ids
        return Rows(ids, tables, ready, take)

    def is_stale(self) -> bool:
        """Whether the user's graph has other edges than when this was made."""
        return False

    def tables(self) -> tuple[Tables, Tables]:
        """The node and the edge tables as they are now."""
        raise NotImplementedError

    def lend(self, nodes: Tables, edges: Tables) -> None:
        """Makes sure that `graph` has these of the tables."""

    def block(
        self, edges: Sequence[Edges], src: list[Rows], dst: list[Rows], edata: list[Rows]
    ) -> Any:
        raise NotImplementedError

    def plain_graph(self, edges: Sequence[Edges], ndata: list[Rows], edata: list[Rows]) -> Any:
        raise NotImplementedError
