"""Saving and opening: round trips, pickling, paging, and the fixture of each format version."""

import json
import multiprocessing
import pickle
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import graphloader as gl
import numpy as np
import pytest
import torch
from files_support import pairs, random_edges, same_bytes

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
DTYPES = "bool uint8 int16 int64 float16 bfloat16 float32 float64 complex128 float8_e4m3fn"


def make_graph(num_nodes=50, num_edges=400):
    graph = gl.Graph.from_edges(*random_edges(1, num_nodes, num_edges), num_nodes=num_nodes)
    rng = np.random.default_rng(2)
    graph.ndata["x"] = rng.random((num_nodes, 25), np.float32)
    graph.ndata["y"] = rng.integers(9, size=num_nodes)
    graph.edata["w"] = rng.random(num_edges, np.float32)
    return graph


def batches(graph, workers=0, epochs=1, **sampling):
    sampler = gl.NeighborSampler([4, 3], **sampling)
    seeds = torch.arange(min(graph.num_nodes, 600))
    loader = gl.DataLoader(graph, seeds, sampler, batch_size=32, seed=3, num_workers=workers)
    return [
        [
            part.numpy().tobytes()
            for part in (b.n_id, b.edge_index, b.e_id, *b.ndata.values(), *b.edata.values())
        ]
        for _ in range(epochs)
        for b in loader
    ]


def test_tables_of_any_dtype_and_shape_come_back(tmp_path):
    graph = gl.Graph.from_edges([0, 2, 1], [2, 0, 0])
    values = torch.arange(24.0).reshape(3, 4, 2)
    tables = {name: values.to(getattr(torch, name)) for name in DTYPES.split()}
    tables |= {"empty": values[:, :0], "strided": values.transpose(1, 2), "column": values[:, 1, 1]}
    for name, table in tables.items():
        graph.ndata[name] = gl.borrow(table)
    graph.save(tmp_path)
    opened = gl.open(tmp_path, verify=True)
    assert [end.tolist() for end in opened.edges()] == [[0, 2, 1], [2, 0, 0]]
    assert opened.node_ids is None
    assert list(opened.ndata) == list(tables)
    assert all(same_bytes(opened.ndata[name], table) for name, table in tables.items())


def test_a_typed_graph_comes_back_and_its_names_never_become_paths(tmp_path):
    names = ["../../out", "/tmp/x\0", "é\n", ""]
    keys = [(names[0], names[1], names[2]), (names[3], "none", names[0])]
    graph = gl.Graph.from_edges({keys[0]: ([1, 0], [2, 0]), keys[1]: ([], [])})
    graph.ndata[names[0]][names[0]] = [5, 6]
    graph.edata[keys[0]][names[1]] = [7, 8]
    graph.node_ids = {names[0]: ["a", ""], names[2]: [9, -8, 7]}
    graph.save(tmp_path / "a" / "b")
    assert {path.parent for path in tmp_path.rglob("*.*")} == {tmp_path / "a" / "b"}
    opened = gl.open(tmp_path / "a" / "b")
    assert (opened.num_nodes, opened.num_edges) == (graph.num_nodes, graph.num_edges)
    assert [end.tolist() for end in opened.edges(keys[0])] == [[1, 0], [2, 0]]
    assert opened.ndata[names[0]][names[0]].tolist() == [5, 6]
    assert opened.edata[keys[0]][names[1]].tolist() == [7, 8]
    assert opened.node_ids[names[0]].tolist() == ["a", ""]
    assert opened.node_ids[names[2]].tolist() == [9, -8, 7]


@pytest.mark.parametrize("ids", [[1, 2], [0.5] * 50, [1, "a"] * 25])
def test_bad_node_ids_are_refused_before_anything_is_written(tmp_path, ids):
    graph = make_graph()
    graph.node_ids = ids
    with pytest.raises((ValueError, TypeError), match="node_ids"):
        graph.save(tmp_path / "store")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("cache_bytes", [None, 0, 20_000, 1 << 30])
@pytest.mark.parametrize("sampling", [{}, {"weight": "w"}, {"blocks": True, "replace": True}])
def test_a_store_gives_the_batches_of_memory(tmp_path, cache_bytes, sampling):
    graph = make_graph(3000, 30_000)
    graph.save(tmp_path)
    opened = gl.open(tmp_path, cache_bytes=cache_bytes)
    assert batches(opened, 2, 3, **sampling) == batches(graph, 0, 3, **sampling)


@pytest.mark.parametrize("cache_bytes", [None, 1 << 20])
def test_a_write_reaches_batches_and_pickles_but_not_the_files(tmp_path, cache_bytes):
    make_graph().save(tmp_path)
    graph = gl.open(tmp_path, cache_bytes=cache_bytes)
    loader = gl.DataLoader(graph, [0, 1], gl.NeighborSampler([2]))
    assert next(iter(loader)).ndata["x"][0, 0] < 1
    graph.ndata["x"][0] = 7
    assert next(iter(loader)).ndata["x"][0, 0] == 7
    gl.scatter_rows(graph.ndata["x"], [1], 8.0)
    assert loader.sample([1]).ndata["x"][0, 0] == 8
    assert pickle.loads(pickle.dumps(graph)).ndata["x"][:2, 0].tolist() == [7, 8]
    assert gl.open(tmp_path, verify=True).ndata["x"].max() < 1


def resident_bytes(folder):
    total, inside = 0, False
    for line in Path("/proc/self/smaps").read_text().splitlines():
        if not line.split()[0].endswith(":"):
            inside = str(folder) in line
        elif inside and line.startswith("Rss:"):
            total += int(line.split()[1]) << 10
    return total


def test_opening_touches_no_array(tmp_path):
    graph = make_graph(20_000, 100_000)
    graph.node_ids = [f"n{i}" for i in range(20_000)]
    graph.save(tmp_path)
    opened = gl.open(tmp_path)
    assert (opened.num_edges, opened.ndata["x"].shape) == (100_000, (20_000, 25))
    assert resident_bytes(tmp_path) == 0
    opened.ndata["x"].sum()
    assert resident_bytes(tmp_path) >= 20_000 * 100


def test_a_graph_pickles_by_path_with_what_was_added(tmp_path):
    graph = make_graph(3000, 30_000)
    graph.node_ids = torch.arange(3000) * 2
    graph.save(tmp_path)
    opened = gl.open(tmp_path)
    opened.ndata["x"].sum()
    again = pickle.loads(pickle.dumps(opened))
    assert len(pickle.dumps(again)) < 3000
    assert torch.equal(again.node_ids, graph.node_ids)
    for each in (graph, again):
        each.ndata["z"] = torch.arange(3000)
        del each.ndata["y"]
    assert batches(pickle.loads(pickle.dumps(again))) == batches(graph)


@pytest.mark.slow
def test_another_process_opens_the_same_files(tmp_path):
    graph = make_graph()
    graph.save(tmp_path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        src, _ = pool.submit(gl.Graph.edges, gl.open(tmp_path)).result()
    assert torch.equal(src, graph.edges()[0])


def test_an_open_graph_outlives_a_save_over_its_store(tmp_path):
    graph = make_graph()
    graph.save(tmp_path)
    opened = gl.open(tmp_path)
    pickled = pickle.dumps(opened)
    opened.save(tmp_path)
    assert batches(opened) == batches(gl.open(tmp_path)) == batches(graph)
    with pytest.raises(ValueError, match="saved again"):
        pickle.loads(pickled)


def test_the_documented_format_is_enough_to_read_a_store(tmp_path):
    graph = make_graph()
    graph.save(tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())

    def load(array):
        assert zlib.crc32((tmp_path / array["file"]).read_bytes()) == array["crc32"]
        return np.fromfile(tmp_path / array["file"], array["dtype"]).reshape(array["shape"])

    (edges,) = manifest["edges"]
    src, dst = random_edges(1)
    order = np.argsort(dst, kind="stable")
    assert np.array_equal(load(edges["edge_ids"]), order)
    assert np.array_equal(load(edges["indices"]), src[order])
    assert np.array_equal(np.diff(load(edges["indptr"])), np.bincount(dst, minlength=50))
    assert np.array_equal(load(manifest["nodes"][0]["tables"][0]["values"]), graph.ndata["x"])


def test_stores_of_version_1_still_open():
    plain = gl.open(FIXTURES / "store-v1" / "plain", verify=True)
    assert pairs(plain) == [(10, 30), (30, 20), (20, 30)]
    assert plain.ndata["x"].dtype == torch.bfloat16
    assert plain.ndata["x"].tolist() == [[0, 1], [2, 3], [4, 5]]
    assert plain.edata["weight"].tolist() == [0.5, 1.5, 2.5]

    typed, key = gl.open(FIXTURES / "store-v1" / "typed", verify=True), ("user", "rates", "film")
    assert typed.node_ids["user"].tolist() == [3, 7]
    assert typed.node_ids["film"].tolist() == ["007", "Amélie"]
    assert [end.tolist() for end in typed.edges(key)] == [[1, 0, 1], [0, 1, 1]]
    verdicts = typed.categories["edata", key, "verdict"][typed.edata[key]["verdict"]]
    assert verdicts.tolist() == ["good", "bad", "good"]
