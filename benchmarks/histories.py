"""Times histories on one core, beside samplers in NumPy and, if it is installed, tgm-lib.

    taskset -c 0 python benchmarks/histories.py --file CollegeMsg.txt
    taskset -c 0 python benchmarks/histories.py    # 50 million generated events, in 14 GB

A batch has 200 links with a negative each, and the last 20 events in each of two hops, in both
directions. The batches are the stream's last. graphloader's time includes drawing the negatives,
and the others are handed its seeds. It prints the median processor time for a batch.
"""

import argparse
import importlib.util
import statistics
import time
from pathlib import Path

import graphloader as gl
import numpy as np
import torch

LINKS, K, HOPS = 200, 20, 2


def generated(events: int) -> np.ndarray:
    """A node for each 50 events, busy to very different degrees, and about two events a second."""
    rng = np.random.default_rng(0)
    names = rng.permutation(events // 50)
    stream = np.empty((3, events), np.int64)
    for ends in stream[:2]:
        ends[:] = names[(rng.random(events) ** 3 * len(names)).astype(np.int64)]
    np.cumsum(rng.integers(0, 2, events, np.int8), out=stream[2])
    return stream


class Timelines:
    """Each node's events in time order, end to end, after K of padding. The stream is sorted."""

    def __init__(self, stream: np.ndarray) -> None:
        ends = stream[:2].T.flatten()
        counted = np.ones(len(ends), bool)
        counted[1::2] = stream[0] != stream[1]
        self.starts = K + np.append(0, np.bincount(ends[counted]).cumsum())
        bits = len(ends).bit_length()
        order = np.sort((ends << bits | np.arange(len(ends)))[counted]) & ((1 << bits) - 1)
        order = np.append(np.zeros(K, np.int64), order)
        self.edges = order >> 1
        self.neighbors, self.times = ends[order ^ 1], stream[2][self.edges]
        self.first, self.period = stream[2, 0], stream[2, -1] - stream[2, 0] + 1
        self.keys = ends[order] * self.period + (self.times - self.first)
        self.keys[:K] = -1
        self.by_node = [
            np.split(column, self.starts)[1:] for column in (self.neighbors, self.edges, self.times)
        ]

    def node_by_node(self, nodes: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
        """A search for each row, in arrays that are kept for each node: DyGLib's method."""
        neighbors, edges, when = (np.full((len(nodes), K), fill) for fill in (-1, -1, 0))
        own_neighbors, own_edges, own_times = self.by_node
        for row, (node, before) in enumerate(zip(nodes.tolist(), times.tolist(), strict=True)):
            if node >= 0 and (end := int(own_times[node].searchsorted(before))):
                start = max(end - K, 0)
                neighbors[row, start - end :] = own_neighbors[node][start:end]
                edges[row, start - end :] = own_edges[node][start:end]
                when[row, start - end :] = own_times[node][start:end]
        return [neighbors, edges, when]

    def vectorised(self, nodes: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
        """One search for all rows, by keys that join the node and the time."""
        ends = self.keys.searchsorted(nodes * self.period + (times - self.first))
        ends[nodes < 0] = K
        at = ends[:, None] + np.arange(-K, 0)
        padding = at < self.starts[nodes][:, None]
        columns = [column.take(at) for column in (self.neighbors, self.edges, self.times)]
        for column, fill in zip(columns, (-1, -1, 0), strict=True):
            np.putmask(column, padding, fill)
        return columns


def by_hops(sample):
    def run(nodes: np.ndarray, times: np.ndarray) -> list[list[np.ndarray]]:
        hops = []
        for _ in range(HOPS):
            hops.append(sample(nodes, times))
            nodes, times = hops[-1][0].ravel(), hops[-1][2].ravel()
        return hops

    return run


def tgm_sampler(stream: np.ndarray):
    """It keeps only each node's last K events so far, so its second hop lacks earlier ones. Its
    state is filled from at most two million events, which is not timed.
    """
    from tgm import DGBatch, DGraph
    from tgm.data import DGData
    from tgm.hooks import RecencyNeighborHook

    hook = RecencyNeighborHook(int(stream[:2].max()) + 1, [K] * HOPS, ["seeds"], ["at"])
    past = torch.from_numpy(stream[:, -2_000_000:])
    graph = DGraph(DGData.from_raw(past[2, :2], past[:2, :2].T.int()))

    def call(src, dst, when, nodes, times):
        batch = DGBatch(src.int(), dst.int(), when)
        batch.seeds, batch.at = nodes.int(), times
        return hook(graph, batch)

    def run(nodes: np.ndarray, times: np.ndarray):
        nodes, times = torch.from_numpy(nodes), torch.from_numpy(times)
        return call(nodes[:LINKS], nodes[LINKS : 2 * LINKS], times[:LINKS], nodes, times)

    def rewind(skipped: int) -> None:
        hook.reset_state()
        call(*past[:, :-skipped], past[0, :1], past[2, :1])

    return run, rewind


def milliseconds(batches, count: int) -> float:
    start = time.process_time()
    for _ in batches:
        pass
    return (time.process_time() - start) * 1000 / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--file", type=Path, help="a header, then rows of `src dst time`")
    source.add_argument("--events", type=int, default=50_000_000, help="to generate instead")
    parser.add_argument("--batches", type=int, default=40, help="in a round")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    torch.set_num_threads(1)
    if args.file:
        table = np.loadtxt(args.file, np.int64, skiprows=1)
        stream = table[table[:, 2].argsort(stable=True)].T.copy()
    else:
        stream = generated(args.events)

    start = time.perf_counter()
    graph = gl.Graph.from_edges(*stream[:2])
    graph.edata["t"] = stream[2]
    last = stream[:, -LINKS * args.batches :]
    links = gl.Links(last[:2], time=last[2], negatives=1, triplets=True, strict=False)

    def loader(**options) -> gl.DataLoader:
        sampler = gl.HistorySampler([K] * HOPS, edge_time="t", direction="both", **options)
        return gl.DataLoader(graph, links, sampler, batch_size=LINKS, edge_features=[], seed=0)

    recent = loader()
    middle = time.perf_counter()
    timelines = Timelines(stream)
    print(f"ready in {middle - start:.2f} s, and NumPy in {time.perf_counter() - middle:.2f} s")
    peers = {
        "NumPy, node by node": by_hops(timelines.node_by_node),
        "NumPy, vectorised": by_hops(timelines.vectorised),
    }
    seeds, events = [], 0
    for batch in recent:
        seeds.append((batch.n_id.numpy().copy(), batch.seed_time.numpy().copy()))
        ours = [[hop.n_id, hop.e_id, hop.time] for hop in batch.hops]
        events += sum(int(hop.mask.sum()) for hop in batch.hops)
        for name, peer in peers.items():
            assert all(map(np.array_equal, ours, peer(*seeds[-1]))), f"{name} differs"
    print(f"a batch has {events // args.batches:,} events, the same in NumPy's")
    rewind = None
    if importlib.util.find_spec("tgm"):
        peers["tgm-lib"], rewind = tgm_sampler(stream)

    loaders = {"graphloader": recent, "graphloader, uniform": loader(most_recent=False)}
    rounds = {name: [] for name in (*loaders, *peers)}
    for _ in range(args.rounds):
        if rewind:
            rewind(last.shape[1])
        for name, batches in loaders.items():
            rounds[name].append(milliseconds(batches, args.batches))
        for name, peer in peers.items():
            rounds[name].append(milliseconds((peer(*own) for own in seeds), args.batches))
    for name, times in rounds.items():
        median = statistics.median(times)
        ratio = median / statistics.median(rounds["graphloader"])
        print(f"{name:22}{median:8.2f} ms ({min(times):.2f} to {max(times):.2f}){ratio:7.1f}")


if __name__ == "__main__":
    main()
