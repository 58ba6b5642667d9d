import random
from collections import Counter

import graphloader as gl
import numpy as np
import pytest
import torch
from sampling_oracle import A, World, assert_distributed_as, graph_of, reverse_type

WRITES, WRITTEN = ("author", "writes", "paper"), ("paper", "by", "author")
# A triangle with a tail, in both directions; a parallel edge; and a dead end at node 4.
KITE = [(0, 1), (1, 0), (1, 2), (2, 1), (0, 2), (2, 0), (2, 3), (3, 2), (0, 1), (1, 4)]
WEIGHTS = [1.0, 2.0, 3.0, 0.0, 2.0, 1.0, 4.0, 1.0, 0.5, 1.0]


def walks(graph, seeds, length, **options):
    sampler = gl.WalkSampler(length, **options)
    return gl.DataLoader(graph, seeds, sampler, batch_size=10**6, seed=0)[0].walks


def count(rows):
    return Counter(map(tuple, rows.tolist()))


def library():
    return gl.Graph.from_edges({WRITES: ([0, 0, 1], [0, 1, 1]), WRITTEN: ([0, 1, 1], [0, 0, 1])})


def walk_probabilities(start, length, weights, p, q):
    chances = {(start,): 1.0}
    for _ in range(length):
        longer = Counter()
        for walk, chance in chances.items():
            masses = Counter()
            for (u, v), weight in zip(KITE, weights, strict=True):
                if u == walk[-1] and len(walk) == 1:
                    masses[v] += weight
                elif u == walk[-1]:
                    masses[v] += weight / (
                        p if v == walk[-2] else 1 if (walk[-2], v) in KITE else q
                    )
            masses = +masses or {-1: 1}
            for v, mass in masses.items():
                longer[(*walk, v)] += chance * mass / sum(masses.values())
        chances = longer
    return chances


def test_walks_follow_out_edges_and_pad_dead_ends():
    assert walks(graph_of(A, 8), [5, 4, 7], 2).tolist() == [[5, 3, 1], [4, 2, 0], [7, -1, -1]]
    assert walks(graph_of(A, 8), [5], 0).tolist() == [[5]]


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (3, 0.5), (1e6, 2e-3), (200, 1e-6)])
@pytest.mark.parametrize("weights", [None, WEIGHTS, [weight > 0 for weight in WEIGHTS]])
def test_walks_have_node2vecs_exact_odds(weights, p, q):
    graph = graph_of(KITE, w=weights or [1.0] * 10)
    found = walks(graph, [0] * 20_000, 3, weight=weights and "w", p=p, q=q)
    chances = walk_probabilities(0, 3, graph.edata["w"].double().tolist(), p, q)
    assert_distributed_as(count(found), chances)


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_step_from_a_hub_is_unbiased(weight):
    degree = 43_691
    graph = gl.Graph.from_edges([0] * degree, range(degree))
    graph.edata["w"] = weights = np.linspace(1, 3 if weight else 1, degree)
    counts = Counter((walks(graph, [0] * 40_000, 1, weight=weight)[:, 1] // 1000).tolist())
    assert_distributed_as(counts, dict(enumerate(np.bincount(np.arange(degree) // 1000, weights))))


def test_a_metapath_repeats_and_has_exact_odds():
    found = walks(library(), {"author": [1] * 5000}, 3, metapath=[WRITES, WRITTEN])
    assert_distributed_as(count(found), {(1, 1, 1, 1): 2, (1, 1, 0, 0): 1, (1, 1, 0, 1): 1})


@pytest.mark.parametrize("number", range(30))
def test_each_step_is_an_allowed_edge_of_its_type(number):
    rng = random.Random(number)
    world = World.draw(rng)
    for name, pairs in world.edges.items():
        world.weights[name] = torch.tensor(rng.choices([0.0, 1.0, 2.0], k=len(pairs)))
    first = rng.choice(list(world.edges))
    path, starts = [first, reverse_type(first)], list(range(world.counts[first[0]]))
    found = walks(world.graph(), {first[0]: starts}, 5, metapath=path, weight="w")
    assert found[:, 0].tolist() == starts
    for walk in found.tolist():
        for step, name in enumerate((path * 3)[:5]):
            edges = zip(world.edges[name], world.weights[name].tolist(), strict=True)
            assert walk[step + 1] in ([v for (u, v), w in edges if w and u == walk[step]] or [-1])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"length": -1}, ValueError, "length is -1"),
        ({"p": 0}, ValueError, "p is 0"),
        ({"q": float("nan")}, ValueError, "q is nan"),
        ({"q": "high"}, TypeError, "q is 'high'"),
        ({"metapath": None}, ValueError, "metapath is None"),
        ({"metapath": 3}, TypeError, "metapath is a int"),
        ({"metapath": []}, ValueError, "metapath is empty"),
        ({"metapath": [WRITES]}, ValueError, "make the steps meet"),
        ({"metapath": ["writes"]}, ValueError, "metapath names the edge type 'writes'"),
        ({"metapath": [WRITTEN, WRITES]}, ValueError, "another type than the metapath starts"),
        ({"p": 2}, ValueError, "leave them at 1"),
    ],
)
def test_bad_input_is_named(options, error, message):
    with pytest.raises(error, match=message):
        walks(library(), {"author": [0]}, **{"length": 2, "metapath": [WRITES, WRITTEN]} | options)
