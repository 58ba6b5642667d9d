"""Chooses the tables that a loader gathers, and puts the core's results into a Batch."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from .. import _core
from .._base.native import to_tensor
from .._base.schema import Schema, Types
from .._graph.graph import Graph
from .._graph.tables import Rows, Table, Tables
from .._sampling.batch import Batch, Block

_ENCODINGS = {getattr(torch, name): code for name, code in _core.Encoding.__members__.items()}


class Wanted(NamedTuple):
    """A table that a loader is to gather."""

    name: str
    number: int
    on_edges: bool
    label: str
    table: Table


class Gathered(NamedTuple):
    """A `Wanted` table, as a snapshot found it."""

    name: str
    number: int
    on_edges: bool
    label: str
    table: Table
    version: int
    rows: Rows


def copy_names(argument: str, names: Any) -> Any:
    if isinstance(names, Mapping):
        return {key: copy_names(argument, value) for key, value in names.items()}
    if names is None:
        return None
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"{argument} is {names!r}; give a list of names, such as ['x']")
    return list(dict.fromkeys(names))


def _select(argument: str, wanted: Any, types: Types, tables: list[Tables]) -> list[list[str]]:
    if isinstance(wanted, Mapping):
        by_type = types.split(argument, wanted)
        return [
            _select(argument, by_type.get(number, []), types, [some])[0]
            for number, some in enumerate(tables)
        ]
    if wanted is None:
        return [list(some) for some in tables]
    for name in wanted:
        if not any(name in some for some in tables):
            known = sorted({key for some in tables for key in some})
            raise ValueError(f"{argument} names {name!r}, but the graph's tables there are {known}")
    return [[name for name in wanted if name in some] for some in tables]


def select(graph: Graph, node_features: Any, edge_features: Any) -> list[Wanted]:
    schema = graph._schema
    sides = (
        (False, "node_features", node_features, schema.nodes, graph._node_tables),
        (True, "edge_features", edge_features, schema.edges, graph._edge_tables),
    )
    return [
        Wanted(name, n, on_edges, tables[n]._describe(name), tables[n]._tables[name])
        for on_edges, argument, wanted, types, tables in sides
        for n, names in enumerate(_select(argument, wanted, types, tables))
        for name in names
    ]


def encodings(features: Sequence[Gathered], widen: Sequence[str]) -> list[Any]:
    """For each feature, the encoding that the core is to widen, or None."""
    gathered = sorted({feature.name for feature in features})
    for feature in features:
        if feature.table.offsets:
            raise ValueError(f"{feature.label} is ragged; leave it out of the tables to gather")
    for name in widen:
        if name not in gathered:
            raise ValueError(f"widen names {name!r}, but the tables gathered are {gathered}")
    for feature in features:
        if feature.name in widen and feature.rows.dtype not in (*_ENCODINGS, torch.float32):
            raise TypeError(
                f"widen names {feature.label}, whose dtype is {feature.rows.dtype}; "
                f"store it as one of {', '.join(_core.Encoding.__members__)}"
            )
    return [_ENCODINGS.get(f.rows.dtype) if f.name in widen else None for f in features]


def _rows(feature: Gathered, array: _core.Array, widen: Sequence[str]) -> torch.Tensor:
    dtype = torch.float32 if feature.name in widen else feature.rows.dtype
    return to_tensor(array, dtype, (array.rows, *feature.rows.row_shape))


def by_table(
    schema: Schema, features: Sequence[Gathered], values: Iterable[Any]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """A value for each feature, as a dict by name for each node type and each edge type."""
    ndata: list[dict[str, Any]] = [{} for _ in schema.nodes.names]
    edata: list[dict[str, Any]] = [{} for _ in schema.edges.names]
    for feature, value in zip(features, values, strict=True):
        (edata if feature.on_edges else ndata)[feature.number][feature.name] = value
    return ndata, edata


def assemble(
    raw: _core.Batch,
    schema: Schema,
    features: Sequence[Gathered],
    blocks: bool,
    widen: Sequence[str],
    edge_ids: bool,
) -> Batch:
    nodes, edges = raw.nodes, raw.edges
    by_node, by_edge = schema.nodes.join, schema.edges.join
    rows = [_rows(f, array, widen) for f, array in zip(features, raw.features, strict=True)]
    ndata, edata = by_table(schema, features, rows)
    edge_index = [to_tensor(some.index) for some in edges]
    e_id = [to_tensor(some.ids) for some in edges] if edge_ids else []
    node_counts = [some.per_hop for some in nodes]
    edge_counts = [some.per_hop for some in edges]

    batch = Batch()
    batch.n_id = by_node([to_tensor(some.ids) for some in nodes])
    batch.edge_index, batch.e_id = by_edge(edge_index), by_edge(e_id) if edge_ids else None
    batch.ndata, batch.edata = by_node(ndata), by_edge(edata)
    batch.num_sampled_nodes = by_node(node_counts)
    hops = len(node_counts[0]) - 1 if nodes else 0
    if all(len(counts) == hops for counts in edge_counts):
        batch.num_sampled_edges = by_edge(edge_counts)
    if nodes and nodes[0].roots:
        batch.batch = by_node([to_tensor(some.roots) for some in nodes])
    if walks := raw.walks:
        batch.walks = to_tensor(walks)
    if not blocks:
        return batch

    reached = [list(accumulate(counts)) for counts in node_counts]
    starts = [list(accumulate(counts, initial=0)) for counts in edge_counts]
    batch.blocks = []
    for hop in reversed(range(hops)):
        spans = list(enumerate(slice(start[hop], start[hop + 1]) for start in starts))
        block = Block()
        block.edge_index = by_edge([edge_index[n][:, span] for n, span in spans])
        block.e_id = by_edge([e_id[n][span] for n, span in spans]) if edge_ids else None
        block.edata = by_edge([{k: v[span] for k, v in edata[n].items()} for n, span in spans])
        block.num_src = by_node([counts[hop + 1] for counts in reached])
        block.num_dst = by_node([counts[hop] for counts in reached])
        batch.blocks.append(block)
    return batch
