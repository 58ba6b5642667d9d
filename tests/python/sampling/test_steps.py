"""`pick` and `relabel` as calls of their own."""

import graphloader as gl
import pytest
import torch
from core_support import plain, random_edges, random_graph, small_graph


@pytest.mark.parametrize("direction", ["in", "out"])
def test_a_fanout_of_minus_one_takes_every_edge_of_every_node(direction):
    edges, nodes = random_edges(0).tolist(), [7, 299, 7, *range(250)]
    far, near = edges if direction == "in" else edges[::-1]
    expected = [
        (far[e], row, e) for row, v in enumerate(nodes) for e, end in enumerate(near) if end == v
    ]
    picks = gl.pick(random_graph(), nodes, -1, key=0, direction=direction)
    assert picks.row.tolist() == [row for _, row, _ in expected]
    assert sorted(zip(*plain(picks), strict=True)) == sorted(expected)


@pytest.mark.parametrize("fanout", [0, 3, 100])
@pytest.mark.parametrize(
    "options", [{}, {"replace": True}, {"weight": "w"}, {"weight": "mask", "direction": "out"}]
)
def test_picks_are_those_of_the_native_sampler_with_that_seed(fanout, options):
    graph, nodes = random_graph(), torch.arange(299, -1, -1, dtype=torch.int32)
    graph.edata["w"], graph.edata["mask"] = torch.arange(4000) % 5, torch.arange(4000) % 3 > 0
    batch = gl.DataLoader(graph, nodes, gl.NeighborSampler([fanout], **options), seed=2**63)[0]
    far, near = batch.edge_index.flipud() if "direction" in options else batch.edge_index
    picks = gl.pick(graph, nodes, fanout, key=2**63, **options)
    assert plain(picks) == plain([batch.n_id[far], near, batch.e_id])


def test_a_nodes_picks_depend_on_the_key_and_not_on_the_other_nodes():
    graph = random_graph()
    alone, among = gl.pick(graph, [5], 3, key=1), gl.pick(graph, range(9), 3, key=1)
    assert alone.e_id.tolist() == among.e_id[among.row == 5].tolist()
    assert among.e_id.tolist() != gl.pick(graph, range(9), 3, key=2).e_id.tolist()
    assert plain(gl.pick(graph, [], 3, key=1)) == [[], [], []]


def test_pick_follows_the_edge_type_that_it_is_given():
    rates, knows = ("user", "rates", "film"), ("user", "knows", "user")
    graph = gl.Graph.from_edges({rates: ([4, 2, 3], [1, 0, 1]), knows: ([0], [1])})
    assert plain(gl.pick(graph, [1], -1, key=0, edge_type=rates)) == [[4, 3], [0, 0], [0, 2]]
    assert plain(gl.pick(graph, [4, 1], -1, key=0, edge_type=knows)) == [[0], [1], [0]]
    with pytest.raises(IndexError, match=r"nodes\[0\] is 4"):
        gl.pick(graph, [4], -1, key=0, edge_type=rates)
    with pytest.raises(ValueError, match="edge_type"):
        gl.pick(graph, [1], -1, key=0)


def test_pick_sees_a_write_to_its_weights():
    graph, weights = small_graph(), torch.ones(7)
    graph.edata["w"] = gl.borrow(weights)
    assert gl.pick(graph, [0], -1, key=0, weight="w").e_id.tolist() == [0, 1]
    weights[0] = 0
    assert gl.pick(graph, [0], -1, key=0, weight="w").e_id.tolist() == [1]


@pytest.mark.parametrize("step", [1, 200, 2**10, 2**20, 2**48])
@pytest.mark.parametrize("known, more", [(0, 0), (5, 0), (3000, 70_000), (0, 40)])
def test_relabel_numbers_ids_as_a_dict_does(step, known, more):
    ids = torch.randint(20_000, (known + more,), generator=torch.Generator().manual_seed(0)) * step
    nodes, places, given = ids[:known].tolist(), {}, ids.clone()
    for place, node in enumerate(nodes):
        places.setdefault(node, place)
    for node in ids[known:].tolist():
        if places.setdefault(node, len(nodes)) == len(nodes):
            nodes.append(node)
    expected = [nodes, [places[node] for node in ids[known:].tolist()]]
    assert plain(gl.relabel(ids[:known], ids[known:])) == expected
    assert torch.equal(ids, given)


@pytest.mark.parametrize(
    "call, kind, message",
    [
        (lambda g: gl.pick(g, [8], 1, key=0), IndexError, r"nodes\[0\] is 8"),
        (lambda g: gl.pick(g, [0.5], 1, key=0), TypeError, "nodes has dtype"),
        (lambda g: gl.pick(g, [0], -2, key=0), ValueError, "fanout is -2"),
        (lambda g: gl.pick(g, [0], 1, key=-1), ValueError, "key is -1"),
        (lambda g: gl.pick(g, [0], 1, key=0, weight="w"), ValueError, "weight is 'w'"),
        (lambda g: gl.pick(g, [0], 1, key=0, direction="up"), ValueError, "direction is 'up'"),
        (lambda g: gl.pick(g, [0, 1], 2**31 - 1, key=0, replace=True), MemoryError, "fanout is"),
        (lambda g: gl.pick(None, [0], 1, key=0), TypeError, "graph is a NoneType"),
        (lambda g: gl.relabel([0], [3, -1]), IndexError, r"ids\[1\] is -1"),
        (lambda g: gl.relabel([[0]], [3]), ValueError, "n_id has shape"),
    ],
)
def test_bad_input_is_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call(small_graph())
