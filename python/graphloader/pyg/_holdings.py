"""Which data sets give the same graphs at every reading, and whether those have been edited."""

from collections.abc import Iterator
from itertools import chain
from operator import attrgetter, is_
from typing import Any

import torch
from torch.utils.data import ConcatDataset, Subset


class UnpackableError(Exception):
    """Says what stands in the way, in words that can follow "Collating"."""


def _inherits(dataset: Any, base: type, *methods: str) -> bool:
    return isinstance(dataset, base) and all(
        getattr(type(dataset), name, None) is getattr(base, name, None) for name in methods
    )


def _indices(indices: Any) -> list[Any]:
    return indices if isinstance(indices, list) else [indices]


def holdings(dataset: Any) -> list[Any]:
    """The objects that decide a data set's items. It is refused if code of the user's does."""
    from torch_geometric.data import InMemoryDataset

    reads = "__getitem__", "__getitems__"
    if _inherits(dataset, list, *reads) or _inherits(dataset, tuple, *reads):
        return list(dataset)
    if _inherits(dataset, Subset, *reads):
        return holdings(dataset.dataset) + _indices(dataset.indices)
    if _inherits(dataset, ConcatDataset, *reads):
        return [held for part in dataset.datasets for held in holdings(part)]
    if getattr(dataset, "transform", None) is not None:
        raise UnpackableError("a data set with a transform")
    if _inherits(dataset, InMemoryDataset, *reads, "get", "indices"):
        return [dataset._data, dataset.slices, *_indices(dataset._indices)]
    raise UnpackableError(f"{type(dataset).__name__}, whose items may differ at each reading,")


def _dicts_of(held: list[Any]) -> Iterator[dict[Any, Any]]:
    from torch_geometric.data import Data, HeteroData

    for graph in held:
        if isinstance(graph, Data):
            yield graph._store._mapping
        elif isinstance(graph, HeteroData):
            yield from (store._mapping for store in graph.stores)
            yield from (graph._node_store_dict, graph._edge_store_dict)


def _are_same(before: list[Any], now: list[Any]) -> bool:
    return len(before) == len(now) and all(map(is_, before, now))


class Watch:
    """Sees graphs and attributes that come, go or are replaced, and writes that torch counts.

    Each epoch asks, so the loops over graphs are all within builtins.
    """

    def __init__(self, held: list[Any]) -> None:
        self._held, self._dicts = held, list(_dicts_of(held))
        self._names, self._values = self._read_names(), self._read_values()
        self._tensors = [
            value
            for value in chain(held, self._values)
            if isinstance(value, torch.Tensor) and not value.is_inference()
        ]
        self._writes = self._count_writes()

    def _read_names(self) -> list[Any]:
        return list(chain.from_iterable(self._dicts))

    def _read_values(self) -> list[Any]:
        return list(chain.from_iterable(map(dict.values, self._dicts)))

    def _count_writes(self) -> int:
        return sum(map(attrgetter("_version"), self._tensors))

    def sees_no_change(self, held: list[Any]) -> bool:
        return (
            _are_same(self._held, held)
            and self._names == self._read_names()
            and _are_same(self._values, self._read_values())
            and self._writes == self._count_writes()
        )
