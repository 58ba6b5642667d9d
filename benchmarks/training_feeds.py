"""The loaders that training.py times, each giving a model the same three things.

A feed's `train()` and `infer(table)` yield, for each batch, the global ids of its nodes with the
seeds first, their features, and a Hop for each layer, the outermost first.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from peers import BATCH_SIZE, FANOUT


class Hop(NamedTuple):
    """Edges sorted by destination. The destinations are the first `num_dst` sources."""

    src: torch.Tensor
    dst: torch.Tensor
    num_dst: int


class Workload(NamedTuple):
    indptr: torch.Tensor
    indices: torch.Tensor
    x: torch.Tensor
    train: torch.Tensor


Batches = Iterator[tuple[torch.Tensor, torch.Tensor, list[Hop]]]


def trimmed(batch: Any) -> list[Hop]:
    """Gives each layer only the nodes and edges that reach a seed, as PyG's trim_to_layer does."""
    nodes, edges = accumulate(batch.num_sampled_nodes), accumulate(batch.num_sampled_edges)
    return [Hop(*batch.edge_index[:, :e], n) for n, e in zip(nodes, edges, strict=False)][::-1]


class Peer(ABC):
    """Gathers features by `index_select` alone, without the peers' bookkeeping round it."""

    x: torch.Tensor
    sampled: Any
    whole: Any

    @abstractmethod
    def _batches(self, loader: Any, table: torch.Tensor) -> Batches: ...

    def train(self) -> Batches:
        return self._batches(self.sampled, self.x)

    def infer(self, table: torch.Tensor) -> Batches:
        return self._batches(self.whole, table)


class Pyg(Peer):
    def __init__(self, work: Workload, inference_batch: int) -> None:
        from torch_geometric.data import Data
        from torch_geometric.loader import NeighborLoader

        edges = torch.stack([work.indices.long(), torch.repeat_interleave(work.indptr.diff())])
        data = Data(edge_index=edges, num_nodes=len(work.x))
        self.x = work.x
        self.sampled = NeighborLoader(
            data, FANOUT, work.train, batch_size=BATCH_SIZE, shuffle=True, is_sorted=True
        )
        self.whole = NeighborLoader(data, [-1], batch_size=inference_batch, is_sorted=True)

    def _batches(self, loader: Any, table: torch.Tensor) -> Batches:
        for batch in loader:
            yield batch.n_id, table.index_select(0, batch.n_id), trimmed(batch)


class Dgl(Peer):
    def __init__(self, work: Workload, inference_batch: int) -> None:
        import dgl
        from dgl.dataloading import DataLoader, NeighborSampler

        csc = work.indptr.int(), work.indices, work.indices[:0]
        graph = dgl.graph(("csc", csc)).formats("csc")
        self.x = work.x
        self.sampled = DataLoader(
            graph,
            work.train.int(),
            NeighborSampler(FANOUT[::-1]),
            batch_size=BATCH_SIZE,
            shuffle=True,
        )
        self.whole = DataLoader(
            graph, graph.nodes(), NeighborSampler([-1]), batch_size=inference_batch
        )

    def _batches(self, loader: Any, table: torch.Tensor) -> Batches:
        for nodes, _, blocks in loader:
            hops = [Hop(*block.edges(), block.num_dst_nodes()) for block in blocks]
            yield nodes, table.index_select(0, nodes), hops


class Graphloader:
    def __init__(self, work: Workload, inference_batch: int, blocks: bool = False) -> None:
        import graphloader as gl

        self.graph = gl.Graph.from_csc(work.indptr, work.indices)
        self.graph.ndata["x"] = work.x
        self.x = self.graph.ndata["x"]
        self.sampled = gl.DataLoader(
            self.graph,
            work.train,
            gl.NeighborSampler(FANOUT, blocks=blocks),
            batch_size=BATCH_SIZE,
            shuffle=True,
            node_features=["x"],
        )
        self.whole = partial(
            gl.DataLoader,
            self.graph,
            range(len(work.x)),
            gl.NeighborSampler([-1], blocks=blocks),
            batch_size=inference_batch,
        )

    def _batches(self, loader: Any, name: str) -> Batches:
        for batch in loader:
            if batch.blocks is None:
                hops = trimmed(batch)
            else:
                hops = [Hop(*block.edge_index, block.num_dst) for block in batch.blocks]
            yield batch.n_id, batch.ndata[name], hops

    def train(self) -> Batches:
        return self._batches(self.sampled, "x")

    def infer(self, table: torch.Tensor) -> Batches:
        name = "x" if table is self.x else "hidden"
        if name == "hidden":
            self.graph.ndata[name] = table  # In a generator, so this copy is the loader's time.
        yield from self._batches(self.whole(node_features=[name]), name)


FEEDS = {
    "pyg": Pyg,
    "dgl": Dgl,
    "graphloader": Graphloader,
    "graphloader-blocks": partial(Graphloader, blocks=True),
}
