"""Sorts lists of edges into a native graph, on the GPU if that is where they lie."""

import warnings

import torch

from .. import _core
from .._base.native import Loans, context
from .._base.schema import Schema

#: For each edge type, its sources and destinations as contiguous vectors of ids.
Pairs = list[tuple[torch.Tensor, torch.Tensor]]


def sort_edges(schema: Schema, pairs: Pairs, num_nodes: list[int]) -> _core.Graph:
    lend = Loans()
    work = _gpu_context(pairs)
    if work is not None:
        try:
            return _core.Graph.from_gpu_edges(work, num_nodes, _lists(schema, pairs, lend))
        except RuntimeError as error:  # Such as a GPU that this build has no code for.
            warnings.warn(f"the CPU sorts the edges, as the GPU failed: {error}", stacklevel=4)
    on_cpu = [(src.cpu(), dst.cpu()) for src, dst in pairs]
    return _core.Graph.from_edges(num_nodes, _lists(schema, on_cpu, lend))


def _gpu_context(pairs: Pairs) -> _core.Context | None:
    gpus = {ids.device for pair in pairs for ids in pair if ids.is_cuda}
    try:
        return context(gpus.pop()) if len(gpus) == 1 else None
    except ValueError:  # Torch can use the GPU, but this build lacks CUDA, or a driver for it.
        return None


def _lists(schema: Schema, pairs: Pairs, lend: Loans) -> list[_core.EdgeList]:
    return [
        _core.EdgeList(
            src=lend(u),
            dst=lend(v),
            src_type=a,
            dst_type=b,
            name=f"edges of {name}" if name else "",
        )
        for (u, v), (a, b), name in zip(pairs, schema.ends, schema.edges.names, strict=True)
    ]
