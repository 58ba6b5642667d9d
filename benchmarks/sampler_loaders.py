"""One row of samplers.py: times one loader on one case, and prints a line of JSON.

    python sampler_loaders.py LOADER CASE FOLDER SECONDS

It runs in the interpreter that holds that loader. No features are gathered.
"""

import json
import os
import statistics
import sys
import time
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch

WARM_UP = 2
LEAST_BATCHES = 5
NODE_TYPES = 5  # With two relations for each pair of them: 50 edge types.
LATEST = 10**9
HUB_DEGREE, HUB_FANOUT = 4_000_000, 1_000_000

Sizes = Iterator[tuple[int, int]]  # The nodes and edges of each batch.


class Workload:
    """The arrays of one case, all derived from the folder's graph. A hub takes only weights."""

    def __init__(self, case: str, folder: Path) -> None:
        self.case, self.folder = case, folder
        self.indptr, self.indices, self.train = map(self.load, ("indptr", "indices", "train"))
        self.timed = case in ("temporal", "recent", "unsorted")
        self.links = case in ("links", "excluded")
        self.weight = "weight" if case in ("weighted", "skewed", "weighted-hub") else None
        self.fanouts = [4, 3] if case == "typed" else [15, 10, 5]
        self.batch_size = 256 if self.links else 1024  # Each link has one negative.
        self.features = False  # Only against.py asks for them.
        self.random = torch.Generator().manual_seed(0)
        if case.endswith("hub"):
            self.indptr = torch.arange(HUB_DEGREE + 1).clamp(max=1) * HUB_DEGREE
            self.indices = torch.arange(HUB_DEGREE, dtype=torch.int32)
            self.train, self.batch_size, self.fanouts = torch.zeros(99).long(), 1, [HUB_FANOUT]
        self.num_nodes = len(self.indptr) - 1

    def load(self, name: str) -> torch.Tensor:
        return torch.from_numpy(np.load(self.folder / f"{name}.npy"))

    def destinations(self) -> torch.Tensor:
        return torch.repeat_interleave(self.indptr.diff().int())

    def edge_tables(self) -> dict[str, torch.Tensor]:
        if self.weight:
            weight = self.load("weight")[: len(self.indices)]
            return {"weight": weight.pow_(-2) if self.case == "skewed" else weight}
        if not self.timed:
            return {}
        if self.case == "unsorted":
            shape = self.indices.shape
            return {"time": torch.randint(LATEST, shape, generator=self.random, dtype=torch.int32)}
        # Each row's times rise evenly, so that PyG need not sort the graph first.
        degrees, starts = self.indptr.diff().numpy(), self.indptr[:-1].numpy()
        times = np.arange(1, len(self.indices) + 1)
        times -= np.repeat(starts, degrees)
        times *= np.repeat((LATEST // (degrees + 1)).astype(np.int32), degrees)
        return {"time": torch.from_numpy(times)}

    def seed_times(self) -> torch.Tensor:
        return torch.randint(LATEST // 2, LATEST, self.train.shape, generator=self.random)

    def link_ids(self) -> torch.Tensor:
        return torch.randint(len(self.indices), self.train.shape, generator=self.random)

    def link_pairs(self) -> torch.Tensor:
        ids = self.link_ids()
        dst = torch.searchsorted(self.indptr, ids, right=True) - 1
        return torch.stack([self.indices[ids].long(), dst])

    def typed_counts(self) -> dict[str, int]:
        """Node v is node v // 5 of type v % 5. The seeds are of the first type."""
        return {f"n{t}": len(range(t, self.num_nodes, NODE_TYPES)) for t in range(NODE_TYPES)}

    def typed_seeds(self) -> torch.Tensor:
        return self.train[self.train % NODE_TYPES == 0] // NODE_TYPES

    def typed_edges(self) -> Iterator[tuple[tuple[str, str, str], torch.Tensor]]:
        """Each type's two rows of int32 ids, sorted by destination."""
        degrees, indices = self.indptr.diff().numpy(), self.indices.numpy()
        row_types = (np.arange(self.num_nodes) % NODE_TYPES).astype(np.uint8)
        for dst_type in range(NODE_TYPES):
            own = degrees[dst_type::NODE_TYPES]
            dst = np.repeat(np.arange(len(own), dtype=np.int32), own)
            src = indices[np.repeat(row_types == dst_type, degrees)]
            kinds = (src % (2 * NODE_TYPES)).astype(np.uint8)
            for kind in range(2 * NODE_TYPES):
                at = np.flatnonzero(kinds == kind)
                name = f"n{kind % NODE_TYPES}", f"r{kind}to{dst_type}", f"n{dst_type}"
                yield name, torch.from_numpy(np.stack([src[at] // NODE_TYPES, dst[at]]))


def pyg(work: Workload, report: dict) -> Sizes:
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.loader import LinkNeighborLoader, NeighborLoader

    options = {"batch_size": work.batch_size, "shuffle": True, "is_sorted": True}
    if work.case == "typed":
        data, seeds = HeteroData(), ("n0", work.typed_seeds())
        for name, count in work.typed_counts().items():
            data[name].num_nodes = count
        for name, edges in work.typed_edges():
            data[name].edge_index = edges.long()
    else:
        edges, seeds = torch.stack([work.indices, work.destinations()]).long(), work.train
        data = Data(edge_index=edges, num_nodes=work.num_nodes, **work.edge_tables())
    if work.timed:
        strategy = "last" if work.case == "recent" else "uniform"
        options.update(time_attr="time", input_time=work.seed_times(), temporal_strategy=strategy)
    if work.links:
        pairs = work.link_pairs()
        loader = LinkNeighborLoader(data, work.fanouts, pairs, neg_sampling="triplet", **options)
    else:
        loader = NeighborLoader(data, work.fanouts, seeds, weight_attr=work.weight, **options)
    for name in ("weight", "time"):  # The sampler holds them; batches need not gather them.
        if work.case != "typed" and name in data:
            del data[name]
    return ((batch.num_nodes, batch.num_edges) for batch in loader)


def dgl(work: Workload, report: dict) -> Sizes:
    import dgl
    from dgl import dataloading

    no_ids = work.indices[:0]
    kind = dataloading.LaborSampler if work.case == "labor" else dataloading.NeighborSampler
    sampler = kind(work.fanouts[::-1], prob=work.weight)
    if work.case == "typed":
        counts, relations = work.typed_counts(), {}
        for name, (src, dst) in work.typed_edges():
            rows = torch.arange(counts[name[2]] + 1, dtype=torch.int32)
            relations[name] = "csc", (torch.searchsorted(dst, rows).int(), src.clone(), no_ids)
        graph, seeds = dgl.heterograph(relations, counts), {"n0": work.typed_seeds().int()}
    else:
        graph = dgl.graph(("csc", (work.indptr.int(), work.indices, no_ids)))
        graph.edata.update(work.edge_tables())
        seeds = (work.link_ids() if work.links else work.train).int()
    if work.links:
        sampler = dataloading.as_edge_prediction_sampler(
            sampler,
            exclude="self" if work.case == "excluded" else None,
            negative_sampler=dataloading.negative_sampler.Uniform(1),
        )
    graph = graph.formats(["coo", "csc"] if work.links else "csc")
    loader = dataloading.DataLoader(graph, seeds, sampler, batch_size=work.batch_size, shuffle=True)
    for *_, blocks in loader:
        yield blocks[0].num_src_nodes(), sum(block.num_edges() for block in blocks)


def graphbolt(work: Workload, report: dict) -> Sizes:
    import dgl.graphbolt as gb

    graph = gb.fused_csc_sampling_graph(
        work.indptr.int(), work.indices, edge_attributes=work.edge_tables()
    )
    if work.timed:
        seeds = gb.ItemSet((work.train.int(), work.seed_times()), names=("seeds", "timestamp"))
    else:
        seeds = gb.ItemSet(work.train.int(), names="seeds")
    pipe = gb.ItemSampler(seeds, batch_size=work.batch_size, shuffle=True)
    if work.timed:
        pipe = pipe.temporal_sample_neighbor(graph, work.fanouts, edge_timestamp_attr_name="time")
    else:
        pipe = pipe.sample_layer_neighbor(graph, work.fanouts[::-1])
    for batch in gb.DataLoader(pipe):
        hops = batch.sampled_subgraphs
        yield len(batch.input_nodes), sum(len(hop.sampled_csc.indices) for hop in hops)


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def total_length(value: torch.Tensor | dict) -> int:
    return sum(map(len, value.values())) if isinstance(value, dict) else len(value)


def graphloader(work: Workload, report: dict, blocks: bool = False) -> Sizes:
    import graphloader as gl

    if work.case == "typed":
        graph = gl.Graph.from_edges(dict(work.typed_edges()), num_nodes=work.typed_counts())
        seeds = {"n0": work.typed_seeds()}
    else:
        graph, seeds = gl.Graph.from_csc(work.indptr, work.indices), work.train
        graph.edata.update(work.edge_tables())
    if work.features:
        graph.ndata["x"] = work.load("x")
    if work.timed:
        seeds = gl.Nodes(seeds, time=work.seed_times())
    if work.links:
        exclude = "self" if work.case == "excluded" else None
        seeds = gl.Links(work.link_pairs(), negatives=1, triplets=True, exclude=exclude)
    sampler = gl.NeighborSampler(
        work.fanouts,
        blocks=blocks,
        weight=work.weight,
        edge_time="time" if work.timed else None,
        most_recent=work.case == "recent",
        labor=work.case == "labor",
    )
    before = resident_bytes()
    loader = gl.DataLoader(
        graph, seeds, sampler, batch_size=work.batch_size, shuffle=True, edge_features=[]
    )
    report["index_bytes"] = (resident_bytes() - before) / len(work.indices)
    while True:
        for batch in loader:
            parts = batch.blocks if blocks else [batch]
            yield total_length(batch.n_id), sum(total_length(part.e_id) for part in parts)


LOADERS = {
    "pyg": pyg,
    "dgl": dgl,
    "graphbolt": graphbolt,
    "graphloader": graphloader,
    "graphloader-blocks": lambda work, report: graphloader(work, report, blocks=True),
}


def main(loader: str, case: str, folder: str, seconds: str) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    report: dict = {}
    batches = LOADERS[loader](Workload(case, Path(folder)), report)
    list(islice(batches, WARM_UP))
    sizes, stamps = [], [time.perf_counter()]
    for size in batches:
        sizes.append(size)
        stamps.append(time.perf_counter())
        if len(sizes) >= LEAST_BATCHES and stamps[-1] - stamps[0] > float(seconds):
            break
    nodes, edges = (round(statistics.mean(column)) for column in zip(*sizes, strict=True))
    ms = 1e3 * float(np.median(np.diff(stamps)))
    print(json.dumps(report | {"ms": ms, "nodes": nodes, "edges": edges}))


if __name__ == "__main__":
    main(*sys.argv[1:])
