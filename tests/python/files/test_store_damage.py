"""Whatever a store holds, every sampler gives ids that exist, or an error. ASan runs this too."""

import contextlib
import json
import pickle
import re
from functools import partial

import graphloader as gl
import numpy as np
import pytest
import torch
from core_support import random_edges
from damaging import with_arrays_damaged, with_fields_damaged

NODES, EDGES = 12, 40
BUYS, CITES = ("u", "buys", "i"), ("i", "cites", "i")


def fill(ndata, edata):
    ndata["x"], ndata["born"] = torch.ones(NODES, 2), torch.arange(NODES)
    ndata["bag"] = gl.Ragged(torch.arange(2 * NODES), torch.arange(NODES + 1) * 2)
    edata["w"], edata["t"] = torch.ones(EDGES), torch.arange(EDGES)


def plain_graph():
    src, dst = random_edges(0, NODES, EDGES)
    graph = gl.Graph.from_edges(src, dst, NODES)
    fill(graph.ndata, graph.edata)
    graph.node_ids = [f"é{node}" for node in range(NODES)]
    graph.edata["kind"] = src % 2 == 0
    graph.categories["edata", "kind"] = ["odd", "even"]
    return graph


def typed_graph():
    """Nothing leads to `u` and it has no table, so nothing but `buys` can contradict its count."""
    src, dst = random_edges(1, NODES, EDGES)
    edges = {BUYS: (src, dst), CITES: (src, dst.sort().values)}
    graph = gl.Graph.from_edges(edges, num_nodes={"u": NODES, "i": NODES})
    graph.edata[BUYS]["w"] = graph.edata[CITES]["w"] = torch.ones(EDGES)
    graph.node_ids = {"i": torch.arange(NODES) * 3}
    return graph


def assert_ids(ids, counts):
    if isinstance(ids, dict):
        for name, some in ids.items():
            assert_ids(some, counts[name])
    elif ids is not None and ids.numel():
        assert 0 <= ids.min() <= ids.max() < counts


def load(seeds, sampler, graph, **options):
    options = {"batch_size": NODES, "seed": 0} | options
    batch = gl.DataLoader(graph, seeds, sampler, **options)[0]
    assert_ids(batch.n_id, graph.num_nodes)
    assert_ids(getattr(batch, "e_id", None), graph.num_edges)


def neighbors(seeds, **options):
    return partial(load, seeds, gl.NeighborSampler([2, -1], **options))


def list_edges(graph):
    ends = graph.edges()
    for key, (src, dst) in ends.items() if graph.edge_types else ():
        assert_ids({key[0]: src, key[2]: dst}, graph.num_nodes)
    if not graph.edge_types:
        assert_ids(torch.stack(ends), graph.num_nodes)


def read_text(graph):
    repr(graph), list(graph.categories["edata", "kind"]), graph.node_ids.tolist()
    with contextlib.suppress(KeyError):
        graph.ndata["bag"][torch.arange(NODES)].tolist()


def match_ids(graph):
    gl.join_nodes(graph, {"id": ["é1"], "y": [1]}, fill=0)
    graph.find_nodes(graph.node_ids)


ALL, ITEMS, PAIRS = range(NODES), {"i": range(NODES)}, ([0, 1, 2], [3, 4, 5])
INDUCED = gl.NeighborSampler([], subgraph="induced")
PLAIN_USES = [
    list_edges,
    read_text,
    match_ids,
    neighbors(ALL),
    neighbors(ALL, blocks=True, replace=True),
    neighbors(ALL, weight="w"),
    neighbors(ALL, labor=True),
    neighbors(ALL, direction="out"),
    neighbors(ALL, subgraph="bidirectional"),
    neighbors(ALL, subgraph="induced", disjoint=True),
    neighbors(ALL, node_time="born"),
    neighbors(gl.Nodes(ALL, time=[30] * NODES), edge_time="t", most_recent=True),
    neighbors(gl.Links(PAIRS, negatives=1, exclude="both")),
    neighbors(gl.Links(PAIRS, exclude=torch.arange(3))),
    partial(neighbors(ALL), aggregate={"x": "mean"}, node_features=["x"]),
    partial(neighbors(ALL), edge_ids=False, edge_features=[], num_workers=1),
    partial(load, ALL, gl.WalkSampler(3, p=0.5, q=2)),
    partial(
        load,
        gl.Nodes(ALL, time=[30] * NODES),
        gl.HistorySampler([2, 2], edge_time="t", direction="both"),
        node_features=["x"],
    ),
    partial(load, ALL, gl.ImportanceSampler([2, 2], walks=3)),
    lambda graph: (graph.neighbors(ALL), graph.in_degrees(), graph.has_edges(ALL, 0)),
    partial(load, gl.Clusters(torch.arange(NODES) % 2), INDUCED),
    *(partial(load, gl.Saint(mode, steps=1, coverage=1), INDUCED) for mode in ("node", "edge")),
    partial(load, gl.Saint("walk", steps=1, length=2), INDUCED),
    lambda graph: list_edges(pickle.loads(pickle.dumps(graph))),
]
TYPED_USES = [
    list_edges,
    neighbors(ITEMS),
    neighbors(ITEMS, weight="w", blocks=True),
    neighbors({"u": ALL}, direction="out"),
    neighbors(ITEMS, subgraph="induced", disjoint=True),
    neighbors(gl.Links({BUYS: PAIRS}, negatives=1)),
]
GRAPHS = {"plain": (plain_graph, PLAIN_USES), "typed": (typed_graph, TYPED_USES)}


def errors_of(store, uses, **options):
    try:
        graph = gl.open(store, **options)
    except ValueError as error:
        assert str(store) in str(error)
        return [error]
    errors = []
    for use in uses:
        try:
            use(graph)
        except (ValueError, TypeError, LookupError, AttributeError, MemoryError) as error:
            errors.append(error)
    return errors


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", GRAPHS)
def test_damage_to_any_array_is_harmless_or_names_the_store(tmp_path, kind):
    make, uses = GRAPHS[kind]
    make().save(tmp_path)
    assert errors_of(tmp_path, uses) == []
    noticed = set()
    for number, path in enumerate(with_arrays_damaged(tmp_path)):
        for error in errors_of(tmp_path, uses, cache_bytes=[None, 500][number % 2]):
            assert isinstance(error, ValueError), (path, error)
            if f"the store {tmp_path} is damaged" in str(error):
                noticed.add(path[-1])
            else:  # A user can save a weight of NaN, or the same id twice.
                assert path[-1] == "values" or "text_ids" in path, (path, error)
    assert noticed >= {"indptr", "indices", "edge_ids", *["offsets", "data"] * (kind == "plain")}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", GRAPHS)
def test_damage_to_any_field_of_the_manifest_is_harmless_or_names_the_store(tmp_path, kind):
    make, uses = GRAPHS[kind]
    make().save(tmp_path)
    refused = 0
    for path in with_fields_damaged(tmp_path):
        # A checksum or an id plays no part in sampling.
        for error in errors_of(tmp_path, uses[: 1 if path[-1] in ("crc32", "id") else None]):
            refused += str(tmp_path) in str(error)
            # The rest are sound stores of another graph, whose tables and types we then miss.
            assert str(tmp_path) in str(error) or not re.search(
                "indptr|indices|edge_ids", str(error)
            )
    assert refused > 200
    assert errors_of(tmp_path, uses, verify=True) == []


def test_a_repeated_edge_id_is_refused_at_the_first_use_and_never_copied(tmp_path):
    plain_graph().save(store := tmp_path / "store")
    array = json.loads((store / "manifest.json").read_text())["edges"][0]["edge_ids"]
    ids = np.fromfile(store / array["file"], array["dtype"])
    lost, ids[0] = ids[0], ids[0] ^ 1
    ids.tofile(store / array["file"])
    graph = gl.open(store)
    for use in (
        graph.edges,
        lambda: load(gl.Saint("edge", steps=1, coverage=1), INDUCED, graph),
        lambda: graph.save(tmp_path / "copy"),
        lambda: gl.partition(graph, tmp_path / "shards", 2),
    ):
        with pytest.raises(ValueError, match=f"the store {store} is damaged.*lacks {lost};"):
            use()


@pytest.mark.parametrize("content", [b"9" * 5000, b"[" * 10**5, b"\xff", b""])
def test_a_manifest_that_the_parser_refuses_names_the_store(tmp_path, content):
    (tmp_path / "manifest.json").write_bytes(content)
    with pytest.raises(ValueError, match=str(tmp_path)):
        gl.open(tmp_path)
