"""One run through an epoch.

A signal handler may raise anywhere inside `next`, or save the loader's state there. So a step has
two halves. Making it changes no count, and may be done again. Handing it over has no call and no
loop, and Python runs handlers only at those, so it happens whole or not at all.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

from .._base.interrupts import follows_interrupt
from .._base.shutdown import exits_cleanly
from .._building.builder import ProcessLock
from .._building.schedule import Schedule
from .._building.stats import Stopwatch
from .._sampling.batch import Batch
from .state import Progress


class Epoch(Protocol):
    """Batches in the making. Both calls are about the first of `rest`, and may be repeated."""

    def wait(self, rest: Schedule) -> None:
        """Comes first. What it raises is no batch's own error."""

    def batch(self, rest: Schedule, *, for_transform: bool) -> Batch | None:
        """None once closed. A repeat is untouched by what a transform did to an earlier result."""

    def close(self) -> None: ...


class _Step(NamedTuple):
    """A batch, or its error, with the place that handing it over leads to."""

    result: Any
    error: Exception | None
    rest: Schedule
    next_batch: int
    finished: bool


class EpochIterator(Iterator[Batch]):
    def __init__(
        self,
        run: Epoch,
        schedule: Schedule,
        progress: Progress,
        transform: Callable[[Batch], Any] | None,
        consumer: Stopwatch,
    ) -> None:
        self._run, self._rest, self._progress = run, schedule, progress
        self._transform, self._consumer, self._whole = transform, consumer, schedule
        self._delivered_at: float | None = None
        self._lock = ProcessLock()
        self._made: _Step | None = None
        self._closed = False
        #: The process's lock and the thread, while a step is being made.
        self._maker: tuple[Any, int] | None = None
        self._closer: threading.Thread | None = None

    def close(self) -> None:
        """Ends the epoch now, rather than when the last reference goes."""
        self._closed, self._made = True, None
        if self._maker != (self._lock(), threading.get_ident()):
            self._run.close()
        elif self._closer is None:
            # Closing waits for the batch being built, which may be beneath this very call.
            closer = threading.Thread(
                target=self._run.close, name="graphloader close", daemon=False
            )
            closer.start()
            self._closer = closer

    @property
    def _untouched(self) -> bool:
        return self._rest is self._whole and not self._closed

    def _become(self, other: "EpochIterator") -> None:
        """Takes the place of a new iterator, for one who holds this and has not used it."""
        dropped = self._run
        vars(self).update(vars(other))
        dropped.close()

    def _finish(self, batch: Batch, index: int) -> Any:
        return batch if self._transform is None else self._transform(batch)

    def _make(self, rest: Schedule) -> _Step | None:
        self._run.wait(rest)
        after, progress, earlier = rest.advanced(), self._progress, sys.exc_info()[1]
        finished = after.steps <= 0
        place = after, after.total if finished else progress.next_batch + after.stride, finished
        try:
            batch = self._run.batch(rest, for_transform=self._transform is not None)
            if batch is None:
                return None
            if rest.first >= rest.total:
                batch.is_padding = True
            return _Step(self._finish(batch, rest.first), None, *place)
        except Exception as error:
            if follows_interrupt(error, earlier):
                raise
            return _Step(None, error, *place)

    @exits_cleanly
    def _next_step(self) -> _Step:
        self._consumer.add_since(self._delivered_at)
        self._delivered_at = None
        lock = self._lock()
        with lock:
            if self._maker and self._maker[0] is lock:
                raise RuntimeError(
                    "next() was called inside next() of the same iterator, from a signal handler "
                    "or a transform; set a flag there, and act on it between batches"
                )
            if self._made is None and not self._closed and self._rest.steps > 0:
                try:
                    self._maker = lock, threading.get_ident()
                    self._made = self._make(self._rest)
                finally:
                    self._maker = None
                    if self._closer:
                        self._closer.join()
            if self._made is not None and not self._closed:
                return self._made
            if not self._closed:
                self._progress.due = self._progress.loaded = False
            self.close()
        raise StopIteration

    def __next__(self) -> Batch:
        while True:
            step, now = self._next_step(), time.perf_counter()
            if self._made is step:  # Otherwise another thread, or a handler, has taken it.
                progress = self._progress
                progress.due = progress.loaded = False
                result, error, self._rest, progress.next_batch, progress.finished = step
                self._made, self._delivered_at = None, now
                if error is None:
                    return result  # type: ignore[no-any-return]
                try:
                    raise error
                finally:
                    del step, error  # The traceback holds this frame.
