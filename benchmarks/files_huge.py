"""Build a graph of more than 2^31 edges from a file, sample it, and check every sampled edge.

    python benchmarks/files_huge.py FOLDER

Both ends of an edge follow from its id, so the check needs no second copy of the graph. The
conversion needs 40 GB of disk and leaves 26 GB. A store that is already in FOLDER is used again.
"""

import argparse
import resource
import time
from pathlib import Path

import graphloader as gl
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

NODES = 60_000
EDGES = 2**31 + 2**26


def ends(edge_ids):
    return edge_ids // 40_000, edge_ids * 7 % NODES


def write_edges(path: Path) -> None:
    schema = pa.schema([("src", pa.int32()), ("dst", pa.int32())])
    encoding = {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"}
    with pq.ParquetWriter(path, schema, write_statistics=False, **encoding) as writer:
        for start in range(0, EDGES, 2**22):
            columns = [end.astype(np.int32) for end in ends(np.arange(start, start + 2**22))]
            writer.write_table(pa.table(columns, schema))


def check(graph: gl.Graph) -> None:
    assert (graph.num_nodes, graph.num_edges) == (NODES, EDGES)
    seeds = torch.arange(NODES)
    loader = gl.DataLoader(graph, seeds[::29], gl.NeighborSampler([10, 5]), batch_size=512, seed=0)
    checked = high = 0
    for batch in loader:
        assert torch.equal(batch.n_id[batch.edge_index], torch.stack(ends(batch.e_id)))
        checked += len(batch.e_id)
        high += int((batch.e_id >= 2**31).sum())
    assert high > 0
    print(f"{checked} sampled edges are right, {high} of them with ids from 2^31")

    # The last rows lie past offset 2^31, and every edge of theirs must come, in order.
    loader = gl.DataLoader(graph, seeds, gl.NeighborSampler([-1]))
    for node in (0, NODES // 2, NODES - 2, NODES - 1):
        expected = torch.arange(node * pow(7, -1, NODES) % NODES, EDGES, NODES)
        assert torch.equal(loader.sample([node]).e_id, expected)
    print("four whole rows are right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "store").exists():
        write_edges(folder / "edges.parquet")
        start = time.perf_counter()
        gl.read_edges(folder / "edges.parquet", store=folder / "store")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"converted {EDGES} edges in {time.perf_counter() - start:.0f} s, peak {peak:.2f} GiB"
        )
    check(gl.open(folder / "store"))


if __name__ == "__main__":
    main()
