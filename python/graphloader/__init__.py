"""A fast, reproducible neighbour sampler and data loader for graph neural networks."""

from . import _core, _released
from . import dgl as dgl
from . import pyg as pyg
from ._base.info import info
from ._base.ragged import Ragged
from ._building.placement import Placement
from ._building.steps import pick, relabel
from ._building.time_batches import TimeBatches
from ._distributed.partition import partition
from ._distributed.shard import Shard
from ._graph.graph import Graph
from ._graph.rows import gather_rows, scatter_rows
from ._graph.tables import borrow
from ._io.indexing import build_index
from ._io.opening import open_graph as open
from ._io.reading import join_nodes, read_edges, read_ogb
from ._io.relational.reading import read_tables
from ._io.relational.table import Table
from ._loader.loader import DataLoader
from ._sampling.batch import Batch
from ._sampling.custom import PythonSampler
from ._sampling.history import HistorySampler
from ._sampling.history_hop import HistoryHop
from ._sampling.importance import ImportanceSampler
from ._sampling.layers import Block
from ._sampling.links import Links
from ._sampling.negatives import HardNegatives
from ._sampling.samplers import NeighborSampler, WalkSampler
from ._sampling.seeds import Nodes
from ._sampling.subgraphs import Clusters, Saint

_released.install()

__version__: str = _core.VERSION

__all__ = [
    "Batch",
    "Block",
    "Clusters",
    "DataLoader",
    "Graph",
    "HardNegatives",
    "HistoryHop",
    "HistorySampler",
    "ImportanceSampler",
    "Links",
    "NeighborSampler",
    "Nodes",
    "Placement",
    "PythonSampler",
    "Ragged",
    "Saint",
    "Shard",
    "Table",
    "TimeBatches",
    "WalkSampler",
    "borrow",
    "build_index",
    "gather_rows",
    "info",
    "join_nodes",
    "open",
    "partition",
    "pick",
    "read_edges",
    "read_ogb",
    "read_tables",
    "relabel",
    "scatter_rows",
]
