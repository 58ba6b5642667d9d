"""Times `read_tables` beside pyarrow's bare read, and temporal batches beside PyG's, on one core.

    python benchmarks/tables.py FOLDER [--rows 20000000] [--f1 path/to/f1] [--only read|batches]

FOLDER gets a generated shop. `read` runs each reader in a process of its own, in turns, on a
quarter of the rows and on all; imports are not timed. `batches` needs PyG. Both loaders sample 512
seeds with fan-outs 128 and 64 as of each seed's time, and gather every column.
"""

import argparse
import json
import multiprocessing
import os
import resource
import shutil
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

SHARES = {"customers": 0.045, "products": 0.005, "orders": 0.25, "items": 0.7}
SCHEMA = {
    "customers": {"key": "id", "time": "joined"},
    "products": {"key": "id"},
    "orders": {"key": "id", "refs": {"customer": "customers"}, "time": "placed"},
    "items": {"refs": {"order": "orders", "product": "products"}, "time": ("order", "placed")},
}
START, SECONDS = np.datetime64("2020-01-01", "s"), 4 * 365 * 86400
FANOUTS, BATCH_SIZE = [128, 64], 512


def write_shop(folder: Path, rows: int) -> None:
    """Keys count up from 1. References are in no order, and some customers and products are hot."""
    rng, counts = np.random.default_rng(0), {t: int(rows * share) for t, share in SHARES.items()}

    def words(stem: str, kinds: int, count: int) -> pa.Array:
        return pa.array([f"{stem}{n}" for n in range(kinds)]).take(rng.integers(kinds, size=count))

    def refer(table: str, count: int, skew: int) -> np.ndarray:
        return (rng.random(count) ** skew * counts[table]).astype(np.int64) + 1

    columns = {
        "customers": lambda n: {
            "age": rng.integers(18, 90, n),
            "country": words("country", 60, n),
            "joined": START - rng.integers(SECONDS, size=n),
        },
        "products": lambda n: {
            "price": rng.integers(9999, size=n) / 100,
            "kind": words("k", 300, n),
        },
        "orders": lambda n: {
            "customer": refer("customers", n, 2),
            "placed": START + rng.integers(SECONDS, size=n),
            "total": rng.integers(99999, size=n) / 100,
        },
        "items": lambda n: {
            "order": refer("orders", n, 1),
            "product": refer("products", n, 2),
            "quantity": rng.integers(1, 9, n),
            "price": rng.integers(9999, size=n) / 100,
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, count in counts.items():
        key = {"id": np.arange(1, count + 1)} if "key" in SCHEMA[name] else {}
        table = pa.table(key | columns[name](count))
        pyarrow.csv.write_csv(table, folder / f"{name}.csv")
        pyarrow.parquet.write_table(table, folder / f"{name}.parquet")


def shop(root: Path, rows: int) -> Path:
    folder = root / f"shop-{rows}"
    if not (folder / "items.parquet").exists():
        in_process(write_shop, folder, rows)
    return folder


def in_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def read_shop(folder: Path, suffix: str, store: Path | None = None):
    import graphloader as gl

    tables = {name: gl.Table(folder / f"{name}.{suffix}", **SCHEMA[name]) for name in SCHEMA}
    return gl.read_tables(tables, store=store)


def measure_read(folder: Path, suffix: str, reader: str) -> tuple[int, float, float]:
    """The rows, the seconds, and the GB by which the process's peak memory grew."""
    if reader != "pyarrow":
        import graphloader as gl

        gl.read_tables({"warm": gl.Table({"id": [0]}, key="id")})
    peak, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    if reader == "pyarrow":
        read = pyarrow.csv.read_csv if suffix == "csv" else pyarrow.parquet.read_table
        counts = map(len, [read(folder / f"{name}.{suffix}") for name in SCHEMA])
    else:
        graph = read_shop(folder, suffix, folder / "store" if reader == "store" else None)
        counts = graph.num_nodes.values()
    seconds = time.perf_counter() - start
    return sum(counts), seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) / 1e6


def report_reads(folder: Path, suffix: str, runs: int) -> None:
    results = {"pyarrow": [], "memory": [], "store": []}
    for reader in list(results) * runs:
        results[reader].append(in_process(measure_read, folder, suffix, reader))
        shutil.rmtree(folder / "store", ignore_errors=True)
    (rows,) = {run[0] for some in results.values() for run in some}
    seconds = {name: statistics.median(run[1] for run in some) for name, some in results.items()}
    report = {
        name: {
            "seconds": round(seconds[name], 2),
            "times_pyarrow": round(seconds[name] / seconds["pyarrow"], 2),
            "peak_gb": round(max(run[2] for run in some), 2),
        }
        for name, some in results.items()
    }
    print(json.dumps({"rows": rows, "format": suffix} | report), flush=True)


def pyg_loader(graph, table: str, ids, times):
    import torch
    from torch_geometric.data import HeteroData
    from torch_geometric.loader import NeighborLoader

    data = HeteroData()
    for name, columns in graph.ndata.items():
        data[name].num_nodes = graph.num_nodes[name]
        for column, rows in columns.items():
            data[name][column.lstrip("_")] = rows.clone()
    for key, ends in graph.edges().items():
        data[key].edge_index = torch.stack(ends)
    seeds = {"input_nodes": (table, ids), "input_time": times, "time_attr": "time"}
    return NeighborLoader(data, FANOUTS, batch_size=BATCH_SIZE, **seeds)


def report_batches(name: str, graph, table: str, ids, times, turn: int, runs: int) -> None:
    import graphloader as gl

    seeds = gl.Nodes({table: ids}, time=times)
    sampler = gl.NeighborSampler(FANOUTS, node_time="_time")

    def forever(loader):
        return chain.from_iterable(repeat(loader))

    def ours(**options):
        loader = gl.DataLoader(graph, seeds, sampler, batch_size=BATCH_SIZE, **options)
        return (sum(map(len, batch.n_id.values())) for batch in forever(loader))

    sizes = {
        "pyg": (batch.num_nodes for batch in forever(pyg_loader(graph, table, ids, times))),
        "graphloader": ours(),
        "distinct": ours(distinct=True),
    }
    turns = {loader: [] for loader in sizes}
    for loader in list(sizes) * (1 + 3 * runs):
        start, nodes = time.perf_counter(), sum(islice(sizes[loader], turn))
        turns[loader].append(((time.perf_counter() - start) * 1000 / turn, nodes / turn))
    medians = {k: np.median(some[1:], axis=0) for k, some in turns.items()}  # One turn warms up.
    report = {
        loader: {
            "ms": round(ms, 2),
            "nodes": round(nodes),
            "speed": round(medians["pyg"][0] / ms, 1),
        }
        for loader, (ms, nodes) in medians.items()
    }
    print(json.dumps({"batches": name} | report), flush=True)


def f1_batches(folder: Path, runs: int) -> None:
    import torch

    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    from f1_dnf import load

    torch.manual_seed(0)
    graph, (training, *_) = load(folder)
    seeds = [
        (batch.n_id["drivers"][: batch.batch_size["drivers"]], batch.seed_time["drivers"])
        for batch in training
    ]
    ids, times = map(torch.cat, zip(*seeds, strict=True))
    report_batches("f1", graph, "drivers", ids, times, len(training), runs)


def shop_batches(folder: Path, runs: int) -> None:
    import torch

    graph, rng, count = read_shop(folder, "parquet"), np.random.default_rng(0), 200 * BATCH_SIZE
    ids = rng.integers(graph.num_nodes["customers"], size=count)
    times = (START + rng.integers(SECONDS, size=count)).astype("datetime64[ns]").view(np.int64)
    report_batches(folder.name, graph, "customers", *map(torch.from_numpy, (ids, times)), 50, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--f1", type=Path, help="the folder of the Ergast CSV files")
    parser.add_argument("--only", choices=["read", "batches"])
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ["OMP_NUM_THREADS"] = "1"  # pyarrow and torch both read it.
    if args.only != "batches":
        for rows, suffix in [(args.rows // 4, "csv"), (args.rows, "csv"), (args.rows, "parquet")]:
            report_reads(shop(args.folder, rows), suffix, args.runs)
    if args.only != "read":
        if args.f1:
            f1_batches(args.f1, args.runs)
        shop_batches(shop(args.folder, args.rows), args.runs)


if __name__ == "__main__":
    main()
