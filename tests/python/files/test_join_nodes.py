"""Node data joined by id, and OGB folders."""

import gzip

import graphloader as gl
import numpy as np
import pytest
import scipy.sparse
import torch
from files_support import DATA, needs_data, pairs, write


@pytest.fixture
def graph():
    return gl.read_edges({"a": [30, 10], "b": [10, 20]})


def test_each_column_of_a_table_is_joined_by_id(tmp_path, graph):
    gl.join_nodes(graph, write(tmp_path, "id,age,team\n30,3,red\n10,1,blue\n20,2,red\n"))
    assert graph.ndata["age"].tolist() == [1, 2, 3]
    assert graph.categories["ndata", "team"][graph.ndata["team"]].tolist() == ["blue", "red", "red"]


def test_a_name_makes_one_matrix_of_the_columns(graph):
    table = {"p": [2, 3, 1], "node": [20, 30, 10], "q": [0.5, 1.5, 2.5], "z": ["a", "b", "c"]}
    gl.join_nodes(graph, table, name="x", id="node", columns=["p", "q"])
    assert torch.equal(graph.ndata["x"], torch.tensor([[1, 2.5], [2, 0.5], [3, 1.5]]))
    with pytest.raises(ValueError, match=r"'z'.*columns="):
        gl.join_nodes(graph, table, name="x", id="node")


def test_a_pandas_index_holds_the_ids_of_nodes_but_not_of_edges():
    pd = pytest.importorskip("pandas")
    graph = gl.read_edges(pd.DataFrame({"a": ["p"], "b": ["q"]}, pd.Index([5], name="row")))
    assert (pairs(graph), graph.edata["row"].tolist()) == ([("p", "q")], [5])
    gl.join_nodes(graph, pd.DataFrame({"u": [1, 2], "v": [3, 4]}, ["q", "p"]))
    gl.join_nodes(graph, pd.Series({"q": 5, "p": 6}), name="y")
    assert [table.tolist() for table in graph.ndata.values()] == [[2, 1], [4, 3], [6, 5]]


@pytest.mark.parametrize("ids", [range(10, 40, 10), [10, 30, 20], ["10", "30", "20"]])
def test_parquet_is_joined_by_the_index_that_pandas_saved(tmp_path, graph, ids):
    pd = pytest.importorskip("pandas")
    index = pd.Index(ids, name=None if isinstance(ids[0], str) else "node")
    frame = pd.DataFrame({"age": [30, 10, 20], "own": list(map(int, ids))}, index)
    frame.to_parquet(tmp_path / "n.parquet")
    gl.join_nodes(graph, tmp_path / "n.parquet")
    assert list(graph.ndata) == ["age", "own"]
    assert graph.ndata["own"].tolist() == [10, 20, 30]


def test_a_list_of_tuples_is_a_table(graph):
    gl.join_nodes(graph, list({30: 3, 10: 1}.items()), name="y", fill=1e30)
    assert graph.ndata["y"].tolist() == [1, 1e30, 3]


def test_a_word_among_the_ids_suggests_no_argument_of_read_edges(tmp_path, graph):
    with pytest.raises(ValueError, match=r"line 6.*'Total'.*remove the line$"):
        gl.join_nodes(graph, write(tmp_path, "id,y\n10,1\n20,1\n30,1\n40,1\nTotal,4\n"))


def test_text_ids_match_as_text(tmp_path):
    graph = gl.read_edges({"a": ["007"], "b": ["7"]})
    gl.join_nodes(graph, write(tmp_path, "id,y\n7,1\n007,2\n"))
    assert graph.ndata["y"].tolist() == [2, 1]


def test_missing_surplus_and_repeated_ids_are_never_silent(graph):
    with pytest.raises(ValueError, match=r"1 of 3 nodes, such as id 20.*fill="):
        gl.join_nodes(graph, {"id": [10, 30], "y": [1, 3]})
    assert not graph.ndata
    gl.join_nodes(graph, {"id": [10, 30], "y": np.uint8([1, 3])}, fill=-1)
    assert graph.ndata["y"].tolist() == [1, -1, 3]
    with pytest.warns(UserWarning, match="1 of the 4 rows"):
        gl.join_nodes(graph, {"id": [10, 20, 30, 40], "y": [1, 2, 3, 4]})
    with pytest.raises(ValueError, match="several rows for id 20"):
        gl.join_nodes(graph, {"id": [10, 20, 30, 20], "y": [1, 2, 3, 4]})


def test_the_rows_of_an_array_are_its_ids(tmp_path, graph):
    np.save(tmp_path / "x.npy", np.arange(62, dtype=np.float16).reshape(31, 2))
    with pytest.warns(UserWarning, match="28 of the 31 rows"):
        gl.join_nodes(graph, tmp_path / "x.npy", name="x")
    assert graph.ndata["x"].tolist() == [[20, 21], [40, 41], [60, 61]]
    with pytest.raises(ValueError, match=r"graph\.node_ids"):
        gl.join_nodes(graph, np.arange(3), name="y")
    gl.join_nodes(graph, np.arange(3), name="y", id=[20, 30, 10])
    assert graph.ndata["y"].tolist() == [2, 0, 1]
    gl.join_nodes(graph, scipy.sparse.eye(3), name="z", id=graph.node_ids)
    assert torch.equal(graph.ndata["z"], torch.eye(3))


def test_an_array_follows_ids_that_start_at_one():
    graph = gl.read_edges({"a": [3, 1], "b": [1, 2]})
    gl.join_nodes(graph, torch.tensor([7, 8, 9]), name="y")
    assert graph.ndata["y"].tolist() == [7, 8, 9]


def test_a_typed_graph_needs_the_node_type():
    graph = gl.read_edges({"a": [5], "b": [6]}, edge_type=("user", "rates", "film"))
    with pytest.raises(ValueError, match="node_type"):
        gl.join_nodes(graph, {"id": [6], "year": [1999]})
    gl.join_nodes(graph, {"id": [6], "year": [1999]}, node_type="film")
    assert graph.ndata["film"]["year"].tolist() == [1999]


@needs_data
def test_facebook_labels_agree_with_numpy():
    graph = gl.read_edges(DATA / "facebook/facebook_edges.csv")
    gl.join_nodes(graph, DATA / "facebook/target.csv")
    rows = np.loadtxt(DATA / "facebook/target.csv", np.int64, delimiter=",", skiprows=1)
    assert (graph.num_nodes, graph.num_edges) == (22470, 171002)
    assert np.array_equal(graph.ndata["target"][rows[:, 0]], rows[:, 1])


def write_ogb(folder, files):
    for name, content in files.items():
        path = folder / f"{name}.csv.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(content.encode()))
    return folder


def split(name):
    return {
        f"split/{name}/{k}": v
        for k, v in {"train": "0\n3\n", "valid": "1\n", "test": "2\n"}.items()
    }


PLAIN = {
    "raw/edge": "0,1\n2,0\n",
    "raw/num-node-list": "4\n",
    "raw/num-edge-list": "2\n",
    "raw/node-feat": "0.5,1\n1.5,2\n2.5,3\n3.5,4\n",
    "raw/node-label": "3\n1\n0\n2\n",
    "raw/node_year": "2001\n2002\n2003\n2004\n",
    "raw/edge-feat": "0.25\n0.75\n",
}


@pytest.mark.parametrize("stored", [False, True])
def test_an_ogb_folder_opens_with_its_split(tmp_path, stored):
    folder = write_ogb(tmp_path / "ogb", PLAIN | split("time"))
    graph = gl.read_ogb(folder, store=tmp_path / "store" if stored else None)
    assert (graph.num_nodes, pairs(graph)) == (4, [(0, 1), (2, 0)])
    assert {name: table.tolist() for name, table in graph.ndata.items()} == {
        "x": [[0.5, 1], [1.5, 2], [2.5, 3], [3.5, 4]],
        "y": [3, 1, 0, 2],
        "node_year": [2001, 2002, 2003, 2004],
        "train_mask": [True, False, False, True],
        "val_mask": [False, True, False, False],
        "test_mask": [False, False, True, False],
    }
    assert graph.ndata["x"].dtype == torch.float32
    assert graph.edata["edge_attr"].tolist() == [[0.25], [0.75]]


def test_ogb_products_gets_both_directions(tmp_path):
    folder = write_ogb(tmp_path, PLAIN | split("sales_ranking"))
    assert pairs(gl.read_ogb(folder)) == [(0, 1), (2, 0), (1, 0), (0, 2)]
    assert gl.read_ogb(folder / "raw", undirected=False).num_edges == 2


def test_a_typed_ogb_folder(tmp_path):
    files = {
        "raw/num-node-dict": "author,paper\n2,4\n",
        "raw/triplet-type-list": "author,writes,paper\npaper,cites,paper\n",
        "raw/relations/author___writes___paper/edge": "1,3\n",
        "raw/relations/paper___cites___paper/edge": "0,1\n2,1\n",
        "raw/node-feat/paper/node-feat": "1,2\n3,4\n5,6\n7,8\n",
        "raw/node-label/paper/node-label": "0\n1\n0\n1\n",
    }
    graph = gl.read_ogb(write_ogb(tmp_path, files | split("time/paper")))
    assert graph.num_nodes == {"author": 2, "paper": 4}
    assert [end.tolist() for end in graph.edges(("author", "writes", "paper"))] == [[1], [3]]
    assert graph.ndata["paper"]["y"][graph.ndata["paper"]["train_mask"]].tolist() == [0, 1]
    assert not graph.ndata["author"]


def test_a_binary_ogb_folder(tmp_path):
    write_ogb(tmp_path, split("time"))
    (tmp_path / "raw").mkdir()
    x = np.arange(8, dtype=np.float32).reshape(4, 2)
    sizes = {"num_nodes_list": [4], "num_edges_list": [2]}
    np.savez_compressed(
        tmp_path / "raw/data.npz", edge_index=[[0, 2], [1, 3]], node_feat=x, **sizes
    )
    np.savez_compressed(tmp_path / "raw/node-label.npz", node_label=[[1], [np.nan], [0], [2]])
    graph = gl.read_ogb(tmp_path)
    assert pairs(graph) == [(0, 1), (2, 3)]
    assert np.array_equal(graph.ndata["x"], x)
    np.testing.assert_array_equal(graph.ndata["y"], [1, np.nan, 0, 2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"raw/edge": "0,1\n4,0\n"}, "edge.csv.gz, line 2"),
        ({"raw/edge": "0,1\n"}, "num-edge-list"),
        ({"raw/node-label": "1\n"}, "1 rows; expected 4"),
        ({"raw/num-node-list": "4\n5\n"}, "one graph"),
        (split("other"), r"\['other', 'time'\]"),
    ],
)
def test_a_broken_ogb_folder_is_refused(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        gl.read_ogb(write_ogb(tmp_path, PLAIN | split("time") | change))
