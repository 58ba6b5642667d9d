"""PyG's loaders, with its arguments and its batches, and faster ways to run its models.

They need `torch_geometric` when they are made or called. The other names of
`torch_geometric.loader` may be imported from here too, and are PyG's own.
"""

from ._forward import forward_seeds
from ._infer import infer
from ._layers import layers
from ._links import LinkLoader, LinkNeighborLoader
from ._nodes import HGTLoader, NeighborLoader, NodeLoader
from ._others import pygs_own as _pygs_own
from ._small import DataLoader
from ._subgraphs import (
    ClusterLoader,
    GraphSAINTEdgeSampler,
    GraphSAINTNodeSampler,
    GraphSAINTRandomWalkSampler,
    RandomNodeLoader,
    ShaDowKHopSampler,
)

__all__ = [
    "ClusterLoader",
    "DataLoader",
    "GraphSAINTEdgeSampler",
    "GraphSAINTNodeSampler",
    "GraphSAINTRandomWalkSampler",
    "HGTLoader",
    "LinkLoader",
    "LinkNeighborLoader",
    "NeighborLoader",
    "NodeLoader",
    "RandomNodeLoader",
    "ShaDowKHopSampler",
    "forward_seeds",
    "infer",
    "layers",
]

__getattr__ = _pygs_own
