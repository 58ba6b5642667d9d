"""What forward_seeds and infer know of PyG's GraphSAGE, GCN, GAT and GIN."""

import functools
import warnings
from collections.abc import Iterator
from typing import Any

import torch

_MODELS = ("GraphSAGE", "GCN", "GAT", "GIN")
_CONVS = ("SAGEConv", "GCNConv", "GATConv", "GATv2Conv", "GINConv")
_REDUCTIONS = {"MeanAggregation": "mean", "SumAggregation": "sum", "MaxAggregation": "max"}
# The others pad each node's neighbours to the most that any node has, which changes the result.
_OWN_NEIGHBORS_ONLY = {
    *_REDUCTIONS,
    *(f"{name}Aggregation" for name in ("Min", "Mul", "Var", "Std", "Softmax", "PowerMean")),
    *(f"{name}Aggregation" for name in ("Median", "Quantile", "Multi", "Fused")),
}
_HOOKS = ("forward_hooks", "forward_pre_hooks", "backward_hooks", "backward_pre_hooks")


def kind_of(module: Any) -> str:
    """The name of a class of PyG's or torch's own. A user's class may do anything."""
    cls = type(module)
    return cls.__name__ if cls.__module__.split(".")[0] in ("torch", "torch_geometric") else ""


def _has_hooks(module: Any) -> bool:
    return any(hooks for key, hooks in vars(module).items() if key.endswith(_HOOKS))


def is_plain_linear(module: Any) -> bool:
    """Whether its `weight` and `bias` are all that it does. Pruning, for one, works by a hook."""
    return kind_of(module) == "Linear" and not _has_hooks(module)


def check_model(caller: str, model: Any) -> None:
    """Refuses a model whose own call we cannot reproduce."""
    from torch_geometric import nn

    name = type(model).__name__
    if not issubclass(type(model), tuple(getattr(nn, known) for known in _MODELS)):
        wraps = any(hasattr(model, inner) for inner in ("module", "_orig_mod"))
        raise TypeError(
            f"model is a {name}, and {caller} takes PyG's {', '.join(_MODELS)}; "
            + (
                f"call {caller} in the forward of the module that you wrap"
                if wraps
                else "for another, loop over graphloader.pyg.layers(batch)"
            )
        )
    if type(model).forward is not nn.GraphSAGE.forward or "forward" in vars(model):
        raise TypeError(f"{name} has its own forward, which {caller} would skip; use layers(batch)")
    for depth, conv in enumerate(model.convs):
        where = f"model.convs[{depth}]"
        if kind_of(conv) not in _CONVS:
            raise TypeError(f"{where} is a {type(conv).__name__}; {caller} takes {list(_CONVS)}")
        if conv.flow != "source_to_target":
            raise ValueError(f"{where} has flow={conv.flow!r}; flip the edges instead")
        for option in ("cached", "explain"):
            if getattr(conv, option, False):
                raise ValueError(f"{where} has {option}=True, which is for one graph; turn it off")
    for where, module in [("model", model), *model.convs.named_children()]:
        if _has_hooks(module):
            where = where if module is model else f"model.convs[{where}]"
            warnings.warn(f"{where} has hooks, which {caller} may not call", stacklevel=4)


def has_attention(conv: Any) -> bool:
    return kind_of(conv) in ("GATConv", "GATv2Conv")


def reduction_of(conv: Any) -> str | None:
    """The mean, sum or max that a layer takes of its messages, unless it has attention."""
    return None if has_attention(conv) else _REDUCTIONS.get(kind_of(conv.aggr_module))


def is_separable(conv: Any) -> bool:
    """Whether we can run a layer for some destinations, from their edges alone."""
    from torch_geometric.nn.aggr import Aggregation

    if kind_of(conv) == "GCNConv":
        return reduction_of(conv) == "sum"
    parts = (part for part in conv.aggr_module.modules() if isinstance(part, Aggregation))
    return all(kind_of(part) in _OWN_NEIGHBORS_ONLY for part in parts)


def _is_row_wise(norm: Any) -> bool:
    kind = kind_of(norm)
    if kind == "BatchNorm":
        return _is_row_wise(norm.module)
    if kind in ("BatchNorm1d", "SyncBatchNorm", "InstanceNorm"):
        return not norm.training and norm.running_mean is not None
    if kind == "LayerNorm":
        return getattr(norm, "mode", "node") == "node"
    return kind in ("Identity", "RMSNorm", "GroupNorm")


def norms_over_nodes(model: Any, depth: int) -> Iterator[str]:
    """Names the norms of one layer whose result for a node may depend on the other rows."""
    norms = {f"model.norms[{depth}]": model.norms[depth]}
    conv = model.convs[depth]
    if kind_of(conv) == "GINConv" and kind_of(conv.nn) == "MLP":
        norms |= {f"model.convs[{depth}].nn.norms[{n}]": m for n, m in enumerate(conv.nn.norms)}
    elif kind_of(conv) == "GINConv" and isinstance(conv.nn, torch.nn.Module):
        parts = conv.nn.named_modules(prefix=f"model.convs[{depth}].nn")
        norms |= {name: part for name, part in parts if "Norm" in type(part).__name__}
    for name, norm in norms.items():
        if not _is_row_wise(norm):
            yield f"{name}, a {type(norm).__name__}"


def edge_values(model: Any, count: int, edge_weight: Any, edge_attr: Any) -> dict[str, Any]:
    """The keyword that the model's layers take, with a row for each edge, if it is given."""
    given = {"edge_weight": edge_weight, "edge_attr": edge_attr}
    values = {name: value for name, value in given.items() if value is not None}
    for name, value in values.items():
        if not getattr(model, f"supports_{name}"):
            raise ValueError(f"{name} is given, which a {type(model).__name__} ignores; omit it")
        if not isinstance(value, torch.Tensor):
            raise TypeError(f"{name} is a {type(value).__name__}; give a tensor")
        if value.shape[:1] != (count,) or (name == "edge_weight" and value.numel() != count):
            raise ValueError(f"{name} has shape {list(value.shape)}; there are {count} edges")
    return values


def messages(conv: Any, x: torch.Tensor) -> torch.Tensor:
    """What nodes send along their edges, in a layer that has a `reduction_of`."""
    return conv.lin(x).relu() if getattr(conv, "project", False) else x


def combine(conv: Any, reduced: torch.Tensor, own: torch.Tensor, mapped: bool = False) -> Any:
    """The output of a layer that has a `reduction_of`, but for a GINConv's network.

    `mapped` says that the messages went through the layer's matrix before they were reduced.
    """
    kind = kind_of(conv)
    if kind == "GINConv":
        return reduced + (1 + conv.eps) * own
    if kind == "GCNConv":
        out = reduced if mapped else conv.lin(reduced)
        return out if conv.bias is None else out + conv.bias
    if not mapped:
        out = conv.lin_l(reduced)
    else:
        out = reduced if conv.lin_l.bias is None else reduced + conv.lin_l.bias
    if conv.root_weight:
        out += conv.lin_r(own)
    return torch.nn.functional.normalize(out, dim=-1) if conv.normalize else out


def activate(model: Any, depth: int, x: torch.Tensor) -> Any:
    """The activation, norm and dropout that follow a layer."""
    if depth == len(model.convs) - 1 and model.jk_mode is None:
        return x
    if model.act is not None and model.act_first:
        x = model.act(x)
    x = model.norms[depth](x)
    if model.act is not None and not model.act_first:
        x = model.act(x)
    return model.dropout(x)


def read_out(model: Any, outputs: list[torch.Tensor]) -> Any:
    """The model's output, from the same nodes' rows after every layer, or without jk the last."""
    x = model.jk(outputs) if hasattr(model, "jk") else outputs[-1]
    return model.lin(x) if hasattr(model, "lin") else x


@functools.cache
def _improved_loop_without_weights() -> int:
    """PyG documents 2, and some of its releases use 1."""
    from torch_geometric.nn.conv.gcn_conv import gcn_norm

    share = float(gcn_norm(torch.tensor([[0], [1]], device="cpu"), None, 2, improved=True)[1][-1])
    return round(share / (1 - share))


def gcn_terms(
    conv: Any, is_loop: torch.Tensor, dst: torch.Tensor, weight: Any, like: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """A GCNConv's `scale` and `loop` for as many nodes as the vector `like` has, from all their
    edges. With m = scale * x, it gives a node scale * (loop * its m + the weighted sum of its
    neighbours' m), so `loop` is what makes up the weight of its one self-loop.
    """
    weights = like.new_ones(len(dst)) if weight is None else weight.to(like.dtype).flatten()
    zeros = torch.zeros_like(like)
    loop = zeros
    if conv.add_self_loops:
        loop = zeros + (2 if conv.improved else 1)
        if weight is not None:
            loop = loop.index_put((dst[is_loop],), weights[is_loop])
        elif conv.improved:
            loop = zeros + _improved_loop_without_weights()
        loop = loop - zeros.index_add(0, dst, weights * is_loop)
    scale = loop.index_add(0, dst, weights).pow(-0.5)
    return scale.masked_fill(scale == float("inf"), 0), loop
