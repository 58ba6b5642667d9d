"""PyG's loader of many small graphs."""

from collections.abc import Mapping, Sized
from typing import Any

import torch
from torch.utils._pytree import tree_map
from torch.utils.data import BatchSampler, IterableDataset
from torch.utils.data import DataLoader as TorchLoader

from .._base.inputs import as_int
from .._base.native import resolve_device
from .._base.notices import say_runs_in_python
from .._graph.graph import Graph
from .._loader import loader as native
from .._loader.dropin import DropIn, check_torch_switches, settings_repr
from .._sampling.batch import Batch
from .._sampling.samplers import NeighborSampler
from ._holdings import UnpackableError, Watch, holdings
from ._packing import Pack
from ._processes import Collated, Processes


def _why_torch_deals(loader: TorchLoader[Any]) -> str | None:
    """Why an epoch cannot be read ahead as lists of positions, in words that follow "Collating"."""
    dataset, batches = loader.dataset, loader.batch_sampler
    if isinstance(dataset, IterableDataset):
        return "an IterableDataset"
    if not isinstance(dataset, Sized):
        return "a data set without a length"
    if isinstance(dataset, Mapping) and set(dataset) != set(range(len(dataset))):
        return "a data set with keys that are not positions"
    if batches is None:
        return "without a batch_size"
    order = batches.sampler if isinstance(batches, BatchSampler) else batches
    return (
        None if isinstance(order, Sized) else "for a sampler without a length, which may not end,"
    )


class DataLoader(DropIn, TorchLoader[Any]):
    """`torch_geometric.loader.DataLoader`: joins whole graphs into a `Batch`.

    A data set that is in memory is packed when the first epoch starts, and again after an edit.
    Any other is collated by PyG, with a warning. docs/small-graphs.md has the rules.

    Args:
        dataset, batch_size, shuffle, follow_batch, exclude_keys, kwargs: As in PyG.
        device: Where batches are collated and delivered. By default, where the graphs are.
    """

    dataset: Any
    device: Any
    _pack: Pack | None = None
    _watch: Watch | None = None
    #: Deals the positions of graphs, and gathers them if they are packed.
    _native: native.DataLoader | None = None
    _processes: Processes | None = None

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = False,
        follow_batch: list[str] | None = None,
        exclude_keys: list[str] | None = None,
        *,
        device: Any = None,
        **kwargs: Any,
    ) -> None:
        check_torch_switches(kwargs | {"shuffle": shuffle})
        from torch_geometric.loader.dataloader import Collater

        as_int("num_workers", kwargs.get("num_workers", 0), 0)
        for name, keys in ("follow_batch", follow_batch), ("exclude_keys", exclude_keys):
            if isinstance(keys, str):
                raise TypeError(f"{name} is {keys!r}; give a list of names, such as [{keys!r}]")
        self.follow_batch, self.exclude_keys = follow_batch, exclude_keys
        self.device = None if device is None else resolve_device(device)
        self._collater = kwargs["collate_fn"] = Collater(dataset, follow_batch, exclude_keys)
        TorchLoader.__init__(self, dataset, batch_size, shuffle, **kwargs)
        self._batching: dict[str, Any] = {"batch_sampler": self.batch_sampler}
        if kwargs.get("batch_sampler") is not None:
            self._order_argument = "batch_sampler"
        elif kwargs.get("sampler") is None:
            self._batching = {
                "batch_size": batch_size,
                "shuffle": bool(shuffle),
                "drop_last": self.drop_last,
            }
        self._why_torch = _why_torch_deals(self)
        if not self._why_torch:
            self._hear_trainers(kwargs.get("sampler") is not None)

    def _repack(self) -> None:
        """Does nothing while the data set is as it was, even if it could not be packed."""
        before, self._watch, watch = self._watch, None, None
        try:
            if self.collate_fn is not self._collater:
                raise UnpackableError("with an assigned collate_fn")
            held = holdings(self.dataset)
            if before is not None and before.sees_no_change(held):
                self._watch = before
                return
            self._pack = self._native = None
            watch, graphs = Watch(held), [self.dataset[i] for i in range(len(self.dataset))]
            followed, excluded = set(self.follow_batch or ()), set(self.exclude_keys or ())
            self._pack, self._watch = Pack(graphs, followed, excluded) if graphs else None, watch
        except UnpackableError as obstacle:
            self._pack, self._native, self._watch = None, None, watch
            say_runs_in_python(f"Collating {obstacle}")

    def _refresh(self) -> native.DataLoader:
        self._repack()
        if self._native is None:
            pack, count = self._pack, len(self.dataset)
            self._native = native.DataLoader(
                pack.graph if pack else Graph.from_edges([], [], count),
                range(count),
                NeighborSampler([]),
                device=(self.device or pack.device) if pack else "cpu",
                num_workers=self.num_workers if pack else 0,
                prefetch=self.num_workers * (self.prefetch_factor or 0) or None,
                seed=0,
                edge_ids=False,
                **self._batching,
            )
        return self._native

    def _ordering(self) -> native.DataLoader:
        return self._refresh() if self._native is None else self._native

    def state_dict(self) -> dict[str, Any]:
        """The latest iterator's place, in plain values. It is empty where the epoch's order is not
        known ahead, as for an `IterableDataset`.
        """
        return {} if self._why_torch else super().state_dict()

    def __iter__(self) -> Any:
        if self._why_torch:
            say_runs_in_python(f"Collating {self._why_torch}")
            batches = TorchLoader.__iter__(self)
            return batches if self.device is None else map(self._moved, batches)
        dealer = self._refresh()
        if (pack := self._pack) is None:
            return self._start_in_python(dealer)
        return self._start(dealer, lambda rows, _: self._collate(pack, rows))

    def _collate(self, pack: Pack, rows: Batch) -> Any:
        batch = pack.collate(rows)
        pins = self.pin_memory and rows.n_id.is_cpu and torch.cuda.is_available()
        return batch.pin_memory() if pins else batch

    def _moved(self, batch: Any) -> Any:
        if self.device is None:
            return batch
        return tree_map(lambda part: part.to(self.device) if hasattr(part, "to") else part, batch)

    def _start_in_python(self, dealer: native.DataLoader) -> Any:
        if self._processes is None or self._processes.collate_fn is not self.collate_fn:
            self._processes = Processes(self)
        collated = Collated(self._processes, dealer)
        epoch: Any = self._start(dealer, lambda _, index: self._moved(collated[index]))
        collated.schedule = epoch._whole
        return epoch

    def __repr__(self) -> str:
        device = [] if self.device is None else [f"device='{self.device}'"]
        return settings_repr(self, "batch_size", "num_workers", more=device)

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("_pack", "_watch", "_native", "_processes")
        return {key: value for key, value in vars(self).items() if key not in rebuilt}
