"""No Python path does work for each pair of types. We count the lines that it runs."""

import pickle
import sys

import graphloader as gl
import graphloader.dgl as dgl
import pytest
import torch
from graphloader._base.schema import Schema


def knowledge_graph(count):
    """`count` relations and their reverses, among an eighth as many node types."""
    edges, kinds = {}, count // 8
    for number in range(count):
        src, dst = f"n{number % kinds}", f"n{number * 3 % kinds}"
        pairs = torch.randint(6, (2, 10), generator=torch.Generator().manual_seed(number))
        edges[src, f"r{number}", dst], edges[dst, f"rev_r{number}", src] = pairs, pairs.flip(0)
    graph = gl.Graph.from_edges(edges, num_nodes={f"n{kind}": 6 for kind in range(kinds)})
    for name in graph.edge_types:
        graph.edata[name]["w"] = torch.ones(graph.num_edges[name])
    return graph


def first(graph, seeds=None, features=None, **options):
    sampler = gl.NeighborSampler([2], **options)
    return gl.DataLoader(graph, seeds or {"n0": [0]}, sampler, edge_features=features, seed=0)[0]


def a_table_of_each_types_name(graph, _):
    for name in graph.edge_types:
        graph.edata[name][name[1]] = torch.ones(10)
    return first(graph, None, [relation for _, relation, _ in graph.edge_types])


def through_dgl(graph, _):
    relations = [relation for _, relation, _ in graph.edge_types]
    sampler = dgl.as_edge_prediction_sampler(
        dgl.NeighborSampler([dict.fromkeys(relations, 1)], prefetch_edge_feats=["w"]),
        exclude="self",
        negative_sampler=lambda graph, ids: {},
    )
    seeds = {relation: [0] for relation in relations}
    *_, (block,) = next(iter(dgl.DataLoader(graph, seeds, sampler, batch_size=len(seeds))))
    return [block.in_degrees(etype=relation) for relation in relations]


PATHS = {
    "building": lambda graph, _: knowledge_graph(len(graph.edge_types) // 2),
    "bidirectional": lambda graph, _: first(graph, subgraph="bidirectional", weight="w"),
    "blocks": lambda graph, _: first(
        graph, None, dict.fromkeys(graph.edge_types, ("w",)), blocks=True
    ),
    "tables by name": a_table_of_each_types_name,
    "links": lambda graph, _: first(graph, gl.Links(graph.edges(), exclude="both")),
    "links by id": lambda graph, _: first(
        graph, gl.Links(graph.edges(), exclude={t: {t: range(10)} for t in graph.edge_types})
    ),
    "pickles": lambda graph, _: pickle.loads(pickle.dumps(graph)),
    "stores": lambda graph, folder: (graph.save(folder), gl.open(folder)),
    "partitions": lambda graph, folder: gl.partition(graph, folder, 1),
    "dgl": through_dgl,
}


def lines_run(function, *arguments):
    lines = 0

    def trace(frame, event, argument):
        nonlocal lines
        lines += 1
        return trace if "graphloader" in frame.f_code.co_filename else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        function(*arguments)
    finally:
        sys.settrace(before)
    return lines


@pytest.mark.parametrize("path", PATHS)
def test_four_times_the_types_cost_four_times_the_lines(path, tmp_path):
    few, many = (lines_run(PATHS[path], knowledge_graph(n), tmp_path / str(n)) for n in (40, 160))
    assert 3 * few < many < 4.4 * few


def test_reverse_types_are_found_by_name_or_by_being_the_only_ones():
    names = ["ab r", "ba rev_r", "aa s", "aa t", "aa rev_t", "ac u", "ca v", "ab w", "ad rev_r"]
    schema = Schema(list("abcd"), [(name[0], name[3:], name[1]) for name in names])
    assert list(map(schema.reverse_of, range(9))) == [1, 0, 2, 4, 3, 6, 5, None, None]
