"""Runs one of PyG's models over a whole graph, a layer at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn import functional

from .._base.inputs import check_switches
from .._graph.graph import Graph
from .._graph.pyg_data import read_edges
from .._graph.tables import Table, borrow, make_table
from .._loader.dropin import blaming
from . import _models as models
from ._attention import source_map, twin_of
from ._sweep import Run, Sweep

_LINE_BYTES = 64


@torch.no_grad()
def infer(
    model: Any,
    data: Any,
    *,
    x: torch.Tensor | None = None,
    edge_weight: torch.Tensor | None = None,
    edge_attr: torch.Tensor | None = None,
    progress: bool = True,
    folder: str | os.PathLike[str] | None = None,
) -> torch.Tensor:
    """`model(data.x, data.edge_index)` in eval mode, in memory that does not grow with the edges.

    The layers' outputs, and the result, are on the device of the features. The arithmetic is done
    on that of the model, a few thousand nodes at a time.

    Args:
        model: PyG's GraphSAGE, GCN, GAT or GIN.
        data: A Data, or a Graph with the node table "x".
        x: A row for each node, in place of those features.
        edge_weight, edge_attr: As the model takes them, with a row for each edge id.
        progress: Whether to show a progress bar.
        folder: Where a layer's output goes, in a nameless file, if it would take more than a
            quarter of the free memory. By default, the temporary folder.
    """
    from tqdm.auto import tqdm  # type: ignore[import-untyped]

    check_switches(progress=progress)
    models.check_model("infer", model)
    for depth, conv in enumerate(model.convs):
        if not models.is_separable(conv):
            raise ValueError(
                f"model.convs[{depth}] has aggr={conv.aggr!r}, which infer cannot split among "
                "runs of nodes; call the model on the whole graph"
            )
    if folder is not None and not os.path.isdir(folder):
        raise NotADirectoryError(f"folder is {folder!r}; give a folder that exists")
    graph, table = _read(data, x)
    values = models.edge_values(model, graph.num_edges, edge_weight, edge_attr)
    weight = next(model.parameters())
    like = torch.empty(0, dtype=weight.dtype, device=weight.device)
    total = graph.num_nodes * len(model.convs)
    bar = tqdm(total=total, desc="infer", unit="node", unit_scale=True, disable=not progress)
    with bar, _evaluating(model):
        sweep = Sweep(graph, table.peek().device, like, folder, bar)
        layer, outputs = _Layer(model, sweep, values), []
        for depth in range(len(model.convs)):
            table = layer(depth, table)
            if hasattr(model, "jk"):
                outputs.append(table)
        if model.jk_mode is not None:
            parts = outputs or [table]
            table = sweep.table(
                lambda run: models.read_out(model, [sweep.own(p, run) for p in parts])
            )
    return table.peek()


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training


def _read(data: Any, x: Any) -> tuple[Graph, Table]:
    from torch_geometric.data import Data

    table: Table | None = None
    if isinstance(data, Graph) and not data.node_types:
        graph = data
        if x is None:
            table = graph._node_tables[0]._tables.get("x")
    elif isinstance(data, Data):
        if data.edge_index is None:
            raise ValueError("data has no edge_index; give it one")
        x = data.x if x is None else x
        with blaming("data.edge_index"):
            src, dst = read_edges({"edge_index": data.edge_index})
            graph = Graph.from_edges(src, dst, num_nodes=None if x is None else len(x))
    else:
        kind = "graph with types" if isinstance(data, Graph) else type(data).__name__
        raise TypeError(f"data is a {kind}; give a Data, or a Graph without types")
    if x is not None:
        table = make_table("x", borrow(x), graph.num_nodes, "nodes")
    if table is None:
        raise ValueError("data has no features called 'x'; give them as x=")
    if table.offsets:
        raise TypeError("x is ragged; give a matrix")
    if table.peek().dim() != 2:
        raise ValueError(f"x has shape {list(table.peek().shape)}; give a matrix")
    if table.exposed:
        table.renew()
    return graph, table


class _Layer:
    """Turns the table that goes into one of a model's layers into the table that comes out."""

    def __init__(self, model: Any, sweep: Sweep, values: dict[str, Any]) -> None:
        self._model, self._sweep, self._values = model, sweep, values
        self._gcn_terms: dict[Any, Table] = {}

    def __call__(self, depth: int, x: Table) -> Table:
        model, sweep, conv = self._model, self._sweep, self._model.convs[depth]
        reduction = models.reduction_of(conv)
        if reduction is None:
            rows_of = self._by_edges(conv, x)
        elif models.kind_of(conv) == "GCNConv":
            rows_of = self._gcn(conv, x)
        else:
            rows_of = self._by_reduction(conv, x, reduction)

        def finish(rows: torch.Tensor) -> Any:
            if reduction is not None and models.kind_of(conv) == "GINConv":
                rows = conv.nn(rows)
            return models.activate(model, depth, rows)

        needs_all = any(models.norms_over_nodes(model, depth))

        def step(run: Run) -> Any:
            rows = rows_of(run)
            sweep.advance(run)
            return rows if needs_all else finish(rows)

        table = sweep.table(step)
        if not needs_all:
            return table
        # This may be `table` itself, whose memory is about to serve again.
        whole = finish(table.peek().to(sweep.like))
        return sweep.table(lambda run: whole[run.nodes])

    def _by_reduction(self, conv: Any, x: Table, reduction: str) -> Any:
        sweep, sent, width = self._sweep, x, None
        is_linear = models.kind_of(conv) == "SAGEConv" and reduction != "max"
        is_linear = is_linear and models.is_plain_linear(conv.lin_l)
        if is_linear and conv.out_channels < conv.lin_l.weight.size(1):
            # Each edge then reads a shorter row.
            width, matrix = conv.out_channels, _in_whole_lines(conv.lin_l.weight)
            sent = sweep.table(
                lambda run: functional.linear(models.messages(conv, sweep.own(x, run)), matrix)
            )
        elif getattr(conv, "project", False):
            sent = sweep.table(lambda run: models.messages(conv, sweep.own(x, run)))

        def rows_of(run: Run) -> Any:
            reduced = sweep.reduce(sent, run, reduction)[:, :width]
            return models.combine(conv, reduced, sweep.own(x, run), mapped=width is not None)

        return rows_of

    def _weights(self, run: Run) -> Any:
        weights = self._values.get("edge_weight")
        return None if weights is None else self._sweep.on_edges(weights, run).flatten()

    def _terms(self, conv: Any, run: Run) -> torch.Tensor:
        """The columns `scale` and `loop` of `gcn_terms`."""
        like = self._sweep.like
        like = like.new_empty(
            len(run.indptr) - 1, dtype=torch.promote_types(like.dtype, torch.float)
        )
        if not conv.normalize:
            return torch.stack([torch.ones_like(like), torch.zeros_like(like)], 1)
        dst = run.destinations()
        edges = (run.indices == dst + run.nodes.start).to(like.device), dst.to(like.device)
        return torch.stack(models.gcn_terms(conv, *edges, self._weights(run), like), 1)

    def _gcn(self, conv: Any, x: Table) -> Any:
        sweep, key = self._sweep, (conv.normalize, conv.improved, conv.add_self_loops)
        if key not in self._gcn_terms:
            self._gcn_terms[key] = sweep.table(lambda run: self._terms(conv, run))
        terms = self._gcn_terms[key]
        sent = sweep.table(lambda run: conv.lin(sweep.own(x, run)) * sweep.own(terms, run)[:, :1])

        def rows_of(run: Run) -> Any:
            scale, loop = sweep.own(terms, run).split(1, 1)
            own = sweep.own(sent, run)
            total = sweep.reduce(sent, run, "sum", self._weights(run)).addcmul(own, loop)
            return models.combine(conv, scale * total, own, mapped=True)

        return rows_of

    def _by_edges(self, conv: Any, x: Table) -> Any:
        """Calls the layer itself, with the run's nodes first and then a source for each edge."""
        sweep, sent, call = self._sweep, x, conv
        if models.has_attention(conv):
            sent = sweep.table(lambda run: source_map(conv)(sweep.own(x, run)))
            call = twin_of(conv, mapped=True)

        def rows_of(run: Run) -> Any:
            own, dst = sweep.own(x, run), run.destinations()
            src = torch.arange(len(dst)) + len(own)
            src = torch.where(run.indices == dst + run.nodes.start, dst, src)  # Loops stay loops.
            sources = torch.cat([sweep.own(sent, run), sweep.neighbors(sent, run)])
            values = {name: sweep.on_edges(rows, run) for name, rows in self._values.items()}
            return call((sources, own), torch.stack([src, dst]).to(own.device), **values)

        return rows_of


def _in_whole_lines(matrix: torch.Tensor) -> torch.Tensor:
    """Adds outputs of zero, so that no row of a table of them touches a needless cache line."""
    line = _LINE_BYTES // matrix.element_size()
    return functional.pad(matrix, (0, 0, 0, -len(matrix) % line))
