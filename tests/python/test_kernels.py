"""The sparse kernels against SciPy."""

import numpy as np
import pytest
import scipy.sparse
import torch
from core_support import random_edges, real_data
from graphloader import _core
from graphloader._base.native import ABSENT, Loans, context, resolve_device, to_tensor


def edges_of(name):
    if name != "random":
        path = real_data("facebook") / "facebook_edges.csv"
        return torch.from_numpy(np.loadtxt(path, np.int64, delimiter=",", skiprows=1).T.copy())
    pairs = random_edges(0).unique(dim=1)
    return pairs[:, torch.randperm(pairs.size(1), generator=torch.Generator().manual_seed(0))]


def assert_same(csr, matrix):
    """SciPy's values are the edge ids plus one, as it drops zeros."""
    for ours, theirs in zip(
        (csr.indptr, csr.indices, csr.edge_ids),
        (matrix.indptr, matrix.indices, matrix.data - 1),
        strict=True,
    ):
        np.testing.assert_array_equal(to_tensor(ours).cpu(), theirs)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("name", ["random", "facebook"])
def test_kernels_agree_with_scipy(name, dtype, device):
    rows, cols = edges_of(name)
    size = int(max(rows.max(), cols.max())) + 3
    matrix = scipy.sparse.csr_matrix((np.arange(len(rows)) + 1, (rows, cols)), (size, size + 1))
    work, lend = context(resolve_device(device)), Loans()

    def put(ids):
        return lend(ids.to(device, dtype).contiguous())

    csr = _core.coo_to_csr(work, _core.Coo(size, size + 1, put(rows), put(cols), ABSENT))
    coo = _core.csr_to_coo(work, csr)
    order = rows.argsort(stable=True)
    for ours, expected in ((coo.row, rows[order]), (coo.col, cols[order]), (coo.edge_ids, order)):
        assert torch.equal(to_tensor(ours).cpu().long(), expected)

    ordered = _core.sort_columns(work, csr)
    assert_same(ordered, matrix)
    assert_same(_core.transpose(work, csr), matrix.T.tocsr())
    chosen = torch.tensor([7, size - 1, 7, 0, 41])
    assert_same(_core.slice_rows(work, ordered, put(chosen)), matrix[chosen.numpy()])
    np.testing.assert_array_equal(to_tensor(_core.degrees(work, csr)).cpu(), matrix.getnnz(1))
    ask_rows, ask_cols = rows[:400], torch.cat([cols[:200], cols[-200:]])
    np.testing.assert_array_equal(
        to_tensor(_core.find_edges(work, csr, put(ask_rows), put(ask_cols))).cpu(),
        matrix[ask_rows.tolist(), ask_cols.tolist()].A1 - 1,
    )
