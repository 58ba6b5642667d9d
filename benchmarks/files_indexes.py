"""Sample a store by weight, by time and along out-edges, with and without its own indexes.

    python benchmarks/files_indexes.py make FOLDER [--edges 50000000]
    python benchmarks/files_indexes.py run FOLDER

`run` reports each step's time, and the growth of the memory that is not a file's: what a cap on
memory cannot take away. Each step is a process of its own, with the store paged and none of it in
memory. Under a cap, as in files_capped.py, add `--stored-only`, since the others would not fit.
"""

import argparse
import multiprocessing
import os
import re
import threading
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import graphloader as gl
import numpy as np
import pyarrow  # noqa: F401  Its import is not to be counted.

OPTIONS = {"weighted": {"weight": "w"}, "temporal": {"edge_time": "t"}, "out": {"direction": "out"}}
BATCHES, BATCH_SIZE = 10, 1024


def make(folder: Path, edges: int) -> None:
    """Unsorted edges, twenty to a node."""
    rng, nodes = np.random.default_rng(0), edges // 20
    graph = gl.Graph.from_edges(*rng.integers(nodes, size=(2, edges), dtype=np.int32), nodes)
    graph.edata["w"] = rng.random(edges, np.float32)
    graph.edata["t"] = rng.integers(10**6, size=edges, dtype=np.int32)
    graph.save(folder / "bare")


def private_mb() -> int:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1000


def watched(step: Callable[..., str], *arguments: Any) -> str:
    sizes, done = [private_mb()], threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(private_mb())

    threading.Thread(target=watch, daemon=True).start()
    result = step(*arguments)
    done.set()
    return f"{max(sizes) - sizes[0]:5} MB  {result}"


def build(store: Path, options: dict[str, str]) -> str:
    start = time.perf_counter()
    gl.build_index(store, **options)
    return f"{time.perf_counter() - start:5.1f} s"


def sample(store: Path, options: dict[str, str]) -> str:
    start, graph = time.perf_counter(), gl.open(store, cache_bytes=0)
    ids = np.random.default_rng(1).integers(graph.num_nodes, size=(BATCHES + 1) * BATCH_SIZE)
    seeds = gl.Nodes(ids, time=ids % 10**6 if "edge_time" in options else None)
    sampler = gl.NeighborSampler([10, 5], **options)
    loader = gl.DataLoader(graph, seeds, sampler, batch_size=BATCH_SIZE, seed=0, edge_features=[])
    checksum, times = 0, []
    for batch in loader:
        checksum = zlib.crc32(batch.e_id.numpy(), checksum)
        times.append(time.perf_counter())
    each = 1e3 * (times[-1] - times[0]) / BATCHES
    return f"{times[0] - start:5.1f} s to the first batch, then {each:.0f} ms, {checksum:08x}"


def cold(title: str, step: Callable[..., str], store: Path, options: dict[str, str]) -> str:
    for path in store.iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(watched, step, store, options).result()
    print(f"{title:32}{result}", flush=True)
    return result.split()[-1]


def run(folder: Path, stored_only: bool) -> None:
    bare, indexed = folder / "bare", folder / "indexed"
    gl.open(bare).save(indexed)
    for name, options in OPTIONS.items():
        cold(f"{name}, building", build, indexed, options)
        checksums = {cold(f"{name}, index in the store", sample, indexed, options)}
        if not stored_only:
            checksums.add(cold(f"{name}, index in memory", sample, bare, options))
        assert len(checksums) == 1, "the batches differ"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=("make", "run"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--edges", type=int, default=50_000_000)
    parser.add_argument("--stored-only", action="store_true")
    args = parser.parse_args()
    make(args.folder, args.edges) if args.step == "make" else run(args.folder, args.stored_only)


if __name__ == "__main__":
    main()
