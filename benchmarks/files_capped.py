"""Time an epoch over a store that is four times the memory, beside NumPy memory maps.

    python benchmarks/files_capped.py make FOLDER
    systemd-run --user --scope -p MemoryMax=CAP -p MemorySwapMax=0 \\
        python benchmarks/files_capped.py run FOLDER --with graphloader

`make` prints CAP, a quarter of the store. The cap must count the page cache, as a control group
does, and `run` refuses to start without it. Every run begins with none of the store in memory.

The NumPy runs get each batch's nodes for free, from a file, and only index the features:
`numpy` as `np.memmap` comes, and `numpy-tuned` with read-ahead off and the indices sorted.
All runs print a checksum of the rows, which must agree.
"""

import argparse
import json
import mmap
import os
import resource
import time
import zlib
from pathlib import Path

import graphloader as gl
import numpy as np
import torch
from graphloader import _core

NODES, EDGES, WIDTH = 10_000_000, 100_000_000, 128
FANOUTS, BATCH_SIZE = [10, 5], 1024


def loader(graph: gl.Graph, batches: int, **options) -> gl.DataLoader:
    seeds = np.random.default_rng(1).choice(NODES, 100 * BATCH_SIZE, replace=False)
    sampler = gl.NeighborSampler(FANOUTS)
    return gl.DataLoader(
        graph, seeds[: batches * BATCH_SIZE], sampler, batch_size=BATCH_SIZE, seed=0, **options
    )


def store_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in (folder / "store").iterdir())


def make(folder: Path, skew: float) -> None:
    """Out-degrees are log-normal, and ids carry no locality."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    pull = rng.lognormal(0.0, skew, NODES)
    src = np.repeat(np.arange(NODES, dtype=np.int32), rng.multinomial(EDGES, pull / pull.sum()))
    graph = gl.Graph.from_edges(src, rng.integers(NODES, size=EDGES, dtype=np.int32), NODES)
    np.savez(folder / "batches.npz", *(batch.n_id for batch in loader(graph, 100)))
    column = rng.random((NODES, 1), np.float32)
    graph.ndata["x"] = gl.borrow(torch.from_numpy(column).expand(NODES, WIDTH))
    graph.save(folder / "store")
    print(f"the store has {store_bytes(folder)} bytes; cap memory at {store_bytes(folder) // 4}")


def numpy_rows(folder: Path, batches: int, tuned: bool):
    table = json.loads((folder / "store/manifest.json").read_text())["nodes"][0]["tables"][0]
    x = np.memmap(folder / "store" / table["values"]["file"], np.float32, "r", shape=(NODES, WIDTH))
    if tuned:
        x.base.madvise(mmap.MADV_RANDOM)
    saved = np.load(folder / "batches.npz")
    for index in range(batches):
        ids = saved[f"arr_{index}"]
        if tuned:
            order, rows = np.argsort(ids), np.empty((len(ids), WIDTH), np.float32)
            rows[order] = x[ids[order]]
            yield rows
        else:
            yield x[ids]


def run(args: argparse.Namespace) -> None:
    if _core.available_host_bytes() > store_bytes(args.folder) // 4:
        raise SystemExit(f"cap memory at {store_bytes(args.folder) // 4} bytes first")
    for path in (args.folder / "store").iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.perf_counter()
    if args.reader == "graphloader":
        graph = gl.open(args.folder / "store", cache_bytes=args.cache_bytes)
        epoch = (
            b.ndata["x"].numpy() for b in loader(graph, args.batches, num_workers=args.workers)
        )
    else:
        epoch = numpy_rows(args.folder, args.batches, args.reader == "numpy-tuned")
    checksum = count = 0
    for rows in epoch:
        checksum, count = zlib.crc32(rows, checksum), count + len(rows)
    seconds = time.perf_counter() - start
    read = resource.getrusage(resource.RUSAGE_SELF).ru_inblock * 512 / 1e9
    print(
        f"{args.reader}: {args.batches} batches, {count} rows, {seconds:.1f} s, "
        f"{seconds / args.batches:.3f} s a batch, {read:.1f} GB read, checksum {checksum:08x}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=("make", "run"))
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--with",
        dest="reader",
        choices=("graphloader", "numpy", "numpy-tuned"),
        default="graphloader",
    )
    parser.add_argument("--batches", type=int, choices=range(1, 101), metavar="N", default=40)
    parser.add_argument("--skew", type=float, default=1.2, help="sigma of the out-degrees")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cache-bytes", type=int)
    args = parser.parse_args()
    make(args.folder, args.skew) if args.step == "make" else run(args)


if __name__ == "__main__":
    main()
