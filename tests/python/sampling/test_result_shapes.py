from collections import Counter
from itertools import product

import graphloader as gl
import pytest
from sampling_oracle import A, assert_distributed_as, global_pairs, graph_of, sample, star


def draw(seeds, fanouts, **options):
    return sample(graph_of(A, 8), seeds, fanouts, **options)


def test_disjoint_trees_share_no_node():
    batch = draw([0, 2], [-1], disjoint=True)
    assert batch.n_id.tolist() == [0, 2, 2, 1, 4, 1]
    assert batch.batch.tolist() == [0, 1, 0, 0, 1, 1]
    assert batch.edge_index.tolist() == [[2, 3, 4, 5], [0, 0, 1, 1]]
    assert (batch.num_sampled_nodes, batch.num_sampled_edges) == ([2, 4], [4])


def test_disjoint_trees_of_one_node_pick_independently():
    picks = sample(star(3), [0] * 10_000, [1], disjoint=True).e_id.view(-1, 2)
    counts = Counter(map(tuple, picks.tolist()))
    assert_distributed_as(counts, dict.fromkeys(product(range(3), repeat=2), 1))


def test_disjoint_trees_past_32_bits_of_nodes_stay_apart():
    graph = graph_of([(999_999, 0), (5, 0)], 10**6)
    batch = sample(graph, [0] * 5000, [-1], disjoint=True)
    assert batch.n_id[5000:].tolist() == [999_999, 5] * 5000
    assert batch.batch[5000:].tolist() == [root // 2 for root in range(10_000)]


def test_a_repeated_seed_gets_its_edges_in_both_places():
    batch = draw([0, 0], [-1])
    assert batch.n_id.tolist() == [0, 0, 2, 1]
    assert batch.edge_index.tolist() == [[2, 3, 2, 3], [0, 0, 1, 1]]
    assert batch.e_id.tolist() == [0, 1, 0, 1]


def test_an_induced_subgraph_has_every_edge_between_its_nodes():
    batch = draw([0], [-1], subgraph="induced")
    assert batch.n_id.tolist() == [0, 2, 1]
    assert batch.e_id.tolist() == [0, 1, 6, 4]
    assert global_pairs(batch, batch.edge_index) == [A[edge] for edge in (0, 1, 6, 4)]
    assert (batch.num_sampled_nodes, batch.num_sampled_edges) == ([1, 2], None)


def test_a_bidirectional_subgraph_keeps_the_ids_of_picked_edges():
    batch = draw([0], [-1, -1], subgraph="bidirectional")
    found = dict(zip(global_pairs(batch, batch.edge_index), batch.e_id.tolist(), strict=True))
    picked = {A[edge]: edge for edge in (0, 1, 2, 3, 4, 6)}
    assert found == picked | {(0, 2): 0, (1, 3): 2, (2, 4): 3, (2, 1): 6}
    assert len(batch.e_id) == len(found)


def test_reverse_types_pair_what_names_do_not():
    names = [("u", "buys", "i"), ("u", "views", "i"), ("i", "bought", "u")]
    graph = gl.Graph.from_edges(dict(zip(names, [([0], [1]), ([0], [0]), ([1], [0])], strict=True)))
    options = {"subgraph": "bidirectional", "reverse_types": {names[0]: names[2]}}
    with pytest.warns(UserWarning, match="views.*stay one-way"):
        batch = sample(graph, {"i": [0, 1]}, [-1], **options)
    assert batch.edge_index[names[2]].tolist() == [[1], [0]]


def test_out_edges_keep_their_own_ends():
    batch = draw([1], [-1], direction="out")
    assert batch.e_id.tolist() == [1, 6]
    assert global_pairs(batch, batch.edge_index) == [(1, 0), (1, 2)]


def test_out_edges_are_picked_evenly():
    graph = graph_of([(0, 3), (1, 0), (0, 1), (0, 2), (0, 1)])
    picks = sample(graph, [0] * 5000, [1], direction="out", disjoint=True).e_id
    assert_distributed_as(Counter(picks.tolist()), dict.fromkeys([0, 2, 3, 4], 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subgraph": "whole"}, "subgraph is 'whole'"),
        ({"direction": "both"}, "direction is 'both'"),
        ({"direction": "out", "blocks": True}, "turn blocks off"),
        ({"subgraph": "induced", "blocks": True}, "turn blocks off"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        draw([0], [1], **options)
