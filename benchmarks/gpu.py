"""Times the GPU paths beside a sampler in plain torch operations, and beside our CPU path.

python benchmarks/gpu.py FOLDER
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import graphloader as gl
import numpy as np
import torch

FANOUTS = [15, 10, 5]
BATCH_SIZE = 1024
WARM_UP = 10


def torch_batches(
    indptr: torch.Tensor, indices: torch.Tensor, seeds: torch.Tensor, x: torch.Tensor | None
) -> Iterator[Any]:
    """Picks with replacement and numbers new nodes by id, both easier than what we do."""
    local = torch.full_like(indptr, -1)
    for nodes in seeds.split(BATCH_SIZE):
        local[nodes] = torch.arange(len(nodes), device=nodes.device)
        frontier, edges = nodes, []
        for fanout in FANOUTS:
            degree = indptr[frontier + 1] - indptr[frontier]
            rows = frontier.repeat_interleave(degree.clamp(max=fanout))
            first = indptr[rows]
            offset = torch.randint_like(rows, 2**40) % (indptr[rows + 1] - first)
            picked = indices[first + offset].long()
            frontier = picked[local[picked] < 0].unique()
            local[frontier] = torch.arange(len(frontier), device=nodes.device) + len(nodes)
            nodes = torch.cat([nodes, frontier])
            edges.append(torch.stack([local[picked], local[rows], first + offset]))
        local[nodes] = -1
        yield nodes, torch.cat(edges, 1), None if x is None else x[nodes]


def seconds_each(items: Iterable[Any], device: str) -> float:
    def now() -> float:
        if device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()

    iterator = iter(items)
    for _ in islice(iterator, WARM_UP):
        pass
    start = now()
    count = sum(1 for _ in iterator)
    return (now() - start) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="written by workload.py")
    parser.add_argument("--device", default="cuda", help="'cpu' only tries the script out")
    args = parser.parse_args()
    device = args.device
    indptr, indices, train, x = (
        torch.from_numpy(np.load(args.folder / f"{name}.npy"))
        for name in ("indptr", "indices", "train", "x")
    )
    graph = gl.Graph.from_csc(indptr, indices)
    graph.ndata["x"] = x
    print("the CPU" if device == "cpu" else torch.cuda.get_device_name(device))

    def ours(title: str, **options: Any) -> dict[str, Any]:
        settings = {"device": device, "batch_size": BATCH_SIZE, "shuffle": True} | options
        loader = gl.DataLoader(graph, train, gl.NeighborSampler(FANOUTS), **settings)
        milliseconds = 1e3 * seconds_each(loader, device)
        stats = loader.stats()
        stages = {
            k: round(1e3 * v / stats["batches"], 3) for k, v in stats["stage_seconds"].items()
        }
        print(f"{title}: {milliseconds:.3f} ms a batch; stages {stages}")
        return stats

    for title, table, names in (("sampling", None, []), ("resident features", x, ["x"])):
        on_gpu = [t if t is None else t.to(device) for t in (indptr, indices, train, table)]
        baseline = 1e3 * seconds_each(torch_batches(*on_gpu), device)
        print(f"{title}, plain torch: {baseline:.3f} ms a batch")
        ours(f"{title}, one CPU worker", device="cpu", num_workers=1, node_features=names)
        for workers in (0, 1, 2, 4):
            ours(f"{title}, {workers} workers", num_workers=workers, node_features=names)

    source = x if device == "cpu" else x.pin_memory()
    copies = (source.to(device, non_blocking=True, copy=True) for _ in range(2 * WARM_UP))
    copy_rate = source.nbytes / seconds_each(copies, device)
    stats = ours("pinned features", placement=gl.Placement(features="pinned"))
    rate = stats["bytes_moved"] / stats["stage_seconds"]["gather"]
    print(f"pinned gather: {rate / 1e9:.1f} GB/s, {rate / copy_rate:.0%} of a copy to the GPU")
    for fill in ("degree", "presample"):
        cached = gl.Placement(features="pinned", cache_bytes=x.nbytes // 5, cache_fill=fill)
        stats = ours(f"a fifth cached by {fill}", placement=cached, num_workers=2)
        print(f"hit rate: {stats['cache_hit_rate']}")
    ours("all pinned", placement=gl.Placement(topology="pinned", features="pinned"), num_workers=2)
    ours("all on the host", placement=gl.Placement(features="host"), num_workers=8)


if __name__ == "__main__":
    main()
