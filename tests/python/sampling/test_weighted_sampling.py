from collections import Counter

import graphloader as gl
import numpy as np
import pytest
import torch
from sampling_oracle import (
    assert_distributed_as,
    graph_of,
    pick_probabilities,
    picks_by_row,
    sample,
    star,
)

DRAWS = 10_000
either_rule = pytest.mark.parametrize("labor", [False, True])


def draw(graph, fanout, draws=DRAWS, **options):
    return sample(graph, [0] * draws, [fanout], disjoint=True, weight="w", **options)


@either_rule
@pytest.mark.parametrize("weights", [[0.0, 0.0, 1.0], [False, False, True], [0, 0, 4]])
@pytest.mark.parametrize("fanout", [1, 2, 3, -1])
def test_a_zero_weight_is_never_picked(fanout, weights, labor):
    assert picks_by_row(draw(star(3, w=weights), fanout, 50, labor=labor)) == {(2,): 50}


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("fanout", [2, -1])
def test_all_zero_weights_give_no_edges(fanout, replace):
    batch = sample(star(3, w=[0.0] * 3), [0], [fanout], weight="w", replace=replace)
    assert batch.n_id.tolist() == [0]
    assert batch.edge_index.shape == (2, 0)


def test_weights_go_by_edge_id_in_both_directions():
    graph = graph_of([(0, 2), (1, 0), (0, 1), (2, 0)], w=[0.0, 0.0, 1.0, 1.0])
    assert sample(graph, [0], [1], weight="w").e_id.tolist() == [3]
    assert sample(graph, [0], [1], weight="w", direction="out").e_id.tolist() == [2]


@either_rule
@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    "weights",
    [
        [1.0, 2.0, 3.0, 4.0, 0.5],
        [0.0, 1.0, 0.0, 8.0, 2.0, 0.25, 0.0],
        [1e9, 1.0, 2.0, 3.0, 1e9],
        [1e308, 1.5e308, 0.5e308, 1e308],
        [5e-324, 1e-323, 2e-323, 1e-323],
        [True, False, True, True, False, True],
    ],
)
def test_picks_follow_successive_draws(weights, replace, labor):
    counts = picks_by_row(draw(star(len(weights), w=weights), 3, replace=replace, labor=labor))
    relative = {edge: weight / max(weights) for edge, weight in enumerate(weights)}
    assert_distributed_as(counts, pick_probabilities(relative, 3, replace))


def test_rows_of_one_batch_pick_independently():
    weights = [1.0, 2.0, 3.0, 4.0]
    graph = graph_of([(u, v) for v in range(DRAWS) for u in range(4)], w=weights * DRAWS)
    picks = sample(graph, range(DRAWS), [2], weight="w").e_id.view(-1, 2) % 4
    counts = Counter(tuple(sorted(row)) for row in picks.tolist())
    assert_distributed_as(counts, pick_probabilities(dict(enumerate(weights)), 2))


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("degree", [10_000, 43_691])
def test_a_hub_is_picked_without_bias(degree, replace):
    weights = np.arange(degree) % 4 * np.linspace(1, 2, degree)
    cells = np.arange(degree) * 10 // degree * 4 + np.arange(degree) % 4
    picks = draw(star(degree, w=weights), 1, 40_000, replace=replace).e_id
    masses = dict(enumerate(np.bincount(cells, weights)))
    assert_distributed_as(Counter(cells[picks].tolist()), masses)


@pytest.mark.parametrize(("fanout", "each", "draws"), [(20, 20, 2000), (5000, 3000, 50)])
def test_large_fanouts_follow_successive_draws(fanout, each, draws):
    """With `each` heavy and light edges, the number of heavy picks has an exact distribution."""
    taken = np.arange(each + 1)
    chances = (taken == 0).astype(float)
    for made in range(fanout):
        heavy, light = 3.0 * (each - taken), np.maximum(each - (made - taken), 0)
        share = heavy / np.maximum(heavy + light, 1)
        chances = chances * (1 - share) + np.roll(chances * share, 1)
    picks = draw(star(3 * each, w=[0.0, 3.0, 1.0] * each), fanout, draws).e_id.view(-1, fanout)
    assert (picks.sort().values.diff() > 0).all()
    assert (picks % 3 > 0).all()
    assert_distributed_as(Counter((picks % 3 == 1).sum(1).tolist()), dict(enumerate(chances)))


def test_the_tiniest_weight_still_fills_the_fanout():
    picks = picks_by_row(draw(star(4, w=[1e300, 1e-300, 0.0, 1e-300]), 2, 100))
    assert set(picks) == {(0, 1), (0, 3)}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64, torch.uint8])
def test_dtypes_and_columns_pick_alike(dtype):
    weights = torch.tensor([1.0, 0.0, 2.0, 8.0, 4.0])
    expected = draw(star(5, w=weights), 2, 50).e_id
    assert torch.equal(draw(star(5, w=weights.to(dtype)[:, None]), 2, 50).e_id, expected)


def test_a_write_to_the_weights_is_seen_in_the_next_epoch():
    graph = star(3, w=[1.0, 0.0, 0.0])
    loader = gl.DataLoader(graph, [0], gl.NeighborSampler([2], weight="w"))
    assert next(iter(loader)).e_id.tolist() == [0]
    graph.edata["w"][:2] = torch.tensor([0.0, 1.0])
    assert next(iter(loader)).e_id.tolist() == [1]


@pytest.mark.parametrize("bad", [-1.0, float("nan"), float("inf")])
def test_a_bad_weight_names_its_edge(bad):
    graph = graph_of([(0, 2), (2, 1), (1, 0)], w=[bad, 1.0, 1.0])
    with pytest.raises(ValueError, match=f"weight of edge 0 is {bad:g}"):
        sample(graph, [0], [1], weight="w")


def test_a_bad_weight_names_its_edge_type():
    graph = gl.Graph.from_edges({("a", name, "a"): ([0, 1], [1, 0]) for name in "xy"})
    graph.edata["a", "y", "a"]["w"] = [1.0, -2.0]
    with pytest.raises(ValueError, match=r"edge 1 of edge type 1 is -2"):
        sample(graph, {"a": [0]}, [1], weight="w")


@pytest.mark.parametrize(
    ("weight", "error", "message"),
    [
        ("absent", ValueError, r"weight is 'absent'.*\['complex', 'wide'\]"),
        ("wide", ValueError, r"weight has shape \[3, 2\]"),
        ("complex", TypeError, "weight has dtype torch.complex64"),
        (torch.ones(3), TypeError, "weight is a Tensor"),
    ],
)
def test_bad_input_is_named(weight, error, message):
    graph = star(3, wide=torch.ones(3, 2), complex=torch.ones(3, dtype=torch.complex64))
    with pytest.raises(error, match=message):
        sample(graph, [0], [1], weight=weight)
