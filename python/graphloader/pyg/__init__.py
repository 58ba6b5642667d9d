"""PyG's loaders, with its arguments and its batches, and faster ways to run its models.

They need `torch_geometric` when they are made or called.
"""

from ._forward import forward_seeds
from ._infer import infer
from ._layers import layers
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
    "forward_seeds",
    "infer",
    "layers",
]
