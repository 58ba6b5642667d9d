import pickle

import graphloader as gl
import pytest
import torch
from core_support import make_loader, random_graph

NAMES = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "int8", "uint8"]
narrow = pytest.mark.parametrize("dtype", [getattr(torch, name) for name in NAMES], ids=NAMES)


def every_number(dtype, *shape):
    """A table that runs through all the bit patterns of `dtype`, as far as it has room."""
    bits = torch.arange(torch.Size(shape).numel()).view(shape) * 40_503
    return bits.to(torch.int16 if dtype.itemsize == 2 else torch.uint8).view(dtype)


def assert_same_floats(actual, expected):
    actual = actual.cpu()
    assert (actual.dtype, actual.shape) == (torch.float32, expected.shape)
    assert torch.equal(actual.isnan(), expected.isnan())
    numbers = ~expected.isnan()
    assert torch.equal(actual[numbers].view(torch.int32), expected[numbers].view(torch.int32))


# Outputs of 8 MiB are streamed, and the odd width leaves every kind of seam between rows.
@narrow
@pytest.mark.parametrize(("seeds", "width"), [(300, 221), (9_501, 221), (131_073, 16)])
def test_every_number_is_widened_as_torch_does(dtype, seeds, width, device):
    graph, table = gl.Graph.from_edges([], [], 300), every_number(dtype, 300, width)
    graph.ndata["x"] = table
    batch = make_loader(graph, widen=["x"], device=device).sample(torch.arange(seeds) * 7 % 300)
    assert_same_floats(batch.ndata["x"], table.float()[batch.n_id.cpu()])


@narrow
def test_only_the_named_tables_are_widened_whatever_their_layout(dtype, device):
    graph, table = random_graph(), every_number(dtype, 300, 3, 5)
    tables = {"cube": table, "part": table[:, 1:], "vector": table[:, 0, 0], "none": table[:, :0]}
    for name, value in tables.items():
        graph.ndata[name] = gl.borrow(value)
    graph.ndata["y"], graph.edata["w"] = table, every_number(dtype, 4000, 2)
    loader = make_loader(graph, widen=[*tables, "w", "x"], num_workers=1, device=device)
    batch = next(iter(loader)).to("cpu")
    for name in (*tables, "x"):
        assert_same_floats(batch.ndata[name], graph.ndata[name].float()[batch.n_id])
    assert_same_floats(batch.edata["w"], graph.edata["w"].float()[batch.e_id])
    assert batch.ndata["y"].dtype == dtype


def test_a_paged_store_and_a_pickled_loader_widen(tmp_path):
    graph, table = gl.Graph.from_edges([], [], 300), every_number(torch.bfloat16, 300, 221)
    graph.ndata["x"] = table
    graph.save(tmp_path / "store")
    loader = make_loader(gl.open(tmp_path / "store", cache_bytes=10_000), widen=["x"])
    for some in (loader, pickle.loads(pickle.dumps(loader))):
        batch = some.sample(torch.arange(10_000) % 300)
        assert_same_floats(batch.ndata["x"], table.float()[batch.n_id])


def test_a_table_that_changes_its_dtype_is_still_widened():
    graph = random_graph(width=1)
    loader, values = make_loader(graph, widen=["x"]), graph.ndata["x"] % 100
    for dtype in (torch.float16, torch.bfloat16, torch.uint8, torch.float32):
        graph.ndata["x"] = values.to(dtype)
        batch = next(iter(loader))
        assert_same_floats(batch.ndata["x"], values[batch.n_id])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"widen": "x"}, TypeError, "widen is 'x'; give a list"),
        ({"widen": True}, TypeError, "widen is True; give a list"),
        ({"widen": {"x": []}}, TypeError, "one list of names"),
        ({"widen": ["z"]}, ValueError, r"widen names 'z'.*\['x', 'y'\]"),
        ({"widen": ["x"], "node_features": []}, ValueError, "widen names 'x'"),
        ({"widen": ["y"]}, TypeError, r"'y'.*torch\.int64.*bfloat16"),
    ],
)
def test_a_bad_widen_is_refused(options, error, message):
    graph = random_graph()
    graph.ndata["y"] = torch.arange(300)
    with pytest.raises(error, match=message):
        make_loader(graph, **options)
