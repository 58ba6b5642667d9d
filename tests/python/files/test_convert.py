"""Conversion to a store in parts, against NumPy's stable sort."""

import json

import graphloader as gl
import numpy as np
import pytest
from files_support import pairs, write
from graphloader._io.files import csc, lines


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 700)
    monkeypatch.setattr(csc, "RUN_EDGES", 150)
    monkeypatch.setattr(csc, "BUCKET_EDGES", 60)


def stored(folder, name):
    array = json.loads((folder / "manifest.json").read_text())["edges"][0][name]
    return array and np.fromfile(folder / array["file"], array["dtype"])


SPELLINGS = {
    "dense": lambda ids: ids,
    "gaps": lambda ids: ids * 37 - 500,
    "scattered": lambda ids: ids * 10**13,
    "long text": lambda ids: np.char.add("https://example.org/é/", ids.astype(str)),
    "text": lambda ids: np.char.add("n", ids.astype(str)),
}


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("seed", range(3))
def test_a_converted_store_is_the_stable_sort_of_its_file(tmp_path, seed, spelling, undirected):
    rng = np.random.default_rng(seed)
    # Skewed, so that some rows outgrow a bucket and a count's low byte.
    rows = SPELLINGS[spelling]((rng.random((1500, 2)) ** 5 * 200).astype(np.int64))
    text = "".join(f"{a},{b},{i}\n" for i, (a, b) in enumerate(rows))
    path, store = write(tmp_path, "src,dst,row\n" + text), tmp_path / "store"
    gl.read_edges(path, store=store, undirected=undirected)
    graph = gl.open(store, verify=True)

    origin = np.arange(len(rows))
    if undirected:
        mirrored = rows[:, 0] != rows[:, 1]
        rows, origin = np.concatenate([rows, rows[mirrored, ::-1]]), np.r_[origin, origin[mirrored]]
    ids, numbers = np.unique(rows.ravel(), return_inverse=True)
    src, dst = numbers.reshape(-1, 2).T
    order = np.argsort(dst, kind="stable")
    assert graph.node_ids.tolist() == ids.tolist()
    assert np.array_equal(stored(store, "edge_ids"), order)
    assert np.array_equal(stored(store, "indices"), src[order])
    assert np.array_equal(
        stored(store, "indptr"), np.searchsorted(dst[order], np.arange(len(ids) + 1))
    )
    assert np.array_equal(graph.edata["row"], origin)
    assert pairs(graph) == pairs(gl.read_edges(path, undirected=undirected))


def test_buckets_that_span_many_nodes(tmp_path, monkeypatch):
    src, dst = np.random.default_rng(0).integers(300_000, size=(2, 2000))
    dst[:900] = 70_001
    monkeypatch.setattr(csc, "BUCKET_EDGES", 800)
    gl.read_edges({"src": src, "dst": dst}, ids="index", store=tmp_path)
    assert np.array_equal(stored(tmp_path, "edge_ids"), np.argsort(dst, kind="stable"))


def test_edges_sorted_by_destination_need_no_edge_ids(tmp_path):
    edges = [(i % 7, i // 3) for i in range(900)]
    path = write(tmp_path, "".join(f"{a} {b}\n" for a, b in edges))
    assert pairs(gl.read_edges(path, store=tmp_path / "store")) == edges
    assert stored(tmp_path / "store", "edge_ids") is None


def test_a_column_that_turns_fractional_late_is_all_floats(tmp_path):
    path = write(tmp_path, "1 2 3\n" * 500 + "2 1 0.5\n")
    graph = gl.read_edges(path, store=tmp_path / "store")
    assert graph.edata["column_2"].tolist() == [3] * 500 + [0.5]


def test_a_failed_conversion_leaves_nothing(tmp_path):
    path = write(tmp_path, "1 2\n" * 500 + "3\n")
    with pytest.raises(ValueError, match="line 501"):
        gl.read_edges(path, store=tmp_path / "store")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("seed", range(3))
def test_text_ids_are_told_apart_and_sorted_by_every_byte(seed):
    """Ids that are prefixes of each other, end in NULs, or agree for more than a word."""
    rng = np.random.default_rng(seed)
    stems = ["", "a" * 6, "a" * 7, "a" * 8, "é" * 7, "https://example.org/"]
    ids = [
        stems[stem] + "".join("\0ab€"[letter] for letter in rng.integers(4, size=size))
        for stem, size in zip(rng.integers(6, size=6000), rng.integers(1, 8, 6000), strict=True)
    ]
    graph = gl.read_edges({"src": ids[:3000], "dst": ids[3000:]})
    names = graph.node_ids.tolist()
    assert names == sorted(set(ids), key=str.encode)
    assert [names[node] for end in graph.edges() for node in end.tolist()] == ids
