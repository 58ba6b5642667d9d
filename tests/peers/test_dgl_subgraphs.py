"""ShaDow, GraphSAINT and Cluster-GCN beside DGL's."""

from collections import Counter

import dgl
import graphloader as gl
import pytest
import torch
from dgl_data import clusters_file, listed, ours, plain, summary, theirs, typed
from peer_graphs import BUYS, REV, A, assert_same_distribution, random_edges

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity", "error:.*runs in Python")

SEEDS = torch.randperm(60, generator=torch.Generator().manual_seed(0))[:25]
either = pytest.mark.parametrize("library", [ours, theirs], ids=["ours", "theirs"])


def assert_induced(graph, part):
    want = graph.subgraph(part.ndata[dgl.NID])
    assert summary(part, ordered=False) == summary(want, ordered=False)


@either
@pytest.mark.parametrize(
    ("make", "seeds", "options"),
    [
        (plain, SEEDS, {}),
        (plain, SEEDS, {"prefetch_node_feats": ["x"], "prefetch_edge_feats": ["w"]}),
        (lambda: plain().int(), SEEDS.int(), {}),
        (typed, {"i": torch.arange(9), "u": torch.tensor([7, 3])}, {}),
    ],
)
def test_shadow_gives_dgls_subgraphs(library, make, seeds, options):
    graph = make()
    got, want = (
        loading.DataLoader(graph, seeds, m.ShaDowKHopSampler([-1, -1], **options), batch_size=4)
        for loading, m in ((ours, library), (theirs, theirs))
    )
    for (inputs, outputs, part), (_, their_outputs, their_part) in zip(got, want, strict=True):
        assert listed(inputs) == listed(part.ndata[dgl.NID])
        assert listed(outputs) == listed(their_outputs)
        for name, ids in outputs.items() if isinstance(outputs, dict) else [("_N", outputs)]:
            assert torch.equal(part.nodes[name].data[dgl.NID][: len(ids)], ids)
        assert summary(part, ordered=False) == summary(their_part, ordered=False)


@pytest.mark.parametrize("options", [{}, {"prob": "w", "replace": True}])
def test_shadow_lets_its_seeds_pick_again_as_dgl_does(options):
    graph = plain(A, 8)
    graph.edata["w"] = torch.arange(1.0, 8)

    def sets(module):
        torch.manual_seed(0)
        dgl.seed(0)
        sampler = module.ShaDowKHopSampler([1, 1], **options)
        parts = [part for *_, part in module.DataLoader(graph, torch.zeros(300).long(), sampler)]
        assert_induced(graph, parts[0])
        return Counter(tuple(sorted(part.ndata[dgl.NID].tolist())) for part in parts)

    assert_same_distribution(sets(ours), sets(theirs))


@pytest.mark.parametrize(
    ("make", "edges", "options"),
    [
        (plain, torch.arange(11), {}),
        (plain, torch.arange(11), {"exclude": "self"}),
        (plain, torch.arange(11), {"exclude": torch.arange(0, 200, 3)}),
        (
            typed,
            {BUYS: torch.arange(9)},
            {"exclude": "reverse_types", "reverse_etypes": {BUYS: REV, REV: BUYS}},
        ),
    ],
)
def test_shadow_around_edges_lacks_those_excluded(make, edges, options):
    graph = make()

    def epoch(module):
        inner = module.ShaDowKHopSampler([-1])
        sampler = module.as_edge_prediction_sampler(inner, **options)
        return [
            (summary(pairs, ordered=True), summary(part, ordered=False))
            for _, pairs, part in module.DataLoader(graph, edges, sampler, batch_size=4)
        ]

    assert epoch(ours) == epoch(theirs)


@pytest.mark.parametrize(
    ("mode", "budget", "edges"),
    [("node", 1, A), ("node", 2, A[:, :6] % 4), ("edge", 2, A), ("walk", (1, 2), A)],
)
def test_saint_draws_as_dgl_does(mode, budget, edges):
    graph = plain(edges, 8 if edges is A else 4)

    def sets(loading, library):
        torch.manual_seed(0)
        dgl.seed(0)
        # DGL's sampler fails on its second batch of edges if it has a cache.
        sampler = library.SAINTSampler(mode, budget, cache=False, prefetch_ndata=["x"])
        parts = list(loading.DataLoader(graph, torch.arange(799), sampler, batch_size=2))
        assert len(parts) == 400
        for part in parts[:5]:
            assert_induced(graph, part)
        return Counter(tuple(part.ndata[dgl.NID].tolist()) for part in parts)

    got = sets(ours, ours)
    assert got == sets(ours, theirs)
    assert_same_distribution(got, sets(theirs, theirs))


@either
@pytest.mark.parametrize("clusters", [range(6), [5, 0, 3, 1, 4, 2], [4, 1, 2], [1, 2, 1, 0]])
def test_clusters_give_dgls_subgraphs(library, clusters, tmp_path):
    graph, cache = plain(), clusters_file(tmp_path, [9, 1, 20, 10, 5, 15])
    got, want = (
        loading.DataLoader(
            graph,
            torch.tensor(clusters),
            module.ClusterGCNSampler(graph, 6, cache, prefetch_ndata=["x"], prefetch_edata=["w"]),
            batch_size=2,
        )
        for loading, module in ((ours, library), (theirs, theirs))
    )
    assert len(got) == len(want)
    for own, other in zip(got, want, strict=True):
        assert summary(own, ordered=False) == summary(other, ordered=False)


def test_empty_clusters_are_dealt_too(tmp_path):
    graph, cache = plain(A, 8), clusters_file(tmp_path, [5, 3, 0])
    loader = ours.DataLoader(graph, range(3), ours.ClusterGCNSampler(graph, 3, cache))
    assert [part.num_nodes() for part in loader] == [5, 3, 0]


def test_a_layer_on_a_subgraph_sees_new_features_and_edges():
    graph, layer = plain(random_edges(), 60), dgl.nn.SAGEConv(3, 2, "mean")
    sampler = ours.ShaDowKHopSampler([-1], prefetch_node_feats=["x"])
    loader = ours.DataLoader(graph, SEEDS, sampler, batch_size=25, num_workers=1)
    for _ in range(2):
        ((_, outputs, part),) = loader
        want = layer(graph, graph.ndata["x"])[outputs]
        assert torch.allclose(layer(part, part.ndata["x"])[:25], want, atol=1e-5)
        graph.add_edges(SEEDS.flip(0), SEEDS)
        graph.ndata["x"] = torch.rand(60, 3)


@pytest.mark.parametrize("make", [plain, typed, lambda: plain().int().formats("csr")])
def test_from_dgl_copies_edges_and_features(make):
    graph = make()
    copied = gl.Graph.from_dgl(graph)
    assert copied.edge_types == (graph.canonical_etypes if make is typed else [])
    graph = graph.formats(["coo", "csr"])
    for etype in graph.canonical_etypes:
        edges = copied.edges(etype if make is typed else None)
        assert torch.equal(torch.stack(edges), torch.stack(graph.edges(etype=etype)).long())
        tables = copied.edata[etype] if make is typed else copied.edata
        assert listed(dict(tables)) == listed(dict(graph.edges[etype].data))
    for ntype in graph.ntypes:
        tables = copied.ndata[ntype] if make is typed else copied.ndata
        assert listed(dict(tables)) == listed(dict(graph.nodes[ntype].data))
        assert tables["x"].data_ptr() != graph.nodes[ntype].data["x"].data_ptr()
    with pytest.raises(TypeError, match="graph is a DGLBlock"):
        gl.Graph.from_dgl(dgl.to_block(plain()))
