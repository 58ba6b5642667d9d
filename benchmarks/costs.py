"""Times building a graph beside SciPy and the gather beside memcpy, and shows what epochs cost in
memory.

python benchmarks/costs.py FOLDER
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import graphloader as gl
import numpy as np
import scipy.sparse


def resident_bytes() -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) << 10


def cost(build: Callable[[], Any]) -> tuple[float, int]:
    """The better of two times, and the memory that the result holds."""
    times = []
    for _ in range(2):
        before, start = resident_bytes(), time.perf_counter()
        result = build()
        times.append(time.perf_counter() - start)
        held = resident_bytes() - before
        del result
    return min(times), held


def compare_building(order: str, src: np.ndarray, dst: np.ndarray, nodes: int) -> None:
    coo = scipy.sparse.coo_matrix((np.ones(len(src), bool), (dst, src)), (nodes, nodes))
    coo.has_canonical_format = True  # Spares SciPy the sorting of each row.
    theirs, _ = cost(coo.tocsr)
    ours, held = cost(lambda: gl.Graph.from_edges(src, dst, nodes))
    per_edge = (held - 8 * nodes) / len(src)
    print(f"{order}: from_edges {ours:.2f} s, SciPy {theirs:.2f} s; {per_edge:.2f} bytes an edge")


def compare_gathering(graph: gl.Graph, train: np.ndarray, sampler: gl.NeighborSampler) -> None:
    """Each batch's gather, and then a copy of as many bytes between buffers that are mapped in."""
    loader, x = gl.DataLoader(graph, train[: 1024 * 43], sampler), graph.ndata["x"].numpy()
    copy, times, before = np.ones_like(x[: len(x) // 2]), [], 0.0
    for batch in loader:
        rows, start = len(batch.n_id), time.perf_counter()
        np.copyto(copy[:rows], x[:rows])
        copied, total = time.perf_counter() - start, loader.stats()["stage_seconds"]["gather"]
        times.append((total - before, copied))
        before = total
    gather, memcpy = 1000 * np.median(times[3:], axis=0)
    print(f"gather {gather:.1f} ms, memcpy {memcpy:.1f} ms: {gather / memcpy:.2f}x")


def main() -> None:
    folder = Path(sys.argv[1])
    indptr, src, train = (np.load(folder / f"{n}.npy") for n in ("indptr", "indices", "train"))
    nodes = len(indptr) - 1
    dst = np.repeat(np.arange(nodes, dtype=np.int32), np.diff(indptr))
    compare_building("sorted by destination", src, dst, nodes)
    compare_building("sorted by source", dst, src, nodes)

    sampler = gl.NeighborSampler([15, 10, 5])
    graph = gl.Graph.from_csc(indptr, src)
    loader = gl.DataLoader(graph, train, sampler, num_workers=2)
    after = []
    for _ in range(5):
        sum(len(batch.n_id) for batch in loader)
        after.append(resident_bytes() >> 20)
    print(f"resident MiB after each epoch: {after}")

    graph.ndata["x"] = np.load(folder / "x.npy")
    compare_gathering(graph, train, sampler)


if __name__ == "__main__":
    main()
