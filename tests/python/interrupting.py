"""Interrupts iterators, at random moments or at every moment in turn."""

import random
import signal
import sys
from contextlib import contextmanager
from itertools import count

import pytest

#: pytest-timeout must leave SIGALRM to us.
uses_alarms = pytest.mark.timeout(300, method="thread")


class Preempted(RuntimeError):
    """What a job's own handler might raise. Our own errors have this class too."""


def preempt(number, frame):
    raise Preempted


@contextmanager
def handling(number, handler):
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def under_random_interrupts(batches, seed, longest=1e-3, handler=preempt):
    """All that an iterator gives while alarms go off, and how many did."""
    moments, seen, interrupts = random.Random(seed), [], 0
    with handling(signal.SIGALRM, handler):
        for attempt in count():
            # Now and then the wait doubles for a while, so that a slow machine gets on too.
            seconds = moments.uniform(1e-6, longest) * 2 ** max(attempt % 32 - 24, 0)
            try:
                signal.setitimer(signal.ITIMER_REAL, seconds)
                for batch in batches:
                    seen.append(batch)
                signal.setitimer(signal.ITIMER_REAL, 0)
                return seen, interrupts
            except (Preempted, KeyboardInterrupt):
                interrupts += 1


def next_with_handler_at(moment, batches, handler):
    """Runs `handler` at the nth place in `next` where Python may run one: on entering a function,
    or on coming back from C. Returns a list of the batch, if it came, and whether there was such
    a place.
    """
    places, here, came = count(), sys._getframe(), []

    def profile(frame, event, argument):
        if event in ("call", "c_return") and frame is not here and next(places) == moment:
            handler()

    try:
        sys.setprofile(profile)
        came.append(next(batches))
    except (KeyboardInterrupt, StopIteration):
        pass
    finally:
        sys.setprofile(None)
    return came, next(places) > moment
