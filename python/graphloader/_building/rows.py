"""Gathers a loader's tables for ids that were sampled elsewhere.

To the core, each node type and each edge type is a node type of a graph without edges, and the ids
are the seeds of a batch. So these rows are placed, widened and pooled as any loader's are.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import torch

from .. import _core
from .._base.native import Loans, current_stream
from .._graph.graph import Graph
from .._sampling.batch import Batch
from .._sampling.samplers import NeighborSampler
from .._sampling.seeds import BoundSeeds, Nodes
from .assembly import to_batch
from .builder import LocalBuilder
from .config import LoaderConfig
from .features import by_table, select
from .snapshot import Snapshot


class GatheredRows(NamedTuple):
    """The tables of each node type, and of each edge type, as `snapshot` found them."""

    ndata: list[dict[str, Any]]
    edata: list[dict[str, Any]]
    snapshot: Snapshot


class RowBuilder(LocalBuilder):
    def __init__(self, config: LoaderConfig) -> None:
        self._given, graph = config, config.graph
        self._first_edge_type = len(graph._schema.nodes)
        counts = [*graph._counts(), *map(graph._native.num_edges, range(len(graph._schema.edges)))]
        bare = Graph.from_edges({}, num_nodes={str(n): count for n, count in enumerate(counts)})
        seeds, sampler = Nodes({"0": []}), NeighborSampler([])
        places = replace(config.placement, topology="host")
        super().__init__(
            replace(config, graph=bare, seeds=seeds, sampler=sampler, placement=places)
        )

    def _take_snapshot(self, seeds: BoundSeeds) -> Snapshot:
        given, first = self._given, self._first_edge_type
        wanted = [
            some._replace(number=first + some.number, on_edges=False) if some.on_edges else some
            for some in select(given.graph, given.node_features, given.edge_features)
        ]
        return Snapshot(wanted, anew=self.epoch_was_set)

    def gather(self, batch: Batch) -> GatheredRows:
        """Call it locked."""
        config, schema, first = self.config, self._given.graph._schema, self._first_edge_type
        snapshot, lend = self.prepare(), Loans()
        ids: dict[int, torch.Tensor] = schema.nodes.split("n_id", batch.n_id)
        if batch.e_id is not None:
            ids |= {first + n: some for n, some in schema.edges.split("e_id", batch.e_id).items()}
        for feature in snapshot.features:
            if feature.number not in ids:
                raise ValueError(
                    f"the sampler's batch has no e_id, so {feature.label} cannot be gathered; "
                    "give e_id, or pass edge_features=[]"
                )
        numbers = sorted({feature.number for feature in snapshot.features})
        groups = [_core.NodeGroup(ids=lend(ids[n]), node_type=n) for n in numbers]
        source = _core.SeedSource.nodes(config.graph._native, groups)
        try:
            raw = self.native.sample(source, 0, 0, current_stream(config.device))
        except MemoryError as error:
            raise self._given.out_of_memory(error) from None
        seeds = BoundSeeds(source, lambda raw, batch: None)
        tables = list(to_batch(config, raw, snapshot.features, seeds).ndata.values())
        return GatheredRows(tables[:first], tables[first:], snapshot)

    def places(self) -> dict[str, Any]:
        with self.lock():
            features, placed = self.prepare().features, self.native.placements().features
        schema, first = self._given.graph._schema, self._first_edge_type
        tables, _ = by_table(self.config.graph._schema, features, (place.name for place in placed))
        ndata, edata = schema.nodes.join(tables[:first]), schema.edges.join(tables[first:])
        return {"topology": "host", "ndata": ndata, "edata": edata}
