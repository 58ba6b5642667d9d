"""Builds a loader's batches from a shard, with the other ranks. Its calls are collective."""

import copy
import math
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from types import SimpleNamespace
from typing import Any

import torch

from .. import _core
from .._base.native import Loans, borrow_rows
from .._building.builder import begin_epoch
from .._building.config import LoaderConfig
from .._building.features import Gathered, encodings, select
from .._building.schedule import Schedule
from .._building.stats import SHARD_MENDS, report
from .._graph.tables import OwnedTable
from .._sampling.links import Links
from .._sampling.samplers import NeighborSampler
from .._sampling.seeds import Nodes, Target
from .channel import Channel
from .epoch import Exchanger, ShardEpoch, Traffic
from .shard import Shard

_CPU = torch.device("cpu")
_DEFAULT_CACHE_SHARE = 0.1


def _refuse_what_needs_the_whole(config: LoaderConfig) -> None:
    sampler, mend = config.sampler, "on a Shard, which has in-edges of its own nodes only"
    if not isinstance(sampler, NeighborSampler):
        raise TypeError(f"sampler is a {type(sampler).__name__}; use a NeighborSampler {mend}")
    if not isinstance(config.seeds, Nodes | Links):
        raise TypeError(f"seeds is a {type(config.seeds).__name__}; use nodes or Links {mend}")
    for name, possible in (("direction", "in"), ("subgraph", "directional")):
        if getattr(sampler, name) != possible:
            raise ValueError(f"{name} is {getattr(sampler, name)!r}; use {possible!r} {mend}")


def _row_bytes(feature: Gathered) -> int:
    return math.prod(feature.rows.row_shape) * feature.rows.dtype.itemsize


class ShardBuilder:
    def __init__(self, config: LoaderConfig, channel: Channel) -> None:
        _refuse_what_needs_the_whole(config)
        assert isinstance(config.graph, Shard)
        self.config, self._shard, self._channel = config, config.graph, channel
        self._exchanger: Exchanger | None = None
        self._traffic = Traffic()
        self._cached_versions: Any = None
        self._caches: dict[tuple[int, str], torch.Tensor] = {}
        self._collect_times()
        find_ends = partial(self._shard._find_ends, channel)
        graph, size = self._shard._sampled, config.batch_size
        with channel.together():
            self.bound = config.seeds._bind(Target(graph, config.sampler, _CPU, size, 0, find_ends))
        self._native = self._new_native()
        self._prepare()

    def _new_native(self) -> Any:
        options = replace(self.config, device=_CPU).native_options()
        return _core.ShardBuilder(self._shard._native_shard, self.bound.native, options)

    def reseeded(self, seed: int) -> "ShardBuilder":
        builder = copy.copy(self)
        builder.config, builder._traffic = replace(self.config, seed=seed), Traffic()
        builder._native = builder._new_native()
        return builder

    def size(self) -> int:
        return int(self._native.size())

    def _changed_anywhere(self, changed: bool) -> bool:
        return any(self._channel.gather(changed))

    def _collect_times(self) -> None:
        """Picks depend on the times of neighbours, so every rank has all nodes' times."""
        shard, name = self._shard, getattr(self.config.sampler, "node_time", None)
        if name is None:
            return
        versions = [some._tables[name].version for some in shard._node_tables if name in some]
        if self._changed_anywhere(shard._collected.get(name) != versions):
            for number, times in shard._collect(self._channel, "node_time", name).items():
                shard._sampled._node_tables[number]._tables[name] = OwnedTable.copy_of(times)
            shard._collected[name] = versions

    def _hot_rows(self, features: list[Gathered]) -> list[int]:
        """For each node type, how many rows to cache of each other rank."""
        shard, ranks = self._shard, self._channel.ranks
        counts = shard._counts()
        total = sum(counts[f.number] * _row_bytes(f) for f in features if not f.on_edges)
        given = self.config.placement.remote_cache_bytes
        budget = _DEFAULT_CACHE_SHARE * total / ranks if given is None else int(given)
        share = budget / (total * (ranks - 1)) if total and ranks > 1 else 0
        wishes = [
            min(int(share * count), tables._rows)
            for count, tables in zip(counts, shard._node_tables, strict=True)
        ]
        return [min(column) for column in zip(*self._channel.gather(wishes), strict=True)]

    def _fill_caches(self, features: list[Gathered], hot: list[int]) -> None:
        on_nodes = [feature for feature in features if not feature.on_edges]
        versions = hot, [(f.number, f.name, f.table.version) for f in on_nodes]
        if self._changed_anywhere(versions != self._cached_versions):
            self._caches = {}
            for f in on_nodes:
                rows = f.table.peek()[: hot[f.number]].cpu()
                self._caches[f.number, f.name] = self._channel.gather_bytes(rows, own=False)
            self._cached_versions = versions

    def _native_tables(self, features: list[Gathered], hot: list[int]) -> list[Any]:
        tables, widen = [], iter(encodings(features, self.config.widen))
        for (on_edges, number), group in groupby(features, lambda f: (f.on_edges, f.number)):
            some, count = list(group), 0 if on_edges else hot[number]
            rows = count * (self._channel.ranks - 1)
            cached = [
                borrow_rows(self._caches[number, f.name], rows, _row_bytes(f), _row_bytes(f))
                for f in (some if count else ())
            ]
            own = [feature.rows.array for feature in some]
            codes = list(islice(widen, len(some)))
            tables.append(_core.ShardTables(number, on_edges, own, count, cached, codes))
        return tables

    def _prepare(self) -> list[Gathered]:
        config, shard, channel = self.config, self._shard, self._channel
        with channel.together():
            features = select(shard, config.node_features, config.edge_features)
        kinds = [f"{f.label}: {f.rows.dtype}{list(f.rows.row_shape)}" for f in features]
        channel.agree({"the list of tables": kinds}, "gather the same tables on every rank")
        hot = self._hot_rows(features)
        self._fill_caches(features, hot)
        with channel.together():
            try:
                sampler = config.sampler._bind(shard._sampled)
            except ValueError as error:
                raise ValueError(f"{error} (edges are counted as in shard.e_id)") from None
            self._native.update(sampler, self._native_tables(features, hot))
        return features

    def end_epoch(self) -> None:
        """Frees the channel for the caller's thread."""
        self._channel.require_open()
        if self._exchanger:
            self._exchanger.stop()
            self._exchanger.join()

    def begin(self, schedule: Schedule) -> ShardEpoch:
        begin_epoch(self._shard)
        self._collect_times()
        features, lend = self._prepare(), Loans()
        with self._channel.together():
            self._native.begin_epoch(schedule.native(lend))
        window, read = self.config.prefetch or 2, (features, self._caches)
        self._exchanger = Exchanger(
            self._native, self._channel, self._traffic, schedule.steps, window, read
        )
        self._exchanger.start()
        return ShardEpoch(self._exchanger, self.config, features, self.bound)

    def stats(self, consumer_seconds: float) -> dict[str, Any]:
        built, traffic = self._native.stats(), self._traffic
        totals = {name: getattr(built, name) for name in dir(built) if not name.startswith("_")}
        totals |= {"transfer_seconds": traffic.seconds, "wait_seconds": traffic.wait_seconds}
        return report(SimpleNamespace(**totals), consumer_seconds, SHARD_MENDS) | {
            "bytes_received": traffic.bytes_received,
            "exchanges": traffic.exchanges,
        }
