"""DGL graphs for the tests, and comparison of blocks in original ids."""

import pickle

import dgl
import torch
from graphloader import dgl as ours
from peer_graphs import draw, random_edges, random_typed

theirs = dgl.dataloading


def with_features(graph):
    for ntype in graph.ntypes:
        count = graph.num_nodes(ntype)
        graph.nodes[ntype].data.update({"x": torch.rand(count, 3), "y": draw(4, count)})
    for etype in graph.canonical_etypes:
        graph.edges[etype].data["w"] = torch.rand(graph.num_edges(etype))
    return graph


def plain(edge_index=None, count=60):
    edge_index = random_edges() if edge_index is None else edge_index
    return with_features(dgl.graph(tuple(edge_index), num_nodes=count))


def typed(counts=None, edges=None):
    if counts is None:
        counts, edges = random_typed()
    return with_features(dgl.heterograph({k: tuple(v) for k, v in edges.items()}, counts))


def clusters_file(folder, sizes):
    """A partition as DGL keeps it. The METIS of conda-forge's DGL cannot make one."""
    offsets, path = torch.tensor([0, *sizes]).cumsum(0), folder / "clusters.pkl"
    nodes = torch.randperm(sum(sizes), generator=torch.Generator().manual_seed(0))
    path.write_bytes(pickle.dumps((offsets, nodes)))
    return str(path)


def _rows(data, order):
    return {key: (value.dtype, value[order].tolist()) for key, value in data.items()}


def summary(graph, ordered):
    """All that a block or pair graph holds. Unless `ordered`, it is sorted by original id."""
    sides = (graph.srcnodes, graph.dstnodes) if graph.is_block else (graph.nodes, graph.nodes)
    parts = {"types": (graph.ntypes, sorted(graph.canonical_etypes)), "idtype": graph.idtype}

    def order_of(data):
        return slice(None) if ordered else data[dgl.NID].argsort()

    for number, side in enumerate(sides):
        for ntype in graph.srctypes if graph.is_block else graph.ntypes:
            parts[number, ntype] = _rows(side[ntype].data, order_of(side[ntype].data))
    for etype in graph.canonical_etypes:
        data = graph.edges[etype].data
        ends = zip(sides, etype[::2], graph.edges(etype=etype), strict=True)
        pairs = [side[name].data[dgl.NID][end][order_of(data)].tolist() for side, name, end in ends]
        parts[etype] = pairs, _rows(data, order_of(data))
    return parts


def listed(value, ordered=True):
    if isinstance(value, dict):
        return {name: listed(ids, ordered) for name, ids in value.items()}
    return value.dtype, value.tolist() if ordered else sorted(value.tolist())


def assert_chained(inputs, blocks):
    """Destinations lead the sources, and are the sources of the next block."""
    ids = inputs if isinstance(inputs, dict) else {blocks[0].srctypes[0]: inputs}
    for block in blocks:
        for ntype in block.srctypes:
            assert torch.equal(block.srcnodes[ntype].data[dgl.NID], ids[ntype])
            ids = ids | {ntype: ids[ntype][: block.num_dst_nodes(ntype)]}
            assert torch.equal(block.dstnodes[ntype].data[dgl.NID], ids[ntype])


def assert_same_epoch(graph, indices, make_sampler, our_graph=None, **options):
    got = ours.DataLoader(our_graph or graph, indices, make_sampler(ours), **options)
    want = theirs.DataLoader(graph, indices, make_sampler(theirs), **options)
    assert len(got) == len(want) > 0
    for (inputs, *seeds, blocks), (their_inputs, *their_seeds, their_blocks) in zip(
        got, want, strict=True
    ):
        assert_chained(inputs, blocks)
        assert listed(inputs, ordered=False) == listed(their_inputs, ordered=False)
        for own, other in zip(seeds, their_seeds, strict=True):
            if isinstance(other, dgl.DGLGraph):
                assert summary(own, ordered=True) == summary(other, ordered=True)
            else:
                assert listed(own) == listed(other)
        for own, other in zip(blocks, their_blocks, strict=True):
            assert our_graph or type(own) is type(other)
            assert summary(own, ordered=False) == summary(other, ordered=False)
