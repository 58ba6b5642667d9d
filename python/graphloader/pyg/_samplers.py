"""PyG's sampler objects: a loader's own as one, and which of those that are given run natively."""

from typing import Any

import torch

from .._base.inputs import INT64_MAX
from .._graph.pyg_data import Stores
from .._sampling.seeds import Nodes
from ._outputs import link_fields, link_seeds, sampler_output
from ._view import Part, View, by_type, of_type

#: The arguments of a loader that PyG's `NeighborSampler` has as attributes too.
OPTIONS = ("num_neighbors", "replace", "subgraph_type", "disjoint", "temporal_strategy")


def _require_option(name: str) -> None:
    if name not in OPTIONS:
        raise AttributeError(f"this sampler is native, and has no {name}; it has {OPTIONS}")


class OwnSampler:
    """A loader's native sampler, as a `BaseSampler`. Its options are the loader's."""

    def __init__(self, loader: Any) -> None:
        from torch_geometric.sampler import BaseSampler

        BaseSampler.register(OwnSampler)
        vars(self)["_loader"] = loader

    def __getattr__(self, name: str) -> Any:
        from torch_geometric.sampler import NumNeighbors
        from torch_geometric.sampler.base import SubgraphType

        _require_option(name)
        value = getattr(self._loader, name)
        if name == "num_neighbors" and not isinstance(value, NumNeighbors):
            return NumNeighbors(value)
        if name == "disjoint":
            return value or self.is_temporal
        return SubgraphType(self._loader._kind) if name == "subgraph_type" else value

    def __setattr__(self, name: str, value: Any) -> None:
        _require_option(name)
        self._loader._set_options({name: value})

    @property
    def is_temporal(self) -> bool:
        return self._loader.time_attr is not None

    @property
    def edge_permutation(self) -> Any:
        """None for each type: its outputs name edges by their place in `data`."""
        view = self._loader._view or self._loader._read()
        return dict.fromkeys(view.edges) if view.typed else None

    def _sample(self, seeds: Any) -> Any:
        self._loader._refuse_fusing("a sampler's output")
        return self._loader._sample_natively(seeds)

    def sample_from_nodes(self, index: Any) -> Any:
        name = index.input_type
        view, batch = self._sample(Nodes(by_type(name, index.node), time=by_type(name, index.time)))
        return sampler_output(view, batch, (index.input_id, index.time), self._loader._kind)

    def sample_from_edges(self, index: Any, neg_sampling: Any = None) -> Any:
        name, pairs = index.input_type, [index.row, index.col]
        view, batch = self._sample(link_seeds(name, pairs, index.label, index.time, neg_sampling))
        fields = link_fields(view, batch, name, neg_sampling)
        return sampler_output(view, batch, (index.input_id, *fields), self._loader._kind)

    def __repr__(self) -> str:
        return f"NeighborSampler(num_neighbors={self._loader.num_neighbors!r})"


class OnDemand:
    """A loader's `node_sampler` or `link_sampler`, unless it was given one."""

    def __get__(self, loader: Any, _: Any = None) -> Any:
        return self if loader is None else OwnSampler(loader)


def may_be_native(sampler: Any) -> bool:
    """Whether it is ours, or PyG's `NeighborSampler` with nothing that ours lacks."""
    from torch_geometric.sampler import NeighborSampler

    return isinstance(sampler, OwnSampler) or (
        type(sampler) is NeighborSampler
        and getattr(sampler, "sample_direction", "forward") == "forward"
        and not getattr(sampler, "keep_orig_edges", False)
        and not any(map(callable, vars(sampler).values()))
    )


def arrays_of(sampler: Any) -> list[Any]:
    """The edges, times and weights that PyG's `NeighborSampler` holds, or None for each."""
    names = "row", "colptr", "row_dict", "colptr_dict", "node_time", "edge_time", "edge_weight"
    held = map(vars(sampler).get, names)
    return [part for v in held for part in (v.values() if isinstance(v, dict) else [v])]


def id_limit(sampler: Any, data: Any, name: Any) -> int:
    """What the seeds of the type `name` must lie below, for a sampler that runs in Python. PyG's
    crash on others, whereas only the author of another sampler knows what its seeds mean.
    """
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.sampler import HGTSampler, NeighborSampler

    if isinstance(sampler, NeighborSampler | HGTSampler) and isinstance(data, Data | HeteroData):
        count = Stores(data).counts.get(name)
        return INT64_MAX if count is None else int(count)
    return INT64_MAX


def attributes_of(sampler: Any, data: Any, view: View) -> dict[str, Any] | None:
    """The `time_attr` and `weight_attr` with which `data` gives the very graph that `sampler`
    holds. None if there are none: a sampler keeps its own edges, which may be other ones.
    """
    if isinstance(sampler, OwnSampler):
        names = ("time_attr", "weight_attr", "timeless")
        same = sampler._loader.data is data
        return {name: getattr(sampler._loader, name) for name in names} if same else None
    if view.typed != sampler.is_hetero or (view.typed and set(view.edges) != {*sampler.edge_types}):
        return None
    if not all(_has_edges(sampler, view, name) for name in view.edges):
        return None
    found = dict.fromkeys(("time_attr", "weight_attr"))
    for argument, held, parts in (
        ("time_attr", sampler.node_time, view.nodes),
        ("time_attr", sampler.edge_time, view.edges),
        ("weight_attr", sampler.edge_weight, view.edges),
    ):
        if held is None:
            continue
        on_edges = parts is view.edges
        others = (view.nodes if on_edges else view.edges) if argument == "time_attr" else {}
        keys = dict.fromkeys(key for part in parts.values() for key in part.tables)
        for key in keys:
            if all(_holds(sampler, held, part, key, on_edges) for part in parts.values()) and not (
                any(key in part.tables for part in others.values())
            ):
                found[argument] = key
                break
        else:
            return None
    return found


def _in_its_order(sampler: Any, name: Any, rows: torch.Tensor) -> torch.Tensor:
    order = of_type(sampler.perm, name)
    return rows.cpu() if order is None else rows.cpu()[order]


def _has_edges(sampler: Any, view: View, name: Any) -> bool:
    if name is None:
        indptr, sources = sampler.colptr, sampler.row
    else:
        indptr, sources = (
            part["__".join(name)] for part in (sampler.colptr_dict, sampler.row_dict)
        )
    if len(sources) != view.edges[name].count:
        return False
    held = sources.long(), torch.repeat_interleave(indptr.long().diff())
    own = (_in_its_order(sampler, name, ends) for ends in view.graph.edges(name))
    return all(map(torch.equal, own, held))


def _holds(sampler: Any, held: Any, part: Part, key: str, on_edges: bool) -> bool:
    """Whether one type's times or weights in the sampler are its attribute `key`."""
    if part.name is not None:
        held = held.get("__".join(part.name) if on_edges else part.name)
    table = part.tables.get(key)
    if not (isinstance(table, torch.Tensor) and isinstance(held, torch.Tensor)):
        return table is None and held is None
    if (table.shape, table.dtype) != (held.shape, held.dtype):
        return False
    rows = _in_its_order(sampler, part.name, table) if on_edges else table.cpu()
    return torch.equal(rows, held.cpu())
