"""What a conversion works with: a few threads, a place to set data aside, a progress report."""

from __future__ import annotations

import os
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from ..._store.positional import read_at, write_at

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, float], None]  # Takes a stage's name and the share of it that is done.

_MAX_THREADS = 8  # Each thread holds a run of edges, so this bounds memory.


class Work(ExitStack):
    """Keeps data in memory, or with a `folder`, in a nameless file that no crash leaves behind."""

    def __init__(self, folder: Path | None = None, progress: Progress | None = None) -> None:
        super().__init__()
        self.folder = folder
        self.progress: Progress = progress or (lambda stage, share: None)
        self._threads = min(len(os.sched_getaffinity(0)), _MAX_THREADS)
        self._pool = ThreadPoolExecutor(self._threads)
        self._spool = None if folder is None else self._new_file()
        self._spooled = 0
        self._lock = threading.Lock()

    def __exit__(self, *error: Any) -> Any:
        # First, so that no thread writes to a descriptor that has been closed and reused.
        self._pool.shutdown(cancel_futures=True)
        return super().__exit__(*error)

    @cached_property
    def scratch(self) -> int:
        """A file for one step at a time, so that thousands of edge types need only one."""
        return self._new_file()

    def _new_file(self) -> int:
        return self.enter_context(tempfile.TemporaryFile(dir=self.folder)).fileno()

    def keep(self, values: pa.Array) -> Callable[[], pa.Array]:
        """Sets an array aside, and returns the function that fetches it. Thread-safe."""
        spool = self._spool
        if spool is None:
            return lambda: values
        batch = pa.record_batch([values], ["values"])
        data, schema = batch.serialize(), batch.schema
        size = len(data)
        with self._lock:
            start, self._spooled = self._spooled, self._spooled + size
        write_at(spool, data, start)

        def fetch() -> pa.Array:
            buffer = pa.allocate_buffer(size)
            read_at(spool, buffer, start)
            return pa.ipc.read_record_batch(buffer, schema).column(0)

        return fetch

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like `map`, on threads, with a bounded number of results waiting."""
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self._pool.submit(function, item))
            if len(pending) > self._threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def stage(
        self, name: str, function: Callable[[Item], Result], items: list[Item]
    ) -> Iterator[Result]:
        """`map` with progress."""
        for done, result in enumerate(self.map(function, items), 1):
            self.progress(name, done / len(items))
            yield result
