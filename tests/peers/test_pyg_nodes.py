"""NeighborLoader beside PyG's."""

import inspect
from collections import Counter

import numpy as np
import pytest
import torch
from peer_graphs import BUYS, LIKES, REV, ZI, A, assert_same_distribution, draw, random_edges, star
from pyg_data import PYGS_SORT, assert_same, assert_same_epoch, ours, plain, real, theirs, typed
from torch_geometric import EdgeIndex
from torch_geometric.data import Data
from torch_geometric.sampler import NumNeighbors
from torch_geometric.transforms import ToSparseTensor

SEEDS = torch.randperm(60, generator=torch.Generator().manual_seed(0))[:25]


def same(data, fanouts=(-1, -1), **options):
    fanouts = list(fanouts) if isinstance(fanouts, tuple) else fanouts
    assert_same_epoch("NeighborLoader", data, fanouts, **{"batch_size": 7} | options)


@pytest.mark.parametrize("name", [name for name in ours.__all__ if name[0].isupper()])
def test_arguments_are_pygs_in_its_order(name):
    def positional(module):
        parameters = inspect.signature(getattr(module, name).__init__).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]

    assert positional(ours) == positional(theirs)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fanouts": []},
        {"fanouts": [-1, 0, -1]},
        {"fanouts": [-1] * 4, "drop_last": True},
        {"input_nodes": SEEDS},
        {"input_nodes": SEEDS.tolist(), "input_id": torch.arange(25) + 100},
        {"input_nodes": draw(2, 60).bool()},
        {"replace": True},
        {"disjoint": True},
        {"subgraph_type": "induced"},
        {"directed": False},
        {"time_attr": "time"},
        {"time_attr": "time", "input_nodes": SEEDS, "input_time": draw(10, 25)},
        {"time_attr": "edge_time", "input_nodes": draw(60, 25), "input_time": draw(10, 25)},
        {"time_attr": "time", "temporal_strategy": "last", "fanouts": [2, 1]},
        {"sampler": [5, 3, 9, 0], "batch_size": 3},
        {"batch_sampler": [[5, 3], [1], [9, 0, 4]], "batch_size": 1},
        {"transform": lambda batch: batch.update({"double": batch.x * 2})},
    ],
    ids=lambda options: "-".join(options),
)
def test_plain_batches_are_pygs(options):
    same(plain(), **options)


@pytest.mark.parametrize(
    ("time", "options"),
    [
        (None, {}),
        (None, {"input_nodes": ("u", draw(2, 30).bool())}),
        (None, {"input_nodes": ("u", None), "disjoint": True}),
        (None, {"fanouts": {BUYS: [-1, 0], REV: [0, -1], LIKES: [-1, -1], ZI: [1, 1]}}),
        (None, {"fanouts": NumNeighbors({LIKES: [0, 0, 0]}, default=[-1, -1, -1])}),
        (None, {"subgraph_type": "induced"}),
        (None, {"subgraph_type": "bidirectional"}),
        ("nodes", {"time_attr": "time"}),
        ("edges", {"time_attr": "time", "input_time": draw(10, 20)}),
    ],
)
def test_typed_batches_are_pygs(time, options):
    same(typed(time=time), **{"input_nodes": "i"} | options)


def test_real_graphs_give_pygs_batches():
    same(real("cora"), batch_size=256, num_workers=0)
    same(real("cora"), input_nodes=torch.arange(200), disjoint=True, batch_size=64)
    same(real("acm"), input_nodes="paper", batch_size=1024)
    data = real("messages")
    edges = draw(data.num_edges, 40)
    seeds = {"input_nodes": data.edge_index[1, edges], "input_time": data.time[edges]}
    same(data, time_attr="time", batch_size=16, **seeds)
    same(data, [5, 5], time_attr="time", temporal_strategy="last", batch_size=16, **seeds)


def test_pygs_own_sort_only_reorders_the_neighbours_in_small_graphs(monkeypatch):
    monkeypatch.setattr("torch_geometric.sampler.utils.index_sort", PYGS_SORT)
    same(real("messages"), batch_size=512)
    got, want = (module.NeighborLoader(plain(), [-1, -1])([4, 2]) for module in (ours, theirs))
    for ids, counts in (("n_id", "num_sampled_nodes"), ("e_id", "num_sampled_edges")):
        hops = [[set(hop.tolist()) for hop in b[ids].split(b[counts])] for b in (got, want)]
        assert hops[0] == hops[1]


def test_bidirectional_has_pygs_edges_and_each_ones_own_id():
    data = plain()
    got, want = (
        module.NeighborLoader(data, [-1, -1], subgraph_type="bidirectional")([0, 1, 2])
        for module in (ours, theirs)
    )
    assert torch.equal(got.edge_attr, data.edge_attr[got.e_id])
    ends, original = got.n_id[got.edge_index], data.edge_index[:, got.e_id]
    assert ((ends == original).all(0) | (ends == original.flip(0)).all(0)).all()
    for batch in (got, want):
        del batch.e_id, batch.edge_attr, batch.edge_time
    assert_same(got, want)
    both_ways = ours.NeighborLoader(plain(A, 8), [-1, -1], subgraph_type="bidirectional")([0])
    pairs = map(tuple, both_ways.n_id[both_ways.edge_index].T.tolist())
    ids = dict(zip(pairs, both_ways.e_id.tolist(), strict=True))
    assert (ids[1, 0], ids[0, 1]) == (1, 4)


def test_unusual_attributes_are_sliced_as_pyg_does():
    class Own(Data):
        pass

    data = Own(edge_index=random_edges(), num_nodes=60)
    data.n_id, data.e_id, data.batch = torch.arange(60) * 2, torch.arange(200) * 3, draw(3, 60)
    data.array, data.scalar = np.random.rand(60, 2), torch.tensor(3)
    data.columns, data.half = torch.rand(4, 60).T, torch.rand(60, 2, 2).bfloat16()
    data.other_index = draw(9, 3, 200)
    same(data)
    same(plain(random_edges(count=60)))  # As many edges as nodes.
    same(Data(x=torch.rand(9, 2), edge_index=A[:, :0]))


def test_mapped_features_are_sliced(tmp_path):
    data = plain()
    np.save(tmp_path / "x.npy", data.x.numpy())
    want, data.x = data.x, np.load(tmp_path / "x.npy", mmap_mode="r")
    for batch in ours.NeighborLoader(data, [2], batch_size=30):
        assert torch.equal(batch.x, want[batch.n_id])


def test_sparse_adjacency_gives_pygs_batches():
    data = plain()
    data.edge_weight = torch.rand(200)
    del data.edge_attr
    same(ToSparseTensor()(data))
    same(ToSparseTensor()(typed()), input_nodes="i")


@pytest.mark.parametrize("key", ["adj", "adj_t"])
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_torch_sparse_adjacency_keeps_its_form(key, layout):
    dense = torch.rand(20, 20) * (draw(4, 20, 20) == 0)
    matrix = (dense if key == "adj" else dense.T).to_sparse(layout=layout)
    batch = ours.NeighborLoader(Data(num_nodes=20, **{key: matrix}), [-1])([3, 7])
    want = dense[batch.n_id][:, batch.n_id]
    want[:, 2:] = 0
    assert batch[key].layout == layout
    assert torch.equal(batch[key].to_dense(), want if key == "adj" else want.T)


@pytest.mark.parametrize(
    "change", [torch.Tensor.int, lambda edges: edges.T.contiguous().T, EdgeIndex]
)
def test_odd_edges_give_the_same_batches(change):
    data = plain()
    want = theirs.NeighborLoader(data, [-1, -1])([4, 2])
    data.edge_index = change(data.edge_index)
    assert_same(ours.NeighborLoader(data, [-1, -1], is_sorted=True)([4, 2]), want)


def test_float_times_order_as_integers_do():
    data, options = plain(), {"time_attr": "time", "batch_size": 60}
    (want,) = theirs.NeighborLoader(data, [-1, -1], input_time=draw(10, 60), **options)
    data.time = data.time / 4
    (got,) = ours.NeighborLoader(data, [-1, -1], input_time=draw(10, 60) / 4, **options)
    assert torch.equal(got.e_id, want.e_id) and torch.equal(got.seed_time, want.seed_time / 4)


@pytest.mark.parametrize(
    "options",
    [{}, {"replace": True}, {"weight_attr": "w"}, {"weight_attr": "w", "replace": True}],
)
def test_picks_are_distributed_as_pygs(options):
    # Many copies of a star with five leaves, so that one batch holds many draws.
    copies = 3000
    edge_index = torch.cat([star(5) + 6 * n for n in range(copies)], 1)
    data = Data(edge_index=edge_index, num_nodes=6 * copies, w=torch.arange(1.0, 6).repeat(copies))

    def picks(module):
        torch.manual_seed(0)
        seeds = torch.arange(copies) * 6
        (batch,) = module.NeighborLoader(data, [2], seeds, batch_size=copies, **options)
        return Counter(map(tuple, (batch.e_id % 5).view(-1, 2).sort().values.tolist()))

    assert_same_distribution(picks(ours), picks(theirs))


def test_sizes_over_two_hops_are_distributed_as_pygs():
    def sizes(module):
        torch.manual_seed(0)
        loader = module.NeighborLoader(plain(), [2, 2], [3, 4, 5] * 600, batch_size=3)
        return Counter(batch.num_nodes // 2 for batch in loader)

    assert_same_distribution(sizes(ours), sizes(theirs))


def test_repeated_seeds_each_get_their_edges():
    (batch,) = ours.NeighborLoader(plain(A, 8), [-1], [0, 0], batch_size=2)
    assert batch.n_id.tolist() == [0, 0, 2, 1]
    assert batch.edge_index.tolist() == [[2, 3, 2, 3], [0, 0, 1, 1]]
    assert batch.e_id.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("fanout", [2, 3, -1])
def test_zero_weights_are_never_drawn(fanout):
    data = Data(edge_index=star(3), num_nodes=4, w=torch.tensor([0.0, 0, 1]))
    loader = ours.NeighborLoader(data, [fanout], weight_attr="w")
    assert next(iter(loader)).e_id.tolist() == [2]
    data.w.zero_()
    assert next(iter(loader)).e_id.tolist() == []


def test_weights_are_the_edges_where_the_nodes_are_as_many():
    edge_index, w = torch.tensor([[1, 2, 0], [0, 0, 1]]), torch.tensor([0.0, 2, 3])
    data = Data(edge_index=edge_index, num_nodes=3, w=w)
    batch = ours.NeighborLoader(data, [1], weight_attr="w")([0])
    assert (batch.e_id.tolist(), batch.w.tolist()) == ([1], [2])


def test_a_hub_is_sampled_evenly():
    data = Data(edge_index=star(43691), num_nodes=43692)
    torch.manual_seed(0)
    batch = ours.NeighborLoader(data, [20000], replace=True)([0])
    assert abs((batch.e_id < 43691 // 2).float().mean() - 0.5) < 0.015  # Four deviations.


def test_times_for_all_nodes_are_read_through_a_mask():
    mask, times = draw(2, 60).bool(), draw(10, 60)
    (batch,) = ours.NeighborLoader(plain(), [1], mask, times, time_attr="time", batch_size=60)
    assert torch.equal(batch.seed_time, times[mask])
