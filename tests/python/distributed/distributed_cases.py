"""Graphs, seeds and samplers that must give the same batches on any number of ranks."""

import graphloader as gl
import torch
from core_support import plain, random_edges

BUYS, BOUGHT, CITES, EMPTY = (
    ("u", "buys", "i"),
    ("i", "rev_buys", "u"),
    ("i", "cites", "i"),
    ("z", "none", "i"),
)


def _fill(nodes, edges, node_count, edge_count, generator):
    def below(limit, count):
        return torch.randint(limit, (count,), generator=generator)

    if nodes is not None:
        nodes["x"] = torch.rand(node_count, 5, generator=generator)
        nodes["flag"] = below(2, node_count).bool()
        nodes["born"] = below(1 << 40, node_count)
        nodes["hollow"] = torch.empty(node_count, 0)
    if edges is not None:
        edges["w"] = below(4, edge_count) * torch.rand(edge_count, generator=generator)
        edges["mask"] = below(2, edge_count).bool()
        edges["t"] = below(50, edge_count) / 4
        edges["pair"] = torch.rand(edge_count, 2, generator=generator).bfloat16()


def make_graph(kind):
    generator = torch.Generator().manual_seed(5)
    if kind == "typed":
        u, i = random_edges(1, 40, 500)
        edges = {BUYS: (u % 17, i), BOUGHT: (i, u % 17), CITES: random_edges(2, 40, 200)}
        graph = gl.Graph.from_edges(edges | {EMPTY: ([], [])}, num_nodes={"u": 17, "i": 40, "z": 1})
        for name, count in graph.num_nodes.items():
            _fill(graph.ndata[name], None, count, 0, generator)
        for name, count in graph.num_edges.items():
            _fill(None, graph.edata[name], 0, count, generator)
        return graph
    src, dst = random_edges(0, 120, 1500)
    if kind == "sorted":  # Such a graph stores no edge ids. It has a hub, and isolated nodes.
        dst = torch.where(dst < 15, 7, dst).sort().values
    if kind == "dense":  # Only node 5 lacks an edge into each node, so negatives are rare.
        src, dst = torch.cartesian_prod(torch.arange(24), torch.arange(24)).T
        src, dst = src[(src != 5) | (dst > 1)], dst[(src != 5) | (dst > 1)]
    graph = gl.Graph.from_edges(src, dst, 24 if kind == "dense" else 125)
    _fill(graph.ndata, graph.edata, graph.num_nodes, graph.num_edges, generator)
    return graph


def _links(kind, count=37, **options):
    return gl.Links([end[:count] for end in make_graph(kind).edges()], **options)


def _typed_links(**options):
    return gl.Links({BUYS: [end[:30] for end in make_graph("typed").edges(BUYS)]}, **options)


def _sampler(fanouts=(4, 3), **options):
    return gl.NeighborSampler(fanouts, **options)


class SpacedSampler(gl.NeighborSampler):
    """That of docs/adding-a-sampler.md."""

    _RULE = "spaced"


SEEDS = [*range(0, 125, 3), 7, 7]
TYPED = {"u": range(17), "i": [3, 2, 1, 0, 0]}
BARE = {"node_features": [], "edge_features": []}

#: By name: the graph's kind, the seeds, the sampler and the loader's options.
CASES = {
    "uniform": lambda: ("plain", SEEDS, _sampler(), {}),
    "stored in order": lambda: ("sorted", SEEDS, _sampler([100, 2]), {}),
    "no tables": lambda: ("sorted", SEEDS, _sampler(), BARE),
    "no hops": lambda: ("plain", SEEDS, _sampler([]), {}),
    "nothing at all": lambda: ("plain", SEEDS, _sampler([]), BARE),
    "one seed": lambda: ("plain", [9], _sampler(), {}),
    "no seeds": lambda: ("plain", [], _sampler(), {}),
    "blocks": lambda: ("plain", SEEDS, _sampler([-1, 0, 2], blocks=True), {}),
    "disjoint": lambda: ("plain", SEEDS, _sampler(disjoint=True, replace=True), {}),
    "labor": lambda: ("plain", SEEDS, _sampler(labor=True), {}),
    "spaced": lambda: ("plain", SEEDS, SpacedSampler([4, 3], node_time="born"), {}),
    "weighted": lambda: ("plain", SEEDS, _sampler(weight="w"), {}),
    "masked": lambda: ("sorted", SEEDS, _sampler(weight="mask"), {}),
    "node times": lambda: ("plain", SEEDS, _sampler(node_time="born"), {}),
    "edge times": lambda: (
        "sorted",
        gl.Nodes(SEEDS, time=torch.arange(len(SEEDS)) / 3),
        _sampler(edge_time="t", window=6, most_recent=True, weight="w"),
        {},
    ),
    "typed": lambda: ("typed", TYPED, _sampler(blocks=True), {}),
    "typed fanouts": lambda: (
        "typed",
        TYPED,
        _sampler({BUYS: [2, 0], BOUGHT: [3, 1], CITES: [0, -1], EMPTY: [1, 1]}, node_time="born"),
        {"node_features": {"i": ["x"]}, "edge_features": {CITES: ["pair"]}},
    ),
    "links": lambda: ("plain", _links("plain", negatives=2.5, exclude="both"), _sampler(), {}),
    "links by id": lambda: (
        "plain",
        _links(
            "plain",
            exclude=torch.arange(74).view(2, 37),
            label=torch.rand(37, generator=torch.Generator()),
        ),
        _sampler([-1]),
        {},
    ),
    "links by stored id": lambda: (
        "sorted",
        _links("sorted", 300, exclude=torch.arange(300), negatives=1, strict=False),
        _sampler([-1]),
        {"batch_size": 64},
    ),
    "triplets in time": lambda: (
        "plain",
        _links("plain", negatives=2, triplets=True, time=torch.arange(5, 42) << 35),
        _sampler(node_time="born"),
        {},
    ),
    "given negatives": lambda: (
        "plain",
        _links("plain", negatives=[range(n, n + n % 4) for n in range(37)]),
        _sampler(disjoint=True),
        {},
    ),
    "shared negatives": lambda: (
        "plain",
        _links("plain", negatives=1, shared=9, in_batch=True, strict=False, time=[1 << 39] * 37),
        _sampler(node_time="born"),
        {},
    ),
    "rare negatives": lambda: ("dense", _links("dense", 9, negatives=1), _sampler([2]), {}),
    "typed links": lambda: ("typed", _typed_links(negatives=1, exclude="both"), _sampler(), {}),
}


def case_loader(name, folder=None, **more):
    """On the case's own graph, or on the store or partition in `folder`."""
    kind, seeds, sampler, options = CASES[name]()
    graph = make_graph(kind) if folder is None else gl.open(folder)
    options = {"batch_size": 7, "shuffle": True, "seed": 11} | options | more
    return gl.DataLoader(graph, seeds, sampler, **options)


def two_epochs(name, folder=None, options=None):
    loader = case_loader(name, folder, **(options or {}))
    epochs = [[exact(batch) for batch in loader] for _ in range(2)]
    assert [len(loader)] * 2 == list(map(len, epochs))
    return epochs


def exact(batch):
    """With the shapes, which lists lose when they are empty."""
    shapes = repr(batch).replace(", is_padding=True", "")
    return plain(batch) | {"shapes": shapes}


def partition_of(kind, size, folder, assignment=None):
    gl.partition(make_graph(kind), folder / f"{kind}-{size}", size, assignment=assignment)
    return folder / f"{kind}-{size}"
