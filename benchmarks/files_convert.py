"""Time the conversion of a CSV edge list into a store, beside pyarrow's bare read of it.

    python benchmarks/files_convert.py FOLDER [--edges 10000000 100000000] [--ids gaps]

Each run is a process of its own, the two alternate, and imports are not timed. The conversion's
time includes flushing the store to disk.
"""

import argparse
import json
import multiprocessing
import resource
import shutil
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

SPELLINGS = {
    "dense": pa.array,
    "gaps": lambda ids: pa.array(3 * ids + 1),
    "scattered": lambda ids: pa.array(ids * 1_000_003),
    "text": lambda ids: pc.binary_join_element_wise("n", pa.array(ids).cast(pa.string()), ""),
}


def write_edges(path: Path, edges: int, ids: str) -> None:
    """Unsorted edges, twenty to a node, with skewed in-degrees."""
    rng, nodes = np.random.default_rng(0), edges // 20
    with path.open("wb") as file:
        file.write(b"src,dst\n")
        for start in range(0, edges, 10**6):
            count = min(10**6, edges - start)
            ends = (
                rng.integers(nodes, size=count),
                (rng.random(count) ** 2 * nodes).astype(np.int64),
            )
            table = pa.table([SPELLINGS[ids](end) for end in ends], ["src", "dst"])
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(table, file, options)


def measure(path: Path, store: Path | None) -> tuple[int, float, float]:
    if store is not None:
        import graphloader as gl

        gl.read_edges({"src": [0], "dst": [1]})
    start = time.perf_counter()
    edges = (
        len(pyarrow.csv.read_csv(path))
        if store is None
        else gl.read_edges(path, store=store).num_edges
    )
    seconds = time.perf_counter() - start
    return edges, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--edges", type=int, nargs="+", default=[10**7, 10**8])
    parser.add_argument("--ids", choices=SPELLINGS, default="gaps")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    store = args.folder / "converted"
    for edges in args.edges:
        path = args.folder / f"{args.ids}-{edges}.csv"
        if not path.exists():
            write_edges(path, edges, args.ids)
        runs = {"pyarrow": [], "convert": []}
        for name in list(runs) * args.runs:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                count, *run = pool.submit(
                    measure, path, store if name == "convert" else None
                ).result()
            assert count == edges
            runs[name].append(run)
            shutil.rmtree(store, ignore_errors=True)
        medians = {name: statistics.median(s for s, _ in some) for name, some in runs.items()}
        report = {"edges": edges, "ratio": round(medians["convert"] / medians["pyarrow"], 2)}
        for name, some in runs.items():
            report[name] = {
                "seconds": [round(s, 2) for s, _ in some],
                "peak_gb": round(max(gb for _, gb in some), 2),
            }
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
