"""The names of `torch_geometric.loader` that we hand on, so that one import serves a script."""

from typing import Any

from .._base.notices import say_runs_in_python

#: These order, wrap or feed a loader, which may be one of ours.
_HELPERS = (
    *("AffinityMixin", "CachedLoader", "ClusterData", "DynamicBatchSampler"),
    *("ImbalancedSampler", "PrefetchLoader", "ZipLoader"),
)
#: These make batches themselves.
_LOADERS = (
    *("DataListLoader", "DenseDataLoader", "GraphSAINTSampler"),
    *("NeighborSampler", "RandomNodeSampler", "TemporalDataLoader"),
)


def pygs_own(name: str) -> Any:
    """PyG's class of that name, where we have none."""
    if name not in _HELPERS + _LOADERS:
        raise AttributeError(f"module 'graphloader.pyg' has no attribute {name!r}")
    import torch_geometric.loader

    if name in _LOADERS:
        say_runs_in_python(f"{name}, which is PyG's own,")
    return getattr(torch_geometric.loader, name)
