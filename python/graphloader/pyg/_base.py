"""What every PyG loader does: follow `data`, order the epoch, and deliver."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils.data import DataLoader as TorchLoader
from torch.utils.data import get_worker_info

from .._base.inputs import as_int
from .._base.native import resolve_device
from .._loader.dropin import DropIn, check_torch_switches
from .._loader.loader import DataLoader
from .._sampling.batch import Batch
from .._sampling.samplers import NeighborSampler
from ._edges import device_of
from ._sources import read
from ._view import Needs, View


class Loader(DropIn, TorchLoader[Any]):
    """A torch DataLoader over the positions of its seeds, so that frameworks can rebuild it with
    a sampler of their own. They find each argument in the attribute of its name.
    """

    data: Any
    transform: Callable[[Any], Any] | None = None
    aggregate: dict[str, str] | None = None
    pad: bool = False
    #: An edge type that the graph needs, and the attributes that the sampler reads.
    _link_type: Any = None
    _time_key: str | None = None
    _weight_key: str | None = None
    #: Whether a dense matrix of node pairs is sliced by its rows.
    _slices_pairs = False
    _view: View | None = None
    _native: tuple[Any, DataLoader] | None = None

    def _open(self, data: Any, device: Any) -> None:
        """A loader calls this first, and `_deal` last."""
        from torch_geometric.data import Data, HeteroData

        if device is None:
            stores = data.edge_stores if isinstance(data, Data | HeteroData) else []
            device = next((d for d in map(device_of, stores) if d.type == "cuda"), "cpu")
        self.data, self.device = data, resolve_device(device)

    def _read(self) -> View:
        needs = self.device, self._link_type, self._time_key, self._weight_key, self._slices_pairs
        self._view = read(self._current_data(), Needs(*needs), self._view)
        return self._view

    def _deal(self, count: int, options: dict[str, Any]) -> None:
        if self.transform is not None and not callable(self.transform):
            raise TypeError(f"transform is {self.transform!r}; give a function of a batch")
        check_torch_switches(options)
        options.pop("dataset", None)
        options.pop("collate_fn", None)
        as_int("num_workers", options.get("num_workers", 0), 0)
        given_order = any(options.get(key) is not None for key in ("sampler", "batch_sampler"))
        if options.get("batch_sampler") is not None:
            self._order_argument = "batch_sampler"
        self._shuffle = bool(options.get("shuffle"))
        if not (count or given_order):  # torch refuses to shuffle nothing.
            options["shuffle"] = False
        TorchLoader.__init__(self, range(count), **options)  # type: ignore[arg-type]
        if self.batch_sampler is None and not given_order:
            raise ValueError("batch_size is None; give a size, or a sampler that yields lists")
        self._hear_trainers(options.get("sampler") is not None)
        self._order = None
        if given_order:
            self._order = self.sampler if self.batch_sampler is None else self.batch_sampler
        factor = options.get("prefetch_factor")
        self._prefetch = factor * self.num_workers if factor else None
        self._ready()

    def _ready(self) -> None:
        """Has mistakes show now, rather than at the first epoch."""
        self._refresh()

    def _seeds(self) -> Any:
        raise NotImplementedError

    def _sampler(self, view: View) -> NeighborSampler:
        raise NotImplementedError

    def _convert(self, view: View, batch: Batch) -> Any:
        raise NotImplementedError

    def _batching(self) -> dict[str, Any]:
        if self._order is not None:
            return {"batch_sampler": self._order}
        return {
            "batch_size": self.batch_size,
            "shuffle": self._shuffle,
            "drop_last": self.drop_last,
        }

    def _current_data(self) -> Any:
        return self.data

    def _gathered(self, view: View) -> tuple[Any, Any]:
        """The names of the node tables and the edge tables for the core to gather."""
        return view.lend([self._time_key, self._weight_key])

    def _refresh(self) -> tuple[View, DataLoader]:
        view = self._read()
        node_features, edge_features = self._gathered(view)
        settings = view.graph, node_features, edge_features
        if self._native is None or self._native[0] != settings:
            native = DataLoader(
                view.graph,
                self._seeds(),
                self._sampler(view),
                device=self.device,
                num_workers=self.num_workers,
                seed=0,
                node_features=node_features,
                edge_features=edge_features,
                prefetch=self._prefetch,
                aggregate=self.aggregate,
                pad=self.pad,
                **self._batching(),
            )
            self._native = settings, native
        return view, self._native[1]

    def _ordering(self) -> DataLoader:
        return (self._native or self._refresh())[1]

    def _deliver(self, view: View, batch: Batch) -> Any:
        return self._hand_out(self._convert(view, batch))

    def _hand_out(self, out: Any) -> Any:
        pins = self.pin_memory and self.device.type == "cpu" and get_worker_info() is None
        if pins and torch.cuda.is_available():
            out = out.apply(lambda value: value if value.is_cuda else value.pin_memory())
        return out if self.transform is None else self.transform(out)

    def __iter__(self) -> Any:
        view, native = self._refresh()
        return self._start(native, lambda batch, _: self._deliver(view, batch))

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("_view", "_native", "_dealer", "_processes")
        return {key: value for key, value in vars(self).items() if key not in rebuilt}
