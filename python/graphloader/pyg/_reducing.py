"""Reduces the neighbours of a layer's destinations, with gradients and no row for each edge."""

from typing import Any

import torch

from .._base.native import context
from .._graph.reducing import reduce_rows
from .._graph.tables import BorrowedTable
from .._sampling.layers import Block


def reduce_layer(
    x: torch.Tensor, layer: Block, reduction: str, weights: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """For each destination, the reduction of its sources' rows of `x`, and its own row."""
    # On a GPU, the core's check of the layer would wait.
    is_plain = type(x) is torch.Tensor and x.dtype == torch.float32 and x.device.type == "cpu"
    if is_plain and weights is None and not torch.compiler.is_compiling():
        return _Natively.apply(x, layer.indptr, layer.indices, reduction)  # type: ignore[no-any-return]
    starts = layer.indptr[:-1].to(layer.indices.dtype)
    reduced = torch.nn.functional.embedding_bag(
        layer.indices, x, starts, mode=reduction, per_sample_weights=weights
    )
    return reduced, x[: layer.num_dst]


class _Natively(torch.autograd.Function):
    """The gradient of a mean or a sum is a sum over the transposed layer, which writes each row
    once. That of the own rows is added in place, where a slice would fill a second table.
    """

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, indptr: Any, indices: Any, reduction: str) -> Any:
        ctx.save_for_backward(indptr, indices)
        ctx.num_src, ctx.is_mean = len(x), reduction == "mean"
        reduced = reduce_rows(context(x.device), BorrowedTable(x), indptr, indices, reduction)
        return reduced, x[: len(indptr) - 1]

    @staticmethod
    def backward(ctx: Any, of_reduced: torch.Tensor, of_own: torch.Tensor) -> Any:
        indptr, indices = ctx.saved_tensors
        degrees = indptr.diff()
        if ctx.is_mean:
            of_reduced = of_reduced / degrees.clamp(min=1)[:, None]
        dst = torch.repeat_interleave(degrees)[indices.argsort(stable=True)]
        ends = torch.bincount(indices, minlength=ctx.num_src).cumsum(0)
        of_x = _Natively.apply(of_reduced, torch.nn.functional.pad(ends, (1, 0)), dst, "sum")[0]
        of_x[: len(of_own)] += of_own
        return of_x, None, None, None
