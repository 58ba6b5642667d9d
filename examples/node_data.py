"""Graphs for node classification, each with the node tables "x" and "y"."""

import json
from pathlib import Path

import graphloader as gl
import numpy as np
import scipy.sparse
import torch

SVD_WIDTH = 256


def load(path: Path | None) -> gl.Graph:
    if path is None:
        return planted()
    if (path / "cora.npz").exists():
        return cora(path / "cora.npz")
    if (path / "facebook_edges.csv").exists():
        return facebook(path)
    graph = gl.open(path)
    if graph.node_types or not {"x", "y"} <= set(graph.ndata):
        raise ValueError(f"{path} holds {graph}; give a plain graph with node tables 'x' and 'y'")
    return graph


def splits(graph: gl.Graph) -> list[torch.Tensor]:
    """Training, validation and test nodes: the graph's own, or 60/20/20 of those with a label."""
    masks = ("train_mask", "val_mask", "test_mask")
    if all(name in graph.ndata for name in masks):
        return [graph.ndata[name].nonzero()[:, 0] for name in masks]
    labeled = (graph.ndata["y"] >= 0).nonzero()[:, 0]
    count = len(labeled)
    return list(labeled[torch.randperm(count)].tensor_split([count * 6 // 10, count * 8 // 10]))


def undirected(src: np.ndarray, dst: np.ndarray, x: np.ndarray, y: np.ndarray) -> gl.Graph:
    pairs = np.unique(np.concatenate([[src, dst], [dst, src]], axis=1), axis=1)
    graph = gl.Graph.from_edges(*pairs, num_nodes=len(y))
    graph.ndata["x"] = x.astype(np.float32)
    graph.ndata["y"] = y.astype(np.int64)
    return graph


def planted(nodes: int = 20_000, classes: int = 8, degree: int = 8, width: int = 32) -> gl.Graph:
    """Most edges stay within a class. A node's own features say little; its neighbours' do."""
    rng = np.random.default_rng(0)
    y = np.arange(nodes) % classes
    src = rng.integers(nodes, size=nodes * degree)
    dst = rng.integers(nodes, size=len(src))
    dst = np.where(rng.random(len(src)) < 0.6, dst - y[dst] + y[src], dst)
    x = 0.2 * rng.normal(size=(classes, width))[y] + rng.normal(size=(nodes, width))
    return undirected(src, dst, x, y)


def cora(path: Path) -> gl.Graph:
    """The citations of McCallum et al. (2000) and Sen et al. (2008), as CSR arrays."""
    arrays = np.load(path)

    def matrix(name: str) -> scipy.sparse.csr_matrix:
        parts = tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
        return scipy.sparse.csr_matrix(parts, arrays[f"{name}_shape"])

    return undirected(*matrix("adj").nonzero(), matrix("attr").toarray(), arrays["labels"])


def facebook(folder: Path) -> gl.Graph:
    """The pages of Rozemberczki, Allen and Sarkar (2021), with their features reduced by SVD."""
    src, dst = np.loadtxt(folder / "facebook_edges.csv", np.int64, delimiter=",", skiprows=1).T
    ids, y = np.loadtxt(folder / "target.csv", np.int64, delimiter=",", skiprows=1).T
    words = json.loads((folder / "facebook.json").read_bytes())
    cells = torch.tensor([(int(page), word) for page, own in words.items() for word in own]).T
    bags = torch.sparse_coo_tensor(cells, torch.ones(cells.size(1)), check_invariants=True)
    left, strengths, _ = torch.svd_lowrank(bags, SVD_WIDTH)
    return undirected(src, dst, (left * strengths).numpy(), y[ids.argsort()])
