"""The data loader."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch

from . import _core
from ._batch import Batch
from ._features import Gathered, assemble, by_table, copy_names, select
from ._graph import Graph
from ._inputs import INT32_MAX, INT64_MAX, as_int, require
from ._iterator import EpochIterator, Schedule
from ._native import ALLOCATOR, current_stream, native_device, resolve_device
from ._placement import PLACES, Placement
from ._samplers import NeighborSampler, WalkSampler
from ._seeds import BoundSeeds, Nodes, Seeds, Target
from ._shutdown import exits_cleanly
from ._stats import Stopwatch, report

# What `_connect` makes, and a pickle therefore leaves out.
_NATIVE_STATE = ("_bound", "_native", "_locks", "_consumer", "_features", "_signature")


def _as_seeds(seeds: Any) -> Seeds:
    return seeds if isinstance(seeds, Seeds) else Nodes(seeds)


class DataLoader:
    """Hands out batches. Each is a pure function of the graph, the seeds, the sampler, the batch
    size, the seed, the epoch and its index, on any device and with any number of workers.

    Each `iter(loader)` starts the next epoch, and several iterators may run at once.

    Args:
        graph: The graph, whose tables are read anew at each epoch.
        seeds: Node ids or a bool mask, a dict of them by node type, or `Nodes`, `Links`,
            `Clusters` or `Saint`.
        sampler: A `NeighborSampler` or a `WalkSampler`.
        batch_size, shuffle, drop_last: As in torch's DataLoader.
        device: Where batches are delivered, and if the graph fits or can be pinned, sampled.
        num_workers: Native threads that build batches ahead; 0 works on the caller's thread.
        seed: Governs the shuffle and the picks. None draws it now from torch's default generator.
        node_features, edge_features: The names of the tables to gather, or a dict of such lists
            by type. None means all.
        transform: Called with each batch on the consumer's thread; its result is delivered.
        prefetch: How many batches may be built or waiting; by default two for each worker.
        placement: Where things live when `device` is a card.
        batch_sampler: Yields each batch's positions in `seeds`, and is read whole at the start of
            each epoch. It replaces `batch_size`, `shuffle` and `drop_last` for iteration.
    """

    @exits_cleanly
    def __init__(
        self,
        graph: Graph,
        seeds: Any,
        sampler: NeighborSampler | WalkSampler,
        *,
        batch_size: int = 1024,
        shuffle: bool = False,
        drop_last: bool = False,
        device: Any = "cpu",
        num_workers: int = 0,
        seed: int | None = None,
        node_features: Any = None,
        edge_features: Any = None,
        transform: Callable[[Batch], Any] | None = None,
        prefetch: int | None = None,
        placement: Placement | None = None,
        batch_sampler: Iterable[Any] | None = None,
    ) -> None:
        require("graph", graph, Graph)
        require("sampler", sampler, NeighborSampler, WalkSampler)
        if transform is not None and not callable(transform):
            raise TypeError(f"transform is {transform!r}; give a function of a batch")
        if batch_sampler is not None and (shuffle or drop_last):
            raise ValueError("batch_sampler decides the order; leave shuffle and drop_last off")
        if seed is None:
            seed = int(torch.randint(INT64_MAX, (), device="cpu"))
        self._graph, self._seeds, self._sampler = graph, _as_seeds(seeds), sampler
        self._batch_size = as_int("batch_size", batch_size, 1, INT32_MAX)
        self._shuffle, self._drop_last = bool(shuffle), bool(drop_last)
        self._device = resolve_device(device)
        self._num_workers = as_int("num_workers", num_workers, 0, 1024)
        self._seed = as_int("seed", seed, -(2**63), 2**64 - 1) % 2**64
        self._node_features = copy_names("node_features", node_features)
        self._edge_features = copy_names("edge_features", edge_features)
        self._transform, self._batch_sampler = transform, batch_sampler
        self._prefetch = 0 if prefetch is None else as_int("prefetch", prefetch, 1, INT32_MAX)
        self._placement = Placement() if placement is None else placement
        require("placement", self._placement, Placement)
        self._placement._check_names(graph)
        self._epoch, self._epoch_started, self._epoch_was_set = 0, False, False
        self._connect()

    def _connect(self) -> None:
        self._bound = self._bind(self._seeds)
        self._native: Any = None
        self._locks: dict[int, Any] = {}
        self._consumer = Stopwatch()
        self._features: list[Gathered] = []
        self._signature: Any = None
        self._prepare()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in _NATIVE_STATE}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._device = resolve_device(self._device)
        self._connect()

    def _bind(self, seeds: Seeds) -> BoundSeeds:
        target = Target(self._graph, self._sampler, self._device, self._batch_size, self._seed)
        return seeds._bind(target)

    def _lock(self) -> Any:
        """One for each process, since a fork may inherit a lock that is held."""
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def _prepare(
        self, *, new_epoch: bool = False, rewritten: Sequence[Gathered] = ()
    ) -> list[Gathered]:
        """Brings the core up to date with the graph's tables. Call it, and use the core, locked.

        `rewritten` are the features of an epoch that goes on after a write to one of them.
        """
        graph = self._graph
        if new_epoch or self._epoch_was_set:
            self._epoch_was_set = False
            for tables in (*graph._node_tables, *graph._edge_tables):
                for table in list(tables._tables.values()):
                    table.begin_epoch()
        if rewritten:
            features = [Gathered.of(*feature[:5]) for feature in rewritten]
        else:
            features = select(graph, self._node_features, self._edge_features)
            for (name, on_edges), table in self._bound.tables.items():
                features.append(Gathered.of(name, 0, on_edges, name, table))
        sampler = self._sampler._bind(graph)
        settings = [
            (f.rows.array, f.number, f.on_edges, self._placement._of(f.name), f.table.version)
            for f in features
        ]
        if (sampler, settings) != self._signature:
            self._signature = None
            native_features = [_core.Feature(*setting) for setting in settings]
            if self._native is None:
                options = self._options()
                self._native = _core.Loader(sampler, self._bound.native, native_features, options)
            else:
                self._native.update(sampler, native_features)
            self._signature = sampler, settings
        self._features = features
        return features

    def _options(self) -> Any:
        placement = self._placement
        return _core.LoaderOptions(
            self._batch_size,
            self._shuffle,
            self._drop_last,
            self._seed,
            self._num_workers,
            self._prefetch,
            native_device(self._device),
            ALLOCATOR,
            PLACES[placement.topology],
            placement.cache_bytes,
            _core.CacheFill.__members__[placement.cache_fill],
        )

    def _deliver(self, raw: _core.Batch, features: Sequence[Gathered], seeds: BoundSeeds) -> Any:
        blocks = isinstance(self._sampler, NeighborSampler) and self._sampler.blocks
        batch = assemble(raw, self._graph._schema, features, blocks)
        seeds.describe(raw, batch)
        return batch if self._transform is None else self._transform(batch)

    @property
    def epoch(self) -> int:
        """The epoch that was last started or set."""
        return self._epoch

    def set_epoch(self, epoch: int) -> None:
        """Makes `epoch` the current one, and the one that the next `iter(loader)` starts."""
        with self._lock():
            self._epoch, self._epoch_started = as_int("epoch", epoch, 0, 2**62), False
            self._epoch_was_set = True

    def __len__(self) -> int:
        if self._batch_sampler is not None:
            return len(self._batch_sampler)  # type: ignore[arg-type]
        return int(self._native.size())

    @exits_cleanly
    def __iter__(self) -> Iterator[Batch]:
        with self._lock():
            schedule = Schedule(self._epoch + self._epoch_started)
            if self._batch_sampler is not None:
                schedule = schedule.ordered_by(self._batch_sampler)
            iterator = EpochIterator(self, schedule)
            self._epoch, self._epoch_started = schedule.epoch, True
        return iterator

    @exits_cleanly
    def __getitem__(self, key: int | tuple[int, int]) -> Any:
        """`loader[i]` is batch i of the current epoch, and `loader[epoch, i]` of any."""
        if self._batch_sampler is not None:
            raise TypeError("a loader with a batch_sampler has no batch i; iterate, or use sample")
        epoch, index = key if isinstance(key, tuple) else (self._epoch, key)
        epoch, index = as_int("epoch", epoch, 0, 2**62), as_int("index", index, -INT64_MAX)
        if -len(self) <= index < 0:
            index += len(self)
        with self._lock():
            features = self._prepare()
            raw = self._native.get(epoch, index, current_stream(self._device))
        return self._deliver(raw, features, self._bound)

    @exits_cleanly
    def sample(self, seeds: Any, *, index: int = 0) -> Any:
        """One batch of all of `seeds`, drawn as batch `index` of the current epoch would be."""
        bound = self._bind(_as_seeds(seeds))
        index = as_int("index", index, 0)
        with self._lock():
            features = self._prepare()
            stream = current_stream(self._device)
            raw = self._native.sample(bound.native, self._epoch, index, stream)
        return self._deliver(raw, features, bound)

    def stats(self) -> dict[str, Any]:
        """Totals since the loader was made, and in `limit` a sentence on what holds it back.

        `placement` says where the topology and each table are.
        """
        with self._lock():
            features = self._prepare()
            placed = self._native.placements()
        schema = self._graph._schema
        ndata, edata = by_table(schema, features, (place.name for place in placed.features))
        return report(self._native.stats(), self._consumer.seconds) | {
            "placement": {
                "topology": placed.topology.name,
                "ndata": schema.nodes.join(ndata),
                "edata": schema.edges.join(edata),
            }
        }

    def __repr__(self) -> str:
        return (
            f"DataLoader({self._seeds}, {self._sampler}, batch_size={self._batch_size}, "
            f"shuffle={self._shuffle}, device='{self._device}', num_workers={self._num_workers})"
        )
