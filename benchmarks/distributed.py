"""Times ranks on loopback, each on a core of its own, and counts a partition's memory and traffic.

python benchmarks/distributed.py FOLDER [--ranks 2] [--only replicated|partitioned]
"""

import argparse
import os
import tempfile
import time
from itertools import islice
from pathlib import Path

import graphloader as gl
import numpy as np
import torch
import torch.distributed as dist

FANOUTS = [15, 10, 5]
MB = 1e6


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())


def resident(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) << 10


def say(text: str) -> None:
    if dist.get_rank() == 0:
        print(text, flush=True)


def on_all_ranks(value: float, reduction: dist.ReduceOp) -> float:
    tensor = torch.tensor(float(value), dtype=torch.float64)
    dist.all_reduce(tensor, reduction)
    return float(tensor)


def epoch_seconds(loader: gl.DataLoader | None) -> float:
    dist.barrier()
    start = time.perf_counter()
    for _ in loader or ():
        pass
    return on_all_ranks(time.perf_counter() - start, dist.ReduceOp.MAX)


def replicated(work: Path, seeds: np.ndarray, rounds: int) -> None:
    """Whole epochs in turn: by rank 0 alone, by all ranks, and to show what the machine allows, by
    processes that each load a share of the seeds and know nothing of each other.
    """
    graph, sampler = gl.open(work / "store"), gl.NeighborSampler(FANOUTS)
    options = {"shuffle": True, "seed": 0, "node_features": []}
    alone = gl.DataLoader(graph, seeds, sampler, **options) if dist.get_rank() == 0 else None
    shared = gl.DataLoader(graph, seeds, sampler, distributed=True, **options)
    share = seeds[dist.get_rank() :: dist.get_world_size()]
    loaders = alone, shared, gl.DataLoader(graph, share, sampler, **options)
    times = np.array([list(map(epoch_seconds, loaders)) for _ in range(rounds + 1)])[1:]
    say(f"replicated, sampling an epoch: one rank {np.median(times[:, 0]):.2f} s")
    for column, label in (1, "all ranks"), (2, "unrelated processes"):
        least, median, most = np.quantile(times[:, 0] / times[:, column], [0, 0.5, 1])
        seconds = np.median(times[:, column])
        say(f"  {label}: {seconds:.2f} s, {median:.2f}x ({least:.2f} to {most:.2f})")


def partitioned(work: Path, seeds: np.ndarray, steps: int) -> None:
    files, own = resident("RssFile"), resident("RssAnon")
    shard, ranks = gl.open(work / "shards"), dist.get_world_size()
    table = shard.num_nodes * shard.ndata["x"][0].nbytes
    for label, features, cache in (
        ("sampling", [], 0),
        ("features, no cache", ["x"], 0),
        ("features, default cache", ["x"], None),
        ("features, a tenth of the table cached", ["x"], table // 10),
    ):
        loader = gl.DataLoader(
            shard,
            seeds[: 1024 * steps * ranks],
            gl.NeighborSampler(FANOUTS),
            seed=0,
            node_features=features,
            placement=gl.Placement(remote_cache_bytes=cache),
            distributed=True,
        )
        batch = next(islice(loader, steps - 1, None))
        sizes = f"{len(batch.n_id):,} nodes, {len(batch.e_id):,} edges"
        del batch
        seconds, stats = epoch_seconds(loader), loader.stats()
        say(
            f"partitioned, {label}: {1000 * seconds / steps:.0f} ms a step; a batch of {sizes} "
            f"receives {stats['bytes_received'] / stats['batches'] / MB:.1f} MB in "
            f"{stats['exchanges'] / stats['batches']:.0f} exchanges; "
            f"cache hits {stats['cache_hit_rate'] or 0:.1%}; "
            f"buffers and cache {(resident('RssAnon') - own) / MB:.0f} MB"
        )
        del loader
    whole = size_of(work / "store")
    stored = on_all_ranks(size_of(work / f"shards/shard-{dist.get_rank()}"), dist.ReduceOp.MAX)
    mapped = on_all_ranks(resident("RssFile") - files, dist.ReduceOp.MAX)
    say(
        f"the largest shard has {stored / MB:.0f} MB, {stored / whole:.1%} of the store's "
        f"{whole / MB:.0f} MB; mapped and resident: {mapped / MB:.0f} MB, {mapped / whole:.1%}"
    )


def run_rank(rank: int, args: argparse.Namespace, work: Path) -> None:
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[rank % len(cores)]])
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{work}/rendezvous", rank=rank, world_size=args.ranks)
    seeds = np.load(args.folder / "train.npy")
    if args.only != "replicated":
        partitioned(work, seeds, args.steps)
    if args.only != "partitioned":
        replicated(work, seeds, args.rounds)
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="from workload.py")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--only", choices=["replicated", "partitioned"])
    parser.add_argument("--rounds", type=int, default=15, help="replicated epochs")
    parser.add_argument("--steps", type=int, default=12, help="partitioned steps")
    args = parser.parse_args()
    indptr, indices, x = (
        np.load(args.folder / f"{name}.npy", mmap_mode="r") for name in ("indptr", "indices", "x")
    )
    with tempfile.TemporaryDirectory(dir=args.folder) as work:
        graph = gl.Graph.from_csc(indptr, indices)
        graph.ndata["x"] = x
        graph.save(f"{work}/store")
        if args.only != "replicated":
            start = time.perf_counter()
            gl.partition(graph, f"{work}/shards", args.ranks)
            print(f"partitioned in {time.perf_counter() - start:.1f} s", flush=True)
        del graph
        torch.multiprocessing.spawn(run_rank, (args, Path(work).resolve()), args.ranks)


if __name__ == "__main__":
    main()
