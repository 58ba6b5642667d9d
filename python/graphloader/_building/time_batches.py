"""Batches in time order."""

import warnings
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from .._base.inputs import INT32_MAX, as_int, as_numbers, check_switches
from .._base.times import Clock, check_duration, holds_datetimes
from .._sampling.options import as_duration
from .._sampling.seeds import BoundSeeds
from .config import LoaderConfig


class TimeBatches:
    """A `batch_sampler` that deals seeds in time order. Equal times keep the order of the seeds.

    Args:
        time: The time of each seed. For typed seeds, give the types end to end, in the graph's
            order of types.
        size: The most seeds in a batch.
        span: No batch crosses a multiple of this number or duration. Spans without a seed give
            no batch.
        split_ties: False keeps equal times in one batch. That batch ends early, or if one time
            has more than `size` seeds, holds just those.
    """

    def __init__(
        self, time: Any, *, size: int | None = None, span: Any = None, split_ties: bool = True
    ) -> None:
        check_switches(split_ties=split_ties)
        if size is None and span is None:
            raise ValueError("size and span are None; give one, or both")
        times = as_numbers("time", time).cpu()
        if times.isnan().any():
            raise ValueError(f"time[{int(times.isnan().nonzero()[0])}] is NaN; give it a time")
        ordered, self._positions = times.sort(stable=True)
        ends = np.array([len(times)] if len(times) else [], np.int64)
        if span is not None:
            length = _length(span, Clock.of("time", holds_datetimes(time), times), times)
            wide = ordered.double() if ordered.is_floating_point() else ordered.long()
            periods = wide.div(length, rounding_mode="floor")
            ends = periods.unique_consecutive(return_counts=True)[1].cumsum(0).numpy()
        if size is not None:
            size = as_int("size", size, 1, INT32_MAX)
            ends = np.fromiter(_cut(ordered.numpy(), ends, size, split_ties), np.int64)
        self._offsets = torch.from_numpy(np.append(0, ends))
        self._described = f"size={size}, span={span!r}, split_ties={bool(split_ties)}"

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[list[int]]:
        return (self._positions[a:b].tolist() for a, b in pairwise(self._offsets.tolist()))

    def __repr__(self) -> str:
        return f"TimeBatches({len(self._positions)} seeds, {self._described})"


def check_time_order(seeds: BoundSeeds, config: LoaderConfig, batch_sampler: Any) -> None:
    """Finds a loader whose batches are not in the order of time that they are meant to have."""
    if isinstance(batch_sampler, TimeBatches):
        positions, count = batch_sampler._positions, seeds.native.size(config.batch_size)
        if count != len(positions):
            raise ValueError(
                f"batch_sampler has {len(positions)} times; "
                f"give it one for each of the {count} seeds"
            )
        timed = sum(map(len, seeds.times)) == count > 0
        if timed and _overlap(torch.cat(seeds.times)[positions], batch_sampler._offsets):
            warnings.warn(
                "batch_sampler does not deal the seeds in the order of their own time, so a "
                "model's memory may hold the future; give TimeBatches the seeds' time, unsorted",
                stacklevel=4,
            )
    elif seeds.needs_time_order and batch_sampler is None:
        mixed = any(_falls(t) or (config.shuffle and _falls(t.flip(0))) for t in seeds.times)
        if mixed and seeds.native.size(config.batch_size) > config.batch_size:
            warnings.warn(
                "shared negatives have the earliest time of their batch, and these batches mix "
                "early links with late ones; pass batch_sampler=gl.TimeBatches(time, size=...)",
                stacklevel=4,
            )


def _overlap(times: torch.Tensor, offsets: torch.Tensor) -> bool:
    """Whether a batch holds a later time than the next one does."""
    values, starts = times.numpy(), offsets[:-1].numpy()
    latest, earliest = (end.reduceat(values, starts) for end in (np.maximum, np.minimum))
    return bool((latest[:-1] > earliest[1:]).any())


def _falls(times: torch.Tensor) -> bool:
    return bool((times[1:] < times[:-1]).any())


def _length(span: Any, clock: Clock, times: torch.Tensor) -> int | float:
    if isinstance(span, np.timedelta64) and np.datetime_data(span.dtype)[0] in ("M", "Y"):
        raise ValueError(
            f"span is {span!r}, but those differ in length; give days, or for the calendar's "
            "months give span=1 and time.astype('datetime64[M]').astype(int)"
        )
    length = as_duration("span", span)
    if not 0 < length < float("inf"):
        raise ValueError(f"span is {span!r}; give a positive length of time")
    check_duration("span", span, clock)
    if times.isinf().any():
        raise ValueError(f"time[{int(times.isinf().nonzero()[0])}] is in no span; make it finite")
    if times.is_floating_point():
        return length
    if length != int(length):
        raise ValueError(f"span is {span!r}, but the times are integers; give an integer")
    return as_int("span", int(length), 1)


def _cut(times: np.ndarray, ends: np.ndarray, size: int, split_ties: bool) -> Iterator[int]:
    """Where the batches end, given the ends of stretches that none may cross."""
    start = 0
    for end in ends.tolist():
        while start < end:
            stop = min(start + size, end)
            if not split_ties and stop < end and times[stop - 1] == times[stop]:
                first, after = (times.searchsorted(times[stop], side) for side in ("left", "right"))
                stop = first if first > start else after
            start = int(stop)
            yield start
