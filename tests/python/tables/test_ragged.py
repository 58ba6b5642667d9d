"""Tables whose rows differ in length."""

import json
import pickle

import graphloader as gl
import pytest
import torch
from core_support import ROOT, random_graph
from tables_support import nanoseconds, references


def ragged(rows, seed=0, item_shape=(), dtype=torch.int64):
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.randint(4, (rows,), generator=generator) ** 2
    values = torch.randint(100, (int(lengths.sum()), *item_shape), generator=generator)
    return gl.Ragged(values.to(dtype), [0, *lengths.cumsum(0)])


def test_rows_are_indexed_as_a_list_of_lists_is():
    table = gl.Ragged([1, 2, 3, 4], [0, 1, 1, 4])
    assert (len(table), table.tolist()) == (3, [[1], [], [2, 3, 4]])
    assert table[-1].tolist() == table[torch.tensor(2)].tolist() == [2, 3, 4]
    assert (
        table[1:].tolist() == table[torch.tensor([False, True, True])].tolist() == [[], [2, 3, 4]]
    )
    assert table[torch.tensor([2, 0, 2])].tolist() == [[2, 3, 4], [1], [2, 3, 4]]
    assert [row.tolist() for row in table] == table.to("cpu").tolist()
    assert repr(table) == "Ragged(values=[4], offsets=[4])"


@pytest.mark.parametrize(
    "offsets, message",
    [([], "are empty"), ([1, 3], "from 1 to 3"), ([0, 2], "0 to 3"), ([0, 9, 3], r"offsets\[2\]")],
)
def test_bad_offsets_are_refused(offsets, message):
    with pytest.raises(ValueError, match=message):
        gl.Ragged([1, 2, 3], offsets)


def test_the_graph_keeps_its_own_offsets():
    graph, table = gl.Graph.from_edges([0], [1]), gl.Ragged([1, 2, 3], [0, 1, 3])
    graph.ndata["r"] = table
    table.offsets[1] = graph.ndata["r"].offsets[1] = 99
    graph.ndata["r"].values[0] = 7
    assert graph.ndata["r"].tolist() == [[7], [2, 3]]
    with pytest.raises(ValueError, match="may not fall"):
        graph.ndata["s"] = table
    with pytest.raises(ValueError, match=r"edata\['r'\] has 2 rows.* 1 edges"):
        graph.edata["r"] = graph.ndata["r"]


def test_only_a_store_with_a_ragged_table_is_version_2(tmp_path):
    def saved_version():
        graph.save(tmp_path)
        return json.loads((tmp_path / "manifest.json").read_text())["version"]

    graph = random_graph()
    assert saved_version() == 1
    graph.edata["r"] = table = ragged(4000, item_shape=(2,), dtype=torch.bfloat16)
    assert saved_version() == 2
    opened = gl.open(tmp_path, verify=True)
    for copy in (opened, *pickle.loads(pickle.dumps([opened, graph]))):
        assert copy.edata["r"].tolist() == table.tolist()


def test_the_store_of_version_2_opens():
    graph = gl.open(ROOT / "tests" / "fixtures" / "store-v2", verify=True)
    assert graph.ndata["users"]["tags"].tolist() == [[1, 0], []]
    assert graph.categories["ndata", "users", "tags"].tolist() == ["a", "b"]
    assert references(graph, "visits", "user", "users") == [1, None, 0]
    assert graph.ndata["visits"]["_time"][:1].tolist() == nanoseconds("2024-03-01")
    sampler = gl.NeighborSampler([1], node_time="_time")
    with pytest.raises(ValueError, match="holds datetimes"):
        gl.DataLoader(graph, gl.Nodes({"users": [0]}, time=[1_700_000_000]), sampler)


def test_what_needs_equal_rows_names_the_ragged_table(tmp_path):
    graph = gl.Graph.from_edges([0, 1], [1, 0])
    graph.edata["r"] = gl.Ragged([1.0, 2.0], [0, 0, 2])
    with pytest.raises(ValueError, match="weight is 'r', which is ragged"):
        gl.DataLoader(graph, [0], gl.NeighborSampler([1], weight="r"), edge_features=[])
    with pytest.raises(ValueError, match=r"edata\['r'\] is ragged"):
        gl.DataLoader(graph, [0], gl.NeighborSampler([1]), widen=["r"])
    with pytest.raises(ValueError, match=r"edata\['r'\] is ragged"):
        list(gl.dgl.DataLoader(graph, [0], gl.dgl.NeighborSampler([1])))
    with pytest.raises(ValueError, match=r"edata\['r'\] is ragged, and a shard"):
        gl.partition(graph, tmp_path / "shards", 2)
    assert not (tmp_path / "shards").exists()


@pytest.mark.parametrize("item_shape, dtype", [((), torch.int64), ((3,), torch.bfloat16)])
@pytest.mark.parametrize("cache_bytes", ["memory", None, 100])
def test_batches_hold_the_rows_of_their_ids(tmp_path, device, item_shape, dtype, cache_bytes):
    graph = random_graph()
    graph.ndata["r"] = on_nodes = ragged(300, 1, item_shape, dtype)
    graph.edata["r"] = on_edges = ragged(4000, 2, item_shape, dtype)
    graph.ndata["none"] = gl.Ragged(torch.empty(0), [0] * 301)
    if cache_bytes != "memory":
        graph.save(tmp_path)
        graph = gl.open(tmp_path, cache_bytes=cache_bytes)
    sampler = gl.NeighborSampler([4, 3], blocks=True)
    loader = gl.DataLoader(graph, range(30), sampler, batch_size=10, num_workers=2, device=device)
    node_rows, edge_rows = on_nodes.tolist(), on_edges.tolist()
    for batch in loader:
        batch = batch.to("cpu")
        assert batch.ndata["r"].values.dtype == dtype and not batch.ndata["r"].offsets.is_cuda
        assert batch.ndata["r"].tolist() == [node_rows[v] for v in batch.n_id]
        assert batch.ndata["none"].tolist() == [[]] * len(batch.n_id)
        for part in (batch, *batch.blocks):
            assert part.edata["r"].tolist() == [edge_rows[e] for e in part.e_id]
    assert "'r': Ragged(values=[" in repr(batch)
    assert loader.sample([]).ndata["r"].tolist() == []


def test_a_write_to_the_values_is_seen_by_the_next_epoch(device):
    graph = gl.Graph.from_edges([1], [0])
    graph.ndata["r"] = gl.Ragged([1, 2, 3], [0, 1, 3])
    loader = gl.DataLoader(graph, [0], gl.NeighborSampler([1]), device=device)
    assert [batch.ndata["r"].tolist() for batch in loader] == [[[1], [2, 3]]]
    graph.ndata["r"][1][0] = 9
    assert [batch.ndata["r"].tolist() for batch in loader] == [[[1], [9, 3]]]


def test_damaged_offsets_in_a_store_are_an_error(tmp_path):
    graph = gl.Graph.from_edges([1], [0])
    graph.ndata["r"] = gl.Ragged([1, 2, 3], [0, 1, 3])
    graph.save(tmp_path)
    table = json.loads((tmp_path / "manifest.json").read_text())["nodes"][0]["tables"][0]
    (tmp_path / table["offsets"]["file"]).write_bytes(torch.tensor([0, 2**40, 3]).numpy().tobytes())
    with pytest.raises(ValueError, match="damaged"):
        gl.DataLoader(gl.open(tmp_path), [0], gl.NeighborSampler([1]))


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint64, torch.float8_e5m2])
def test_rows_of_rare_dtypes_can_be_indexed(dtype):
    rows = gl.Ragged(torch.arange(5).to(dtype), [0, 2, 2, 5])[torch.tensor([2, 0])]
    assert rows.values.dtype == dtype and rows.values.float().tolist() == [2, 3, 4, 0, 1]
