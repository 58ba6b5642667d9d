"""A gl.Graph as `data`, the ways between the two interfaces, and unusual attributes."""

import warnings

import graphloader as gl
import pytest
import torch
from peer_graphs import BUYS, A, draw
from pyg_data import assert_same, assert_same_epoch, ours, plain, theirs, typed
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE
from torch_geometric.transforms import ToSparseTensor

pytestmark = pytest.mark.filterwarnings("ignore:.*runs in Python")

PAIRS = torch.stack([draw(20, 23, seed=1), draw(20, 23, seed=2)])


def tables_only(data):
    """As a graph has it: with counts, and without what describes the whole."""
    del data.title, data.sizes
    for store in data.node_stores:
        store.num_nodes = store.num_nodes
    return data


@pytest.mark.parametrize("hook", [None, lambda out: out])
@pytest.mark.parametrize(
    ("name", "make", "options"),
    [
        ("NeighborLoader", plain, {"time_attr": "time"}),
        ("NeighborLoader", typed, {"input_nodes": "i"}),
        ("LinkNeighborLoader", plain, {}),
        ("LinkNeighborLoader", typed, {"edge_label_index": BUYS}),
        ("LinkNeighborLoader", typed, {"edge_label_index": (("u", "wants", "i"), PAIRS)}),
    ],
)
def test_an_opened_store_gives_the_batches_of_its_data(name, make, options, hook, tmp_path):
    data = tables_only(make())
    gl.Graph.from_pyg(data).save(tmp_path / "store")
    options = options | {"batch_size": 25, "transform_sampler_output": hook}
    got = getattr(ours, name)(gl.open(tmp_path / "store"), [-1, -1], **options)
    for own, other in zip(got, getattr(theirs, name)(data, [-1, -1], **options), strict=True):
        assert_same(own, other)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("ShaDowKHopSampler", (2, 2)),
        ("GraphSAINTNodeSampler", (9, 2, 3)),
        ("RandomNodeLoader", (3,)),
    ],
)
def test_subgraph_loaders_take_a_graph(name, args):
    data = tables_only(plain())
    graph = gl.Graph.from_pyg(data)
    graph.ndata["tags"] = gl.Ragged(torch.arange(60).repeat_interleave(2), torch.arange(61) * 2)
    data.tags, epochs = torch.arange(60).repeat(2, 1).T, []
    for source in (graph, data):
        torch.manual_seed(0)
        epochs.append(list(getattr(ours, name)(source, *args)))
    for own, other in zip(*epochs, strict=True):
        own.tags = torch.tensor(own.tags.tolist())
        assert_same(own, other)
    assert "node_norm" not in graph.ndata


def test_a_graphs_tables_are_read_anew_and_must_not_clash():
    graph = gl.Graph.from_edges(*A, 8)
    loader = ours.NeighborLoader(graph, [-1], [0])
    graph.ndata["w"] = torch.arange(8)
    assert next(iter(loader)).w.tolist() == [0, 2, 1]
    graph.edata["w"] = torch.arange(7)
    with pytest.raises(ValueError, match="table called 'w'"):
        iter(loader)


def test_from_pyg_copies_the_tables_and_names_what_it_leaves():
    data = plain()
    data.names, data.pos = ["a"] * 60, torch.rand(59)
    with pytest.warns(UserWarning, match="names is no dense array.*data.pos has 59 rows"):
        graph = gl.Graph.from_pyg(data)
    assert torch.equal(torch.stack(graph.edges()), data.edge_index)
    assert (set(graph.ndata), set(graph.edata)) == ({"x", "y", "time"}, {"edge_attr", "edge_time"})
    assert torch.equal(graph.ndata["x"], data.x)
    assert graph.ndata["x"].data_ptr() != data.x.data_ptr()
    with pytest.raises(TypeError, match="data is a dict"):
        gl.Graph.from_pyg({})


def test_from_pyg_reads_a_sparse_matrix():
    data = ToSparseTensor()(Data(edge_index=A, edge_weight=torch.arange(7.0), num_nodes=8))
    graph = gl.Graph.from_pyg(data)
    assert torch.equal(torch.stack(graph.edges()), A[:, graph.edata["edge_weight"].long()])


@pytest.mark.parametrize("distinct", [False, True])
def test_to_pyg_gives_pygs_batch_of_nodes(distinct):
    for data, seeds, given in [(plain(), range(9), None), (typed(), {"i": range(9)}, "i")]:
        graph = gl.Graph.from_pyg(tables_only(data))
        sampler = gl.NeighborSampler([-1, -1], disjoint=distinct)
        batch = gl.DataLoader(graph, seeds, sampler, distinct=distinct)[0]
        want = theirs.NeighborLoader(data, [-1, -1], given, disjoint=distinct)(list(range(9)))
        assert_same(batch.to_pyg(), want)


def test_to_pyg_gives_pygs_batch_of_links():
    data, labels = tables_only(typed()), draw(3, 23)
    links = gl.Links({BUYS: PAIRS}, label={BUYS: labels}, sort=True)
    got = gl.DataLoader(gl.Graph.from_pyg(data), links, gl.NeighborSampler([-1]))[0].to_pyg()
    assert got[BUYS].pop("batch_size") == 23
    assert_same(got, *theirs.LinkNeighborLoader(data, [-1], (BUYS, PAIRS), labels, batch_size=23))


def test_to_pyg_of_other_batches():
    data, model = plain(), GraphSAGE(3, 4, 2)
    graph, sampler = gl.Graph.from_pyg(data), gl.NeighborSampler([-1, -1])
    fused = gl.DataLoader(graph, range(9), sampler, aggregate={"x": "mean"})[0].to_pyg()
    assert "edge_index" not in fused
    want = model(data.x, data.edge_index)[:9]
    torch.testing.assert_close(ours.forward_seeds(model, fused), want)

    graph, induced = gl.Graph.from_pyg(typed()), gl.NeighborSampler([], subgraph="induced")
    links = gl.Links({BUYS: PAIRS}, negatives=2, triplets=True)
    triplets = gl.DataLoader(graph, links, sampler)[0].to_pyg()
    assert torch.equal(triplets["u"].n_id[triplets["u"].src_index], PAIRS[0])
    assert triplets["i"].dst_neg_index.shape == (23, 2)
    clusters = gl.Clusters({name: torch.arange(n) % 2 for name, n in graph.num_nodes.items()})
    half = gl.DataLoader(graph, clusters, induced, batch_size=1)[1].to_pyg()
    assert half.validate() and half["i"].n_id.tolist() == list(range(1, 20, 2))
    with pytest.raises(ValueError, match="blocks=False"):
        gl.DataLoader(graph, {"i": [0]}, gl.NeighborSampler([1], blocks=True))[0].to_pyg()


def test_to_pyg_keeps_what_a_sampler_added_and_refuses_a_clash():
    batch = gl.Batch(n_id=torch.arange(8), edge_index=A, edge_weight=torch.rand(7))
    assert_same(
        batch.to_pyg(),
        Data(edge_index=A, n_id=batch.n_id, edge_weight=batch.edge_weight, num_nodes=8),
    )
    batch.edata["edge_weight"] = torch.rand(7)
    with pytest.raises(ValueError, match="table is called 'edge_weight'"):
        batch.to_pyg()


def test_to_pyg_deals_out_an_added_dict_only_if_it_is_by_type():
    graph = gl.Graph.from_pyg(typed())
    batch = gl.DataLoader(graph, {"i": [0]}, gl.NeighborSampler([1]))[0]
    batch.depth, batch.notes = {"i": 1, BUYS: 2}, {"rate": 0.5}
    data = batch.to_pyg()
    assert data.node_types == list(graph.node_types) and data.notes == {"rate": 0.5}
    assert (data["i"].depth, data[BUYS].depth) == (1, 2)


def test_labels_of_some_nodes_are_passed_on_whole():
    edge_index = torch.tensor([[0, 1, 2, 0], [1, 2, 0, 2]])
    data = Data(x=torch.rand(3, 2), edge_index=edge_index, y=torch.ones(2), y_index=draw(3, 2, 2))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "data.y")
        assert_same_epoch("LinkNeighborLoader", data, [-1])


@pytest.mark.parametrize(("key", "rows"), [("y", 59), ("edge_attr", 60), ("x", 200)])
def test_an_attribute_of_the_wrong_length_goes_as_in_pyg_with_one_warning(key, rows):
    data = plain()
    data.num_nodes, data[key] = 60, draw(9, rows)
    with pytest.warns(UserWarning, match=f"data.{key} has {rows} rows") as caught:
        assert_same_epoch("NeighborLoader", data, [-1], batch_size=30)
    assert sum(" rows, for " in str(warning.message) for warning in caught) == 1


def test_a_list_is_sliced():
    data = plain()
    data.names = list(map(str, range(60)))
    batch = ours.NeighborLoader(data, [2])([4, 7])
    assert batch.names == list(map(str, batch.n_id.tolist()))


class WithPairs(Data):
    def __cat_dim__(self, key, *args, **kwargs):
        return (0, 1) if key == "distance" else super().__cat_dim__(key, *args, **kwargs)


def test_a_dense_matrix_of_pairs_goes_as_in_pyg():
    data = WithPairs(x=torch.rand(8, 2), edge_index=A, distance=torch.rand(8, 8))
    assert_same_epoch("NeighborLoader", data, [-1], batch_size=3)
    assert_same_epoch("RandomNodeLoader", data, 2)
    assert_same_epoch("ShaDowKHopSampler", data, 1, 99, batch_size=3)
    for module in (ours, theirs):
        (batch,) = module.GraphSAINTNodeSampler(data, 3)
        rows = (batch.x[:, None] == data.x).all(2).nonzero()[:, 1]
        assert torch.equal(batch.distance, data.distance[rows])


@pytest.mark.parametrize("options", [{}, {"disjoint": True}, {"pad": True}])
def test_links_with_a_fused_last_hop(options):
    data, model = plain(), GraphSAGE(3, 4, 2)
    loader = ours.LinkNeighborLoader(
        data, [-1, -1], PAIRS, batch_size=23, aggregate={"x": "mean"}, **options
    )
    (batch,) = loader
    got = ours.forward_seeds(model, batch)[batch.edge_label_index]
    torch.testing.assert_close(got, model(data.x, data.edge_index)[PAIRS])


def test_padded_trees_are_numbered_by_their_links():
    padded, whole = (
        next(
            iter(
                ours.LinkNeighborLoader(plain(), [-1], PAIRS, disjoint=True, batch_size=23, pad=pad)
            )
        )
        for pad in (True, False)
    )
    assert torch.equal(padded.batch[padded.node_mask], whole.batch)
