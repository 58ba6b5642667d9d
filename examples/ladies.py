"""Trains a GCN on batches from a sampler that is written in Python: LADIES, the layer-dependent
importance sampling of Zou et al. (2019).
"""

import argparse
from itertools import pairwise
from pathlib import Path

import graphloader as gl
import node_data
import torch
from torch import nn


class Ladies(gl.PythonSampler):
    """Each hop draws `size` nodes for the whole layer, and prefers those that count most in it."""

    def __init__(self, sizes: list[int]) -> None:
        self.sizes = sizes

    def sample(self, graph: gl.Graph, seeds: gl.Batch, key: int) -> gl.Batch:
        random = torch.Generator().manual_seed(key)
        n_id, blocks = seeds.n_id, []
        for size in self.sizes:
            neighbor, row, e_id = gl.pick(graph, n_id, -1, key=key)
            share = 1 / torch.bincount(row)[row]  # of each edge in its row's mean
            candidates, column = gl.relabel([], neighbor)
            chance = torch.zeros(len(candidates)).index_add(0, column, share**2)
            waits = torch.empty_like(chance).exponential_(generator=random) / chance
            drawn = waits.argsort().argsort() < size  # the first to arrive, so none twice
            kept = drawn[column].nonzero()[:, 0]
            row, weight = row[kept], share[kept] / chance[column[kept]]
            weight /= torch.zeros(len(n_id)).index_add(0, row, weight)[row]
            block = gl.Block(num_dst=len(n_id), e_id=e_id[kept], edata={"weight": weight})
            n_id, source = gl.relabel(n_id, neighbor[kept])
            block.num_src, block.edge_index = len(n_id), torch.stack([source, row])
            blocks.insert(0, block)
        return gl.Batch(n_id=n_id, blocks=blocks)


class Gcn(nn.Module):
    """Each layer maps a node's own features, and the weighted sum of its neighbours'."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(2 * a, b) for a, b in pairwise(widths))

    def forward(self, batch: gl.Batch) -> torch.Tensor:
        x = batch.ndata["x"].float()
        for depth, (linear, block) in enumerate(zip(self.layers, batch.blocks, strict=True)):
            x, weight = x.relu() if depth else x, block.edata["weight"]
            sums = nn.functional.embedding_bag(
                block.indices, x, block.indptr[:-1], mode="sum", per_sample_weights=weight
            )
            x = linear(torch.cat([x[: block.num_dst], sums], 1))
        return x


def labels_of(batch: gl.Batch) -> torch.Tensor:
    return batch.ndata["y"][: batch.batch_size].flatten().long()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="as for train_sage.py")
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()
    torch.manual_seed(0)
    graph = node_data.load(args.data)
    train, _, test = node_data.splits(graph)
    options = {"batch_size": 256, "num_workers": 1, "node_features": ["x", "y"]}
    loader = gl.DataLoader(graph, train, Ladies([2048, 2048]), shuffle=True, **options)

    model = Gcn([graph.ndata["x"].size(1), 64, int(graph.ndata["y"].max()) + 1])
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(args.epochs):
        for batch in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(batch), labels_of(batch)).backward()
            optimizer.step()

    whole = gl.DataLoader(graph, test, Ladies([graph.num_nodes] * 2), **options)
    with torch.no_grad():
        hits = torch.cat([model(batch).argmax(1) == labels_of(batch) for batch in whole])
    print(f"test accuracy: {hits.float().mean():.3f}")


if __name__ == "__main__":
    main()
