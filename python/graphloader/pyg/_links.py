"""PyG's LinkNeighborLoader."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from .._base.inputs import as_pairs, check_switches
from .._loader.dropin import blaming, checked_ids
from .._sampling.batch import Batch
from .._sampling.links import Links
from ._edges import read_edges
from ._neighbors import NeighborhoodLoader, one_each, rows_at, seed_times
from ._view import Store, View, by_type, is_typed, of_type, put


class LinkNeighborLoader(NeighborhoodLoader):
    """`torch_geometric.loader.LinkNeighborLoader`.

    `device` is where batches are sampled and delivered; by default, where the edges of `data` are.
    The manual's "Coming from PyG" lists the differences.
    """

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
        transform_sampler_output: None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: None = None,
        directed: bool = True,
        *,
        input_id: Any = None,
        device: Any = None,
        timeless: Any = (),
        **kwargs: Any,
    ) -> None:
        check_switches(
            replace=replace,
            disjoint=disjoint,
            is_sorted=is_sorted,
            filter_per_worker=filter_per_worker,
            directed=directed,
        )
        self.num_neighbors, self.replace, self.disjoint = num_neighbors, replace, disjoint
        self.subgraph_type, self.directed, self.transform = subgraph_type, directed, transform
        self.temporal_strategy, self.time_attr = temporal_strategy, time_attr
        self.edge_label_index, self.edge_label = edge_label_index, edge_label
        self.edge_label_time, self.input_id = edge_label_time, input_id
        self.weight_attr = weight_attr
        self.timeless = timeless
        self._settle(neighbor_sampler, transform_sampler_output)
        if (edge_label_time is None) != (time_attr is None):
            raise ValueError("only one of edge_label_time and time_attr is given; give both")
        self.neg_sampling = _negatives(neg_sampling, neg_sampling_ratio)
        self._triplets = self.neg_sampling is not None and self.neg_sampling.is_triplet()
        if self._triplets and edge_label is not None:
            raise ValueError("edge_label is given, but triplets have no labels; leave it out")
        self._link_type, pairs = _split(data, edge_label_index)
        self._ends = self._link_type[::2] if self._link_type else (None, None)
        view = self._open(data, device)

        if pairs is None:
            pairs = read_edges(view.edges[self._link_type].store)
        self._pairs = [
            checked_ids("edge_label_index", ids, view.nodes[name].count)
            for ids, name in zip(as_pairs("edge_label_index", pairs), self._ends, strict=True)
        ]
        count = len(self._pairs[0])
        one_each("edge_label_index[1]", self._pairs[1], count)
        self._labels = one_each("edge_label", edge_label, count)
        if self.neg_sampling and edge_label is not None and count and self._labels.min() == 0:
            self._labels = self._labels + 1  # Zero is the negatives' label.
        self._times = seed_times("edge_label_time", edge_label_time, count)
        self._input_ids = one_each("input_id", input_id, count)
        self._deal(count, kwargs)

    def _seeds(self, positions: torch.Tensor | None = None) -> Links:
        name, negatives = self._link_type, self.neg_sampling
        src_weight = None if self._triplets else getattr(negatives, "src_weight", None)
        return Links(
            by_type(name, [rows_at(ids, positions) for ids in self._pairs]),
            label=by_type(name, rows_at(self._labels, positions)),
            time=by_type(name, rows_at(self._times, positions)),
            negatives=negatives.amount if negatives else 0,
            triplets=self._triplets,
            src_weight=by_type(name, src_weight),
            dst_weight=by_type(name, getattr(negatives, "dst_weight", None)),
            sort=True,
        )

    def _convert(self, view: View, batch: Batch) -> Any:
        if batch.batch is not None:
            self._number_trees_by_link(view, batch)
        return super()._convert(view, batch)

    def _number_trees_by_link(self, view: View, batch: Batch) -> None:
        index = of_type(batch.edge_label_index, self._link_type)
        count = of_type(batch.batch_size, self._link_type)
        links = torch.arange(index.size(1), device=index.device)
        if self._triplets:
            links[count:] = (links[count:] - count) // self.neg_sampling.amount
        links %= max(count, 1)
        link_of = index.new_empty(index.numel())
        for name, ends in zip(self._ends, index, strict=True):
            link_of[of_type(batch.batch, name)[ends]] = links
        trees = {name: link_of[of_type(batch.batch, name)] for name in view.nodes}
        batch.batch = trees if view.typed else trees[None]

    def _describe(self, out: Any, stores: dict[Any, Store], batch: Batch) -> None:
        name = self._link_type
        store = stores[name] if name in stores else out[name]._mapping
        own = partial(of_type, name=name)
        store["input_id"] = self._input_id(own(batch.input_id))
        times = own(batch.edge_label_time)
        if not self._triplets:
            store["edge_label_index"] = own(batch.edge_label_index)
            put(store, edge_label=own(batch.edge_label), edge_label_time=times)
            return
        src, dst = (stores[end] for end in self._ends)
        times = rows_at(times, slice(own(batch.batch_size)))
        put(src, src_index=own(batch.src_index), seed_time=times)
        put(dst, dst_pos_index=own(batch.dst_pos_index), seed_time=times)
        dst["dst_neg_index"] = own(batch.dst_neg_index).squeeze(-1)
        put(store, edge_label_index=None, edge_label_time=None)


def _negatives(given: Any, ratio: float | None) -> Any:
    from torch_geometric.sampler import NegativeSampling

    with blaming("neg_sampling_ratio" if ratio else "neg_sampling"):
        return NegativeSampling("binary", ratio) if ratio else NegativeSampling.cast(given)


def _split(data: Any, given: Any) -> tuple[Any, Any]:
    """The links' type, and their pairs or None for all its edges."""
    if not is_typed(data):
        return None, given
    if not isinstance(given, tuple | list) or not given:
        raise TypeError(
            f"edge_label_index is a {type(given).__name__}; "
            "give an edge type, or (edge type, pairs)"
        )
    name, pairs = (given, None) if all(isinstance(part, str) for part in given) else given[:2]
    name = (name,) if isinstance(name, str) else tuple(name)
    matches = [known for known in data.edge_types if name in (known, known[::2], known[1:2])]
    if len(matches) == 1:
        return matches[0], pairs
    if len(name) == 3 and pairs is not None and set(name[::2]) <= set(data.node_types):
        return name, pairs  # Links to predict need no edges of their own type.
    raise ValueError(f"edge_label_index names the type {name}; use one of {data.edge_types}")
