"""DGL's own samplers and those that users write, in our loader beside DGL's."""

import inspect
import pickle
import warnings
from collections import namedtuple
from pathlib import Path

import dgl
import graphloader as gl
import pytest
import torch
from dgl.sampling.utils import EidExcluder
from dgl_data import assert_same_epoch, clusters_file, listed, ours, plain, summary, theirs, typed
from graphloader._base.notices import say_runs_in_python
from peer_graphs import BUYS, LIKES, REV, ZI, A, draw

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity", "error:.*runs in Python")

SEEDS = torch.randperm(60, generator=torch.Generator().manual_seed(0))[:25]
TYPED_SEEDS = {"i": torch.arange(9), "u": torch.tensor([7, 3, 5])}
PREFETCH = {"prefetch_node_feats": ["x"], "prefetch_labels": ["y"], "prefetch_edge_feats": ["w"]}
either = pytest.mark.parametrize("library", [ours, theirs], ids=["ours", "theirs"])


@pytest.fixture(autouse=True)
def nothing_was_said():
    say_runs_in_python.cache_clear()


def plainly(item):
    if isinstance(item, dgl.DGLGraph):
        return summary(item, ordered=True)
    if isinstance(item, list | tuple):
        return list(map(plainly, item))
    return listed(item)


def assert_runs_in_python(part, graph, indices, make_sampler, **options):
    """With DGL's random numbers, it gives DGL's very batches."""

    def epoch(module):
        dgl.seed(0)
        loader = module.DataLoader(graph, indices, make_sampler(module), **options)
        batches = iter(loader)
        torch.manual_seed(0)
        return len(loader), list(map(plainly, batches))

    with pytest.warns(UserWarning, match=f"{part}.* runs in Python") as said:
        got = epoch(ours)
        assert epoch(ours) == got
    assert len(said) == 1
    assert got == epoch(theirs) and got[0] > 1


def test_the_manual_lists_every_public_loader_and_sampler():
    page = (Path(__file__).parents[2] / "docs" / "from-dgl.md").read_text()
    table = page.partition("## Loaders and samplers")[2].partition("\n## ")[0]
    names = [
        name
        for module in (theirs, theirs.negative_sampler)
        for name, value in vars(module).items()
        if inspect.isclass(value) and value.__module__.startswith("dgl.dataloading")
    ]
    # The rest is the plumbing of DGL's own loader.
    names = [n for n in names if not n.startswith("_") and not n.endswith(("Dataset", "Wrapper"))]
    assert len(names) > 15
    assert [name for name in names if f"`{name}`" not in table] == []


class Configured(theirs.NeighborSampler):
    def __init__(self):
        super().__init__([-1, -1], **PREFETCH)


@pytest.mark.parametrize(
    ("make", "indices", "sampler"),
    [
        (plain, SEEDS, theirs.MultiLayerNeighborSampler([-1, 0, 100], **PREFETCH)),
        (plain, SEEDS, theirs.MultiLayerFullNeighborSampler(2, mask="keep")),
        (plain, SEEDS, theirs.LaborSampler([-1, -1])),
        (plain, SEEDS, Configured()),
        (plain, SEEDS.sort().values, theirs.as_edge_prediction_sampler(Configured(), "self")),
        (plain, SEEDS, ours.as_edge_prediction_sampler(Configured())),
        (typed, TYPED_SEEDS, theirs.NeighborSampler([{"buys": -1, REV: 0, LIKES: -1, ZI: 1}])),
    ],
)
def test_dgls_own_samplers_run_natively(make, indices, sampler):
    graph = make()
    if make is plain:
        graph.edata["keep"] = draw(2, 200).bool()
    assert_same_epoch(graph, indices, lambda _: sampler, batch_size=7)


def test_a_change_to_dgls_sampler_is_seen_at_the_next_epoch():
    sampler = theirs.NeighborSampler([1])
    loader = ours.DataLoader(gl.Graph.from_dgl(plain(A, 8)), [0], sampler)
    for fanout in (1, 2):
        sampler.fanouts = [fanout]
        assert next(iter(loader))[2][0].num_edges() == fanout
    sampler.sample_blocks = print
    with pytest.raises(ValueError, match="sample_blocks needs Python; make a new loader"):
        iter(loader)


def test_dgls_uniform_is_native_and_may_give_true_edges():
    negatives = theirs.negative_sampler.Uniform(200)
    sampler = theirs.as_edge_prediction_sampler(Configured(), negative_sampler=negatives)
    ((_, _, drawn, _),) = ours.DataLoader(plain(A, 8), [0], sampler)
    src, dst = (set(drawn.ndata[dgl.NID][end].tolist()) for end in drawn.edges())
    assert (src, dst) == ({2}, set(range(8)))


class Strongest(ours.BlockSampler):
    """Its blocks have no features but those that it marks."""

    def sample_blocks(self, g, seed_nodes, exclude_eids=None):
        frontier = dgl.sampling.select_topk(g, 2, "w", seed_nodes, copy_ndata=False)
        if exclude_eids is not None:
            frontier = EidExcluder(exclude_eids)(frontier)
        block = dgl.to_block(frontier, seed_nodes)
        block.edata[dgl.EID] = frontier.edata[dgl.EID]
        return block.srcdata[dgl.NID], seed_nodes, [block]


def test_a_users_block_sampler_gets_what_it_prefetches():
    assert_runs_in_python(
        "Strongest", plain(), SEEDS, lambda _: Strongest(**PREFETCH), batch_size=7
    )
    by_type = {"prefetch_node_feats": {"u": ["x"]}, "prefetch_edge_feats": {BUYS: ["w"]}}

    class Typed(theirs.BlockSampler):
        def sample_blocks(self, g, seed_nodes, exclude_eids=None):
            return theirs.NeighborSampler([2]).sample_blocks(g, seed_nodes)

    options = {"batch_size": 5, "drop_last": True}
    assert_runs_in_python("Typed", typed(), TYPED_SEEDS, lambda _: Typed(**by_type), **options)


@either
def test_a_users_sampler_serves_edge_prediction(library):
    def make(module):
        module = library if module is ours else theirs
        negatives = module.negative_sampler.Uniform(2)
        return module.as_edge_prediction_sampler(
            Strongest(**PREFETCH), "self", negative_sampler=negatives, prefetch_labels=["w"]
        )

    assert_runs_in_python("Strongest", plain(), SEEDS, make, batch_size=7)


@pytest.mark.parametrize(
    ("name", "method", "arguments"),
    [
        ("NeighborSampler", "sample_blocks", ([2, 3],)),
        ("MultiLayerFullNeighborSampler", "sample", (1,)),
        ("LaborSampler", "sample_blocks", ([2],)),
        ("ShaDowKHopSampler", "sample", ([2],)),
        ("SAINTSampler", "sample", ("walk", (3, 2))),
    ],
)
def test_a_subclass_builds_on_its_base(name, method, arguments):
    def make(module):
        base = getattr(module, name)

        def on_fewer(self, g, seeds, **options):
            return getattr(base, method)(self, g, seeds[:3], **options)

        return type("Fewer", (base,), {method: on_fewer})(*arguments)

    assert_runs_in_python(f"Fewer.{method}", plain(), SEEDS, make, batch_size=7)


@pytest.mark.parametrize(
    ("part", "members", "assigned"),
    [
        ("sampler or prob", {}, {"sampler": lambda g: torch.arange(3)}),
        ("sampler or prob", {}, {"prob": (torch.arange(60) < 4).float()}),
        ("Own.sample", {"sample": lambda self, g, _: g.subgraph(self.sampler(g)[:2])}, {}),
        (
            "Own.node_sampler",
            {"node_sampler": lambda self, g: super(type(self), self).node_sampler(g)[:2]},
            {},
        ),
    ],
)
def test_saint_may_be_given_other_draws(part, members, assigned):
    def make(module):
        sampler = type("Own", (module.SAINTSampler,), members)("node", 9)
        vars(sampler).update(assigned)
        return sampler

    assert_runs_in_python(part, plain(), torch.arange(3), make)


def test_a_subclass_builds_on_the_clusters(tmp_path):
    graph = plain()

    def make(module):
        class WithFirst(module.ClusterGCNSampler):
            def sample(self, g, partition_ids):
                return super().sample(g, torch.cat([partition_ids, torch.tensor([0])]))

        return WithFirst(graph, 4, clusters_file(tmp_path, [15] * 4), prefetch_ndata=["x"])

    assert_runs_in_python("WithFirst.sample", graph, torch.arange(1, 4), make)


@either
@pytest.mark.parametrize(
    "options",
    [
        {"importance_sampling": -1},
        {"layer_dependency": True},
        {"batch_dependency": 3},
        {"prob": "w"},
    ],
    ids=str,
)
def test_labors_other_options_run_dgls_code(library, options):
    def make(module):
        return (library if module is ours else theirs).LaborSampler([2, 2], **options)

    assert_runs_in_python(f"with {next(iter(options))}", plain(), SEEDS, make, batch_size=7)


@either
def test_ids_are_checked_before_dgls_code_gets_them(library):
    warnings.filterwarnings("ignore", ".*runs in Python")
    graph, labor = plain().int(), library.LaborSampler([2], importance_sampling=1)
    for sampler, count in ((labor, 60), (library.as_edge_prediction_sampler(labor), 200)):
        assert len(list(ours.DataLoader(graph, [0, count - 1], sampler))) == 2
        with pytest.raises(IndexError, match=f"indices holds {count}"):
            ours.DataLoader(graph, [0, count], sampler)


def test_indices_and_results_are_whatever_the_sampler_likes():
    Result = namedtuple("Result", "rows more")

    class Timed:
        def sample(self, g, rows):
            return Result(rows, {"extra": dgl.LazyFeature("extra", rows[:, 0]), "note": "text"})

    rows, extra = torch.tensor([[3, 10**12], [1, -5], [0, 7]]), torch.rand(4, 2)
    with pytest.warns(UserWarning, match="Timed.sample runs in Python"):
        loader = ours.DataLoader(plain().int(), rows, Timed(), batch_size=2)
    with pytest.raises(ValueError, match="attach_data"):
        next(iter(loader))
    loader.attach_data("extra", extra)
    for got, want in zip(loader, rows.split(2), strict=True):
        assert torch.equal(got.rows, want) and got.more["note"] == "text"
        assert torch.equal(got.more["extra"], extra[want[:, 0]])


def test_spot_target_and_other_negatives_are_called():
    graph = plain()

    def spotting(module):
        exclude = module.SpotTarget(graph, "self", degree_threshold=3)
        return module.as_edge_prediction_sampler(Configured(), exclude=exclude)

    with pytest.warns(UserWarning, match="exclude=SpotTarget runs in Python"):
        assert_same_epoch(graph, SEEDS, spotting, batch_size=7)

    class Loops(ours.negative_sampler.Uniform):
        def _generate(self, g, eids, canonical_etype):
            return (super()._generate(g, eids, canonical_etype)[0],) * 2

    for negatives, loops in ((Loops(2), True), (theirs.negative_sampler.GlobalUniform(2), False)):
        sampler = ours.as_edge_prediction_sampler(Configured(), negative_sampler=negatives)
        with pytest.warns(UserWarning, match=f"negative_sampler=.*{type(negatives).__name__}"):
            ((_, _, drawn, _),) = ours.DataLoader(graph, SEEDS, sampler, batch_size=25)
        assert torch.eq(*drawn.edges()).tolist() == [loops] * 50


def test_our_global_negatives_serve_dgls_loader():
    graph, negatives = plain(), ours.negative_sampler.GlobalUniform(2)
    sampler = ours.as_edge_prediction_sampler(ours.NeighborSampler([1]), negative_sampler=negatives)
    ((_, _, drawn, _),) = theirs.DataLoader(graph, SEEDS, sampler, batch_size=25)
    ends = [drawn.ndata[dgl.NID][end] for end in drawn.edges()]
    assert graph.has_edges_between(*ends).tolist() == [False] * 50


def test_small_graphs_go_through_dgls_loader():
    with pytest.warns(UserWarning, match="GraphDataLoader runs in Python"):
        from graphloader.dgl import GraphDataLoader
    assert GraphDataLoader is theirs.GraphDataLoader
    (batch,) = GraphDataLoader([plain(A, 8), plain()], batch_size=2)
    assert batch.batch_num_nodes().tolist() == [8, 60]
    with pytest.warns(UserWarning, match="GraphCollator runs in Python"):
        assert ours.GraphCollator is theirs.GraphCollator
    assert not hasattr(ours, "DistDataLoader")


def test_the_loaders_old_name_gives_dgls_batches():
    graph, sampler = plain(), theirs.MultiLayerFullNeighborSampler(1)
    got, want = (
        [
            summary(block, ordered=False)
            for *_, (block,) in kind(graph, SEEDS, sampler, batch_size=9)
        ]
        for kind in (ours.NodeDataLoader, theirs.DataLoader)
    )
    assert got == want


@pytest.mark.parametrize(
    "walker",
    [
        lambda g: dgl.sampling.PinSAGESampler(g, "i", "u", 2, 0.5, 5, 2),
        lambda g: dgl.sampling.RandomWalkNeighborSampler(g, 2, 0.5, 5, 2, [REV, BUYS]),
    ],
)
def test_the_samplers_of_walks_serve_inside_a_users(walker):
    class Walking(ours.Sampler):
        def sample(self, g, seeds):
            return walker(g)(seeds["i"]).edges()

    graph = typed().edge_type_subgraph([BUYS, REV])
    assert_runs_in_python(
        "Walking", graph, {"i": torch.arange(9)}, lambda _: Walking(), batch_size=5
    )


@pytest.mark.parametrize(
    "sampler",
    [Strongest(), ours.ShaDowKHopSampler([1, 1]), theirs.SAINTSampler("node", 5)],
    ids=lambda sampler: type(sampler).__name__,
)
def test_a_state_and_a_pickle_go_on_with_the_same_batches(sampler):
    def make():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ours.DataLoader(graph, SEEDS, sampler, batch_size=5, shuffle=True)

    graph = plain(torch.stack([draw(50, 200), draw(60, 200, seed=1)]))
    loader, resumed = make(), pickle.loads(pickle.dumps(make()))
    batches = iter(loader)
    first, state = plainly(next(batches)), loader.state_dict()
    rest, later = plainly(list(batches)), plainly(list(loader))
    resumed.load_state_dict(state)
    assert plainly(list(resumed)) == rest and len(rest) == 4
    assert plainly(list(resumed)) == later != [first, *rest]


@either
@pytest.mark.parametrize(("make", "seeds"), [(plain, SEEDS), (typed, TYPED_SEEDS)])
def test_out_edges_give_the_blocks_of_the_reversed_graph(library, make, seeds):
    graph = make()
    fanouts = [-1, {BUYS: -1, REV: -1, LIKES: 0, ZI: 1} if make is typed else -1]
    by_relation = [-1, {key[1]: k for key, k in fanouts[1].items()} if make is typed else -1]
    sampler = library.NeighborSampler(fanouts, "out", prefetch_edge_feats=["w"])
    reverse, their_sampler = (
        dgl.reverse(graph, copy_edata=True),
        theirs.NeighborSampler(by_relation),
    )
    for given in (graph, gl.Graph.from_dgl(graph)):
        got = ours.DataLoader(given, seeds, sampler, batch_size=5)
        want = theirs.DataLoader(reverse, seeds, their_sampler, batch_size=5)
        for own, other in zip(got, want, strict=True):
            assert listed(own[1]) == listed(other[1])
            for block, their_block in zip(own[2], other[2], strict=True):
                assert summary(block, ordered=False) == summary(their_block, ordered=False)


@pytest.mark.parametrize("negatives", [None, "Uniform", "GlobalUniform"])
def test_out_edges_leave_the_pairs_as_they_are(negatives):
    graph = typed()
    sampler = ours.as_edge_prediction_sampler(
        ours.MultiLayerFullNeighborSampler(1, edge_dir="out"),
        exclude="self",
        negative_sampler=negatives and getattr(ours.negative_sampler, negatives)(2),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ((_, *pairs, (block,)),) = ours.DataLoader(graph, {BUYS: range(9)}, sampler, batch_size=9)
    ends = [
        [part.nodes[t].data[dgl.NID][end] for t, end in zip("ui", part[BUYS].edges(), strict=True)]
        for part in pairs
    ]
    assert torch.equal(torch.stack(ends[0]), torch.stack(graph.find_edges(range(9), BUYS)))
    if negatives == "Uniform":
        assert torch.equal(ends[1][0], ends[0][0].repeat_interleave(2))
    if negatives == "GlobalUniform":
        assert len(ends[1][0]) and not graph.has_edges_between(*ends[1], etype=BUYS).any()
    leaving = graph.out_edges(block.dstnodes["u"].data[dgl.NID], "eid", BUYS)
    assert set(block.edges[BUYS[::-1]].data[dgl.EID].tolist()) == set(leaving.tolist()) - {
        *range(9)
    }


def test_negatives_of_out_edges_follow_the_epoch_and_so_resume():
    warnings.filterwarnings("ignore", ".*runs in Python")
    sampler = ours.as_edge_prediction_sampler(
        ours.NeighborSampler([1], "out"), negative_sampler=ours.negative_sampler.Uniform(2)
    )
    first, second = (ours.DataLoader(plain(), [7] * 9, sampler, batch_size=3) for _ in range(2))
    batches = iter(first)
    next(batches)
    second.load_state_dict(first.state_dict())
    rest, later = ([batch[0].tolist() for batch in epoch] for epoch in (batches, first))
    assert [batch[0].tolist() for batch in second] == rest
    assert len({tuple(ids) for ids in rest + later}) == 5
