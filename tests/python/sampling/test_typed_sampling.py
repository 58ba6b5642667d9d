import os
import subprocess
import sys
from collections import Counter
from itertools import product

import graphloader as gl
import pytest
import torch
from sampling_oracle import assert_distributed_as, sample

BUYS, REV, NONE = ("u", "buys", "i"), ("i", "rev", "u"), ("z", "likes", "i")
EDGES = {BUYS: ([0, 1, 1], [0, 0, 2]), REV: ([0, 0, 2], [0, 1, 1]), NONE: ([], [])}


def shop(*types):
    edges = {name: EDGES[name] for name in types or EDGES}
    return gl.Graph.from_edges(edges, num_nodes={"u": 3, "i": 4, "z": 2})


def lists(by_type):
    return {name: values.tolist() for name, values in by_type.items()}


def test_two_hops_by_hand():
    batch = sample(shop(), {"i": [0]}, [-1, -1])
    assert lists(batch.n_id) == {"u": [0, 1], "i": [0, 2], "z": []}
    assert lists(batch.e_id) == {BUYS: [0, 1], REV: [0, 1, 2], NONE: []}
    assert lists(batch.edge_index) == {
        BUYS: [[0, 1], [0, 0]],
        REV: [[0, 0, 1], [0, 1, 1]],
        NONE: [[], []],
    }
    assert batch.num_sampled_nodes == {"u": [0, 2, 0], "i": [1, 0, 1], "z": [0, 0, 0]}
    assert batch.num_sampled_edges == {BUYS: [2, 0], REV: [0, 3], NONE: [0, 0]}


def test_each_edge_type_has_its_own_fanout():
    batch = sample(shop(), {"i": [0], "u": [1]}, {BUYS: [0], REV: [-1], NONE: [5]})
    assert lists(batch.e_id) == {BUYS: [], REV: [1, 2], NONE: []}


def test_empty_types_keep_their_shapes_and_dtypes():
    graph = shop()
    graph.ndata["z"]["x"] = torch.ones(2, 3, 5, dtype=torch.float16)
    graph.edata[NONE]["x"] = torch.ones(0, 7)
    batch = sample(graph, {"i": [0]}, [-1])
    assert batch.ndata["z"]["x"].shape == (0, 3, 5)
    assert batch.ndata["z"]["x"].dtype == torch.float16
    assert batch.edata[NONE]["x"].shape == (0, 7)
    assert batch.edge_index[NONE].dtype == batch.n_id["z"].dtype == torch.int64


def test_an_epoch_deals_seeds_of_several_types_once_each():
    seeds = {"u": [2, 0, 1], "i": [3, 1]}
    loader = gl.DataLoader(shop(), seeds, gl.NeighborSampler([1]), batch_size=2, shuffle=True)
    seen = []
    for batch in loader:
        for name, size in batch.batch_size.items():
            ids = batch.n_id[name][:size].tolist()
            assert ids == [seeds[name][at] for at in batch.input_id[name]]
            seen += [(name, node) for node in ids]
    assert len(loader) == 3
    assert sorted(seen) == [("i", 1), ("i", 3), ("u", 0), ("u", 1), ("u", 2)]


def test_edge_types_pick_independently():
    rows = 6000
    pairs = torch.arange(4).repeat(rows), torch.arange(rows).repeat_interleave(4)
    graph = gl.Graph.from_edges({("a", "x", "b"): pairs, ("a", "y", "b"): pairs})
    first, second = (sample(graph, {"b": range(rows)}, [1]).e_id[t] % 4 for t in graph.edge_types)
    counts = Counter(zip(first.tolist(), second.tolist(), strict=True))
    assert_distributed_as(counts, dict.fromkeys(product(range(4), repeat=2), 1))


HUB = """
import graphloader as gl
edges = {(name, "to", "hub"): (range(10), [0] * 10) for name in "abcd"}
graph = gl.Graph.from_edges(edges)
batch = gl.DataLoader(graph, {"hub": [0]}, gl.NeighborSampler([3]), seed=7)[0]
print([ids.tolist() for ids in batch.e_id.values()])
"""


@pytest.mark.slow
def test_the_hash_seed_does_not_change_batches(capsys):
    exec(HUB, {})
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    other = subprocess.check_output([sys.executable, "-c", HUB], env=environment, text=True)
    assert other == capsys.readouterr().out


def test_seeds_that_no_edge_type_enters_get_a_warning():
    with pytest.warns(UserWarning, match="no edge type enters 'u'"):
        batch = sample(shop(BUYS), {"u": [0, 1]}, [-1])
    assert lists(batch.e_id) == {BUYS: []}


@pytest.mark.parametrize(
    ("seeds", "fanouts", "error", "message"),
    [
        ([0], [1], TypeError, "seeds is a Tensor, but the graph is typed"),
        ({"w": [0]}, [1], ValueError, "seeds names the node type 'w'"),
        ({"u": [3]}, [1], IndexError, "seeds.*3"),
        ({"u": [0]}, {BUYS: [1]}, ValueError, "fanouts must have the types"),
        ({"u": [0]}, {BUYS: [1], REV: [1, 1], NONE: [1]}, ValueError, "as many hops"),
        ({"u": [0]}, {BUYS: [1], REV: [-2], NONE: [1]}, ValueError, r"fanouts\[0\] is -2"),
    ],
)
def test_bad_input_is_named(seeds, fanouts, error, message):
    with pytest.raises(error, match=message):
        sample(shop(), seeds, fanouts)
