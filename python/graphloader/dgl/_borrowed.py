"""Names of `dgl.dataloading` that we pass on as they are, so that one import serves a script."""

from typing import Any

from .._base.notices import say_runs_in_python

_FOR_SAMPLERS = {
    "BlockSampler",
    "EdgePredictionSampler",
    "Sampler",
    "SpotTarget",
    "find_exclude_eids",
    *(f"set_{side}_lazy_features" for side in ("node", "edge", "src", "dst")),
}
_FOR_SMALL_GRAPHS = {"GraphCollator", "GraphDataLoader"}


def borrowed(name: str) -> Any:
    if name not in _FOR_SAMPLERS | _FOR_SMALL_GRAPHS:
        raise AttributeError(f"module 'graphloader.dgl' has no attribute {name!r}")
    from dgl import dataloading

    if name in _FOR_SMALL_GRAPHS:
        say_runs_in_python(f"DGL's {name}")
    return getattr(dataloading, name)
