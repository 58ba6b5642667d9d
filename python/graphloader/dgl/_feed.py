"""A feed makes the batches of one kind of sampler. The loader has one, and orders its epochs."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

from .._building.placement import Placement
from .._graph.graph import Graph
from .._loader.dropin import Convert
from .._loader.loader import DataLoader
from .._sampling.sampler import Sampler
from .._sampling.samplers import NeighborSampler
from ._light import LightSource
from ._mirrors import Mirror, native_form
from ._source import Source

#: Starts an epoch of a native loader.
Start = Callable[[DataLoader, Convert], Iterator[Any]]

#: The node and the edge tables that a native loader gathers.
NO_FEATURES: tuple[Any, Any] = ([], [])


class Job(NamedTuple):
    """The loader's checked arguments."""

    graph: Any
    indices: Any
    #: What an earlier feed has read from `indices`, if anything.
    ids: Any
    batch_size: int
    #: The arguments with which a native loader orders an epoch.
    order: dict[str, Any]
    device: torch.device
    threads: int
    prefetch: int | None
    use_uva: bool
    attached: dict[str, Any]

    def open(self, turned: bool = False) -> Source:
        if isinstance(self.graph, Graph):
            return LightSource(self.graph, turned)
        from ._real import RealSource

        return RealSource(self.graph, turned)

    def current(self, sampler: Any, *mirrors: type[Mirror]) -> Any:
        """The settings that a native sampler has now."""
        form = native_form(sampler, self.graph, *mirrors)
        if isinstance(form, str):
            raise ValueError(f"the sampler has changed, and {form} needs Python; make a new loader")
        return form

    def connect(
        self, graph: Graph, seeds: Any, sampler: Sampler, features: tuple[Any, Any], **options: Any
    ) -> DataLoader:
        options.setdefault("batch_size", self.batch_size)
        try:
            return DataLoader(
                graph,
                seeds,
                sampler,
                device=self.device,
                num_workers=self.threads,
                node_features=features[0],
                edge_features=features[1],
                prefetch=self.prefetch,
                placement=Placement(topology="pinned", features="pinned") if self.use_uva else None,
                **options,
            )
        except MemoryError as error:
            fact, placing, _ = str(error).partition("; place ")
            if not (placing and self.use_uva):
                raise
            raise MemoryError(f"{fact}; turn use_uva off") from None

    def positions(self, count: int) -> DataLoader:
        """A loader that only deals the positions of `count` seeds, as `input_id`."""
        graph, sampler = Graph.from_edges([], [], count), NeighborSampler([])
        return DataLoader(graph, range(count), sampler, batch_size=self.batch_size, **self.order)

    def inducer(self, source: Source, features: tuple[Any, Any]) -> DataLoader:
        """A loader whose `sample` adds all the edges between some nodes."""
        seeds = source.for_graph(source.types.nodes, {0: []})
        return self.connect(source.graph, seeds, inducing(), features, seed=0)


def inducing() -> NeighborSampler:
    return NeighborSampler([], subgraph="induced")


class Feed:
    #: Its own copy of `indices`.
    ids: Any
    #: The loader that orders the epochs.
    dealer: DataLoader

    def epoch(self, start: Start) -> Iterator[Any]:
        """Reads the graph and the sampler anew, and starts `dealer`."""
        raise NotImplementedError
