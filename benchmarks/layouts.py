"""Times what changes a batch's memory traffic: narrow tables, edge ids, row padding, node order.

    python benchmarks/layouts.py FOLDER

It prints the milliseconds of each stage, as medians of rounds that alternate the cases, and needs
7 GB of memory. The loader has no node order of its own, so that case renumbers the graph by degree:
this bounds the gain, since a stored order would also have to translate ids back.
"""

import statistics
import sys
from pathlib import Path
from typing import Any

import graphloader as gl
import numpy as np
import scipy.sparse
import torch

ROUNDS = 15
BATCHES = 3
STAGES = ("sample", "gather")


def make_loaders(folder: Path) -> dict[str, gl.DataLoader]:
    indptr, src, train = (np.load(folder / f"{n}.npy") for n in ("indptr", "indices", "train"))
    nodes, degrees = len(indptr) - 1, np.diff(indptr)
    graph = gl.Graph.from_csc(indptr, src)
    # The graph is symmetric, so this is the same one with its edges in another order.
    unsorted = gl.Graph.from_edges(np.repeat(np.arange(nodes, dtype=np.int32), degrees), src, nodes)
    order = np.argsort(-degrees, kind="stable")
    rank = np.argsort(order).astype(np.int32)
    rows = scipy.sparse.csr_matrix((np.ones(len(src), bool), rank[src], indptr))[order]
    by_degree = gl.Graph.from_csc(rows.indptr, rows.indices)

    graph.ndata["memory"] = torch.ones(1, 128).expand(nodes, -1)
    memory = graph.ndata["memory"].view(-1)
    loaders: dict[str, gl.DataLoader] = {}

    def table(dtype: torch.dtype = torch.float32, width: int = 100, stride: int = 100) -> Any:
        return gl.borrow(memory.view(dtype)[: nodes * stride].view(nodes, stride)[:, :width])

    def add(name: str, some: gl.Graph, x: Any, seeds: Any = train, **options: Any) -> None:
        some.ndata[name] = x
        sampler = gl.NeighborSampler([15, 10, 5], blocks=True)
        loaders[name] = gl.DataLoader(
            some, seeds, sampler, node_features=[name], widen=[name], seed=0, **options
        )

    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.int8):
        add(str(dtype), graph, table(dtype))
    add("edge_ids=False", graph, table(), edge_ids=False)
    add("unsorted edges", unsorted, table())
    add("unsorted edges, edge_ids=False", unsorted, table(), edge_ids=False)
    for width, stride in ((100, 112), (100, 128), (60, 60), (60, 64), (15, 15), (15, 16)):
        add(f"rows of {width} floats in {stride}", graph, table(width=width, stride=stride))
    add("nodes by degree", by_degree, table(), rank[train])
    return loaders


def stage_times(loader: gl.DataLoader, round_: int) -> list[float]:
    loader[round_, 0]
    before = loader.stats()["stage_seconds"]
    for index in range(BATCHES):
        loader[round_, 1 + index]
    after = loader.stats()["stage_seconds"]
    return [1e3 * (after[stage] - before[stage]) / BATCHES for stage in STAGES]


def main() -> None:
    torch.set_num_threads(1)
    loaders = make_loaders(Path(sys.argv[1]))
    rounds = [{name: stage_times(x, n) for name, x in loaders.items()} for n in range(ROUNDS)]
    for name in loaders:
        medians = map(statistics.median, zip(*(times[name] for times in rounds), strict=True))
        parts = (f"{stage} {ms:.1f}" for stage, ms in zip(STAGES, medians, strict=True))
        print(f"{name}: {', '.join(parts)}")


if __name__ == "__main__":
    main()
