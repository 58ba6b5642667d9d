"""Negatives that are given, historical, shared or hard, against plain Python."""

import math
import pickle
import random
from collections import Counter
from itertools import combinations, product

import graphloader as gl
import numpy as np
import pytest
import torch
from core_support import plain
from sampling_oracle import A, assert_distributed_as, columns, global_pairs, graph_of, sample

BUYS, REV, LIKE = ("u", "buys", "i"), ("i", "rev_buys", "u"), ("i", "like", "i")
NEIGHBORS = gl.NeighborSampler([], edge_time="t")
HISTORIES = gl.HistorySampler([], edge_time="t", direction="both")


def timed(events, num_nodes=None):
    return graph_of([e[:2] for e in events], num_nodes, t=[e[2] for e in events])


def in_stream(graph, events, sampler=NEIGHBORS, **options):
    links = gl.Links(columns([e[:2] for e in events]), time=[e[2] for e in events], **options)
    return gl.DataLoader(graph, links, sampler, batch_size=10**6, seed=0)[0]


def random_events(seed, count, nodes=12, times=8, scale=1):
    rng = random.Random(seed)
    return [
        (rng.randrange(nodes), rng.randrange(nodes), (rng.randrange(times) - 3) * scale)
        for _ in range(count)
    ]


def turned(events):
    return events + [(v, u, t) for u, v, t in events]


def rows_of(batch):
    return batch.n_id[batch.dst_neg_index].tolist()


ROWS = [[5, 6, 7], [], [4, 4]]


@pytest.mark.parametrize(
    "given",
    [
        ROWS,
        np.array([np.array(row, np.int16) for row in ROWS], object),
        gl.Ragged([5, 6, 7, 4, 4], [0, 3, 3, 5]),
        np.array([[5, 6, 7], [-1, -1, -1], [4, 4, -1]], np.int8, order="F"),
        torch.tensor([[5, 6, 7], [-1, -1, -1], [4, 4, -1]]),
    ],
)
@pytest.mark.parametrize("options", [{}, {"sort": True}, {"disjoint": True}])
def test_given_rows_follow_their_links_and_a_gap_repeats_the_link(given, options):
    links = gl.Links(columns(A[:3]), negatives=given, sort="sort" in options)
    sampler = gl.NeighborSampler([2], disjoint="disjoint" in options)
    for batch in gl.DataLoader(graph_of(A, 8), links, sampler, batch_size=2, shuffle=True, seed=1):
        ids = batch.input_id.tolist()
        assert rows_of(batch) == [(ROWS[i] + [A[i][1]] * 3)[:3] for i in ids]
        assert batch.dst_neg_mask.tolist() == [[k < len(ROWS[i]) for k in range(3)] for i in ids]
        assert batch.n_id[batch.src_index].tolist() == [A[i][0] for i in ids]
        assert batch.edge_label is None


def test_given_negatives_share_their_sources_tree_and_have_its_time():
    batch = in_stream(timed([(0, 1, 0)], 8), [(2, 0, 5), (2, 1, 9)], negatives=[[7, 6], [7]])
    assert batch.n_id.tolist() == [2, 2, 0, 1, 7, 6, 7]
    assert batch.edge_label_index.tolist() == [[0, 1, 0, 0, 1, 1], [2, 3, 4, 5, 6, 3]]
    assert batch.edge_label_time.tolist() == [5, 9, 5, 5, 9, 9]


def test_given_negatives_are_copied_and_used_even_where_they_are_true():
    given = torch.tensor([[0]])
    links = gl.Links(([2], [0]), negatives=given)
    given += 1
    assert rows_of(sample(graph_of(A), links, [])) == [[0]]


@pytest.mark.parametrize("count", [0, 2])
def test_no_link_and_no_negative_keep_their_shapes(count):
    graph = graph_of(A, t=range(7))
    loader = gl.DataLoader(graph, [0], gl.NeighborSampler([1], edge_time="t"))
    ends = {"pairs": ([1] * count, [0] * count), "time": torch.full([count], 3)}
    batch = loader.sample(gl.Links(negatives=[[]] * count, shared=3, in_batch=True, **ends))
    assert batch.dst_neg_index.shape == batch.dst_neg_mask.shape == (count, 0)
    assert batch.dst_shared_is_positive.shape == (count, count and count + 3)
    batch = loader.sample(gl.Links(negatives=3, historical=1, **ends))
    assert batch.dst_neg_historical.shape == (count, 3)


@pytest.mark.parametrize("scale", [1, 0.5, 2**58])
@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("strict", [False, True])
def test_historical_negatives_are_all_that_were_met_before_and_not_now(scale, both, strict):
    edges, links = random_events(0, 90, scale=scale), random_events(1, 60, scale=scale)
    options = {"negatives": 12, "historical": 1, "strict": strict, "undirected": both}
    batch = in_stream(timed(edges), links, NEIGHBORS if both else HISTORIES, **options)
    past, known = (turned(edges), turned(edges + links)) if both else (edges, edges + links)
    flags, unsafe = batch.dst_neg_historical.tolist(), 0
    for (u, _, time), row, marks in zip(links, rows_of(batch), flags, strict=True):
        now = {v for s, v, t in known if (s, t) == (u, time)}
        met = sorted({v for s, v, t in past if s == u and t < time} - now)
        assert marks == [k < len(met) for k in range(12)]
        assert sorted(row[: len(met)]) == met
        unsafe += len(now & set(row))
    assert bool(unsafe) != strict


def test_each_set_of_past_partners_is_as_likely_however_often_they_met():
    edges = [(0, 1, 0)] * 20 + [(0, v, v) for v in range(2, 9)] + [(0, 3, 7)]
    batch = in_stream(timed(edges), [(0, 4, 7)] * 6000, negatives=2, historical=1)
    counts = Counter(tuple(sorted(row)) for row in rows_of(batch))
    assert_distributed_as(counts, dict.fromkeys(combinations([1, 2, 5, 6], 2), 1))


def test_a_share_is_met_on_average_and_each_row_is_next_to_it():
    edges = [(0, v, 0) for v in range(1, 9)]
    batch = in_stream(timed(edges, 50), [(0, 9, 1)] * 4000, negatives=3, historical=0.4)
    assert_distributed_as(Counter(batch.dst_neg_historical.sum(1).tolist()), {1: 0.8, 2: 0.2})
    others = batch.n_id[batch.dst_neg_index][~batch.dst_neg_historical]
    assert_distributed_as(Counter(others.tolist()), dict.fromkeys(set(range(50)) - {9}, 1))


@pytest.mark.parametrize("weights", [None, [1, 2, 0, 3, 1, 2, 1], [1, 1e9, 1, 2, 1, 3, 1]])
@pytest.mark.parametrize("triplets", [False, True])
@pytest.mark.parametrize("both", [False, True])
def test_random_negatives_have_appeared_and_are_not_true_now(weights, triplets, both):
    """With the last weights nearly all the mass is on true pairs, so rejection fails."""
    edges = [(0, 2, 1), (4, 3, 2), (4, 1, 5), (0, 5, 4), (3, 0, 5), (3, 1, 5), (6, 6, 6), (0, 3, 7)]
    link = 0, 1, 5
    options = {"dst_weight": weights, "triplets": triplets, "appeared": True, "undirected": both}
    batch = in_stream(timed(edges), [link], negatives=4000, **options)
    known = turned([*edges, link]) if both else [*edges, link]
    masses = {
        (u, v): (weights or [1] * 7)[v]
        for u, v in product([0] if triplets else [0, 3, 4], [0, 1, 2, 3, 5])
        if (u, v, 5) not in known
    }
    assert_distributed_as(Counter(global_pairs(batch, batch.edge_label_index)[1:]), masses)


@pytest.mark.parametrize("time", [0, 1])
def test_where_nothing_else_has_appeared_a_negative_is_any_node(time):
    batch = in_stream(
        timed([(0, 1, 1)], 4), [(0, 1, time)], negatives=900, triplets=True, appeared=True
    )
    assert_distributed_as(Counter(rows_of(batch)[0]), {0: 1, 2: 1, 3: 1})


def test_a_stream_in_which_all_is_true_has_no_negative():
    with pytest.raises(ValueError, match="no negative from node 0"):
        in_stream(timed([(0, 0, 1), (0, 1, 1)]), [(0, 1, 1)], negatives=1, historical=1)


@pytest.mark.parametrize(
    ("sampler", "options"),
    [
        (NEIGHBORS, {"negatives": 4, "historical": 0.5}),
        (NEIGHBORS, {"negatives": 2.5, "appeared": True, "dst_weight": range(1, 13)}),
        (NEIGHBORS, {"negatives": 1, "shared": 20, "appeared": True}),
        (NEIGHBORS, {"shared": 20}),
        (HISTORIES, {"negatives": 4, "undirected": True}),
        (NEIGHBORS, {"negatives": 4, "historical": 0}),
        (gl.HistorySampler([], edge_time="t"), {"negatives": 4}),
    ],
)
def test_later_edges_change_no_negative(sampler, options):
    edges = random_events(0, 200)
    past = [edge for edge in edges if edge[2] <= 0]
    whole, cut = (in_stream(timed(e, 12), past[:40], sampler, **options) for e in (edges, past))
    assert plain(whole) == plain(cut)


def test_negatives_follow_a_write_to_the_times():
    graph = timed([(0, 1, 1), (0, 2, 9), (1, 3, 2), (1, 0, 9)], 5)
    options = {"negatives": 30, "historical": 1, "appeared": True, "dst_weight": [1, 0, 0, 1, 0]}
    links = gl.Links(([0], [4]), time=[5], **options)
    loader = gl.DataLoader(graph, links, gl.NeighborSampler([], edge_time="t"), num_workers=2)
    assert [rows_of(batch) for batch in loader] == [[[1] + [3] * 29]]
    graph.edata["t"][:] = torch.tensor([9, 1, 9, 2])
    assert [rows_of(batch) for batch in loader] == [[[2] + [0] * 29]]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(("shared", "in_batch"), [(0, True), (1, False), (9, False), (9, True)])
@pytest.mark.parametrize("options", [{}, {"sort": True}, {"disjoint": True}])
def test_shared_negatives_have_their_mask_and_their_odds(strict, shared, in_batch, options):
    edges = [e[:2] for e in random_events(0, 40)] + [(3, v % 7) for v in range(60)]
    pairs = edges[30:44] + [e[:2] for e in random_events(1, 10)]
    weights = [v % 4 for v in range(12)] if shared else None
    more = {"dst_weight": weights, "strict": strict, "sort": "sort" in options}
    links = gl.Links(columns(pairs), shared=shared, in_batch=in_batch, **more)
    sampler = gl.NeighborSampler([2], disjoint="disjoint" in options)
    for batch in gl.DataLoader(graph_of(edges), links, sampler, batch_size=7, shuffle=True, seed=0):
        own = [pairs[i] for i in batch.input_id]
        nodes, count = batch.n_id[batch.dst_shared_index].tolist(), len(own) * in_batch
        assert len(nodes) == count + shared
        assert torch.equal(batch.dst_shared_index[:count], batch.dst_pos_index[:count])
        assert batch.dst_shared_is_positive.tolist() == [
            [(u, v) in (edges + pairs if strict else [(u, end)]) for v in nodes] for u, end in own
        ]
        expected = [
            count * sum(end == v for _, end in pairs) / len(pairs)
            + (shared and shared * weights[v] / sum(weights))
            for v in nodes
        ]
        assert batch.dst_shared_log_q.tolist() == pytest.approx(list(map(math.log, expected)))


def test_a_node_is_shared_as_often_as_its_odds_say():
    pairs = [(0, v) for v in range(5) for _ in range(4 * (v + 1))]
    links = gl.Links(columns(pairs), shared=6, in_batch=True, dst_weight=[5, 0, 1, 1, 2, 3])
    options = {"batch_size": 4, "shuffle": True, "seed": 0}
    loader = gl.DataLoader(graph_of(pairs, 6), links, gl.NeighborSampler([]), **options)
    counts, odds = Counter(), {}
    for epoch in range(500):
        batch = loader[epoch, 0]
        nodes = batch.n_id[batch.dst_shared_index].tolist()
        counts.update(nodes)
        odds.update(zip(nodes, batch.dst_shared_log_q.exp().tolist(), strict=True))
    assert sum(odds.values()) == pytest.approx(10)
    assert_distributed_as(counts, odds)


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("shared", [1, 40])
def test_a_pool_is_as_early_as_its_batch_and_true_only_at_each_links_time(both, shared):
    edges = random_events(0, 20, nodes=30) + random_events(2, 200, nodes=4)
    links = [e for e in random_events(1, 40, nodes=4) if e[2] >= -1]
    batch = in_stream(timed(edges, 30), links, shared=shared, appeared=True, undirected=both)
    nodes = batch.n_id[batch.dst_shared_index].tolist()
    seen = {v for _, v, t in edges if t <= -1}
    assert set(nodes) <= seen
    assert batch.dst_shared_log_q.tolist() == pytest.approx([math.log(shared / len(seen))] * shared)
    known = turned(edges + links) if both else edges + links
    assert batch.dst_shared_is_positive.tolist() == [
        [(u, v, t) in known for v in nodes] for u, _, t in links
    ]


def test_a_pool_and_its_trees_hold_nothing_later_than_the_first_link():
    graph = graph_of([(v, 0) for v in range(5)])
    graph.ndata["t"] = [0, 1, 3, 4, 9]
    links = gl.Links(([0, 0], [1, 1]), time=[20, 4], shared=900)
    batch = sample(graph, links, [-1], node_time="t", inclusive=False)
    assert_distributed_as(Counter(batch.n_id[batch.dst_shared_index].tolist()), {0: 1, 1: 1, 2: 1})
    assert batch.n_id[torch.isin(batch.batch, batch.dst_shared_index)].max() == 2


def test_links_share_their_destinations_only_at_one_time():
    events = [(0, 1, 5), (2, 1, 5), (2, 3, 5), (0, 3, 6)]
    links = gl.Links(columns([e[:2] for e in events]), time=[5, 5, 5, 6], in_batch=True)
    sampler = gl.NeighborSampler([1], edge_time="t")
    loader = gl.DataLoader(timed(events), links, sampler, batch_size=3)
    assert loader[0].dst_shared_log_q.exp().tolist() == pytest.approx([2, 2, 1])
    assert loader[0].dst_shared_is_positive.tolist() == [[1, 1, 0], [1, 1, 1], [1, 1, 1]]
    with pytest.raises(ValueError, match="links of a batch differ in time"):
        loader.sample(links)


def shop():
    """User 0 has item 0. Its other buyers have item v the more often, the higher v is."""
    pairs = [(0, 0)] + [(u, v) for u in (1, 2) for v in range(6) for _ in range(2**v)]
    users, items = columns(pairs)
    edges = {BUYS: (users, items), REV: (items, users), LIKE: ([], [])}
    return gl.Graph.from_edges(edges, num_nodes={"u": 3, "i": 40})


@pytest.mark.parametrize(
    ("kind", "metapath", "options", "expected"),
    [
        (BUYS, None, {}, [3, 2, 1]),
        (BUYS, [BUYS, REV], {}, [3, 2, 1]),
        (BUYS, None, {"dst_weight": {BUYS: [v != 3 for v in range(40)]}}, [2, 1]),
        (LIKE, [REV, BUYS], {}, [3, 2, 1]),
    ],
)
def test_hard_negatives_are_even_over_the_ranks_of_the_false_pairs(
    kind, metapath, options, expected
):
    hard = gl.HardNegatives((1, 4), walks=1500, length=1, metapath=metapath)
    links = gl.Links({kind: ([0] * 300, [4] * 300)}, negatives=1, hard=hard, **options)
    batch = sample(shop(), links, [])
    assert batch.dst_neg_hard[kind].all()
    found = batch.n_id["i"][batch.dst_neg_index[kind]].flatten().tolist()
    assert_distributed_as(Counter(found), dict.fromkeys(expected, 1))


@pytest.mark.parametrize(("strict", "ranked"), [(True, [3, 4]), (False, [1, 3, 4])])
def test_random_negatives_fill_up_a_short_ranking(strict, ranked):
    graph = graph_of([(0, 1), (0, 2), (1, 0), (1, 3), (2, 1), (2, 4), (1, 2)], 50)
    links = gl.Links(([0, 9], [2, 8]), negatives=5, hard=gl.HardNegatives((0, 9)), strict=strict)
    batch = sample(graph, links, [])
    assert sorted(rows_of(batch)[0][: len(ranked)]) == ranked
    assert batch.dst_neg_hard.tolist() == [[k < len(ranked) for k in range(5)], [False] * 5]


def test_neighbours_by_importance_get_the_same_negatives():
    links = gl.Links({BUYS: ([0], [4])}, negatives=3, hard=gl.HardNegatives((0, 2)), shared=5)
    samplers = (
        gl.ImportanceSampler([2], metapath={"u": [BUYS, REV], "i": [REV, BUYS]}),
        gl.NeighborSampler([]),
    )
    a, b = (gl.DataLoader(shop(), links, sampler, seed=0)[0] for sampler in samplers)
    assert torch.equal(a.n_id["i"][: len(b.n_id["i"])], b.n_id["i"])
    assert torch.equal(a.dst_shared_is_positive[BUYS], b.dst_shared_is_positive[BUYS])


def test_each_type_of_links_has_its_own_negatives():
    graph = gl.Graph.from_edges({BUYS: ([0, 0], [1, 2]), REV: ([2], [1]), LIKE: ([], [])})
    graph.edata[BUYS]["t"], graph.edata[REV]["t"] = [1, 9], [1]
    sampler = gl.NeighborSampler([1], edge_time="t")
    ends = {"pairs": {BUYS: ([0], [0]), REV: ([2], [0])}, "time": {BUYS: [5], REV: [5]}}
    loader = gl.DataLoader(graph, gl.Links(negatives=1, historical=1, shared=2, **ends), sampler)
    batch = loader[0]
    assert batch.n_id["i"][batch.dst_neg_index[BUYS]].tolist() == [[1]]
    assert batch.n_id["u"][batch.dst_neg_index[REV]].tolist() == [[1]]
    assert batch.dst_shared_log_q[BUYS].exp().tolist() == pytest.approx([2 / 3] * 2)
    assert batch.dst_shared_log_q[REV].tolist() == [0, 0]
    batch = loader.sample(gl.Links(negatives={BUYS: [[2, 1]], REV: [[1]]}, **ends))
    assert batch.n_id["i"][batch.dst_neg_index[BUYS]].tolist() == [[2, 1]]
    assert batch.n_id["u"][batch.dst_neg_index[REV]].tolist() == [[1]]
    with pytest.raises(ValueError, match=r"no times for the edges of .*like"):
        loader.sample(gl.Links({LIKE: ([0], [1])}, time={LIKE: [5]}, negatives=1, appeared=True))


EVENTS = torch.tensor(random_events(0, 40)).T
KINDS = {
    "negatives": {"negatives": EVENTS.T.abs()},
    "historical": {"negatives": 2, "historical": 0.5, "time": EVENTS[2]},
    "appeared": {"negatives": 2, "appeared": True, "time": EVENTS[2]},
    "hard": {"negatives": 2, "hard": gl.HardNegatives((1, 5), share=0.5)},
    "shared": {"negatives": 2, "shared": 5},
    "in_batch": {"negatives": 2, "in_batch": True},
}


@pytest.mark.parametrize("kind", KINDS)
def test_workers_pickles_states_and_sample_give_the_same_batches(kind):
    def loader(options, batch_size=16, **more):
        sampler = gl.NeighborSampler([2], edge_time="t" if "time" in options else None)
        links = gl.Links(EVENTS[:2], **options)
        graph = timed(random_events(0, 90))
        return gl.DataLoader(graph, links, sampler, batch_size=batch_size, seed=0, **more)

    first, later = loader(KINDS[kind]), loader(KINDS[kind], num_workers=2)
    expected = plain(pickle.loads(pickle.dumps(first)))
    assert plain(next(iter(first))) == expected[0]
    later.load_state_dict(first.state_dict())
    assert plain(later) == expected[1:]
    other = {name: value for name, value in KINDS[kind].items() if name != kind}
    with pytest.raises(ValueError, match=f"seeds.{kind} is"):
        loader(other).load_state_dict(first.state_dict())
    whole = loader(KINDS[kind], 40)
    assert plain(whole.sample(gl.Links(EVENTS[:2], **KINDS[kind]))) == plain(whole[0])


@pytest.mark.parametrize("weight", [1, 1e9])
def test_a_few_links_among_many_nodes_are_no_negatives(weight):
    weights = torch.zeros(5000)
    weights[:5] = torch.tensor([1, weight, 2, weight, weight])
    links = gl.Links(([7, 7, 8], [3, 1, 2]), negatives=40, triplets=True, dst_weight=weights)
    rows = rows_of(sample(graph_of([(7, 4)], 5000), links, []))
    assert_distributed_as(Counter(rows[0] + rows[1]), {0: 1, 2: 2})


@pytest.mark.parametrize("in_order", [False, True])
@pytest.mark.parametrize("own", [False, True])
def test_one_batch_excludes_by_id_what_an_epoch_does(in_order, own):
    edges = [e[:2] for e in random_events(0, 150, nodes=20)]
    edges = sorted(edges, key=lambda edge: edge[1]) if in_order else edges
    ids = [list(range(5, 150, 12))] + ([] if own else [list(range(0, 150, 12))])
    links = gl.Links(columns([edges[i] for i in ids[0]]), exclude=ids)
    graph, sampler = graph_of(edges), gl.NeighborSampler([-1, -1, -1])
    loader = gl.DataLoader(graph, links, sampler)
    for _ in range(2):
        assert sorted(loader.sample(links).e_id.tolist()) == sorted(
            set(range(150)) - {*ids[0], *ids[-1]}
        )
    assert plain(loader.sample(links)) == plain(loader[0])


HARD = gl.HardNegatives((0, 5))


def test_a_share_of_zero_keeps_the_form_of_the_batch():
    events = random_events(0, 9)
    batch = in_stream(timed(events), events, negatives=3, historical=0)
    assert batch.dst_neg_historical.tolist() == [[False] * 3] * 9
    links = gl.Links(([1], [0]), negatives=2, hard=gl.HardNegatives((0, 5), share=0))
    assert sample(graph_of(A), links, [1]).dst_neg_hard.tolist() == [[False] * 2]


def test_only_a_stream_is_undirected():
    with pytest.raises(ValueError, match="no stream of events"):
        in_stream(timed([(0, 1, 1)], 4), [(0, 1, 1)], negatives=1, undirected=True)


def test_walks_that_find_nothing_get_a_warning():
    links = gl.Links(([0], [1]), negatives=40, hard=HARD)
    with pytest.warns(UserWarning, match="found no hard negative"):
        sample(graph_of([(0, 1), (2, 1), (2, 3)]), links, [])


@pytest.mark.parametrize(("times", "shuffle"), [([1, 2, 3], True), ([3, 1, 2], False)])
def test_a_pool_for_links_out_of_time_order_gets_a_warning(times, shuffle):
    links = gl.Links(([0] * 3, [1] * 3), time=times, shared=2)
    with pytest.warns(UserWarning, match="mix early links with late ones"):
        gl.DataLoader(timed([(0, 1, 1)]), links, NEIGHBORS, batch_size=2, shuffle=shuffle)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"negatives": [[1], [2]]}, ValueError, "negatives has 2 rows"),
        ({"negatives": [[1, 6]]}, IndexError, "negatives holds 6 in row 0"),
        ({"negatives": [[-2]]}, IndexError, "negatives holds -2"),
        ({"negatives": [[2**32]]}, IndexError, "negatives holds 4294967296"),
        ({"negatives": [[0.5]]}, TypeError, "ids must be integers"),
        ({"negatives": torch.tensor([1, 2])}, ValueError, "give a row of ids"),
        ({"negatives": [1]}, ValueError, r"as ids\[:, None\] does"),
        ({"negatives": 1, "undirected": True}, ValueError, "the links have no time"),
        ({"undirected": True, "time": [1]}, ValueError, "undirected is given, but no such"),
        ({"undirected": True, "time": [1], "strict": False}, ValueError, "but not strict or"),
        ({"negatives": "2"}, TypeError, "negatives is '2'"),
        ({"negatives": [[1]], "dst_weight": [1] * 6}, ValueError, "dst_weight is given, but no"),
        ({"negatives": 1, "historical": 2}, ValueError, "historical is 2"),
        ({"negatives": 1, "historical": 1}, ValueError, "the links have no time"),
        ({"negatives": 0.5, "shared": 1}, ValueError, "whole number"),
        ({"historical": 1, "time": [1]}, ValueError, "historical is given, but no such"),
        ({"appeared": True, "time": [1]}, ValueError, "appeared is given, but no such"),
        ({"negatives": 1, "appeared": True, "time": [1]}, ValueError, "give it an edge_time"),
        ({"shared": True}, TypeError, "shared is True"),
        ({"shared": -1}, ValueError, "shared is -1"),
        ({"shared": 1, "src_weight": [1] * 6}, ValueError, "triplets keep their source"),
        ({"hard": HARD}, ValueError, "hard is given, but no such"),
        ({"negatives": 1, "hard": 0.5}, TypeError, "give a HardNegatives"),
        ({"negatives": 1, "hard": HARD, "time": [1]}, ValueError, "future"),
    ],
)
def test_bad_input_is_named(options, error, message):
    with pytest.raises(error, match=message):
        sample(graph_of(A), gl.Links(([1], [0]), **options), [1])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"ranks": 5}, TypeError, "ranks is 5"),
        ({"ranks": range(2)}, TypeError, "ranks is range"),
        ({"ranks": (5, 5)}, ValueError, r"ranks is \(5, 5\)"),
        ({"ranks": (2000, 5000)}, ValueError, "visit at most 600 nodes; raise walks"),
        ({"share": 1.5}, ValueError, "share is 1.5"),
        ({"walks": 2**62}, ValueError, "walks is 4611686018427387904"),
        ({"restart": 1}, ValueError, "restart is 1"),
        ({"metapath": [BUYS]}, ValueError, "no loop"),
        ({"metapath": [REV, BUYS]}, ValueError, "no loop"),
        ({"metapath": []}, ValueError, "metapath is"),
    ],
)
def test_bad_walks_are_named(options, error, message):
    with pytest.raises(error, match=message):
        hard = gl.HardNegatives(**{"ranks": (0, 5)} | options)
        sample(shop(), gl.Links({BUYS: ([0], [0])}, negatives=1, hard=hard), [1])
