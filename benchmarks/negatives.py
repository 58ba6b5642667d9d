"""Times one batch of links, for each kind of negatives, on graphs of growing size.

    python benchmarks/negatives.py [--edges 100000 10000000]

The graphs are random, with ten edges a node, so a batch is the same work on each. It prints the
milliseconds of CPU time that `loader.sample` takes for 200 new links, making the `Links` included,
as medians of rounds that alternate the cases. "first" is the first call on the largest graph, which
builds the indexes that no case above it has built.
"""

import argparse
import statistics
import time
from collections import defaultdict

import graphloader as gl
import torch

LINKS, DEGREE, FANOUT, ROUNDS = 200, 10, 10, 30


def cases(ids: torch.Tensor, times: torch.Tensor, nodes: int, edges: int) -> dict[str, dict]:
    return {
        "no negatives": {},
        'exclude="both"': {"exclude": "both"},
        "exclude, the links' own ids": {"exclude": ids},
        "exclude, any ids": {"exclude": torch.randint(edges, (LINKS,))},
        "1 random": {"negatives": 1},
        "20 given": {"negatives": torch.randint(nodes, (LINKS, 20))},
        "512 shared, and in-batch": {"shared": 512, "in_batch": True},
        "1 hard": {"negatives": 1, "hard": gl.HardNegatives((10, 50))},
        "1 that has appeared": {"negatives": 1, "appeared": True, "time": times},
        "1 historical": {"negatives": 1, "historical": 1.0, "time": times},
    }


def measure(edges: int) -> dict[str, list[float]]:
    nodes = edges // DEGREE
    pairs = torch.randint(nodes, (2, edges))
    graph = gl.Graph.from_edges(*pairs, nodes)
    graph.edata["t"] = torch.arange(edges)
    loaders = [
        gl.DataLoader(graph, [0], gl.NeighborSampler([FANOUT], edge_time=name), edge_features=[])
        for name in (None, "t")
    ]
    seconds = defaultdict(list)
    for index in range(ROUNDS + 1):
        for name in cases(torch.empty(0), torch.empty(0), nodes, edges):
            ids = torch.randint(edges // 2, edges, (LINKS,))
            options, own = cases(ids, ids, nodes, edges)[name], pairs[:, ids]
            start = time.process_time()
            batch = loaders["time" in options].sample(gl.Links(own, **options), index=index)
            seconds[name].append(time.process_time() - start)
            assert torch.equal(batch.n_id[batch.edge_label_index[:, :LINKS]], own)
            if torch.is_tensor(options.get("exclude")):
                assert not torch.isin(batch.e_id, options["exclude"]).any()
            for chosen in (batch.dst_neg_hard, batch.dst_neg_historical):
                assert chosen is None or chosen.sum() > 0.9 * LINKS
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, nargs="+", default=[10**5, 10**6, 10**7])
    sizes = sorted(parser.parse_args().edges)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    results = [measure(edges) for edges in sizes]
    print("| links with |", " | ".join(f"{edges:,} edges" for edges in sizes), "| first |")
    print("|---|" + "---|" * (len(sizes) + 1))
    for name, largest in results[-1].items():
        medians = [statistics.median(seconds[name][1:]) for seconds in results]
        print(f"| {name} |", " | ".join(f"{1000 * s:.2f}" for s in [*medians, largest[0]]), "|")


if __name__ == "__main__":
    main()
