"""Times `graphloader.pyg.DataLoader` beside PyG's, on one core and in turns.

    scripts/benchmark small [--graphs 100000]

The graphs are generated, and sized like molecules: about 25 nodes with 9 integers each, about 54
edges with 3, and a label. Epochs are shuffled. It prints CPU seconds for the first epoch, in which
we pack, and the median of the later ones: for an InMemoryDataset, and for a list, whose every
tensor we check for edits at each epoch.
"""

import argparse
import copy
import statistics
import time
from typing import Any

import torch
from graphloader import pyg
from torch_geometric import loader
from torch_geometric.data import Data, InMemoryDataset


def molecules(count: int) -> list[Data]:
    torch.manual_seed(0)
    graphs = []
    for nodes in torch.randint(10, 41, (count,)).tolist():
        bonds = torch.randint(nodes, (2, nodes + 2))
        edge_index = torch.cat([bonds, bonds.flip(0)], 1)
        x, edge_attr = torch.randint(9, (nodes, 9)), torch.randint(4, (edge_index.size(1), 3))
        graphs.append(Data(x, edge_index, edge_attr, y=torch.rand(1, 1)))
    return graphs


def in_memory(graphs: list[Data]) -> InMemoryDataset:
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = InMemoryDataset.collate(graphs)
    return dataset


def epoch_seconds(batches: Any, nodes: int) -> float:
    start = time.process_time()
    seen = sum(len(batch.x) for batch in batches)
    seconds = time.process_time() - start
    assert seen == nodes
    return seconds


def compare(dataset: Any, nodes: int, batch_size: int, epochs: int) -> None:
    loaders = {
        name: module.DataLoader(copy.copy(dataset), batch_size, shuffle=True)
        for name, module in (("PyG", loader), ("graphloader", pyg))
    }
    seconds: dict[str, list[float]] = {name: [] for name in loaders}
    for _ in range(1 + epochs):
        for name, batches in loaders.items():
            seconds[name].append(epoch_seconds(batches, nodes))
    later = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    for name, times in seconds.items():
        print(
            f"{type(dataset).__name__:16}{name:12} first epoch {times[0]:7.3f} s, later "
            f"{later[name]:7.3f} s, {len(dataset) / later[name]:9,.0f} graphs/s, "
            f"{later['PyG'] / later[name]:5.1f}x"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--graphs", type=int, default=100_000)
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--epochs", type=int, default=3, help="after the first")
    args = parser.parse_args()

    torch.set_num_threads(1)
    graphs = molecules(args.graphs)
    nodes = sum(len(graph.x) for graph in graphs)
    print(f"{args.graphs:,} graphs, {nodes:,} nodes, batches of {args.batch_size}")
    for hold in in_memory, list:
        compare(hold(graphs), nodes, args.batch_size, args.epochs)


if __name__ == "__main__":
    main()
