"""PyG's loaders, with its arguments and its batches. They need `torch_geometric` when made."""

from ._links import LinkNeighborLoader
from ._nodes import NeighborLoader
from ._subgraphs import (
    ClusterLoader,
    GraphSAINTEdgeSampler,
    GraphSAINTNodeSampler,
    GraphSAINTRandomWalkSampler,
    ShaDowKHopSampler,
)

__all__ = [
    "ClusterLoader",
    "GraphSAINTEdgeSampler",
    "GraphSAINTNodeSampler",
    "GraphSAINTRandomWalkSampler",
    "LinkNeighborLoader",
    "NeighborLoader",
    "ShaDowKHopSampler",
]
