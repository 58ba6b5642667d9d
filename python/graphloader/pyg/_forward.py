"""Runs one of PyG's models on a batch, giving each layer only what reaches the seeds."""

import warnings
from typing import Any

import torch
from torch.nn import functional

from .._sampling.layers import Block
from . import _models as models
from ._attention import twin_of
from ._layers import Sampled
from ._reducing import reduce_layer


def forward_seeds(
    model: Any,
    batch: Any,
    *,
    x: torch.Tensor | None = None,
    edge_weight: torch.Tensor | None = None,
    edge_attr: torch.Tensor | None = None,
) -> torch.Tensor:
    """`model(batch.x, batch.edge_index)[: batch.batch_size]`, without the work on other nodes.

    Args:
        model: PyG's GraphSAGE, GCN, GAT or GIN. It warns of a norm that takes statistics over
            the nodes, since that sees only the rows that its layer computes.
        batch: From a NeighborLoader, ours or PyG's, or from `graphloader.DataLoader`.
        x: A row for each of the batch's nodes, in place of `batch.x`.
        edge_weight, edge_attr: As the model takes them, with a row for each of the batch's edges.
    """
    compiling = torch.compiler.is_compiling()
    # The compiler cannot trace a Data, so it gets plain tensors, and all the rest in one graph.
    prepare = torch.compiler.disable(_prepare) if compiling else _prepare
    given, rows, values = prepare(model, batch, x, edge_weight, edge_attr, compiling)
    step, outputs = _Step(given, values), []
    for depth, layer in enumerate(given.layers):
        conv = model.convs[depth]
        if layer is None:
            reduced = given.aggregated["x"]
            reduced = reduced.to(rows.dtype) if rows.is_floating_point() else reduced
            rows = _network(conv, models.combine(conv, reduced, rows))
        else:
            rows = step(conv, _first(rows, layer.num_src), layer)
        rows = models.activate(model, depth, rows)
        if hasattr(model, "jk") or depth == len(model.convs) - 1:
            outputs.append(_first(rows, given.num_seeds))
    out: torch.Tensor = models.read_out(model, outputs)
    return out


def _prepare(
    model: Any, batch: Any, x: Any, edge_weight: Any, edge_attr: Any, compiling: bool
) -> tuple[Sampled, torch.Tensor, dict[str, Any]]:
    models.check_model("forward_seeds", model)
    depths = range(len(model.convs))
    if norms := [name for depth in depths for name in models.norms_over_nodes(model, depth)]:
        warnings.warn(
            f"{norms[0]}, sees only the nodes that reach a seed, so its statistics and the "
            "outputs differ from those of model(x, edge_index)",
            stacklevel=3,
        )
    given = Sampled(batch)
    values = models.edge_values(model, given.num_edges, edge_weight, edge_attr)
    rows = given.features(x)
    if given.aggregated is not None:
        _check_aggregated(model, given, rows, {"x": x, **values})
    given.fit(len(depths), eagerly=compiling)
    return given, rows, values


def _first(rows: torch.Tensor, count: int) -> torch.Tensor:
    """The gradient of a slice is a copy, even if the slice is the whole."""
    return rows if len(rows) == count else rows[:count]


def _network(conv: Any, rows: torch.Tensor) -> Any:
    return conv.nn(rows) if models.kind_of(conv) == "GINConv" else rows


def _check_aggregated(
    model: Any, given: Sampled, rows: torch.Tensor, arguments: dict[str, Any]
) -> None:
    conv, hops = model.convs[0], len(given.layers) + 1
    kind, needed = type(conv).__name__, models.reduction_of(conv)
    mend = "make the loader without aggregate"
    if kind == "GCNConv" and conv.normalize:
        raise ValueError(f"a GCNConv needs the edges of the last hop for its degrees; {mend}")
    if len(model.convs) != hops:
        raise ValueError(f"model has {len(model.convs)} layers, and the batch {hops} hops; {mend}")
    for name, value in arguments.items():
        if value is not None:
            raise ValueError(f"{name} is given, but the last hop is reduced without it; {mend}")
    if rows.requires_grad and not given.aggregated.get("x", rows).requires_grad:
        raise ValueError(f"batch.x needs a gradient, but the last hop is reduced without; {mend}")
    if needed is None or getattr(conv, "project", False):
        raise ValueError(
            f"model.convs[0], a {kind}, needs more than a mean, sum or max of its neighbours' "
            f"features; {mend}"
        )
    if given.reductions.get("x") != needed:
        raise ValueError(
            f"the batch has aggregate={given.reductions}, and model.convs[0], a {kind}, "
            f"needs aggregate={{'x': {needed!r}}}"
        )


class _Step:
    """Runs one of a model's layers on one of a batch's."""

    def __init__(self, given: Sampled, values: dict[str, Any]) -> None:
        self._given, self._values = given, values
        self._gcn_terms: dict[Any, tuple[torch.Tensor, torch.Tensor]] = {}

    def __call__(self, conv: Any, x: torch.Tensor, layer: Block) -> Any:
        if not models.is_separable(conv):
            # The rows of zeros reach no destination of this layer.
            whole = functional.pad(x, (0, 0, 0, self._given.num_nodes - len(x)))
            return conv(whole, self._given.all_edges(), **self._values)[: layer.num_dst]
        values = {name: rows[: len(layer.indices)] for name, rows in self._values.items()}
        if models.kind_of(conv) == "GCNConv":
            total = self._gcn_sum(conv, x, layer, **values)
            return models.combine(conv, total, total)
        reduction, projects = models.reduction_of(conv), getattr(conv, "project", False)
        # PyG shares the gradient of a maximum among ties, which our ways do not.
        if reduction is None or (reduction == "max" and torch.is_grad_enabled()):
            eager = models.has_attention(conv) and not torch.compiler.is_compiling()
            call = twin_of(conv) if eager else conv
            return call((x, _first(x, layer.num_dst)), layer.edge_index, **values)
        reduced, own = reduce_layer(models.messages(conv, x), layer, reduction)
        own = _first(x, layer.num_dst) if projects else own
        return _network(conv, models.combine(conv, reduced, own))

    def _gcn_sum(self, conv: Any, x: torch.Tensor, layer: Block, edge_weight: Any = None) -> Any:
        weights = None if edge_weight is None else edge_weight.flatten().to(x.dtype)
        if not conv.normalize:
            return reduce_layer(x, layer, "sum", weights)[0]
        key = conv.improved, conv.add_self_loops, x.dtype
        if key not in self._gcn_terms:
            src, dst = self._given.all_edges()
            like = x.new_empty(
                self._given.num_nodes, dtype=torch.promote_types(x.dtype, torch.float)
            )
            whole = self._values.get("edge_weight")
            self._gcn_terms[key] = models.gcn_terms(conv, src == dst, dst, whole, like)
        scale, loop = (term.to(x.dtype) for term in self._gcn_terms[key])
        shares = scale.index_select(0, layer.indices)
        total, own = reduce_layer(x, layer, "sum", shares if weights is None else shares * weights)
        scale, loop = scale[: layer.num_dst, None], loop[: layer.num_dst, None]
        return scale * total.addcmul(own, loop * scale)
