"""PyG's LinkLoader and LinkNeighborLoader."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch

from .._base.inputs import as_pairs, check_switches
from .._building.schedule import Schedule
from .._loader.dropin import Convert, blaming, checked_ids
from .._loader.loader import DataLoader
from .._sampling.batch import Batch
from .._sampling.links import Links
from ._hooks import HookedLoader, require_sampler
from ._negatives import LenientEpoch, sample_leniently
from ._neighbors import of_positions, one_each, rows_at, seed_times
from ._outputs import link_fields, link_seeds
from ._processes import positions_from
from ._samplers import OnDemand, id_limit
from ._sources import types_of
from ._view import Store, View, of_type, put


class LinkLoader(HookedLoader):
    """`torch_geometric.loader.LinkLoader`: batches around links, from any `BaseSampler`.

    PyG's `NeighborSampler` of the same `data` is replaced by the native one. Others run in Python.
    """

    _PEER_MODULE, _SAMPLER = "link_loader", "link_sampler"
    link_sampler = OnDemand()

    def __init__(
        self,
        data: Any,
        link_sampler: Any,
        edge_label_index: Any = None,
        edge_label: Any = None,
        edge_label_time: Any = None,
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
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
        if link_sampler is not None or self.num_neighbors is None:
            require_sampler("link_sampler", link_sampler, "sample_from_edges")
        self.edge_label_index, self.edge_label = edge_label_index, edge_label
        self.edge_label_time, self.input_id = edge_label_time, input_id
        self.transform, self.transform_sampler_output = transform, transform_sampler_output
        self.custom_cls = custom_cls
        self.neg_sampling = _negatives(neg_sampling, neg_sampling_ratio)
        self._triplets = self.neg_sampling is not None and self.neg_sampling.is_triplet()
        if self._triplets and edge_label is not None:
            raise ValueError("edge_label is given, but triplets have no labels; leave it out")
        self._link_type, pairs = _split(data, edge_label_index)
        self._ends = self._link_type[::2] if self._link_type else (None, None)
        timed = edge_label_time is not None
        view = self._take_sampler(data, device, link_sampler, filter_per_worker, timed)

        if pairs is None and view:
            pairs = view.graph.edges(self._link_type)
        elif pairs is None:
            from torch_geometric.loader.utils import get_edge_label_index

            pairs = get_edge_label_index(data, edge_label_index)[1]
        limits = (
            view.nodes[name].count if view else id_limit(link_sampler, data, name)
            for name in self._ends
        )
        self._pairs = [
            checked_ids("edge_label_index", ids, limit)
            for ids, limit in zip(as_pairs("edge_label_index", pairs), limits, strict=True)
        ]
        count = len(self._pairs[0])
        one_each("edge_label_index[1]", self._pairs[1], count)
        self._labels = one_each("edge_label", edge_label, count)
        if self.neg_sampling and edge_label is not None and count and self._labels.min() == 0:
            self._labels = self._labels + 1  # Zero is the negatives' label.
        self._times = seed_times("edge_label_time", edge_label_time, count)
        self._input_ids = one_each("input_id", input_id, count)
        self._deal(count, kwargs)

    @cached_property
    def input_data(self) -> Any:
        """The seeds, as PyG's `EdgeSamplerInput`."""
        from torch_geometric.sampler import EdgeSamplerInput

        columns = self._input_ids, *self._pairs, self._labels, self._times
        return EdgeSamplerInput(*columns, self._link_type)

    def _seeds(self, positions: torch.Tensor | None = None) -> Links:
        pairs = [rows_at(ids, positions) for ids in self._pairs]
        label, time = (rows_at(values, positions) for values in (self._labels, self._times))
        return link_seeds(self._link_type, pairs, label, time, self.neg_sampling)

    def _start(self, native: DataLoader, convert: Convert, epoch: int | None = None) -> Any:
        def again(rest: Schedule) -> Batch:
            positions = self._positions(next(positions_from(self._dealing(), rest, rest.first)))
            batch = sample_leniently(native, self._seeds(positions), rest.first)
            return of_positions(batch, positions.to(self.device))

        batches: Any = super()._start(native, convert, epoch)
        if self.neg_sampling:
            batches._run = LenientEpoch(batches._run, again)
        return batches

    def _seed_fields(self, view: View, batch: Batch) -> tuple[Any, ...]:
        input_id = self._input_id(of_type(batch.input_id, self._link_type))
        return input_id, *link_fields(view, batch, self._link_type, self.neg_sampling)

    def _describe(self, out: Any, stores: dict[Any, Store], metadata: tuple[Any, ...]) -> None:
        name = self._link_type
        store = stores[name] if name in stores else out[name]._mapping
        if not self._triplets:
            store["input_id"], store["edge_label_index"], labels, times = metadata
            put(store, edge_label=labels, edge_label_time=times)
            return
        store["input_id"], sources, positives, negatives, times = metadata
        src, dst = (stores[end] for end in self._ends)
        put(src, src_index=sources, seed_time=times)
        put(dst, dst_pos_index=positives, seed_time=times, dst_neg_index=negatives)
        put(store, edge_label_index=None, edge_label_time=None)


class LinkNeighborLoader(LinkLoader):
    """`torch_geometric.loader.LinkNeighborLoader`.

    `device`, `timeless`, `aggregate` and `pad` are as in `NeighborLoader`.
    The manual's "Coming from PyG" lists the differences.
    """

    _PEER_MODULE = "link_neighbor_loader"
    _shown = ("num_neighbors", "batch_size")

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Any = None,
        edge_label_time: Any = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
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
            require_sampler("neighbor_sampler", neighbor_sampler, "sample_from_edges")
        elif num_neighbors is None:
            raise TypeError("num_neighbors is None; give one for each hop, such as [15, 10]")
        elif (edge_label_time is None) != (time_attr is None):
            raise ValueError("only one of edge_label_time and time_attr is given; give both")
        self.num_neighbors, self.replace, self.disjoint = num_neighbors, replace, disjoint
        self.subgraph_type, self.directed = subgraph_type, directed
        self.temporal_strategy, self.time_attr = temporal_strategy, time_attr
        self.weight_attr, self.timeless = weight_attr, timeless
        self.neighbor_sampler, self.aggregate, self.pad = neighbor_sampler, aggregate, pad
        super().__init__(
            data,
            neighbor_sampler,
            edge_label_index,
            edge_label,
            edge_label_time,
            neg_sampling,
            neg_sampling_ratio,
            transform,
            transform_sampler_output,
            filter_per_worker,
            custom_cls,
            input_id,
            device=device,
            **kwargs,
        )


def _negatives(given: Any, ratio: float | None) -> Any:
    from torch_geometric.sampler import NegativeSampling

    with blaming("neg_sampling_ratio" if ratio else "neg_sampling"):
        return NegativeSampling("binary", ratio) if ratio else NegativeSampling.cast(given)


def _split(data: Any, given: Any) -> tuple[Any, Any]:
    """The links' type, and their pairs or None for all its edges."""
    types = types_of(data)
    if types is None:
        names_none = isinstance(given, tuple | list) and len(given) == 2 and given[0] is None
        return None, given[1] if names_none else given
    node_types, edge_types = types
    if not isinstance(given, tuple | list) or not given:
        raise TypeError(
            f"edge_label_index is a {type(given).__name__}; "
            "give an edge type, or (edge type, pairs)"
        )
    name, pairs = (given, None) if all(isinstance(part, str) for part in given) else given[:2]
    name = (name,) if isinstance(name, str) else tuple(name)
    matches = [known for known in edge_types if name in (known, known[::2], known[1:2])]
    if len(matches) == 1:
        return matches[0], pairs
    if len(name) == 3 and pairs is not None and set(name[::2]) <= set(node_types):
        return name, pairs  # Links to predict need no edges of their own type.
    raise ValueError(f"edge_label_index names the type {name}; use one of {edge_types}")
