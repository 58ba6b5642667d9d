"""Batches that are the subgraph between a set of nodes: GraphSAINT's and Cluster-GCN's.

Where the core's own seeds give DGL's sets, its workers make the whole batch. Elsewhere the dealer
only leads to the nodes, and their edges are added as the batch is delivered.
"""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import torch

from .._graph.graph import Graph
from .._loader.dropin import checked_ids, selected_ids
from .._loader.loader import DataLoader
from .._sampling.batch import Batch
from .._sampling.samplers import NeighborSampler
from .._sampling.subgraphs import Clusters, Saint
from ._blocks import Maker
from ._feed import Feed, Job, Start, inducing
from ._mirrors import Mirror
from ._node_sets import PREFETCH, ClusterGCNSampler, SAINTSampler, require_plain

#: Gives the nodes for a batch of the dealer.
Members = Callable[[Batch], torch.Tensor]


class _SetFeed(Feed):
    _MIRROR: ClassVar[type[Mirror]]
    _settings: Any = None

    def __init__(self, job: Job, sampler: Any) -> None:
        require_plain("graph", job.graph)
        self._job, self._sampler, self._source = job, sampler, job.open()
        self.ids = self._read(job.current(sampler, self._MIRROR)) if job.ids is None else job.ids
        self._refresh(strict=False)

    def _read(self, sampler: Any) -> Any:
        raise NotImplementedError

    def _changeable(self, sampler: Any) -> Any:
        """The settings that a script may change between epochs."""

    def _connect(self, sampler: Any, features: tuple[Any, Any]) -> Members | None:
        """Makes `dealer`. Returns None if that gives whole batches."""
        raise NotImplementedError

    def _refresh(self, strict: bool) -> Maker:
        job = self._job
        sampler = job.current(self._sampler, self._MIRROR)
        if self._source.is_stale():
            self._source = job.open()
        maker = Maker(self._source, sampler, strict, PREFETCH)
        features = maker.lend(job.device)
        settings = self._source, features, self._changeable(sampler)
        if self._settings != settings:
            members = self._connect(sampler, features)
            self._second_step = (members, job.inducer(self._source, features)) if members else None
            self._settings = settings
        return maker

    def epoch(self, start: Start) -> Iterator[Any]:
        maker = self._refresh(strict=True)
        if self._second_step is None:
            return start(self.dealer, lambda batch, _: maker.subgraph(batch, batch.is_padding, {}))
        members, inducer = self._second_step
        inducer.set_epoch(0)  # It then reads the tables anew.

        def convert(dealt: Batch, _: int) -> Any:
            return maker.subgraph(inducer.sample(members(dealt)), dealt.is_padding, {})

        return start(self.dealer, convert)


class SaintFeed(_SetFeed):
    """Its `ids` is the number of `indices`."""

    _MIRROR = SAINTSampler

    def _read(self, sampler: SAINTSampler) -> int:
        indices = self._job.indices
        if not hasattr(indices, "__len__") or isinstance(indices, dict):
            raise TypeError(f"indices is {indices!r:.60}; give range(n) for n batches")
        return len(indices)

    def _changeable(self, sampler: SAINTSampler) -> Any:
        return sampler.mode, sampler._sizes()

    def _connect(self, sampler: SAINTSampler, features: tuple[Any, Any]) -> Members | None:
        job, graph, (draws, length) = self._job, self._source.graph, sampler._sizes()
        whole, rest = divmod(self.ids, job.batch_size)
        steps = whole + bool(rest and not job.order["drop_last"])
        seeds = Saint(sampler.mode, steps=steps, length=length)
        options: dict[str, Any] = job.order | {"batch_size": draws, "shuffle": False}
        if sampler.mode == "node":
            src, dst = graph.edges()
            sinks = (src.bincount(minlength=graph.num_nodes) == 0).nonzero().flatten()
            if len(sinks):  # DGL counts them as of degree one, so they are drawn as if with a loop.
                ends = torch.cat([src, sinks]), torch.cat([dst, sinks])
                looped = Graph.from_edges(*ends, graph.num_nodes)
                self.dealer = DataLoader(
                    looped, seeds, NeighborSampler([]), num_workers=job.threads, **options
                )
                return lambda dealt: dealt.n_id
        self.dealer = job.connect(graph, seeds, inducing(), features, **options)
        return None


class ClusterFeed(_SetFeed):
    _MIRROR = ClusterGCNSampler

    def _read(self, sampler: ClusterGCNSampler) -> torch.Tensor:
        return selected_ids("indices", self._job.indices, len(sampler.partition_offset) - 1)[0]

    def _connect(self, sampler: ClusterGCNSampler, features: tuple[Any, Any]) -> Members | None:
        job, graph = self._job, self._source.graph
        nodes = checked_ids("the sampler's partition", sampler.partition_node_ids, graph.num_nodes)
        clusters = nodes.split(torch.as_tensor(sampler.partition_offset).diff().tolist())
        parts = [clusters[cluster] for cluster in self.ids.tolist()]
        sizes = torch.tensor(list(map(len, parts)), dtype=torch.int64)
        if len(parts) and sizes.sum() == graph.num_nodes and sizes.all():
            places = torch.full((graph.num_nodes,), -1)
            places[torch.cat(parts)] = torch.repeat_interleave(sizes)
            if places.min() >= 0:  # Each node is in just one of the clusters that are dealt.
                self.dealer = job.connect(
                    graph, Clusters(places), inducing(), features, **job.order
                )
                return None
        self.dealer = job.positions(len(parts))
        return lambda dealt: torch.cat([parts[at] for at in dealt.input_id.tolist()])
