"""PyG's NodeLoader, NeighborLoader and HGTLoader."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch

from .._base.inputs import INT64_MAX, as_numbers, check_switches, require_below
from .._loader.dropin import selected_ids
from .._sampling.batch import Batch
from .._sampling.seeds import Nodes
from ._hooks import HookedLoader, require_sampler
from ._neighbors import one_each, rows_at, seed_times
from ._samplers import OnDemand, id_limit
from ._view import Store, View, by_type, of_type, put


class NodeLoader(HookedLoader):
    """`torch_geometric.loader.NodeLoader`: batches around nodes, from any `BaseSampler`.

    PyG's `NeighborSampler` of the same `data` is replaced by the native one. Others run in Python.
    """

    _PEER_MODULE, _SAMPLER = "node_loader", "node_sampler"
    node_sampler = OnDemand()

    def __init__(
        self,
        data: Any,
        node_sampler: Any,
        input_nodes: Any = None,
        input_time: Any = None,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: Callable[[Any], Any] | None = None,
        filter_per_worker: bool | None = None,
        custom_cls: Any = None,
        input_id: Any = None,
        *,
        device: Any = None,
        **kwargs: Any,
    ) -> None:
        check_switches(filter_per_worker=filter_per_worker)
        self._settle()
        if node_sampler is not None or self.num_neighbors is None:
            require_sampler("node_sampler", node_sampler, "sample_from_nodes")
        self.input_nodes, self.input_time, self.input_id = input_nodes, input_time, input_id
        self.transform, self.transform_sampler_output = transform, transform_sampler_output
        self.custom_cls = custom_cls
        timed = None if input_time is None else True
        if view := self._take_sampler(data, device, node_sampler, filter_per_worker, timed):
            self._take_seeds(view)
        else:
            from torch_geometric.loader.utils import get_input_nodes

            self._type, self._ids, self._input_ids = get_input_nodes(data, input_nodes, input_id)
            if (limit := id_limit(node_sampler, data, self._type)) < INT64_MAX:
                require_below("input_nodes", self._ids, limit)
            self._times = one_each("input_time", input_time, len(self._ids))
        self._deal(len(self._ids), kwargs)

    def _take_seeds(self, view: View) -> None:
        self._type, given = _split(view, self.input_nodes)
        nodes, times, key = view.nodes[self._type], self.input_time, self._time_key
        self._ids, masked = selected_ids(
            "input_nodes", range(nodes.count) if given is None else given, nodes.count
        )
        if times is not None:
            times = as_numbers("input_time", times)
            if masked and len(times) == nodes.count:
                times = times[self._ids]
        elif key is not None and key not in nodes.tables:
            view.find("time_attr", key, view.nodes, view.edges)
            raise ValueError(f"input_time is None, and the seeds have no {key!r}; give it")
        self._times = seed_times("input_time", times, len(self._ids))
        self._input_ids = one_each("input_id", self.input_id, len(self._ids))
        if masked and self.input_id is None:
            self._input_ids = self._ids

    @cached_property
    def input_data(self) -> Any:
        """The seeds, as PyG's `NodeSamplerInput`."""
        from torch_geometric.sampler import NodeSamplerInput

        return NodeSamplerInput(self._input_ids, self._ids, self._times, self._type)

    def _seeds(self, positions: torch.Tensor | None = None) -> Nodes:
        ids, times = (by_type(self._type, rows_at(v, positions)) for v in (self._ids, self._times))
        return Nodes(ids, time=times)

    def _seed_fields(self, view: View, batch: Batch) -> tuple[Any, ...]:
        name = self._type
        return self._input_id(of_type(batch.input_id, name)), of_type(batch.seed_time, name)

    def _describe(self, out: Any, stores: dict[Any, Store], metadata: tuple[Any, ...]) -> None:
        store, (input_id, times) = stores[self._type], metadata
        store["input_id"] = input_id
        put(store, seed_time=times)
        store["batch_size"] = input_id.shape[0]


class NeighborLoader(NodeLoader):
    """`torch_geometric.loader.NeighborLoader`.

    `device` is where batches are sampled and delivered; by default, where the edges of `data` are.
    `timeless` names the types that rightly lack `time_attr`; any others give a warning.
    With `aggregate`, such as {"x": "mean"}, a batch has `aggregated` in place of its last hop, and
    no `edge_index`: it is for `forward_seeds` and `layers`. `pad` makes shapes repeat.
    The manual's "Coming from PyG" lists the differences.
    """

    _PEER_MODULE = "neighbor_loader"
    _shown = ("num_neighbors", "batch_size")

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
        transform_sampler_output: Callable[[Any], Any] | None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: Any = None,
        directed: bool = True,
        *,
        custom_cls: Any = None,
        input_id: Any = None,
        device: Any = None,
        timeless: Any = (),
        aggregate: dict[str, str] | None = None,
        pad: bool = False,
        **kwargs: Any,
    ) -> None:
        check_switches(is_sorted=is_sorted)
        if neighbor_sampler is not None:
            require_sampler("neighbor_sampler", neighbor_sampler, "sample_from_nodes")
        elif num_neighbors is None:
            raise TypeError("num_neighbors is None; give one for each hop, such as [15, 10]")
        elif input_time is not None and time_attr is None:
            raise ValueError("input_time is given without time_attr; name the times of data")
        self.num_neighbors, self.replace, self.disjoint = num_neighbors, replace, disjoint
        self.subgraph_type, self.directed = subgraph_type, directed
        self.temporal_strategy, self.time_attr = temporal_strategy, time_attr
        self.weight_attr, self.timeless = weight_attr, timeless
        self.neighbor_sampler, self.aggregate, self.pad = neighbor_sampler, aggregate, pad
        super().__init__(
            data,
            neighbor_sampler,
            input_nodes,
            input_time,
            transform,
            transform_sampler_output,
            filter_per_worker,
            custom_cls,
            input_id,
            device=device,
            **kwargs,
        )


class HGTLoader(NodeLoader):
    """`torch_geometric.loader.HGTLoader`. Its sampler is PyG's, and needs torch-sparse."""

    _PEER_MODULE = "hgt_loader"
    _shown = ("num_samples", "batch_size")

    def __init__(
        self,
        data: Any,
        num_samples: Any,
        input_nodes: Any,
        is_sorted: bool = False,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: Callable[[Any], Any] | None = None,
        filter_per_worker: bool | None = None,
        **kwargs: Any,
    ) -> None:
        check_switches(is_sorted=is_sorted, filter_per_worker=filter_per_worker)
        from torch_geometric.data import HeteroData
        from torch_geometric.sampler import HGTSampler

        if not isinstance(data, HeteroData):
            raise TypeError(f"data is a {type(data).__name__}; HGTLoader takes a HeteroData")
        self.num_samples, self.is_sorted = num_samples, is_sorted
        super().__init__(
            data,
            HGTSampler(data, num_samples, is_sorted),
            input_nodes,
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            filter_per_worker=filter_per_worker,
            **kwargs,
        )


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
