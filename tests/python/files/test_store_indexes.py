"""Indexes in a store give the batches of those in memory, and are never used stale or damaged."""

import json
import pickle
import warnings
import zlib
from pathlib import Path

import graphloader as gl
import numpy as np
import pytest
import torch
from damaging import rewrite, with_arrays_damaged, with_fields_damaged
from graphloader._cli import main
from graphloader._io.files import csc, indexes, reorder

FIXTURE = Path(__file__).resolve().parents[2] / "fixtures" / "store-v1-indexed"
NODES, EDGES = 40, 600
OPTIONS = [
    {"weight": "w"},
    {"weight": "count"},
    {"weight": "mask"},
    {"edge_time": "t"},
    {"edge_time": "far", "weight": "half"},
    {"node_time": "born", "weight": "w"},
    {"direction": "out"},
    {"direction": "out", "edge_time": "t", "weight": "w"},
    {"direction": "out", "node_time": "born"},
]

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """A hub then outgrows a run, and a table takes several windows."""
    for module, name in ((csc, "RUN_EDGES"), (csc, "BUCKET_EDGES"), (indexes, "RUN_EDGES")):
        monkeypatch.setattr(module, name, 70)
    monkeypatch.setattr(reorder, "WINDOW_ROWS", 33)


def make_graph(order="none", nodes=NODES, edges=EDGES):
    rng = np.random.default_rng(0)
    src, dst = (rng.random((2, edges)) ** 3 * (nodes - 2)).astype(np.int64)
    src, dst = np.sort(src) if "src" in order else src, np.sort(dst) if "dst" in order else dst
    shuffled = rng.permutation(edges) if order == "src dst mixed" else slice(None)
    graph = gl.Graph.from_edges(src[shuffled], dst[shuffled], nodes)
    graph.ndata["born"] = rng.random(nodes) * 9
    graph.edata["w"] = rng.random((edges, 1), np.float32)
    graph.edata["count"] = rng.integers(4, size=edges)
    graph.edata["mask"] = rng.random(edges) < 0.7
    graph.edata["half"] = torch.from_numpy(rng.random(edges)).bfloat16()
    graph.edata["t"] = rng.integers(9, size=edges, dtype=np.int16)
    # So far apart that the index cannot tell close times apart.
    graph.edata["far"] = rng.integers(3, size=edges) * 2**50 + rng.integers(9, size=edges)
    return graph


def batches(graph, options, **more):
    ids = torch.arange(graph.num_nodes)
    times = {"t": ids % 9, "far": ids % 3 * 2**50 + ids % 9}.get(options.get("edge_time"))
    sampler = gl.NeighborSampler([3, 2], **options, **more)
    loader = gl.DataLoader(graph, gl.Nodes(ids, time=times), sampler, batch_size=25, seed=1)
    return [(b.n_id.tolist(), b.edge_index.tolist(), b.e_id.tolist()) for b in loader]


def walks(graph, seeds=range(NODES), **options):
    sampler = gl.WalkSampler(5, **options)
    return gl.DataLoader(graph, seeds, sampler, batch_size=NODES, seed=1)[0].walks.tolist()


def edge_entry(store):
    return json.loads((store / "manifest.json").read_text())["edges"][0]


@pytest.mark.parametrize("order", ["none", "dst", "src dst", "src dst mixed"])
def test_batches_are_those_of_the_graph_in_memory(tmp_path, order):
    graph = make_graph(order)
    graph.save(tmp_path)
    for options in [*OPTIONS, {"direction": "out", "weight": "count"}]:
        stored = gl.build_index(tmp_path, **options)
    paged = gl.open(tmp_path, verify=True, cache_bytes=0)
    for options in OPTIONS:
        expected = batches(graph, options)
        assert sum(len(e_id) for *_, e_id in expected) > 50
        assert batches(stored, options) == batches(paged, options) == expected, options
    assert batches(stored, OPTIONS[2], labor=True) == batches(graph, OPTIONS[2], labor=True)
    assert batches(stored, OPTIONS[4], most_recent=True) == batches(
        graph, OPTIONS[4], most_recent=True
    )
    assert walks(paged, weight="count", q=2) == walks(graph, weight="count", q=2)
    sampler = gl.ImportanceSampler([3], weight="count")
    ours, theirs = (
        gl.DataLoader(g, range(9), sampler, batch_size=9, seed=0) for g in (paged, graph)
    )
    assert ours[0].n_id.tolist() == theirs[0].n_id.tolist()
    unindexed = {"edge_time": "t", "weight": "count"}
    assert batches(stored, unindexed) == batches(graph, unindexed)


def test_each_type_gets_the_indexes_that_it_has_tables_for(tmp_path):
    rng = np.random.default_rng(1)
    buys, sold, none = ("u", "buys", "i"), ("i", "sold", "u"), ("u", "none", "u")
    users, items = rng.integers(50, size=300), rng.integers(9, size=300)
    graph = gl.Graph.from_edges({buys: (users, items), sold: (items, users), none: ([], [])})
    graph.edata[buys]["w"], graph.edata[none]["w"] = rng.random(300), torch.ones(0)
    graph.ndata["u"]["t"] = rng.integers(9, size=graph.num_nodes["u"])
    graph.save(tmp_path)

    def sample(graph, direction):
        options = {"weight": "w", "node_time": "t", "timeless": ["i"], "direction": direction}
        sampler = gl.NeighborSampler([3, 3], **options)
        batch = gl.DataLoader(graph, {"u": range(20)}, sampler, batch_size=20, seed=0)[0]
        return {key: ids.tolist() for key, ids in batch.e_id.items()}

    for direction in ("in", "out"):
        stored = gl.build_index(tmp_path, weight="w", node_time="t", direction=direction)
        assert sample(stored, direction) == sample(graph, direction)
    stored = gl.build_index(tmp_path, weight="w", direction="out")
    options = {"seeds": {"u": range(20)}, "weight": "w", "metapath": [buys, sold]}
    assert walks(stored, **options) == walks(graph, **options)


def write_in_place(graph):
    graph.edata["count"][::2] = 0


def scatter(graph):
    gl.scatter_rows(graph.edata["count"], torch.arange(300), torch.zeros(300, dtype=torch.int64))


def assign(graph):
    graph.edata["count"] = graph.edata["count"].flip(0)


def reinterpret(graph):
    graph.edata["count"] = graph.edata["count"].view(torch.float64)


def write_times(graph):
    graph.edata["t"][::2] = 8


@pytest.mark.parametrize("change", [write_in_place, scatter, assign, reinterpret, write_times])
def test_the_index_of_a_changed_table_is_built_in_memory_with_a_warning(tmp_path, change):
    graph, options = make_graph(), {"edge_time": "t", "weight": "count"}
    graph.save(tmp_path)
    stored = gl.build_index(tmp_path, **options)
    sampler, seeds = gl.NeighborSampler([3], **options), gl.Nodes(range(9), time=[5] * 9)
    ours, theirs = (gl.DataLoader(g, seeds, sampler, batch_size=9, seed=0) for g in (stored, graph))
    assert next(iter(ours)).e_id.tolist() == next(iter(theirs)).e_id.tolist()
    change(stored), change(graph)
    with pytest.warns(UserWarning, match=f"has changed since the store {tmp_path} indexed it"):
        assert next(iter(ours)).e_id.tolist() == next(iter(theirs)).e_id.tolist()


def test_a_table_whose_file_was_rewritten_outdates_its_index_until_it_is_built_again(tmp_path):
    (graph := make_graph()).save(tmp_path)
    gl.build_index(tmp_path, weight="w")
    graph.edata["w"] = graph.edata["w"] ** 4
    graph.edata["w"].numpy().tofile(tmp_path / edge_entry(tmp_path)["tables"][0]["values"]["file"])
    with pytest.warns(UserWarning, match="'w' has changed"):
        assert batches(gl.open(tmp_path), OPTIONS[0]) == batches(graph, OPTIONS[0])
    files = len(list(tmp_path.iterdir()))
    assert batches(gl.build_index(tmp_path, weight="w"), OPTIONS[0]) == batches(graph, OPTIONS[0])
    assert len(list(tmp_path.iterdir())) == files


def test_a_save_leaves_no_index_behind_and_a_pickle_keeps_them(tmp_path):
    make_graph().save(tmp_path)
    stored = gl.build_index(tmp_path, weight="w", direction="out")
    assert len(data := pickle.dumps(stored)) < 8 * EDGES
    assert pickle.loads(data)._indexes.keys() == stored._indexes.keys() != set()
    with pytest.warns(UserWarning, match="had indexes, which a save leaves out"):
        stored.save(tmp_path)
    assert not {"indexes", "out_edges"} & edge_entry(tmp_path).keys()


def test_a_graph_that_is_open_outlasts_the_building_of_an_index(tmp_path):
    (graph := make_graph()).save(tmp_path)
    data = pickle.dumps(gl.open(tmp_path))
    gl.build_index(tmp_path, weight="w")
    assert batches(pickle.loads(data), OPTIONS[0]) == batches(graph, OPTIONS[0])


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("part", ["out_edges", "indexes"])
def test_a_store_that_lost_an_index_opens_and_can_be_mended(tmp_path, lose, part):
    """An earlier release deletes those files when it begins a save."""
    graph, options = make_graph(), {"direction": "out", "weight": "w"}
    graph.save(tmp_path)
    gl.build_index(tmp_path, **options)
    entry = edge_entry(tmp_path)[part]
    lose(tmp_path / (entry["indices"] if part == "out_edges" else entry[0]["values"])["file"])
    with pytest.warns(UserWarning, match="has lost a file of its indexes"):
        assert batches(gl.open(tmp_path), options) == batches(graph, options)
    with pytest.raises(ValueError, match="an index is lost"):
        gl.open(tmp_path, verify=True)
    gl.build_index(tmp_path, **options)
    assert batches(gl.open(tmp_path, verify=True), options) == batches(graph, options)


def outcomes(store, uses):
    """The batches, or None where the store is refused by name."""
    found = []
    for options in uses:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".* has lost a file of its indexes")
                found.append(batches(gl.open(store), options))
        except ValueError as error:
            assert f"the store {store} is damaged" in str(error)
            found.append(None)
    return found


DAMAGED = [{"edge_time": "far", "weight": "count"}, {"direction": "out"}]


def indexed_store(store):
    make_graph(nodes=8, edges=40).save(store)
    for options in DAMAGED:
        gl.build_index(store, **options)
    return outcomes(store, DAMAGED)


def test_a_damaged_index_is_refused_and_one_with_a_forged_checksum_is_harmless(tmp_path):
    sound, refused = indexed_store(tmp_path), set()
    original = (tmp_path / "manifest.json").read_text()
    for path in with_arrays_damaged(tmp_path):
        if path[2] not in ("indexes", "out_edges"):
            continue
        for found, expected in zip(outcomes(tmp_path, DAMAGED), sound, strict=True):
            assert found in (None, expected), path
            refused |= set() if found else {path[2:]}
        content = json.loads(original)
        for index in content["edges"][0]["indexes"]:
            index["values"]["crc32"] = zlib.crc32((tmp_path / index["values"]["file"]).read_bytes())
        rewrite(tmp_path, content)
        for batch in outcomes(tmp_path, DAMAGED[:1])[0] or ():
            assert all(0 <= edge < 40 for edge in batch[2])
        (tmp_path / "manifest.json").write_text(original)
    assert len(refused) == 5  # Two indexes, and the three arrays of the out-edges.


def test_damage_to_the_entries_of_indexes_changes_no_batch(tmp_path):
    sound, tried = indexed_store(tmp_path), 0
    for path in with_fields_damaged(tmp_path):
        if {"indexes", "out_edges"} & set(path):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                found = outcomes(tmp_path, DAMAGED)
            assert all(a in (None, b) for a, b in zip(found, sound, strict=True)), path
            tried += 1
    assert tried > 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to index"),
        ({"weight": "v"}, "weight is 'v', but"),
        ({"direction": "up"}, "direction is 'up'"),
        ({"weight": "negative"}, "weight 'negative' holds -1.0; it must be finite"),
        ({"weight": "nan"}, "weight 'nan' holds nan"),
        ({"edge_time": "nan"}, "edge_time 'nan' holds NaN"),
        ({"edge_time": "t", "node_time": "born"}, "give one"),
        ({"weight": "wide"}, "weight has shape"),
    ],
)
def test_bad_options_leave_the_store_as_it_was(tmp_path, options, message):
    graph = make_graph()
    graph.edata["negative"], graph.edata["wide"] = torch.arange(EDGES) - 1, torch.ones(EDGES, 2)
    graph.edata["nan"] = torch.arange(EDGES) / torch.arange(EDGES)
    graph.save(tmp_path)
    before = set(tmp_path.iterdir())
    with pytest.raises(ValueError, match=message):
        gl.build_index(tmp_path, **options)
    assert set(tmp_path.iterdir()) == before


def test_only_a_store_is_indexed(tmp_path):
    with pytest.raises(FileNotFoundError, match="there is no store"):
        gl.build_index(tmp_path / "absent", direction="out")
    gl.partition(make_graph(), tmp_path / "shards", 2)
    with pytest.raises(ValueError, match="is a partition"):
        gl.build_index(tmp_path / "shards", weight="w")
    with pytest.raises(ValueError, match="is one shard"):
        gl.build_index(tmp_path / "shards" / "shard-0", direction="out")
    with pytest.raises(TypeError, match="store is a Graph"):
        gl.build_index(make_graph(), weight="w")


def test_the_command_builds_an_index_and_info_lists_it(tmp_path, capsys):
    make_graph().save(tmp_path)
    assert main(["index", str(tmp_path), "--edge-time", "t", "--direction", "out"]) == 0
    assert "edge_time  t" in capsys.readouterr().out
    assert main(["info", str(tmp_path), "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)["edges"][0]["indexes"]
    assert [(i["direction"], i["edge_time"]) for i in listed] == [("out", None), ("out", "t")]
    with pytest.raises(SystemExit, match="2"):
        main(["index", str(tmp_path)])


def test_the_indexes_of_the_first_release_that_had_them_still_serve(tmp_path):
    """The same tables saved again have no index."""
    stored = gl.open(FIXTURE, verify=True)
    stored.save(tmp_path / "bare")
    assert len(stored._indexes) == 2
    for options in DAMAGED:
        assert batches(stored, options) == batches(gl.open(tmp_path / "bare"), options)
