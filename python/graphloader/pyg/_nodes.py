"""PyG's NeighborLoader."""

import warnings
from collections.abc import Callable
from typing import Any

import torch

from .._base.inputs import as_numbers, check_switches
from .._building.features import copy_aggregate
from .._loader.dropin import selected_ids
from .._sampling.batch import Batch
from .._sampling.seeds import Nodes
from ._edges import EDGE_KEYS
from ._layers import INNER_EDGES
from ._neighbors import NeighborhoodLoader, one_each, rows_at, seed_times
from ._view import Store, View, by_type, of_type, put, version_of


class NeighborLoader(NeighborhoodLoader):
    """`torch_geometric.loader.NeighborLoader`.

    `device` is where batches are sampled and delivered; by default, where the edges of `data` are.
    `timeless` names the types that rightly lack `time_attr`; any others give a warning.
    With `aggregate`, such as {"x": "mean"}, a batch has `aggregated` in place of its last hop, and
    no `edge_index`: it is for `forward_seeds` and `layers`. `pad` makes shapes repeat.
    The manual's "Coming from PyG" lists the differences.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        input_nodes: Any = None,
        input_time: Any = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: None = None,
        directed: bool = True,
        *,
        input_id: Any = None,
        device: Any = None,
        timeless: Any = (),
        aggregate: dict[str, str] | None = None,
        pad: bool = False,
        **kwargs: Any,
    ) -> None:
        check_switches(
            replace=replace,
            disjoint=disjoint,
            is_sorted=is_sorted,
            filter_per_worker=filter_per_worker,
            directed=directed,
            pad=pad,
        )
        self.num_neighbors, self.replace, self.disjoint = num_neighbors, replace, disjoint
        self.subgraph_type, self.directed, self.transform = subgraph_type, directed, transform
        self.temporal_strategy, self.time_attr = temporal_strategy, time_attr
        self.input_nodes, self.input_time, self.input_id = input_nodes, input_time, input_id
        self.weight_attr, self.timeless = weight_attr, timeless
        self._settle(neighbor_sampler, transform_sampler_output)
        self.aggregate, self.pad = dict(copy_aggregate(aggregate)) or None, pad
        if (aggregate or pad) and self._kind != "directional":
            raise ValueError(
                f"subgraph_type is {self._kind!r}; aggregate and pad need 'directional'"
            )
        if input_time is not None and time_attr is None:
            raise ValueError("input_time is given without time_attr; name the times of data")
        view = self._open(data, device)

        self._type, given = _split(view, input_nodes)
        nodes = view.nodes[self._type]
        self._ids, masked = selected_ids(
            "input_nodes", range(nodes.count) if given is None else given, nodes.count
        )
        if input_time is not None:
            input_time = as_numbers("input_time", input_time)
            if masked and len(input_time) == nodes.count:
                input_time = input_time[self._ids]
        elif time_attr is not None and time_attr not in nodes.tables:
            view.find("time_attr", time_attr, view.nodes, view.edges)
            raise ValueError(f"input_time is None, and the seeds have no {time_attr!r}; give it")
        self._times = seed_times("input_time", input_time, len(self._ids))
        self._input_ids = one_each("input_id", input_id, len(self._ids))
        if masked and input_id is None:
            self._input_ids = self._ids
        self._deal(len(self._ids), kwargs)

    def _seeds(self, positions: torch.Tensor | None = None) -> Nodes:
        ids, times = (by_type(self._type, rows_at(v, positions)) for v in (self._ids, self._times))
        return Nodes(ids, time=times)

    def _convert(self, view: View, batch: Batch) -> Any:
        out = super()._convert(view, batch)
        if self.pad:
            for name in view.nodes:
                _add(of_type(out, name), "node_mask", of_type(batch.node_mask, name), "pad")
            for name in view.edges:
                _add(of_type(out, name), "edge_mask", of_type(batch.edge_mask, name), "pad")
        if self.aggregate:
            _add(out, "aggregate", dict(self.aggregate), "aggregate")
            for name in view.edges:
                store = of_type(out, name)
                for key in EDGE_KEYS:
                    store.pop(key, None)
                store[INNER_EDGES] = of_type(batch.edge_index, name)
                _add(store, "aggregated", of_type(batch.aggregated, name), "aggregate")
        return out

    def _deliver(self, view: View, batch: Batch) -> Any:
        if not (self.aggregate and self.transform):
            return super()._deliver(view, batch)
        before = [
            (name, key, rows, version_of(rows))
            for name in view.nodes
            for key, rows in of_type(batch.ndata, name).items()
            if key in self.aggregate
        ]
        out = super()._deliver(view, batch)
        for name, key, rows, version in before if isinstance(out, type(view.data)) else ():
            after = getattr(of_type(out, name), key, rows)
            replaced = after is not rows and getattr(after, "device", None) == rows.device
            if version_of(rows) != version or (replaced and not torch.equal(after, rows)):
                warnings.warn(
                    f"transform changes {key!r}, but aggregated[{key!r}] is made of the rows of "
                    "data; apply it to data instead",
                    stacklevel=2,
                )
        return out

    def _describe(self, out: Any, stores: dict[Any, Store], batch: Batch) -> None:
        name, store = self._type, stores[self._type]
        store["input_id"] = self._input_id(of_type(batch.input_id, name))
        put(store, seed_time=of_type(batch.seed_time, name))
        store["batch_size"] = of_type(batch.batch_size, name)


def _split(view: View, given: Any) -> tuple[str | None, Any]:
    """The seeds' type, and their ids or None for all."""
    if isinstance(given, str):
        given = given, None
    named = isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[0], str)
    if not view.typed:
        if named:
            raise ValueError(f"input_nodes names the type {given[0]!r}, but data has no types")
        return None, given
    if not named:
        raise TypeError(
            f"input_nodes is a {type(given).__name__}; give a node type, or (node type, ids)"
        )
    if given[0] not in view.nodes:
        raise ValueError(f"input_nodes names the type {given[0]!r}; use one of {list(view.nodes)}")
    return given[0], given[1]


def _add(store: Any, key: str, value: Any, argument: str) -> None:
    if key in store:
        raise ValueError(f"data has {key!r}, which {argument} would replace in a batch; rename it")
    setattr(store, key, value)
