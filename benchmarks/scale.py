"""Times sampling on `products` and on a graph ten times its size, and shows a worker's memory.

    python benchmarks/scale.py FOLDER [--rounds N]

The large graph has 24 million nodes: ten copies of the one in FOLDER, with their ids interleaved,
so its degrees and communities are the same. The first run writes it there, in 4.9 GB, and every
run needs 6 GB of memory. The rounds alternate the graphs, and each figure is their median.
"""

import argparse
import statistics
import time
from itertools import islice
from pathlib import Path

import graphloader as gl
import numpy as np
import torch
from costs import resident_bytes

COPIES = 10
BATCHES = 10
WARM_UP = 3


def write_copies(folder: Path, indptr: np.ndarray, indices: np.ndarray) -> None:
    """Node v of copy c gets the id (c + v) % COPIES * nodes + v."""
    nodes, edges = len(indptr) - 1, len(indices)
    own = np.repeat((np.arange(nodes) % COPIES).astype(np.uint8), np.diff(indptr))
    shifts = ((indices % COPIES).astype(np.uint8) + COPIES - own) % COPIES
    out = np.lib.format.open_memmap(folder / "large-indices.npy", "w+", np.int32, (COPIES * edges,))
    starts = np.arange(COPIES, dtype=np.int32) * nodes
    for part in range(COPIES):
        out[part * edges : (part + 1) * edges] = np.roll(starts, -part)[shifts] + indices
    out.flush()
    offsets = [indptr[:-1] + part * edges for part in range(COPIES)]
    np.save(folder / "large-indptr.npy", np.concatenate([*offsets, [COPIES * edges]]))


def make_loader(graph: gl.Graph, blocks: bool) -> gl.DataLoader:
    seeds = np.random.default_rng(0).choice(graph.num_nodes, 200 * 1024, replace=False)
    return gl.DataLoader(graph, seeds, gl.NeighborSampler([15, 10, 5], blocks=blocks), seed=0)


def worker_memory(loader: gl.DataLoader) -> str:
    """What a fresh loader holds after some batches, which includes the buffers of one batch."""
    before = resident_bytes()
    sizes = []
    for index in range(BATCHES):
        batch = loader[index]
        sizes.append((len(batch.n_id), len(batch.e_id)))
        del batch
    held = (resident_bytes() - before) / 2**20
    nodes, edges = np.mean(sizes, axis=0)
    return f"{held:.0f} MiB a worker for {nodes:,.0f} nodes and {edges:,.0f} edges a batch"


def nanoseconds_an_edge(loader: gl.DataLoader, round_: int) -> float:
    loader.set_epoch(round_)
    batches = iter(loader)
    sum(len(batch.e_id) for batch in islice(batches, WARM_UP))
    start = time.perf_counter()
    edges = sum(len(batch.e_id) for batch in islice(batches, BATCHES))
    return 1e9 * (time.perf_counter() - start) / edges


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="written by workload.py")
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    torch.set_num_threads(1)

    def load(prefix: str) -> list[np.ndarray]:
        return [np.load(args.folder / f"{prefix}{n}.npy", "r") for n in ("indptr", "indices")]

    if not (args.folder / "large-indptr.npy").exists():
        write_copies(args.folder, *load(""))
    graphs = [gl.Graph.from_csc(*load(prefix)) for prefix in ("", "large-")]
    for blocks in (False, True):
        loaders = [make_loader(graph, blocks) for graph in graphs]
        memory = [worker_memory(loader) for loader in loaders]
        rounds = [[nanoseconds_an_edge(x, n) for x in loaders] for n in range(args.rounds)]
        ratios = [large / small for small, large in rounds]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"blocks={blocks}: {statistics.median(ratios):.2f}x the time an edge ({spread})")
        for graph, times, held in zip(graphs, zip(*rounds, strict=True), memory, strict=True):
            print(f"  {graph.num_nodes:,} nodes: {statistics.median(times):.1f} ns an edge, {held}")


if __name__ == "__main__":
    main()
