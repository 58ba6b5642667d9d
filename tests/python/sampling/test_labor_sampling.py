"""LABOR's own claims. Its weighted and temporal picks are tested beside the other rules'."""

from collections import Counter
from itertools import combinations

import graphloader as gl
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


def picked_neighbors(batch):
    found = [set() for _ in range(batch.batch_size)]
    for neighbor, row in zip(batch.n_id[batch.edge_index[0]], batch.edge_index[1], strict=True):
        found[row].add(int(neighbor))
    return found


def test_rows_with_the_same_neighbours_pick_the_same():
    graph = graph_of([(100 + (u + v) % 30, v) for v in range(20) for u in range(30)])
    batch = sample(graph, range(20), [3], labor=True)
    assert (batch.num_sampled_nodes, batch.num_sampled_edges) == ([20, 3], [60])


@pytest.mark.parametrize("seed", range(5))
def test_each_row_keeps_the_best_of_one_shared_ranking(seed):
    """A row for each pair of neighbours reveals the ranking, which larger rows must follow."""
    rows = [*combinations(range(8), 2), *combinations(range(8), 5)]
    graph = graph_of([(100 + u, v) for v, row in enumerate(rows) for u in row])
    duels = picked_neighbors(sample(graph, range(28), [1], seed, labor=True))
    wins = Counter(winner for (winner,) in duels)
    assert sorted(wins.values()) == list(range(1, 8))
    picked = picked_neighbors(sample(graph, range(28, len(rows)), [3], seed, labor=True))
    assert picked == [
        set(sorted((100 + u for u in r), key=wins.__getitem__)[2:]) for r in rows[28:]
    ]


@pytest.mark.parametrize("replace", [False, True])
def test_one_row_is_picked_uniformly(replace):
    batch = sample(star(6), [0] * 10_000, [3], labor=True, disjoint=True, replace=replace)
    chances = pick_probabilities(dict.fromkeys(range(6), 1), 3, replace)
    assert_distributed_as(picks_by_row(batch), chances)


def test_batches_of_a_hub_are_picked_without_bias():
    loader = gl.DataLoader(
        star(43_691), [0] * 200, gl.NeighborSampler([100], labor=True), batch_size=1, seed=0
    )
    counts = Counter(torch.cat([batch.e_id // 1000 for batch in loader]).tolist())
    assert_distributed_as(counts, Counter(edge // 1000 for edge in range(43_691)))


def test_it_reaches_fewer_nodes_for_as_many_edges():
    pairs = torch.randint(3000**2, (150_000,), generator=torch.Generator().manual_seed(0))
    graph = gl.Graph.from_edges(pairs // 3000, pairs % 3000)
    labor, plain = (sample(graph, range(300), [5], labor=on) for on in (True, False))
    assert len(labor.e_id) == len(plain.e_id) == 1500
    assert labor.num_sampled_nodes[1] < plain.num_sampled_nodes[1] / 2
