"""Times a drop-in beside the native loader and the peer, in one process and in turns.

    python benchmarks/dropins.py {pyg,dgl} products FOLDER
    python benchmarks/dropins.py {pyg,dgl} cora cora.npz

Run it with the interpreter that holds the peer. FOLDER has the products workload's .npy files.
Each batch's features and labels are read. It prints the median milliseconds for a batch.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import graphloader as gl
import numpy as np
import torch

#: The number of nodes in each batch, without end.
Sizes = Iterator[int]


@dataclass
class Workload:
    edge_index: torch.Tensor
    x: torch.Tensor
    y: torch.Tensor
    seeds: torch.Tensor
    fanouts: list[int]
    batch_size: int
    batches_in_a_turn: int


def products(folder: Path) -> Workload:
    indptr, indices, x, seeds = (
        torch.from_numpy(np.load(folder / f"{name}.npy"))
        for name in ("indptr", "indices", "x", "train")
    )
    edge_index = torch.stack([indices.long(), torch.repeat_interleave(indptr.diff())])
    return Workload(edge_index, x, torch.arange(len(x)) % 47, seeds.long(), [15, 10, 5], 1024, 4)


def cora(path: Path) -> Workload:
    import scipy.sparse

    file = np.load(path)
    adjacency, x = (
        scipy.sparse.csr_matrix(
            tuple(file[f"{name}_{part}"] for part in ("data", "indices", "indptr")),
            file[f"{name}_shape"],
        )
        for name in ("adj", "attr")
    )
    edge_index = torch.from_numpy(np.stack((adjacency + adjacency.T).nonzero())).long()
    x, y = torch.from_numpy(x.toarray()), torch.from_numpy(file["labels"]).long()
    return Workload(edge_index, x, y, torch.arange(len(x)), [10, 10], 32, 2 * 85)


def endless(loader: Iterable[Any], read: Callable[[Any], tuple[Any, Any]]) -> Sizes:
    while True:
        for batch in loader:
            yield len(read(batch)[0])


def native(work: Workload, blocks: bool) -> Sizes:
    graph = gl.Graph.from_edges(*work.edge_index, num_nodes=len(work.x))
    graph.ndata.update(x=work.x, y=work.y)
    sampler = gl.NeighborSampler(work.fanouts, blocks=blocks)
    loader = gl.DataLoader(graph, work.seeds, sampler, batch_size=work.batch_size, shuffle=True)
    return endless(loader, lambda batch: (batch.ndata["x"], batch.ndata["y"]))


def pyg_loaders(work: Workload, with_peer: bool) -> dict[str, Sizes]:
    from torch_geometric import loader as peer
    from torch_geometric.data import Data

    def run(module: Any) -> Sizes:
        data = Data(x=work.x, y=work.y, edge_index=work.edge_index)
        loader = module.NeighborLoader(
            data, work.fanouts, work.seeds, batch_size=work.batch_size, shuffle=True
        )
        return endless(loader, lambda batch: (batch.x, batch.y))

    loaders = {"native": native(work, blocks=False), "drop-in": run(gl.pyg)}
    return loaders | ({"peer": run(peer)} if with_peer else {})


def dgl_loaders(work: Workload, with_peer: bool) -> dict[str, Sizes]:
    import dgl

    graph = dgl.graph(tuple(work.edge_index), num_nodes=len(work.x))
    graph.ndata.update(x=work.x, y=work.y)

    def run(module: Any, prefetch: bool = True) -> Sizes:
        names = {"prefetch_node_feats": ["x"], "prefetch_labels": ["y"]} if prefetch else {}
        sampler = module.NeighborSampler(work.fanouts[::-1], **names)
        loader = module.DataLoader(
            graph, work.seeds, sampler, batch_size=work.batch_size, shuffle=True
        )
        return endless(loader, lambda item: (item[2][0].srcdata["x"], item[2][-1].dstdata["y"]))

    loaders = {
        "native": native(work, blocks=True),
        "drop-in": run(gl.dgl),
        "drop-in, no prefetch": run(gl.dgl, prefetch=False),
    }
    if with_peer:
        loaders["peer"] = run(dgl.dataloading)
        loaders["peer, no prefetch"] = run(dgl.dataloading, prefetch=False)
    return loaders


def main() -> None:
    peers = {"pyg": pyg_loaders, "dgl": dgl_loaders}
    workloads = {"products": products, "cora": cora}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("workload", choices=workloads)
    parser.add_argument("path", type=Path)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--width", type=int, help="keep only this many features")
    parser.add_argument("--without-peer", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)

    work = workloads[args.workload](args.path)
    work.x = work.x[:, : args.width].contiguous()
    loaders = peers[args.peer](work, not args.without_peer)
    times: dict[str, list[float]] = {name: [] for name in loaders}
    sizes: dict[str, list[int]] = {name: [] for name in loaders}
    for _ in range(1 + args.turns):
        for name, batches in loaders.items():
            start = time.perf_counter()
            sizes[name] += islice(batches, work.batches_in_a_turn)
            times[name].append(1e3 * (time.perf_counter() - start) / work.batches_in_a_turn)
    for name, (_warm_up, *turns) in times.items():
        print(
            f"{name:22}{statistics.median(turns):9.3f} ms ({min(turns):.3f} to {max(turns):.3f})"
            f"{statistics.mean(sizes[name]):10.0f} nodes"
        )


if __name__ == "__main__":
    main()
