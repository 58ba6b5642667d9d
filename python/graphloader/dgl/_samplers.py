"""DGL's samplers of neighbourhoods. The loader turns their settings into a sampler of ours."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch

from .._base.inputs import INT32_MAX, as_int, check_switches, choose
from .._graph.graph import Graph
from .._sampling import samplers as native
from .._sampling.sampler import Sampler
from ._mirrors import Mirror
from ._source import Source

_TURNS = {"in": False, "out": True}
_PREFETCH = ("prefetch_node_feats", "prefetch_labels", "prefetch_edge_feats")
_LABOR_DEFAULTS = {"importance_sampling": 0, "layer_dependency": False, "batch_dependency": 1}


def _checked_fanouts(fanouts: Any) -> list[Any]:
    if isinstance(fanouts, str | Mapping) or not hasattr(fanouts, "__iter__"):
        raise TypeError(f"fanouts is {fanouts!r}; give one for each layer, such as [10, 15]")

    def check(layer: int, fanout: Any) -> Any:
        if isinstance(fanout, Mapping):
            return {etype: check(layer, k) for etype, k in fanout.items()}
        return as_int(f"fanouts[{layer}]", fanout, -1, INT32_MAX)

    return [check(layer, fanout) for layer, fanout in enumerate(fanouts)]


class HopSampler(Mirror):
    """Every node that was reached picks afresh at each hop."""

    fanouts: Any
    prob: str | None
    replace: bool
    edge_dir = "in"
    output_device: Any = None
    _labor = False
    _SHOWN = ("fanouts", "prob", "replace")

    @property
    def _turns(self) -> bool:
        """Out-edges are sampled as the in-edges of the reversed graph."""
        return choose("edge_dir", self.edge_dir, _TURNS)

    def _native(self, source: Source) -> native.NeighborSampler:
        kinds = source.types.edges
        hops = []
        for fanout in reversed(_checked_fanouts(self.fanouts)):
            by_name = fanout if isinstance(fanout, Mapping) else dict.fromkeys(kinds.names, fanout)
            hops.append(kinds.split("fanouts", by_name))
            if len(hops[-1]) != len(kinds):
                raise ValueError(f"fanouts holds {fanout}; give each of the types {kinds.names}")
        by_type = {number: [hop[number] for hop in hops] for number in range(len(kinds))}
        return native.NeighborSampler(
            source.for_graph(kinds, by_type),
            replace=self.replace,
            weight=self.prob,
            blocks=True,
            labor=self._labor,
        )


class NeighborSampler(HopSampler):
    """`dgl.dataloading.NeighborSampler`. The last of `fanouts` is that of the seeds."""

    _PATH = "NeighborSampler"
    _SETTINGS: ClassVar[tuple[str, ...]] = ("fanouts", "edge_dir", "prob", "replace", *_PREFETCH)
    _METHODS = ("sample", "sample_blocks", "assign_lazy_features")

    def __init__(
        self,
        fanouts: Any,
        edge_dir: str = "in",
        prob: str | None = None,
        mask: str | None = None,
        replace: bool = False,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
        fused: bool = True,
    ) -> None:
        check_switches(replace=replace, fused=fused)
        choose("edge_dir", edge_dir, _TURNS)
        if prob is not None and mask is not None:
            raise ValueError("prob and mask are both given; multiply them, and give that as prob")
        self.fanouts, self.replace = _checked_fanouts(fanouts), replace
        self.prob = mask if prob is None else prob
        self.edge_dir, self.output_device = edge_dir, output_device
        self.prefetch_node_feats = prefetch_node_feats or []
        self.prefetch_labels = prefetch_labels or []
        self.prefetch_edge_feats = prefetch_edge_feats or []

    def sample(self, g: Any, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        """`sample_blocks`, with the features to prefetch marked for a loader."""
        result = self.sample_blocks(g, seed_nodes, exclude_eids=exclude_eids)
        return self.assign_lazy_features(result)

    def sample_blocks(self, g: Any, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        """(input_nodes, output_nodes, blocks) of a `DGLGraph`, sampled by DGL's code."""
        if self._turns:
            raise ValueError(
                "edge_dir is 'out', for which DGL's code makes no sound blocks; "
                "use 'in' on dgl.reverse(g, copy_edata=True)"
            )
        return self._sampling(g).sample_blocks(g, seed_nodes, exclude_eids)

    def assign_lazy_features(self, result: Any) -> Any:
        """Marks the features to prefetch in what `sample_blocks` gave."""
        from dgl.dataloading import BlockSampler

        marker = BlockSampler(*(getattr(self, name) for name in _PREFETCH))
        return marker.assign_lazy_features(result)

    def _sampling(self, graph: Any) -> Any:
        return self._in_dgl(graph, fused=False)  # A fused one would map all nodes at each call.


MultiLayerNeighborSampler = NeighborSampler


class MultiLayerFullNeighborSampler(NeighborSampler):
    """`dgl.dataloading.MultiLayerFullNeighborSampler`: every neighbour, at each layer."""

    def __init__(self, num_layers: int, **kwargs: Any) -> None:
        super().__init__([-1] * as_int("num_layers", num_layers, 0, 2**16), **kwargs)


class LaborSampler(NeighborSampler):
    """`dgl.dataloading.LaborSampler`: the nodes of a layer prefer the same neighbours."""

    importance_sampling, layer_dependency, batch_dependency = _LABOR_DEFAULTS.values()

    _PATH = "LaborSampler"
    _SETTINGS = ("fanouts", "edge_dir", "prob", *_LABOR_DEFAULTS, *_PREFETCH)
    _labor = True
    #: DGL's sampler, which counts the batches that depend on each other.
    _kept: Any = None

    def __init__(
        self,
        fanouts: Any,
        edge_dir: str = "in",
        prob: str | None = None,
        importance_sampling: int = 0,
        layer_dependency: bool = False,
        batch_dependency: int = 1,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
    ) -> None:
        check_switches(layer_dependency=layer_dependency)
        prefetched = prefetch_node_feats, prefetch_labels, prefetch_edge_feats
        super().__init__(fanouts, edge_dir, prob, None, False, *prefetched, output_device)
        self.importance_sampling = as_int("importance_sampling", importance_sampling, -1)
        self.layer_dependency = layer_dependency
        self.batch_dependency = as_int("batch_dependency", batch_dependency, -1)

    @classmethod
    def _from_dgl(cls, theirs: Any) -> "LaborSampler":
        kept = {name: getattr(theirs, name) for name in cls._SETTINGS if name != "batch_dependency"}
        return cls(**kept, batch_dependency=int(theirs.cnt[1]))

    def _python_setting(self, graph: Any) -> str | None:
        for name, default in _LABOR_DEFAULTS.items():
            if (value := getattr(self, name)) != default:
                return f"{name}={value!r}"
        if self.prob is None or isinstance(graph, Graph):
            return None
        tables = (graph.edges[etype].data.get(self.prob) for etype in graph.canonical_etypes)
        weighs = any(table is not None and table.dtype != torch.bool for table in tables)
        return f"prob={self.prob!r}" if weighs else None

    def _sampling(self, graph: Any) -> Any:
        self._kept = self._kept or self._in_dgl(graph)
        self._kept.fanouts, self._kept.prob = self.fanouts, self.prob
        return self._kept


class ShaDowKHopSampler(HopSampler):
    """`dgl.dataloading.ShaDowKHopSampler`: all edges between the nodes that a batch reaches."""

    _PATH = "ShaDowKHopSampler"
    _SETTINGS = ("fanouts", "replace", "prob", "prefetch_node_feats", "prefetch_edge_feats")

    def __init__(
        self,
        fanouts: Any,
        replace: bool = False,
        prob: str | None = None,
        prefetch_node_feats: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
    ) -> None:
        check_switches(replace=replace)
        self.fanouts, self.replace, self.prob = _checked_fanouts(fanouts), replace, prob
        self.prefetch_node_feats = prefetch_node_feats or []
        self.prefetch_edge_feats = prefetch_edge_feats or []
        self.output_device = output_device

    def sample(self, g: Any, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        """(input_nodes, output_nodes, subgraph) of a `DGLGraph`, sampled by DGL's code."""
        return self._in_dgl(g).sample(g, seed_nodes, exclude_eids)


def require_sampler(argument: str, sampler: Any) -> None:
    if isinstance(sampler, Sampler):
        raise TypeError(
            f"{argument} is a {type(sampler).__name__} for gl.DataLoader; use that loader, or give "
            "a sampler of graphloader.dgl"
        )
    if isinstance(sampler, type) or not callable(getattr(sampler, "sample", None)):
        raise TypeError(f"{argument} is {sampler!r:.60}; give an object with sample(g, indices)")


class EdgePredictionSampler(Mirror):
    """What `as_edge_prediction_sampler` returns."""

    _PATH = "EdgePredictionSampler"
    _SETTINGS = (
        *("sampler", "exclude", "reverse_eids", "reverse_etypes"),
        *("negative_sampler", "prefetch_labels"),
    )
    _METHODS = ("sample", "assign_lazy_features", "_build_neg_graph")
    _SHOWN = ("sampler", "negative_sampler")

    def __init__(
        self,
        sampler: Any,
        exclude: Any,
        reverse_eids: Any,
        reverse_etypes: Any,
        negative_sampler: Any,
        prefetch_labels: Any,
    ) -> None:
        require_sampler("sampler", sampler)
        needs = {"self": True, "reverse_id": reverse_eids, "reverse_types": reverse_etypes}
        if isinstance(exclude, str):
            if exclude not in needs:
                raise ValueError(f"exclude is {exclude!r}; use a function, or one of {list(needs)}")
            if needs[exclude] is None:
                missing = "reverse_eids" if exclude == "reverse_id" else "reverse_etypes"
                raise ValueError(f"exclude is {exclude!r}, but {missing} is None; give it")
        self.sampler, self.exclude, self.negative_sampler = sampler, exclude, negative_sampler
        self.reverse_eids, self.reverse_etypes = reverse_eids, reverse_etypes
        self.prefetch_labels = prefetch_labels or []

    def sample(self, g: Any, seed_edges: Any) -> Any:
        """One batch of a `DGLGraph`, put together by DGL's code."""
        return self._in_dgl(g).sample(g, seed_edges)


def as_edge_prediction_sampler(
    sampler: Any,
    exclude: Any = None,
    reverse_eids: Any = None,
    reverse_etypes: Any = None,
    negative_sampler: Any = None,
    prefetch_labels: Any = None,
) -> EdgePredictionSampler:
    """Makes a loader take edge ids, and yield (input_nodes, pairs, [negatives], blocks)."""
    return EdgePredictionSampler(
        sampler, exclude, reverse_eids, reverse_etypes, negative_sampler, prefetch_labels
    )
