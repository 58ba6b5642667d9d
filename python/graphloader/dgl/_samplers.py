"""DGL's samplers. They hold settings, which the loader turns into a sampler of ours."""

from collections.abc import Mapping
from typing import Any

from .._base.inputs import INT32_MAX, as_int, check_switches
from .._loader.dropin import settings_repr
from .._sampling import samplers as native
from ._source import Source


def _checked_fanouts(fanouts: Any) -> list[Any]:
    if isinstance(fanouts, str | Mapping) or not hasattr(fanouts, "__iter__"):
        raise TypeError(f"fanouts is {fanouts!r}; give one for each layer, such as [10, 15]")

    def check(layer: int, fanout: Any) -> Any:
        if isinstance(fanout, Mapping):
            return {etype: check(layer, k) for etype, k in fanout.items()}
        return as_int(f"fanouts[{layer}]", fanout, -1, INT32_MAX)

    return [check(layer, fanout) for layer, fanout in enumerate(fanouts)]


class NeighborSampler:
    """`dgl.dataloading.NeighborSampler`. The last of `fanouts` is that of the seeds."""

    _labor = False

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
        if edge_dir != "in":
            raise ValueError(
                f"edge_dir is {edge_dir!r}, but a block carries messages towards the seeds; "
                "use 'in' on the reversed graph"
            )
        if prob is not None and mask is not None:
            raise ValueError("prob and mask are both given; multiply them, and give that as prob")
        self.fanouts, self.replace = _checked_fanouts(fanouts), replace
        self.prob = mask if prob is None else prob
        self.prefetch_node_feats = prefetch_node_feats or []
        self.prefetch_labels = prefetch_labels or []
        self.prefetch_edge_feats = prefetch_edge_feats or []

    def __repr__(self) -> str:
        return settings_repr(self, "fanouts", "prob", "replace")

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


MultiLayerNeighborSampler = NeighborSampler


class MultiLayerFullNeighborSampler(NeighborSampler):
    """`dgl.dataloading.MultiLayerFullNeighborSampler`: every neighbour, at each layer."""

    def __init__(self, num_layers: int, **kwargs: Any) -> None:
        super().__init__([-1] * as_int("num_layers", num_layers, 0, 2**16), **kwargs)


class LaborSampler(NeighborSampler):
    """`dgl.dataloading.LaborSampler`: the nodes of a layer prefer the same neighbours."""

    _labor = True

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
        for name, value, default in (
            ("importance_sampling", importance_sampling, 0),
            ("layer_dependency", layer_dependency, False),
            ("batch_dependency", batch_dependency, 1),
        ):
            if value != default:
                raise ValueError(f"{name} is {value!r}; only {default} is supported")
        prefetched = prefetch_node_feats, prefetch_labels, prefetch_edge_feats
        super().__init__(fanouts, edge_dir, prob, None, False, *prefetched)


def require_ours(argument: str, sampler: Any) -> None:
    if not isinstance(sampler, NeighborSampler):
        kind = f"{type(sampler).__module__}.{type(sampler).__name__}"
        raise TypeError(f"{argument} is a {kind}; give a sampler of graphloader.dgl")
    for method in ("sample", "sample_blocks"):
        if hasattr(sampler, method):
            raise TypeError(f"{argument} defines {method}, which would not be called; remove it")


class EdgePredictionSampler:
    """What `as_edge_prediction_sampler` returns."""

    def __init__(
        self,
        sampler: NeighborSampler,
        exclude: Any,
        reverse_eids: Any,
        reverse_etypes: Any,
        negative_sampler: Any,
        prefetch_labels: Any,
    ) -> None:
        require_ours("sampler", sampler)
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

    def __repr__(self) -> str:
        return settings_repr(self, "sampler", "negative_sampler")


def as_edge_prediction_sampler(
    sampler: NeighborSampler,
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
