"""Batches that grow hop by hop from seed nodes or seed edges: blocks, or ShaDow's subgraph."""

import copy
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from .._building.custom import key_of
from .._loader.dropin import selected_ids
from .._loader.loader import DataLoader
from .._sampling.batch import Batch
from ._blocks import Maker
from ._edges import EdgeSeeds, Ids
from ._feed import NO_FEATURES, Feed, Job, Start
from ._samplers import (
    EdgePredictionSampler,
    HopSampler,
    LaborSampler,
    NeighborSampler,
    ShaDowKHopSampler,
)
from ._source import Source
from ._types import listed

HOP_SAMPLERS = NeighborSampler, LaborSampler, ShaDowKHopSampler


class HopFeed(Feed):
    _edges: EdgeSeeds | None = None
    _settings: Any = None
    _positions: DataLoader | None = None
    #: For ShaDow. The core induces only where each node picks once, so this is a second step.
    _inducer: DataLoader | None = None

    def __init__(self, job: Job, sampler: Any, on_edges: EdgePredictionSampler | None) -> None:
        self._job, self._sampler, self._on_edges = job, sampler, on_edges
        source = self._source = job.open(job.current(sampler, *HOP_SAMPLERS)._turns)
        self.ids = job.ids
        if self.ids is None:
            kinds = source.types.edges if on_edges else source.types.nodes
            counts = source.counts(kinds)
            self.ids = {
                n: selected_ids("indices", ids, counts[n])[0]
                for n, ids in kinds.split("indices", job.indices).items()
            } or {0: torch.empty(0, dtype=torch.int64)}
        self._refresh(strict=False)

    def _refresh(self, strict: bool) -> Maker:
        job = self._job
        sampler = job.current(self._sampler, *HOP_SAMPLERS)
        if self._source.is_stale() or self._source.turned != sampler._turns:
            self._source, self._edges = job.open(sampler._turns), None
        source, induces = self._source, isinstance(sampler, ShaDowKHopSampler)
        if self._on_edges and self._edges is None:
            self._edges = EdgeSeeds(source, job.graph, self._on_edges, self.ids, induces)
        maker = Maker(source, sampler, strict)
        features = maker.lend(job.device)
        settings = source, features, copy.deepcopy(sampler.fanouts), sampler.prob, sampler.replace
        if self._settings != settings:
            self._connect(source, sampler, NO_FEATURES if induces else features)
            self._inducer = job.inducer(source, features) if induces else None
            self._settings = settings
        return maker

    def _connect(self, source: Source, sampler: HopSampler, features: tuple[Any, Any]) -> None:
        job, graph, edges = self._job, source.graph, self._edges
        seeds = edges.links() if edges else source.for_graph(source.types.nodes, self.ids)
        picks = sampler._native(source)
        if not (edges and edges.by_hand):
            self.dealer = self._loader = job.connect(graph, seeds, picks, features, **job.order)
            return
        # Each batch looks up its excluded edges by id, so this copy keeps the edge list.
        graph = copy.copy(graph)
        vars(graph)["_edges"] = functools.cache(source.graph._edges)
        self._loader = job.connect(graph, seeds, picks, features, seed=job.order["seed"])
        if self._positions is None:
            self._positions = job.positions(sum(map(len, self.ids.values())))
        self.dealer = self._positions

    def epoch(self, start: Start) -> Iterator[Any]:
        maker = self._refresh(strict=True)
        edges, loader, inducer = self._edges, self._loader, self._inducer
        labels = edges.labels(maker, strict=True) if edges else []
        nodes, by_type = maker.source.types.nodes, isinstance(self._job.indices, Mapping)

        def convert(batch: Batch, index: int) -> tuple[Any, ...]:
            is_padding, positions = batch.is_padding, None
            excluded: Ids = {}
            if edges and edges.by_hand:
                key = key_of(self._job.order["seed"], loader.epoch, index)
                links, positions, excluded = edges.chosen(batch.input_id, key)
                batch = loader.sample(links, index=index)
            n_id = maker.ids(batch.n_id)
            if inducer is None:
                sampled = maker.blocks(batch, n_id, is_padding)
            else:
                sampled = maker.subgraph(inducer.sample(batch.n_id), is_padding, excluded)
            if edges:
                pairs = edges.graphs(maker, labels, batch, n_id, positions)
                return nodes.join(n_id), *pairs, sampled
            return nodes.join(n_id), _output_nodes(maker.source, batch, n_id, by_type), sampled

        batches = start(self.dealer, convert)
        for follower in (loader, inducer):
            if follower is not None and follower is not self.dealer:
                follower.set_epoch(self.dealer.epoch)
        return batches


def _output_nodes(source: Source, batch: Batch, n_id: list[torch.Tensor], by_type: bool) -> Any:
    counts = listed(batch.num_sampled_nodes, source.typed)
    if not by_type:
        return n_id[0][: counts[0][0]]
    parts = zip(source.types.nodes.names, n_id, counts, strict=True)
    return {name: ids[: count[0]] for name, ids, count in parts if count[0]}
