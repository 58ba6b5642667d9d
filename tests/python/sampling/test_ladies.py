"""The sampler of examples/ladies.py, against the paper's formulas on a dense matrix."""

import importlib
from collections import Counter
from itertools import permutations

import graphloader as gl
import pytest
import torch
from core_support import ROOT, random_edges

pytestmark = pytest.mark.filterwarnings("ignore:.*runs in Python")


@pytest.fixture
def ladies(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module("ladies").Ladies


def means(src, dst, count):
    """The matrix that takes the mean over each node's in-neighbours."""
    matrix = torch.zeros(count, count, dtype=torch.float64)
    matrix[dst, src] = 1
    return matrix / matrix.sum(1, keepdim=True).clamp(min=1)


def chances(rows):
    return rows.square().sum(0) / rows.square().sum()


@pytest.mark.parametrize("sizes", [[4, 6], [50, 50]])
def test_each_layer_is_the_papers_matrix_for_the_nodes_that_it_drew(ladies, sizes):
    src, dst = random_edges(0, 30, 120).unique(dim=1)
    graph, matrix = gl.Graph.from_edges(src, dst, 31), means(src, dst, 31)
    for batch in gl.DataLoader(graph, range(31), ladies(sizes), batch_size=5, seed=0):
        for size, block in zip(reversed(sizes), batch.blocks, strict=True):
            rows, ends = matrix[batch.n_id[: block.num_dst]], batch.n_id[block.edge_index]
            drawn = ends[0].unique()
            assert len(drawn) == min(size, rows.any(0).sum())
            assert torch.equal(ends, torch.stack([src, dst])[:, block.e_id])
            expected, got = torch.zeros_like(rows), torch.zeros_like(rows)
            expected[:, drawn] = rows[:, drawn] / chances(rows)[drawn]
            expected /= expected.sum(1, keepdim=True).clamp(min=1e-30)
            got.index_put_((block.edge_index[1], ends[0]), block.edata["weight"].double(), True)
            torch.testing.assert_close(got, expected, rtol=1e-5, atol=0)


def test_pairs_of_nodes_are_drawn_as_often_as_the_paper_says(ladies):
    src, dst, draws = [2, 3, 4, 5, 2, 3, 2, 4, 5], [0, 0, 0, 0, 1, 1, 6, 6, 6], 500
    p, expected = chances(means(src, dst, 7)[[0, 1, 6]]).tolist(), Counter()
    for a, b in permutations(range(2, 6), 2):
        expected[frozenset((a, b))] += draws * p[a] * p[b] / (1 - p[a])
    graph, seeds = gl.Graph.from_edges(src, dst), gl.Batch(n_id=torch.tensor([0, 1, 6]))
    batches = (ladies([2]).sample(graph, seeds, key) for key in range(draws))
    seen = Counter(frozenset(batch.n_id[3:].tolist()) for batch in batches)
    assert seen.keys() <= expected.keys()
    # Five degrees of freedom, and p = 0.001.
    assert sum((seen[pair] - n) ** 2 / n for pair, n in expected.items()) < 20.52


@pytest.mark.slow
def test_the_example_learns(ladies, monkeypatch, capsys):
    data = importlib.import_module("node_data")
    monkeypatch.setattr(data, "load", lambda path: data.planted(nodes=2000))
    monkeypatch.setattr("sys.argv", ["ladies.py"])
    with torch.random.fork_rng([]):
        importlib.import_module("ladies").main()
    assert float(capsys.readouterr().out.split()[-1]) > 0.8
