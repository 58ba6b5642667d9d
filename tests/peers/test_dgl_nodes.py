"""Node loading beside DGL's."""

import gc
import inspect
import pickle
import weakref
from collections import Counter

import dgl
import graphloader as gl
import pytest
import torch
from dgl_data import assert_same_epoch, ours, plain, summary, theirs, typed
from peer_graphs import (
    BUYS,
    LIKES,
    REV,
    ZI,
    A,
    acm,
    assert_same_distribution,
    cora,
    draw,
    random_edges,
    star,
)

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity")

SEEDS = torch.randperm(60, generator=torch.Generator().manual_seed(0))[:25]
TYPED_SEEDS = {"i": torch.arange(9), "u": torch.tensor([7, 3, 5])}


def full(**options):
    return lambda module: module.MultiLayerFullNeighborSampler(2, **options)


@pytest.mark.parametrize(
    "name",
    [
        "DataLoader",
        "NeighborSampler",
        "LaborSampler",
        "ShaDowKHopSampler",
        "SAINTSampler",
        "ClusterGCNSampler",
        "as_edge_prediction_sampler",
    ],
)
def test_arguments_are_dgls_in_its_order(name):
    def positional(module):
        value = getattr(module, name)
        parameters = inspect.signature(value.__init__ if isinstance(value, type) else value)
        parameters = parameters.parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]

    assert positional(ours) == positional(theirs)
    assert (ours.NID, ours.EID) == (dgl.NID, dgl.EID)


@pytest.mark.parametrize(
    "make_sampler",
    [
        full(),
        full(prefetch_node_feats=["x"], prefetch_labels=["y"], prefetch_edge_feats=["w"]),
        full(mask="keep"),
        full(prob="chance"),
        lambda module: module.NeighborSampler([-1, 0, 100]),
        lambda module: module.LaborSampler([-1, -1]),
    ],
)
def test_plain_blocks_are_dgls(make_sampler):
    graph = plain()
    graph.edata["keep"] = draw(2, 200).bool()
    graph.edata["chance"] = draw(3, 200).float()
    assert_same_epoch(graph, SEEDS, make_sampler, batch_size=7)


def test_narrow_ids_and_every_format():
    assert_same_epoch(plain().int(), SEEDS.int(), full(), batch_size=7, drop_last=True)
    graph = plain()
    (want,) = ours.DataLoader(graph, SEEDS, full()(ours), batch_size=25)
    for name in ("csc", "csr"):
        (got,) = ours.DataLoader(graph.formats(name), SEEDS, full()(ours), batch_size=25)
        assert summary(got[2][0], ordered=True) == summary(want[2][0], ordered=True)


@pytest.mark.parametrize(
    "make_sampler",
    [
        full(),
        full(prefetch_node_feats={"u": ["x"]}, prefetch_labels={"i": ["y"]}),
        lambda module: module.NeighborSampler([-1, {"buys": -1, REV: 0, LIKES: -1, ZI: 1}]),
    ],
)
def test_typed_blocks_are_dgls(make_sampler):
    assert_same_epoch(typed(), TYPED_SEEDS, make_sampler, batch_size=5)


def test_one_node_type_with_two_relations():
    edges = {("n", name, "n"): random_edges(seed=seed) for seed, name in enumerate("ab")}
    assert_same_epoch(typed({"n": 60}, edges), SEEDS, full(), batch_size=9)


def test_real_graphs_give_dgls_blocks():
    assert_same_epoch(plain(cora()[0], 2708), torch.arange(2708), full(), batch_size=1024)
    assert_same_epoch(typed(*acm()), {"paper": torch.arange(300)}, full(), batch_size=200)


def test_light_blocks_are_dgls_too():
    graph = typed()
    light = gl.Graph.from_dgl(graph)
    assert_same_epoch(graph, TYPED_SEEDS, full(), light, batch_size=5)

    def pairs(module):
        return module.as_edge_prediction_sampler(full()(module))

    assert_same_epoch(graph, {BUYS: torch.arange(20)}, pairs, light, batch_size=5)


@pytest.mark.parametrize(
    "options", [{}, {"replace": True}, {"prob": "w"}, {"prob": "w", "replace": True}]
)
def test_picks_are_distributed_as_dgls(options):
    copies = 3000
    graph = plain(torch.cat([star(5) + 6 * n for n in range(copies)], 1), 6 * copies)
    graph.edata["w"] = torch.arange(1.0, 6).repeat(copies)

    def picks(module):
        torch.manual_seed(0)
        dgl.seed(0)
        sampler = module.NeighborSampler([2], **options)
        ((*_, blocks),) = module.DataLoader(
            graph, torch.arange(copies) * 6, sampler, batch_size=copies
        )
        ids = blocks[0].edata[dgl.EID].sort().values
        return Counter(map(tuple, (ids % 5).view(-1, 2).tolist()))

    assert_same_distribution(picks(ours), picks(theirs))


def test_sizes_over_two_layers_are_distributed_as_dgls():
    def sizes(module):
        torch.manual_seed(0)
        dgl.seed(0)
        seeds, sampler = torch.tensor([3, 4, 5] * 400), module.NeighborSampler([1, 3])
        return Counter(
            len(ids) // 2 for ids, *_ in module.DataLoader(plain(), seeds, sampler, batch_size=3)
        )

    assert_same_distribution(sizes(ours), sizes(theirs))


@pytest.mark.parametrize("narrow", [False, True])
def test_layers_and_gradients_match_the_whole_graph(narrow):
    graph = dgl.add_self_loop(plain())
    graph.ndata["x"] = features = torch.nn.Parameter(graph.ndata["x"])
    layers = dgl.nn.SAGEConv(3, 4, "mean"), dgl.nn.GATConv(4, 2, 1)
    want = layers[1](graph, layers[0](graph, features))
    sampler, outputs = full(prefetch_node_feats=["x"])(ours), []
    for *_, blocks in ours.DataLoader(graph, range(60), sampler, batch_size=16, num_workers=2):
        blocks = [block.int().to("cpu") if narrow else block for block in blocks]
        outputs.append(layers[1](blocks[1], layers[0](blocks[0], blocks[0].srcdata["x"])))
    got = torch.cat(outputs)
    assert torch.allclose(got, want, atol=1e-5)
    gradients = [torch.autograd.grad(output.sum(), features)[0] for output in (got, want)]
    assert torch.allclose(*gradients, atol=1e-4)


def test_typed_layers_match_the_whole_graph():
    graph = typed()
    layer = dgl.nn.HeteroGraphConv({name: dgl.nn.SAGEConv(3, 2, "mean") for name in graph.etypes})
    sampler = ours.MultiLayerFullNeighborSampler(1)
    ((_, outputs, (block,)),) = ours.DataLoader(graph, TYPED_SEEDS, sampler, batch_size=12)
    got, want = layer(block, block.srcdata["x"]), layer(graph, graph.ndata["x"])
    for name, ids in outputs.items():
        assert torch.allclose(got[name], want[name][ids], atol=1e-5)


def test_edits_to_the_graph_are_seen_at_the_next_epoch():
    graph = plain(A, 8)
    sampler = ours.MultiLayerFullNeighborSampler(1, prefetch_node_feats=["h"])
    loader = ours.DataLoader(graph, [7], sampler)
    with pytest.raises(ValueError, match="prefetch_node_feats"):
        iter(loader)
    for want in ([7], [7, 0], [7, 0, 0]):
        graph.ndata["h"] = torch.rand(8, len(want))
        ((_, _, (block,)),) = loader
        assert block.num_edges() == len(want) - 1
        assert torch.equal(block.srcdata["h"], graph.ndata["h"][want[:2]])
        graph.add_edges([0], [7])


def test_changing_a_block_changes_no_other():
    graph = plain()
    (key, table), *_ = graph.ndata.items()
    batches = iter(ours.DataLoader(graph, SEEDS, ours.NeighborSampler([2]), batch_size=5))
    _, _, (first,) = next(batches)
    first.srcdata[key] = first.srcdata[key] * 0
    first.dstdata["new"] = torch.ones(5)
    first.remove_edges(torch.arange(first.num_edges()))
    inputs, _, (second,) = next(batches)
    assert torch.equal(second.srcdata[key], table[inputs])
    assert "new" not in second.dstdata and second.num_edges() > first.num_edges() == 0


def test_a_block_pickles_with_features_not_yet_taken():
    graph = plain(star(2000), 2001)
    graph.ndata["x"] = torch.rand(2001, 600)
    ((inputs, _, (block,)),) = ours.DataLoader(graph, [0], ours.NeighborSampler([1900]))
    copied = pickle.loads(pickle.dumps(block))
    assert torch.equal(copied.srcdata["x"], graph.ndata["x"][inputs])


@pytest.mark.parametrize("narrow", [False, True])
def test_features_taken_on_use_outlast_later_batches(narrow):
    graph = plain(star(2000), 2001)
    graph.ndata["x"] = table = torch.rand(2001, 3, 400)[:, :2]
    loader = ours.DataLoader(
        graph.int() if narrow else graph, [0] * 4, ours.NeighborSampler([1900])
    )
    kept = [(inputs, blocks[0].srcdata["x"]) for inputs, _, blocks in loader]
    del loader
    assert all(torch.equal(rows, table[inputs]) for inputs, rows in kept)


def test_loaders_can_be_copied_and_let_their_graph_go():
    graph = plain()
    loader = ours.DataLoader(graph, SEEDS, full()(ours), batch_size=25)
    (want,), (got,) = loader, pickle.loads(pickle.dumps(loader))
    assert summary(got[2][0], ordered=True) == summary(want[2][0], ordered=True)
    alive = weakref.ref(graph)
    del graph, loader
    gc.collect()
    assert alive() is None


def test_repeated_seeds_each_get_their_edges():
    sampler = ours.MultiLayerFullNeighborSampler(1)
    ((_, outputs, (block,)),) = ours.DataLoader(plain(A, 8), [0, 0, 3], sampler, batch_size=3)
    assert outputs.tolist() == [0, 0, 3]
    assert block.in_degrees().tolist() == [2, 2, 1]


@pytest.mark.parametrize("make, seeds", [(plain, SEEDS), (typed, TYPED_SEEDS)])
def test_blocks_come_in_the_form_that_message_passing_reads(make, seeds):
    for _, _, blocks in ours.DataLoader(make(), seeds, full()(ours), batch_size=5):
        for block in blocks:
            assert block.formats()["created"] == ["csc"]
            for etype in block.canonical_etypes:
                one = block[etype]
                ids, weights = one.srcdata[dgl.NID].double(), one.edata[dgl.EID].double()
                got = dgl.ops.u_mul_e_sum(one, ids, weights)
                assert one.formats()["created"] == ["csc"]
                src, dst = (end.long() for end in one.edges())
                assert torch.equal(got, torch.zeros_like(got).index_add(0, dst, ids[src] * weights))
