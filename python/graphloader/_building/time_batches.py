"""Batches in time order."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from .._base.inputs import INT32_MAX, as_int, as_numbers, check_switches
from .._base.times import Clock, check_duration, holds_datetimes
from .._sampling.options import as_duration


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

    def _check_count(self, seeds: int) -> None:
        if seeds != len(self._positions):
            raise ValueError(
                f"batch_sampler has {len(self._positions)} times; "
                f"give it one for each of the {seeds} seeds"
            )

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[list[int]]:
        return (self._positions[a:b].tolist() for a, b in pairwise(self._offsets.tolist()))

    def __repr__(self) -> str:
        return f"TimeBatches({len(self._positions)} seeds, {self._described})"


def _length(span: Any, clock: Clock, times: torch.Tensor) -> int | float:
    length = as_duration("span", span)
    if not 0 < length < float("inf"):
        raise ValueError(f"span is {span!r}; give a positive length of time")
    check_duration("span", span, clock)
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
