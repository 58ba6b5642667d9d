"""Edge prediction beside DGL's."""

from collections import Counter

import dgl
import pytest
import torch
from dgl_data import assert_same_epoch, ours, plain, theirs, typed
from peer_graphs import BUYS, LIKES, REV, assert_same_distribution, cora, draw, random_edges

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity")

EDGES = torch.randperm(100, generator=torch.Generator().manual_seed(0))[:23]


def predicting(layers=2, **options):
    return lambda module: module.as_edge_prediction_sampler(
        module.MultiLayerFullNeighborSampler(layers), **options
    )


def both_ways():
    edges = random_edges(40, 40, 100)
    return plain(torch.cat([edges, edges.flip(0)], 1))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prefetch_labels": ["w"]},
        {"exclude": "self"},
        {"exclude": "reverse_id", "reverse_eids": (torch.arange(200) + 100) % 200},
        {"exclude": lambda ids: torch.cat([ids + 1, ids[:2] + 100])},
        {"exclude": torch.arange(0, 200, 3)},
    ],
)
def test_plain_batches_are_dgls(options):
    # With "self", DGL sorts the pair graph's edge ids but not its edges.
    edges = EDGES.sort().values if isinstance(options.get("exclude"), str) else EDGES
    assert_same_epoch(both_ways(), edges, predicting(**options), batch_size=6)


def test_samplers_show_their_settings_and_modules_only_their_names():
    assert repr(predicting(1, negative_sampler=ours.negative_sampler.Uniform(2))(ours)) == (
        "EdgePredictionSampler(sampler=MultiLayerFullNeighborSampler(fanouts=[-1], prob=None, "
        "replace=False), negative_sampler=PerSourceUniform(k=2))"
    )
    for module in (ours, ours.negative_sampler):
        assert {name for name in vars(module) if name[0] != "_"} == set(module.__all__)


def test_the_ids_of_the_pairs_match_their_ends():
    graph, sampler = both_ways(), predicting(exclude="self")(ours)
    ((_, pairs, _),) = ours.DataLoader(graph, EDGES, sampler, batch_size=23)
    assert torch.equal(pairs.edata[dgl.EID], EDGES)
    assert torch.equal(torch.tensor(pairs_of(pairs)).T, torch.stack(graph.find_edges(EDGES)))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"exclude": "self"},
        {"exclude": "reverse_types", "reverse_etypes": {"buys": "rev_buys", "rev_buys": "buys"}},
        {"exclude": lambda ids: {REV: torch.arange(len(ids) * 20)}},
    ],
)
def test_typed_batches_are_dgls(options):
    indices = {REV: draw(70, 4).unique(), BUYS: torch.arange(9), LIKES: torch.arange(5)}
    assert_same_epoch(typed(), indices, predicting(**options), batch_size=5)


def test_cora_with_narrow_ids_gives_dgls_batches():
    graph, sampler = plain(cora()[0], 2708).int(), predicting(exclude="self")
    assert_same_epoch(graph, torch.arange(600).int(), sampler, batch_size=256)


def test_a_function_draws_the_negatives():
    def shifted(graph, ids):
        src, dst = graph.find_edges(ids)
        return src.repeat_interleave(2), torch.cat([dst + 20, dst + 1])

    graph = both_ways()
    sampler = predicting(negative_sampler=shifted, exclude="self")
    loaders = (m.DataLoader(graph, EDGES, sampler(m), batch_size=6) for m in (ours, theirs))
    for got, want in zip(*loaders, strict=True):
        for own, other in zip(got[1:3], want[1:3], strict=True):
            assert torch.equal(own.ndata[dgl.NID], other.ndata[dgl.NID])
            assert torch.equal(torch.stack(own.edges()), torch.stack(other.edges()))
            assert (set(own.ndata), set(own.edata)) == (set(other.ndata), set(other.edata))
        assert torch.equal(*(b[3][0].edata[dgl.EID].sort().values for b in (got, want)))


def pairs_of(graph, etype=None):
    etype = graph.to_canonical_etype(etype)
    ends = zip(etype[::2], graph.edges(etype=etype), strict=True)
    return list(zip(*(graph.nodes[t].data[dgl.NID][end].tolist() for t, end in ends), strict=True))


def test_uniform_negatives_are_dgls_without_the_true_edges():
    graph = plain(torch.tensor([[0, 1, 2, 3], [1, 2, 3, 0]]), 5)

    def negatives(module):
        torch.manual_seed(0)
        sampler = predicting(negative_sampler=module.negative_sampler.Uniform(900))(module)
        ((_, pairs, others, blocks),) = module.DataLoader(
            graph, torch.arange(4), sampler, batch_size=4
        )
        assert torch.equal(others.ndata[dgl.NID], blocks[-1].dstdata[dgl.NID])
        assert [src for src, _ in pairs_of(others)] == sorted([0, 1, 2, 3] * 900)
        return set(pairs_of(pairs)), Counter(pairs_of(others))

    (true, got), (_, want) = negatives(ours), negatives(theirs)
    assert not true & set(got) and true < set(want)
    assert_same_distribution(got, Counter({k: n for k, n in want.items() if k not in true}))


@pytest.mark.parametrize("library", [ours, theirs])
def test_typed_negatives_can_be_scored(library):
    graph, negatives = typed(), library.negative_sampler.Uniform(2)
    sampler = predicting(negative_sampler=negatives)(ours)
    ((_, pairs, others, blocks),) = ours.DataLoader(
        graph, {"buys": range(7)}, sampler, batch_size=7
    )
    assert [u for u, _ in pairs_of(others, BUYS)[::2]] == [u for u, _ in pairs_of(pairs, BUYS)]
    others.ndata["h"] = blocks[-1].dstdata["x"]
    others.apply_edges(dgl.function.u_dot_v("h", "h", "score"), etype=BUYS)
    src, dst = torch.tensor(pairs_of(others, BUYS)).T
    want = (graph.nodes["u"].data["x"][src] * graph.nodes["i"].data["x"][dst]).sum(1)
    assert torch.allclose(others.edges[BUYS].data["score"].flatten(), want)


def test_a_seed_without_a_possible_negative_gives_a_batch():
    graph = dgl.heterograph({BUYS: ([0, 0, 1, 2], [0, 1, 0, 1])})
    for module in (ours, theirs):
        sampler = predicting(1, negative_sampler=module.negative_sampler.Uniform(1))(module)
        ((_, pairs, others, _),) = module.DataLoader(graph, torch.arange(4), sampler, batch_size=4)
        assert pairs.num_edges() == 4
        assert [src for src, _ in pairs_of(others)] == [0, 0, 1, 2]


def test_a_type_with_every_edge_gets_no_global_negatives():
    graph = dgl.heterograph({BUYS: ([0, 0, 1, 1], [0, 1, 0, 1]), REV: ([0, 1], [0, 0])})
    sampler = predicting(1, negative_sampler=ours.negative_sampler.GlobalUniform(50))(ours)
    ((_, _, others, _),) = ours.DataLoader(graph, {BUYS: [3], REV: [1]}, sampler, batch_size=2)
    assert (pairs_of(others, BUYS), sorted(pairs_of(others, REV))) == ([], [(0, 1), (1, 1)])
