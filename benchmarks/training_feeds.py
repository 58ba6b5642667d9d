"""The loaders and the models that training.py times, each used as its manual advises."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import graphloader as gl
import numpy as np
import torch
from peers import BATCH_SIZE, FANOUT
from torch import nn

# Of 256, 1,024, 4,096 and 32,768, both peers' inference on products is fastest with this.
INFERENCE_BATCH = 1024


class Feed(NamedTuple):
    loader: Any
    model: nn.Module
    #: Takes a batch. Returns the seeds' outputs, their labels and the number of nodes.
    forward: Callable[[Any], tuple[torch.Tensor, torch.Tensor, int]]


class Neighborhood(NamedTuple):
    """All edges into the first `num_dst` of `nodes`, sorted by destination."""

    nodes: torch.Tensor
    src: torch.Tensor
    dst: torch.Tensor
    num_dst: int


class Workload:
    def __init__(self, folder: Path, hidden: int) -> None:
        names = "indptr", "indices", "x", "train"
        arrays = (torch.from_numpy(np.load(folder / f"{name}.npy")) for name in names)
        self.indptr, self.indices, self.x, self.train = arrays
        # The synthetic graph has no labels. Any 47 classes cost what those of ogbn-products do.
        self.y = torch.arange(len(self.x)) % 47
        if (folder / "y.npy").exists():
            self.y = torch.from_numpy(np.load(folder / "y.npy"))
        self.widths = [self.x.size(1), *[hidden] * (len(FANOUT) - 1), int(self.y.max()) + 1]

    def weights(self) -> list[tuple[torch.Tensor, torch.Tensor, torch.Tensor]]:
        """For each layer, the matrix of the neighbours, that of the node itself, and the bias."""
        random = np.random.default_rng(0)

        def draw(inputs: int, *shape: int) -> torch.Tensor:
            return torch.from_numpy(random.uniform(-1, 1, shape) / inputs**0.5).float()

        return [(draw(i, o, i), draw(i, o, i), draw(i, o)) for i, o in pairwise(self.widths)]

    @torch.no_grad()
    def _set(self, parameters: list[tuple[torch.Tensor, ...]]) -> None:
        for own, given in zip(parameters, self.weights(), strict=True):
            for parameter, value in zip(own, given, strict=True):
                parameter.copy_(value)

    @cached_property
    def graph(self) -> gl.Graph:
        graph = gl.Graph.from_csc(self.indptr, self.indices)
        graph.ndata["x"] = self.x
        return graph

    @cached_property
    def pyg_data(self) -> Any:
        from torch_geometric.data import Data

        edges = torch.stack([self.indices.long(), torch.repeat_interleave(self.indptr.diff())])
        return Data(x=self.x, y=self.y, edge_index=edges)

    def pyg_model(self) -> nn.Module:
        from torch_geometric.nn import GraphSAGE

        model = GraphSAGE(self.widths[0], self.widths[1], len(FANOUT), self.widths[-1])
        self._set([(c.lin_l.weight, c.lin_r.weight, c.lin_l.bias) for c in model.convs])
        return model

    def _pyg_loader(self, kind: Any, **options: Any) -> Any:
        settings = {"batch_size": BATCH_SIZE, "shuffle": True, "is_sorted": True}
        return kind(self.pyg_data, FANOUT, self.train, **settings, **options)

    @cached_property
    def _pygs_own_loader(self) -> Any:
        from torch_geometric.loader import NeighborLoader

        return self._pyg_loader(NeighborLoader)

    def _pyg_feed(self, name: str) -> Feed:
        from graphloader.pyg import NeighborLoader, forward_seeds

        model = self.pyg_model()

        def forward(batch: Any) -> Any:
            if name == "pyg":
                out = model(
                    batch.x,
                    batch.edge_index,
                    num_sampled_nodes_per_hop=batch.num_sampled_nodes,
                    num_sampled_edges_per_hop=batch.num_sampled_edges,
                )[: batch.batch_size]
            else:
                out = forward_seeds(model, batch)
            return out, batch.y[: batch.batch_size], len(batch.x)

        if name.startswith("pyg"):
            return Feed(self._pygs_own_loader, model, forward)
        options = {"aggregate": {"x": "mean"}} if name.endswith("fused") else {}
        return Feed(self._pyg_loader(NeighborLoader, **options), model, forward)

    @cached_property
    def dgl_graph(self) -> Any:
        import dgl

        csc = self.indptr.int(), self.indices, self.indices[:0]
        graph = dgl.graph(("csc", csc)).formats("csc")
        graph.ndata["x"], graph.ndata["y"] = self.x, self.y
        return graph

    def _dgl_feed(self, name: str) -> Feed:
        import dgl
        from dgl.nn import SAGEConv
        from graphloader import dgl as ours

        model = nn.ModuleList(SAGEConv(*pair, "mean") for pair in pairwise(self.widths))
        self._set([(c.fc_neigh.weight, c.fc_self.weight, c.fc_self.bias) for c in model])

        def forward(batch: Any) -> Any:
            nodes, _, blocks = batch
            x = blocks[0].srcdata["x"]
            for depth, (conv, block) in enumerate(zip(model, blocks, strict=True)):
                x = conv(block, x.relu() if depth else x)
            return x, blocks[-1].dstdata["y"], len(nodes)

        module = dgl.dataloading if name == "dgl" else ours
        sampler = module.NeighborSampler(
            FANOUT[::-1], prefetch_node_feats=["x"], prefetch_labels=["y"]
        )
        loader = module.DataLoader(
            self.dgl_graph, self.train.int(), sampler, batch_size=BATCH_SIZE, shuffle=True
        )
        return Feed(loader, model, forward)

    def feed(self, name: str) -> Feed:
        return self._dgl_feed(name) if name.endswith("dgl") else self._pyg_feed(name)

    @cached_property
    def _pygs_whole_loader(self) -> Any:
        from torch_geometric.data import Data
        from torch_geometric.loader import NeighborLoader

        data = Data(edge_index=self.pyg_data.edge_index, num_nodes=len(self.x))
        return NeighborLoader(data, [-1], batch_size=INFERENCE_BATCH, is_sorted=True)

    def neighborhoods(self, peer: str) -> Callable[[], Iterator[Neighborhood]]:
        """Makes a peer's loader of every node in order, and returns what starts a pass."""
        if peer == "pyg":
            loader = self._pygs_whole_loader
            return lambda: (Neighborhood(b.n_id, *b.edge_index, b.batch_size) for b in loader)
        from dgl.dataloading import DataLoader, NeighborSampler

        graph = self.dgl_graph
        loader = DataLoader(graph, graph.nodes(), NeighborSampler([-1]), batch_size=INFERENCE_BATCH)
        return lambda: (Neighborhood(n, *b.edges(), b.num_dst_nodes()) for n, _, (b,) in loader)
