"""A batch is a pure function of its settings, in this release and in later ones."""

import hashlib
import itertools
from collections import Counter

import graphloader as gl
import pytest
import scipy.stats
import torch
from core_support import make_loader, plain


def digest(value):
    return hashlib.sha256(repr(plain(value)).encode()).hexdigest()[:16]


def arithmetic_graph():
    """Owes nothing to a library's random numbers."""
    edge = torch.arange(9000)
    graph = gl.Graph.from_edges(edge * edge % 211, edge * edge * edge % 97 * (edge % 3), 211)
    graph.edata["w"] = (edge % 5) / 4
    graph.edata["t"] = edge * 7 % 100
    return graph


def test_the_epoch_order_is_fixed_for_good():
    loader = make_loader(arithmetic_graph(), range(211), [], seed=2**63 + 5)
    assert digest([[batch.n_id for batch in loader] for _ in range(2)]) == "e98d078fb61b5645"


GOLDEN = {
    "cfbd71b16ce99545": (range(40), gl.NeighborSampler([5, 3])),
    "07b62ec0fe8d0217": (range(40), gl.NeighborSampler([70, 2], blocks=True)),
    "6d86d04233bc03e3": (range(40), gl.NeighborSampler([5, 3], replace=True, disjoint=True)),
    "53963b095c4cad2c": (range(40), gl.NeighborSampler([5, 3], weight="w")),
    "53e8733c1eacfaf6": (range(40), gl.NeighborSampler([5, 3], weight="w", labor=True)),
    "673e6bc2f2889b41": (
        gl.Nodes(range(40), time=range(40, 80)),
        gl.NeighborSampler([5], edge_time="t"),
    ),
    "e0a0b851b9068e7f": (gl.Links((range(40), range(40)), negatives=2), gl.NeighborSampler([2])),
    "53a187b80e78d0ed": (range(40), gl.WalkSampler(6, weight="w", p=2, q=0.5)),
    "c3c8df3907b32ab8": (gl.Saint("edge", steps=3), gl.NeighborSampler([], subgraph="induced")),
}


@pytest.mark.parametrize("expected", GOLDEN)
def test_picks_are_those_of_stream_version_1(expected, device):
    loader = gl.DataLoader(
        arithmetic_graph(), *GOLDEN[expected], batch_size=16, seed=3, device=device
    )
    assert gl.info()["stream_version"] == 1
    assert digest([(b.n_id, b.edge_index, b.e_id, b.walks) for b in loader]) == expected


def test_neighbours_by_importance_are_those_of_stream_version_1(device):
    sampler = gl.ImportanceSampler([5, 2], walks=20, weight="w")
    links = gl.Links(arithmetic_graph().edges(), exclude="both")
    batch = gl.DataLoader(arithmetic_graph(), links, sampler, batch_size=9, seed=3, device=device)[
        1
    ]
    assert digest([batch.n_id, batch.edge_index, batch.edata["visits"]]) == "4b98cd6c4b9a7729"


def test_uniform_histories_are_those_of_stream_version_1(device):
    sampler = gl.HistorySampler([70, 3], edge_time="t", most_recent=False, direction="both")
    seeds = gl.Nodes(range(40), time=range(40, 80))
    loader = gl.DataLoader(arithmetic_graph(), seeds, sampler, batch_size=16, seed=3, device=device)
    assert digest([hop.e_id for batch in loader for hop in batch.hops]) == "f6c6e74dd2168f25"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"negatives": 3, "historical": 0.5, "time": range(20, 50)}, "11fba9aa233d2909"),
        ({"negatives": 3, "appeared": True, "time": range(20, 50)}, "e677901bb86e6df6"),
        ({"shared": 7, "dst_weight": range(211)}, "29f419831df170cf"),
        ({"negatives": 3, "hard": gl.HardNegatives((1, 9), share=0.5)}, "f5e718b40befa0d4"),
    ],
)
def test_negatives_are_those_of_stream_version_1(options, expected, device):
    links = gl.Links((range(30), range(5, 35)), **options)
    sampler = gl.NeighborSampler([], edge_time="t" if "time" in options else None)
    loader = gl.DataLoader(arithmetic_graph(), links, sampler, batch_size=9, seed=3, device=device)
    assert digest([(b.n_id, b.edge_label_index, b.dst_shared_index) for b in loader]) == expected


def test_workers_and_random_access_change_nothing(device):
    expected = plain(make_loader())
    for workers, prefetch in ((0, None), (1, None), (2, None), (5, 1)):
        loader = make_loader(num_workers=workers, prefetch=prefetch, device=device)
        assert plain(loader) == expected
        assert plain([loader[i] for i in range(-len(loader), 0)]) == expected


def test_seed_none_follows_torch():
    def run(seed):
        torch.manual_seed(seed)
        return plain(make_loader(seed=None))

    assert run(1) == run(1) != run(2)


def test_every_order_is_equally_likely():
    loader = make_loader(seeds=range(4), fanouts=[], node_features=[])
    orders = Counter(tuple(loader[epoch, 0].n_id.tolist()) for epoch in range(2400))
    counts = [orders[order] for order in itertools.permutations(range(4))]
    assert scipy.stats.chisquare(counts).pvalue > 1e-4
