"""Counts the bytes that ranks receive in an epoch, with and without own_seeds, after METIS.

python benchmarks/own_seeds.py SOURCE... [--ranks 2 4]

A source is a folder from workload.py, or a list of undirected edges, whose nodes are all seeds and
get 128 features. It needs pymetis. The counts do not depend on the machine.
"""

import argparse
import os
import tempfile
from itertools import product
from pathlib import Path

import graphloader as gl
import numpy as np
import pymetis
import torch
import torch.distributed as dist

MB = 1e6


def read(source: Path) -> tuple[gl.Graph, np.ndarray]:
    if source.is_dir():
        indptr, indices, x, seeds = (
            np.load(source / f"{name}.npy") for name in ("indptr", "indices", "x", "train")
        )
        graph = gl.Graph.from_csc(indptr, indices)
    else:
        src, dst = gl.read_edges(source).edges()
        graph = gl.Graph.from_edges(torch.cat([src, dst]), torch.cat([dst, src]))
        x, seeds = torch.ones(graph.num_nodes, 128), np.arange(graph.num_nodes)
    graph.ndata["x"] = x
    return graph, seeds


def metis(graph: gl.Graph, ranks: int) -> torch.Tensor:
    (src, dst), count = graph.edges(), graph.num_nodes
    pairs = (dst * count + src)[src != dst].unique()
    starts = torch.searchsorted(pairs, torch.arange(count + 1) * count)
    adjacency = pymetis.CSRAdjacency(starts.numpy(), (pairs % count).numpy())
    return torch.tensor(pymetis.part_graph(ranks, adjacency)[1])


def epoch(loader: gl.DataLoader, count: int) -> tuple[float, float]:
    """The bytes received, and the nodes, of a mean batch. Each seed must come once."""
    seen, nodes = torch.zeros(count, dtype=torch.int64), 0
    for batch in loader:
        seen[batch.input_id] += not batch.is_padding
        nodes += len(batch.n_id)
    totals = torch.tensor([loader.stats()["bytes_received"], nodes, len(loader)])
    dist.all_reduce(seen)
    dist.all_reduce(totals)
    assert (seen == 1).all()
    return tuple((totals[:2] / totals[2]).tolist())


def run_rank(rank: int, ranks: int, work: Path, seeds: np.ndarray, batch_size: int) -> None:
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{work}/rendezvous", rank=rank, world_size=ranks)
    shard = gl.open(work / "shards")
    for fanouts, cache in product(([10, 10], [15, 10, 5]), (0, None)):
        options = {"batch_size": batch_size, "shuffle": True, "seed": 0, "distributed": True}
        options["placement"] = gl.Placement(remote_cache_bytes=cache)
        sampler = gl.NeighborSampler(fanouts)
        (before, nodes), (after, fewer) = (
            epoch(gl.DataLoader(shard, seeds, sampler, own_seeds=own, **options), len(seeds))
            for own in (False, True)
        )
        if rank == 0:
            print(
                f"| {fanouts} | {'none' if cache == 0 else 'default'} | {before / MB:.2f} | "
                f"{after / MB:.2f} | {1 - after / before:.0%} | {nodes:,.0f}; {fewer:,.0f} |",
                flush=True,
            )
    dist.barrier()  # Torch 2.7 has hung when a group ended right after a reduction.
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--batch-size", type=int, default=1024)
    args = parser.parse_args()
    for source in args.sources:
        graph, seeds = read(source)
        for ranks in args.ranks:
            owners, (src, dst) = metis(graph, ranks), graph.edges()
            cut = (owners[src] != owners[dst]).float().mean()
            print(f"\n{source.name}, {ranks} ranks; METIS cuts {cut:.1%} of the edges\n")
            print("| fan-outs | cache | MB a batch | with own_seeds | saved | nodes of each |")
            print("|---|---|---|---|---|---|", flush=True)
            with tempfile.TemporaryDirectory() as work:
                gl.partition(graph, f"{work}/shards", ranks, assignment=owners)
                arguments = ranks, Path(work), seeds, args.batch_size
                torch.multiprocessing.spawn(run_rank, arguments, ranks)


if __name__ == "__main__":
    main()
