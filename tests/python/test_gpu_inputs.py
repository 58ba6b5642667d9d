"""What a GPU makes besides batches: negatives, excluded edges, indexes and a graph's rows."""

import itertools

import graphloader as gl
import pytest
import torch
from core_support import plain, random_edges
from graphloader import _core
from graphloader._graph import edges

NODES, EDGES = 300, 20_000


def skewed_graph():
    """It has parallel edges, and rows many warps long."""
    torch.manual_seed(0)
    src, dst = random_edges(0, NODES, EDGES)
    graph = gl.Graph.from_edges(src, dst**2 // NODES, NODES)
    graph.ndata["t"], graph.edata["t"] = torch.rand(NODES) / 2, torch.randint(2**40, (EDGES,))
    return graph


def batches(graph, seeds, sampler, device):
    loader = gl.DataLoader(graph, seeds, sampler, batch_size=50, seed=0, device=device)
    return plain([loader[0], loader[1]])


@pytest.mark.gpu
@pytest.mark.parametrize("exclude", [None, "both", torch.arange(100)], ids=["none", "both", "ids"])
@pytest.mark.parametrize("options", [{}, {"direction": "out"}, {"node_time": "t"}], ids=str)
def test_negatives_and_exclusions_equal_the_cpus(options, exclude, gpu):
    graph = skewed_graph()
    sampler = gl.NeighborSampler([4, 2], **options)
    for triplets, strict, sort, weighted in itertools.product([False, True], repeat=4):
        links = gl.Links(
            [ids[:100] for ids in graph.edges()],
            time=torch.rand(100) + 0.1 if "node_time" in options else None,
            negatives=2,
            triplets=triplets,
            dst_weight=torch.rand(NODES).round(decimals=1) if weighted else None,
            strict=strict,
            exclude=exclude,
            sort=sort,
        )
        assert batches(graph, links, sampler, gpu) == batches(graph, links, sampler, "cpu")


@pytest.mark.gpu
def test_a_rare_negative_is_found_and_a_missing_one_reported(gpu):
    every = torch.cartesian_prod(torch.arange(100), torch.arange(100)).T
    links, sampler = gl.Links(every[:, :100], negatives=0.1), gl.NeighborSampler([2])
    graph = gl.Graph.from_edges(*every[:, :-1])
    assert batches(graph, links, sampler, gpu) == batches(graph, links, sampler, "cpu")
    with pytest.raises(ValueError, match="there is no negative"):
        batches(gl.Graph.from_edges(*every), links, sampler, gpu)


@pytest.mark.gpu
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(torch.bool, 1), (torch.float32, 1e-40), (torch.float64, 1e-310), (torch.float64, 1e308)],
)
def test_indexes_give_the_cpus_picks(dtype, scale, timed, gpu):
    graph = skewed_graph()
    weights = (torch.rand(EDGES, dtype=torch.float64) - 0.2).relu() * scale
    graph.edata["w"] = weights.to(dtype)
    sampler = gl.NeighborSampler([5, 5], weight="w", edge_time="t" if timed else None)
    seeds = gl.Nodes(range(100), time=graph.edata["t"][:100] if timed else None)
    on_gpu = batches(graph, seeds, sampler, gpu)  # First, or it would be sent the CPU's indexes.
    assert on_gpu == batches(graph, seeds, sampler, "cpu")


def stored(graph):
    rows = map(graph._native.in_edges, range(len(graph._schema.edges)))
    return [[bytes(a) for a in (csr.indptr, csr.indices, csr.edge_ids) if a] for csr in rows]


@pytest.mark.filterwarnings("error")
def test_edges_are_sorted_where_they_lie(device, monkeypatch):
    src, dst = random_edges(1, NODES, EDGES)
    lists = {
        ("a", "any", "b"): (src, dst.int()),
        ("b", "sorted", "a"): (src[::2], dst.sort().values[::2]),
        ("a", "none", "a"): (src[:0], dst[:0]),
    }
    expected = gl.Graph.from_edges(lists)
    if device == "cpu":  # It takes a GPU's way to the core.
        work = _core.Context(_core.Device(), 0, None)
        monkeypatch.setattr(edges, "_gpu_context", lambda _: work)
    graph = gl.Graph.from_edges({key: [i.to(device) for i in pair] for key, pair in lists.items()})
    assert stored(graph) == stored(expected)
    assert graph.num_nodes == expected.num_nodes
    with pytest.raises(IndexError, match=r"dst\[1\] is 5, but there are 3 nodes"):
        gl.Graph.from_edges(*torch.tensor([[0, 1], [2, 5]], device=device), 3)
