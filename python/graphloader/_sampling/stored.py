"""Finds a sampler's indexes in the store, which are used only if their tables are unchanged."""

import warnings
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

import torch

from .. import _core
from .._base.native import ABSENT
from .._graph.graph import Graph
from .._graph.opening import StoredGraph
from .._graph.tables import Table, Tables, crc_of, in_parts
from .._store.manifest import Index, Source
from .sampler import Column, column_of

#: The node times, edge times and weights that one edge type is sampled by, with their names.
Inputs = tuple[tuple[str, Table] | None, ...]


def source_of(name: str, table: Table) -> Source:
    """Reads the whole table."""
    view = table.peek()
    return Source(name, str(view.dtype).removeprefix("torch."), crc_of(in_parts(view)))


def inputs_by_type(
    graph: Graph, direction: str, node_time: str | None, edge_time: str | None, weight: str | None
) -> list[Inputs]:
    def named(argument: str, name: str | None, tables: list[Tables]) -> list[Any]:
        return [table and (name, table) for table in column_of(argument, name, tables)]

    on_nodes = named("node_time", node_time, graph._node_tables)
    return list(
        zip(
            [on_nodes[ends[direction == "out"]] for ends in graph._schema.ends],
            named("edge_time", edge_time, graph._edge_tables),
            named("weight", weight, graph._edge_tables),
            strict=True,
        )
    )


def needed(inputs: Inputs) -> tuple[Inputs | None, Inputs | None]:
    """What the index of times is made from, and that of weights. None where there is none."""
    return (*inputs[:2], None) if any(inputs[:2]) else None, inputs if inputs[2] else None


def find_indexes(
    graph: Graph,
    direction: str,
    node_time: str | None,
    edge_time: str | None,
    weight: str | None,
    types: Collection[int] | None = None,
) -> tuple[list[_core.StoredIndex], Column]:
    """For each edge type, or each of `types`: its stored index, and weights that have none."""
    weights = column_of("weight", weight, graph._edge_tables)
    if not isinstance(graph, StoredGraph) or graph._origin is None or not graph._indexes:
        return [], weights
    stored, describe = [], cache(source_of)
    for number, inputs in enumerate(inputs_by_type(graph, direction, node_time, edge_time, weight)):
        parts = needed(inputs) if types is None or number in types else (None, None)
        found = [part and _current(graph, number, direction, part, describe) for part in parts]
        if any(part and not index for part, index in zip(parts, found, strict=True)):
            found = [None, None]
        by_time, sums = (_checked(graph, *index) if index else ABSENT for index in found)
        table = weights[number]
        of_mask = table is not None and table.peek().dtype == torch.bool
        stored.append(_core.StoredIndex(by_time=by_time, sums=sums, of_mask=of_mask))
        weights[number] = None if sums else table
    return stored, weights


def _current(
    graph: StoredGraph,
    number: int,
    direction: str,
    inputs: Inputs,
    describe: Callable[[str, Table], Source],
) -> tuple[Index, _core.Array] | None:
    found = graph._indexes.get((number, (direction, *(some and some[0] for some in inputs))))
    for given, source in zip(inputs, found[0].sources, strict=True) if found else ():
        if given and describe(*given) != source:
            warnings.warn(
                f"the table {given[0]!r} has changed since the store {_folder(graph)} indexed it, "
                "so the index is built in memory; save the graph, and call gl.build_index again",
                stacklevel=2,
            )
            return None
    return found


def _checked(graph: StoredGraph, index: Index, values: _core.Array) -> _core.Array:
    """The core refuses an impossible index, and this a possible but wrong one."""
    words = torch.frombuffer(values, dtype=torch.int64) if values.nbytes else torch.empty(0)
    if crc_of(in_parts(words)) != index.values.crc32:
        raise ValueError(
            f"the store {_folder(graph)} is damaged: the index {index.values.file} does not match "
            "its checksum; build it again with gl.build_index"
        )
    return values


def _folder(graph: StoredGraph) -> object:
    return graph._origin and graph._origin.folder
