"""Times neighbour sampling written in Python, from pick and relabel, beside the native sampler.

    python benchmarks/python_sampler.py FOLDER

FOLDER is from workload.py. It prints the milliseconds of CPU time for a batch of 1,024 seeds, as
medians of rounds that alternate the cases.
"""

import statistics
import sys
import time
from pathlib import Path

import graphloader as gl
import numpy as np
import torch

FANOUTS = [15, 10, 5]
ROUNDS = 30


class Neighbors(gl.PythonSampler):
    def sample(self, graph: gl.Graph, seeds: gl.Batch, key: int) -> gl.Batch:
        n_id, done, edges, e_id = seeds.n_id, 0, [], []
        for hop, fanout in enumerate(FANOUTS):
            picks = gl.pick(graph, n_id[done:], fanout, key=key + hop)
            destination, done = done + picks.row, len(n_id)
            n_id, source = gl.relabel(n_id, picks.neighbor)
            edges.append(torch.stack([source, destination]))
            e_id.append(picks.e_id)
        return gl.Batch(n_id=n_id, edge_index=torch.cat(edges, 1), e_id=torch.cat(e_id))


def main() -> None:
    torch.set_num_threads(1)
    indptr, indices, x, train = (
        np.load(Path(sys.argv[1]) / f"{name}.npy") for name in ("indptr", "indices", "x", "train")
    )
    graph = gl.Graph.from_csc(indptr, indices)
    graph.ndata["x"] = x
    loaders = {
        f"{name}, {'with' if tables else 'without'} features": gl.DataLoader(
            graph, train, sampler, shuffle=True, seed=0, node_features=tables
        )
        for tables in ([], ["x"])
        for name, sampler in (("native", gl.NeighborSampler(FANOUTS)), ("Python", Neighbors()))
    }
    seconds: dict[str, list[float]] = {name: [] for name in loaders}
    for index in range(ROUNDS):
        for name, loader in loaders.items():
            start = time.process_time()
            loader[index]
            seconds[name].append(time.process_time() - start)
    for name, times in seconds.items():
        print(f"{name}: {1000 * statistics.median(times):.1f} ms")


if __name__ == "__main__":
    main()
