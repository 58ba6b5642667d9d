"""Builds batches around a `PythonSampler`: the core deals the seeds, the user's code samples, and
the core gathers.
"""

import hashlib
import os
import sys
import time
import weakref
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch

from .._base.interrupts import follows_interrupt
from .._base.notices import say_runs_in_python
from .._graph.pyg_data import of_type
from .._sampling.batch import Batch
from .._sampling.custom import PythonSampler
from .._sampling.samplers import NeighborSampler
from .._sampling.seeds import BoundSeeds, Seeds
from .builder import LocalBuilder, LocalEpoch
from .completion import completed
from .config import LoaderConfig
from .crew import Crew, Job
from .placement import Placement
from .rows import GatheredRows, RowBuilder
from .schedule import Schedule
from .stats import PYTHON_MENDS, Stopwatch, report
from .steps import WeightsRead, within_epoch


def key_of(seed: int, epoch: int, index: int) -> int:
    """Saved states rely on this never changing."""
    digest = hashlib.blake2b(f"{seed} {epoch} {index}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 2


@dataclass(frozen=True, eq=False, repr=False)
class _SeedsAlone(NeighborSampler):
    def _check_exclusion(self) -> None:
        raise ValueError(
            "exclude is given, but a PythonSampler would not heed it; leave it out, and have "
            "sample drop the edges of seeds.edge_label_index"
        )


class _Dealer(LocalBuilder):
    """Makes batches of the seeds alone."""

    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(
            replace(
                config,
                sampler=_SeedsAlone([]),
                device=torch.device("cpu"),
                placement=Placement(),
                num_workers=min(config.num_workers, 1),
                node_features=[],
                edge_features=[],
                widen=(),
            )
        )

    def _bind(self, seeds: Seeds, at_once: bool = False) -> BoundSeeds:
        bound = super()._bind(seeds, at_once)
        if bound.tables:
            raise ValueError("coverage is given, but its norms need a native sampler; leave it out")
        return bound


class CustomBuilder:
    """To the loader it is a `LocalBuilder`."""

    def __init__(self, config: LoaderConfig) -> None:
        for name in ("aggregate", "pad", "distinct", "cache_bytes"):
            if getattr(config.placement if name == "cache_bytes" else config, name):
                raise ValueError(f"{name} needs a native sampler, not one in Python; leave it out")
        self.config, self.dealer, self.rows = config, _Dealer(config), RowBuilder(config)
        self.sampling, self.waiting = Stopwatch(), Stopwatch()
        self._weights_read: WeightsRead = set()
        self._delivered = 0

    @property
    def epoch_was_set(self) -> bool:
        return self.rows.epoch_was_set

    @epoch_was_set.setter
    def epoch_was_set(self, value: bool) -> None:
        self.rows.epoch_was_set, self._weights_read = value, set()

    def reseeded(self, seed: int) -> "CustomBuilder":
        return CustomBuilder(replace(self.config, seed=seed))

    def size(self) -> int:
        return self.dealer.size()

    def draw(self, seeds: Batch, epoch: int, index: int) -> Batch:
        """The user's part, checked."""
        graph, start = self.config.graph, time.perf_counter()
        sampler: Any = self.config.sampler
        label, key = f"{type(sampler).__name__}.sample", key_of(self.config.seed, epoch, index)
        earlier, given = sys.exc_info()[1], seeds._cloned()
        given.num_sampled_nodes = given.num_sampled_edges = None  # It may be grown and returned.
        try:
            with within_epoch(self._weights_read):
                result = sampler.sample(graph, given, key)
        except StopIteration as error:  # It would pass for the end of the epoch.
            raise RuntimeError(f"{label} raised StopIteration") from error
        try:
            batch = completed(graph, result, seeds)
        except (ValueError, IndexError, TypeError) as error:
            if follows_interrupt(error, earlier):
                raise
            raise type(error)(f"{label}: {error}") from None
        self.sampling.add_since(start)
        return batch

    def deliver(self, batch: Batch, rows: GatheredRows | None = None) -> Batch:
        """Adds the tables, which are gathered now unless `rows` still stand."""
        if rows is None or rows.snapshot.was_written():
            with self.rows.lock():
                rows = self.rows.gather(batch)
        if self.config.device.type != "cpu":
            batch = batch.to(self.config.device)
        schema = self.config.graph._schema
        by_type = batch.ndata.values() if schema.nodes.typed else [batch.ndata]
        for own, gathered in zip(by_type, rows.ndata, strict=True):
            own.update(gathered | own)
        for number, gathered in enumerate(rows.edata):
            _add_edge_tables(batch, schema.edges.names[number], gathered)
        for part in () if self.config.edge_ids else (batch, *(batch.blocks or ())):
            part.e_id = None
        self._delivered += 1
        return batch

    def begin(self, schedule: Schedule) -> "CustomEpoch":
        with self.rows.lock():
            self.epoch_was_set = True
            self.rows.prepare()
        return CustomEpoch(self, schedule)

    def _build_now(self, seeds: Batch, epoch: int, index: int) -> Batch:
        start = time.perf_counter()
        batch = self.deliver(self.draw(seeds, epoch, index))
        self.waiting.add_since(start)
        return batch

    def get(self, epoch: int, index: int) -> Batch:
        return self._build_now(self.dealer.get(epoch, index), epoch, index)

    def sample(self, seeds: Seeds, epoch: int, index: int) -> Batch:
        alone = self.dealer.sample(seeds, epoch, index)
        return self._build_now(alone, epoch, index)

    def stats(self, consumer_seconds: float) -> dict[str, Any]:
        rows = self.rows.native.stats()
        totals = SimpleNamespace(
            batches=self._delivered,
            seeds_seconds=self.dealer.native.stats().seeds_seconds,
            sample_seconds=self.sampling.seconds,
            gather_seconds=rows.seeds_seconds + rows.sample_seconds + rows.gather_seconds,
            transfer_seconds=rows.transfer_seconds,
            wait_seconds=self.waiting.seconds,
            bytes_moved=rows.bytes_moved,
            cache_lookups=0,
        )
        return report(totals, consumer_seconds, PYTHON_MENDS) | {"placement": self.rows.places()}


def _add_edge_tables(batch: Batch, edge_type: Any, gathered: dict[str, Any]) -> None:
    """A table of the sampler's own hides the graph's of that name."""
    own, start = of_type(batch.edata, edge_type), 0
    own.update(gathered | own)
    for block in reversed(batch.blocks or ()):
        end = start + of_type(block.edge_index, edge_type).size(1)
        tables = of_type(block.edata, edge_type)
        tables.update({name: rows[start:end] for name, rows in own.items()} | tables)
        start = end


def _work_ahead(
    builder: CustomBuilder, crew: Crew, seeds: Batch, epoch: int, index: int
) -> tuple[Batch, GatheredRows | None]:
    batch = builder.draw(seeds, epoch, index)
    if builder.config.device.type != "cpu":  # Rows must be ready on the consumer's stream.
        return batch, None
    with builder.rows.lock():
        return batch, None if crew.closed else builder.rows.gather(batch)


def _raise(error: BaseException) -> None:
    raise error


def _close(process: int, crew: Crew, dealing: LocalEpoch, rows: RowBuilder) -> None:
    dealing.close()
    if process == os.getpid() and not crew.closed:
        crew.closed = True
        with rows.lock():  # From here on no worker reads a table, so the user may move it.
            pass


class CustomEpoch:
    """`_loader/iterator.py` says what the calls promise. A batch that is asked for a second time
    is sampled a second time.
    """

    def __init__(self, builder: CustomBuilder, schedule: Schedule) -> None:
        config, self._process = builder.config, os.getpid()
        self._builder, self._crew = builder, Crew()
        self._dealing = builder.dealer.begin(schedule)
        self._window = config.num_workers and (config.prefetch or 2 * config.num_workers)
        #: By the batch's place in the epoch.
        self._jobs: dict[int, Job] = {}
        self._stop = weakref.finalize(
            self, _close, self._process, self._crew, self._dealing, builder.rows
        )
        self._crew.hire(min(config.num_workers, self._window, schedule.steps))
        self._look_ahead(schedule, self._window)

    def close(self) -> None:
        self._stop()
        self._jobs.clear()

    def _look_ahead(self, rest: Schedule, count: int) -> None:
        earlier = sys.exc_info()[1]
        for _ in range(min(count, rest.steps)):
            if rest.first not in self._jobs:
                try:
                    seeds = self._dealing.batch(rest, for_transform=False)
                    if seeds is None:
                        return
                    place = rest.epoch, rest.first % rest.total
                    work: Any = partial(_work_ahead, self._builder, self._crew, seeds, *place)
                except Exception as error:
                    if follows_interrupt(error, earlier):
                        raise
                    work = partial(_raise, error)
                self._jobs[rest.first] = self._crew.submit(work)
            rest = rest.advanced()

    def wait(self, rest: Schedule) -> None:
        if self._process != os.getpid():
            raise RuntimeError(
                "this iterator was started before the process forked; start a new one"
            )
        start = time.perf_counter()
        self._look_ahead(rest, self._window)
        if job := self._jobs.get(rest.first):
            self._crew.wait(job)
        self._builder.waiting.add_since(start)

    def batch(self, rest: Schedule, *, for_transform: bool) -> Batch | None:
        if not self._window:
            seeds = self._dealing.batch(rest, for_transform=False)
            if seeds is None:
                return None
            return self._builder._build_now(seeds, rest.epoch, rest.first % rest.total)
        job = self._jobs.pop(rest.first, None)
        if job is None or job.outcome is None or self._crew.closed:
            return None
        self._look_ahead(rest.advanced(), self._window)
        result, error = job.outcome
        if error is None:
            return self._builder.deliver(*result)
        try:
            raise error
        finally:
            del job, error  # The traceback holds this frame.


#: For a graph that this process has whole.
WholeBuilder = LocalBuilder | CustomBuilder


def whole_builder(config: LoaderConfig) -> WholeBuilder:
    if not isinstance(config.sampler, PythonSampler):
        return LocalBuilder(config)
    builder = CustomBuilder(config)
    say_runs_in_python(f"{type(config.sampler).__name__}.sample")
    return builder
