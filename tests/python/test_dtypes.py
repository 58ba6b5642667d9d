import warnings

import graphloader as gl
import pytest
import torch
from core_support import make_loader, random_graph

DTYPES = sorted(
    {
        dtype
        for dtype in vars(torch).values()
        if isinstance(dtype, torch.dtype) and not str(dtype).startswith("torch.q")
    },
    key=str,
)
LAYOUTS = {
    "vector": lambda table: table[:, 0, 0],
    "dense": lambda table: table,
    "row_slice": lambda table: table[:, 1:],
    "transposed": lambda table: table.transpose(1, 2),
    "expanded": lambda table: table[:1].expand(300, -1, -1),
    "no_width": lambda table: table[:, :0],
}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_features_of_any_dtype_and_layout(dtype, device):
    # The oracle indexes a dtype of the same size that torch fully supports.
    known = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64, 16: torch.complex128}
    source = torch.randint(2 if dtype == torch.bool else 100, (300, 3, 5)).to(known[dtype.itemsize])
    graph, expected = random_graph(), {}
    for name, layout in LAYOUTS.items():
        graph.ndata[name] = layout(source.view(dtype))
        graph.ndata[f"borrowed {name}"] = gl.borrow(layout(source.to(device).view(dtype)))
        expected[name] = expected[f"borrowed {name}"] = layout(source)
    batch = make_loader(graph, device=device)[0]
    for name, table in expected.items():
        for rows in (batch.ndata[name], gl.gather_rows(graph.ndata[name], batch.n_id)):
            assert rows.dtype == dtype
            assert torch.equal(rows.view(source.dtype).cpu(), table[batch.n_id.cpu()])


@pytest.mark.parametrize("wrap", [lambda table: table, gl.borrow])
def test_lazy_conjugates_and_parameters_give_their_values(wrap):
    graph, table = random_graph(), torch.randn(300, 2, dtype=torch.complex64)
    tables = {"conj": table.conj(), "neg": table.conj().imag, "x": torch.nn.Parameter(table)}
    for name, value in tables.items():
        graph.ndata[name] = wrap(value)
    batch = make_loader(graph)[0]
    for name, value in tables.items():
        assert torch.equal(batch.ndata[name], value[batch.n_id])


def test_what_is_not_dense_is_refused_by_name():
    graph = random_graph()
    if hasattr(torch, "quantize_per_tensor"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            quantized = torch.quantize_per_tensor(torch.zeros(300), 1, 0, torch.qint8)
        with pytest.raises(TypeError, match=r"torch\.qint8"):
            graph.ndata["x"] = quantized
    with pytest.raises(TypeError, match="sparse_coo"):
        graph.ndata["x"] = torch.zeros(300).to_sparse()
    with pytest.raises(TypeError, match="dtype object"):
        graph.ndata["x"] = [None] * 300
    with pytest.raises(ValueError, match="meta"):
        graph.ndata["x"] = torch.zeros(300, device="meta")
    assert graph.ndata["x"].shape == (300, 4)
