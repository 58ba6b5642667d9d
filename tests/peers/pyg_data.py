"""Data objects for the PyG tests, and exact comparison of batches."""

import torch
from graphloader import pyg as ours
from peer_graphs import acm, cora, draw, messages, random_edges, random_typed
from torch_geometric import loader as theirs
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import BaseSampler, SamplerOutput
from torch_geometric.sampler import utils as sampler_utils
from torch_sparse import SparseTensor

# Below 32,768 edges PyG sorts them unstably, so the order of one node's neighbours depends on the
# processor. The tests give it a stable sort, which it has for larger graphs.
PYGS_SORT = sampler_utils.index_sort
sampler_utils.index_sort = lambda values: values.sort(stable=True)


def plain(edge_index=None, count=60):
    edge_index = random_edges() if edge_index is None else edge_index
    edges = edge_index.size(1)
    return Data(
        x=torch.rand(count, 3),
        edge_index=edge_index,
        edge_attr=torch.rand(edges, 2),
        y=draw(4, count),
        time=draw(10, count),
        edge_time=draw(10, edges),
        title="whole graph",
        sizes=torch.tensor([1, 2]),
    )


def typed(counts=None, edges=None, time=None):
    if counts is None:
        counts, edges = random_typed()
    data = HeteroData()
    data.title = "whole graph"
    for name, count in counts.items():
        data[name].x = torch.rand(count, 3)
        if time == "nodes" and name != "z":
            data[name].time = draw(10, count)
    for name, edge_index in edges.items():
        data[name].edge_index = edge_index
        data[name].edge_attr = torch.rand(edge_index.size(1), 2)
        if time == "edges":
            data[name].time = draw(10, edge_index.size(1))
    return data


def real(name):
    if name == "cora":
        edge_index, x = cora()
        return Data(x=x[:, :16].contiguous(), edge_index=edge_index)
    if name == "acm":
        return typed(*acm())
    edge_index, time = messages()
    return Data(edge_index=edge_index, time=time, num_nodes=1900)


class Ring(BaseSampler):
    """Gives each seed an edge from the next node, whether or not `data` has it."""

    def around(self, seeds, metadata):
        own = torch.arange(len(seeds))
        nodes = torch.cat([seeds, (seeds + 1) % 60])
        return SamplerOutput(nodes, own + len(seeds), own, seeds, metadata=metadata)

    def sample_from_nodes(self, index):
        return self.around(index.node, (index.input_id, index.time))

    def sample_from_edges(self, index, neg_sampling=None):
        ends = torch.cat([index.row, index.col])
        pairs = torch.arange(len(ends)).view(2, -1)
        return self.around(ends, (index.input_id, pairs, index.label, None))


def assert_same_value(key, got, want):
    assert type(got) is type(want), key
    if isinstance(want, SparseTensor):
        assert got.sparse_sizes() == want.sparse_sizes()
        assert torch.equal(got.to_dense(), want.to_dense()), key
    elif isinstance(want, torch.Tensor):
        assert got.dtype == want.dtype and torch.equal(got, want), key
    else:
        assert got == want, key


def assert_same(got, want):
    assert type(got) is type(want)
    assert [store._key for store in got.stores] == [store._key for store in want.stores]
    for own, other in zip(got.stores, want.stores, strict=True):
        assert set(own.keys()) == set(other.keys()), own._key
        for key, value in other.items():
            assert_same_value((own._key, key), own[key], value)


def assert_same_epoch(name, *args, **options):
    got, want = (getattr(module, name)(*args, **options) for module in (ours, theirs))
    assert len(got) == len(want) > 0
    for own, other in zip(got, want, strict=True):
        assert_same(own, other)
