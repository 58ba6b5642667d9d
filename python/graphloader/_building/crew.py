"""Python threads that run a user's sampler ahead of the consumer.

A signal handler may raise in any call here, so unlike the standard library's pool, none takes a
lock that could be left held.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from .._base.shutdown import exits_cleanly, start_thread

_POLL_SECONDS = 0.05


class Job:
    def __init__(self, work: Callable[[], Any]) -> None:
        self._work, self.done = work, threading.Lock()
        #: The result, and the error.
        self.outcome: tuple[Any, BaseException | None] | None = None
        self.done.acquire()

    def run(self) -> None:
        try:
            self.outcome = self._work(), None
        except BaseException as error:
            self.outcome = None, error
        self.done.release()
        del self  # An error's traceback holds this frame.


class Crew:
    def __init__(self) -> None:
        #: Setting it ends each thread after the job that it is on. Nobody waits for that.
        self.closed = False
        self._queue: SimpleQueue[Job] = SimpleQueue()

    def hire(self, count: int) -> None:
        for _ in range(count):
            start_thread("graphloader sampler", self._work)

    def _work(self) -> None:
        while not self.closed:
            self._run_next()
        self._queue = SimpleQueue()  # Drops the jobs that were never started.

    @exits_cleanly
    def _run_next(self) -> None:
        with suppress(Empty):
            self._queue.get(timeout=_POLL_SECONDS).run()

    def submit(self, work: Callable[[], Any]) -> Job:
        job = Job(work)
        self._queue.put(job)
        return job

    def wait(self, job: Job) -> None:
        """Until the job has its outcome, or the crew is closed."""
        while job.outcome is None and not self.closed:
            job.done.acquire(timeout=_POLL_SECONDS)
