"""PyG's loaders of induced subgraphs: ShaDow, GraphSAINT, Cluster-GCN and random parts."""

import copy
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import torch

from .._base.inputs import as_int, check_switches
from .._base.notices import say_runs_in_python
from .._loader.dropin import checked_ids, selected_ids
from .._sampling.batch import Batch
from .._sampling.samplers import NeighborSampler
from .._sampling.subgraphs import Clusters, Saint
from ._base import Loader
from ._edges import sorted_by
from ._sources import is_pair, types_of
from ._view import View

#: The methods through which PyG's classes make a batch. Ours have none of them.
_HOOKS = ("_sample_nodes", "_compute_norm", "__getitem__", "_collate", "__collate__", "collate_fn")


def _rows_at(tables: dict[str, Any], order: torch.Tensor) -> dict[str, Any]:
    return {
        key: rows.index_select(0, order) if isinstance(rows, torch.Tensor) else rows[order]
        for key, rows in tables.items()
    }


def _order_nodes(batch: Batch, order: torch.Tensor) -> torch.Tensor:
    """Returns each node's new position."""
    moved_to, unmoved = torch.empty_like(order), torch.arange(len(order), device=order.device)
    moved_to[order] = unmoved
    if not torch.equal(order, unmoved):
        batch.n_id, batch.edge_index = batch.n_id[order], moved_to[batch.edge_index]
        batch.ndata = _rows_at(batch.ndata, order)
    return moved_to


def _order_edges(batch: Batch, order: torch.Tensor) -> None:
    batch.edge_index, batch.e_id = batch.edge_index[:, order], batch.e_id[order]
    batch.edata = _rows_at(batch.edata, order)


class _Layout:
    """Python lets bases change only if the first keeps its layout, which for ours is this."""


class _SubgraphLoader(Loader):
    _takes_types = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """A subclass that overrides a step of PyG's class needs the others, so it gets that class
        for its base.
        """
        super().__init_subclass__(**kwargs)
        if not (hook := next((name for name in _HOOKS if hasattr(cls, name)), None)):
            return
        import torch_geometric.loader as peers

        ours = [base for base in cls.__bases__ if issubclass(base, _SubgraphLoader)]
        if ours[0].__module__ != __name__:
            raise TypeError(
                f"{cls.__name__} defines {hook}, which {ours[0].__name__} never calls; "
                "derive both from PyG's own class"
            )
        peer = getattr(peers, ours[0].__name__)
        bases, at = cls.__bases__, cls.__bases__.index(ours[0])
        cls.__bases__ = (*bases[:at], _Layout, peer, *bases[at + 1 :])
        say_runs_in_python(f"{cls.__name__}, which defines {hook},")

    def _open(self, data: Any, device: Any) -> None:
        if is_pair(data) or (types_of(data) and not self._takes_types):
            what = "a pair of stores" if is_pair(data) else f"a {type(data).__name__} with types"
            raise TypeError(f"data is {what}; {type(self).__name__} takes a Data or a gl.Graph")
        super()._open(data, device)

    def _sampler(self, view: View) -> NeighborSampler:
        return NeighborSampler([], subgraph="induced")


class ShaDowKHopSampler(_SubgraphLoader):
    """`torch_geometric.loader.ShaDowKHopSampler`: an induced subgraph around each seed."""

    _shown = ("depth", "num_neighbors", "batch_size")
    _slices_pairs = True

    def __init__(
        self,
        data: Any,
        depth: int,
        num_neighbors: int,
        node_idx: Any = None,
        replace: bool = False,
        *,
        device: Any = None,
        **kwargs: Any,
    ) -> None:
        check_switches(replace=replace)
        self.depth, self.replace = as_int("depth", depth, 0, 2**16), replace
        self.num_neighbors = as_int("num_neighbors", num_neighbors, -1)
        self._open(data, device)
        count = self._read().graph.num_nodes
        given = range(count) if node_idx is None else node_idx
        self.node_idx = selected_ids("node_idx", given, count)[0]
        self._deal(len(self.node_idx), kwargs)

    def _seeds(self) -> torch.Tensor:
        return self.node_idx

    def _sampler(self, view: View) -> NeighborSampler:
        fanouts = [self.num_neighbors] * self.depth
        return NeighborSampler(fanouts, replace=self.replace, disjoint=True, subgraph="induced")

    def _convert(self, view: View, batch: Batch) -> Any:
        from torch_geometric.data import Batch as Graphs

        order = sorted_by(batch.batch, batch.n_id)
        trees, roots = batch.batch[order], _order_nodes(batch, order)[: batch.batch_size]
        _order_edges(batch, sorted_by(*batch.edge_index))
        starts = torch.searchsorted(trees, torch.arange(len(roots) + 1, device=trees.device))
        out = Graphs(batch=trees, ptr=starts)
        out.root_n_id = roots
        for key, value in view.slice(batch)[1][None].items():
            if key == "y" and key in view.nodes[None].tables:
                out.y = value[roots.to(value.device)]
            elif key not in ("num_nodes", "batch", "ptr"):
                out[key] = value
        return out


class _SaintSampler(_SubgraphLoader):
    _mode: str
    _shown: tuple[str, ...] = ("num_steps", "sample_coverage")
    _slices_pairs = True

    def __init__(
        self,
        data: Any,
        batch_size: int,
        num_steps: int = 1,
        sample_coverage: int = 0,
        save_dir: str | None = None,
        log: bool = True,
        *,
        device: Any = None,
        **kwargs: Any,
    ) -> None:
        check_switches(log=log)
        self._draws = as_int("batch_size", batch_size, 1)
        self.num_steps = as_int("num_steps", num_steps, 0)
        self.sample_coverage = as_int("sample_coverage", sample_coverage, 0)
        self._open(data, device)
        view = self._read()
        for key in ("node_norm", "edge_norm"):
            if sample_coverage and (
                key in view.data or key in view.graph.ndata or key in view.graph.edata
            ):
                raise ValueError(f"data has {key}, which sample_coverage would replace; rename it")
        self._deal(self.num_steps, kwargs)

    def _seeds(self) -> Saint:
        length = getattr(self, "walk_length", 0)
        return Saint(self._mode, steps=len(self), length=length, coverage=self.sample_coverage)

    def _batching(self) -> dict[str, Any]:
        return {"batch_size": self._draws}

    def _convert(self, view: View, batch: Batch) -> Any:
        _order_nodes(batch, batch.n_id.argsort())
        _order_edges(batch, sorted_by(*batch.edge_index))
        out = view.slice(batch)[0]
        out.num_nodes = len(batch.n_id)
        if self.sample_coverage:
            # PyG counts how often an edge's source was seen, where we count its destination.
            out.node_norm = batch.ndata["node_norm"]
            src_norm, dst_norm = out.node_norm[batch.edge_index]
            out.edge_norm = batch.edata["edge_norm"] * dst_norm / src_norm
        return out


class GraphSAINTNodeSampler(_SaintSampler):
    """`torch_geometric.loader.GraphSAINTNodeSampler`: draws nodes by their out-degree."""

    _mode = "node"


class GraphSAINTEdgeSampler(_SaintSampler):
    """`torch_geometric.loader.GraphSAINTEdgeSampler`: draws edges by their ends' inverse degree."""

    _mode = "edge"


class GraphSAINTRandomWalkSampler(_SaintSampler):
    """`torch_geometric.loader.GraphSAINTRandomWalkSampler`: draws walks from uniform nodes."""

    _mode = "walk"
    _shown = ("walk_length", *_SaintSampler._shown)

    def __init__(
        self,
        data: Any,
        batch_size: int,
        walk_length: int,
        num_steps: int = 1,
        sample_coverage: int = 0,
        save_dir: str | None = None,
        log: bool = True,
        **kwargs: Any,
    ) -> None:
        self.walk_length = as_int("walk_length", walk_length, 0)
        super().__init__(data, batch_size, num_steps, sample_coverage, save_dir, log, **kwargs)


class _Occupied:
    """Batches of clusters without the empty ones at the end, which `Clusters` cannot know of."""

    def __init__(self, batches: Iterable[Any], checked: Any, occupied: int) -> None:
        self._batches, self._checked, self._occupied = batches, checked, occupied

    def __iter__(self) -> Iterator[torch.Tensor]:
        for clusters in map(self._checked, self._batches):
            yield clusters[clusters < self._occupied]


class ClusterLoader(_SubgraphLoader):
    """`torch_geometric.loader.ClusterLoader`, for the clusters of PyG's `ClusterData`."""

    def __init__(self, cluster_data: Any, *, device: Any = None, **kwargs: Any) -> None:
        if not hasattr(cluster_data, "partition"):
            raise TypeError(f"cluster_data is a {type(cluster_data).__name__}; give a ClusterData")
        self.cluster_data, partition = cluster_data, cluster_data.partition
        self._major = int(partition.sparse_format == "csc")
        ends = [torch.repeat_interleave(partition.indptr.diff()), partition.index]
        self._edge_index = torch.stack(ends[::-1] if self._major else ends)
        self._clusters = torch.repeat_interleave(partition.partptr.diff())
        self._open(self._current_data(), device)
        self._deal(len(cluster_data), kwargs)

    def _current_data(self) -> Any:
        data = copy.copy(self.cluster_data.data)
        data.edge_index = self._edge_index
        return data

    def _seeds(self) -> Clusters:
        return Clusters(self._clusters)

    def _batching(self) -> dict[str, Any]:
        batches = self.sampler if self.batch_sampler is None else self.batch_sampler
        occupied = int(self._clusters[-1]) + 1 if len(self._clusters) else 0
        checked = partial(checked_ids, self._order_argument, count=len(self.cluster_data))
        return {"batch_sampler": _Occupied(batches, checked, occupied)}

    def _convert(self, view: View, batch: Batch) -> Any:
        _order_edges(batch, sorted_by(batch.edge_index[self._major], batch.e_id))
        return view.slice(batch)[0]


class RandomNodeLoader(_SubgraphLoader):
    """`torch_geometric.loader.RandomNodeLoader`: the subgraphs of `num_parts` sets of nodes."""

    _shown = ("num_parts",)
    _takes_types = True

    def __init__(self, data: Any, num_parts: int, *, device: Any = None, **kwargs: Any) -> None:
        self.num_parts = as_int("num_parts", num_parts, 1)
        self._open(data, device)
        self._counts = {name: part.count for name, part in self._read().nodes.items()}
        self.num_nodes = sum(self._counts.values())
        if kwargs.get("batch_sampler") is None:
            kwargs["batch_size"] = max(-(-self.num_nodes // self.num_parts), 1)
        self._deal(self.num_nodes, kwargs)

    def _seeds(self) -> Any:
        ids = {name: torch.arange(count, device="cpu") for name, count in self._counts.items()}
        return ids.get(None, ids)

    def _convert(self, view: View, batch: Batch) -> Any:
        if not view.typed:
            _order_edges(batch, batch.e_id.argsort())
            return view.slice(batch)[0]
        for name in view.edges:
            batch.e_id[name], order = batch.e_id[name].sort()
            batch.edge_index[name] = batch.edge_index[name][:, order]
            batch.edata[name] = _rows_at(batch.edata[name], order)
        return view.slice(batch)[0]
