"""Adds out-edges, and indexes of times and weights, to a store, a run of rows at a time."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ... import _core
from ..._base.inputs import as_numbers, choose
from ..._base.native import Loans
from ..._distributed import layout
from ..._graph.opening import map_vector, without_lost_indexes
from ..._graph.tables import Table, copyable, in_parts
from ..._sampling.options import as_weights, vector_of
from ..._sampling.stored import Inputs, inputs_by_type, needed, source_of
from ..._store import manifest
from ..._store.manifest import Array, EdgeSet, Index, OutEdges, Source
from ..._store.writer import Writer
from ..opening import open_graph
from .csc import RUN_EDGES, cut_rows, write_csc
from .draft import Edges
from .numbering import id_dtype
from .reorder import scale_for, take_in_cuts
from .rows import Part, Rows
from .work import Progress, Work


def add_indexes(
    store: str | os.PathLike[str],
    direction: str,
    node_time: str | None,
    edge_time: str | None,
    weight: str | None,
    progress: Progress | None = None,
) -> None:
    """Replaces those of the same options, and so mends them."""
    choose("direction", direction, _core.Direction.__members__)
    if direction == "in" and node_time is edge_time is weight is None:
        raise ValueError("there is nothing to index; give weight, a time, or direction='out'")
    if not isinstance(store, str | os.PathLike):
        raise TypeError(f"store is a {type(store).__name__}; give the folder that it was saved in")
    folder = Path(store).expanduser().resolve()
    if layout.shards_in(folder):
        raise ValueError(
            f"{store} is a partition, whose ranks each index their own shard in memory"
        )
    manifest.read(folder)  # A writer would make a folder that is not there.
    with Writer(folder) as writer, Work(folder, progress) as work:
        content = manifest.read(folder)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the store .* has lost a file of its indexes")
            graph = open_graph(folder)
        by_type = inputs_by_type(graph, direction, node_time, edge_time, weight)
        describe, extremes, sets = cache(source_of), cache(_extremes), []
        for number, (listed, inputs) in enumerate(zip(content.edges, by_type, strict=True)):
            edges = without_lost_indexes(folder, listed)
            _check_inputs(edges, inputs, extremes)
            if direction == "out" or any(inputs):
                graph._native.in_edges(number)
            if direction == "out":
                counts = [content.nodes[end].count for end in graph._schema.ends[number]]
                edges = replace(edges, out_edges=_Runs(edges, writer, work).transpose(*counts))
            if any(inputs):
                matrix = edges.out_edges if direction == "out" and edges.out_edges else edges
                new = _Runs(matrix, writer, work).indexes(direction, inputs, describe, extremes)
                by_key = {index.key: index for index in (*(edges.indexes or ()), *new)}
                edges = replace(edges, indexes=list(by_key.values()))
            sets.append(edges)
        writer.commit(content.nodes, sets, content.id)


def _check_inputs(edges: EdgeSet, inputs: Inputs, extremes: Callable[..., torch.Tensor]) -> None:
    of_type = f" of {edges.type}" if edges.type else ""
    if all(inputs[:2]):
        raise ValueError(f"node_time and edge_time both apply to the edges{of_type}; give one")
    for argument, given in zip(("node_time", "edge_time"), inputs, strict=False):
        if given and extremes(argument, given[1]).isnan().any():
            raise ValueError(f"{argument} {given[0]!r} holds NaN; give a time, or an infinity")
    if weight := inputs[2]:
        for value in extremes("weight", weight[1]).tolist():
            if not 0 <= value < float("inf"):
                raise ValueError(
                    f"weight {weight[0]!r}{of_type} holds {value}; "
                    "it must be finite and not negative"
                )


def _numbers(argument: str, values: torch.Tensor) -> torch.Tensor:
    return as_weights(values) if argument == "weight" else as_numbers(argument, values)


def _extremes(argument: str, table: Table) -> torch.Tensor:
    """The least and the greatest value, or NaN; nothing for an empty table."""
    parts = (_numbers(argument, part) for part in in_parts(vector_of(argument, table)))
    ends = torch.cat([torch.stack(part.aminmax()) if len(part) else part for part in parts])
    return torch.stack(ends.aminmax()) if len(ends) else ends


class _Runs:
    """The rows of a stored matrix that is known to be sound, in runs that fit in memory."""

    def __init__(self, matrix: EdgeSet | OutEdges, writer: Writer, work: Work) -> None:
        self._writer, self._work = writer, work
        self._indptr = map_vector(writer.folder, matrix.indptr)
        self._indices = map_vector(writer.folder, matrix.indices)
        self._ids = None if matrix.edge_ids is None else map_vector(writer.folder, matrix.edge_ids)
        size = int(RUN_EDGES * scale_for(len(self._indices)))
        self._rows = list(pairwise(cut_rows(self._indptr, size, size)))
        self._cuts = [slice(*self._indptr[[*rows]].tolist()) for rows in self._rows]

    def transpose(self, num_src: int, num_dst: int) -> OutEdges:
        def rows_of(dtype: np.dtype, fetch: Callable[[tuple[int, int], slice], Any]) -> Rows:
            runs = zip(self._rows, self._cuts, strict=True)
            return Rows(dtype, (), [Part(c.stop - c.start, partial(fetch, r, c)) for r, c in runs])

        def destinations(rows: tuple[int, int], _: slice) -> np.ndarray:
            degrees = np.diff(self._indptr[rows[0] : rows[1] + 1])
            return np.repeat(np.arange(*rows, dtype=dtype), degrees)

        dtype, ids = id_dtype(num_dst), self._ids
        sources = rows_of(self._indices.dtype, lambda _, cut: self._indices[cut])
        edges = Edges(rows_of(dtype, destinations), sources)
        given = None if ids is None else rows_of(ids.dtype, lambda _, cut: ids[cut])
        return OutEdges(*write_csc(edges, num_src, dtype, self._writer, self._work, given))

    def indexes(
        self,
        direction: str,
        inputs: Inputs,
        describe: Callable[[str, Table], Source],
        extremes: Callable[[str, Table], torch.Tensor],
    ) -> list[Index]:
        def entry(sources: Inputs, values: Array) -> Index:
            node_time, edge_time, weight = (some and describe(*some) for some in sources)
            return Index(direction, node_time, edge_time, weight, values)

        made, order = [], None
        of_times, of_weights = needed(inputs)
        if of_times and (times := inputs[0] or inputs[1]):
            argument = "node_time" if inputs[0] else "edge_time"
            ends = extremes(argument, times[1])
            values = self._write(argument, times[1], _core.time_index_of_run, lambda _: ends)
            made.append(entry(of_times, values))
            order = torch.from_numpy(map_vector(self._writer.folder, values))
        if inputs[2] and of_weights:
            values = self._write(
                "weight",
                inputs[2][1],
                _core.weight_index_of_run,
                lambda cut: None if order is None else order[cut],
            )
            made.append(entry(of_weights, values))
        return made

    def _write(
        self,
        argument: str,
        table: Table,
        index_run: Callable[..., _core.Array],
        last_argument: Callable[[slice], torch.Tensor | None],
    ) -> Array:
        """Calls `index_run` with each run, and the table's values in the order of its edges."""
        vector = vector_of(argument, table)
        raw, ids = copyable(vector).numpy(), self._indices if argument == "node_time" else self._ids
        if ids is None:
            values: Iterator[np.ndarray] = (raw[cut] for cut in self._cuts)
        else:
            values = take_in_cuts(raw, ids, self._cuts, self._work)

        def index(run: tuple[tuple[int, int], slice, np.ndarray]) -> np.ndarray:
            (first, last), cut, items = run
            if not len(items):
                return np.empty(0, np.int64)
            lend, indptr = Loans(), self._indptr[first : last + 1] - cut.start
            rows = _core.Csr(
                indptr=lend(torch.from_numpy(indptr)),
                indices=lend(torch.from_numpy(self._indices[cut])),
            )
            numbers = _numbers(argument, torch.from_numpy(items).view(vector.dtype))
            return np.frombuffer(index_run(rows, lend(numbers), lend(last_argument(cut))), np.int64)

        def runs() -> Iterator[tuple[tuple[int, int], slice, np.ndarray]]:
            for done, run in enumerate(zip(self._rows, self._cuts, values, strict=True), 1):
                self._work.progress(f"indexing {argument}", done / len(self._rows))
                yield run

        return self._writer.add("int64", self._indices.shape, self._work.map(index, runs()))
