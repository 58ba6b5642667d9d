"""Which batches of an epoch one iterator delivers."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import torch

from .. import _core
from .._base.inputs import as_ids
from .._base.native import Loans
from .settings import plain
from .time_batches import TimeBatches


class Order(NamedTuple):
    """What a batch_sampler gave: batch i has `positions[offsets[i]:offsets[i + 1]]`."""

    positions: torch.Tensor
    offsets: torch.Tensor

    @classmethod
    def read(cls, batches: Iterable[Any]) -> "Order":
        if type(batches) is TimeBatches:
            return cls(batches._positions, batches._offsets)
        parts = [as_ids("batch_sampler", batch).long() for batch in batches]
        offsets = torch.tensor([0, *map(len, parts)], device="cpu").cumsum(0)
        return cls(torch.cat([offsets[:0], *parts]), offsets)

    def checksum(self) -> str:
        return str(plain(tuple(self)))


class Schedule(NamedTuple):
    """`steps` batches: first, first + stride, and so on. Those from `total` on are padding, and go
    round to the epoch's first batches.
    """

    epoch: int
    first: int
    stride: int
    steps: int
    total: int
    order: Order | None

    def advanced(self) -> "Schedule":
        epoch, first, stride, steps, total, order = self
        return Schedule(epoch, first + stride, stride, steps - 1, total, order)

    def native(self, lend: Loans) -> _core.Schedule:
        positions, offsets = map(lend, self.order or (None, None))
        return _core.Schedule(
            epoch=self.epoch,
            first=self.first,
            step=self.stride,
            positions=positions,
            offsets=offsets,
            count=self.steps,
        )


def count_steps(batches: int, ranks: int, drop_last: bool) -> int:
    return max(batches // ranks if drop_last else -(-batches // ranks), 0)
