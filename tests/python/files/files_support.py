"""What the tests of files and stores share."""

from pathlib import Path

import numpy as np
import pytest
import torch

DATA = Path(__file__).resolve().parents[3].parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


def pairs(graph):
    """The edges of a graph without types, by edge id, as pairs of original ids."""
    src, dst = graph.edges()
    return list(zip(graph.node_ids[src].tolist(), graph.node_ids[dst].tolist(), strict=True))


def write(folder, content, name="edges.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def random_edges(seed, num_nodes=50, num_edges=400):
    rng = np.random.default_rng(seed)
    return rng.integers(num_nodes, size=num_edges), rng.integers(num_nodes, size=num_edges)


def same_bytes(a, b):
    def raw(tensor):
        return tensor.contiguous().flatten().view(torch.uint8)

    return a.dtype == b.dtype and a.shape == b.shape and torch.equal(raw(a), raw(b))


def content_of(graph, side):
    """The tables of a graph without types as lists, with categories spelled out."""
    content = {}
    for name, table in getattr(graph, side).items():
        names = graph.categories.get((side, name))
        content[name] = (table if names is None else names[table]).tolist()
    return content
