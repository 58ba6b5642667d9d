"""Arguments and memory maps as they reach the checks that every entry point shares."""

import tempfile

import graphloader as gl
import numpy as np
import pytest
import torch


@pytest.mark.parametrize("size", [torch.tensor(1.5), np.array([1, 2])])
def test_an_array_in_place_of_an_integer_is_named(size):
    with pytest.raises(TypeError, match=r"num_nodes is .*give an integer"):
        gl.Graph.from_edges([0], [1], num_nodes=size)


@pytest.mark.parametrize("pair", [{"src": [0], "dst": [1]}, {0, 1}])
def test_a_pair_without_an_order_is_named(pair):
    with pytest.raises(ValueError, match=r"must be \(src, dst\)"):
        gl.Graph.from_edges({("a", "to", "a"): pair})


def test_a_read_only_map_of_a_nameless_file_can_be_written_to():
    graph = gl.Graph.from_edges([2], [1])
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(bytes([4, 5, 6]))
        graph.ndata["x"] = table = np.memmap(file, np.uint8, "r")
    graph.ndata["x"][0] = 9
    assert (graph.ndata["x"].tolist(), table.tolist()) == ([9, 5, 6], [4, 5, 6])
