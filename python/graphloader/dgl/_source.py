"""What the loader needs of a graph, be it DGL's or ours."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from .._dropin import core_gathers
from .._graph import Graph
from .._rows import gather_rows
from ._types import Kinds, Types, listed

# Below this the core's gather gains less than its checks cost.
_LEAST_NATIVE_BYTES = 1 << 22


def take(table: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
    """The rows `ids` of a table, on the device of `ids`."""
    own = ids.to(table.device)
    size = table.numel() // max(table.shape[0], 1) * table.element_size() * ids.shape[0]
    if size >= _LEAST_NATIVE_BYTES and core_gathers(table, table.device):
        return gather_rows(table, own).to(ids.device)
    return table.index_select(0, own).to(ids.device)


class Rows(NamedTuple):
    """The features of some nodes or edges: `ready` ones, and rows of `tables` to take on use."""

    ids: torch.Tensor
    tables: Mapping[str, torch.Tensor]
    ready: dict[str, torch.Tensor]


Edges = tuple[torch.Tensor, torch.Tensor]
Tables = list[dict[str, torch.Tensor]]


class Source:
    """A graph to sample, and the maker of the blocks that go with it."""

    graph: Graph
    types: Types
    idtype = torch.int64
    device = torch.device("cpu")

    @property
    def typed(self) -> bool:
        return bool(self.graph.node_types)

    def for_graph(self, kinds: Kinds, parts: Mapping[int, Any]) -> Any:
        """Values by type number, as `graph` takes them."""
        return {kinds.names[n]: part for n, part in parts.items()} if self.typed else parts[0]

    def counts(self, kinds: Kinds) -> list[int]:
        graph = self.graph
        return listed(graph.num_nodes if kinds.kind == "node" else graph.num_edges, self.typed)

    def edges(self, number: int) -> Edges:
        edges: Edges = self.graph.edges(self.types.edges.names[number] if self.typed else None)
        return edges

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

    def pair_graph(self, edges: Sequence[Edges], ndata: list[Rows], edata: list[Rows]) -> Any:
        raise NotImplementedError
