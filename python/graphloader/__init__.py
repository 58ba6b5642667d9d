"""A fast, reproducible neighbour sampler and data loader for graph neural networks."""

from . import _core
from . import dgl as dgl
from . import pyg as pyg
from ._batch import Batch, Block
from ._distributed.partition import partition
from ._distributed.shard import Shard
from ._graph import Graph
from ._info import info
from ._links import Links
from ._loader import DataLoader
from ._opening import open_graph as open
from ._placement import Placement
from ._reading import join_nodes, read_edges, read_ogb
from ._rows import gather_rows, scatter_rows
from ._samplers import NeighborSampler, WalkSampler
from ._seeds import Nodes
from ._subgraphs import Clusters, Saint
from ._tables import borrow

__version__: str = _core.VERSION

__all__ = [
    "Batch",
    "Block",
    "Clusters",
    "DataLoader",
    "Graph",
    "Links",
    "NeighborSampler",
    "Nodes",
    "Placement",
    "Saint",
    "Shard",
    "WalkSampler",
    "borrow",
    "gather_rows",
    "info",
    "join_nodes",
    "open",
    "partition",
    "read_edges",
    "read_ogb",
    "scatter_rows",
]
