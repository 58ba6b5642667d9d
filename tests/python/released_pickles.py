"""Objects of every picklable public class, and what to observe of each.

As a script, under a release and in tests/fixtures, it writes that release's pickles:
`python ../python/released_pickles.py pickles-VERSION.pkl`, or with `--pyg` those of the drop-in for
PyG. Use the oldest torch and NumPy that are supported, as newer ones read their pickles.
"""

import io
import json
import os
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path

import graphloader as gl
import graphloader.dgl as dgl
import graphloader.pyg as pyg
import numpy as np
import torch

SRC, DST = [1, 2, 3, 0, 2, 4, 1], [0, 0, 1, 2, 1, 3, 4]
BUYS, BOUGHT = ("user", "buys", "item"), ("item", "rev_buys", "user")


def plain_graph():
    graph = gl.Graph.from_edges(SRC, DST)
    graph.ndata["x"] = torch.arange(10.0).view(5, 2).half()
    graph.edata["w"], graph.edata["t"] = gl.borrow(torch.arange(7.0)), [3, 1, 4, 1, 5, 9, 2]
    return graph


def mapped_graph():
    graph = gl.Graph.from_edges([0], [1])
    path = min(path for path in Path("store-v1/plain").glob("*.bin") if path.stat().st_size > 2)
    graph.ndata["x"] = table = np.memmap(path, np.uint8, "r", shape=2)
    table.filename = str(path)  # A relative one, so that the pickle loads in any checkout.
    graph.ndata["x"] = table
    return graph


def loader(seeds=range(5), sampler=None, graph=None, **options):
    sampler = sampler or gl.NeighborSampler([2, 1], weight="w", blocks=True)
    return gl.DataLoader(graph or plain_graph(), seeds, sampler, seed=7, **options)


def resumed_loader():
    first, second = (loader(batch_sampler=[[4, 0], [1], [2, 3]]) for _ in range(2))
    next(iter(first))
    second.load_state_dict(first.state_dict())
    iter(second)
    return second


def native_objects():
    typed = gl.Graph.from_edges({BUYS: (SRC, DST), BOUGHT: (DST, SRC)})
    typed.ndata["user"]["x"] = torch.arange(5)
    timed = gl.NeighborSampler([2], edge_time="t", window=4, most_recent=True)
    induced = gl.NeighborSampler([], subgraph="induced")
    links = gl.Links((SRC, DST), label=range(7), negatives=1, exclude="both")
    edges = dgl.as_edge_prediction_sampler(
        dgl.LaborSampler([2]), "self", negative_sampler=dgl.negative_sampler.Uniform(1)
    )
    torch.manual_seed(0)
    return {
        "graph": plain_graph(),
        "typed graph": typed,
        "graph from text": gl.read_edges({"a": ["x", "y"], "b": ["y", "z"], "kind": ["p", "q"]}),
        "stored graph": gl.open("store-v1/plain"),
        "typed stored graph": gl.open("store-v1/typed"),
        "mapped graph": mapped_graph(),
        "borrowed": gl.borrow(torch.arange(5)),
        "loader": loader(batch_size=2, shuffle=True, num_workers=1, widen=["x"]),
        "resumed loader": resumed_loader(),
        "typed loader": loader(
            {"user": [0, 1]}, gl.NeighborSampler({BUYS: [1], BOUGHT: [2]}), typed
        ),
        "timed loader": loader(gl.Nodes([0, 1], time=[3, 5]), timed),
        "link loader": loader(links, edge_ids=False, edge_features=[]),
        "walk loader": loader(
            sampler=gl.WalkSampler(3, q=0.5), placement=gl.Placement(cache_bytes=8)
        ),
        "cluster loader": loader(gl.Clusters([0, 0, 1, 1, 2]), induced, batch_size=2),
        "saint loader": loader(gl.Saint("walk", steps=2, coverage=3), induced, batch_size=2),
        "batch": loader()[0],
        "link batch": loader(links)[0],
        "dgl loader": dgl.DataLoader(
            plain_graph(), range(5), dgl.NeighborSampler([2]), shuffle=True
        ),
        "dgl node loader": dgl.NodeDataLoader(
            typed, {"user": [0]}, dgl.MultiLayerFullNeighborSampler(1)
        ),
        "dgl edge loader": dgl.DataLoader(plain_graph(), range(4), edges, batch_size=2),
        "dgl batch": next(iter(dgl.DataLoader(plain_graph(), [1], edges))),
        "dgl negatives": dgl.negative_sampler.GlobalUniform(2),
        "names": [
            getattr(module, name)
            for module in (gl, dgl, dgl.negative_sampler, pyg)
            for name in module.__all__
            if callable(getattr(module, name))
        ],
    }


def pyg_objects():
    from torch_geometric.data import Data
    from torch_geometric.loader import ClusterData

    class Halves(ClusterData):
        def _metis(self, edge_index, num_nodes):
            return torch.arange(num_nodes) % 2

    data = Data(x=torch.arange(5.0).view(5, 1), edge_index=torch.tensor([SRC, DST]))
    clusters = Halves(data, 2, log=False)
    clusters.__class__ = ClusterData
    return {
        "nodes": pyg.NeighborLoader(data, [2], batch_size=2, shuffle=True),
        "links": pyg.LinkNeighborLoader(data, [1], batch_size=4, neg_sampling_ratio=1),
        "shadow": pyg.ShaDowKHopSampler(data, 1, 2, batch_size=3),
        "saint nodes": pyg.GraphSAINTNodeSampler(data, 2, sample_coverage=2),
        "saint edges": pyg.GraphSAINTEdgeSampler(data, 2),
        "saint walks": pyg.GraphSAINTRandomWalkSampler(data, 2, 2),
        "clusters": pyg.ClusterLoader(clusters),
    }


def observe(value):
    """What a user would see of it, in plain values."""
    if isinstance(value, str | int | float | None):
        return value
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "__name__"):
        return value.__name__
    if isinstance(value, gl.Graph):
        parts = value.num_nodes, value.edges(), value.ndata, value.edata, value.categories
        return observe([*parts, value.node_ids])
    if isinstance(value, gl.Batch | gl.Block):
        return observe(vars(value.to("cpu")))
    if hasattr(value, "srcdata"):
        edges = [value.edges(etype=etype) for etype in value.canonical_etypes]
        return observe([edges, value.srcdata, value.dstdata, value.edata])
    if hasattr(value, "to_dict"):
        return observe(value.to_dict())
    if isinstance(value, Mapping):
        return {str(key): observe(item) for key, item in value.items()}
    if hasattr(value, "__iter__"):
        torch.manual_seed(0)
        state = value.state_dict() if isinstance(value, gl.DataLoader) else None
        return [observe(item) for item in value] + ([state] if state else [])
    return observe(vars(value))


def covers(seen, recorded):
    """Whether they are equal, but for keys that a later release has added."""
    if isinstance(recorded, dict):
        return all(key in seen and covers(seen[key], item) for key, item in recorded.items())
    if isinstance(recorded, list):
        return len(seen) == len(recorded) and all(map(covers, seen, recorded))
    return seen == recorded


def lacking(old, new, where=""):
    """The attributes of a new object, at any depth of our classes, that an old one lacks."""
    if isinstance(new, tuple | list) and isinstance(old, tuple | list) and len(old) == len(new):
        return [name for pair in zip(old, new, strict=True) for name in lacking(*pair, where)]
    if type(old) is not type(new) or not type(new).__module__.startswith("graphloader"):
        return []
    return [
        name
        for key, item in getattr(new, "__dict__", {}).items()
        for name in (
            lacking(getattr(old, key), item, f"{where}.{key}")
            if hasattr(old, key)
            else [f"{where}.{key}"]
        )
    ]


def read(path):
    """By name, a pickle and what its release observed of it."""
    return {
        name: (data, json.loads(seen))
        for name, (data, seen) in pickle.loads(path.read_bytes()).items()
    }


class WithRelativePaths(pickle.Pickler):
    def reducer_override(self, value):
        return (Path, (os.path.relpath(value),)) if isinstance(value, Path) else NotImplemented


if __name__ == "__main__":
    entries = {}
    for name, value in (pyg_objects if "--pyg" in sys.argv else native_objects)().items():
        WithRelativePaths(file := io.BytesIO()).dump(value)
        entries[name] = file.getvalue(), json.dumps(observe(value))
    Path(sys.argv[1]).write_bytes(pickle.dumps(entries))
