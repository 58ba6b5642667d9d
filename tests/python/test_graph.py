import pickle

import graphloader as gl
import numpy as np
import pytest
import torch
from core_support import make_loader, plain, random_edges, random_graph, small_graph

INTEGERS = [getattr(torch, f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]


@pytest.mark.parametrize(
    "convert",
    [
        torch.Tensor.tolist,
        torch.Tensor.numpy,
        lambda ids: ids.numpy().astype(">i4"),
        lambda ids: ids.flip(0).numpy()[::-1],
        lambda ids: ids.repeat_interleave(2)[::2],
        *(lambda ids, dtype=dtype: ids.to(dtype) for dtype in INTEGERS),
    ],
)
def test_ids_may_come_in_any_integer_form(convert):
    edges = random_edges(0, nodes=100)
    graph = gl.Graph.from_edges(*map(convert, edges))
    assert (graph.num_nodes, graph.num_edges) == (100, 4000)
    assert torch.equal(torch.stack(graph.edges()), edges)
    seeds = torch.arange(20)
    assert plain(make_loader(graph, convert(seeds))) == plain(make_loader(graph, seeds))


def test_from_csc_numbers_edges_by_position():
    graph = gl.Graph.from_csc([0, 2, 2, 3], [2, 1, 0])
    assert plain(graph.edges()) == [[2, 1, 0], [0, 0, 2]]


@pytest.mark.parametrize("is_sorted", [True, False])
def test_an_edge_costs_four_bytes_and_four_more_if_unsorted(is_sorted):
    src, dst = random_edges(0)
    graph = gl.Graph.from_edges(src, dst.sort().values if is_sorted else dst, 300)
    stored = sum(array.nbytes for array in graph._csc()[0])
    assert stored == 8 * 301 + (4 if is_sorted else 8) * 4000


def test_graphs_without_edges_or_nodes_work():
    assert plain(make_loader(gl.Graph.from_edges([], []), [])) == []
    batch = make_loader(gl.Graph.from_edges([], [], 3), [2])[0]
    assert (batch.n_id.tolist(), batch.edge_index.shape) == ([2], (2, 0))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: gl.Graph.from_edges([0], [5], 3), IndexError, r"dst\[0\] is 5.* 3 nodes"),
        (lambda: gl.Graph.from_edges([0, -1], [1, 1]), IndexError, r"src\[1\] is -1"),
        (lambda: gl.Graph.from_edges([2**32], [1], 3), IndexError, "is 4294967296"),
        (lambda: gl.Graph.from_edges([2**62], [1]), ValueError, "largest node id"),
        (lambda: gl.Graph.from_edges([2**39], [1]), MemoryError, "MiB"),
        (lambda: gl.Graph.from_edges(np.array([2**63], np.uint64), [1]), IndexError, "src"),
        (lambda: gl.Graph.from_edges([0.5], [1]), TypeError, "src has dtype torch.float64"),
        (lambda: gl.Graph.from_edges([True], [1]), TypeError, "torch.bool"),
        (lambda: gl.Graph.from_edges(["a"], [1]), TypeError, "src .* dtype <U1"),
        (lambda: gl.Graph.from_edges([0, 1], [1]), ValueError, "src has 2 ids and dst has 1"),
        (lambda: gl.Graph.from_edges([[0]], [1]), ValueError, r"src has shape \[1, 1\]"),
        (lambda: gl.Graph.from_edges([0], [1], -2), ValueError, "num_nodes is -2"),
        (
            lambda: gl.Graph.from_edges({("u", "r", "i"): ([0], [5])}, num_nodes={"i": 3}),
            IndexError,
            r"\('u', 'r', 'i'\): dst\[0\] is 5",
        ),
        (lambda: gl.Graph.from_csc([], []), ValueError, "indptr is empty"),
        (lambda: gl.Graph.from_csc([1, 1], [0]), ValueError, r"indptr\[0\] is 1"),
        (lambda: gl.Graph.from_csc([0, 9, 1], [0]), ValueError, r"indptr\[2\] is 1 after 9"),
        (lambda: gl.Graph.from_csc([0, 2], [0]), ValueError, "indptr ends at 2"),
        (lambda: gl.Graph.from_csc([0, 1], [1]), IndexError, r"indices\[0\] is 1"),
    ],
)
def test_bad_edges_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_a_table_is_copied_and_its_view_writes_through():
    graph, table = small_graph(), torch.zeros(8)
    graph.ndata["x"] = table
    table += 1
    graph.ndata["x"][3] = 7
    assert graph.ndata["x"].tolist() == [0, 0, 0, 7, 0, 0, 0, 0]
    with pytest.raises(ValueError, match=r"edata\['w'\] has shape \[8\].* 7 edges"):
        graph.edata["w"] = table


def test_a_read_only_memory_map_is_borrowed_and_survives_a_write(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(20.0).reshape(10, 2))
    graph = small_graph()
    graph.ndata["x"] = np.load(tmp_path / "x.npy", mmap_mode="r")[2:]
    np.load(tmp_path / "x.npy", mmap_mode="r+")[9] = -1
    assert plain(make_loader(graph, [7])[0].ndata) == {"x": [[-1, -1]]}
    assert pickle.loads(pickle.dumps(graph)).ndata["x"][0].tolist() == [4, 5]
    gl.scatter_rows(graph.ndata["x"], [0], 9)
    assert np.load(tmp_path / "x.npy")[2].tolist() == [4, 5]


def test_a_pickled_graph_gives_the_same_batches():
    graph = random_graph()
    graph.edata["w"] = gl.borrow(torch.arange(8000).view(2, -1).T)
    assert plain(make_loader(pickle.loads(pickle.dumps(graph)))) == plain(make_loader(graph))
