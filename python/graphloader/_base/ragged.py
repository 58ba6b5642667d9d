"""Rows of unequal length."""

import copy
import operator
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch

from .inputs import as_ids, as_tensor


class Ragged:
    """A table whose rows differ in length: row i is `values[offsets[i]:offsets[i + 1]]`.

    Assign one to `graph.ndata` or `graph.edata`, and batches hold one too. The two tensors are
    what `torch.nn.EmbeddingBag(include_last_offset=True)` takes.

    Args:
        values: The items of all rows, one after another. An item may be a vector.
        offsets: One more than there are rows. They rise from 0 to `len(values)`.
    """

    values: torch.Tensor
    offsets: torch.Tensor

    def __init__(self, values: Any, offsets: Any) -> None:
        self.values = as_tensor("values", values)
        bounds = as_ids("offsets", offsets).long()
        if not self.values.dim():
            raise ValueError("values is one number; give the items of all rows")
        if not len(bounds) or bounds[0] != 0 or bounds[-1] != len(self.values):
            ends = f"run from {bounds[0]} to {bounds[-1]}" if len(bounds) else "are empty"
            raise ValueError(f"offsets {ends}; they must run from 0 to {len(self.values)}")
        for at in (bounds[1:] < bounds[:-1]).nonzero()[:1, 0].tolist():
            raise ValueError(f"offsets[{at + 1}] is {bounds[at + 1]}; offsets may not fall")
        self.offsets = bounds.to(self.values.device)

    @classmethod
    def _unchecked(cls, values: torch.Tensor, offsets: torch.Tensor) -> "Ragged":
        rows = cls.__new__(cls)
        rows.values, rows.offsets = values, offsets
        return rows

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        """The items of one row. A slice, a mask or a vector of ids gives those rows."""
        if isinstance(index, int) or getattr(index, "ndim", 1) == 0:
            row = range(len(self))[operator.index(index)]
            return self.values[self.offsets[row] : self.offsets[row + 1]]
        starts = self.offsets[:-1][index]
        lengths = self.offsets[1:][index] - starts
        offsets = torch.cat([self.offsets[:1], lengths.cumsum(0)])
        shifts = (starts - offsets[:-1]).repeat_interleave(lengths)
        positions = shifts + torch.arange(len(shifts), device=shifts.device)
        # Older torches select any dtype from a matrix, but no uint64 or float8 from a vector.
        return self._unchecked(self.values[:, None].index_select(0, positions)[:, 0], offsets)

    def __iter__(self) -> Iterator[torch.Tensor]:
        return (self.values[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def to(self, device: Any, non_blocking: bool = False) -> "Ragged":
        """The same rows on `device`."""
        moved = copy.copy(self)
        for name, tensor in vars(self).items():
            setattr(moved, name, tensor.to(torch.device(device), non_blocking=non_blocking))
        return moved

    def tolist(self) -> list[list[Any]]:
        """A list for each row."""
        items = self.values.tolist()
        return [items[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def __repr__(self) -> str:
        # A batch's repr puts their shapes in place of the tensors.
        shapes = (
            f"{name}={list(getattr(part, 'shape', part))}" for name, part in vars(self).items()
        )
        return f"Ragged({', '.join(shapes)})"
