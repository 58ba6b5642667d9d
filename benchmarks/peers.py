"""Time one public loader on a folder written by workload.py; print one JSON line.

    python peers.py LOADER DIR [--threads N] [--workers N] [--features] [--weighted]

Run it with the interpreter that holds that loader. Fan-outs are 15, 10, 5 from
the seeds outward. `pyg` and `graphloader` expand each node once; `dgl`, `graphbolt` and
`graphloader-blocks` expand every node again at each hop, so compare like with like.

`dgl-fused` is DGL's fused sampler, which DGL itself uses only with several threads. It gets int64
ids, since with int32 it returns a small part of each batch.
"""

import argparse
import json
import os
import resource
import statistics
import sys
import time
import warnings
from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path

os.environ.setdefault("DGLBACKEND", "pytorch")
warnings.simplefilter("ignore")

import numpy as np  # noqa: E402
import torch  # noqa: E402

FANOUT = [15, 10, 5]
BATCH_SIZE = 1024
WARM_UP = 3
Sizes = Iterator[tuple[int, int]]  # nodes and edges of each batch


def load(args: argparse.Namespace, name: str) -> torch.Tensor:
    return torch.from_numpy(np.load(args.folder / f"{name}.npy"))


def pyg(args: argparse.Namespace) -> Sizes:
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborLoader

    indptr = load(args, "indptr")
    dst = torch.repeat_interleave(indptr.diff())
    data = Data(
        edge_index=torch.stack([load(args, "indices").long(), dst]), num_nodes=len(indptr) - 1
    )
    if args.features:
        data.x = load(args, "x")
    if args.weighted:
        data.weight = load(args, "weight")
    loader = NeighborLoader(
        data,
        FANOUT,
        input_nodes=load(args, "train"),
        batch_size=BATCH_SIZE,
        shuffle=True,
        is_sorted=True,
        weight_attr="weight" if args.weighted else None,
        num_workers=args.workers,
    )
    return ((batch.num_nodes, batch.num_edges) for batch in loader)


def dgl(args: argparse.Namespace) -> Sizes:
    import dgl

    fused = args.peer == "dgl-fused"
    if fused:
        dgl.dataloading.neighbor_sampler.get_num_threads = lambda: 2
    dgl.utils.set_num_threads(args.threads)
    indptr, indices, train = (
        load(args, name).to(torch.int64 if fused else torch.int32)
        for name in ("indptr", "indices", "train")
    )
    graph = dgl.graph(("csc", (indptr, indices, indices[:0]))).formats("csc")
    x = load(args, "x") if args.features else None
    if args.weighted:
        graph.edata["weight"] = load(args, "weight")
    sampler = dgl.dataloading.NeighborSampler(
        FANOUT[::-1], prob="weight" if args.weighted else None, fused=fused
    )
    loader = dgl.dataloading.DataLoader(
        graph,
        train,
        sampler,
        batch_size=BATCH_SIZE,
        shuffle=True,
        num_workers=args.workers,
    )
    for nodes, _, blocks in loader:
        if x is not None:
            x.index_select(0, nodes)
        yield len(nodes), sum(block.num_edges() for block in blocks)


def graphbolt(args: argparse.Namespace) -> Sizes:
    import dgl.graphbolt as gb

    graph = gb.fused_csc_sampling_graph(
        load(args, "indptr").int(),
        load(args, "indices"),
        edge_attributes={"weight": load(args, "weight")} if args.weighted else None,
    )
    seeds = gb.ItemSet(load(args, "train").int(), names="seeds")
    pipe = gb.ItemSampler(seeds, batch_size=BATCH_SIZE, shuffle=True)
    pipe = pipe.sample_neighbor(graph, FANOUT[::-1], prob_name="weight" if args.weighted else None)
    if args.features:
        store = gb.BasicFeatureStore({("node", None, "x"): gb.TorchBasedFeature(load(args, "x"))})
        pipe = pipe.fetch_feature(store, node_feature_keys=["x"])
    for batch in gb.DataLoader(pipe, num_workers=args.workers):
        yield (
            len(batch.input_nodes),
            sum(len(hop.sampled_csc.indices) for hop in batch.sampled_subgraphs),
        )


def graphloader(args: argparse.Namespace) -> Sizes:
    import graphloader as gl

    graph = gl.Graph.from_csc(load(args, "indptr"), load(args, "indices"))
    if args.features:
        graph.ndata["x"] = load(args, "x")
    if args.weighted:
        graph.edata["weight"] = load(args, "weight")
    blocks = args.peer.endswith("blocks")
    sampler = gl.NeighborSampler(FANOUT, weight="weight" if args.weighted else None, blocks=blocks)
    loader = gl.DataLoader(
        graph,
        load(args, "train"),
        sampler,
        batch_size=BATCH_SIZE,
        shuffle=True,
        num_workers=args.workers,
        edge_features=[],
        drop_last=True,
    )
    for batch in chain.from_iterable(repeat(loader)):
        if args.features:
            assert len(batch.ndata["x"]) == len(batch.n_id)
        parts = batch.blocks if blocks else [batch]
        assert all(len(part.e_id) == part.edge_index.size(1) for part in parts)
        yield len(batch.n_id), sum(len(part.e_id) for part in parts)


def report(args: argparse.Namespace, figures: dict[str, float]) -> None:
    if args.workers and args.rounds_on_demand:
        time.sleep(1)  # They fill their queue, and would slow whoever is timed next.
    print(json.dumps({"peer": args.peer} | figures), flush=True)


def time_round(args: argparse.Namespace, batches: Sizes) -> None:
    start = time.perf_counter()
    nodes, edges = zip(*islice(batches, args.batches), strict=True)
    seconds = time.perf_counter() - start
    figures = {
        "ms_per_batch": round(1e3 * seconds / len(nodes), 2),
        "nodes": round(statistics.mean(nodes)),
        "edges": round(statistics.mean(edges)),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }
    report(args, figures)


def main() -> None:
    peers = {
        "pyg": pyg,
        "dgl": dgl,
        "dgl-fused": dgl,
        "graphbolt": graphbolt,
        "graphloader": graphloader,
        "graphloader-blocks": graphloader,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--batches", type=int, default=30)
    parser.add_argument("--features", action="store_true")
    parser.add_argument("--weighted", action="store_true")
    parser.add_argument(
        "--rounds-on-demand",
        action="store_true",
        help="print a line when ready, and time a round for each line of input",
    )
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    batches = peers[args.peer](args)
    list(islice(batches, WARM_UP))
    if not args.rounds_on_demand:
        time_round(args, batches)
        return
    report(args, {})
    for _ in sys.stdin:
        list(islice(batches, 1 + 4 * args.workers))  # Whatever workers have made meanwhile.
        time_round(args, batches)


if __name__ == "__main__":
    main()
