"""Seeds that are whole node sets. `NeighborSampler([], subgraph="induced")` adds their edges."""

from typing import Any

import torch

from .. import _core
from .._base.inputs import as_float, as_ids, as_int, choose, require
from .._base.native import Loans, to_tensor
from .._graph.graph import Graph
from .._graph.tables import OwnedTable
from .batch import Batch
from .seeds import BoundSeeds, Seeds, Target, each


class Clusters(Seeds):
    """Clusters as seeds, for Cluster-GCN: a batch has the nodes of `batch_size` clusters.

    Args:
        partition: The cluster of each node, counted from 0; for a typed graph, a dict of them.
            There may be as many clusters as nodes, or 2^20 if that is more.
    """

    def __init__(self, partition: Any) -> None:
        self._partition = each(partition, lambda value: as_ids("partition", value).clone())

    @classmethod
    def from_metis(cls, graph: Graph, num_parts: int) -> "Clusters":
        """Partitions a plain graph, taken as undirected. Needs the `pymetis` package."""
        import pymetis

        require("graph", graph, Graph)
        if graph.node_types:
            raise ValueError("graph is typed; partition it yourself, and pass that to Clusters")
        count = graph.num_nodes
        num_parts = as_int("num_parts", num_parts, 1, count)
        src, dst = graph.edges()
        # METIS needs each edge once in each direction, and no loops.
        pairs = torch.cat([src * count + dst, dst * count + src])[(src != dst).repeat(2)].unique()
        starts = torch.searchsorted(pairs, torch.arange(count + 1) * count)
        adjacency = pymetis.CSRAdjacency(starts.numpy(), (pairs % count).numpy())
        return cls(pymetis.part_graph(num_parts, adjacency)[1])

    def __repr__(self) -> str:
        return f"Clusters(partition={each(self._partition, len)})"

    def _settings(self) -> dict[str, Any]:
        return {"partition": self._partition}

    def _bind(self, target: Target) -> BoundSeeds:
        types = target.graph._schema.nodes
        if self._partition is None:
            raise TypeError("partition is None; give the cluster of each node")
        parts = types.split_like("partition", self._partition, range(len(types)))
        lend = Loans()
        native = _core.SeedSource.clusters(target.graph._native, list(map(lend, parts.values())))

        def describe(raw: _core.Batch, batch: Batch) -> None:
            batch.input_id = to_tensor(raw.input_ids[0])
            batch.batch_size = len(batch.input_id)

        return BoundSeeds(native, describe)


class Saint(Seeds):
    """The random node sets of GraphSAINT, each from `batch_size` draws.

    Args:
        mode: What is drawn: a "node" by its out-degree, an "edge" by the sum of its ends' inverse
            degrees, or a "walk" from a uniform node.
        steps: Batches in an epoch.
        length: Steps in a walk.
        coverage: Above 0, first samples until each node is seen about this often, and gives each
            batch the corrections `ndata["node_norm"]` and `edata["edge_norm"]`.
    """

    def __init__(self, mode: str, *, steps: int, length: int = 2, coverage: float = 0) -> None:
        choose("mode", mode, _core.SaintMode.__members__)
        self._mode, self._coverage = mode, as_float("coverage", coverage)
        self._steps, self._length = as_int("steps", steps, 0), as_int("length", length, 0)

    def __repr__(self) -> str:
        return (
            f"Saint({self._mode!r}, steps={self._steps}, length={self._length}, "
            f"coverage={self._coverage})"
        )

    def _settings(self) -> dict[str, Any]:
        return {"mode": self._mode, "steps": self._steps, "length": self._length}

    def _bind(self, target: Target) -> BoundSeeds:
        graph = target.graph._native
        mode = _core.SaintMode.__members__[self._mode]
        options = _core.SaintOptions(mode=mode, steps=self._steps, length=self._length)

        def describe(raw: _core.Batch, batch: Batch) -> None:
            count = raw.nodes[0].per_hop[0]
            padded = batch.node_mask is not None
            batch.batch_size = int(batch.node_mask[:count].sum()) if padded else count

        bound = BoundSeeds(_core.SeedSource.saint(graph, options), describe)
        if self._coverage:
            draws = target.batch_size * (max(self._steps, 1) if target.at_once else 1)
            norms = _core.estimate_saint_norms(graph, options, draws, self._coverage, target.seed)
            bound.tables["node_norm", False] = OwnedTable(norms.nodes, torch.float32, ())
            bound.tables["edge_norm", True] = OwnedTable(norms.edges, torch.float32, ())
        return bound
