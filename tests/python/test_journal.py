"""What a loader tells the core of the rows that were written, as it would for a GPU."""

import random

import graphloader as gl
import pytest
import torch
from core_support import make_loader, random_graph
from graphloader._base.native import Loans
from graphloader._building import builder
from graphloader._building.builder import known_writes

GPU = torch.device("cuda", 1)


@pytest.fixture
def waits(monkeypatch):
    calls = []
    monkeypatch.setattr(torch.cuda, "synchronize", calls.append)
    return calls


def follow(loader):
    """The version of the loader's table, and the rows written after each earlier one."""
    (feature,) = loader._builder.prepare().features
    lend = Loans()
    assert len(known_writes(feature, GPU, lend)) == len(lend)
    return feature.version, feature.table.journal.follow(feature.version, GPU)


@pytest.mark.parametrize("borrowed", [False, True])
def test_the_journal_names_exactly_the_rows_that_changed(waits, borrowed):
    rng, graph = random.Random(0), random_graph()
    whole = torch.zeros(340, 2, 3)
    graph.ndata["x"] = gl.borrow(whole[20:320]) if borrowed else whole[20:320]
    x, loader = graph.ndata["x"], make_loader(graph)
    copies = {follow(loader)[0]: x.clone()}
    for step in range(1, 60):
        for _ in range(rng.randint(1, 3)):
            view = rng.choice([x, x[7:], x[::3], x[:, 1], x.view(-1), x.transpose(1, 2), whole])
            gl.scatter_rows(view, [rng.randrange(len(view)) for _ in range(5)], step)
        version, writes = follow(loader)
        assert version in copies or writes[-1][0] == max(copies)
        for nth, (before, _) in enumerate(writes):
            changed = (copies[before] != x).flatten(1).any(1).nonzero()[:, 0]
            assert torch.equal(torch.cat([rows for _, rows in writes[nth:]]).unique(), changed)
        copies[version] = x.clone()
    assert len(writes) == 4


@pytest.mark.parametrize(
    "change",
    [
        lambda x, loader: gl.scatter_rows(x.view(100, -1), [3], 1),
        lambda x, loader: gl.scatter_rows(x, [0] * 301, 1),
        lambda x, loader: iter(loader),
    ],
    ids=["across rows", "more than the table", "unseen"],
)
def test_a_change_that_the_journal_cannot_name_has_the_table_copied(waits, change):
    graph = random_graph()
    x, loader = graph.ndata["x"], make_loader(graph)
    follow(loader)
    gl.scatter_rows(x, [1], 1)
    assert follow(loader)[1]
    change(x, loader)
    gl.scatter_rows(x, [2], 1)
    assert not follow(loader)[1]


def test_a_forked_child_does_not_wait_for_its_parents_gpu(waits, monkeypatch):
    graph = random_graph()
    follow(make_loader(graph))
    monkeypatch.setattr("os.getpid", lambda: -1)
    gl.scatter_rows(graph.ndata["x"], [1], 1)
    assert not waits


def test_a_write_waits_for_a_gpu_only_if_one_reads_the_table(waits):
    graph = random_graph()
    loader = make_loader(graph)
    gl.scatter_rows(graph.ndata["x"], [1], 1)
    assert not follow(loader)[1] and not waits
    gl.scatter_rows(graph.ndata["x"], [1], 2)
    assert waits == [GPU]


def test_a_placement_first_frees_the_addresses_of_other_loaders_moved_tables():
    graph, x = random_graph(), torch.zeros(300, 4)
    graph.ndata["x"] = gl.borrow(x)
    first, second = make_loader(graph)._builder, make_loader()._builder
    builder._on_gpus.add(first)
    x.share_memory_()
    builder._unpin_moved_tables(second)
    builder._on_gpus.discard(first)
    assert first._in_use.features[0].rows.array.address == x.data_ptr()
