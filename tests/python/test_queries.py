"""A graph's degrees, edges and neighbours, against SciPy."""

import pickle

import graphloader as gl
import numpy as np
import pytest
import scipy.sparse
import torch
from core_support import random_edges, small_graph

BUYS, LIKES = ("user", "buys", "item"), ("item", "likes", "item")


def check(graph, src, dst, shape, device, **which):
    counts = scipy.sparse.coo_matrix((np.ones(len(src), int), (src, dst)), shape)
    rows, columns = (torch.arange(size, device=device) for size in shape)
    found = graph.has_edges(rows[:, None], columns.int(), **which)
    assert found.dtype == torch.bool and found.device == rows.device
    assert found.tolist() == (counts.toarray() > 0).tolist()
    sides = ("out", graph.out_degrees, counts.tocsr()), ("in", graph.in_degrees, counts.T.tocsr())
    for direction, degrees, matrix in sides:
        ids = np.random.default_rng(0).integers(matrix.shape[0], size=60)
        given = torch.tensor(ids, device=device)
        assert degrees(**which).tolist() == matrix.sum(1).A1.tolist()
        some = degrees(given.view(6, 10).T, **which)
        assert some.T.flatten().tolist() == matrix[ids].sum(1).A1.tolist()
        lists = graph.neighbors(given, direction=direction, **which)
        expected = [np.repeat(row.indices, row.data).tolist() for row in matrix[ids]]
        if direction == "in":
            assert list(map(sorted, lists.tolist())) == expected
            expected = [src[dst == node].tolist() for node in ids]
        assert lists.tolist() == expected
        for answer in (some, lists.values, lists.offsets):
            assert (answer.dtype, answer.device) == (torch.int64, given.device)


@pytest.mark.parametrize("edges", [0, 30, 900])
def test_a_plain_graph_and_its_store(edges, device, tmp_path):
    src, dst = random_edges(edges, 40, edges)
    graph = gl.Graph.from_edges(src, dst, 41)
    graph.save(tmp_path / "store")
    for some in (graph, gl.open(tmp_path / "store")):
        check(some, src, dst, (41, 41), device)
    check(pickle.loads(pickle.dumps(graph)), src, dst, (41, 41), device)


def test_a_typed_graph(device):
    src, dst = random_edges(0, 25, 200)
    edges = {BUYS: (src % 9, dst), LIKES: (src, dst)}
    graph = gl.Graph.from_edges(edges, num_nodes={"user": 10, "item": 25})
    check(graph, *edges[BUYS], (10, 25), device, edge_type=BUYS)
    check(graph, *edges[LIKES], (25, 25), device, edge_type=LIKES)
    assert {name: len(some) for name, some in graph.out_degrees().items()} == {BUYS: 10, LIKES: 25}
    with pytest.raises(ValueError, match="edge_type is None; give one of"):
        graph.in_degrees([0])
    with pytest.raises(IndexError, match=r"src\[0\] is 10, but there are 10 nodes"):
        graph.has_edges([10], [10], edge_type=BUYS)


def test_numbers_lists_and_nothing():
    graph = small_graph()
    assert graph.in_degrees(0).tolist() == 2 and graph.has_edges(2, 0).tolist() is True
    assert graph.has_edges(1, range(3)).tolist() == [True, False, True]
    assert graph.out_degrees([]).tolist() == graph.has_edges([], []).tolist() == []
    assert graph.neighbors([]).tolist() == []


def test_an_answer_is_the_users_own():
    graph = small_graph()
    graph.neighbors(range(8)).values.fill_(7)
    graph.neighbors(range(8)).offsets.zero_()
    assert graph.neighbors([0, 6]).tolist() == [[2, 1], []]


@pytest.mark.parametrize(
    "ask, error, message",
    [
        (lambda g: g.in_degrees([0, 8]), IndexError, r"ids\[1\] is 8"),
        (lambda g: g.neighbors([-1]), IndexError, r"ids\[0\] is -1"),
        (lambda g: g.has_edges([0], [8]), IndexError, r"dst\[0\] is 8"),
        (lambda g: g.out_degrees([0.0]), TypeError, "ids must be integers"),
        (lambda g: g.out_degrees([True] * 8), TypeError, "ids must be integers"),
        (lambda g: g.has_edges([0, 1], [0, 1, 2]), ValueError, "two that broadcast"),
        (lambda g: g.neighbors(3), ValueError, "give one dimension"),
        (lambda g: g.neighbors([3], direction="both"), ValueError, "direction is 'both'"),
        (lambda g: g.in_degrees(edge_type=BUYS), ValueError, "this graph has no types"),
    ],
)
def test_bad_questions_are_named(ask, error, message):
    with pytest.raises(error, match=message):
        ask(small_graph())
