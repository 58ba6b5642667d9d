"""GAT's layers without a message for each edge.

A twin of a layer shares its parameters and runs its `forward`, so PyG still computes the attention.
"""

from typing import Any

import torch
from torch.nn import functional

from ._models import kind_of


def source_map(conv: Any) -> Any:
    """The linear map that a GATConv or a GATv2Conv first applies to its sources."""
    if kind_of(conv) == "GATv2Conv":
        return conv.lin_l
    return conv.lin if conv.lin_src is None else conv.lin_src


def twin_of(conv: Any, mapped: bool = False) -> Any:
    """For edges that are sorted by destination. If `mapped`, the sources come mapped already."""
    twin = object.__new__(type(conv))
    vars(twin).update(vars(conv), _modules=dict(conv._modules))
    if kind_of(conv.aggr_module) == "SumAggregation":
        loops = conv.add_self_loops
        twin.propagate = lambda edge_index, x, alpha, size=None: _sum(edge_index, x, alpha, loops)
    if mapped and kind_of(conv) == "GATv2Conv":
        twin.lin_l = torch.nn.Identity()
    elif mapped:
        twin.lin_dst = conv.lin if conv.lin_dst is None else conv.lin_dst
        twin.lin, twin.lin_src = None, torch.nn.Identity()
    return twin


def _sum(edge_index: torch.Tensor, x: Any, alpha: torch.Tensor, loops: bool) -> torch.Tensor:
    """[destinations, heads, width]. With `loops`, the last edges are each destination's own."""
    sources, count, heads = x[0], len(x[1]), alpha.size(1)
    edges = len(alpha) - loops * count
    src, dst = edge_index[:, :edges]
    alpha, head = alpha.to(sources.dtype), torch.arange(heads, device=src.device)[:, None]
    starts = torch.searchsorted(dst.contiguous(), torch.arange(count, device=dst.device))
    # A bag for each head and destination, over a row for each source and head.
    bags = functional.embedding_bag(
        (src * heads + head).flatten(),
        sources.flatten(0, 1),
        (starts + head * edges).flatten(),
        mode="sum",
        per_sample_weights=alpha[:edges].t().flatten(),
    )
    out = bags.view(heads, count, sources.size(2)).transpose(0, 1)
    if loops:
        out = out.addcmul(alpha[edges:, :, None], sources[:count])
    return out.contiguous()
