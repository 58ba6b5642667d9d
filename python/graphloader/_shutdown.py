"""Lets the interpreter exit while daemon threads are loading batches.

Python ends such a thread when it next asks for the GIL, and inside torch's C++ that aborts the
process. So at exit we let them finish the call they are in, and hold them at its door.
"""

import atexit
import functools
import os
import threading
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_WAIT_SECONDS = 5.0

_inside: set[int] = set()
_closing_thread: list[int] = []


def _hold_if_exiting(thread: int) -> None:
    if _closing_thread and thread not in _closing_thread:
        _inside.discard(thread)
        threading.Event().wait()


def exits_cleanly(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        thread = threading.get_ident()
        if thread in _inside:
            return function(*args, **kwargs)
        _inside.add(thread)
        try:
            _hold_if_exiting(thread)
            return function(*args, **kwargs)
        finally:
            _hold_if_exiting(thread)
            _inside.discard(thread)

    return guarded


@atexit.register
def _close_doors() -> None:
    _closing_thread.append(threading.get_ident())
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    if threading.active_count() > 1:
        time.sleep(0.02)  # Lets a thread that is between two batches reach the door.
    while _inside and time.monotonic() < deadline:
        time.sleep(0.005)


os.register_at_fork(after_in_child=_inside.clear)
