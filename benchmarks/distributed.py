"""Times ranks on loopback, each on a core of its own, and counts a partition's memory and traffic.

python benchmarks/distributed.py FOLDER [--ranks 2] [--only replicated|partitioned]

The store and the shards are written to FOLDER/ranks, and are kept for the next run.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from functools import partial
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


def epoch_times(loader: Iterable[object] | None) -> list[float]:
    """The slowest rank's seconds by the clock, and on the processor."""
    dist.barrier()
    start, cpu_start = time.perf_counter(), time.process_time()
    for _ in loader or ():
        pass
    spent = time.perf_counter() - start, time.process_time() - cpu_start
    return [on_all_ranks(seconds, dist.ReduceOp.MAX) for seconds in spent]


def shards_of(args: argparse.Namespace) -> Path:
    return args.folder / f"ranks/shards-{args.ranks}"


def replicated(store: Path, seeds: np.ndarray, rounds: int) -> None:
    """Whole epochs in turn: by rank 0 alone, by all ranks, and to show what the machine allows, by
    processes that each load a share of the seeds and know nothing of each other.
    """
    graph, sampler = gl.open(store), gl.NeighborSampler(FANOUTS)
    options = {"shuffle": True, "seed": 0, "node_features": []}
    alone = gl.DataLoader(graph, seeds, sampler, **options) if dist.get_rank() == 0 else None
    shared = gl.DataLoader(graph, seeds, sampler, distributed=True, **options)
    share = seeds[dist.get_rank() :: dist.get_world_size()]
    loaders = alone, shared, gl.DataLoader(graph, share, sampler, **options)
    times = np.array([list(map(epoch_times, loaders)) for _ in range(rounds + 1)])[1:, :, 0]
    say(f"replicated, sampling an epoch: one rank {np.median(times[:, 0]):.2f} s")
    for column, label in (1, "all ranks"), (2, "unrelated processes"):
        least, median, most = np.quantile(times[:, 0] / times[:, column], [0, 0.5, 1])
        seconds = np.median(times[:, column])
        say(f"  {label}: {seconds:.2f} s, {median:.2f}x ({least:.2f} to {most:.2f})")


def in_memory(folder: Path) -> gl.Graph:
    graph = gl.Graph.from_csc(np.load(folder / "indptr.npy"), np.load(folder / "indices.npy"))
    graph.ndata["x"] = np.load(folder / "x.npy")
    return graph


class BareExchange:
    """Sends as many bytes through Gloo as a loader's steps do, and does nothing else."""

    def __init__(self, step_bytes: float, steps: int) -> None:
        ranks, self._steps = dist.get_world_size(), steps
        each = int(on_all_ranks(step_bytes, dist.ReduceOp.MAX)) // max(ranks - 1, 1)
        self._sizes = [each * (rank != dist.get_rank()) for rank in range(ranks)]
        self._boxes = torch.ones(2, sum(self._sizes), dtype=torch.uint8)

    def __iter__(self) -> Iterator[None]:
        for _ in range(self._steps):
            yield dist.all_to_all_single(*self._boxes, self._sizes, self._sizes)


def first_epoch(loader: gl.DataLoader) -> tuple[list[int], float, float]:
    """A checksum of each batch, the most memory that the epoch took, and a batch's own bytes."""
    before, sums, most = resident("RssAnon"), [], 0
    for batch in loader:
        tensors = batch.n_id, batch.edge_index, batch.e_id, *batch.ndata.values()
        sums.append(sum(int(tensor.view(torch.int32).sum(dtype=torch.int32)) for tensor in tensors))
        most = max(most, resident("RssAnon") - before)
    return sums, most, sum(tensor.nbytes for tensor in tensors)


def partitioned(args: argparse.Namespace, seeds: np.ndarray) -> None:
    """Each row times the same batches from the shards, and from a whole graph on every rank."""
    files, ranks, steps = resident("RssFile"), dist.get_world_size(), args.steps
    shard, timed = gl.open(shards_of(args)), ranks <= os.cpu_count()
    whole = in_memory(args.folder) if timed else None
    table = shard.num_nodes * shard.ndata["x"][0].nbytes
    make = partial(
        gl.DataLoader,
        seeds=seeds[: 1024 * steps * ranks],
        sampler=gl.NeighborSampler(FANOUTS),
        seed=0,
        distributed=True,
    )
    say(
        "| shards | MB received | exchanges | cache hits | MB of a batch | MB of buffers, with the "
        "cache | ms a step (CPU) | whole graph | ratio | Gloo alone | MB for a whole graph |"
    )
    say("|---" * 11 + "|")
    for label, features, cache in (
        ("sampling", [], 0),
        ("features, no cache", ["x"], 0),
        ("features, default cache", ["x"], None),
        ("features, a tenth of the table cached", ["x"], table // 10),
    ):
        before, placement = resident("RssAnon"), gl.Placement(remote_cache_bytes=cache)
        loader = make(shard, node_features=features, placement=placement)
        held = resident("RssAnon") - before
        (sums, buffers, size), stats = first_epoch(loader), loader.stats()
        received = stats["bytes_received"] / steps
        row = (
            f"| {label} | {received / MB:.1f} | {stats['exchanges'] / steps:.0f} | "
            f"{stats['cache_hit_rate'] or 0:.0%} | {size / MB:.0f} | {(held + buffers) / MB:.0f} |"
        )
        if whole is not None:
            peer = make(whole, node_features=features)
            same, buffers, _ = first_epoch(peer)
            assert sums == same, "the shards gave other batches than the whole graph"
            rivals = loader, peer, BareExchange(received, steps)
            times = [list(map(epoch_times, rivals)) for _ in range(args.turns)]
            (own, cpu), (other, other_cpu), (bare, bare_cpu) = np.median(times, 0) * 1000 / steps
            row += (
                f" {own:.0f} ({cpu:.0f}) | {other:.0f} ({other_cpu:.0f}) | {own / other:.1f} | "
                f"{bare:.0f} ({bare_cpu:.0f}) | {buffers / MB:.0f} |"
            )
            del peer, rivals
        say(row)
        del loader
    store = size_of(args.folder / "ranks/store")
    own = size_of(shards_of(args) / f"shard-{dist.get_rank()}")
    stored = on_all_ranks(own, dist.ReduceOp.MAX)
    mapped = on_all_ranks(resident("RssFile") - files, dist.ReduceOp.MAX)
    say(
        f"the largest shard has {stored / MB:.0f} MB, {stored / store:.1%} of the store's "
        f"{store / MB:.0f} MB; mapped and resident: {mapped / MB:.0f} MB, {mapped / store:.1%}"
    )


def run_rank(rank: int, args: argparse.Namespace, work: Path) -> None:
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[rank % len(cores)]])
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{work}/rendezvous", rank=rank, world_size=args.ranks)
    seeds = np.load(args.folder / "train.npy")
    if args.only != "replicated":
        partitioned(args, seeds)
    if args.only != "partitioned":
        replicated(args.folder / "ranks/store", seeds, args.rounds)
    dist.barrier()  # Torch 2.7 has hung when a group ended right after a reduction.
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="from workload.py")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--only", choices=["replicated", "partitioned"])
    parser.add_argument("--rounds", type=int, default=15, help="replicated epochs")
    parser.add_argument("--steps", type=int, default=12, help="partitioned steps")
    parser.add_argument("--turns", type=int, default=5, help="partitioned epochs")
    args = parser.parse_args()
    store = args.folder / "ranks/store"
    if not store.exists():
        store.parent.mkdir(exist_ok=True)
        in_memory(args.folder).save(store)
    if args.only != "replicated" and not shards_of(args).exists():
        start = time.perf_counter()
        gl.partition(gl.open(store), shards_of(args), args.ranks)
        print(f"partitioned in {time.perf_counter() - start:.1f} s", flush=True)
    with tempfile.TemporaryDirectory() as work:
        torch.multiprocessing.spawn(run_rank, (args, Path(work)), args.ranks)


if __name__ == "__main__":
    main()
