"""Edges and features for the tests of both peers, and a test of two samples' agreement."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
import torch

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"

A = torch.tensor([[2, 1, 3, 4, 0, 5, 1], [0, 0, 1, 2, 1, 3, 2]])
U = torch.tensor([[1, 2, 3, 0, 0, 0], [0, 0, 0, 1, 2, 3]])
BUYS, REV, ZI = ("u", "buys", "i"), ("i", "rev_buys", "u"), ("z", "tags", "i")
LIKES = ("u", "likes", "u")


def star(leaves):
    return torch.stack([torch.arange(1, leaves + 1), torch.zeros(leaves, dtype=torch.int64)])


def draw(high, *shape, seed=0):
    return torch.randint(high, shape, generator=torch.Generator().manual_seed(seed))


def random_edges(sources=60, destinations=60, count=200, seed=0):
    """With loops, parallel edges and isolated nodes."""
    return torch.stack([draw(sources, count, seed=seed), draw(destinations, count, seed=seed + 99)])


def random_typed():
    buys = random_edges(30, 20, 70)
    edges = {
        BUYS: buys,
        REV: buys.flip(0),
        LIKES: random_edges(30, 30, 40, seed=1),
        ZI: buys[:, :0],
    }
    return {"u": 30, "i": 20, "z": 2}, edges


def _file(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in {DATA}")
    return DATA / name


def cora():
    """Edges in both directions, and features."""
    file = np.load(_file("cora/cora.npz"))
    adjacency, features = (
        scipy.sparse.csr_matrix(
            tuple(file[f"{name}_{part}"] for part in ("data", "indices", "indptr")),
            file[f"{name}_shape"],
        )
        for name in ("adj", "attr")
    )
    edges = np.stack((adjacency + adjacency.T).nonzero())
    return torch.from_numpy(edges).long(), torch.from_numpy(features.toarray())


def acm():
    edges = {}
    for file, other in (("pa", "author"), ("ps", "subject")):
        pairs = torch.from_numpy(np.loadtxt(_file(f"acm/{file}.txt"), dtype=np.int64).T.copy())
        edges["paper", file, other], edges[other, f"rev_{file}", "paper"] = pairs, pairs.flip(0)
    return {"paper": 4019, "author": 7167, "subject": 60}, edges


def messages():
    """Edges and their times, with ties and repeated pairs."""
    rows = np.loadtxt(_file("files/CollegeMsg.txt"), dtype=np.int64, skiprows=1)
    columns = torch.from_numpy(rows.T.copy())
    return columns[:2], columns[2]


def assert_same_distribution(ours, theirs):
    """Takes two Counters. Seeds are fixed, and a fair pair fails once in 10,000."""
    outcomes = sorted(ours.keys() | theirs.keys())
    assert len(outcomes) > 1
    table = [[counts[outcome] for outcome in outcomes] for counts in (ours, theirs)]
    assert scipy.stats.chi2_contingency(table).pvalue > 1e-4, table
