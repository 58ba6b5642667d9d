"""Formats that declare their contents, tables in memory, and real files."""

import gzip

import graphloader as gl
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
import torch
from files_support import DATA, needs_data, pairs, random_edges, write

# Nodes and edges. The power grid and the karate club declare themselves symmetric.
REAL = {
    "wiki-Vote.txt": (7115, 103689),
    "CollegeMsg.txt": (1899, 59835),
    "out.opsahl-powergrid": (4941, 2 * 6594),
    "inf-openflights.edges": (2939, 30501),
    "flights-airport.csv": (305, 5366),
    "cora.cites": (2708, 5429),
    "karate.mtx": (34, 156),
    "west0067.mtx": (67, 294),
    "lp_afiro.mtx": ({"row": 27, "column": 51}, {("row", "to", "column"): 102}),
}
RESAVED = {
    "as it is": lambda text: text,
    "on windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "with blank rows": lambda text: text.replace("1\n", "1 \n\n"),
    "with tabs": lambda text: text.replace(" ", "\t"),
    "with semicolons": lambda text: text.replace("\t", ";").replace(",", ";"),
}


@needs_data
@pytest.mark.parametrize("name", REAL)
def test_real_files_and_their_resavings_give_the_published_counts(tmp_path, name):
    original = gl.read_edges(DATA / "files" / name)
    assert (original.num_nodes, original.num_edges) == REAL[name]
    for form, resave in RESAVED.items():
        content = resave((DATA / "files" / name).read_text()).encode()
        graph = gl.read_edges(write(tmp_path, gzip.compress(content, 1), name + ".gz"))
        assert (graph.num_nodes, graph.num_edges) == REAL[name], form
        if name != "lp_afiro.mtx":
            assert pairs(graph) == pairs(original), form


@needs_data
def test_real_files_agree_with_numpy():
    rows = np.loadtxt(DATA / "files/CollegeMsg.txt", np.int64, skiprows=1)
    graph = gl.read_edges(DATA / "files/CollegeMsg.txt")
    assert np.array_equal(pairs(graph), rows[:, :2])
    assert np.array_equal(graph.edata["time"], rows[:, 2])
    assert gl.read_edges(DATA / "cora/cora.npz").num_edges == 5429


def dense(graph):
    src, dst = graph.edges()
    shape = (graph.num_nodes,) * 2
    return scipy.sparse.coo_matrix((graph.edata["weight"].numpy(), (src, dst)), shape).toarray()


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_matrix_market_agrees_with_scipy(tmp_path, symmetry):
    matrix = scipy.sparse.random(30, 30, 0.03, random_state=1)
    matrix = {
        "general": matrix,
        "symmetric": matrix + matrix.T,
        "skew-symmetric": matrix - matrix.T,
    }[symmetry]
    scipy.io.mmwrite(tmp_path / "m.mtx", matrix, symmetry=symmetry)
    graph = gl.read_edges(tmp_path / "m.mtx")
    assert graph.node_ids.tolist() == list(range(1, 31))
    np.testing.assert_allclose(dense(graph), scipy.io.mmread(tmp_path / "m.mtx").toarray())


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("coordinate pattern general\n3 3 2\n1 2\n", "declares 2 entries but holds 1"),
        ("coordinate pattern general\n3 3 2\n1 2\n4 1\n", "line 4.* 4 is outside"),
        ("coordinate pattern general\n3 3 1\n0 2\n", "line 3.* 0 is outside"),
        ("coordinate pattern general\n3 3\n1 2\n", "line 2.*counts"),
        ("coordinate pattern symmetric\n3 4 1\n1 2\n", "3 by 4"),
        (f"coordinate pattern general\n{2**50} {2**50} 1\n1 2\n", "limit"),
        ("array real general\n1 1\n5\n", "not a sparse matrix"),
    ],
)
def test_a_broken_matrix_market_file_is_refused(tmp_path, rest, message):
    with pytest.raises(ValueError, match=message):
        gl.read_edges(write(tmp_path, f"%%MatrixMarket matrix {rest}"))


def test_a_matrix_without_entries_keeps_its_nodes(tmp_path):
    graph = gl.read_edges(write(tmp_path, "%%MatrixMarket matrix coordinate real general\n3 3 0\n"))
    assert (graph.num_nodes, graph.num_edges) == (3, 0)


def test_konect_says_whether_edges_go_both_ways(tmp_path):
    path = write(tmp_path, "% sym positive\n% 1 2 2\n1 2 5 99\n", "out.x")
    assert pairs(gl.read_edges(path)) == [(1, 2), (2, 1)]
    assert gl.read_edges(path).edata["time"].tolist() == [99, 99]
    assert pairs(gl.read_edges(path, undirected=False)) == [(1, 2)]
    assert pairs(gl.read_edges(write(tmp_path, "% asym unweighted\n1 2\n"))) == [(1, 2)]
    bipartite = gl.read_edges(write(tmp_path, "% bip unweighted\n1 1\n1 2\n"))
    assert bipartite.num_nodes == {"row": 1, "column": 2}


def test_two_node_types_have_their_own_ids(tmp_path):
    key = ("user", "rates", "film")
    path = write(tmp_path, "user,film,stars\n7,Up,5\n3,Up,4\n3,Heat,2\n")
    graph = gl.read_edges(path, edge_type=key, undirected=True)
    assert {t: ids.tolist() for t, ids in graph.node_ids.items()} == {
        "user": [3, 7],
        "film": ["Heat", "Up"],
    }
    reverse = ("film", "rev_rates", "user")
    assert [end.tolist() for end in graph.edges(key)] == [[1, 0, 0], [1, 1, 0]]
    assert [end.tolist() for end in graph.edges(reverse)] == [[1, 1, 0], [1, 0, 0]]
    assert graph.edata[reverse]["stars"].tolist() == [5, 4, 2]


def test_arrays_and_tables_agree_on_disk_and_in_memory(tmp_path):
    src, dst = random_edges(0)
    table = pa.table({"a": src, "b": dst})
    pq.write_table(table, tmp_path / "e.parquet", row_group_size=70)
    np.save(tmp_path / "rows.npy", np.stack([src, dst], 1).astype(">f8"))
    np.save(tmp_path / "index.npy", np.stack([src, dst]).astype(np.uint8))
    np.savez(tmp_path / "named.npz", src=src, dst=dst)
    for name in ("e.parquet", "index.npy"):
        write(tmp_path, gzip.compress((tmp_path / name).read_bytes()), name + ".gz")
    tuples = list(zip(src.tolist(), dst.tolist(), strict=True))
    in_memory = [table, tuples, {"a": src, "b": list(dst)}, torch.tensor(np.stack([src, dst]))]
    for source in [*tmp_path.iterdir(), *in_memory]:
        assert pairs(gl.read_edges(source)) == list(zip(src, dst, strict=True)), source


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("kind", [np.array, np.matrix, torch.tensor])
def test_src_and_dst_choose_among_the_rows_of_an_edge_index(kind):
    graph = gl.read_edges(kind([[0, 1, 2], [3, 4, 5]]), src=1, dst=0)
    assert pairs(graph) == [(3, 0), (4, 1), (5, 2)]


def test_parquet_keeps_the_ends_that_pandas_had_as_its_index(tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"a": [1, 1], "b": [2, 3], "u": [5, 6], "w": [7, 8]})
    frame.set_index(["a", "b"]).to_parquet(tmp_path / "e.parquet")
    graph = gl.read_edges(tmp_path / "e.parquet")
    assert (pairs(graph), graph.edata["w"].tolist()) == ([(1, 2), (1, 3)], [7, 8])


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_scipy_matrices_keep_their_entries_and_size(tmp_path, layout):
    matrix = scipy.sparse.random(40, 40, 0.01, layout, random_state=2)
    scipy.sparse.save_npz(tmp_path / "m.npz", matrix)
    for source in (matrix, tmp_path / "m.npz"):
        assert np.array_equal(dense(gl.read_edges(source)), matrix.toarray())


def test_a_pandas_table_keeps_its_types(tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(
        {
            "a": pd.Categorical(["007", "7"]),
            "b": ["7", "NA"],
            "at": pd.to_datetime(["1970-01-01 01:00:01", "1970-01-01 01:00:02"]).tz_localize(
                "Etc/GMT-1"
            ),
            "n": pd.array([1, None], "Int64"),
            "w": np.float32([0.5, 2]),
            "v": [[1.0, 2.0], [3.0, 4.0]],
        },
        index=[9, 4],
    )
    frame.to_parquet(tmp_path / "e.parquet")
    for graph in (gl.read_edges(frame), gl.read_edges(tmp_path / "e.parquet")):
        assert pairs(graph) == [("007", "7"), ("7", "NA")]
        assert list(graph.edata) == ["at", "n", "w", "v"]
        assert graph.edata["at"].tolist() == [10**9, 2 * 10**9]
        np.testing.assert_array_equal(graph.edata["n"], [1, np.nan])
        assert graph.edata["w"].dtype == torch.float32
        assert graph.edata["v"].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"a": [1, None], "b": [1, 2]}, "row 1 .*not an id"),
        ({"a": [1.0, 2.5], "b": [1, 2]}, "row 1 .*whole number"),
        ({"a": [1, 2], "b": [1]}, "one length"),
        ({"a": [1, "x"], "b": [1, 2]}, "column 'a'"),
        ({"a": [1], "b": [1], "c": [{"x": 1}]}, "column 'c'.*leave the column out"),
        (np.zeros(5), "shape"),
        (np.zeros((3, 3)), "src=0, dst=1"),
        (np.zeros((3, 50)), "src=0, dst=1"),
        ([tuple(range(9))] * 2, "src=0, dst=1"),
        ([[1, 2], [3]], "source is not an array"),
        (np.float32([[0, 1, 2**24 + 1], [1, 2, 3]]), "row 2 .*may be rounded"),
        ([[2**60 + 1, 2, 0.5]], "row 0 .*may be rounded"),
        ({1: 2, 2: 3}, r"list\(source.items\(\)\)"),
        (5, "expected a path"),
    ],
)
def test_a_bad_table_is_refused(source, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gl.read_edges(source)


def test_binary_files_are_neither_unpickled_nor_trusted(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[1, None]] * 3))
    np.savez(tmp_path / "objects.npz", a=np.array([None]), b=[1])
    np.savez(
        tmp_path / "wild.npz", format="csr", shape=[2, 2], data=[1.0], indices=[9], indptr=[0, 1, 1]
    )
    np.save(tmp_path / "cut.npy", np.zeros((99, 2)))
    pq.write_table(pa.table({"a": [1], "b": [2]}), tmp_path / "cut.parquet")
    np.savez(tmp_path / "cut.npz", a=[1], b=[2])
    for path in tmp_path.iterdir():
        if path.stem == "cut":
            path.write_bytes(path.read_bytes()[:-20])
        with pytest.raises(ValueError, match=path.name):
            gl.read_edges(path)
