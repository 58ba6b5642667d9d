"""Keeps times in different units from being compared.

Datetimes become nanoseconds, and plain numbers may be nanoseconds too, as they are when taken from
a table of datetimes. So a mismatch shows in what each side was given as, together with its size.
"""

import datetime
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

#: As nanoseconds this is April 1970. Seconds, milliseconds and microseconds stay below it.
LEAST_NANOSECONDS = 1e16
_LEAST_UNIX_SECONDS = 1e8
_APART = 100  # Units differ by 1,000 or more.
_SAMPLE = 255
_SECOND = 10**9
_NEVER = 2**62  # The ends of the range stand for "always" and "never".


def holds_datetimes(value: Any) -> bool:
    """Whether an array, or any of a dict of them, is of dates or durations."""
    if isinstance(value, Mapping):
        return any(map(holds_datetimes, value.values()))
    if isinstance(value, torch.Tensor | range | None):
        return False
    array = np.asarray(value)
    first = array.flat[0] if array.dtype == object and array.size else None
    return array.dtype.kind in "Mm" or isinstance(first, datetime.date | datetime.timedelta)


def _sample_of(times: torch.Tensor) -> torch.Tensor:
    return times[:: len(times) // _SAMPLE + 1].flatten()


class Clock(NamedTuple):
    """Some times. `datetimes` is None if they were saved by a release that did not record it."""

    name: str
    datetimes: bool | None
    #: A usual one's distance from zero, or zero if there is none.
    size: float

    @classmethod
    def of(cls, name: str, datetimes: bool | None, times: torch.Tensor) -> "Clock":
        sample = _sample_of(times).tolist()
        sizes = sorted(abs(time) for time in sample if 0 < abs(time) < _NEVER)
        return cls(name, datetimes, sizes[len(sizes) // 2] if sizes else 0)

    def __str__(self) -> str:
        kind = "datetimes or durations" if self.datetimes else f"numbers near {self.size:.3g}"
        return f"{self.name} holds {kind}"


def require_one_unit(a: Clock, b: Clock) -> None:
    """Raises where the units are known to differ, and warns where only the sizes say so."""
    low, high = sorted([a, b], key=lambda clock: clock.size)
    if low.datetimes or not 0 < low.size < min(high.size / _APART, LEAST_NANOSECONDS):
        return
    problem = (
        f"{high}, but {low}, so time would not limit the sample as you mean it to; give both in "
        "one unit, or both as datetimes, as in numpy.asarray(seconds).astype('datetime64[s]')"
    )
    if high.datetimes and low.datetimes is not None:
        raise ValueError(problem)
    may_be_datetimes = high.datetimes is None and high.size >= LEAST_NANOSECONDS
    if high.datetimes or may_be_datetimes or low.size >= _LEAST_UNIX_SECONDS:
        warnings.warn(problem, stacklevel=2)


def warn_of_rounding(a: tuple[str, torch.Tensor], b: tuple[str, torch.Tensor]) -> None:
    """A link and its edge differ in time if one side has rounded it, so it may see itself."""
    for (name, coarse), (other, fine) in (a, b), (b, a):
        if coarse.dtype == fine.dtype or not coarse.is_floating_point():
            continue
        sample = _sample_of(fine).to(torch.float64 if fine.is_floating_point() else torch.int64)
        sample = sample[sample.double().abs() < _NEVER]
        lost = sample[sample.to(coarse.dtype).to(sample.dtype) != sample]
        if len(lost):
            warnings.warn(
                f"{name} is {coarse.dtype}, which would round the {lost[0].item()} of {other}, so "
                "a seed may see its own event and later ones; give both in one dtype",
                stacklevel=2,
            )


def check_duration(name: str, duration: Any, clock: Clock) -> None:
    """Holds a length of time to the unit of the times that it is for."""
    if holds_datetimes(duration):
        require_one_unit(clock, Clock(name, True, 100 * LEAST_NANOSECONDS))
    elif clock.datetimes and clock.size >= LEAST_NANOSECONDS and 0 < duration < _SECOND:
        warnings.warn(
            f"{name} is {duration}, which counts as nanoseconds since {clock}; give a timedelta",
            stacklevel=2,
        )
