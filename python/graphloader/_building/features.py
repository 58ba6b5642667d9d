"""Chooses the tables that a loader gathers, widens and aggregates."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from .. import _core
from .._base.inputs import choose
from .._base.schema import Schema, Types
from .._graph.graph import Graph
from .._graph.tables import Rows, Table, Tables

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
    places = {name: place for place, name in enumerate(wanted)}
    chosen = [sorted(filter(places.__contains__, some), key=places.__getitem__) for some in tables]
    found = {name for names in chosen for name in names}
    for name in wanted:
        if name not in found:
            known = sorted({key for some in tables for key in some})
            raise ValueError(f"{argument} names {name!r}, but the graph's tables there are {known}")
    return chosen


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
    for name in widen:
        if name not in gathered:
            raise ValueError(f"widen names {name!r}, but the tables gathered are {gathered}")
    for feature in features:
        if feature.name in widen and feature.table.offsets:
            raise ValueError(f"{feature.label} is ragged; leave it out of widen")
        if feature.name in widen and feature.rows.dtype not in (*_ENCODINGS, torch.float32):
            raise TypeError(
                f"widen names {feature.label}, whose dtype is {feature.rows.dtype}; "
                f"store it as one of {', '.join(_core.Encoding.__members__)}"
            )
    return [_ENCODINGS.get(f.rows.dtype) if f.name in widen else None for f in features]


def by_table(
    schema: Schema, features: Sequence[Gathered], values: Iterable[Any]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """A value for each feature, as a dict by name for each node type and each edge type."""
    ndata: list[dict[str, Any]] = [{} for _ in schema.nodes.names]
    edata: list[dict[str, Any]] = [{} for _ in schema.edges.names]
    for feature, value in zip(features, values, strict=True):
        (edata if feature.on_edges else ndata)[feature.number][feature.name] = value
    return ndata, edata


def aggregations(
    features: Sequence[Gathered], aggregate: Mapping[str, str]
) -> list[_core.Aggregation | None]:
    """For each feature, how the core is to aggregate it, or None."""
    gathered = sorted({feature.name for feature in features if not feature.on_edges})
    for name in aggregate:
        if name not in gathered:
            raise ValueError(
                f"aggregate names {name!r}, but the node tables gathered are {gathered}"
            )

    def of(feature: Gathered) -> _core.Aggregation:
        dtype = feature.rows.dtype
        if feature.table.offsets:
            raise TypeError(f"aggregate names {feature.label}, which is ragged; give equal rows")
        if dtype not in (*_ENCODINGS, torch.float32):
            raise TypeError(
                f"aggregate names {feature.label}, whose dtype is {dtype}; "
                f"store it as float32, or one of {', '.join(_core.Encoding.__members__)}"
            )
        reduction = _core.Reduction.__members__[aggregate[feature.name]]
        return _core.Aggregation(reduction=reduction, encoding=_ENCODINGS.get(dtype))

    return [of(f) if f.name in aggregate and not f.on_edges else None for f in features]


def copy_aggregate(aggregate: Any) -> tuple[tuple[str, str], ...]:
    if aggregate is None:
        return ()
    if not isinstance(aggregate, Mapping) or not all(isinstance(key, str) for key in aggregate):
        raise TypeError(f"aggregate is {aggregate!r}; give a dict by name, such as {{'x': 'mean'}}")
    for name, reduction in aggregate.items():
        choose(f"aggregate[{name!r}]", reduction, _core.Reduction.__members__)
    return tuple(aggregate.items())
