import datetime
from collections import Counter

import graphloader as gl
import numpy as np
import pytest
import torch
from sampling_oracle import (
    S,
    assert_distributed_as,
    graph_of,
    pick_probabilities,
    picks_by_row,
    sample,
    star,
)

TIMES = [4, 5, 6, 5]
INF = float("inf")


def edges_at(time, fanouts=(-1,), times=TIMES, **options):
    seeds = gl.Nodes([0], time=[time])
    return sorted(sample(graph_of(S, t=times), seeds, fanouts, edge_time="t", **options).e_id)


@pytest.mark.parametrize(
    ("time", "fanouts", "options", "expected"),
    [
        (5, [-1], {}, [0, 1]),
        (5, [-1], {"inclusive": False}, [0]),
        (3, [-1], {}, []),
        (6, [-1], {"window": 1}, [1, 2]),
        (6, [-1], {"window": 0}, [2]),
        (6, [-1], {"window": 1, "inclusive": False}, [1]),
        (6, [2], {"most_recent": True}, [1, 2]),
        (5, [1], {"most_recent": True}, [1]),
        (4, [-1, -1], {}, [0]),
        # The second hop compares with the seed's time, not with the first hop's edge.
        (5, [-1, -1], {}, [0, 1, 3]),
    ],
)
@pytest.mark.parametrize("kind", [int, float])
def test_edge_times_by_hand(time, fanouts, options, expected, kind):
    assert edges_at(kind(time), fanouts, [kind(t) for t in TIMES], **options) == expected


def test_a_repeated_seed_has_a_tree_for_each_time():
    seeds = gl.Nodes([0, 0], time=[6, 4])
    batch = sample(graph_of(S, t=TIMES), seeds, [-1], edge_time="t")
    assert batch.n_id.tolist() == [0, 0, 1, 2, 3, 1]
    assert batch.batch.tolist() == [0, 1, 0, 0, 0, 1]
    assert batch.edge_index.tolist() == [[2, 3, 4, 5], [0, 0, 0, 1]]
    assert batch.seed_time.tolist() == [6, 4]


def test_node_times_default_to_the_seeds_own():
    graph = graph_of(S)
    graph.ndata["t"] = [5, 5, 6, 2, 9]
    assert sample(graph, [0], [-1, -1], node_time="t").n_id.tolist() == [0, 3, 1]
    assert sample(graph, gl.Nodes([0], time=[2]), [-1], node_time="t").n_id.tolist() == [0, 3]


@pytest.mark.parametrize("time", [[4, 9], [4, 9, 0, 0, 0]])
def test_a_mask_takes_times_for_its_seeds_or_for_all_nodes(time):
    seeds = gl.Nodes([True, True, False, False, False], time=time)
    assert sample(graph_of(S, t=TIMES), seeds, [-1], edge_time="t").e_id.tolist() == [0, 3]


def test_a_tie_for_most_recent_goes_to_the_later_edge():
    assert edges_at(9, [1], times=[7, 7, 1, 0], most_recent=True) == [1]


@pytest.mark.parametrize("window", [datetime.timedelta(days=1), np.timedelta64(24, "h")])
@pytest.mark.parametrize("now", [datetime.datetime(2024, 3, 6), np.datetime64("2024-03-06T00")])
def test_datetimes_of_any_unit_compare(now, window):
    days = np.array([f"2024-03-0{day}" for day in TIMES], "datetime64[D]")
    assert edges_at(now, times=days, window=window) == [1, 2]


@pytest.mark.parametrize(
    ("times", "time", "options", "expected"),
    [
        ([-(2**63), 2**63 - 1, 0, 0], -(2**63), {}, [0]),
        ([-(2**63), 2**63 - 1, 0, 0], -(2**63), {"inclusive": False}, []),
        ([-(2**63), 2**63 - 1, 0, 0], -1, {"window": 2**63 - 1}, [0]),
        ([-(2**63), 2**63 - 1, 2**63 - 2, 0], 2**63 - 2, {}, [0, 2]),
        ([1, 2, 3, 0], 2**63 - 1, {}, [0, 1, 2]),
        ([-0.0, 0.0, 5e-324, 0.0], -0.0, {}, [0, 1]),
        ([-0.0, 0.0, -5e-324, 0.0], 0.0, {"inclusive": False}, [2]),
        ([-INF, INF, 1.0, 0.0], INF, {"inclusive": False}, [0, 2]),
        ([-INF, INF, 1.0, 0.0], -INF, {"inclusive": False}, []),
    ],
)
def test_extreme_times_compare_exactly(times, time, options, expected):
    assert edges_at(time, times=times, **options) == expected


@pytest.mark.parametrize("labor", [False, True])
@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weights", [None, [9.0, 1.0, 2.0, 0.0, 3.0, 9.0, 4.0, 0.5]])
def test_picks_in_a_window_follow_the_weights(weights, replace, labor):
    times = [9, 3, 6, 4, 3, 1, 5, 6]
    graph = star(8, t=times, w=weights or [1.0] * 8)
    seeds = gl.Nodes([0] * 8000, time=[6] * 8000)
    options = {"weight": weights and "w", "replace": replace, "labor": labor}
    counts = picks_by_row(sample(graph, seeds, [2], edge_time="t", window=3, **options))
    allowed = {e: w for e, w in enumerate(graph.edata["w"].tolist()) if 3 <= times[e] <= 6}
    assert_distributed_as(counts, pick_probabilities(allowed, 2, replace))


def test_most_recent_with_replacement_draws_among_the_newest():
    seeds = gl.Nodes([0] * 5000, time=[7] * 5000)
    graph = star(5, t=[7, 1, 8, 5, 2])
    batch = sample(graph, seeds, [2], edge_time="t", most_recent=True, replace=True)
    assert_distributed_as(picks_by_row(batch), {(0, 0): 1, (0, 3): 2, (3, 3): 1})


@pytest.mark.parametrize("fanout", [1, 100])
def test_a_hubs_past_is_picked_without_bias(fanout):
    times = torch.randperm(60_000, generator=torch.Generator().manual_seed(0))
    rows, past = 40_000 // fanout, 43_691
    seeds = gl.Nodes([0] * rows, time=[past - 1] * rows)
    batch = sample(star(60_000, t=times), seeds, [fanout], edge_time="t")
    counts = Counter((times[batch.e_id] // 1000).tolist())
    assert_distributed_as(counts, Counter(time // 1000 for time in range(past)))


@pytest.mark.parametrize(
    ("times", "time", "options", "message"),
    [
        (TIMES, None, {}, "the seeds have none"),
        (TIMES, [1, 2], {}, "time has 2 entries; it needs 1"),
        (TIMES, [4.5], {}, "time holds 4.5"),
        (TIMES, [4], {"window": -1}, "window is -1"),
        (TIMES, [4], {"window": 0.5}, "window is 0.5"),
        (TIMES, [4], {"window": [1, 2]}, "window has shape"),
        (TIMES, [4], {"edge_time": None}, "the sampler has no node_time or edge_time"),
        (TIMES, None, {"edge_time": None, "most_recent": True}, "need times"),
        (TIMES, [4], {"edge_time": "when"}, "edge_time is 'when'"),
        (TIMES, [4], {"node_time": "t"}, "both its edges and its nodes"),
        (TIMES, np.array(["NaT"], "datetime64[s]"), {}, r"time\[0\] is NaT"),
        ([1.0, float("nan"), 1.0, 1.0], [4], {}, r"time\[1\] is NaN"),
        ([1.0] * 4, [2**53 + 3], {}, "time holds 9007199254740995"),
        ([1.0] * 4, [float("nan")], {}, r"time\[0\] is NaN"),
    ],
)
def test_bad_input_is_named(times, time, options, message):
    graph = graph_of(S, t=times)
    graph.ndata["t"] = [0] * 5
    with pytest.raises(ValueError, match=message):
        sample(graph, gl.Nodes([0], time=time), [1], **{"edge_time": "t"} | options)
