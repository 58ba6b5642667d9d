"""Ctrl-C and `close()` end native work. Each input here would otherwise take hours.

Work that is linear in its input is in tests/cpp/cancel_test.cc, which counts polls.
"""

import signal
import threading
import time
import zlib
from contextlib import contextmanager
from functools import cache

import graphloader as gl
import numpy as np
import pytest
import torch
from core_support import plain
from graphloader import _core
from graphloader._distributed import partition as partitioning
from graphloader._graph import tables
from interrupting import Preempted, handling, preempt, uses_alarms

pytestmark = uses_alarms
MANY = 2**20


@cache
def star(inward=True):
    """Node 0 has an edge from, or to, each other node."""
    ends = torch.arange(1, MANY), torch.zeros(MANY - 1, dtype=torch.int64)
    return gl.Graph.from_edges(*(ends if inward else ends[::-1]))


def hub_seeds(count=MANY):
    return torch.zeros(count, dtype=torch.int64)


def links(**options):
    return gl.Links((hub_seeds(), hub_seeds() + 1), **options)


def cycle_through_hub():
    leaves = torch.arange(1, MANY)
    return gl.Graph.from_edges(torch.cat([leaves, leaves * 0]), torch.cat([leaves * 0, leaves]))


ENDLESS = {
    "induced edges": lambda: (
        star(),
        hub_seeds(),
        gl.NeighborSampler([], disjoint=True, subgraph="induced"),
    ),
    "labor": lambda: (star(), [0], gl.NeighborSampler([MANY * 4], labor=True, replace=True)),
    "strict negatives": lambda: (
        star(inward=False),
        links(negatives=1, triplets=True),
        gl.NeighborSampler([]),
    ),
    "exclusion": lambda: (
        star(),
        gl.Links((hub_seeds() + 1, hub_seeds()), exclude="self"),
        gl.NeighborSampler([1]),
    ),
    "walks": lambda: (cycle_through_hub(), hub_seeds() + 1, gl.WalkSampler(2, p=1e-6, q=1e6)),
}


@contextmanager
def interrupted(handler=signal.default_int_handler, error=KeyboardInterrupt):
    """The alarm comes after so much work, by when the core has normally been reached."""
    with handling(signal.SIGPROF, handler), pytest.raises(error):
        signal.setitimer(signal.ITIMER_PROF, 0.15)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("case", ENDLESS)
def test_ctrl_c_and_then_close_end_a_batch(case, workers):
    batches = iter(gl.DataLoader(*ENDLESS[case](), batch_size=MANY, num_workers=workers))
    with interrupted():
        next(batches)
    batches.close()
    assert list(batches) == []


def test_another_thread_may_close_a_batch_that_has_no_worker():
    batches, start = iter(gl.DataLoader(*ENDLESS["labor"]())), time.process_time()

    def close_once_at_work():
        while time.process_time() < start + 0.15:
            time.sleep(0.01)
        batches.close()

    closer = threading.Thread(target=close_once_at_work)
    closer.start()
    assert list(batches) == []
    closer.join()


def test_a_loader_that_was_interrupted_gives_the_same_batches():
    sampler = gl.NeighborSampler([MANY // 16], labor=True, replace=True)
    graph = gl.Graph.from_edges([*range(1, MANY), 2, 3], [0] * (MANY - 1) + [1, 1])
    loader, calm = (gl.DataLoader(graph, [0, 1], sampler, batch_size=1, seed=0) for _ in range(2))
    with interrupted():
        loader[0]
    with interrupted(preempt, Preempted):
        loader.sample([0])
    assert plain([loader[1]]) == plain([calm[1]])


def test_ctrl_c_ends_the_coverage_of_graphsaint():
    graph, seeds = star(), gl.Saint("walk", steps=1, coverage=1e6)
    with interrupted():
        gl.DataLoader(graph, seeds, gl.NeighborSampler([], subgraph="induced"), batch_size=1)


def test_loaders_see_the_rows_that_an_interrupted_scatter_has_written(monkeypatch):
    graph = gl.Graph.from_edges([0], [1])
    graph.ndata["x"] = torch.zeros(2)
    batches = iter(
        gl.DataLoader(graph, [0, 1], gl.NeighborSampler([]), batch_size=1, num_workers=1)
    )
    next(batches)

    def scatter_and_raise(*arguments, scatter=_core.scatter_rows):
        scatter(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(_core, "scatter_rows", scatter_and_raise)
    with pytest.raises(KeyboardInterrupt):
        gl.scatter_rows(graph.ndata["x"], [1], 7)
    assert next(batches).ndata["x"].tolist() == [7]


def test_tables_are_copied_and_summed_up_alike_in_any_parts(monkeypatch):
    table = torch.arange(70.0).view(7, 10).T
    monkeypatch.setattr(tables, "_PART_BYTES", 60)
    graph = gl.Graph.from_edges([0], [9])
    graph.ndata["x"] = table
    assert len(tables.in_parts(table)) == 4 and torch.equal(graph.ndata["x"], table)
    assert tables.crc_of(tables.in_parts(table)) == zlib.crc32(table.contiguous().numpy())


@pytest.mark.parametrize("count", [0, 1, 500])
def test_partitioning_sorts_in_parts_as_numpy_does_at_once(monkeypatch, count):
    monkeypatch.setattr(partitioning, "_AT_ONCE", 64)
    random = np.random.default_rng(0)
    owners = random.integers(3, size=count, dtype=np.int16)
    degrees = random.integers(4, size=count) << random.integers(40, size=count)
    by_rank = partitioning._nodes_by_rank(owners, degrees, 4)
    assert list(map(len, by_rank)) == np.bincount(owners, minlength=4).tolist()
    assert np.array_equal(np.concatenate(by_rank), np.lexsort((-degrees, owners)))
