"""The data loader."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

import torch

from .._base.inputs import INT32_MAX, INT64_MAX, as_int, check_switches, require
from .._base.native import resolve_device
from .._base.shutdown import exits_cleanly
from .._building.builder import ProcessLock
from .._building.config import LoaderConfig
from .._building.custom import CustomBuilder, WholeBuilder, whole_builder
from .._building.features import copy_aggregate, copy_names, encodings, select
from .._building.placement import Placement
from .._building.schedule import Order, Schedule, count_steps
from .._building.snapshot import Snapshot
from .._building.stats import Stopwatch
from .._building.time_batches import check_time_order
from .._distributed.builder import ShardBuilder
from .._distributed.channel import Channel, as_timeout
from .._distributed.dealing import describe_partition
from .._distributed.shard import Shard
from .._graph.graph import Graph
from .._sampling.batch import Batch
from .._sampling.sampler import Sampler, require_sampler
from .._sampling.seeds import Nodes, Seeds
from . import state as saved
from .iterator import EpochIterator
from .state import LAST_EPOCH, Progress
from .trainers import EpochHook


def _as_seeds(seeds: Any) -> Seeds:
    return seeds if isinstance(seeds, Seeds) else Nodes(seeds)


class DataLoader:
    """Hands out batches. Each is a pure function of the graph, the seeds, the sampler, the batch
    size, the seed, the epoch and its index, on any device and with any number of workers.

    Each `iter(loader)` starts the next epoch, and several iterators may run at once.

    Args:
        graph: The graph, or this rank's `Shard` of it. Its tables are read anew at each epoch.
        seeds: Node ids or a bool mask, a dict of them by node type, or `Nodes`, `Links`,
            `Clusters` or `Saint`.
        sampler: One of the samplers, such as `NeighborSampler`, or your own `PythonSampler`.
        batch_size, shuffle, drop_last: As in torch's DataLoader.
        device: Where batches are delivered, and if the graph fits or can be pinned, sampled.
        num_workers: Native threads that build batches ahead; 0 works on the caller's thread.
        seed: Governs the shuffle and the picks. None draws it now from torch's default generator.
        node_features, edge_features: The names of the tables to gather, or a dict of such lists
            by type. None means all.
        widen: The names of tables, stored in 16 or 8 bits, to deliver as float32.
        aggregate: For node tables by name, "mean", "sum" or "max". The batch then lacks its last
            hop, and `batch.aggregated` has what the outermost layer would have made of it.
        pad: Pads each hop's nodes and edges, so that shapes repeat from batch to batch.
        distinct: Gathers each node's rows once, however many trees it is in. `batch.ndata` then
            has a row for each of `batch.distinct_id`, and `batch.inverse` spreads them over `n_id`.
        edge_ids: False makes `e_id` None, which spares a read of memory for each edge.
        transform: Called with each batch on the consumer's thread; its result is delivered.
        prefetch: How many batches may be built or waiting; by default two for each worker.
        placement: Where things live when `device` is a GPU.
        batch_sampler: Yields each batch's positions in `seeds`, and is read whole at the start of
            each epoch. It replaces `batch_size`, `shuffle` and `drop_last` for iteration.
            `TimeBatches` gives them in time order.
        distributed: Deals the epoch's batches to the ranks of `torch.distributed` in turn. Every
            rank makes the loader, and starts each epoch, at the same point. All take equally many
            steps: `drop_last` drops the odd batches, and otherwise `batch.is_padding` marks
            repeats.
        own_seeds: With a `Shard`, deals each rank the seeds that it owns, as far as the ranks'
            shares allow. That saves traffic if neighbours share an owner, as after METIS. The
            batches then depend on the partition too.
        timeout: With `distributed`, the seconds to wait for another rank; by default 1,800.
    """

    _latest: "weakref.ref[EpochIterator] | None" = None
    #: Whether `set_epoch`, a state or a trainer has said where the loader is.
    _was_placed = False

    @exits_cleanly
    def __init__(
        self,
        graph: Graph,
        seeds: Any,
        sampler: Sampler,
        *,
        batch_size: int = 1024,
        shuffle: bool = False,
        drop_last: bool = False,
        device: Any = "cpu",
        num_workers: int = 0,
        seed: int | None = None,
        node_features: Any = None,
        edge_features: Any = None,
        widen: Iterable[str] = (),
        aggregate: Mapping[str, str] | None = None,
        pad: bool = False,
        distinct: bool = False,
        edge_ids: bool = True,
        transform: Callable[[Batch], Any] | None = None,
        prefetch: int | None = None,
        placement: Placement | None = None,
        batch_sampler: Iterable[Any] | None = None,
        distributed: bool = False,
        own_seeds: bool = False,
        timeout: float | timedelta | None = None,
    ) -> None:
        require("distributed", distributed, bool)
        if timeout is not None and not distributed:
            raise ValueError(
                f"timeout is {timeout!r}, but it is for distributed=True; leave it out"
            )
        self._timeout = as_timeout(timeout) if distributed else None
        self._transform, self._batch_sampler = transform, batch_sampler
        self._seed_was_given, self._progress = seed is not None, Progress(0)

        def checked() -> LoaderConfig:
            check_switches(shuffle=shuffle, drop_last=drop_last, pad=pad, distinct=distinct)
            check_switches(own_seeds=own_seeds)
            require("edge_ids", edge_ids, bool)
            require("graph", graph, Graph)
            require_sampler(sampler)
            if isinstance(widen, Mapping):
                raise TypeError(f"widen is {widen!r}; give one list of names for all types")
            if transform is not None and not callable(transform):
                raise TypeError(f"transform is {transform!r}; give a function of a batch")
            if batch_sampler is not None and (shuffle or drop_last):
                raise ValueError("batch_sampler decides the order; leave shuffle and drop_last off")
            if isinstance(graph, Shard) and not distributed:
                raise ValueError("graph is a Shard, which needs the others; pass distributed=True")
            places = Placement() if placement is None else placement
            require("placement", places, Placement)
            places._check_names(graph)
            drawn = int(torch.randint(INT64_MAX, (), device="cpu")) if seed is None else seed
            config = LoaderConfig(
                graph=graph,
                seeds=_as_seeds(seeds),
                sampler=sampler,
                batch_size=as_int("batch_size", batch_size, 1, INT32_MAX),
                shuffle=bool(shuffle),
                drop_last=bool(drop_last),
                has_batch_sampler=batch_sampler is not None,
                device=resolve_device(device),
                num_workers=as_int("num_workers", num_workers, 0, 1024),
                seed=as_int("seed", drawn, -(2**63), 2**64 - 1) % 2**64,
                node_features=copy_names("node_features", node_features),
                edge_features=sampler._edge_features(copy_names("edge_features", edge_features)),
                widen=tuple(copy_names("widen", widen) or ()),
                edge_ids=edge_ids,
                prefetch=0 if prefetch is None else as_int("prefetch", prefetch, 1, INT32_MAX),
                placement=places,
                aggregate=copy_aggregate(aggregate),
                pad=bool(pad),
                distinct=bool(distinct),
            )
            if own_seeds:
                partition = describe_partition(graph, batch_sampler=config.has_batch_sampler)
                config = replace(config, dealt_by=partition)
            if config.widen:
                wanted = select(graph, config.node_features, config.edge_features)
                encodings(Snapshot(wanted, anew=False).features, config.widen)
            return config

        self._connect(checked)
        builder = self._builder
        bound = builder.dealer.bound if isinstance(builder, CustomBuilder) else builder.bound
        check_time_order(bound, builder.config, batch_sampler)

    def _connect(self, make_config: Callable[[], LoaderConfig]) -> None:
        """Makes what a pickle leaves out. Every rank hears of any rank's bad argument."""
        self._lock, self._consumer = ProcessLock(), Stopwatch()
        self._channel: Channel | None = None
        self._builder: WholeBuilder | ShardBuilder
        if self._timeout is None:
            self._builder = whole_builder(make_config())
            return
        channel = self._channel = Channel("distributed is True", self._timeout)
        with channel.together():
            config = make_config()
            settings = config.settings | {"partition": config.graph._partition_id}
        settings["seed"] = config.seed if self._seed_was_given else None
        sharded = isinstance(config.graph, Shard)
        hint = " (shard.collect gives a whole mask)" if sharded else ""
        channel.agree(settings, f"give every rank the same graph and options, and all seeds{hint}")
        config = replace(config, seed=channel.gather(config.seed)[0])
        if sharded:
            self._builder = ShardBuilder(config, channel)
            return
        with channel.together():
            self._builder = whole_builder(config)

    def __getstate__(self) -> tuple[dict[str, Any], LoaderConfig]:
        rebuilt = ("_lock", "_consumer", "_channel", "_builder", "_latest", "batch_sampler")
        state = {key: value for key, value in vars(self).items() if key not in rebuilt}
        return state | {"_progress": replace(self._progress)}, self._builder.config

    def __setstate__(self, state: tuple[dict[str, Any], LoaderConfig]) -> None:
        vars(self).update(state[0])
        self._connect(lambda: replace(state[1], device=resolve_device(state[1].device)))

    def _whole_builder(self, call: str) -> WholeBuilder:
        if isinstance(self._builder, ShardBuilder):
            raise TypeError(f"{call} needs the whole graph, and this is a Shard; iterate instead")
        return self._builder

    def _deliver(self, batch: Batch) -> Any:
        return batch if self._transform is None else self._transform(batch)

    # These three are cached so that a subclass may have attributes of the same names.
    @cached_property
    def graph(self) -> Graph:
        """The graph that the loader was given."""
        return self._builder.config.graph

    @cached_property
    def batch_size(self) -> int | None:
        """The `batch_size` that the loader was given, or None with a `batch_sampler`."""
        return self._builder.config.batch_size if self._batch_sampler is None else None

    @cached_property
    def batch_sampler(self) -> Any:
        """For Lightning, which calls `batch_sampler.sampler.set_epoch` to say where it is."""
        announce = partial(DataLoader._announce, weakref.proxy(self))
        return SimpleNamespace(sampler=EpochHook(announce))

    def _announce(self, epoch: int) -> None:
        """Skips the epochs that a trainer has behind it, unless the place was chosen otherwise."""
        with self._lock():
            was_placed, self._was_placed = self._was_placed, True
            if was_placed or not epoch:
                return
            waiting = self._latest() if self._latest else None
            if waiting is None or not waiting._untouched:
                self.set_epoch(self._progress.upcoming().epoch + epoch)
                return
            self._progress = Progress(self._progress.epoch + epoch, loaded=True)
            waiting._become(self._iterate(EpochIterator))

    @property
    def epoch(self) -> int:
        """The epoch that was last started or set, or that a loaded state goes on with."""
        return self._progress.current_epoch

    def set_epoch(self, epoch: int) -> None:
        """Makes `epoch` the current one, and the one that the next `iter(loader)` starts.

        If a state from that epoch was just loaded, its place stands.
        """
        with self._lock():
            self._progress = self._progress.at_epoch(as_int("epoch", epoch, 0, LAST_EPOCH))
            self._was_placed = True
            if not isinstance(self._builder, ShardBuilder):
                self._builder.epoch_was_set = True

    @exits_cleanly
    def state_dict(self) -> dict[str, Any]:
        """The latest iterator's place: a small dict of plain values, equal on all ranks.

        The first call reads the graph's edges once, for their checksum.
        """
        config = self._builder.config
        return saved.save(replace(self._progress), config.seed, config.settings)

    @exits_cleanly
    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Has the next `iter(loader)` go on at the first batch that was not delivered, with the
        state's seed. The workers, the device, the tables and the number of ranks may differ.
        An empty state changes nothing.
        """
        if saved.is_empty(state_dict):
            return
        with self._lock():
            progress, seed = saved.load(state_dict, self._builder.config.settings)
            if seed != self._builder.config.seed:
                self._builder = self._builder.reseeded(seed)
            self._progress, self._was_placed = progress, True

    def __len__(self) -> int:
        """The steps of a whole epoch on this rank."""
        sampler: Any = self._batch_sampler
        total = self._builder.size() if sampler is None else len(sampler)
        ranks = self._channel.ranks if self._channel else 1
        return count_steps(total, ranks, self._builder.config.drop_last)

    def _schedule(self, progress: Progress) -> Schedule:
        order, total = None, self._builder.size()
        if self._batch_sampler is not None:
            order = progress.order_read or Order.read(self._batch_sampler)
            progress.order_read = order if progress.loaded else None
            total, checksum = len(order.offsets) - 1, order.checksum()
            if progress.next_batch and not progress.finished and checksum != progress.order:
                raise ValueError(
                    "batch_sampler gives another order than when the state was saved; "
                    "restore its seed and epoch first"
                )
            progress.order = checksum
        if progress.next_batch > total and not progress.finished:
            raise ValueError(
                f"state['next_batch'] is {progress.next_batch}, but an epoch has {total} batches; "
                "load the state as it was saved"
            )
        rank, ranks = (self._channel.rank, self._channel.ranks) if self._channel else (0, 1)
        left = 0 if progress.finished else total - progress.next_batch
        steps = count_steps(left, ranks, self._builder.config.drop_last)
        progress.finished = not steps
        return Schedule(progress.epoch, progress.next_batch + rank, ranks, steps, total, order)

    def _agree_on_schedule(self, channel: Channel, progress: Progress) -> Schedule:
        if isinstance(self._builder, ShardBuilder):
            self._builder.end_epoch()
        with channel.together():
            schedule = self._schedule(progress)
        place = {
            "the epoch": progress.epoch,
            "the first batch": progress.next_batch,
            "the seed": self._builder.config.seed,
            "the order of batch_sampler": progress.order,
        }
        channel.agree(place, "iterate, set epochs and load states alike on every rank")
        return schedule

    def __iter__(self) -> Iterator[Batch]:
        return self._iterate(EpochIterator)

    @exits_cleanly
    def _iterate(self, make_iterator: Callable[..., EpochIterator]) -> EpochIterator:
        with self._lock():
            progress = self._progress.upcoming()
            if self._channel:
                schedule = self._agree_on_schedule(self._channel, progress)
            else:
                schedule = self._schedule(progress)
            run = self._builder.begin(schedule)
            self._progress = progress
        batches = make_iterator(run, schedule, progress, self._transform, self._consumer)
        self._latest = weakref.ref(batches)
        return batches

    def _iterate_from(
        self,
        epoch: int,
        done: int,
        order: Order | None,
        loaded: bool,
        make_iterator: Callable[..., EpochIterator],
    ) -> EpochIterator:
        """For a drop-in, which keeps the place, and reads the `batch_sampler`, itself."""
        total = self._builder.size() if order is None else len(order.offsets) - 1
        checksum = order.checksum() if order and done else None
        with self._lock():
            self._progress = Progress(
                epoch, min(done, total), order=checksum, loaded=loaded, order_read=order
            )
            return self._iterate(make_iterator)

    @exits_cleanly
    def __getitem__(self, key: int | tuple[int, int]) -> Any:
        """`loader[i]` is batch i of the current epoch, and `loader[epoch, i]` of any. The index
        counts the batches of all ranks.
        """
        if self._batch_sampler is not None:
            raise TypeError("a loader with a batch_sampler has no batch i; iterate, or use sample")
        builder = self._whole_builder("loader[i]")
        epoch, index = key if isinstance(key, tuple) else (self.epoch, key)
        epoch, index = as_int("epoch", epoch, 0, LAST_EPOCH), as_int("index", index, -INT64_MAX)
        if -builder.size() <= index < 0:
            index += builder.size()
        return self._deliver(builder.get(epoch, index))

    @exits_cleanly
    def sample(self, seeds: Any, *, index: int = 0) -> Any:
        """One batch of all of `seeds`, drawn as batch `index` of the current epoch would be."""
        builder, index = self._whole_builder("sample"), as_int("index", index, 0)
        return self._deliver(builder.sample(_as_seeds(seeds), self.epoch, index))

    def stats(self) -> dict[str, Any]:
        """Totals since the loader was made, and in `limit` a sentence on what holds it back.

        `placement` says where the topology and each table are. For a `Shard`, `bytes_received`
        and `exchanges` count the traffic between ranks instead.
        """
        return self._builder.stats(self._consumer.seconds)

    def __repr__(self) -> str:
        r = self._builder.config
        ranks = f", rank {self._channel.rank} of {self._channel.ranks}" if self._channel else ""
        return (
            f"DataLoader({r.seeds}, {r.sampler}, batch_size={r.batch_size}, "
            f"shuffle={r.shuffle}, device='{r.device}', num_workers={r.num_workers}{ranks})"
        )
