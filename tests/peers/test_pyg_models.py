"""forward_seeds, layers and infer against the plain call of PyG's models."""

import copy
import re
import warnings
from pathlib import Path

import graphloader as gl
import pytest
import torch
from graphloader import _core
from graphloader import pyg as ours
from graphloader.pyg import _sweep, forward_seeds, infer, layers
from pyg_data import typed
from torch.nn.utils import prune
from torch_geometric import loader as theirs
from torch_geometric import nn
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import AddSelfLoops, NormalizeFeatures, ToDevice
from torch_geometric.utils import scatter

WIDTH = 20
MODELS = [
    (nn.GraphSAGE, {}),
    (nn.GraphSAGE, {"aggr": "sum", "jk": "cat", "act_first": True, "act": "tanh"}),
    (nn.GraphSAGE, {"aggr": "max", "jk": "max", "normalize": True}),
    (nn.GraphSAGE, {"project": True, "jk": "lstm", "bias": False}),
    (nn.GraphSAGE, {"aggr": "max", "project": True, "root_weight": False, "jk": "last"}),
    (nn.GraphSAGE, {"aggr": ["mean", "std", "min"]}),
    (nn.GraphSAGE, {"norm": "layer_norm", "norm_kwargs": {"mode": "node"}, "act": None}),
    (nn.GCN, {}),
    (nn.GCN, {"improved": True, "jk": "cat"}),
    (nn.GCN, {"add_self_loops": False}),
    (nn.GCN, {"normalize": False, "bias": False}),
    (nn.GCN, {"given": "edge_weight"}),
    (nn.GCN, {"given": "edge_weight", "improved": True}),
    (nn.GCN, {"given": "edge_weight", "normalize": False}),
    (nn.GAT, {"heads": 2}),
    (nn.GAT, {"v2": True, "heads": 2, "residual": True, "jk": "cat"}),
    (nn.GAT, {"given": "edge_attr", "edge_dim": 2, "concat": False, "heads": 3}),
    (nn.GAT, {"given": "edge_attr", "edge_dim": 2, "v2": True, "add_self_loops": False}),
    (nn.GIN, {"train_eps": True, "eps": 0.3}),
    (nn.GIN, {"aggr": "mean", "jk": "max"}),
    (nn.GIN, {"aggr": "softmax"}),
]
# These depend on the whole batch, so only forward_seeds takes them.
OF_BATCHES = [(nn.GraphSAGE, {"aggr": "lstm"}), (nn.GCN, {"aggr": "max"})]


def cases(models):
    return pytest.mark.parametrize(
        "kind, options", models, ids=lambda v: getattr(v, "__name__", str(v))
    )


@pytest.fixture
def data():
    """With self-loops, repeated edges, a hub, and nodes without edges."""
    torch.manual_seed(0)
    edges = torch.randint(140, (2, 500))
    edges[1, :60] = 7
    edges = torch.cat([edges[:, edges[0] != edges[1]], edges[:, 200:220]], 1)
    edges = torch.cat([edges, torch.arange(0, 140, 3).repeat(2, 1)], 1)
    count = edges.size(1)
    weights, attributes = torch.rand(count) + 0.1, torch.randn(count, 2)
    return Data(torch.randn(150, WIDTH), edges, attributes, edge_weight=weights)


def make(kind, options=(), depth=3):
    """The model, and the function that takes its keywords from a batch."""
    options = dict(options)
    given = options.pop("given", None)
    model = kind(WIDTH, 8, depth, 5, **options)
    for name, value in model.named_parameters():
        if name.endswith("bias"):  # Some start at zero.
            value.data.uniform_(-0.5, 0.5)
    return model, lambda batch: {given: batch[given]} if given else {}


def batch_of(data, fanouts=(3, 3, 2), module=ours, **options):
    seeds = torch.tensor([7, 149, 3, 50, 51, 90])
    return next(iter(module.NeighborLoader(data, list(fanouts), seeds, batch_size=6, **options)))


def assert_close(got, want):
    torch.testing.assert_close(got, want, rtol=2e-4, atol=2e-5 * max(1, float(want.abs().max())))


def assert_as_plain(model, batch, run=None, inputs=(), **values):
    """Outputs and gradients."""
    want = model(batch.x, batch.edge_index, **values)[: batch.batch_size]
    got = run() if run else forward_seeds(model, batch, **values)
    assert_close(got.detach(), want.detach())
    leaves, toward = [*model.parameters(), *inputs], torch.randn_like(want)
    gradients = (torch.autograd.grad(out, leaves, toward) for out in (got, want))
    for own, other in zip(*gradients, strict=True):
        assert_close(own, other)


@cases(MODELS + OF_BATCHES)
@pytest.mark.parametrize("module", [ours, theirs], ids=["ours", "theirs"])
@pytest.mark.filterwarnings("error:.*(sees only|has hooks|Sparse)")
def test_outputs_and_gradients_are_the_plain_calls(data, kind, options, module):
    model, keywords = make(kind, options)
    batch = batch_of(data, module=module, replace=module is ours and "given" not in options)
    values = keywords(batch)
    assert_as_plain(model, batch, **values)
    with torch.no_grad():
        want = model(batch.x, batch.edge_index, **values)[:6]
        assert_close(forward_seeds(model, batch, **values), want)
    inputs = [value.requires_grad_() for value in (batch.x, *values.values())]
    assert_as_plain(model, batch, inputs=inputs, **values)


@pytest.mark.parametrize("kind", [nn.GraphSAGE, nn.GCN, nn.GAT, nn.GIN])
@pytest.mark.parametrize("fanouts", [[], [3], [2, 0, 2], [0, 0], [2, 2, 2, 2]], ids=str)
def test_the_model_may_be_deeper_or_shallower_than_the_batch(data, kind, fanouts):
    model, batch = make(kind, {"jk": "cat"})[0], batch_of(data, fanouts)
    assert_as_plain(model, batch)


def test_doubles_lazy_layers_and_features_of_the_callers(data):
    model, batch = nn.GraphSAGE(-1, 8, 3).double(), batch_of(data, disjoint=True)
    embedding = torch.nn.Embedding(150, 6).double()
    got = forward_seeds(model, batch, x=embedding(batch.n_id))
    batch.x = embedding(batch.n_id)
    assert_as_plain(model, batch, lambda: got, [embedding.weight])


@pytest.mark.parametrize("kind", [nn.GraphSAGE, nn.GCN, nn.GIN])
def test_autocast(data, kind):
    model, batch = make(kind)[0], batch_of(data)
    with torch.autocast("cpu", torch.bfloat16):
        got = forward_seeds(model, batch)
    got.sum().backward()
    want = model(batch.x, batch.edge_index)[:6]
    assert (got - want).abs().max() < 0.05 * want.abs().max()


def test_second_derivatives(data):
    model, batch = make(nn.GraphSAGE, {"act": "tanh"})[0], batch_of(data)
    batch.x.requires_grad_()

    def of_penalty(out):
        (slope,) = torch.autograd.grad(out.square().sum(), batch.x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), model.convs[0].lin_l.weight)[0]

    want = of_penalty(model(batch.x, batch.edge_index)[:6])
    assert_close(of_penalty(forward_seeds(model, batch)), want)


def test_dropout_is_on_in_training_alone(data):
    model, batch = make(nn.GraphSAGE, {"dropout": 0.5})[0], batch_of(data)
    assert not torch.equal(forward_seeds(model, batch), forward_seeds(model, batch))
    assert_as_plain(model.eval(), batch)


@pytest.mark.parametrize("joined", [False, True])
def test_a_batch_of_links_gives_the_rows_of_their_ends(data, joined):
    data = Batch.from_data_list([data, data]) if joined else data
    batch = next(iter(ours.LinkNeighborLoader(data, [3, 3], batch_size=9, neg_sampling_ratio=1)))
    model, ends = make(nn.GraphSAGE, depth=2)[0], batch.edge_label_index
    assert_close(forward_seeds(model, batch)[ends], model(batch.x, batch.edge_index)[ends].detach())


@pytest.mark.parametrize("kind", [nn.GraphSAGE, nn.GIN])
def test_norms_over_nodes_are_named(data, kind):
    batch = batch_of(data)
    for norm, name in [("batch_norm", "BatchNorm"), ("layer_norm", "LayerNorm")]:
        with pytest.warns(UserWarning, match=rf"model.norms\[0\], a {name}, sees only"):
            forward_seeds(make(kind, {"norm": norm})[0], batch)
    model = make(kind, {"norm": "batch_norm"})[0]
    model(batch.x, batch.edge_index)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_as_plain(model.eval(), batch)


@pytest.mark.parametrize("call", [lambda m, d: forward_seeds(m, batch_of(d)), infer])
def test_models_that_cannot_be_reproduced_are_refused_by_name(data, call):
    class Doubled(nn.GCN):
        def forward(self, *arguments):
            return 2 * super().forward(*arguments)

    mixed = make(nn.GraphSAGE)[0]
    mixed.convs[1] = nn.GraphConv(8, 8)
    for model, message in [
        (nn.EdgeCNN(WIDTH, 8, 2), "model is a EdgeCNN"),
        (torch.nn.DataParallel(make(nn.GCN)[0]), "in the forward of the module that you wrap"),
        (make(Doubled)[0], "Doubled has its own forward"),
        (mixed, r"convs\[1\] is a GraphConv"),
        (make(nn.GCN, {"cached": True})[0], "cached=True"),
        (make(nn.GIN, {"flow": "target_to_source"})[0], "flow='target_to_source'"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call(model, data)
    model = make(nn.GraphSAGE)[0]
    model.convs[2].register_message_forward_hook(lambda *_: None)
    with pytest.warns(UserWarning, match=r"convs\[2\] has hooks"):
        call(model, data)


def test_bad_arguments_are_named(data):
    batch, sage, gcn = batch_of(data), make(nn.GraphSAGE)[0], make(nn.GCN)[0]
    with pytest.raises(ValueError, match="edge_weight is given, which a GraphSAGE ignores"):
        forward_seeds(sage, batch, edge_weight=batch.edge_weight)
    with pytest.raises(ValueError, match="edge_weight has shape"):
        forward_seeds(gcn, batch, edge_weight=data.edge_weight)
    with pytest.raises(ValueError, match="x has shape"):
        forward_seeds(gcn, batch, x=data.x)
    with pytest.raises(TypeError, match="data is a HeteroData"):
        infer(sage, typed())
    with pytest.raises(ValueError, match="aggr='lstm'"):
        infer(make(*OF_BATCHES[0])[0], data)
    with pytest.raises(NotADirectoryError, match="folder is"):
        infer(sage, data, folder="absent")
    with pytest.raises(ValueError, match="no features called 'x'"):
        infer(sage, gl.Graph.from_edges(*data.edge_index))


FUSED = [
    (nn.GraphSAGE, {"jk": "cat"}, "mean"),
    (nn.GraphSAGE, {"aggr": "max", "normalize": True}, "max"),
    (nn.GIN, {"train_eps": True}, "sum"),
    (nn.GCN, {"normalize": False}, "sum"),
]


def same_picks(data, fanouts=(3, 3, 2), **options):
    """A plain batch, and the same with `options`."""
    return [
        batch_of(data, fanouts, generator=torch.Generator().manual_seed(1), **some)
        for some in ({}, options)
    ]


@pytest.mark.parametrize("kind, options, reduction", FUSED)
@pytest.mark.parametrize("fanouts", [[3], [3, 3, 2]], ids=str)
@pytest.mark.parametrize("pad", [False, True])
def test_a_fused_batch_gives_what_the_whole_one_does(data, kind, options, reduction, fanouts, pad):
    whole, fused = same_picks(data, fanouts, aggregate={"x": reduction}, pad=pad)
    model = make(kind, options, len(fanouts))[0]
    assert pad or len(fused.x) == sum(whole.num_sampled_nodes[:-1])
    assert_as_plain(model, whole, lambda: forward_seeds(model, copy.deepcopy(fused).to("cpu")))
    with pytest.raises((ValueError, AttributeError)):
        model(fused.x, fused.edge_index)


@pytest.mark.parametrize(
    "kind, options, depth, message",
    [
        (nn.GCN, {}, 3, "GCNConv needs the edges of the last hop"),
        (nn.GAT, {}, 3, "a GATConv, needs more than a mean"),
        (nn.GraphSAGE, {"project": True}, 3, "a SAGEConv, needs more than a mean"),
        (nn.GIN, {}, 3, "needs aggregate={'x': 'sum'}"),
        (nn.GraphSAGE, {}, 2, "model has 2 layers, and the batch 3 hops"),
    ],
)
def test_a_model_that_cannot_use_a_fused_batch_is_refused(data, kind, options, depth, message):
    with pytest.raises(ValueError, match=message):
        forward_seeds(make(kind, options, depth)[0], batch_of(data, aggregate={"x": "mean"}))


def test_a_fused_batch_whose_features_were_encoded_is_refused(data):
    batch = batch_of(data, aggregate={"x": "mean"})
    batch.x = torch.nn.Linear(WIDTH, WIDTH)(batch.x)
    with pytest.raises(ValueError, match="x needs a gradient"):
        forward_seeds(make(nn.GraphSAGE)[0], batch)


def test_a_fused_sum_of_bytes_does_not_wrap_round(data):
    data.x = torch.randint(200, data.x.shape, dtype=torch.uint8)
    (whole, fused), model = same_picks(data, aggregate={"x": "sum"}), make(nn.GIN)[0]
    whole.x = whole.x.float()
    assert_as_plain(model, whole, lambda: forward_seeds(model, fused))


@pytest.mark.parametrize("key", ["node_mask", "edge_mask", "aggregate", "aggregated"])
def test_no_attribute_of_the_users_is_replaced(data, key):
    data[key] = torch.zeros(data.num_edges if "edge" in key else data.num_nodes)
    with pytest.raises(ValueError, match=f"data has '{key}', which"):
        batch_of(data, aggregate={"x": "mean"}, pad=True)


@pytest.mark.filterwarnings("error:transform changes")
def test_a_transform_that_misses_the_fused_hop_is_named(data):
    batch_of(data, aggregate={"x": "mean"}, transform=ToDevice("cpu"))
    for transform in (NormalizeFeatures(), lambda batch: batch.apply(torch.Tensor.neg_, "x")):
        with pytest.warns(UserWarning, match="transform changes 'x'"):
            batch_of(data, aggregate={"x": "mean"}, transform=transform)


@pytest.mark.parametrize("kind", [nn.GraphSAGE, nn.GCN, nn.GAT, nn.GIN])
def test_padding_changes_no_output(data, kind):
    (plain, padded), model = same_picks(data, pad=True), make(kind)[0]
    assert torch.equal(padded.n_id[padded.node_mask], plain.n_id) and len(padded.x) > len(plain.x)
    assert_as_plain(model, plain, lambda: forward_seeds(model, padded))
    assert_as_plain(model, padded)


@pytest.mark.parametrize("options", [{}, {"pad": True}, {"aggregate": {"x": "mean"}}], ids=str)
def test_native_batches(data, options):
    graph = gl.Graph.from_edges(*data.edge_index, num_nodes=150)
    graph.ndata["x"] = data.x
    plain, other = (
        gl.DataLoader(graph, range(20), gl.NeighborSampler([3, 2]), batch_size=8, seed=0, **some)
        for some in ({}, options)
    )
    model = make(nn.GraphSAGE, depth=2)[0]
    for whole, batch in zip(plain, other, strict=True):
        want = model(whole.ndata["x"], whole.edge_index)[: whole.batch_size]
        assert_close(forward_seeds(model, batch), want.detach())
    for sampler in (gl.NeighborSampler([3], blocks=True), gl.NeighborSampler([3], direction="out")):
        with pytest.raises(ValueError, match="has blocks or follows out-edges"):
            forward_seeds(model, gl.DataLoader(graph, [1], sampler)[0])


@pytest.mark.parametrize("module", [ours, theirs], ids=["ours", "theirs"])
def test_edges_that_were_changed_have_no_layers(data, module):
    def flipped_in_place(batch):
        batch.edge_index.copy_(batch.edge_index.flip(0))
        return batch

    def shuffled(batch):
        batch.edge_index = batch.edge_index[:, torch.randperm(batch.num_edges)]
        return batch

    for transform in (flipped_in_place, shuffled, AddSelfLoops("none")):
        with pytest.raises(ValueError, match="no longer has the edges that were sampled"):
            layers(batch_of(data, module=module, transform=transform))
    with pytest.raises(ValueError, match="no counts of nodes and edges"):
        layers(batch_of(data, module=module, subgraph_type="bidirectional"))


@pytest.mark.parametrize("module", [ours, theirs], ids=["ours", "theirs"])
def test_a_hand_written_model_with_edge_attributes(data, module):
    convs = torch.nn.ModuleList(nn.TransformerConv(n, 8, edge_dim=2) for n in (WIDTH, 8, 8))
    batch = batch_of(data, module=module)
    want = got = batch.x
    for conv, layer in zip(convs, layers(batch), strict=True):
        want = conv(want, batch.edge_index, batch.edge_attr)
        got = conv((got, got[: layer.num_dst]), layer.edge_index, layer.edata["edge_attr"])
        assert torch.equal(batch.n_id[layer.edge_index], data.edge_index[:, layer.e_id])
    assert_close(got, want[:6].detach())


def typed_batch(data, module=ours, **options):
    seeds = data.edge_types[0][2], torch.arange(5)
    return next(iter(module.NeighborLoader(data, [-1, -1], seeds, batch_size=5, **options)))


@pytest.mark.parametrize("module", [ours, theirs], ids=["ours", "theirs"])
@pytest.mark.parametrize("form", ["adj", "edge_index"])
@pytest.mark.filterwarnings("ignore:There exist node types")
def test_hetero_conv_by_layers(module, form):
    data = typed()
    batch, seed_type = typed_batch(data, module), data.edge_types[0][2]
    want = got = batch.x_dict
    for layer in layers(batch):
        conv = nn.HeteroConv({kind: nn.SAGEConv(3, 3) for kind in data.edge_types})
        pairs = {(s, r, d): (got[s], got[d][: layer.num_dst[d]]) for s, r, d in layer.adj}
        own = {name: rows[: layer.num_dst[name]] for name, rows in got.items()}
        want, got = (
            want | conv(want, batch.edge_index_dict),
            own | conv(pairs, getattr(layer, form)),
        )
    assert_close(got[seed_type], want[seed_type][:5].detach())
    with pytest.raises(TypeError, match="batch has types"):
        forward_seeds(make(nn.GraphSAGE)[0], batch)


def test_a_typed_fused_batch_has_a_mean_for_each_edge_type():
    data = typed()
    whole, fused = typed_batch(data), typed_batch(data, aggregate={"x": "mean"})
    outermost = layers(whole)[0]
    assert len(layers(fused)) == 1 and not any("edge_index" in s for s in fused.edge_stores)
    for kind, (src, dst) in outermost.edge_index.items():
        want = scatter(whole[kind[0]].x[src], dst, 0, outermost.num_dst[kind[2]], "mean")
        torch.testing.assert_close(fused[kind].aggregated["x"], want)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [nn.GraphSAGE, nn.GCN])
def test_a_padded_epoch_compiles_once(data, kind):
    torch.compiler.reset()
    model, graphs = make(kind)[0], []
    compiled = torch.compile(
        lambda batch: forward_seeds(model, batch),
        dynamic=False,
        backend=lambda graph, _: graphs.append(graph) or graph,
    )
    for batch in ours.NeighborLoader(data, [3, 3, 2], batch_size=30, shuffle=True, pad=True):
        assert_close(compiled(batch), model(batch.x, batch.edge_index)[:30].detach())
    assert len(graphs) == 1


@pytest.fixture
def short_runs(monkeypatch):
    monkeypatch.setattr(_sweep, "RUN_NODES", 40)
    monkeypatch.setattr(_sweep, "RUN_EDGES", 50)


NORMS = [
    (nn.GraphSAGE, {"norm": "batch_norm", "dropout": 0.5}),
    (nn.GAT, {"norm": "graph_norm", "jk": "cat"}),
    (nn.GIN, {"norm": "layer_norm"}),
    (nn.GraphSAGE, {"norm": torch.nn.Dropout(), "act_kwargs": {"inplace": True}}),
]


@cases(MODELS + NORMS)
def test_infer_is_the_plain_call_in_eval_mode(data, kind, options, short_runs):
    model, keywords = make(kind, options)
    values = keywords(data)
    model(data.x, data.edge_index, **values)  # Moves the running statistics.
    got = infer(model, data, progress=False, **values)
    assert all(module.training for module in model.modules()) and not got.requires_grad
    assert_close(got, model.eval()(data.x, data.edge_index, **values).detach())


@pytest.mark.parametrize("kind", [nn.GraphSAGE, nn.GCN, nn.GAT, nn.GIN])
def test_infer_on_a_paged_store_spills_what_memory_cannot_hold(
    data, kind, tmp_path, monkeypatch, short_runs, capsys
):
    graph = gl.Graph.from_edges(*data.edge_index, num_nodes=150)
    graph.ndata["x"] = data.x.half()
    graph.save(tmp_path / "store")
    store, model = gl.open(tmp_path / "store", cache_bytes=1 << 16), make(kind, {"jk": "cat"})[0]
    (tmp_path / "spill").mkdir()
    monkeypatch.setattr(_core, "available_host_bytes", lambda: 4000)
    for _ in range(2):
        got = infer(model, store, folder=tmp_path / "spill")
        assert_close(got, model(store.ndata["x"].float(), data.edge_index).detach())
        store.ndata["x"][:50] += 1  # The cache of hot rows must not hide this.
    with open("/proc/self/maps") as maps:
        assert str(tmp_path / "spill") in maps.read()
    assert not list((tmp_path / "spill").iterdir())
    assert "infer: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [nn.GraphSAGE, nn.GCN, nn.GAT, nn.GIN])
@pytest.mark.parametrize("nodes, edges", [(150, 500), (150, 0), (0, 0)])
def test_infer_with_doubles_lazy_layers_and_empty_graphs(data, kind, nodes, edges):
    model = kind(-1 if kind is not nn.GIN else WIDTH, 8, 2).double()
    x, edge_index = data.x[:nodes].double().t().contiguous().t(), data.edge_index[:, :edges]
    got = infer(model, Data(edge_index=edge_index), x=x, progress=False)
    torch.testing.assert_close(got, model(x, edge_index).detach())


def test_infer_sees_the_last_step_of_a_pruned_layer(data):
    model = make(nn.GraphSAGE)[0]
    prune.l1_unstructured(model.convs[0].lin_l, "weight", 0.3).weight_orig.data.mul_(2)
    assert_close(infer(model, data, progress=False), model(data.x, data.edge_index).detach())


def test_the_manuals_page_runs():
    page, names = Path(__file__).parents[2] / "docs" / "layers.md", {}
    for block in re.findall(r"^```py(?:thon)?\n(.*?)^```", page.read_text(), re.M | re.S):
        exec(block, names)
    want = names["model"](names["data"].x, names["data"].edge_index)
    assert_close(names["out"], want.detach())
