"""Where a script's own code enters a node or a link loader.

PyG makes a batch in two steps: `collate_fn` samples, and `filter_fn` fetches the features. We do
both natively, and at once, unless the script has a hand in one. That step then runs as PyG's own.
"""

import importlib
from functools import cache
from typing import Any

import torch
from torch.utils.data import default_collate, default_convert

from .._base.notices import say_runs_in_python
from .._graph.graph import Graph
from .._loader.dropin import checked_ids
from .._loader.loader import DataLoader
from .._sampling.batch import Batch
from .._sampling.samplers import NeighborSampler
from ._neighbors import NeighborhoodLoader
from ._outputs import sampler_output
from ._processes import Collated, Processes
from ._samplers import OPTIONS, OwnSampler, arrays_of, attributes_of, may_be_native
from ._sources import GraphView, is_pair, types_of
from ._view import View


@cache
def _join_pyg(kind: type[Any]) -> type[Any]:
    """Makes one of our classes a subclass of its namesake, for PyG's `isinstance` checks. That
    waits until a loader is made, since importing us must not import PyG.
    """
    module = importlib.import_module(f"torch_geometric.loader.{kind._PEER_MODULE}")
    peer: type[Any] = getattr(module, kind.__name__)
    if peer not in kind.__bases__:
        kind.__bases__ = (*kind.__bases__, peer)
    return peer


def require_sampler(argument: str, sampler: Any, method: str) -> None:
    if not hasattr(sampler, method):
        kind = type(sampler).__name__
        raise TypeError(f"{argument} is a {kind}; give one of PyG's BaseSamplers, with {method}")


class HookedLoader(NeighborhoodLoader):
    #: The module of PyG's class of the same name, and the attribute that holds the sampler.
    _PEER_MODULE: str
    _SAMPLER: str
    transform_sampler_output: Any = None
    filter_per_worker: bool = True
    custom_cls: Any = None
    neighbor_sampler: Any = None
    input_data: Any
    #: A sampler that was given, and whose work the native one does.
    _adopted: Any = None
    _adopted_arrays: list[Any]
    #: Orders the epoch as the native loader does, and samples nothing.
    _dealer: DataLoader | None = None
    _processes: Processes | None = None

    def _peer(self) -> Any:
        """PyG's NodeLoader or LinkLoader."""
        kinds = [kind for kind in type(self).__mro__ if "_PEER_MODULE" in vars(kind)]
        peers = [_join_pyg(kind) for kind in reversed(kinds)]
        return peers[0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._peer()
        vars(self).update(state)
        if state.get("collate_fn") in (default_collate, default_convert):  # An earlier release's.
            del vars(self)["collate_fn"]

    def _take_sampler(
        self, data: Any, device: Any, sampler: Any, per_worker: Any, timed: bool | None
    ) -> View | None:
        """The view of `data`, unless only the script's sampler needs its edges.

        Args:
            timed: Whether the seeds need a sampler with times. None if either will do.
        """
        self._peer()
        types_of(data)
        hook = self.transform_sampler_output
        if hook is not None and not callable(hook):
            raise TypeError(f"transform_sampler_output is {hook!r}; give a function")
        self._open(data, device)
        self.filter_per_worker = self.device.type == "cpu" if per_worker is None else per_worker
        if sampler is None:
            return self._read()
        vars(self)[self._SAMPLER], self._time_key, self._weight_key = sampler, None, None
        if (
            may_be_native(sampler)
            and timed in (None, sampler.is_temporal)
            and not self._why_filter()
        ):
            found = attributes_of(sampler, data, self._read())
            if found is not None:
                self._adopted, self._adopted_arrays = sampler, arrays_of(sampler)
                vars(self).update(found)
                self._settle()
                return self._read()
        self._view = None
        return self._read() if isinstance(data, Graph) else None

    def _ready(self) -> None:
        del vars(self)["collate_fn"]  # Torch's would hide the method.
        self._announce_python()
        if not self._why_sampler():
            self._refresh()

    def _override(self, method: str) -> str | None:
        if method in vars(self):
            return f"the loader's {method}"
        is_ours = getattr(type(self), method) is getattr(HookedLoader, method)
        return None if is_ours else f"{type(self).__name__}.{method}"

    def _why_filter(self) -> str | None:
        """What needs `filter_fn` to be called, if anything does."""
        if self.transform_sampler_output is not None:
            return "fetching features after transform_sampler_output"
        if is_pair(self.data):
            return f"fetching features from {type(self.data[0]).__name__}"
        return self._override("filter_fn")

    def _stands_in_for(self, sampler: Any) -> bool:
        """A script may replace a method or an array of the sampler after the loader is made."""
        if sampler is not self._adopted or not may_be_native(sampler):
            return False
        return list(map(id, arrays_of(sampler))) == list(map(id, self._adopted_arrays))

    def _why_sampler(self) -> str | None:
        """The given sampler, if it must itself be called. What `filter_fn` sees of edges is by
        their place in that sampler.
        """
        sampler = vars(self).get(self._SAMPLER)
        if sampler is None or (self._stands_in_for(sampler) and not self._why_filter()):
            return None
        return f"sampling by {type(sampler).__name__}"

    def _why_collate(self) -> str | None:
        """What needs `collate_fn` to be called, if anything does."""
        return self._why_sampler() or self._override("collate_fn")

    def _announce_python(self) -> None:
        if part := self._why_sampler() or self._why_filter():
            self._refuse_fusing(part)
        if part := self._why_collate() or self._why_filter():
            say_runs_in_python(part)

    def _refuse_fusing(self, part: str) -> None:
        if self.aggregate or self.pad:
            argument = "aggregate" if self.aggregate else "pad"
            raise ValueError(f"{argument} is given, which cannot go with {part}; leave it out")

    def _gathered(self, view: View) -> tuple[Any, Any]:
        names = super()._gathered(view)
        return ([], []) if self._why_filter() else names

    def _refresh(self) -> tuple[View, DataLoader]:
        if self._adopted is not None:
            self._set_options({name: getattr(self._adopted, name) for name in OPTIONS})
        return super()._refresh()

    def _ordering(self) -> DataLoader:
        return self._dealing() if self._why_collate() else super()._ordering()

    def _dealing(self) -> DataLoader:
        if self._dealer is None:
            seeds = torch.zeros(len(self.dataset), dtype=torch.int64, device="cpu")  # type: ignore[arg-type]
            graph, sampler = Graph.from_edges([], [], 1), NeighborSampler([])
            self._dealer = DataLoader(graph, seeds, sampler, seed=0, **self._batching())
        return self._dealer

    def _positions(self, index: Any) -> torch.Tensor:
        return checked_ids("index", index, len(self.dataset))  # type: ignore[arg-type]

    def collate_fn(self, index: Any) -> Any:
        """Samples around the seeds at the positions `index`. With `filter_per_worker` it returns
        the batch, and otherwise what `filter_fn` takes.
        """
        if self.filter_per_worker and not (self._why_sampler() or self._why_filter()):
            return self._batch_at(self._positions(index))
        return self._peer().collate_fn(self, self._positions(index))

    def filter_fn(self, out: Any) -> Any:
        """Makes a batch of PyG's `SamplerOutput` or `HeteroSamplerOutput`."""
        view = (self._view or self._read()) if isinstance(self.data, Graph) else None
        # PyG's method reads the loader's attributes, and must leave `transform` to the end.
        plain = object.__new__(type(self))
        shared = {self._SAMPLER: getattr(self, self._SAMPLER), "input_data": self.input_data}
        vars(plain).update(vars(self), transform=None, data=(view or self).data, **shared)
        batch = self._peer().filter_fn(plain, out)
        if isinstance(view, GraphView):
            view.add_tables(batch)
        return self._hand_out(batch if self.device.type == "cpu" else batch.to(self.device))

    def _filtered(self, collated: Any) -> Any:
        return collated if self.filter_per_worker else self.filter_fn(collated)

    def __call__(self, index: Any) -> Any:
        """The batch of the seeds at the positions `index`."""
        if self._why_collate() or self._why_filter():
            return self._filtered(self.collate_fn(index))
        return self._batch_at(self._positions(index))

    def _may_fork(self) -> bool:
        """A forked process cannot use CUDA."""
        if self.device.type == "cpu":
            return True
        return not (self.filter_per_worker or isinstance(getattr(self, self._SAMPLER), OwnSampler))

    def __iter__(self) -> Any:
        self._announce_python()
        if self._why_collate():
            return self._collated_epoch()
        if not self._why_filter():
            return super().__iter__()
        view, native = self._refresh()

        def convert(batch: Batch, _: int) -> Any:
            metadata = self._seed_fields(view, batch)
            return self.filter_fn(sampler_output(view, batch, metadata, self._kind))

        return self._start(native, convert)

    def _collated_epoch(self) -> Any:
        dealer = self._dealing()
        if not (self.num_workers and self._may_fork()):
            return self._start(
                dealer, lambda batch, _: self._filtered(self.collate_fn(batch.input_id.tolist()))
            )
        if not self._why_sampler():
            self._refresh()  # Or each worker would index changed edges for itself.
        processes = self._processes
        if processes is None or processes.collate_fn != self.collate_fn:
            processes = Processes(self)
        self._processes = processes if self.persistent_workers else None
        collated = Collated(processes, dealer)
        batches: Any = self._start(dealer, lambda _, index: self._filtered(collated[index]))
        collated.schedule = batches._rest
        return batches
