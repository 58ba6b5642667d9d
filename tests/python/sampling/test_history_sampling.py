"""Histories, against a scan of all the edges for each row."""

import copy
import itertools
import math
import pickle
import random
from collections import Counter

import graphloader as gl
import numpy as np
import pytest
import torch
from core_support import plain
from sampling_oracle import assert_distributed_as, graph_of, star

NODES = 9


def stream(seed, dtype=torch.int64, events=90):
    """Unsorted, with many ties, repeated pairs, self-loops and a node without events."""
    rng = random.Random(seed)
    pairs = [(rng.randrange(NODES - 1), rng.randrange(NODES - 1)) for _ in range(events)]
    times = torch.tensor([rng.randrange(-10, 10) for _ in pairs], dtype=dtype)
    if seed % 2:
        times = times.sort().values
    return graph_of(pairs, NODES, t=times / 4 if dtype.is_floating_point else times), pairs


def eligible(pairs, times, direction, node, before):
    """(time, edge, neighbour), oldest first."""
    found = set()
    for edge, ((src, dst), time) in enumerate(zip(pairs, times, strict=True)):
        if time < before and dst == node and direction != "out":
            found.add((time, edge, src))
        if time < before and src == node and direction != "in":
            found.add((time, edge, dst))
    return sorted(found)


def rows_of(batch):
    """Each row of each hop: its node, its time, its fan-out and its events."""
    nodes, times = batch.n_id, batch.seed_time
    for hop in batch.hops:
        assert len(hop.n_id) == len(nodes)
        parts = (part.tolist() for part in (nodes, times, hop.time, hop.e_id, hop.n_id, hop.mask))
        for node, time, *columns, mask in zip(*parts, strict=True):
            slots, padding = list(zip(*columns, strict=True)), mask.count(False)
            assert mask == sorted(mask) and slots[:padding] == [(0, -1, -1)] * padding
            yield node, time, len(slots), slots[padding:]
        nodes, times = hop.n_id.flatten(), hop.time.flatten()


def load(graph, seeds, fanouts, *, loader=None, **options):
    sampler = gl.HistorySampler(fanouts, edge_time="t", **options)
    return gl.DataLoader(graph, seeds, sampler, **{"batch_size": 10**6, "seed": 0} | (loader or {}))


def all_nodes_at(times):
    return gl.Nodes(torch.arange(NODES).repeat(len(times)), time=times.repeat_interleave(NODES))


def test_a_case_by_hand():
    graph = graph_of([(1, 0), (2, 0), (3, 0), (4, 0), (5, 3), (6, 3)], t=[7, 5, 7, 9, 7, 6])
    first, second = load(graph, gl.Nodes([0], time=[9]), [2, 2])[0].hops
    assert first.e_id.tolist() == [[0, 2]] and first.n_id.tolist() == [[1, 3]]
    assert second.n_id.tolist() == [[-1, -1], [-1, 6]]
    assert second.time.tolist() == [[0, 0], [0, 6]]
    assert second.mask.tolist() == [[False, False], [False, True]]


@pytest.mark.parametrize("dtype", [torch.int64, torch.int32, torch.float32, torch.float64])
@pytest.mark.parametrize("direction", ["in", "out", "both"])
def test_every_row_has_what_a_scan_finds(direction, dtype, device):
    for seed, most_recent in itertools.product(range(2), [True, False]):
        graph, pairs = stream(seed, dtype)
        times = graph.edata["t"]
        seeds = all_nodes_at(torch.cat([times[:3], times.max()[None] + 1]))
        options = {"direction": direction, "most_recent": most_recent, "loader": {"device": device}}
        for node, time, fanout, events in rows_of(load(graph, seeds, [4, 2, 3], **options)[0]):
            known = eligible(pairs, times.tolist(), direction, node, time)
            if most_recent:
                assert events == known[-fanout:]
            else:
                assert events == [event for event in known if event in events]
                assert len(events) == min(fanout, len(known))


@pytest.mark.parametrize(
    "times",
    [[-(2**63), -(2**63), 0, 2**62 + 1, 2**62 + 2], [-math.inf, -math.inf, -0.0, 0.0, 1e300]],
)
def test_the_ends_of_time(times):
    graph = star(5, t=np.array(times))
    batch = load(graph, gl.Nodes([0] * 5, time=np.array(times)), [5])[0]
    assert batch.hops[0].mask.sum(1).tolist() == [sum(t < own for t in times) for own in times]


@pytest.mark.parametrize("rounded", ["edata", "the seeds"])
@pytest.mark.parametrize("exact", [np.array([0.7, 1.1]), np.array([2**30 + 1, 2**30 + 127])])
def test_times_that_only_one_side_has_rounded_get_a_warning(rounded, exact):
    times = {"edata": exact, "the seeds": exact, rounded: exact.astype(np.float32)}
    graph = star(2, t=times["edata"])
    with pytest.warns(UserWarning, match=f"^{rounded}.* is torch.float32, which would round"):
        load(graph, gl.Links(graph.edges(), time=times["the seeds"]), [2])


def test_nanoseconds_that_were_rounded_to_float64_get_a_warning():
    graph = star(1, t=[1_700_000_000_001_000_000])
    with pytest.warns(UserWarning, match="is torch.float64, which would round"):
        load(graph, gl.Links(graph.edges(), time=graph.edata["t"].double()), [2])


def test_new_times_in_another_unit_are_refused():
    graph = star(1, t=np.array([1_700_000_000], "datetime64[s]"))
    loader = load(graph, gl.Links(graph.edges(), time=np.array([1_700_000_000], "M8[s]")), [2])
    graph.edata["t"] = [1_700_000_000]
    for _ in range(2):
        with pytest.raises(ValueError, match="in one unit"):
            iter(loader)


def test_uniform_histories_take_every_subset_equally_often():
    graph, count = star(8, t=[3, 1, 1, 9, 2, 2, 0, 5]), 6000
    hop = load(graph, gl.Nodes([0] * count, time=[5] * count), [3], most_recent=False)[0].hops[0]
    subsets = dict.fromkeys(itertools.combinations([6, 1, 2, 4, 5, 0], 3), 1)
    assert_distributed_as(Counter(map(tuple, hop.e_id.tolist())), subsets)


@pytest.mark.parametrize("fanout", [20, 100])
def test_uniform_histories_of_a_hub_are_even_in_the_second_hop(fanout):
    degree, count = 50_000, 1000
    pairs = [(2, 1)] * degree + [(1, 0)]
    graph = graph_of(pairs, t=torch.arange(degree + 1))
    seeds = gl.Nodes([0] * count, time=[degree + 1] * count)
    hop = load(graph, seeds, [1, fanout], most_recent=False)[0].hops[1]
    assert (hop.e_id.diff() > 0).all()
    assert_distributed_as(
        Counter((hop.e_id // 1000).flatten().tolist()), dict.fromkeys(range(50), 1)
    )


@pytest.mark.parametrize("events", [0, 90])
def test_tables_have_their_rows_and_zeros_for_padding(events, device):
    graph, _ = stream(0, events=events)
    graph.ndata.update(x=torch.rand(NODES, 3, 2) + 1, y=torch.ones(NODES, dtype=torch.bool))
    graph.edata.update(w=torch.rand(events, 40) + 1, half=torch.rand(events, 5).half() + 1)
    options = {"widen": ["half"], "device": device}
    batch = load(graph, all_nodes_at(torch.tensor([0, 9])), [5, 4], loader=options)[0].to("cpu")
    assert torch.equal(batch.ndata["x"], graph.ndata["x"][batch.n_id])
    for hop in batch.hops:
        assert hop.edata["half"].dtype == torch.float32 and not hop.mask.all()
        for own, tables, ids in (
            (hop.ndata, graph.ndata, hop.n_id),
            (hop.edata, graph.edata, hop.e_id),
        ):
            assert set(own) == set(tables)
            for name, table in tables.items():
                padded = torch.cat([table, table.new_zeros(1, *table.shape[1:])])
                assert own[name].tolist() == padded[ids].tolist()


def test_each_end_of_a_link_has_a_row_at_the_links_time():
    graph, pairs = stream(1)
    times = graph.edata["t"]
    links = gl.Links(graph.edges(), time=times, negatives=2, triplets=True, strict=False)
    batch = load(graph, links, [3], direction="both")[0]
    assert len(batch.n_id) == 4 * len(pairs)
    for index in (batch.src_index, batch.dst_pos_index, *batch.dst_neg_index.T):
        assert torch.equal(batch.seed_time[index], times)
    for node, time, _, events in rows_of(batch):
        assert events == eligible(pairs, times.tolist(), "both", node, time)[-3:]


def test_workers_pickles_stores_and_states_change_nothing(tmp_path):
    graph, _ = stream(0)
    graph.save(tmp_path / "store")

    def make(graph=graph, **options):
        seeds = all_nodes_at(torch.arange(8))
        return load(graph, seeds, [2, 2], most_recent=False, loader={"batch_size": 20} | options)

    expected = plain(make())
    assert plain(make(num_workers=2)) == plain(make(gl.open(tmp_path / "store"))) == expected
    assert plain(pickle.loads(pickle.dumps(make()))) == expected != plain(make(seed=1))
    assert plain(copy.deepcopy(make()[1])) == expected[1]
    stopped, resumed = make(), make()
    next(iter(stopped))
    resumed.load_state_dict(stopped.state_dict())
    assert plain(resumed) == expected[1:]


def test_times_that_are_written_count_from_the_next_epoch():
    graph = star(3, t=[1, 2, 3])
    loader = load(graph, gl.Nodes([0], time=[5]), [1])
    assert next(iter(loader)).hops[0].e_id.item() == 2
    graph.edata["t"][2] = 5
    assert next(iter(loader)).hops[0].e_id.item() == 1


def test_no_seeds_no_hops_and_no_edge_ids():
    graph = star(3, t=[1, 2, 3])
    seeds = gl.Nodes([0], time=[5])
    empty = load(graph, seeds, [2, 3]).sample(gl.Nodes([], time=[]))
    assert [hop.mask.shape for hop in empty.hops] == [(0, 2), (0, 3)]
    assert load(graph, seeds, [])[0].hops == []
    hop = load(graph, seeds, [2], loader={"edge_ids": False})[0].hops[0]
    assert hop.e_id is None and hop.edata["t"].tolist() == [[2, 3]]


TIMED = gl.Nodes([0], time=[5])


@pytest.mark.parametrize(
    "seeds, fanouts, options, message",
    [
        ([0], [2], {}, "give each seed a time"),
        (TIMED, [-1], {}, r"fanouts\[0\] is -1; use 1 to 4096"),
        (TIMED, [2, 4097], {}, r"fanouts\[1\] is 4097"),
        (TIMED, [4096] * 3, {}, "lower batch_size"),
        (TIMED, [2], {"direction": "all"}, "direction is 'all'"),
        (gl.Links(([1], [0]), time=[5], exclude="both"), [2], {}, "never holds that link"),
        (TIMED, [2], {"loader": {"pad": True}}, "pad needs"),
        (TIMED, [2], {"loader": {"distinct": True}}, "distinct is on"),
        (TIMED, [2], {"loader": {"aggregate": {"x": "sum"}}}, "aggregate needs"),
        (TIMED, [2], {"loader": {"node_features": None}}, "ragged tables"),
    ],
)
def test_what_cannot_work_is_refused(seeds, fanouts, options, message):
    graph = star(3, t=[1, 2, 3])
    graph.ndata.update(x=torch.ones(4, 2), words=gl.Ragged(torch.ones(4), torch.arange(5)))
    options = options | {"loader": {"node_features": ["x"]} | options.get("loader", {})}
    with pytest.raises((ValueError, MemoryError), match=message):
        load(graph, seeds, fanouts, **options)[0]


def test_types_nan_and_other_units_are_refused():
    typed = gl.Graph.from_edges({("user", "buys", "item"): ([0], [0])})
    typed.edata["user", "buys", "item"]["t"] = [1]
    with pytest.raises(ValueError, match="number all nodes in one range"):
        load(typed, gl.Nodes({"item": [0]}, time=torch.tensor([2])), [2])
    with pytest.raises(ValueError, match="NaN"):
        load(star(2, t=[1.0, math.nan]), TIMED, [2])
    with pytest.raises(ValueError, match="in one unit"):
        load(star(1, t=np.array(["2020-01-01"], "datetime64[s]")), TIMED, [2])
    with pytest.raises(ValueError, match="histories"):
        load(star(1, t=[1]), TIMED, [2])[0].to_pyg()
