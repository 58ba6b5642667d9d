"""Every rank has the whole graph."""

import pickle

import graphloader as gl
import pytest
import torch
import torch.distributed as dist
from core_support import make_loader, plain, random_graph, small_graph
from distributed_cases import two_epochs
from graphloader import dgl
from ranks import assert_dealt, error_of, in_turn


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize(
    "name", ["uniform", "one seed", "no seeds", "typed", "links", "edge times"]
)
def test_ranks_deal_the_batches_of_one_machine(ranks_of, size, name):
    got = ranks_of(size)(two_epochs, name, None, {"distributed": True, "num_workers": size - 1})
    for epoch, whole in enumerate(two_epochs(name)):
        assert_dealt([epochs[epoch] for epochs in got], whole)


def seed_steps(seeds, options):
    loader = gl.DataLoader(
        small_graph(), seeds, gl.NeighborSampler([1]), distributed=True, **options
    )
    steps = [(batch.n_id[: batch.batch_size].tolist(), batch.is_padding) for batch in loader]
    assert len(loader) == len(steps)
    return steps


def dgl_steps(seeds, options):
    loader = dgl.DataLoader(small_graph(), seeds, dgl.NeighborSampler([1]), use_ddp=True, **options)
    steps = [(outputs.tolist(), blocks[-1].is_padding) for _, outputs, blocks in loader]
    assert len(loader) == len(steps)
    return steps


@pytest.mark.parametrize("steps", [seed_steps, dgl_steps])
@pytest.mark.parametrize(
    ("seeds", "options", "want"),
    [
        (range(5), {"batch_size": 2}, [[([0, 1], 0), ([4], 0)], [([2, 3], 0), ([0, 1], 1)]]),
        (range(7), {"batch_size": 2, "drop_last": True}, [[([0, 1], 0)], [([2, 3], 0)]]),
        ([3, 4, 5], {"batch_size": 4}, [[([3, 4, 5], 0)], [([3, 4, 5], 1)]]),
        ([3, 2, 1, 0], {"batch_size": 1}, [[([3], 0), ([1], 0)], [([2], 0), ([0], 0)]]),
        ([], {}, [[], []]),
    ],
)
def test_steps_are_equal_and_padding_is_real_and_marked(ranks_of, steps, seeds, options, want):
    assert ranks_of(2)(steps, seeds, options) == want


def two_negatives(graph, ids):
    return ids % 8, (ids + 1) % 8


def dgl_epochs(by_hand):
    torch.manual_seed(dist.get_rank())
    negatives = two_negatives if by_hand else None
    sampler = dgl.as_edge_prediction_sampler(dgl.NeighborSampler([1]), negative_sampler=negatives)
    loader = dgl.DataLoader(
        small_graph(), range(7), sampler, use_ddp=True, shuffle=True, ddp_seed=3
    )

    def epoch():
        return [(int(step[1].edata["_ID"]), step[-1][-1].is_padding) for step in loader]

    epochs = [epoch(), epoch()]
    loader.set_epoch(0)
    return [*epochs, epoch()]


@pytest.mark.parametrize("by_hand", [False, True])
def test_dgl_ranks_share_one_shuffle_that_changes_with_the_epoch(ranks_of, by_hand):
    first, second, again = map(in_turn, zip(*ranks_of(2)(dgl_epochs, by_hand), strict=True))
    for epoch in first, second:
        assert sorted(edge for edge, padding in epoch if not padding) == [*range(7)]
    assert second != first == again


def saint_steps(mode):
    torch.manual_seed(dist.get_rank())
    loader = dgl.DataLoader(small_graph(), range(3), dgl.SAINTSampler(mode, 4), use_ddp=True)
    return [(part.ndata["_ID"].tolist(), part.is_padding) for part in loader]


@pytest.mark.parametrize("mode", ["node", "edge"])
def test_dgl_ranks_are_dealt_different_subgraphs(ranks_of, mode):
    nodes, padding = zip(*in_turn(ranks_of(2)(saint_steps, mode)), strict=True)
    assert padding == (False, False, False, True)
    assert nodes[3] == nodes[0] != nodes[1]


def unseeded():
    torch.manual_seed(dist.get_rank())
    return plain(make_loader(seed=None, distributed=True))


def test_ranks_take_the_seed_of_rank_0(ranks_of):
    torch.manual_seed(0)
    assert_dealt(ranks_of(3)(unseeded), plain(make_loader(seed=None)))


def rebuilt():
    loader = make_loader(distributed=True)
    list(loader)
    return plain(pickle.loads(pickle.dumps(loader)))


def test_a_loader_survives_being_rebuilt(ranks_of):
    loader = make_loader()
    loader.set_epoch(1)
    assert_dealt(ranks_of(2)(rebuilt), plain(loader))


ORDER = [[4, 2], [9], [0, 1, 3]]


def own_order(differ):
    order = ORDER[::-1] if differ and dist.get_rank() else ORDER
    loader = make_loader(shuffle=False, batch_sampler=order, distributed=True)
    return error_of(iter, loader) if differ else plain(loader)


def test_a_batch_sampler_is_dealt_too(ranks_of):
    assert_dealt(
        ranks_of(2)(own_order, False), plain(make_loader(shuffle=False, batch_sampler=ORDER))
    )
    for error in ranks_of(2)(own_order, True):
        assert "the order of batch_sampler is" in error


def last_rank_differs(options):
    own = options if dist.get_rank() == dist.get_world_size() - 1 else {}
    if "graph" in own:
        own = {"graph": random_graph(own["graph"])}
    return error_of(make_loader, distributed=True, **own)


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({"batch_size": 11}, "batch_size is 10 on rank 0 but 11 on rank 2"),
        ({"seed": 2}, "seed is 1 on rank 0 but 2 on rank 2"),
        ({"seed": None}, "seed is 1 on rank 0 but None on rank 2"),
        ({"shuffle": False}, "shuffle is True on rank 0 but False on rank 2"),
        ({"fanouts": [4, 2]}, "sampler.fanouts is [4, 3] on rank 0 but [4, 2] on rank 2"),
        ({"seeds": range(1, 101)}, "seeds.ids is 100 entries"),
        ({"graph": 1}, "graph.checksum is"),
        ({"node_features": ["y"]}, "node_features names 'y'"),
        ({"device": "abacus"}, "device is 'abacus'"),
        ({"num_workers": 2, "node_features": []}, "no error"),
    ],
)
def test_every_rank_hears_of_a_difference_at_the_start(ranks_of, options, want):
    for error in ranks_of(3)(last_rank_differs, options):
        assert want in error


def drift():
    loader = make_loader(distributed=True)
    loader.set_epoch(dist.get_rank())
    error = error_of(iter, loader)
    loader.set_epoch(4)
    return error, len(list(loader))


def test_ranks_cannot_drift_into_different_epochs(ranks_of):
    for error, steps in ranks_of(2)(drift):
        assert "the epoch is 0 on rank 0 but 1 on rank 1" in error
        assert steps == 5


def shared_bytes(folder):
    """The store's bytes that this process has to itself, and those that it shares."""
    graph = gl.open(folder)
    list(make_loader(graph, distributed=True))
    graph.ndata["x"].sum()
    dist.barrier()
    totals, inside = {"Private": 0, "Shared": 0}, False
    with open("/proc/self/smaps") as lines:
        for line in lines:
            name, value, *_ = line.split()
            if not name.endswith(":"):
                inside = str(folder) in line
            elif inside and name.startswith(("Private_", "Shared_")):
                totals[name.split("_")[0]] += int(value) << 10
    dist.barrier()
    return totals


def test_ranks_share_one_mapped_copy_of_a_store(ranks_of, tmp_path):
    random_graph(width=4096).save(tmp_path / "store")
    for totals in ranks_of(2)(shared_bytes, tmp_path / "store"):
        assert totals["Private"] < 100_000 < 300 * 4096 * 4 <= totals["Shared"]


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({"distributed": True}, "call torch.distributed.init_process_group first"),
        ({"distributed": "yes"}, "distributed is a str"),
        ({"timeout": 5}, "timeout is 5, but it is for distributed=True"),
        ({"distributed": True, "timeout": 0}, "timeout is 0; use 0.5 to"),
    ],
)
def test_bad_options_are_refused(options, want):
    assert want in error_of(make_loader, **options)
