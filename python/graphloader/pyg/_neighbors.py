"""What the node and the link loader share: PyG's sampler arguments, and its batch attributes."""

import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch.utils.data import get_worker_info

from .._base.inputs import as_numbers, as_tensor, check_switches, choose
from .._building.features import copy_aggregate
from .._graph.pyg_data import EDGE_KEYS
from .._loader.dropin import blaming, draw_key
from .._sampling.batch import Batch
from .._sampling.samplers import NeighborSampler
from .._sampling.to_pyg import INNER_EDGES
from ._base import Loader
from ._layers import mark_as_sampled
from ._negatives import sample_leniently
from ._outputs import add_reverses
from ._view import Store, View, of_type, version_of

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


def of_positions(batch: Batch, positions: torch.Tensor) -> Batch:
    """Has a batch that was sampled alone tell where its seeds are among the loader's."""
    typed = isinstance(batch.input_id, dict)
    batch.input_id = dict.fromkeys(batch.input_id, positions) if typed else positions
    return batch


class NeighborhoodLoader(Loader):
    num_neighbors: Any = None
    replace: bool = False
    subgraph_type: Any = "directional"
    disjoint: bool = False
    temporal_strategy: str = "uniform"
    time_attr: str | None = None
    weight_attr: str | None = None
    directed: bool = True
    timeless: Any = ()
    #: What `input_id` reports for each seed, if not its position.
    _input_ids: torch.Tensor | None

    def _settle(self) -> None:
        """Checks the sampler's options, and has the next batch follow them."""
        check_switches(
            replace=self.replace, disjoint=self.disjoint, directed=self.directed, pad=self.pad
        )
        kind = getattr(self.subgraph_type, "value", self.subgraph_type)
        choose("subgraph_type", kind, _SUBGRAPHS)
        self._kind = kind if self.directed else "induced"
        self._time_key, self._weight_key = self.time_attr, self.weight_attr
        self.aggregate, self._native = dict(copy_aggregate(self.aggregate)) or None, None
        if (self.aggregate or self.pad) and self._kind != "directional":
            raise ValueError(
                f"subgraph_type is {self._kind!r}; aggregate and pad need 'directional'"
            )

    def _set_options(self, options: dict[str, Any]) -> None:
        if any(getattr(self, name) != value for name, value in options.items()):
            vars(self).update(options, directed=self.directed or "subgraph_type" in options)
            self._settle()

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

    def _seed_fields(self, view: View, batch: Batch) -> tuple[Any, ...]:
        """What tells of the seeds, as in the `metadata` of PyG's sampler output."""
        raise NotImplementedError

    def _describe(self, out: Any, stores: dict[Any, Store], metadata: tuple[Any, ...]) -> None:
        """Sets the attributes that tell of the seeds."""
        raise NotImplementedError

    def _input_id(self, positions: torch.Tensor) -> torch.Tensor:
        if self._input_ids is None:
            return positions
        self._input_ids = self._input_ids.to(positions.device)
        return self._input_ids[positions]

    def _convert(self, view: View, batch: Batch) -> Any:
        metadata = self._seed_fields(view, batch)
        if self._kind == "bidirectional":
            add_reverses(view, batch)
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
        self._describe(out, stores, metadata)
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

    def _sample_natively(self, seeds: Any) -> tuple[View, Batch]:
        view, native = self._refresh()
        # Each worker process has the same copy of `generator`, but a default one of its own.
        key = draw_key(None if get_worker_info() else self.generator)
        return view, sample_leniently(native, seeds, key)

    def _batch_at(self, positions: torch.Tensor) -> Any:
        view, batch = self._sample_natively(self._seeds(positions))
        return self._deliver(view, of_positions(batch, positions.to(self.device)))


def _edge_type(key: Any) -> Any:
    parts = tuple(key.split("__")) if isinstance(key, str) else tuple(key)
    return (parts[0], "to", parts[1]) if len(parts) == 2 else parts


def _add(store: Any, key: str, value: Any, argument: str) -> None:
    if key in store:
        raise ValueError(f"data has {key!r}, which {argument} would replace in a batch; rename it")
    setattr(store, key, value)
