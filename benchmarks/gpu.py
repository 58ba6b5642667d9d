"""Times the GPU paths beside a sampler in plain torch operations, and beside our CPU path.

python benchmarks/gpu.py FOLDER

A figure is the median of three whole epochs, after one that warms up. The lines that begin with
"target" hold the figures against those that we aim for on one H100, with `products`.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import graphloader as gl
import numpy as np
import torch

FANOUTS = [15, 10, 5]
BATCH_SIZE = 1024
EPOCHS = 3
# By the tables gathered: a title, and milliseconds a batch.
TARGETS = {(): ("sampling", 0.25), ("x",): ("resident features", 0.4)}
TARGET_SHARE_OF_COPY = 0.8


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


class Bench:
    def __init__(self, folder: Path, device: str, batches: int | None) -> None:
        self.device = device
        self.indptr, self.indices, train, self.x = (
            torch.from_numpy(np.load(folder / f"{name}.npy"))
            for name in ("indptr", "indices", "train", "x")
        )
        self.train = train[: (batches or len(train) // BATCH_SIZE) * BATCH_SIZE]
        self.graph = gl.Graph.from_csc(self.indptr, self.indices)
        self.graph.ndata["x"] = self.x

    def now(self) -> float:
        if self.device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()

    def milliseconds_each(self, epoch: Callable[[], Iterable[Any]]) -> float:
        times = []
        for _ in range(1 + EPOCHS):
            start = self.now()
            count = sum(1 for _ in epoch())
            times.append((self.now() - start) / count)
        return 1e3 * statistics.median(times[1:])

    def loader(self, **options: Any) -> gl.DataLoader:
        settings = {"device": self.device, "batch_size": BATCH_SIZE, "shuffle": True, "seed": 0}
        sampler = gl.NeighborSampler(FANOUTS)
        return gl.DataLoader(self.graph, self.train, sampler, **settings | options)

    def ours(self, title: str, **options: Any) -> tuple[float, dict[str, Any]]:
        """Only batches that equal the CPU's are worth timing."""
        loader = self.loader(**options)
        milliseconds = self.milliseconds_each(lambda: loader)
        stats = loader.stats()
        on_cpu = self.loader(**options | {"device": "cpu"})
        for some in (loader, on_cpu):
            some.set_epoch(0)
        got, want = loader[0].to("cpu"), on_cpu[0]
        for name in ("n_id", "edge_index", "e_id", "ndata"):
            torch.testing.assert_close(getattr(got, name), getattr(want, name), rtol=0, atol=0)
        stages = {
            k: round(1e3 * v / stats["batches"], 3) for k, v in stats["stage_seconds"].items()
        }
        print(f"{title}: {milliseconds:.3f} ms a batch; stages {stages}")
        return milliseconds, stats

    def resident(self, names: tuple[str, ...]) -> None:
        title, target = TARGETS[names]
        inputs = [tensor.to(self.device) for tensor in (self.indptr, self.indices, self.train)]
        table = self.x.to(self.device) if names else None
        baseline = self.milliseconds_each(partial(torch_batches, *inputs, table))
        best, workers = min(
            (self.ours(f"{title}, {n} workers", num_workers=n, node_features=names)[0], n)
            for n in (0, 1, 2, 4)
        )
        print(
            f"target {verdict(best <= target)}: {title} takes {best:.3f} ms a batch with {workers} "
            f"workers, against {target}; plain torch takes {baseline:.3f}"
        )

    def pinned(self) -> None:
        source = self.x if self.device == "cpu" else self.x.pin_memory()
        copy = torch.empty_like(source, device=self.device)
        each = self.milliseconds_each(lambda: [copy.copy_(source, non_blocking=True)])
        copy_rate = source.nbytes / each * 1e3
        _, stats = self.ours("pinned features", placement=gl.Placement(features="pinned"))
        rate = stats["bytes_moved"] / stats["stage_seconds"]["gather"]
        print(
            f"target {verdict(rate >= TARGET_SHARE_OF_COPY * copy_rate)}: a pinned gather reads "
            f"{rate / 1e9:.1f} GB/s, {rate / copy_rate:.0%} of a copy's {copy_rate / 1e9:.1f}, "
            f"against {TARGET_SHARE_OF_COPY:.0%}"
        )

    def others(self) -> None:
        for fill in ("degree", "presample"):
            cached = gl.Placement(
                features="pinned", cache_bytes=self.x.nbytes // 5, cache_fill=fill
            )
            _, stats = self.ours(f"a fifth cached by {fill}", placement=cached, num_workers=2)
            print(f"hit rate: {stats['cache_hit_rate']}")
        all_pinned = gl.Placement(topology="pinned", features="pinned")
        self.ours("all pinned", placement=all_pinned, num_workers=2)
        self.ours("all on the host", placement=gl.Placement(features="host"), num_workers=8)
        for names, (title, _) in TARGETS.items():
            self.ours(f"{title}, one CPU worker", device="cpu", num_workers=1, node_features=names)

    def profile(self) -> None:
        """Shows a profiler one warm batch with resident features, and one with pinned ones."""
        for place in ("device", "pinned"):
            loader = self.loader(placement=gl.Placement(features=place))
            for index in range(3):
                if index == 2 and self.device != "cpu":
                    torch.cuda.profiler.start()
                batch = loader[index]
            if self.device != "cpu":
                torch.cuda.profiler.stop()
            print(f"features {place}: a batch of {len(batch.n_id)} nodes")


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="written by workload.py")
    parser.add_argument("--device", default="cuda", help="'cpu' only tries the script out")
    parser.add_argument("--batches", type=int, help="in an epoch (default: all the full ones)")
    parser.add_argument("--profile", action="store_true", help="only builds batches for ncu")
    args = parser.parse_args()
    print("the CPU" if args.device == "cpu" else torch.cuda.get_device_name(args.device))
    bench = Bench(args.folder, args.device, args.batches)
    if args.profile:
        bench.profile()
        return
    for names in TARGETS:
        bench.resident(names)
    bench.pinned()
    bench.others()


if __name__ == "__main__":
    main()
