"""Each rank has its shard alone."""

import shutil
from functools import cache

import graphloader as gl
import pytest
import torch
import torch.distributed as dist
from core_support import ROOT, plain
from distributed_cases import CASES, SEEDS, case_loader, exact, make_graph, partition_of, two_epochs
from ranks import assert_dealt, error_of

SHARDED = {"distributed": True}


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("partitions")
    return cache(lambda kind, size: partition_of(kind, size, folder))


def assert_like_one_machine(ranks, name, folder, options=SHARDED):
    got = ranks(two_epochs, name, folder, options)
    for epoch, whole in enumerate(two_epochs(name)):
        assert_dealt([epochs[epoch] for epochs in got], whole)


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("name", CASES)
def test_shards_give_the_batches_of_one_machine(ranks_of, shards, size, name):
    assert_like_one_machine(ranks_of(size), name, shards(CASES[name]()[0], size))


@pytest.mark.parametrize("name", ["uniform", "links by id", "node times"])
@pytest.mark.parametrize("owners", [[0] * 100 + [2] * 25, [0] + [1] * 4 + [2] * 120])
def test_any_assignment_will_do_even_with_an_empty_shard(ranks_of, tmp_path, name, owners):
    assert_like_one_machine(ranks_of(3), name, partition_of("plain", 3, tmp_path, owners))


def traffic(folder, cache_bytes):
    placement = gl.Placement(remote_cache_bytes=cache_bytes)
    loader = case_loader("uniform", folder, placement=placement, edge_features=[], **SHARDED)
    return [exact(batch) for batch in loader], loader.stats()


def test_the_cache_saves_bytes_and_changes_no_batch(ranks_of, shards):
    runs = [ranks_of(3)(traffic, shards("plain", 3), size) for size in (0, 600, 1 << 30)]
    whole = [exact(batch) for batch in case_loader("uniform", edge_features=[])]
    for run in runs:
        assert_dealt([batches for batches, _ in run], whole)
    none, some, most = (run[0][1] for run in runs)
    assert none["bytes_received"] > some["bytes_received"] > most["bytes_received"]
    # 600 bytes hold 20 of some 83 remote rows, and hot ones are reached more than their share.
    assert none["cache_hit_rate"] is None
    assert 20 / 83 < some["cache_hit_rate"] < most["cache_hit_rate"]
    # One exchange for room, and four for each hop and for the tables.
    assert none["exchanges"] == none["batches"] * (1 + 4 * 3)


def own_tables(folder):
    shard = gl.open(folder)
    return shard.n_id, shard.ndata["x"].clone(), shard.e_id, shard.edata["w"].clone()


@pytest.mark.parametrize("kind", ["plain", "sorted"])
def test_shards_hold_each_row_once(ranks_of, shards, kind):
    graph = make_graph(kind)
    n_id, x, e_id, w = map(torch.cat, zip(*ranks_of(3)(own_tables, shards(kind, 3)), strict=True))
    assert sorted(n_id.tolist()) == [*range(graph.num_nodes)]
    assert sorted(e_id.tolist()) == [*range(graph.num_edges)]
    assert torch.equal(x, graph.ndata["x"][n_id])
    assert torch.equal(w, graph.edata["w"][e_id])


def collected(folder):
    shard = gl.open(folder, verify=True)
    assert repr(shard).startswith(f"Shard(rank {dist.get_rank()} of 3, num_nodes=")
    return shard.num_nodes, shard.num_edges, plain([shard.collect("x"), shard.collect("flag")])


def test_a_shard_has_the_wholes_counts_and_collects_its_tables(ranks_of, shards):
    graph = make_graph("typed")
    tables = [{name: graph.ndata[name][key] for name in graph.node_types} for key in ("x", "flag")]
    want = graph.num_nodes, graph.num_edges, plain(tables)
    assert ranks_of(3)(collected, shards("typed", 3)) == [want] * 3


def only_own_shard(folder):
    return two_epochs("uniform", folder / f"machine-{dist.get_rank()}", SHARDED)[0]


def test_a_machine_needs_only_its_own_shard(ranks_of, shards, tmp_path):
    for rank in range(2):
        name = f"shard-{rank}"
        shutil.copytree(shards("plain", 2) / name, tmp_path / f"machine-{rank}" / name)
    assert_dealt(ranks_of(2)(only_own_shard, tmp_path), two_epochs("uniform")[0])


def rewritten(folder):
    graph = make_graph("plain") if folder is None else gl.open(folder)
    sampler = gl.NeighborSampler([3, 2], node_time="born", weight="w")
    placement = gl.Placement(remote_cache_bytes=1 << 20)
    options = {"batch_size": 8, "seed": 0, "distributed": bool(folder), "placement": placement}
    loader = gl.DataLoader(graph, SEEDS, sampler, **options)
    list(loader)
    nodes = graph.n_id if folder else torch.arange(125)
    if (nodes < 60).any():  # Only one rank writes to its node tables.
        graph.ndata["x"][nodes < 60] += 1
        graph.ndata["born"][nodes < 60] //= 2
    graph.edata["w"] = graph.edata["w"] + 1
    return plain(loader)


def test_one_ranks_writes_reach_the_others_in_the_next_epoch(ranks_of, tmp_path):
    folder = partition_of("plain", 2, tmp_path, [0] * 60 + [1] * 65)
    assert_dealt(ranks_of(2)(rewritten, folder), rewritten(None))


def refusals(folder):
    shard, sampler = gl.open(folder), gl.NeighborSampler([2])

    def make(seeds=(0,), sampler=sampler, **options):
        return gl.DataLoader(shard, seeds, sampler, **(SHARDED | options))

    loader = make()
    return [
        error_of(make, distributed=False),
        error_of(make, sampler=gl.WalkSampler(2)),
        error_of(make, sampler=gl.ImportanceSampler([2])),
        error_of(make, sampler=gl.NeighborSampler([2], direction="out")),
        error_of(make, sampler=gl.NeighborSampler([2], subgraph="induced")),
        error_of(make, distinct=True),
        error_of(make, gl.Clusters([0] * 125)),
        error_of(make, gl.Saint("node", steps=1)),
        error_of(make, gl.Links(([0], [1]), time=[1], negatives=1, historical=1)),
        error_of(make, gl.Links(([0], [1]), shared=4)),
        error_of(make, [125]),
        error_of(make, node_features=["x"][: dist.get_rank()]),
        error_of(make, shard.ndata["flag"]),
        error_of(make, gl.Links(([0], [1]), exclude=[3], label=[1] * (1 + dist.get_rank()))),
        error_of(gl.dgl.DataLoader, shard, [0], gl.dgl.NeighborSampler([1]), use_ddp=True),
        error_of(loader.sample, [0]),
        error_of(loader.__getitem__, 0),
        error_of(shard.edges),
        *(error_of(ask, [0]) for ask in (shard.in_degrees, shard.out_degrees, shard.neighbors)),
        error_of(shard.has_edges, [0], [1]),
        error_of(shard.save, folder.with_name(f"saved-{dist.get_rank()}")),
        error_of(shard.collect, "y"),
        error_of(shard.ndata.__setitem__, "y", torch.zeros(125)),
    ]


def test_what_needs_the_whole_graph_is_refused(ranks_of, shards):
    wanted = [
        "pass distributed=True",
        "use a NeighborSampler on a Shard",
        "use a NeighborSampler on a Shard",
        "direction is 'out'; use 'in' on a Shard",
        "subgraph is 'induced'; use 'directional' on a Shard",
        "distinct needs the whole graph",
        "seeds is a Clusters; use nodes or Links",
        "seeds is a Saint; use nodes or Links",
        "historical does not work on a Shard",
        "shared cannot find true edges on a Shard",
        "125",
        "gather the same tables on every rank",
        "shard.collect gives a whole mask",
        "label has shape [2]",
        "this loader needs a whole graph",
        "sample needs the whole graph",
        "loader[i] needs the whole graph",
        *["needs the whole graph"] * 4,
        "needs the whole graph",
        "needs the whole graph",
        "name is 'y'",
        "nodes of this shard",
    ]
    for errors in ranks_of(2)(refusals, shards("plain", 2)):
        for want, error in zip(wanted, errors, strict=True):
            assert want in error


def opening(folders):
    return error_of(case_loader, "uniform", folders[dist.get_rank()], **SHARDED)


def test_the_wrong_shards_are_refused(ranks_of, shards, tmp_path):
    assert "init_process_group first" in error_of(gl.open, shards("plain", 2))
    for error in ranks_of(3)(opening, [shards("plain", 2)] * 3):
        assert "is partitioned for 2 ranks, and there are 3" in error
    for error in ranks_of(2)(opening, [shards("plain", 2), partition_of("plain", 2, tmp_path)]):
        assert "the ranks differ: partition is" in error


def fixture_batches():
    return plain(fixture_loader(gl.open(ROOT / "tests/fixtures/partition-v1"), True))


def fixture_loader(graph, distributed):
    sampler = gl.NeighborSampler([2, 2], blocks=True)
    seeds = {name: range(count) for name, count in graph.num_nodes.items()}
    return gl.DataLoader(graph, seeds, sampler, batch_size=2, seed=0, distributed=distributed)


@pytest.mark.filterwarnings("ignore:no edge type enters")
def test_a_partition_of_version_1_opens(ranks_of):
    whole = fixture_loader(gl.open(ROOT / "tests/fixtures/store-v1/typed"), False)
    assert_dealt(ranks_of(2)(fixture_batches), plain(whole))


def on_gpu(folder):
    batch = next(iter(case_loader("links", folder, device="cuda", **SHARDED)))
    return batch.edge_label_index.is_cuda and batch.ndata["x"].is_cuda, plain(batch)


@pytest.mark.gpu
def test_batches_reach_a_gpu(ranks_of, shards):
    want = [(True, batch) for batch in plain(case_loader("links"))[:2]]
    assert ranks_of(2)(on_gpu, shards("plain", 2)) == want
