"""gather_rows and scatter_rows against torch's indexing."""

import random

import graphloader as gl
import pytest
import torch


def test_the_reported_row_assignment(device):
    table = torch.arange(24, device=device).reshape(2, 3, 4)
    rows = torch.arange(1000, 1016, device=device).reshape(2, 2, 4)
    gl.scatter_rows(table, ([[0, 0], [1, 1]], [[0, 1], [0, 1]]), rows)
    assert table.flatten().tolist() == [
        *range(1000, 1008),
        *range(8, 12),
        *range(1008, 1016),
        *range(20, 24),
    ]


def test_wide_bfloat16_rows(device):
    table = torch.zeros(2, 1024, 4096, dtype=torch.bfloat16, device=device)
    index = torch.arange(2)[:, None].expand(2, 600), torch.randperm(1024)[:600].expand(2, 600)
    rows = torch.randn(2, 600, 4096, device=device).bfloat16()
    expected = table.clone()
    expected[index] = rows
    gl.scatter_rows(table, index, rows)
    assert torch.equal(table, expected)
    assert torch.equal(gl.gather_rows(table, index), rows)


def random_case(rng, device):
    shape = [rng.randint(1, 5) for _ in range(rng.randint(1, 4))]
    table = torch.randn([2 * size for size in shape], device=device)
    table = table[tuple(slice(n) if rng.random() < 0.5 else slice(0, None, 2) for n in shape)]
    table = rng.choice([table, table.contiguous(), table.transpose(0, -1)])
    common = [rng.randint(0, 4) for _ in range(rng.randint(0, 3))]
    index = []
    for size in table.shape[: rng.randint(1, table.dim())]:
        own = [rng.choice([1, n]) for n in common]
        part = torch.randint(-size, size, own, dtype=rng.choice([torch.int32, torch.int64]))
        strided = torch.stack([part, part], -1)[..., 0]
        index.append(rng.choice([part, part.expand(common), strided]))
    if rng.random() < 0.1:
        index = [torch.rand(table.shape[:2]) < 0.5]
    return table, tuple(index)


def test_any_index_equals_torch_and_the_last_row_wins(device):
    rng = random.Random(0)
    torch.manual_seed(0)
    for _ in range(300):
        table, index = random_case(rng, device)
        expected = table.cpu().clone(memory_format=torch.contiguous_format)
        assert torch.equal(gl.gather_rows(table, index).cpu(), expected[index])
        targets = torch.arange(table.numel()).view(table.shape)[index]
        rows = torch.randn(targets.shape[rng.randint(0, targets.dim()) :])
        pairs = zip(targets.flatten(), rows.expand(targets.shape).flatten(), strict=True)
        for target, value in pairs:
            expected.view(-1)[target] = value
        gl.scatter_rows(table, index, rows.to(device))
        assert torch.equal(table.cpu(), expected)


def test_rows_may_be_a_view_of_the_table(device):
    table = torch.arange(4, device=device)
    gl.scatter_rows(table, [1, 2, 3], table[:3])
    assert table.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("index", "rows", "error", "message"),
    [
        ([0, 2], 9, IndexError, "holds 2 for dimension 0"),
        (([0], [-4]), 9, IndexError, "holds -4 for dimension 1"),
        (([0], [0], [0]), 9, IndexError, "3 parts"),
        (([0, 1], [0, 1, 2]), 9, IndexError, "broadcast"),
        ([True], 9, IndexError, "mask"),
        ([0.0], 9, TypeError, "torch.float64"),
        ([0], torch.ones(2), ValueError, r"rows has shape \[2\]"),
        ([0], torch.ones(3).double(), TypeError, "torch.float64"),
    ],
)
def test_bad_input_writes_nothing(index, rows, error, message, device):
    table = torch.zeros(2, 3, device=device)
    with pytest.raises(error, match=message):
        gl.scatter_rows(table, index, rows)
    assert not table.any()


def test_autograd_is_never_misled():
    weights, table = torch.ones(3, requires_grad=True), torch.ones(3)
    with pytest.raises(ValueError, match="requires gradients"):
        gl.gather_rows(weights, [0])
    loss = (weights * table).sum()
    gl.scatter_rows(table, [0], 5)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
