"""DGL's loader and samplers. A `DGLGraph` gives DGL's blocks; a `Graph` needs no DGL."""

from . import negative_sampler
from ._loader import DataLoader, NodeDataLoader
from ._samplers import (
    LaborSampler,
    MultiLayerFullNeighborSampler,
    MultiLayerNeighborSampler,
    NeighborSampler,
    as_edge_prediction_sampler,
)
from ._source import EID, NID

__all__ = [
    "EID",
    "NID",
    "DataLoader",
    "LaborSampler",
    "MultiLayerFullNeighborSampler",
    "MultiLayerNeighborSampler",
    "NeighborSampler",
    "NodeDataLoader",
    "as_edge_prediction_sampler",
    "negative_sampler",
]
