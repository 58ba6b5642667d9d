"""What the node and the link loader share: PyG's sampler arguments, and its batch attributes."""

from collections.abc import Mapping
from typing import Any

import torch

from .._base.inputs import as_numbers, as_tensor, choose
from .._loader.dropin import blaming, checked_ids, draw_key
from .._sampling.batch import Batch
from .._sampling.samplers import NeighborSampler
from ._base import Loader
from ._edges import with_reverses
from ._layers import mark_as_sampled
from ._view import Store, View, of_type

_SUBGRAPHS = {"directional": "directional", "bidirectional": "directional", "induced": "induced"}
_MOST_RECENT = {"uniform": False, "last": True}


def one_each(name: str, value: Any, count: int) -> Any:
    """A copy of an optional array with a row for each seed."""
    if value is None:
        return None
    rows = as_tensor(name, value)
    if rows.shape[:1] != (count,):
        raise ValueError(f"{name} has shape {list(rows.shape)}; give {count} rows, one per seed")
    return rows.to("cpu", copy=True)


def seed_times(name: str, value: Any, count: int) -> Any:
    return None if value is None else one_each(name, as_numbers(name, value), count)


def rows_at(values: Any, positions: Any) -> Any:
    return values if values is None or positions is None else values[positions]


class NeighborhoodLoader(Loader):
    num_neighbors: Any
    replace: bool
    subgraph_type: Any
    disjoint: bool
    temporal_strategy: str
    time_attr: str | None
    weight_attr: str | None
    directed: bool
    timeless: Any = ()
    #: What `input_id` reports for each seed, if not its position.
    _input_ids: torch.Tensor | None
    _shown = ("num_neighbors", "batch_size")

    def _settle(self, neighbor_sampler: Any, transform_sampler_output: Any) -> None:
        if neighbor_sampler is not None:
            raise ValueError("neighbor_sampler is given; pass its settings to the loader instead")
        if transform_sampler_output is not None:
            raise ValueError("transform_sampler_output is given; change batches with transform")
        kind = getattr(self.subgraph_type, "value", self.subgraph_type)
        choose("subgraph_type", kind, _SUBGRAPHS)
        self._kind = kind if self.directed else "induced"
        self._time_key, self._weight_key = self.time_attr, self.weight_attr

    def _fanouts(self, view: View) -> Any:
        given, default = self.num_neighbors, None
        if type(given).__name__ == "NumNeighbors":
            given, default = given.values, given.default
        if not isinstance(given, Mapping):
            return given
        named = {_edge_type(key): hops for key, hops in given.items()}
        if not view.typed:
            raise ValueError("num_neighbors is a dict, but data has no types; give a list")
        if default is not None:
            named = dict.fromkeys(view.edges, default) | named
        if self._link_type is not None and self._link_type not in view.edges:
            named[self._link_type] = next(iter(named.values()), [])
        if set(named) != set(view.graph.edge_types):
            raise ValueError(f"num_neighbors has the types {list(named)}; give {list(view.edges)}")
        return named

    def _sampler(self, view: View) -> NeighborSampler:
        on_nodes = on_edges = False
        if self.time_attr is not None:
            on_nodes, on_edges = view.find("time_attr", self.time_attr, view.nodes, view.edges)
        if self.weight_attr is not None:
            view.find("weight_attr", self.weight_attr, view.edges)
        most_recent = choose("temporal_strategy", self.temporal_strategy, _MOST_RECENT)
        fanouts = self._fanouts(view)
        with blaming("num_neighbors"):
            return NeighborSampler(
                fanouts,
                replace=self.replace,
                weight=self.weight_attr,
                disjoint=self.disjoint,
                subgraph=_SUBGRAPHS[self._kind],
                node_time=self.time_attr if on_nodes else None,
                edge_time=self.time_attr if on_edges else None,
                most_recent=most_recent and self.time_attr is not None,
                timeless=self.timeless,
            )

    def _seeds(self, positions: torch.Tensor | None = None) -> Any:
        raise NotImplementedError

    def _describe(self, out: Any, stores: dict[Any, Store], batch: Batch) -> None:
        """Sets the attributes that tell of the seeds."""
        raise NotImplementedError

    def _input_id(self, positions: torch.Tensor) -> torch.Tensor:
        if self._input_ids is None:
            return positions
        self._input_ids = self._input_ids.to(positions.device)
        return self._input_ids[positions]

    def _convert(self, view: View, batch: Batch) -> Any:
        if self._kind == "bidirectional":
            if view.typed:
                _add_typed_reverses(view, batch)
            else:
                _add_reverses(batch)
        out, stores = view.slice(batch)
        by_hop = self._kind == "directional"
        for name, part in view.nodes.items():
            store = stores[name]
            if "n_id" not in part.tables:
                store["n_id"] = of_type(batch.n_id, name)
            if batch.batch is not None:
                store["batch"] = of_type(batch.batch, name)
            elif name is None:
                store.pop("batch", None)
            if by_hop:
                store["num_sampled_nodes"] = of_type(batch.num_sampled_nodes, name)
        for name, part in view.edges.items():
            store, e_id = stores[name], of_type(batch.e_id, name)
            if "e_id" not in part.tables and e_id is not None:
                store["e_id"] = e_id
            if by_hop:
                store["num_sampled_edges"] = of_type(batch.num_sampled_edges, name)
                mark_as_sampled(of_type(batch.edge_index, name))
        self._describe(out, stores, batch)
        return out

    def __call__(self, index: Any) -> Any:
        """The batch of the seeds at the positions `index`."""
        positions = checked_ids("index", index, len(self.dataset))  # type: ignore[arg-type]
        view, native = self._refresh()
        batch = native.sample(self._seeds(positions), index=draw_key(self.generator))
        positions = positions.to(self.device)
        batch.input_id = dict.fromkeys(batch.input_id, positions) if view.typed else positions
        return self._deliver(view, batch)


def _edge_type(key: Any) -> Any:
    parts = tuple(key.split("__")) if isinstance(key, str) else tuple(key)
    return (parts[0], "to", parts[1]) if len(parts) == 2 else parts


def _add_reverses(batch: Batch) -> None:
    count = max(len(batch.e_id), 1)
    batch.edge_index, origin = with_reverses(batch.edge_index, batch.edge_index)
    batch.e_id = batch.e_id[origin % count]
    batch.edata = {key: rows[origin % count] for key, rows in batch.edata.items()}


def _add_typed_reverses(view: View, batch: Batch) -> None:
    """An edge may come from either of two types, so, as in PyG, ids and attributes are dropped."""
    names, picked = view.graph.edge_types, dict(batch.edge_index)
    for number, name in enumerate(names):
        other = view.graph._schema.reverse_of(number)
        if other is None:
            continue
        own, opposite = picked[name], picked[names[other]]
        if name[1] == f"rev_{names[other][1]}":
            batch.edge_index[name] = with_reverses(opposite, own)[0].flip(0)
        else:
            batch.edge_index[name] = with_reverses(own, opposite)[0]
        batch.e_id[name] = None
