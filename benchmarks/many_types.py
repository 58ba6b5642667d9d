"""Times what a knowledge graph needs, for 500 edge types and for 5,000, of ten edges each.

python benchmarks/many_types.py
"""

import pickle
import tempfile
import time
from collections.abc import Callable
from typing import Any

import graphloader as gl
import torch


def best(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(count: int, folder: str) -> dict[str, float]:
    torch.manual_seed(0)
    edges = {("entity", f"r{n}", "entity"): torch.randint(50, (2, 10)) for n in range(count)}
    graph = gl.Graph.from_edges(edges)

    def loader(subgraph: str) -> gl.DataLoader:
        return gl.DataLoader(graph, {"entity": [0]}, gl.NeighborSampler([1], subgraph=subgraph))

    graph.save(f"{folder}/kept")
    directional, bidirectional = loader("directional"), loader("bidirectional")
    return {
        "from_edges": best(lambda: gl.Graph.from_edges(edges)),
        "a bidirectional loader": best(lambda: loader("bidirectional")),
        "a bidirectional batch": best(lambda: bidirectional[0]),
        "a directional batch": best(lambda: directional[0]),
        "pickle and load": best(lambda: pickle.loads(pickle.dumps(graph))),
        "save": best(lambda: graph.save(tempfile.mkdtemp(dir=folder))),
        "open": best(lambda: gl.open(f"{folder}/kept")),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        few, many = measure(500, folder), measure(5000, folder)
    for name in few:
        print(f"{name}: {few[name]:.3f} s, {many[name]:.3f} s: {many[name] / few[name]:.1f} times")


if __name__ == "__main__":
    main()
