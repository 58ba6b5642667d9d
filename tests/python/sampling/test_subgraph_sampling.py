"""ShaDow, Cluster-GCN and GraphSAINT. test_option_combinations has ShaDow's oracle."""

import random
from collections import Counter, defaultdict
from itertools import combinations, permutations

import graphloader as gl
import pytest
from sampling_oracle import A, assert_distributed_as, global_pairs, graph_of, sample

INDUCE = gl.NeighborSampler([], subgraph="induced")
OUT, IN = Counter(u for u, _ in A), Counter(v for _, v in A)


def assert_induced(batch, pairs):
    nodes = set(batch.n_id.tolist())
    assert len(nodes) == len(batch.n_id)
    assert sorted(batch.e_id.tolist()) == [e for e, pair in enumerate(pairs) if set(pair) <= nodes]
    assert global_pairs(batch, batch.edge_index) == [pairs[e] for e in batch.e_id]


def random_pairs(number):
    rng = random.Random(number)
    return [(rng.randrange(30), rng.randrange(30)) for _ in range(120)]


def test_shadow_induces_each_seeds_own_subgraph():
    batch = sample(graph_of(A, 8), [0, 3], [-1], disjoint=True, subgraph="induced")
    assert batch.n_id.tolist() == [0, 3, 2, 1, 5]
    assert batch.batch.tolist() == [0, 1, 0, 0, 1]
    # Edge 2 joins nodes 3 and 1, which are in different subgraphs.
    assert batch.e_id.tolist() == [0, 1, 5, 6, 4]


def test_shadow_subgraphs_have_the_odds_of_their_picks():
    pairs = [(1, 0), (2, 0), (3, 0), (1, 2), (3, 2)]
    batch = sample(graph_of(pairs), [0] * 5000, [2], disjoint=True, subgraph="induced")
    trees = defaultdict(set)
    for root, edge in zip(batch.batch[batch.edge_index[1]], batch.e_id.tolist(), strict=True):
        trees[int(root)].add(edge)
    counts = Counter(tuple(sorted(edges)) for edges in trees.values())
    assert_distributed_as(counts, {(0, 1, 3): 1, (0, 2): 1, (1, 2, 4): 1})


def test_clusters_by_hand():
    seeds = gl.Clusters([1, 0, 1, 0, 2, 2, 2, 0])
    first, second = gl.DataLoader(graph_of(A, 8), seeds, INDUCE, batch_size=2)
    assert (first.input_id.tolist(), first.n_id.tolist()) == ([0, 1], [1, 3, 7, 0, 2])
    assert sorted(first.e_id.tolist()) == [0, 1, 2, 4, 6]
    assert (second.n_id.tolist(), second.e_id.tolist()) == ([4, 5, 6], [])


def test_typed_clusters_hold_each_types_members():
    name = "u", "buys", "i"
    graph = gl.Graph.from_edges({name: ([0, 1, 1], [0, 0, 2])})
    seeds = gl.Clusters({"u": [1, 0], "i": [0, 1, 0]})
    batch = gl.DataLoader(graph, seeds, INDUCE, batch_size=1)[0]
    assert (batch.n_id["u"].tolist(), batch.n_id["i"].tolist()) == ([1], [0, 2])
    assert batch.e_id[name].tolist() == [1, 2]


@pytest.mark.parametrize("number", range(5))
def test_an_epoch_of_clusters_induces_each_node_once(number):
    pairs, partition = random_pairs(number), random.Random(number).choices(range(9), k=30)
    seeds, seen = gl.Clusters(partition), []
    for batch in gl.DataLoader(graph_of(pairs, 30), seeds, INDUCE, batch_size=4, shuffle=True):
        assert_induced(batch, pairs)
        assert {partition[node] for node in batch.n_id} <= set(batch.input_id.tolist())
        seen += batch.n_id.tolist()
    assert sorted(seen) == list(range(30))


def test_clusters_are_grouped_evenly():
    seeds = gl.Clusters(range(5))
    loader = gl.DataLoader(graph_of([], 5), seeds, INDUCE, batch_size=2, shuffle=True, seed=0)
    counts = Counter(tuple(sorted(loader[epoch, 0].n_id.tolist())) for epoch in range(1000))
    assert_distributed_as(counts, dict.fromkeys(combinations(range(5), 2), 1))


def test_metis_separates_two_cliques():
    pytest.importorskip("pymetis")
    cliques = [list(range(0, 12, 2)), list(range(1, 12, 2))]
    graph = graph_of([(0, 1), (3, 3), *(pair for c in cliques for pair in permutations(c, 2))])
    loader = gl.DataLoader(graph, gl.Clusters.from_metis(graph, 2), INDUCE, batch_size=1)
    assert sorted(batch.n_id.tolist() for batch in loader) == cliques


def one_draw(mode):
    """The exact chance of each node set of one draw from A, walks having two steps."""
    if mode == "node":
        draws = [((u,), degree) for u, degree in OUT.items()]
    elif mode == "edge":
        draws = [((u, v), 1 / OUT[u] + 1 / IN[v]) for u, v in A]
    else:
        draws = [((u,), 1) for u in range(8)]
        for _ in range(2):
            draws = [
                ((*walk, v), mass / max(OUT[walk[-1]], 1))
                for walk, mass in draws
                for v in [v for u, v in A if u == walk[-1]] or walk[-1:]
            ]
    chances = Counter()
    for nodes, mass in draws:
        chances[tuple(sorted(set(nodes)))] += mass / sum(mass for _, mass in draws)
    return chances


@pytest.mark.parametrize("mode", ["node", "edge", "walk"])
def test_saint_draws_have_the_stated_odds(mode):
    loader = gl.DataLoader(graph_of(A, 8), gl.Saint(mode, steps=3000), INDUCE, batch_size=1, seed=0)
    assert_distributed_as(Counter(tuple(batch.n_id.tolist()) for batch in loader), one_draw(mode))


@pytest.mark.parametrize(("mode", "nodes"), [("node", [2]), ("edge", [0, 2])])
def test_saint_on_one_edge_by_hand(mode, nodes):
    loader = gl.DataLoader(graph_of([(2, 0)]), gl.Saint(mode, steps=2), INDUCE, batch_size=9)
    assert [batch.n_id.tolist() for batch in loader] == [nodes, nodes]


@pytest.mark.parametrize(("mode", "most"), [("node", 5), ("edge", 10), ("walk", 20)])
def test_saint_batches_are_induced_subgraphs(mode, most):
    pairs, seeds = random_pairs(0), gl.Saint(mode, steps=20, length=3)
    batches = list(gl.DataLoader(graph_of(pairs, 30), seeds, INDUCE, batch_size=5, seed=0))
    assert len(batches) == 20
    assert most / 2 < max(len(batch.n_id) for batch in batches) <= most
    for batch in batches:
        assert_induced(batch, pairs)


@pytest.mark.parametrize("mode", ["edge", "walk"])
def test_saint_norms_invert_the_exact_chances(mode):
    def chance(*nodes):
        return sum(p for drawn, p in one_draw(mode).items() if set(nodes) <= set(drawn))

    seeds = gl.Saint(mode, steps=60, coverage=8000)
    for batch in gl.DataLoader(graph_of(A, 8), seeds, INDUCE, batch_size=1, seed=0):
        nodes = [1 / (8 * chance(node)) for node in batch.n_id.tolist()]
        edges = [chance(A[edge][1]) / chance(*A[edge]) for edge in batch.e_id]
        assert batch.ndata["node_norm"].tolist() == pytest.approx(nodes, rel=0.08)
        assert batch.edata["edge_norm"].tolist() == pytest.approx(edges, rel=0.08)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: gl.Clusters([0, 1]), ValueError, "partition has 2 entries"),
        (lambda: gl.Clusters([-1] * 8), IndexError, "partition.*-1"),
        (lambda: gl.Clusters([10**9] * 8), IndexError, "use ids from 0 to 1048575"),
        (lambda: gl.Clusters([0.5] * 8), TypeError, "partition has dtype"),
        (lambda: gl.Saint("path", steps=1), ValueError, "mode is 'path'"),
        (lambda: gl.Saint("walk", steps=-1), ValueError, "steps is -1"),
        (lambda: gl.Saint("walk", steps=1, length=-1), ValueError, "length is -1"),
        (lambda: gl.Saint("walk", steps=1, coverage=-1), ValueError, "coverage is -1"),
    ],
)
def test_bad_input_is_named(make, error, message):
    with pytest.raises(error, match=message):
        gl.DataLoader(graph_of(A, 8), make(), INDUCE)


def test_saint_needs_a_plain_graph_with_edges():
    typed = gl.Graph.from_edges({("u", "buys", "i"): ([0], [0])})
    for graph, message in ((typed, "without node or edge types"), (graph_of([], 3), "has none")):
        with pytest.raises(ValueError, match=message):
            gl.DataLoader(graph, gl.Saint("node", steps=1), INDUCE)
