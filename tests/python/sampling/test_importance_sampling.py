"""Neighbours by importance, against walks taken one by one, and against their exact odds."""

import itertools
import math
import pickle
import random
from collections import Counter
from functools import reduce

import graphloader as gl
import pytest
import torch
from core_support import plain, random_graph
from sampling_oracle import assert_distributed_as, graph_of

BUYS, SOLD = ("user", "buys", "item"), ("item", "rev_buys", "user")
PATHS = {"item": [SOLD, BUYS], "user": [BUYS, SOLD]}
# A triangle with a tail, in both directions; a parallel edge; and a dead end at node 4.
KITE = [(0, 1), (1, 0), (1, 2), (2, 1), (0, 2), (2, 0), (2, 3), (3, 2), (0, 1), (1, 4)]
WEIGHTS = [1.0, 2.0, 3.0, 0.0, 2.0, 1.0, 4.0, 1.0, 0.5, 1.0]


def sample(graph, seeds, fanouts, **options):
    sampler = gl.ImportanceSampler(fanouts, **options)
    return gl.DataLoader(graph, seeds, sampler, batch_size=10**6, seed=5)[0]


def shop(seed=0):
    rng = random.Random(seed)
    users, items = ([rng.randrange(count) for _ in range(70)] for count in (20, 30))
    counts = {"user": 20, "item": 30}
    return gl.Graph.from_edges({BUYS: (users, items), SOLD: (items, users)}, num_nodes=counts)


def key_of(key, *parts):
    def mix(bits, part):
        bits ^= (part + 1) * 0x9E3779B97F4A7C15 % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    return reduce(mix, parts, key)


def ranked(walks, source, top):
    """Each of `walks` lists its visits. A Counter keeps equals in the order that it met them."""
    visits = itertools.chain(*itertools.zip_longest(*walks))
    return Counter(node for node in visits if node not in (None, source)).most_common(top)


def walk_with(key, node, path, length, restart):
    visits, steps = [], itertools.count()
    while len(visits) < length:
        for edges, step in zip(path, steps, strict=False):
            if not (row := sorted(v for u, v in edges if u == node)):
                return visits
            node = row[key_of(key, 2 * step) * len(row) >> 64]
        visits.append(node)
        if key_of(key, 2 * step + 1) < restart * 2**64:
            break
    return visits


def by_brute_force(path, node_type, seeds, fanouts, walks, length, restart, blocks):
    """n_id, and the edges as (source, destination, visits), of batch 0 with the seed 5."""
    path = [list(zip(src.tolist(), dst.tolist(), strict=True)) for src, dst in path]
    nodes, expanded, edges = list(seeds), 0, []
    for hop, fanout in enumerate(fanouts):
        frontier, expanded = range(0 if blocks else expanded, len(nodes)), len(nodes)
        for place in frontier:
            source = nodes[place]
            keys = (key_of(0, 5, 0, 0, 3, hop, node_type, source, i) for i in range(walks))
            taken = [walk_with(key, source, path, length, restart) for key in keys]
            for node, visits in ranked(taken, source, None if fanout < 0 else fanout):
                nodes += [node] * (node not in nodes)
                edges.append([nodes.index(node), place, visits])
    return nodes, edges


def triples(edge_index, edata):
    totals = Counter()
    rows = torch.cat([edge_index, edata["visits"][None]]).T.tolist()
    for _, dst, visits in rows:
        totals[dst] += visits
    return rows, [visits / totals[dst] for _, dst, visits in rows]


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_batches_are_those_of_walks_taken_one_by_one(seed, blocks):
    rng = random.Random(seed)
    fanouts = [rng.choice([-1, 1, 2, 4]), rng.choice([0, 2, 3]), 2][: 1 + seed % 3]
    options = {"walks": rng.randint(3, 9), "length": rng.randint(1, 4), "restart": seed % 4 / 4}
    options["blocks"], seeds = blocks, [3, 7, 3, 11, 0]

    graph = random_graph(seed, nodes=30, edges=80)
    batch = sample(graph, seeds, fanouts, **options)
    nodes, edges = by_brute_force([graph.edges()], 0, seeds, fanouts, **options)
    assert edges and (batch.n_id.tolist(), triples(batch.edge_index, batch.edata)[0]) == (
        nodes,
        edges,
    )
    assert torch.equal(batch.ndata["x"], graph.ndata["x"][nodes]) and batch.e_id is None

    graph = shop(seed)
    batch = sample(graph, dict.fromkeys(PATHS, seeds), fanouts, metapath=PATHS, **options)
    assert list(batch.edge_index) == [(name, "importance", name) for name in graph.node_types]
    for number, (name, own) in enumerate(zip(graph.node_types, batch.edge_index, strict=True)):
        path = map(graph.edges, PATHS[name])
        found = batch.n_id[name].tolist(), triples(batch.edge_index[own], batch.edata[own])[0]
        assert found == by_brute_force(path, number, seeds, fanouts, **options)


def walk_odds(weights, length, restart):
    """The chance of each list of visits, from node 0 of the kite."""
    ended, going = Counter(), {(): 1.0}
    for _ in range(length):
        longer = Counter()
        for walk, chance in going.items():
            node = walk[-1] if walk else 0
            steps = [(v, w) for (u, v), w in zip(KITE, weights, strict=True) if u == node and w]
            ended[walk] += 0 if steps else chance
            for v, weight in steps:
                share = chance * weight / sum(w for _, w in steps)
                ended[(*walk, v)] += share * restart
                longer[(*walk, v)] += share * (1 - restart)
        going = longer
    return ended + going


@pytest.mark.parametrize("excluded", [None, 0, 6])
@pytest.mark.parametrize("weights", [None, WEIGHTS, [weight > 0 for weight in WEIGHTS]])
def test_rankings_have_their_exact_odds(weights, excluded):
    copies, masses = 8000, list(weights or [1.0] * 10)
    starts = 5 * torch.arange(copies)
    graph = gl.Graph.from_edges(*(torch.tensor(KITE) + starts[:, None, None]).flatten(0, 1).T)
    graph.edata["w"], seeds = masses * copies, starts
    if excluded is not None:
        seeds, masses[excluded] = gl.Links((starts, starts), exclude=2 * starts + excluded), 0
    batch = sample(graph, seeds, [2], walks=2, length=3, restart=0.3, weight=weights and "w")
    rankings = [() for _ in range(copies)]
    nodes = (batch.n_id % 5).tolist()
    for src, dst, visits in triples(batch.edge_index, batch.edata)[0]:
        rankings[dst] += ((nodes[src], visits),)

    odds = Counter()
    for (a, p), (b, q) in itertools.product(walk_odds(masses, 3, 0.3).items(), repeat=2):
        odds[tuple(ranked([a, b], 0, 2))] += p * q
    assert math.isclose(sum(odds.values()), 1)
    assert_distributed_as(Counter(rankings), odds)


def test_a_tie_goes_to_the_nearer_node():
    ring = graph_of([(0, 3), (3, 2), (2, 1), (1, 0)])
    batch = sample(ring, [0], [2], walks=5, length=4, restart=0)
    assert batch.n_id.tolist() == [0, 3, 2]
    assert plain(batch.edata) == {"visits": [5, 5], "weight": [0.5, 0.5]}


@pytest.mark.parametrize("blocks", [False, True])
def test_layers_have_the_weights_of_their_edges(blocks):
    graph, sampler = random_graph(), gl.ImportanceSampler([4, 3], walks=30, blocks=blocks)
    graph.edata["unused"] = torch.zeros(graph.num_edges)
    for batch in gl.DataLoader(graph, range(30), sampler, batch_size=10, seed=0):
        h = torch.ones(len(batch.n_id), 1)
        for layer in batch.layers:
            shares = triples(layer.edge_index, layer.edata)[1]
            assert layer.edata["weight"].tolist() == pytest.approx(shares)
            h = torch.nn.functional.embedding_bag(
                layer.indices,
                h,
                layer.indptr,
                mode="sum",
                per_sample_weights=layer.edata["weight"],
                include_last_offset=True,
            )
        assert h.flatten().tolist() == pytest.approx([1] * 10)
        assert (batch.blocks is not None) == blocks and set(batch.edata) == {"visits", "weight"}


def test_no_walk_crosses_an_excluded_link():
    users, items = [0, 0, 1, 1], [0, 1, 1, 2]
    graph = gl.Graph.from_edges({BUYS: (users, items), SOLD: (items, users)})

    def reached(exclude):
        links = gl.Links({BUYS: ([0], [1])}, exclude=exclude)
        batch = sample(graph, links, [-1], metapath=PATHS, blocks=True)
        assert batch.blocks[0].num_dst == {"user": 1, "item": 1}
        return {name: sorted(ids.tolist()) for name, ids in batch.n_id.items()}

    assert reached(None) == {"user": [0, 1], "item": [0, 1, 2]}
    assert reached("both") == {"user": [0], "item": [1, 2]}


def test_workers_pickles_and_distinct_change_nothing():
    def make(**options):
        sampler = gl.ImportanceSampler([3, 2], metapath=PATHS["item"], walks=9)
        return gl.DataLoader(shop(), {"item": range(30)}, sampler, batch_size=7, seed=1, **options)

    expected = plain(make())
    assert plain(make(num_workers=2, edge_ids=False)) == expected
    assert plain(pickle.loads(pickle.dumps(make()))) == expected
    assert plain(make(distinct=True)[0].edata) == expected[0]["edata"]
    make().load_state_dict(make().state_dict())


def test_seeds_without_a_metapath_get_a_warning_and_no_neighbours():
    with pytest.warns(UserWarning, match="no metapath starts from 'user'"):
        batch = sample(shop(), {"user": [1]}, [3], metapath=PATHS["item"])
    assert plain(batch.n_id) == {"user": [1], "item": []}
    assert plain(batch.layers[0].edge_index) == {("item", "importance", "item"): [[], []]}


@pytest.mark.parametrize(
    "options, message",
    [
        ({"walks": 0}, "walks is 0"),
        ({"walks": 2**20}, "walks is 1048576; use 1 to 524288"),
        ({"length": 1025}, "length is 1025"),
        ({"restart": 1}, "restart is 1"),
        ({"restart": math.nan}, "restart is nan"),
        ({}, "metapath is None"),
        ({"metapath": []}, "a list of edge types"),
        ({"metapath": SOLD}, "a list of edge types"),
        ({"metapath": [SOLD]}, "lead back to the first"),
        ({"metapath": [("item", "like", "item")]}, "names the edge type"),
        ({"metapath": {"item": PATHS["user"]}}, "start it from 'item'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sample(shop(), {"item": [0]}, [2], **options)


@pytest.mark.parametrize(
    "option, value", [("pad", True), ("aggregate", {"x": "mean"}), ("edge_features", ["w"])]
)
def test_what_needs_the_graphs_own_edges_is_refused(option, value):
    graph = random_graph()
    graph.edata["w"] = torch.ones(graph.num_edges)
    with pytest.raises(ValueError, match=f"{option} is for the graph's own edges"):
        gl.DataLoader(graph, [0], gl.ImportanceSampler([2]), **{option: value})


def test_an_end_of_links_without_a_metapath_gets_a_warning():
    buys, sold = ("user", "buys", "item"), ("item", "rev_buys", "user")
    graph = gl.Graph.from_edges({buys: ([0], [0]), sold: ([0], [0])})
    sampler = gl.ImportanceSampler([2], metapath=[sold, buys])
    with pytest.warns(UserWarning, match="no metapath starts from 'user'"):
        gl.DataLoader(graph, gl.Links({buys: ([0], [0])}), sampler)
