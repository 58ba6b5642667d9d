"""Batches in time order, against a loop that adds one seed at a time."""

import datetime
import itertools
import math
import random

import graphloader as gl
import numpy as np
import pytest
from core_support import plain, random_graph


def one_by_one(times, size, span, split_ties):
    order = sorted(range(len(times)), key=times.__getitem__)
    batches = []
    for _, same_span in itertools.groupby(order, lambda i: span and times[i] // span):
        batches.append([])
        for _, tied in itertools.groupby(same_span, lambda i: i if split_ties else times[i]):
            group = list(tied)
            if batches[-1] and len(batches[-1]) + len(group) > (size or math.inf):
                batches.append([])
            batches[-1] += group
    return batches


@pytest.mark.parametrize("scale", [1, 0.25])
def test_the_cuts_are_those_of_the_loop(scale):
    rng = random.Random(0)
    for count, size, span, split_ties in itertools.product(
        [0, 1, 60, 200], [None, 1, 4, 9], [None, 1, 7], [True, False]
    ):
        if size or span:
            times = [rng.randrange(-20, 20) * scale for _ in range(count)]
            batches = gl.TimeBatches(times, size=size, span=span, split_ties=split_ties)
            expected = one_by_one(times, size, span, split_ties)
            assert list(batches) == expected and len(batches) == len(expected)


@pytest.mark.parametrize("day", [datetime.timedelta(days=1), np.timedelta64(1, "D")])
def test_days_end_at_midnight(day):
    times = np.array(["2024-03-02T00:00", "2024-03-01T23:59", "2024-03-01T05:00"], "datetime64[m]")
    assert list(gl.TimeBatches(times, span=day)) == [[2, 1], [0]]


def test_a_loader_follows_them_and_resumes():
    times = [i * 7 % 11 for i in range(50)]
    batches = gl.TimeBatches(times, size=12, split_ties=False)

    def make(batches):
        sampler = gl.NeighborSampler([2])
        return gl.DataLoader(random_graph(), range(50), sampler, batch_sampler=batches, seed=0)

    assert [b.input_id.tolist() for b in make(batches)] == one_by_one(times, 12, None, False)
    stopped, resumed = make(batches), make(batches)
    next(iter(stopped))
    resumed.load_state_dict(stopped.state_dict())
    assert plain(resumed) == plain(make(list(batches)))[1:]
    with pytest.raises(ValueError, match=r"has 49 times; .* each of the 50 seeds"):
        make(gl.TimeBatches(times[1:], size=12))


@pytest.mark.parametrize(
    "times, options, message",
    [
        ([1], {}, "give one, or both"),
        ([1], {"size": 0}, "size is 0"),
        ([1], {"span": 0}, "span is 0"),
        ([1], {"span": math.nan}, "span is nan"),
        ([1], {"span": 1.5}, "the times are integers"),
        ([1.0, math.inf], {"span": 1}, r"time\[1\] is in no span"),
        ([1], {"span": np.timedelta64(1, "M")}, "differ in length"),
        ([1.0, math.nan], {"size": 1}, r"time\[1\] is NaN"),
        ([1_700_000_000], {"span": datetime.timedelta(days=1)}, "in one unit"),
    ],
)
def test_bad_arguments_are_named(times, options, message):
    with pytest.raises(ValueError, match=message):
        gl.TimeBatches(times, **options)


@pytest.mark.filterwarnings("error")
def test_times_that_are_not_the_seeds_get_a_warning():
    graph, times = gl.Graph.from_edges([0, 1], [1, 2]), [5, 3, 4]
    graph.edata["t"] = [1, 2]
    arguments = graph, gl.Nodes(range(3), time=times), gl.HistorySampler([1], edge_time="t")
    gl.DataLoader(*arguments, batch_sampler=gl.TimeBatches([1, 0, 1], span=1))  # Coarser ones do.
    with pytest.warns(UserWarning, match="in the order of their own time"):
        gl.DataLoader(*arguments, batch_sampler=gl.TimeBatches(sorted(times), size=2))
