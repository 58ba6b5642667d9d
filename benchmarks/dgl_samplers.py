"""Times the DGL drop-in's other samplers beside DGL's, on a random graph with 100 features.

    scripts/benchmark sets

The two take turns, and each batch's features are read. It prints the median milliseconds of
processor time for a batch.
"""

import argparse
import pickle
import statistics
import tempfile
import time
import warnings
from itertools import islice
from pathlib import Path
from typing import Any

import dgl
import graphloader.dgl
import torch

CLUSTERS = 500
BATCHES_IN_A_TURN = 4


class InPython(dgl.dataloading.NeighborSampler):
    def sample_blocks(self, g: Any, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        return super().sample_blocks(g, seed_nodes, exclude_eids)


def cases(module: Any, graph: Any, clusters_file: str) -> dict[str, tuple[Any, int, int]]:
    """A sampler, the number of indices and the batch size."""
    count, on_blocks = graph.num_nodes(), {"prefetch_node_feats": ["x"]}
    clusters = module.ClusterGCNSampler(graph, CLUSTERS, clusters_file, prefetch_ndata=["x"])
    return {
        "ShaDow": (module.ShaDowKHopSampler([5, 10], **on_blocks), count, 512),
        "SAINT, nodes": (module.SAINTSampler("node", 10_000, prefetch_ndata=["x"]), 100, 1),
        "SAINT, walks": (module.SAINTSampler("walk", (3000, 2), prefetch_ndata=["x"]), 100, 1),
        "Cluster-GCN": (clusters, CLUSTERS, 20),
        "a sampler in Python": (InPython([5, 10], **on_blocks), count, 512),
    }


def turn(loader: Any) -> float:
    start = time.process_time()
    for batch in islice(loader, BATCHES_IN_A_TURN):
        part = batch if isinstance(batch, dgl.DGLGraph) else batch[-1]
        _ = (part[0] if isinstance(part, list) else part).srcdata["x"]
    return 1e3 * (time.process_time() - start) / BATCHES_IN_A_TURN


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=200_000)
    parser.add_argument("--degree", type=int, default=20)
    parser.add_argument("--turns", type=int, default=7)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)

    count, modules = args.nodes, (graphloader.dgl, dgl.dataloading)
    graph = dgl.graph(tuple(torch.randint(count, (2, count * args.degree))), num_nodes=count)
    graph.ndata["x"] = torch.rand(count, 100)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "clusters.pkl"
        offsets = torch.arange(CLUSTERS + 1) * count // CLUSTERS
        path.write_bytes(pickle.dumps((offsets, torch.randperm(count))))
        both = [cases(module, graph, str(path)) for module in modules]
    print(f"{'':22}{'drop-in':>9}{'DGL':>9}{'ratio':>7}")
    for name in both[0]:
        loaders = []
        for module, own in zip(modules, both, strict=True):
            sampler, indices, batch_size = own[name]
            options = {"batch_size": batch_size, "shuffle": True}
            loaders.append(module.DataLoader(graph, torch.arange(indices), sampler, **options))
        _warm_up, *turns = (list(map(turn, loaders)) for _ in range(1 + args.turns))
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        print(f"{name:22}{ours:9.1f}{theirs:9.1f}{theirs / ours:7.1f}")


if __name__ == "__main__":
    main()
