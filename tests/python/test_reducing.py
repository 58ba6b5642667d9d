"""The core's reduction of rows against torch's. tests/cpp/reduce_test.cc pins its bits."""

import pytest
import torch
from graphloader._base.native import context, resolve_device
from graphloader._graph.reducing import REDUCIBLE, reduce_rows
from graphloader._graph.tables import BorrowedTable
from graphloader._sampling.layers import Hops
from graphloader.pyg._reducing import reduce_layer


def reduced(x, indptr, indices, reduction, device):
    device = resolve_device(device)
    segments = indptr.to(device), indices.to(device)
    return reduce_rows(context(device), BorrowedTable(x.to(device)), *segments, reduction).cpu()


@pytest.mark.parametrize("dtype", REDUCIBLE, ids=str)
@pytest.mark.parametrize("reduction", ["mean", "sum", "max"])
def test_rows_are_reduced_as_torch_does_and_alike_on_every_device(dtype, reduction, device):
    torch.manual_seed(0)
    x = (torch.rand(50, 133) * 100).to(dtype)
    indptr, indices = torch.tensor([0, 0, 1, 6, 200, 200]), torch.randint(50, (200,))
    got = reduced(x, indptr, indices.int(), reduction, device)
    want = torch.nn.functional.embedding_bag(indices, x.float(), indptr[:-1], mode=reduction)
    torch.testing.assert_close(got, want, rtol=1e-5, atol=0)
    assert torch.equal(got, reduced(x, indptr, indices, reduction, "cpu"))


def test_bad_segments_are_refused(device):
    x = torch.ones(3, 2)
    with pytest.raises(IndexError, match=r"indices\[1\] is 3"):
        reduced(x, torch.tensor([0, 2]), torch.tensor([0, 3]), "sum", device)
    with pytest.raises(ValueError, match="indptr ends at 5"):
        reduced(x, torch.tensor([0, 5]), torch.tensor([0, 1]), "sum", device)


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_a_layers_gradient_is_that_of_its_dense_matrix(reduction, device):
    torch.manual_seed(0)
    edges = torch.tensor([[4, 0, 4, 2, 3], [0, 0, 0, 2, 2]], device=device)
    (layer,) = Hops([3, 3], [5]).of_coo(edges)
    dense = torch.zeros(3, 6, device=device).index_put_(
        (edges[1], edges[0]), edges.new_ones(5) * 1.0, True
    )
    if reduction == "mean":
        dense /= dense.sum(1, keepdim=True).clamp(min=1)
    x = torch.randn(6, 9, device=device, requires_grad=True)
    got, want = torch.mul(*reduce_layer(x, layer, reduction)), (dense @ x) * x[:3]
    torch.testing.assert_close(got, want)
    torch.testing.assert_close(*(torch.autograd.grad(out.sum(), x)[0] for out in (got, want)))
