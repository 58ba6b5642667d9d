"""Layers, the aggregated last hop and padding, against the plain batch that the oracle checks."""

import copy
import pickle
import warnings
from itertools import accumulate

import graphloader as gl
import pytest
import torch
from core_support import make_loader, plain, random_graph
from test_option_combinations import Case

pytestmark = pytest.mark.filterwarnings("ignore:time does not limit", "ignore:no edge type")


def random_loader(number, device="cpu", **options):
    case = Case(number)
    generator = torch.Generator().manual_seed(number)
    for name, count in case.world.counts.items():
        case.graph.ndata[name]["x"] = torch.randn(count, 2, 3, generator=generator)
    for name, edges in case.world.edges.items():
        case.graph.edata[name]["id"] = torch.arange(len(edges))
    count = case.world.counts["a"]
    seeds = gl.Nodes({"a": range(count)}, time={"a": case.times(count)} if case.timed else None)
    if "aggregate" in options and not next(iter(case.sampler.fanouts.values())):
        options.pop("aggregate")
    loader = gl.DataLoader(
        case.graph, seeds, case.sampler, batch_size=3, seed=1, device=device, **options
    )
    return case.sampler, loader


def expected_layers(sampler, batch):
    """By definition: for each layer and edge type, its (source, destination, id) in order."""
    layers = []
    for hop in range(len(batch.num_sampled_nodes["a"]) - 1):
        layer = {}
        for name, counts in batch.num_sampled_edges.items():
            edges = list(
                zip(*batch.edge_index[name].tolist(), batch.e_id[name].tolist(), strict=True)
            )
            edges = edges[sum(counts[:hop]) if sampler.blocks else 0 : sum(counts[: hop + 1])]
            if sampler.direction == "out":
                name, edges = name[::-1], [(v, u, e) for u, v, e in edges]
            layer[name] = edges
        layers.insert(0, layer)
    return layers


def check_layers(layers, expected, node_counts):
    assert len(layers) == len(expected)
    for depth, (layer, edges) in enumerate(zip(layers[::-1], expected[::-1], strict=True)):
        assert layer.num_dst == {n: sum(counts[: depth + 1]) for n, counts in node_counts.items()}
        assert layer.num_src == {n: sum(counts[: depth + 2]) for n, counts in node_counts.items()}
        for name, triples in edges.items():
            rows = [[u for u, v, _ in triples if v == row] for row in range(layer.num_dst[name[2]])]
            assert layer.indptr[name].tolist() == [0, *accumulate(map(len, rows))]
            assert layer.indices[name].tolist() == [u for row in rows for u in row]
            assert layer.e_id[name].tolist() == [e for _, _, e in triples]
            assert torch.equal(layer.edata[name]["id"], layer.e_id[name])
            dense = torch.zeros(len(rows), layer.num_src[name[0]])
            for u, v, _ in triples:
                dense[v, u] += 1
            unit = torch.eye(dense.size(1), device=layer.adj[name].device)
            assert torch.equal((layer.adj[name] @ unit).cpu(), dense)


@pytest.mark.parametrize("number", range(40))
def test_layers_hold_their_hops_edges_in_either_form(number, device):
    sampler, loader = random_loader(number, device)
    reference = random_loader(number)[1][0]
    expected = expected_layers(sampler, reference)
    for _ in range(3):  # A loader whose layers are read goes over to CSC.
        batch = loader[0]
        check_layers(batch.layers, expected, reference.num_sampled_nodes)
    assert ("edge_index" in vars(batch)) == (not expected or sampler.direction == "out")
    check_layers(batch.to("cpu").layers, expected, reference.num_sampled_nodes)
    assert plain(batch.edge_index) == plain(reference.edge_index)
    loader[0]
    assert "edge_index" in vars(loader[0])


def test_layers_are_views_of_one_array():
    loader = make_loader(fanouts=[4, 3, 2])
    for batch in loader:
        assert len({layer.indices.data_ptr() for layer in batch.layers}) == 1
        assert all(
            layer.adj.col_indices().data_ptr() == layer.indices.data_ptr() for layer in batch.layers
        )
    assert len({layer.indptr.data_ptr() for layer in batch.layers}) == 1
    for twin in (pickle.loads(pickle.dumps(batch)), copy.deepcopy(batch)):
        assert torch.equal(twin.layers[1].adj.to_dense(), batch.layers[1].adj.to_dense())
        assert torch.equal(twin.edge_index, batch.edge_index)


@pytest.mark.parametrize("change", [lambda index: index[:, 1:], lambda index: index.flip(1)])
@pytest.mark.parametrize("read_before", [0, 3])
def test_other_edges_than_the_sampled_have_no_layers(change, read_before):
    loader = make_loader()
    for _ in range(read_before):
        assert loader[0].layers[0].adj.is_sparse_csr
    batch = loader[0]
    batch.edge_index = change(batch.edge_index)
    with pytest.raises(ValueError, match="take the layers first"):
        len(batch.layers)
    batch.edge_index = loader[0].edge_index.clone()
    assert torch.equal(batch.layers[0].edge_index, batch.edge_index)


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_loop_that_edits_its_batches_gets_the_same_layers_in_either_form(workers, blocks):
    graph = random_graph()
    graph.edata["w"] = torch.ones(graph.num_edges)
    sampler = gl.NeighborSampler([4, 3], blocks=blocks)
    forms = set()
    for batch in gl.DataLoader(graph, range(200), sampler, batch_size=10, num_workers=workers):
        forms.add("edge_index" in vars(batch))
        batch.edata["w"] = batch.edata["w"] * 2
        outer, inner = batch.layers
        assert blocks or (outer.edata["w"] == 2).all()
        assert inner.adj._nnz() == len(inner.e_id)
        if batch.input_id[0] > 80:
            outer.edge_index = outer.edge_index[:, ::2]
            assert outer.indices.tolist() == outer.edge_index[0].tolist()
            assert outer.adj._nnz() == outer.indptr[-1] == (len(outer.e_id) + 1) // 2
    assert forms == {False, True}
    outer.edge_index = outer.edge_index.flip(1)
    with pytest.raises(ValueError, match="sorted by destination"):
        len(outer.adj)


def test_a_moved_batch_has_its_edges_once():
    loader = make_loader()
    for _ in range(3):
        moved = loader[0]._cloned()
        assert (
            moved.layers[1].indptr.data_ptr()
            and moved.layers[1].e_id.data_ptr() == moved.e_id.data_ptr()
        )
        assert moved.layers[0].indices.data_ptr() == moved.layers[1].indices.data_ptr()


def test_reading_adj_does_not_renew_the_users_warnings():
    assert make_loader()[0].layers[0].adj.is_sparse_csr
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("default")
        for batch in make_loader():
            assert batch.layers[0].adj.is_sparse_csr
            warnings.warn("the user's own", stacklevel=1)
    assert len(shown) == 1


@pytest.mark.gpu
def test_a_matrix_with_more_entries_than_cells_is_refused_on_a_gpu():
    sampler = gl.NeighborSampler([10], replace=True)
    batch = gl.DataLoader(gl.Graph.from_edges([1], [0]), [0], sampler, device="cuda")[0]
    with pytest.raises(ValueError, match=r"give the model layer\.edge_index"):
        len(batch.layers[0].adj)


@pytest.mark.parametrize("fanouts", [[], [2]])
def test_only_directional_batches_have_layers(fanouts):
    sampler = gl.NeighborSampler(fanouts, subgraph="induced")
    assert gl.DataLoader(random_graph(), range(99), sampler)[0].layers is None


def reduced(rows, reduction):
    """In float32 and in order, as the manual promises."""
    total = rows[0].clone()
    for row in rows[1:]:
        total = torch.maximum(total, row) if reduction == "max" else total + row
    return total / torch.tensor(float(len(rows))) if reduction == "mean" else total


@pytest.mark.parametrize("number", range(60))
def test_the_aggregate_is_what_the_outermost_layer_would_bring(number, device):
    reduction = ["mean", "sum", "max"][number % 3]
    sampler, loader = random_loader(number, device, aggregate={"x": reduction})
    whole = random_loader(number)[1][0]
    outermost, *inner = expected_layers(sampler, whole) or [{}]
    counts = {name: some[:-1] or some for name, some in whole.num_sampled_nodes.items()}
    for _ in range(3):
        batch = loader[0]
        check_layers(batch.layers, inner, counts)
        for name, some in counts.items():
            assert torch.equal(batch.n_id[name].cpu(), whole.n_id[name][: sum(some)])
        for name, edges in outermost.items():
            x, expected = whole.ndata[name[0]]["x"], torch.zeros(sum(counts[name[2]]), 2, 3)
            for row in {v for _, v, _ in edges}:
                expected[row] = reduced(x[[u for u, v, _ in edges if v == row]], reduction)
            assert torch.equal(batch.aggregated[name]["x"].cpu(), expected)


@pytest.mark.parametrize("widen", [[], ["x"]])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float8_e5m2, torch.int8])
def test_a_narrow_table_is_aggregated_as_its_floats(dtype, widen, device):
    graph, options = random_graph(), {"aggregate": {"x": "mean"}, "device": device}
    narrow = (graph.ndata["x"] % 50 - 20).to(dtype)
    graph.ndata["x"] = narrow.float()
    expected = make_loader(graph, **options)[0].aggregated["x"]
    graph.ndata["x"] = narrow
    batch = make_loader(graph, widen=widen, **options)[0]
    assert torch.equal(batch.aggregated["x"], expected) and expected.any()
    assert batch.ndata["x"].dtype == (torch.float32 if widen else dtype)


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"aggregate": "mean"}, TypeError, "give a dict by name"),
        ({"aggregate": {"x": "median"}}, ValueError, r"aggregate\['x'\] is 'median'"),
        ({"aggregate": {"z": "sum"}}, ValueError, r"gathered are \['x', 'y'\]"),
        ({"aggregate": {"y": "sum"}}, TypeError, "torch.int64; store it as float32"),
        ({"aggregate": {"x": "sum"}, "fanouts": []}, ValueError, "give a fan-out"),
        ({"pad": "yes"}, TypeError, "pad is 'yes'"),
    ],
)
def test_bad_options_are_named(options, error, message):
    graph = random_graph()
    graph.ndata["y"] = torch.arange(300)
    with pytest.raises(error, match=message):
        make_loader(graph, **options)


@pytest.mark.parametrize("options", [{"pad": True}, {"aggregate": {"x": "sum"}}])
@pytest.mark.parametrize(
    "sampler", [gl.WalkSampler(2), gl.NeighborSampler([2], subgraph="induced")]
)
def test_a_batch_without_layers_is_neither_padded_nor_aggregated(sampler, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} needs batches with layers"):
        gl.DataLoader(random_graph(), [1], sampler, **options)


@pytest.mark.parametrize("number", range(60))
def test_padding_surrounds_the_same_batch_and_reaches_no_real_node(number, device):
    options = {"aggregate": {"x": "sum"}} if number % 2 else {}
    sampler, loader = random_loader(number, device, pad=True, **options)
    batch, real = loader[0].to("cpu"), random_loader(number, **options)[1][0]
    assert batch.batch_size == real.batch_size
    for name, mask in batch.node_mask.items():
        assert mask[: real.num_sampled_nodes[name][0]].all()
        assert len(mask) == sum(batch.num_sampled_nodes[name])
        assert torch.equal(batch.n_id[name][mask], real.n_id[name])
        assert torch.equal(batch.ndata[name]["x"][mask], real.ndata[name]["x"])
        if real.batch is not None:
            assert torch.equal(batch.batch[name][mask], real.batch[name])
            assert (batch.batch[name][~mask] == real.batch_size["a"]).all()
    for name, mask in batch.edge_mask.items():
        assert torch.equal(batch.e_id[name][mask], real.e_id[name])
        for end, index, expected in zip(
            name[::2], batch.edge_index[name], real.edge_index[name], strict=True
        ):
            assert torch.equal(batch.node_mask[end][index], mask)
            assert torch.equal(batch.node_mask[end].cumsum(0)[index[mask]] - 1, expected)
    for name, tables in (real.aggregated or {}).items():
        rows = batch.node_mask[name[2]]
        assert torch.equal(batch.aggregated[name]["x"][rows], tables["x"])
        assert not batch.aggregated[name]["x"][~rows].any()
    check_layers(batch.layers, expected_layers(sampler, batch), batch.num_sampled_nodes)


def shape_of(batch):
    return (*batch.num_sampled_nodes, *batch.num_sampled_edges)


def test_padded_shapes_repeat_and_depend_on_no_other_batch():
    graph = random_graph(nodes=20_000, edges=200_000)
    options = {"seeds": range(10_000), "fanouts": [8, 5], "batch_size": 128, "pad": True}
    epoch = list(make_loader(graph, num_workers=2, **options))
    assert len(set(map(shape_of, epoch))) <= 2
    assert all(batch.node_mask.float().mean() > 1 / 1.15 for batch in epoch[:3])
    assert plain(make_loader(graph, **options)[41]) == plain(epoch[41])


def test_a_batch_far_above_the_trials_loses_no_edge():
    graph = random_graph()
    many = make_loader(graph, batch_size=1, pad=True).sample(range(200))
    assert torch.equal(many.e_id[many.edge_mask], make_loader(graph).sample(range(200)).e_id)


def test_one_count_far_above_the_trials_leaves_the_others_alone():
    src, dst = random_graph(nodes=3000, edges=30_000).edges()
    rare = "r", "to", "u"
    graph = gl.Graph.from_edges({("u", "to", "u"): (src, dst), rare: (range(5000), [2999] * 5000)})
    sampler = gl.NeighborSampler([-1])
    loader = gl.DataLoader(graph, {"u": range(2000)}, sampler, batch_size=50, pad=True, seed=0)
    usual, odd = loader[0], loader.sample({"u": range(2950, 3000)})
    assert odd.edge_mask[rare].sum() == 5000
    assert len(odd.n_id["u"]) <= 1.25 * len(usual.n_id["u"])
    assert torch.equal(odd.layers[0].edge_mask[rare], odd.edge_mask[rare])


def test_padding_keeps_links_and_the_size_of_node_sets():
    graph = random_graph()
    for seeds in (
        gl.Links([end[:30] for end in graph.edges()], negatives=1),
        gl.Saint("edge", steps=2),
    ):
        batch, real = (make_loader(graph, seeds, pad=pad)[1] for pad in (True, False))
        assert batch.batch_size == real.batch_size
        assert plain(batch.edge_label_index) == plain(real.edge_label_index)
    assert not list(make_loader(graph, [], pad=True))
