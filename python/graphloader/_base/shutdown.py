"""Lets the interpreter exit while daemon threads are loading batches.

Python ends such a thread when it next asks for the GIL, and inside torch's C++ that aborts the
process. So at exit we let them finish the call they are in, and hold them at its door. Our own
threads are waited for until they have ended, or are held at such a door.
"""

import atexit
import functools
import math
import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_WAIT_SECONDS = 5.0
# A thread that left a call this recently is taken to be between two batches, and waited for.
_BETWEEN_CALLS_SECONDS = 1.0

#: For each thread that has called us, when it last left; infinity while it is inside.
_left_at: dict[int, float] = {}
_closing_thread: list[int] = []
_held: set[int] = set()
#: Unlike `threading.enumerate`, this lists a thread until it has freed its last object.
_own_threads: set[threading.Thread] = set()


def start_thread(name: str, work: Callable[[], None]) -> threading.Thread:
    """Runs `work`, which must end at exit, or keep calling something that `exits_cleanly`."""
    _own_threads.difference_update([old for old in list(_own_threads) if not old.is_alive()])
    thread = threading.Thread(target=work, name=name, daemon=True)
    thread.start()
    _own_threads.add(thread)
    return thread


def _hold_if_exiting(thread: int) -> None:
    if _closing_thread and thread not in _closing_thread:
        del _left_at[thread]
        _held.add(thread)
        threading.Event().wait()


def exits_cleanly(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        thread = threading.get_ident()
        if _left_at.get(thread) == math.inf:
            return function(*args, **kwargs)
        try:
            _left_at[thread] = math.inf
            _hold_if_exiting(thread)
            return function(*args, **kwargs)
        finally:
            _left_at[thread] = time.monotonic()
            _hold_if_exiting(thread)

    return guarded


def _any_thread_is_loading() -> bool:
    recently = time.monotonic() - _BETWEEN_CALLS_SECONDS
    daemons = (thread.ident for thread in threading.enumerate() if thread.daemon)
    return any(_left_at.get(thread or 0, -math.inf) > recently for thread in daemons)


# Hooks run last to first. This registers that of `weakref.finalize`, which ends the workers of
# every epoch, so that it runs once no daemon thread can start another.
weakref.finalize(_held, int).detach()


@atexit.register
def _close_doors() -> None:
    _closing_thread.append(threading.get_ident())
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while _any_thread_is_loading() and time.monotonic() < deadline:
        time.sleep(0.005)
    for thread in list(_own_threads):
        while thread.is_alive() and thread.ident not in _held:
            thread.join(0.005)


os.register_at_fork(after_in_child=_left_at.clear)
