"""One full hop over every node in a worker process, while the parent's tensors move.

    python tests/full_hop.py [FOLDER]

This is the shape of a heap corruption reported against DGL (dmlc/dgl#3755). FOLDER holds
indptr.npy and indices.npy, as benchmarks/workload.py writes them; without it the graph is small.
"""

import sys

import graphloader as gl
import numpy as np
import torch


def main():
    if len(sys.argv) > 1:
        indptr, indices = (np.load(f"{sys.argv[1]}/{name}.npy") for name in ("indptr", "indices"))
    else:
        indptr = np.arange(10_001) * 20
        indices = np.random.default_rng(0).integers(10_000, size=indptr[-1])
    count = len(indptr) - 1
    given = [torch.tensor(indptr), torch.tensor(indices), torch.arange(count), torch.arange(count)]
    graph = gl.Graph.from_csc(*given[:2])
    graph.ndata["label"] = given[2]
    loader = gl.DataLoader(graph, given[3], gl.NeighborSampler([-1], blocks=True), batch_size=4096)
    device = "cuda" if gl.info()["gpus"] else "cpu"

    nodes = edges = 0
    for batch in torch.utils.data.DataLoader(loader, batch_size=None, num_workers=1):
        while given:
            given.pop().share_memory_()
        batch = batch.to(device)
        src, dst = batch.ndata["label"][batch.blocks[0].edge_index].cpu().numpy()
        rows = np.arange(nodes, nodes + batch.batch_size)
        np.testing.assert_array_equal(src, indices[edges : indptr[rows[-1] + 1]])
        np.testing.assert_array_equal(dst, rows.repeat(indptr[rows + 1] - indptr[rows]))
        nodes, edges = nodes + len(rows), edges + len(src)
    assert (nodes, edges) == (count, len(indices))
    print(f"{nodes} nodes and {edges} edges are right, with {gl.info()}")


if __name__ == "__main__":
    main()
