from collections import Counter
from itertools import product

import graphloader as gl
import pytest
import torch
from sampling_oracle import (
    A,
    U,
    assert_distributed_as,
    columns,
    global_pairs,
    graph_of,
    pick_probabilities,
    picks_by_row,
    sample,
    star,
)

BUYS, REV = ("u", "buys", "i"), ("i", "rev_buys", "u")


def links(pairs, **options):
    return gl.Links(columns(pairs), **options)


def negatives_of(graph, pairs, **options):
    batch = sample(graph, links(pairs, **options), [])
    return global_pairs(batch, batch.edge_label_index)[len(pairs) :]


def test_links_and_labels_by_hand():
    batch = sample(graph_of(A, 8), links([(3, 1), (7, 3)], label=[2, 5]), [-1])
    assert batch.n_id.tolist() == [3, 7, 1, 5, 0]
    assert batch.edge_label_index.tolist() == [[0, 1], [2, 0]]
    assert batch.edge_label.tolist() == [2, 5]
    assert (batch.batch_size, batch.e_id.tolist()) == (2, [5, 2, 4])


def test_sort_orders_the_ends_by_id():
    batch = sample(graph_of(A, 8), links([(3, 1), (7, 3)], sort=True), [])
    assert batch.n_id.tolist() == [1, 3, 7]
    assert batch.edge_label_index.tolist() == [[1, 2], [0, 1]]


def test_labels_and_times_follow_their_links_through_a_shuffle():
    seeds = links(A, label=torch.arange(14).view(7, 2) + 1, time=range(10, 17), negatives=0.5)
    sampler = gl.NeighborSampler([1], edge_time="t")
    loader = gl.DataLoader(graph_of(A, 8, t=range(7)), seeds, sampler, batch_size=3, shuffle=True)
    seen = []
    for batch in loader:
        ids = batch.input_id.tolist()
        extra = (len(ids) + 1) // 2
        assert global_pairs(batch, batch.edge_label_index)[:-extra] == [A[i] for i in ids]
        assert batch.edge_label.tolist() == [[2 * i + 1, 2 * i + 2] for i in ids] + [[0, 0]] * extra
        assert batch.edge_label_time.tolist() == [10 + i for i in ids + ids[:extra]]
        seen += ids
    assert sorted(seen) == list(range(7))


def test_triplets_keep_their_source():
    batch = sample(graph_of(A, 8), links(A[:3], negatives=4, triplets=True), [1])
    assert batch.n_id[batch.src_index].tolist() == [2, 1, 3]
    assert batch.n_id[batch.dst_pos_index].tolist() == [0, 0, 1]
    assert batch.dst_neg_index.shape == (3, 4)
    assert torch.equal(batch.edge_label_index[0, 3:], batch.src_index.repeat_interleave(4))
    assert batch.edge_label is None


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("triplets", [False, True])
def test_negatives_follow_their_weights_among_the_allowed_pairs(triplets, weighted, strict):
    src_weights = [1, 2, 0, 3] if weighted and not triplets else None
    dst_weights = [4.0, 1.0, 2.5, 0.5] if weighted else None
    options = {"src_weight": src_weights, "dst_weight": dst_weights, "triplets": triplets}
    found = negatives_of(graph_of(U), [(1, 2)], negatives=20_000, strict=strict, **options)
    masses = {
        (u, v): (src_weights or [1] * 4)[u] * (dst_weights or [1] * 4)[v]
        for u, v in product([1] if triplets else range(4), range(4))
        if not (strict and (u, v) in [*U, (1, 2)])
    }
    assert_distributed_as(Counter(found), masses)


@pytest.mark.parametrize("triplets", [False, True])
def test_rare_negatives_are_found_with_the_right_odds(triplets):
    """Nearly all of the weight is on true edges, so rejection fails."""
    graph = graph_of([(0, 0), (1, 0), (1, 0), (2, 0), (1, 2)], 4)
    options = {"dst_weight": [1e9, 1, 2, 3], "src_weight": None if triplets else [1, 2, 3, 0]}
    found = negatives_of(graph, [(1, 0)], negatives=4000, triplets=triplets, **options)
    pairs = set(product([1] if triplets else range(3), range(1, 4))) - {(1, 2)}
    assert_distributed_as(Counter(found), {(u, v): (u + 1) * v for u, v in pairs})


def test_negatives_cover_many_nodes_evenly():
    found = negatives_of(star(43_690), [(1, 0)], negatives=40_000, triplets=True)
    counts = Counter(v // 1000 for _, v in found)
    assert_distributed_as(counts, Counter(v // 1000 for v in range(1, 43_691)))


def test_negatives_are_new_in_each_epoch():
    loader = gl.DataLoader(star(1000), links([(1, 0)], negatives=5), gl.NeighborSampler([]), seed=0)
    assert loader[0, 0].n_id.tolist() == loader[0, 0].n_id.tolist() != loader[1, 0].n_id.tolist()


def test_negatives_are_never_nodes_from_the_future():
    graph = graph_of([(0, 1)], 5)
    graph.ndata["t"] = [0, 0, 3, 4, 9]
    seeds = links([(0, 1)], time=[4], negatives=5000)
    batch = sample(graph, seeds, [], node_time="t", inclusive=False)
    counts = Counter(global_pairs(batch, batch.edge_label_index)[1:])
    assert_distributed_as(counts, dict.fromkeys(set(product(range(3), repeat=2)) - {(0, 1)}, 1))


@pytest.mark.parametrize(("triplets", "message"), [(False, "no negative:"), (True, "from node 1")])
def test_a_complete_graph_has_no_negative(triplets, message):
    graph = graph_of(list(product(range(3), repeat=2)))
    with pytest.raises(ValueError, match=message):
        negatives_of(graph, [(1, 0)], negatives=1, triplets=triplets)


@pytest.mark.parametrize(
    ("exclude", "expected"),
    [(None, [3, 0, 1, 2]), ("self", [3, 1, 2]), ("both", [1, 2]), ([[0], [3]], [1, 2])],
)
def test_exclusion_applies_to_full_neighbourhoods(exclude, expected):
    batch = sample(graph_of(U), links(U[:1], exclude=exclude), [-1], blocks=True)
    assert batch.blocks[0].e_id.tolist() == expected


def test_exclusion_comes_before_picking_so_the_fanout_is_met():
    seeds = links(U[:1] * 90, exclude="self")
    loader = gl.DataLoader(graph_of(U), seeds, gl.NeighborSampler([2]), batch_size=1)
    assert {tuple(sorted(batch.e_id.tolist())) for batch in loader} == {(1, 2, 3)}


def test_ids_spare_parallel_edges_and_names_do_not():
    graph = graph_of([(1, 0), (1, 0), (2, 0)])
    assert sample(graph, links([(1, 0)], exclude=[1]), [-1]).e_id.tolist() == [0, 2]
    assert sample(graph, links([(1, 0)], exclude="self"), [-1]).e_id.tolist() == [2]


def test_only_the_batchs_own_links_are_excluded():
    seeds = links(U[:2], exclude="both")
    loader = gl.DataLoader(graph_of(U), seeds, gl.NeighborSampler([-1]), batch_size=1)
    assert [batch.e_id.tolist() for batch in loader] == [[1, 2], [0, 2]]


@pytest.mark.parametrize("exclude", ["both", {BUYS: {BUYS: [1], REV: [1]}}])
def test_typed_links_exclude_their_reverse_type(exclude):
    graph = gl.Graph.from_edges({BUYS: ([0, 1, 1], [0, 0, 2]), REV: ([0, 0, 2], [0, 1, 1])})
    batch = sample(graph, gl.Links({BUYS: ([1], [0])}, exclude=exclude), [-1])
    assert (batch.e_id[BUYS].tolist(), batch.e_id[REV].tolist()) == ([0], [2])


@pytest.mark.parametrize("labor", [False, True])
@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weights", [None, [5.0, 1.0, 2.0, 90.0, 0.0, 3.0, 4.0]])
def test_picks_around_excluded_edges_are_unbiased(weights, replace, labor):
    graph = star(7, w=weights or [1.0] * 7)
    seeds = links([(1, 0), (4, 0)] * 4000, exclude="self")
    options = {"weight": weights and "w", "replace": replace, "labor": labor}
    counts = picks_by_row(sample(graph, seeds, [2], disjoint=True, **options))
    allowed = {e: w for e, w in enumerate(graph.edata["w"].tolist()) if e not in (0, 3)}
    assert_distributed_as(counts, pick_probabilities(allowed, 2, replace))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"pairs": ([0], [4])}, IndexError, "dst.*4"),
        ({"pairs": ([0, 1], [1])}, ValueError, "dst has 1 entries"),
        ({"pairs": [[0], [1], [2]]}, ValueError, "pairs must be"),
        ({"label": [1, 2]}, ValueError, "label has shape"),
        ({"negatives": -1}, ValueError, "negatives is -1"),
        ({"negatives": float("nan")}, ValueError, "negatives is nan"),
        ({"negatives": 1.5, "triplets": True}, ValueError, "whole number"),
        ({"dst_weight": [1, 1]}, ValueError, "dst_weight has 2 entries"),
        ({"dst_weight": [1, -1, 1, 1]}, ValueError, r"dst_weight\[1\] is -1"),
        ({"src_weight": [0] * 4}, ValueError, "src_weight is all zeros"),
        ({"src_weight": [1] * 4, "triplets": True}, ValueError, "triplets keep their source"),
        ({"exclude": "reverse"}, ValueError, "exclude is 'reverse'"),
        ({"exclude": [6]}, IndexError, "exclude holds 6"),
        ({"exclude": [0, 1]}, ValueError, "has 2 entries"),
        ({"time": [1]}, ValueError, "no node_time or edge_time"),
    ],
)
def test_bad_input_is_named(options, error, message):
    with pytest.raises(error, match=message):
        sample(graph_of(U), gl.Links(**{"pairs": ([1], [0])} | options), [1])


def test_a_temporal_sampler_needs_the_links_times():
    with pytest.raises(ValueError, match="the links have none"):
        sample(graph_of(U, t=range(6)), links(U), [1], edge_time="t")


def test_excluding_reverses_needs_a_reverse_type():
    graph = gl.Graph.from_edges({BUYS: ([0], [0])})
    with pytest.raises(ValueError, match="no one edge type reverses"):
        sample(graph, gl.Links({BUYS: ([0], [0])}, exclude="both"), [1])


def test_an_exclusion_that_would_do_nothing_is_refused():
    graph = gl.Graph.from_edges({BUYS: ([0], [0]), REV: ([0], [0])})
    with pytest.raises(ValueError, match=r"rev_buys.*which has no links"):
        sample(graph, gl.Links({BUYS: ([0], [0])}, exclude={REV: {REV: [0]}}), [1])
    with pytest.raises(ValueError, match="walks cannot exclude"):
        gl.DataLoader(graph_of(U), links(U, exclude="self"), gl.WalkSampler(2))
