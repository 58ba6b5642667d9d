"""DGL's DataLoader."""

import copy
import functools
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import torch

from .._base.inputs import as_int, check_switches
from .._base.native import resolve_device
from .._building.placement import Placement
from .._distributed.channel import rank_and_ranks
from .._distributed.shard import Shard
from .._graph.graph import Graph
from .._loader import loader as native
from .._loader.dropin import DropIn, check_torch_switches, selected_ids
from .._loader.trainers import EpochHook
from .._sampling.batch import Batch
from .._sampling.samplers import NeighborSampler
from ._blocks import BlockMaker
from ._edges import EdgeSeeds
from ._light import LightSource
from ._samplers import EdgePredictionSampler, require_ours
from ._source import Source
from ._types import listed

# Options of torch's DataLoader that tune worker processes and transfers, and change no batch.
_WITHOUT_EFFECT = {
    "multiprocessing_context",
    "persistent_workers",
    "pin_memory",
    "pin_memory_device",
    "worker_init_fn",
}


def _source_of(graph: Any) -> Source:
    if isinstance(graph, Shard):
        raise TypeError("graph is a Shard, but this loader needs a whole graph; use gl.DataLoader")
    if isinstance(graph, Graph):
        return LightSource(graph)
    if not any(kind.__module__.startswith("dgl.") for kind in type(graph).__mro__):
        raise TypeError(f"graph is a {type(graph).__name__}; give a DGLGraph or a Graph")
    from ._real import RealSource

    return RealSource(graph)


class DataLoader(DropIn):
    """`dgl.dataloading.DataLoader`. docs/from-dgl.md lists the differences."""

    _source: Source | None = None
    _edges: EdgeSeeds | None = None
    _native: tuple[Any, native.DataLoader] | None = None
    _positions: native.DataLoader | None = None
    #: What `set_epoch` chose, until it starts.
    _epoch: int | None = None

    def __init__(
        self,
        graph: Any,
        indices: Any,
        graph_sampler: Any,
        device: Any = None,
        use_ddp: bool = False,
        ddp_seed: int = 0,
        batch_size: int = 1,
        drop_last: bool = False,
        shuffle: bool = False,
        use_prefetch_thread: bool | None = None,
        use_alternate_streams: bool | None = None,
        pin_prefetcher: bool | None = None,
        use_uva: bool = False,
        gpu_cache: Any = None,
        *,
        num_workers: int = 0,
        prefetch_factor: int | None = None,
        generator: torch.Generator | None = None,
        timeout: float = 0,
        **kwargs: Any,
    ) -> None:
        check_switches(
            use_ddp=use_ddp,
            drop_last=drop_last,
            shuffle=shuffle,
            use_prefetch_thread=use_prefetch_thread,
            use_alternate_streams=use_alternate_streams,
            pin_prefetcher=pin_prefetcher,
            use_uva=use_uva,
        )
        check_torch_switches(kwargs)
        for name, value in kwargs.items():
            if name not in _WITHOUT_EFFECT and value is not None:
                raise TypeError(f"{name} is given, which this loader cannot honour; leave it out")
        on_edges = isinstance(graph_sampler, EdgePredictionSampler)
        self._sampler = graph_sampler.sampler if on_edges else graph_sampler
        require_ours("graph_sampler", self._sampler)
        self.graph, self.indices, self.graph_sampler = graph, indices, graph_sampler
        self.batch_size = as_int("batch_size", batch_size, 1)
        self.shuffle, self.drop_last, self.generator = shuffle, drop_last, generator
        self.use_ddp, self.use_uva = use_ddp, use_uva
        self.ddp_seed = as_int("ddp_seed", ddp_seed, -(2**63))
        self.num_workers = as_int("num_workers", num_workers, 0)
        self._threads = max(self.num_workers, int(bool(use_prefetch_thread)))
        factor = 0 if prefetch_factor is None else as_int("prefetch_factor", prefetch_factor, 1)
        self._prefetch = factor * self._threads or None

        source = self._source = _source_of(graph)
        if use_uva and not torch.cuda.is_available():
            raise ValueError("use_uva is True, but torch finds no GPU; turn it off")
        default = "cuda" if use_uva else source.device
        self.device = resolve_device(default if device is None else device)
        kinds = source.types.edges if on_edges else source.types.nodes
        counts = source.counts(kinds)
        self._ids = {
            n: selected_ids("indices", ids, counts[n])[0]
            for n, ids in kinds.split("indices", indices).items()
        } or {0: torch.empty(0, dtype=torch.int64)}
        self._order: dict[str, Any] = {"shuffle": shuffle, "drop_last": drop_last, "seed": 0}
        if use_ddp:
            rank_and_ranks("use_ddp is True")
            self._order |= {"distributed": True, "timeout": timeout or None, "seed": self.ddp_seed}
        self._dealer(self._refresh(strict=False)[1])

    def __len__(self) -> int:
        return len(self._ordering())

    def _ordering(self) -> native.DataLoader:
        return self._dealer((self._native or self._refresh(strict=False))[1])

    @functools.cached_property
    def batch_sampler(self) -> Any:
        """For Lightning, which calls `batch_sampler.sampler.set_epoch` to say where it is."""
        return SimpleNamespace(sampler=EpochHook(self._epochs().announce))

    def _dealer(self, loader: native.DataLoader) -> native.DataLoader:
        """The loader that orders the epoch. For the user's functions, it only deals positions."""
        if not (self._edges and self._edges.by_hand):
            return loader
        if self._positions is None:
            count = sum(map(len, self._ids.values()))
            graph, sampler = Graph.from_edges([], [], count), NeighborSampler([])
            self._positions = native.DataLoader(
                graph, range(count), sampler, batch_size=self.batch_size, **self._order
            )
        return self._positions

    def set_epoch(self, epoch: int) -> None:
        """With `use_ddp`, chooses the next shuffle. Without a call, each epoch takes the next."""
        self._epoch = as_int("epoch", epoch, 0)

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("_source", "_edges", "_native", "_positions")
        return {key: value for key, value in vars(self).items() if key not in rebuilt}

    def _refresh(self, strict: bool) -> tuple[BlockMaker, native.DataLoader]:
        if self._source is None or self._source.is_stale():
            self._source, self._edges = _source_of(self.graph), None
        source, sampler = self._source, self._sampler
        if self._edges is None and sampler is not self.graph_sampler:
            self._edges = EdgeSeeds(source, self.graph, self.graph_sampler, self._ids)
        maker = BlockMaker(source, sampler, strict)
        features = maker.lend(self.device)
        settings = source, features, copy.deepcopy(sampler.fanouts), sampler.prob, sampler.replace
        if self._native is None or self._native[0] != settings:
            self._native = settings, self._connect(source, *features)
        return maker, self._native[1]

    def _connect(self, source: Source, node_features: Any, edge_features: Any) -> native.DataLoader:
        graph, edges = source.graph, self._edges
        if edges and edges.by_hand:
            # Each batch looks up its excluded edges by id, so this copy keeps the edge list.
            graph = copy.copy(graph)
            vars(graph)["_edges"] = functools.cache(source.graph._edges)
        order = {"seed": self._order["seed"]} if edges and edges.by_hand else self._order
        return native.DataLoader(
            graph,
            edges.links() if edges else source.for_graph(source.types.nodes, self._ids),
            self._sampler._native(source),
            batch_size=self.batch_size,
            device=self.device,
            num_workers=self._threads,
            node_features=node_features,
            edge_features=edge_features,
            prefetch=self._prefetch,
            placement=Placement(topology="pinned", features="pinned") if self.use_uva else None,
            **order,
        )

    def __iter__(self) -> Iterator[Any]:
        maker, loader = self._refresh(strict=True)
        edges, dealer = self._edges, self._dealer(loader)
        labels = edges.labels(maker, strict=True) if edges else []

        def convert(batch: Batch, index: int) -> tuple[Any, ...]:
            positions = None
            if edges and edges.by_hand:
                batch, positions = _by_hand(loader, edges, index, batch)
            n_id = maker.ids(batch.n_id)
            blocks = maker.blocks(batch, n_id, batch.is_padding)
            inputs = maker.source.types.nodes.join(n_id)
            if edges:
                return inputs, *edges.graphs(maker, labels, batch, n_id, positions), blocks
            return inputs, self._output_nodes(maker.source, batch, n_id), blocks

        batches = self._start(dealer, convert, self._epoch if self.use_ddp else None)
        self._epoch = None
        if dealer is not loader:
            loader.set_epoch(dealer.epoch)
        return batches

    def _output_nodes(self, source: Source, batch: Batch, n_id: list[torch.Tensor]) -> Any:
        counts = listed(batch.num_sampled_nodes, source.typed)
        if not isinstance(self.indices, Mapping):
            return n_id[0][: counts[0][0]]
        parts = zip(source.types.nodes.names, n_id, counts, strict=True)
        return {name: ids[: count[0]] for name, ids, count in parts if count[0]}


def _by_hand(
    loader: native.DataLoader, edges: EdgeSeeds, index: int, dealt: Batch
) -> tuple[Batch, Any]:
    links, by_type = edges.links_of(dealt.input_id)
    batch = loader.sample(links, index=index)
    batch.is_padding = dealt.is_padding
    return batch, by_type


class NodeDataLoader(DataLoader):
    """The name of `DataLoader` before DGL 1.0."""
