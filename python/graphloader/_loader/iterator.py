"""One run through an epoch."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from .._base.shutdown import exits_cleanly
from .._building.builder import LocalEpoch, ProcessLock
from .._building.schedule import Schedule
from .._building.stats import Stopwatch
from .._distributed.epoch import ShardEpoch
from .._sampling.batch import Batch
from .state import Progress


class EpochIterator(Iterator[Batch]):
    def __init__(
        self,
        run: LocalEpoch | ShardEpoch,
        schedule: Schedule,
        progress: Progress,
        transform: Callable[[Batch], Any] | None,
        consumer: Stopwatch,
    ) -> None:
        self._run, self._rest, self._progress = run, schedule, progress
        self._transform, self._consumer = transform, consumer
        self._delivered_at: float | None = None
        self._lock = ProcessLock()

    def close(self) -> None:
        """Ends the epoch now, rather than when the last reference goes."""
        self._run.close()

    def _advance(self) -> None:
        rest = self._rest = self._rest.advanced()
        progress = self._progress
        progress.finished = rest.steps <= 0
        progress.next_batch = rest.total if progress.finished else progress.next_batch + rest.stride

    def _take(self) -> Batch | None:
        rest, run = self._rest, self._run
        if not run.close.alive:
            return None
        self._progress.due = self._progress.loaded = False
        run.check(rest)
        try:
            batch = run.next()
        except Exception:
            if isinstance(run, LocalEpoch):  # The later batches still follow.
                self._advance()
            raise
        if batch is None:
            run.close()
            return None
        self._advance()
        if rest.first >= rest.total:
            batch.is_padding = True
        return batch

    @exits_cleanly
    def __next__(self) -> Batch:
        self._consumer.add_since(self._delivered_at)
        self._delivered_at = None
        with self._lock():
            batch = self._take()
        if batch is None:
            raise StopIteration
        result: Batch = batch if self._transform is None else self._transform(batch)
        self._delivered_at = time.perf_counter()
        return result
