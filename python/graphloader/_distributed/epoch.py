"""One epoch on a shard: a thread on each rank builds batches ahead, in step with the others.

Before each batch the ranks tell each other whether they have room for it. One that has none says
so again at every tick, so no exchange ever waits for a training step, and only a process that has
died or stands still runs into the time-out.
"""

import atexit
import queue
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import torch

from .. import _core
from .._base.interrupts import is_interrupt
from .._base.shutdown import start_thread
from .._building.assembly import to_batch
from .._building.config import LoaderConfig
from .._building.schedule import Schedule
from .._building.snapshot import Snapshot
from .._sampling.batch import Batch
from .._sampling.seeds import BoundSeeds
from .channel import Channel

_TICK_SECONDS = 0.1
_LONGEST_EXIT_SECONDS = 2.0


@dataclass
class Traffic:
    bytes_received: int = 0
    exchanges: int = 0
    seconds: float = 0
    wait_seconds: float = 0


class _Word(IntEnum):
    """What a rank says of itself, beside the size of what it is about to send."""

    READY = 0
    NOT_YET = 1  # It has no room for a batch, or has more to send after this exchange.
    LEFT = 2
    FAILED = 3


def _tensor(parcels: Any) -> torch.Tensor:
    if not parcels.bytes.nbytes:
        return torch.empty(0, dtype=torch.uint8, device="cpu")
    return torch.frombuffer(parcels.bytes, dtype=torch.uint8)


class _Bell:
    """Wakes one waiter. An interrupt cannot leave it locked, as it can a `threading.Condition`."""

    def __init__(self) -> None:
        self._rings: queue.SimpleQueue[None] = queue.SimpleQueue()

    def ring(self) -> None:
        if self._rings.empty():
            self._rings.put(None)

    def wait_for(self, condition: Callable[[], Any], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not condition() and (left := deadline - time.monotonic()) > 0:
            with suppress(queue.Empty):
                self._rings.get(timeout=left)


_exchangers: weakref.WeakSet["Exchanger"] = weakref.WeakSet()


class Exchanger:
    """It holds `read`, the memory that the builder reads, and nothing that holds the iterator."""

    def __init__(
        self, builder: Any, channel: Channel, traffic: Traffic, steps: int, window: int, read: Any
    ) -> None:
        self.channel, self._builder, self._traffic = channel, builder, traffic
        self._steps, self._window, self._read = steps, window, read
        self._news, self._room = _Bell(), _Bell()
        self._building, self._cancellation = threading.RLock(), _core.Cancellation()
        self._built: deque[_core.Batch] = deque()
        #: The batch that the consumer last waited for.
        self.current: _core.Batch | None = None
        self._taken, self._stopped = 0, False
        self._failure: Exception | None = None  # Ours, until the others have heard of it.
        self._error: Exception | None = None  # What ended the epoch.
        self._behind: list[int] = []
        self.thread = start_thread("graphloader exchanges", self._run)
        _exchangers.add(self)

    def stop(self) -> None:
        """Returns once the builder is no longer used. The others learn of it within a tick."""
        self._stopped, self._error = True, None  # Its traceback would hold the channel.
        self._cancellation.cancel()
        self._built.clear()
        self.current = None
        self._news.ring()
        self._room.ring()
        with self._building:
            self._read = None

    def wait(self, steps_left: int) -> None:
        """Makes `current` the batch from which so many are left, unless it is already."""
        if self._taken > self._steps - steps_left and not self._stopped:
            return
        self.current, start = None, time.perf_counter()  # Its memory may serve the next one.
        self._news.wait_for(
            lambda: self._built or self._error or self._stopped, self.channel.timeout
        )
        self._traffic.wait_seconds += time.perf_counter() - start
        if self._built and not self._stopped:
            self.current = self._built[0]  # No call, and so no interrupt, parts these three lines.
            del self._built[0]
            self._taken += 1
            self._room.ring()
            return
        if self._stopped:
            raise RuntimeError(
                "a later iter(loader) ended this one; a Shard's loader runs one at a time"
            )
        who = f"ranks {self._behind} take no batches" if self._behind else "a rank does not answer"
        raise self._error or RuntimeError(
            f"no batch came within timeout={self.channel.timeout:g} seconds, as {who}; "
            "every rank must take every batch"
        )

    def _run(self) -> None:
        try:
            for nth in range(self._steps):
                self._wait_for_room()
                self._build(nth)
            self._tell(_Word.READY)  # So that none closes the channel while another still reads.
        except Exception as error:
            self._error = None if self._stopped else error
            self._news.ring()

    def _wait_for_room(self) -> None:
        def has_room() -> bool:
            return len(self._built) < self._window

        while True:
            self._room.wait_for(lambda: has_room() or self._stopped, _TICK_SECONDS)
            self._behind = self._tell(_Word.READY if has_room() else _Word.NOT_YET)[1]
            if not self._behind:
                return

    def _build(self, nth: int) -> None:
        builder, channel, traffic = self._builder, self.channel, self._traffic
        received, exchanges = channel.bytes_received, channel.exchanges
        self._attempt(builder.begin_batch, nth)
        asking = True
        while asking:
            questions = self._attempt(builder.ask)
            arriving, asking = self._announce(questions, self._attempt(builder.has_more))
            questions = self._swap(arriving, questions)
            self._answer(questions)
        traffic.bytes_received += channel.bytes_received - received
        traffic.exchanges += channel.exchanges - exchanges + 1  # With the one for room.
        raw = self._attempt(builder.take_batch)
        if raw is not None and not self._stopped:
            self._built.append(raw)
            self._news.ring()

    def _answer(self, questions: Any) -> None:
        """While one piece of the answers travels, we hear the last one and make the next."""
        builder, more, arrived = self._builder, True, None
        leaving = self._attempt(builder.answer, questions)

        def work() -> None:
            nonlocal arrived, leaving
            if arrived:
                self._attempt(builder.hear, arrived)
            arrived, leaving = None, self._attempt(builder.answer_on) if more else None

        while more:
            arriving, more = self._announce(leaving, self._attempt(builder.has_more_answers))
            arrived = self._swap(arriving, leaving, work)
        self._attempt(builder.hear, arrived)

    def _attempt(self, step: Callable[..., Any], *arguments: Any) -> Any:
        """A step that fails or is skipped gives None, and the next `_tell` ends the epoch."""
        with self._building, self._cancellation:
            try:
                return None if self._stopped or self._failure else step(*arguments)
            except Exception as error:
                self._failure = None if self._stopped else error
                return None

    def _tell(self, word: _Word, sizes: list[int] | None = None) -> tuple[list[int], list[int]]:
        """Returns the size that each rank will send, and the ranks that say NOT_YET."""
        word = _Word.FAILED if self._failure else _Word.LEFT if self._stopped else word
        rows = [[size, word] for size in sizes or [0] * self.channel.ranks]
        arriving, words = zip(*self.channel.swap_numbers(rows), strict=True)
        if _Word.FAILED in words:
            self.channel.share_failure(self._failure)
        if _Word.LEFT in words:
            raise RuntimeError(
                f"rank {words.index(_Word.LEFT)} has left the epoch; "
                "every rank must leave at the same step"
            )
        return list(arriving), [rank for rank, said in enumerate(words) if said == _Word.NOT_YET]

    def _announce(self, outbox: Any, more: bool) -> tuple[list[int], bool]:
        """Returns the size that each rank will send, and whether any has more after that."""
        start = time.perf_counter()
        sizes, going = self._tell(_Word.NOT_YET if more else _Word.READY, outbox and outbox.sizes)
        self._traffic.seconds += time.perf_counter() - start
        return sizes, bool(going)

    def _swap(self, sizes: list[int], outbox: Any, work: Callable[[], None] = lambda: None) -> Any:
        start = time.perf_counter()

        def meanwhile() -> None:  # Its time counts for other stages.
            nonlocal start
            before = time.perf_counter()
            work()
            start += time.perf_counter() - before

        try:
            inbox = self._builder.inbox(sizes)
        except MemoryError:
            self.channel.close()  # The others are already sending.
            raise
        self.channel.swap(_tensor(inbox), _tensor(outbox), sizes, outbox.sizes, meanwhile)
        self._traffic.seconds += time.perf_counter() - start
        return inbox


@atexit.register
def _leave_epochs() -> None:
    running = list(_exchangers)
    for exchanger in running:
        _stop(exchanger)
    for exchanger in running:
        exchanger.thread.join(_LONGEST_EXIT_SECONDS)


def _stop(exchanger: Exchanger) -> None:
    if exchanger.channel.in_own_process():  # In a forked child, its lock may be held.
        exchanger.stop()


class ShardEpoch:
    """The consumer's side. `_loader/iterator.py` says what the calls promise."""

    def __init__(
        self, exchanger: Exchanger, config: LoaderConfig, snapshot: Snapshot, seeds: BoundSeeds
    ) -> None:
        self._exchanger, self._config = exchanger, config
        self._snapshot, self._seeds = snapshot, seeds
        self._stop = weakref.finalize(self, _stop, exchanger)

    def close(self) -> None:
        self._stop()
        self._exchanger.current = None

    def wait(self, rest: Schedule) -> None:
        if not self._stop.alive:
            return
        self._exchanger.channel.require_own_process()
        self._snapshot.require_unmoved(self.close)
        try:
            self._exchanger.wait(rest.steps)
        except MemoryError as error:
            raise self._config.out_of_memory(error) from None
        except RuntimeError as error:
            if self._stop.alive or is_interrupt(error):  # Otherwise `close` has ended the wait.
                raise

    def batch(self, rest: Schedule, *, for_transform: bool) -> Batch | None:
        raw, device = self._exchanger.current, self._config.device
        if raw is None or not self._stop.alive:
            return None
        batch = to_batch(self._config, raw, self._snapshot.features, self._seeds)
        if device.type != "cpu":
            return batch.to(device)
        # One rank alone cannot build it again, so a transform may write only to a copy.
        return batch._cloned() if for_transform else batch
