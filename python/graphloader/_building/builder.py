"""Builds a loader's batches from a graph that this process has whole."""

import errno
import os
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch

from .. import _core
from .._base.native import ABSENT, Loans, current_stream
from .._sampling.batch import Batch
from .._sampling.leaks import check_seed_times
from .._sampling.seeds import BoundSeeds, Seeds, Target
from .._sampling.tensors import Derived
from .assembly import to_batch
from .config import LoaderConfig
from .features import Gathered, Wanted, aggregations, by_table, encodings, select
from .schedule import Schedule
from .snapshot import Kept, Snapshot
from .stats import report


class ProcessLock:
    """One for each process, since a fork may inherit a lock that is held."""

    def __init__(self) -> None:
        self._locks: dict[int, Any] = {}

    def __call__(self) -> Any:
        process = os.getpid()
        return self._locks.get(process) or self._locks.setdefault(process, threading.RLock())


def known_writes(feature: Gathered, device: torch.device, lend: Loans) -> list[_core.Write]:
    """What brings a GPU's copy of a host table up to date, short of all its rows."""
    table = feature.table
    if device.type == "cpu" or table.peek().is_cuda or table.version != feature.version:
        return []
    writes = table.journal.follow(feature.version, device)
    return [_core.Write(version=before, rows=lend(rows)) for before, rows in writes]


class LocalBuilder:
    def __init__(self, config: LoaderConfig) -> None:
        self.config, self.lock = config, ProcessLock()
        self.bound = self._bind(config.seeds)
        #: Has the next snapshot taken anew.
        self.epoch_was_set = True
        self.native: Any = None
        self._derived, self._writes_csc = Derived(), False
        self._placed: Kept[None] = Kept()
        self.prepare()

    def reseeded(self, seed: int) -> "LocalBuilder":
        return LocalBuilder(replace(self.config, seed=seed))

    def _bind(self, seeds: Seeds, at_once: bool = False) -> BoundSeeds:
        r = self.config
        try:
            return seeds._bind(
                Target(r.graph, r.sampler, r.device, r.batch_size, r.seed, None, at_once)
            )
        except MemoryError as error:
            raise r.out_of_memory(error, seeds) from None

    def _take_snapshot(self, seeds: BoundSeeds) -> Snapshot:
        config = self.config
        wanted = select(config.graph, config.node_features, config.edge_features)
        for (name, on_edges), table in (seeds.tables or self.bound.tables).items():
            wanted.append(Wanted(name, 0, on_edges, name, table))
        return Snapshot(wanted, anew=self.epoch_was_set)

    def prepare(self, seeds: BoundSeeds | None = None) -> Snapshot:
        """Brings the core up to date with the graph's tables. Call it, and use the core, locked."""
        snapshot = self.follow(self._take_snapshot(seeds or self.bound))
        self.epoch_was_set = False
        return snapshot

    def follow(self, taken: Snapshot) -> Snapshot:
        sampler = taken.sampler(self.config.sampler, self.config.graph)
        taken.current(
            self._placed,
            [feature.table for feature in taken.features],
            lambda: self._place(sampler, taken),
            given=(sampler, [(f.name, f.rows) for f in taken.features]),
        )
        return taken

    def _place(self, sampler: _core.Sampler, snapshot: Snapshot) -> None:
        config, features, lend = self.config, snapshot.features, Loans()
        native = [
            _core.Feature(
                table=f.rows.array,
                type=f.number,
                on_edges=f.on_edges,
                placement=config.placement._of(f.name),
                version=f.version,
                widen=encoding,
                aggregate=aggregation,
                offsets=f.table.offsets or ABSENT,
                writes=known_writes(f, config.device, lend),
            )
            for f, encoding, aggregation in zip(
                features,
                encodings(features, config.widen),
                aggregations(features, dict(config.aggregate)),
                strict=True,
            )
        ]
        if config.device.type == "cuda":
            _unpin_moved_tables(self)
        if self.native is None:
            self.native = _core.Loader(sampler, self.bound.native, native, config.native_options())
        else:
            if sampler is not self._sampler:  # The graph's times may have changed their unit.
                tables = config.sampler._time_tables(config.graph)
                for times in self.bound.times:
                    check_seed_times(tables, times, config.seeds._datetimes)
            self.native.update(sampler, native)
        self._sampler: _core.Sampler = sampler
        self._in_use = snapshot  # The core reads its memory, and may have pinned it.
        if config.device.type == "cuda":
            _on_gpus.add(self)

    def deliver(self, raw: _core.Batch, features: Sequence[Gathered], seeds: BoundSeeds) -> Batch:
        """Also has later batches written in the form that the consumer has been reading."""
        csc = self._derived.csc and not (self._derived.edge_index or self.config.pad)
        if csc != self._writes_csc:
            with self.lock():
                self.native.set_layout(_core.EdgeLayout.csc if csc else _core.EdgeLayout.coo)
                self._writes_csc = csc
        return to_batch(self.config, raw, features, seeds, self._derived)

    def size(self) -> int:
        return int(self.native.size())

    def begin(self, schedule: Schedule) -> "LocalEpoch":
        with self.lock():
            self.epoch_was_set = True
            return LocalEpoch(self, schedule, self.prepare())

    def get(self, epoch: int, index: int) -> Batch:
        with self.lock():
            features = self.prepare().features
            try:
                raw = self.native.get(epoch, index, current_stream(self.config.device))
            except MemoryError as error:
                raise self.config.out_of_memory(error) from None
        return self.deliver(raw, features, self.bound)

    def sample(self, seeds: Seeds, epoch: int, index: int) -> Batch:
        bound, stream = self._bind(seeds, at_once=True), current_stream(self.config.device)
        with self.lock():
            features = self.prepare(bound).features
            try:
                raw = self.native.sample(bound.native, epoch, index, stream)
            except MemoryError as error:
                raise self.config.out_of_memory(error, seeds) from None
        return self.deliver(raw, features, bound)

    def stats(self, consumer_seconds: float) -> dict[str, Any]:
        with self.lock():
            features = self.prepare().features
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


_on_gpus: "weakref.WeakSet[LocalBuilder]" = weakref.WeakSet()


def _unpin_moved_tables(placing: LocalBuilder) -> None:
    """Pinnings are shared by address, and another table may now lie where a borrowed one did."""
    _on_gpus.discard(placing)
    for other in list(_on_gpus):
        moved = any(feature.rows.moved() for feature in other._in_use.features)
        if moved and other.lock().acquire(blocking=False):  # If it is busy, it is doing just this.
            try:
                with suppress(ValueError):  # Its own next call says what is wrong with its tables.
                    other.prepare()
            finally:
                other.lock().release()


def _close(epoch: _core.Epoch, _read_until_closed: Snapshot) -> None:
    epoch.close()


class LocalEpoch:
    """The core's workers on one schedule. `_loader/iterator.py` says what the calls promise."""

    def __init__(self, builder: LocalBuilder, schedule: Schedule, snapshot: Snapshot) -> None:
        self._builder = builder
        #: What the core has given, until it is a `Batch`.
        self._taken: list[_core.Batch | None] = []
        self._start(schedule, snapshot)

    def _start(self, schedule: Schedule, snapshot: Snapshot) -> None:
        config, lend = self._builder.config, Loans()
        try:
            epoch = self._builder.native.begin(schedule.native(lend), current_stream(config.device))
        except RuntimeError as error:
            if os.strerror(errno.EAGAIN) not in str(error):
                raise
            raise RuntimeError(
                f"num_workers is {config.num_workers}, and the system refused so many threads; "
                "lower it, or raise the limit on threads (ulimit -u) or address space (ulimit -v)"
            ) from None
        # The workers stop before the memory that they read is let go, whoever drops us.
        stop = weakref.finalize(self, _close, epoch, snapshot)
        self._epoch, self._snapshot, self._stop = epoch, snapshot, stop

    def _restart(self, rest: Schedule) -> None:
        self._epoch.close()
        self._taken.clear()
        old = self._stop
        with self._builder.lock():
            self._start(rest, self._builder.follow(self._snapshot.retaken()))
        if not old.detach():  # Another thread has closed us meanwhile.
            self.close()

    def close(self) -> None:
        self._stop()

    def wait(self, rest: Schedule) -> None:
        if self._stop.alive:
            self._snapshot.require_unmoved(self.close)
            if self._snapshot.was_written():  # The batches built ahead hold old rows.
                self._restart(rest)

    def batch(self, rest: Schedule, *, for_transform: bool) -> Batch | None:
        config, taken = self._builder.config, self._taken
        while self._stop.alive:
            if not taken:
                # Unlike an assignment, this leaves a signal handler no moment before the store.
                try:
                    taken.extend(map(self._epoch.next, [current_stream(config.device)]))
                except MemoryError as error:
                    raise config.out_of_memory(error) from None
            raw = taken[0]
            if raw is not None and raw.index == rest.first % rest.total:
                batch = self._builder.deliver(raw, self._snapshot.features, self._builder.bound)
                taken.clear()
                return batch
            if self._stop.alive:  # An interrupt lost this batch after the core had given it.
                self._restart(rest)
        return None
