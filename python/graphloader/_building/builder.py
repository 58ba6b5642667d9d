"""Builds a loader's batches from a graph that this process has whole."""

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from .. import _core
from .._base.native import Loans, current_stream
from .._graph.graph import Graph
from .._sampling.batch import Batch
from .._sampling.samplers import NeighborSampler
from .._sampling.seeds import BoundSeeds, Seeds, Target
from .config import LoaderConfig
from .features import Gathered, assemble, by_table, encodings, select
from .schedule import Schedule
from .stats import report


class ProcessLock:
    """One for each process, since a fork may inherit a lock that is held."""

    def __init__(self) -> None:
        self._locks: dict[int, Any] = {}

    def __call__(self) -> Any:
        process = os.getpid()
        return self._locks.get(process) or self._locks.setdefault(process, threading.RLock())


def begin_epoch(graph: Graph) -> None:
    for tables in (*graph._node_tables, *graph._edge_tables):
        for table in list(tables._tables.values()):
            table.begin_epoch()


def require_unmoved(features: Sequence[Gathered], stop_reading: Callable[[], Any]) -> None:
    for feature in features:
        if feature.rows.moved():
            stop_reading()
            raise RuntimeError(
                f"the memory of the borrowed table {feature.label} moved during an epoch; "
                "move it between epochs, or assign it without gl.borrow"
            )


def to_batch(
    config: LoaderConfig, raw: Any, features: Sequence[Gathered], seeds: BoundSeeds
) -> Batch:
    blocks = isinstance(config.sampler, NeighborSampler) and config.sampler.blocks
    batch = assemble(raw, config.graph._schema, features, blocks, config.widen, config.edge_ids)
    seeds.describe(raw, batch)
    return batch


class LocalBuilder:
    def __init__(self, config: LoaderConfig) -> None:
        self.config, self.lock = config, ProcessLock()
        self.bound = self._bind(config.seeds)
        #: Has the next call read the tables as a new epoch would.
        self.epoch_was_set = False
        self.native: Any = None
        self._signature: Any = None
        self.prepare()

    def reseeded(self, seed: int) -> "LocalBuilder":
        return LocalBuilder(replace(self.config, seed=seed))

    def _bind(self, seeds: Seeds) -> BoundSeeds:
        r = self.config
        return seeds._bind(Target(r.graph, r.sampler, r.device, r.batch_size, r.seed))

    def prepare(self, rewritten: Sequence[Gathered] = ()) -> list[Gathered]:
        """Brings the core up to date with the graph's tables. Call it, and use the core, locked.

        `rewritten` are the features of an epoch that goes on after a write to one of them.
        """
        config, graph = self.config, self.config.graph
        if self.epoch_was_set:
            self.epoch_was_set = False
            begin_epoch(graph)
        if rewritten:
            features = [Gathered.of(*feature[:5]) for feature in rewritten]
        else:
            features = select(graph, config.node_features, config.edge_features)
            for (name, on_edges), table in self.bound.tables.items():
                features.append(Gathered.of(name, 0, on_edges, name, table))
        sampler = config.sampler._bind(graph)
        settings = [
            (
                f.rows.array,
                f.number,
                f.on_edges,
                config.placement._of(f.name),
                f.table.version,
                code,
            )
            for f, code in zip(features, encodings(features, config.widen), strict=True)
        ]
        if (sampler, settings) != self._signature:
            self._signature = None
            native_features = [_core.Feature(*setting) for setting in settings]
            if self.native is None:
                options = config.native_options()
                self.native = _core.Loader(sampler, self.bound.native, native_features, options)
            else:
                self.native.update(sampler, native_features)
            self._signature = sampler, settings
        self._in_use = features  # The core reads their memory.
        return features

    def size(self) -> int:
        return int(self.native.size())

    def begin(self, schedule: Schedule) -> "LocalEpoch":
        with self.lock():
            self.epoch_was_set = True
            return LocalEpoch(self, schedule, self.prepare())

    def get(self, epoch: int, index: int) -> Batch:
        with self.lock():
            features = self.prepare()
            raw = self.native.get(epoch, index, current_stream(self.config.device))
        return to_batch(self.config, raw, features, self.bound)

    def sample(self, seeds: Seeds, epoch: int, index: int) -> Batch:
        bound = self._bind(seeds)
        with self.lock():
            features = self.prepare()
            raw = self.native.sample(bound.native, epoch, index, current_stream(self.config.device))
        return to_batch(self.config, raw, features, bound)

    def stats(self, consumer_seconds: float) -> dict[str, Any]:
        with self.lock():
            features = self.prepare()
            placed = self.native.placements()
        schema = self.config.graph._schema
        ndata, edata = by_table(schema, features, (place.name for place in placed.features))
        return report(self.native.stats(), consumer_seconds) | {
            "placement": {
                "topology": placed.topology.name,
                "ndata": schema.nodes.join(ndata),
                "edata": schema.edges.join(edata),
            }
        }


def _close(epoch: Any, _read_until_closed: list[Any]) -> None:
    epoch.close()


class LocalEpoch:
    """The core's workers on one schedule."""

    def __init__(self, builder: LocalBuilder, schedule: Schedule, features: list[Gathered]) -> None:
        self._builder = builder
        self._start(schedule, features)

    def _start(self, schedule: Schedule, features: list[Gathered]) -> None:
        builder, lend = self._builder, Loans()
        self._epoch = builder.native.begin(
            schedule.native(lend), current_stream(builder.config.device)
        )
        self._features = features
        # The workers stop before the memory that they read is let go, whoever drops us.
        self.close = weakref.finalize(self, _close, self._epoch, [f.rows for f in features])

    def check(self, rest: Schedule) -> None:
        """Comes before each `next`."""
        require_unmoved(self._features, self.close)
        if any(feature.table.writes != feature.writes for feature in self._features):
            # The batches built ahead hold old rows, so they are built again.
            self.close()
            with self._builder.lock():
                self._start(rest, self._builder.prepare(self._features))

    def next(self) -> Batch | None:
        builder = self._builder
        raw = self._epoch.next(current_stream(builder.config.device))
        return None if raw is None else to_batch(builder.config, raw, self._features, builder.bound)
