"""The arguments of `Links` that describe negatives and are more than a number."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
import torch

from .. import _core
from .._base.inputs import INT32_MAX, as_float, as_ids, as_int, as_tensor
from .._base.ragged import Ragged
from .._base.schema import Schema
from .options import as_metapath, checked_walks

#: If so many negatives should be hard and none is, that is no accident.
_ENOUGH_TO_TELL = 32


def as_share(name: str, value: Any) -> float:
    share = as_float(name, value)
    if not 0 <= share <= 1:
        raise ValueError(f"{name} is {value!r}; give a share of the negatives, from 0 to 1")
    return share


@dataclass(frozen=True)
class HardNegatives:
    """For `Links(hard=...)`: negatives that are near their source, as in PinSAGE. Walks from the
    source rank the nodes that could be its negatives, the most visited first.

    Args:
        ranks: (first, end), counted from 0 and without `end`. Negatives are drawn evenly from
            these ranks, without repeats. Where there are too few, the rest are random.
        share: How much of each link's negatives are hard, from 0 to 1.
        walks: How many start from each source.
        length: The most visits that a walk makes, one for each lap of its path.
        restart: The chance that a walk ends after each visit.
        metapath: Edge types that lead from the type of the links' sources, by that of their
            destinations, and back. By default walks go along the links' own type, and if that
            joins two node types, back along it.
    """

    ranks: tuple[int, int]
    _: KW_ONLY
    share: float = 1.0
    walks: int = 200
    length: int = 3
    restart: float = 0.5
    metapath: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.ranks, tuple | list) or len(self.ranks) != 2:
            raise TypeError(f"ranks is {self.ranks!r}; give (first, end), such as (10, 50)")
        first, end = (as_int("ranks", rank, 0) for rank in self.ranks)
        if first >= end:
            raise ValueError(f"ranks is {self.ranks}; give (first, end) with first < end")
        vars(self).update(
            checked_walks(self.walks, self.length, self.restart),
            ranks=(first, end),
            share=as_share("share", self.share),
            metapath=None if self.metapath is None else as_metapath(self.metapath),
        )

    def __repr__(self) -> str:
        parts = ", ".join(f"{name}={value!r}" for name, value in self._changed().items())
        return f"HardNegatives({parts})"

    def _changed(self) -> dict[str, Any]:
        values = ((f, getattr(self, f.name)) for f in fields(self))
        return {f.name: value for f, value in values if value != f.default}

    def _warn_unless_found(self, marks: Iterable[torch.Tensor]) -> None:
        for found in marks:
            if found.numel() * self.share >= _ENOUGH_TO_TELL and not found.any():
                warnings.warn(
                    f"the walks of {self} found no hard negative for a whole batch, so all are "
                    "random; lower ranks, raise walks, or give the graph its edges both ways",
                    stacklevel=2,
                )

    def _native(self, schema: Schema) -> _core.HardNegativeOptions:
        return _core.HardNegativeOptions(
            share=self.share,
            first_rank=self.ranks[0],
            end_rank=self.ranks[1],
            walks=self.walks,
            length=self.length,
            restart=self.restart,
            metapath=[schema.edges.number("metapath", name) for name in self.metapath or ()],
        )


def are_given(negatives: Any) -> bool:
    """Whether `negatives` holds ids, rather than an amount."""
    if isinstance(negatives, torch.Tensor | np.ndarray):
        return negatives.shape not in ((), (1,)) or negatives.dtype == object
    return hasattr(negatives, "__len__") and not isinstance(negatives, str | bytes)


def copy_given(rows: Any) -> torch.Tensor:
    """Rows of ids as a matrix, in which -1 fills up the shorter ones."""
    if not are_given(rows) or isinstance(rows, Mapping):
        raise TypeError(
            f"negatives holds {rows!r:.60}; give a row of ids for each link, or as "
            "negatives itself one amount for all types"
        )
    if isinstance(rows, Ragged):
        return _padded(as_ids("negatives", rows.values), rows.offsets.cpu().diff())
    is_array = isinstance(rows, torch.Tensor | np.ndarray) and rows.dtype != object
    if is_array or isinstance(next(iter(rows), None), Real):
        matrix = as_tensor("negatives", rows)
        if matrix.dim() != 2:
            raise ValueError(
                f"negatives has shape {list(matrix.shape)}; give a row of ids for each link, "
                "as ids[:, None] does for one each"
            )
        return as_ids("negatives", matrix.flatten()).view(matrix.shape).clone()
    parts = [as_ids(f"negatives[{at}]", row) for at, row in enumerate(rows)]
    lengths = torch.tensor(list(map(len, parts)), dtype=torch.int64, device="cpu")
    return _padded(torch.cat([lengths[:0], *parts]), lengths)


def _padded(ids: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    width = int(lengths.max()) if len(lengths) else 0
    if len(ids) and ids.min() >= -1 and ids.max() <= INT32_MAX:
        ids = ids.int()
    is_real = torch.arange(width, device="cpu") < lengths[:, None]
    return ids.new_full(is_real.shape, -1).masked_scatter_(is_real, ids)
