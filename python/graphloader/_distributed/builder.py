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
from .._building.config import LoaderConfig
from .._building.features import Gathered, encodings, select
from .._building.schedule import Schedule
from .._building.snapshot import Kept, Snapshot
from .._building.stats import SHARD_MENDS, report
from .._graph.tables import OwnedTable
from .._sampling.sampler import ON_A_SHARD
from .._sampling.seeds import Target
from .channel import Channel
from .dealing import owners_of
from .epoch import Exchanger, ShardEpoch, Traffic
from .shard import Shard

_CPU = torch.device("cpu")
_DEFAULT_CACHE_SHARE = 0.1


#: The hot rows of the other ranks, by node type and name.
_Caches = dict[tuple[int, str], torch.Tensor]


def _row_bytes(feature: Gathered) -> int:
    return math.prod(feature.rows.row_shape) * feature.rows.dtype.itemsize


class ShardBuilder:
    def __init__(self, config: LoaderConfig, channel: Channel) -> None:
        config.sampler._check_shard()
        if not config.seeds._WORK_ON_SHARDS:
            kind = type(config.seeds).__name__
            raise TypeError(f"seeds is a {kind}; use nodes or Links {ON_A_SHARD}")
        for name in ("aggregate", "pad", "distinct"):
            if getattr(config, name):
                raise ValueError(f"{name} needs the whole graph, and this is a Shard; leave it out")
        assert isinstance(config.graph, Shard)
        self.config, self._shard, self._channel = config, config.graph, channel
        self._exchanger: Exchanger | None = None
        self._traffic = Traffic()
        self._caches: Kept[_Caches] = Kept()
        snapshot = self._take_snapshot()
        find_ends = partial(self._shard._find_ends, channel)
        graph, size = self._shard._sampled, config.batch_size
        with channel.together():
            self.bound = config.seeds._bind(Target(graph, config.sampler, _CPU, size, 0, find_ends))
            self._owners = owners_of(config.seeds, self._shard) if config.dealt_by else None
        self._native = self._new_native()
        self._prepare(snapshot)

    def _new_native(self) -> _core.ShardBuilder:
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

    def _take_snapshot(self) -> Snapshot:
        """Picks depend on the node tables of a sampler, so every rank gets the whole of those."""
        config, shard = self.config, self._shard
        with self._channel.together():
            wanted = select(shard, config.node_features, config.edge_features)
            snapshot = Snapshot(wanted, anew=True)
        for option, name in config.sampler._node_table_names().items():
            snapshot.current(
                shard._collected.setdefault(name, Kept()),
                [some._tables.get(name) for some in shard._node_tables],
                partial(self._collect, option, name),
                on_any_rank=self._changed_anywhere,
            )
        return snapshot

    def _collect(self, option: str, name: str) -> None:
        whole = self._shard._collect(self._channel, option, name)
        for number, tables in enumerate(self._shard._sampled._node_tables):
            if number in whole:
                table = tables._tables[name] = OwnedTable.copy_of(whole[number])
                table.datetimes = self._shard._node_tables[number]._tables[name].datetimes
            else:
                tables._tables.pop(name, None)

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

    def _current_caches(self, snapshot: Snapshot, hot: list[int]) -> _Caches:
        on_nodes = [feature for feature in snapshot.features if not feature.on_edges]

        def fill() -> _Caches:
            gather = partial(self._channel.gather_bytes, own=False)
            return {
                (f.number, f.name): gather(f.table.peek()[: hot[f.number]].cpu()) for f in on_nodes
            }

        tables = [feature.table for feature in on_nodes]
        return snapshot.current(
            self._caches, tables, fill, given=hot, on_any_rank=self._changed_anywhere
        )

    def _native_tables(
        self, features: list[Gathered], hot: list[int], caches: _Caches
    ) -> list[_core.ShardTables]:
        tables, widen = [], iter(encodings(features, self.config.widen))
        for (on_edges, number), group in groupby(features, lambda f: (f.on_edges, f.number)):
            some, count = list(group), 0 if on_edges else hot[number]
            rows = count * (self._channel.ranks - 1)
            cached = [
                borrow_rows(caches[number, f.name], rows, _row_bytes(f), _row_bytes(f))
                for f in (some if count else ())
            ]
            native = _core.ShardTables(
                type=number,
                on_edges=on_edges,
                own=[feature.rows.array for feature in some],
                hot_rows=count,
                cached=cached,
                widen=list(islice(widen, len(some))),
            )
            tables.append(native)
        return tables

    def _prepare(self, snapshot: Snapshot) -> _Caches:
        """Brings the core up to date. It then reads the caches that are returned."""
        channel, features = self._channel, snapshot.features
        with channel.together():
            for feature in (feature for feature in features if feature.table.offsets):
                raise ValueError(f"{feature.label} is ragged, and this is a Shard; leave it out")
        kinds = [f"{f.label}: {f.rows.dtype}{list(f.rows.row_shape)}" for f in features]
        channel.agree({"the list of tables": kinds}, "gather the same tables on every rank")
        hot = self._hot_rows(features)
        caches = self._current_caches(snapshot, hot)
        with channel.together():
            try:
                sampler = snapshot.sampler(self.config.sampler, self._shard._sampled)
            except ValueError as error:
                raise ValueError(f"{error} (edges are counted as in shard.e_id)") from None
            self._native.update(sampler, self._native_tables(features, hot, caches))
        return caches

    def end_epoch(self) -> None:
        """Frees the channel for the caller's thread."""
        self._channel.require_open()
        if self._exchanger:
            self._exchanger.stop()
            self._exchanger.thread.join()

    def begin(self, schedule: Schedule) -> ShardEpoch:
        snapshot = self._take_snapshot()
        caches, lend = self._prepare(snapshot), Loans()
        with self._channel.together():
            self._native.begin_epoch(schedule.native(lend), lend(self._owners))
        window, read = self.config.prefetch or 2, (snapshot, caches)
        self._exchanger = Exchanger(
            self._native, self._channel, self._traffic, schedule.steps, window, read
        )
        return ShardEpoch(self._exchanger, self.config, snapshot, self.bound)

    def stats(self, consumer_seconds: float) -> dict[str, Any]:
        built, traffic = self._native.stats(), self._traffic
        totals = {name: getattr(built, name) for name in dir(built) if not name.startswith("_")}
        totals |= {"transfer_seconds": traffic.seconds, "wait_seconds": traffic.wait_seconds}
        return report(SimpleNamespace(**totals), consumer_seconds, SHARD_MENDS) | {
            "bytes_received": traffic.bytes_received,
            "exchanges": traffic.exchanges,
        }
