"""DGL's loader and samplers. A `DGLGraph` gives DGL's blocks; a `Graph` needs no DGL."""

from . import negative_sampler
from ._borrowed import borrowed as __getattr__  # noqa: F401
from ._loader import DataLoader, NodeDataLoader
from ._node_sets import ClusterGCNSampler, SAINTSampler
from ._samplers import (
    LaborSampler,
    MultiLayerFullNeighborSampler,
    MultiLayerNeighborSampler,
    NeighborSampler,
    ShaDowKHopSampler,
    as_edge_prediction_sampler,
)
from ._source import EID, NID

__all__ = [
    "EID",
    "NID",
    "ClusterGCNSampler",
    "DataLoader",
    "LaborSampler",
    "MultiLayerFullNeighborSampler",
    "MultiLayerNeighborSampler",
    "NeighborSampler",
    "NodeDataLoader",
    "SAINTSampler",
    "ShaDowKHopSampler",
    "as_edge_prediction_sampler",
    "negative_sampler",
]
