"""Tells an exception that a signal handler raised from an error of the work that it interrupted."""

import functools
import inspect
import signal
import traceback
from collections.abc import Iterator
from itertools import pairwise
from types import CodeType, FrameType


def follows_interrupt(error: BaseException, earlier: BaseException | None) -> bool:
    """Whether `error` is an interrupt, or what some code made of one. `earlier` is the exception
    that was being handled when the work began, and does not count.
    """
    link: BaseException | None = error
    while link is not None and link is not earlier:
        if is_interrupt(link):
            return True
        link = link.__context__
    return False


def is_interrupt(error: BaseException) -> bool:
    """A handler may raise any class, so we look for its frame. It is known by its code, or, if it
    has put another handler in its place, by its last argument: the frame that it interrupted.
    """
    if not isinstance(error, Exception):
        return True
    handlers = set(_code_of_handlers())
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(
        frame.f_code in handlers or _was_called_as_handler(frame, caller)
        for caller, frame in pairwise(frames)
    )


def _code_of_handlers() -> Iterator[CodeType]:
    for number in signal.valid_signals():
        handler = signal.getsignal(number)
        while isinstance(handler, functools.partial):
            handler = handler.func
        if callable(handler):
            function = handler if inspect.isroutine(handler) else type(handler).__call__
            if code := getattr(function, "__code__", None):
                yield code


def _was_called_as_handler(frame: FrameType, caller: FrameType) -> bool:
    names, rest, _, values = inspect.getargvalues(frame)
    more = values.get(rest or "")
    arguments = [*map(values.get, names), *(more if isinstance(more, tuple) else ())]
    return any(isinstance(number, int) and given is caller for number, given in pairwise(arguments))
