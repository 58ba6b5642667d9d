"""Passes over all the nodes of a graph, a bounded run of them at a time."""

import math
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import Any, NamedTuple

import torch

from .. import _core
from .._base.native import VECTOR, context, to_tensor
from .._graph.graph import Graph
from .._graph.reducing import REDUCIBLE, reduce_rows
from .._graph.tables import BorrowedTable, OwnedTable, Table
from .._store.positional import write_at

# A run's rows stay in the processor's cache. A node's edges are never split between runs.
RUN_NODES = 4096
RUN_EDGES = 1 << 18
# A pass reads up to two tables and writes one.
_SHARE_OF_MEMORY = 1 / 4


class Run(NamedTuple):
    """Neighbouring nodes, and the edges into them."""

    nodes: slice
    #: Positions in the graph's CSC arrays.
    edges: slice
    indptr: torch.Tensor
    indices: torch.Tensor

    def destinations(self) -> torch.Tensor:
        """For each edge, the position of its destination in the run."""
        return torch.repeat_interleave(self.indptr.diff())


class Sweep:
    """Keeps tables on `home`, and hands out their rows with the device and dtype of `like`."""

    def __init__(
        self, graph: Graph, home: torch.device, like: torch.Tensor, folder: Any, progress: Any
    ) -> None:
        csc = graph._native.in_edges(0)
        self._indptr, self._indices = to_tensor(csc.indptr), to_tensor(csc.indices)
        self._edge_ids = to_tensor(csc.edge_ids) if csc.edge_ids else None
        self.num_nodes, self.like = graph.num_nodes, like
        self._home, self._folder, self._progress = home, folder, progress
        self._work = context(home)
        self._spares: list[torch.Tensor] = []

    def runs(self) -> Iterator[Run]:
        """At least one, so that a graph without nodes gives a table of the right width."""
        cuts = torch.arange(0, len(self._indices), RUN_EDGES, device="cpu")
        starts = {*torch.searchsorted(self._indptr, cuts).tolist()} - {self.num_nodes}
        starts |= {0, *range(0, self.num_nodes, RUN_NODES)}
        for begin, end in pairwise([*sorted(starts), self.num_nodes]):
            indptr = self._indptr[begin : end + 1]
            edges = slice(int(indptr[0]), int(indptr[-1]))
            yield Run(slice(begin, end), edges, indptr - edges.start, self._indices[edges])

    def advance(self, run: Run) -> None:
        self._progress.update(run.nodes.stop - run.nodes.start)

    def own(self, table: Table, run: Run) -> torch.Tensor:
        return table.peek()[run.nodes].to(self.like)

    def on_edges(self, values: torch.Tensor, run: Run) -> torch.Tensor:
        """The run's share of values that are given by edge id."""
        if self._edge_ids is None:
            return values[run.edges].to(self.like)
        return values.index_select(0, self._edge_ids[run.edges].to(values.device)).to(self.like)

    def _is_native(self, table: Table) -> bool:
        return table.peek().dtype in REDUCIBLE and self.like.dtype != torch.float64

    def _natively(self, table: Table, indptr: torch.Tensor, run: Run, reduction: str) -> Any:
        segments = indptr.to(self._home), run.indices.to(self._home)
        return reduce_rows(self._work, table, *segments, reduction).to(self.like)

    def neighbors(self, table: Table, run: Run) -> Any:
        """A row for each edge: that of its source."""
        if self._is_native(table):
            return self._natively(table, torch.arange(len(run.indices) + 1), run, "sum")
        return table.peek().index_select(0, run.indices.to(self._home)).to(self.like)

    def reduce(self, table: Table, run: Run, reduction: str, weights: Any = None) -> Any:
        if weights is None and self._is_native(table):
            return self._natively(table, run.indptr, run, reduction)
        rows = self.neighbors(table, run)
        each, starts = torch.arange(len(rows), device=rows.device), run.indptr[:-1].to(rows.device)
        return torch.nn.functional.embedding_bag(
            each, rows, starts, mode=reduction, per_sample_weights=weights
        )

    def table(self, rows_of: Callable[[Run], torch.Tensor]) -> Table:
        """A new table. One that would crowd the host's memory goes to a nameless file."""
        table: Table | None = None
        with ExitStack() as stack:
            file = None
            for run in self.runs():
                rows = rows_of(run)
                row_bytes = rows.size(1) * rows.element_size()
                if table is None and file is None:
                    table = self._in_memory(rows, row_bytes)
                    if table is None:
                        file = stack.enter_context(tempfile.TemporaryFile(dir=self._folder))
                if file is not None:
                    data = rows.cpu().contiguous().view(torch.uint8).numpy()
                    write_at(file.fileno(), data, run.nodes.start * row_bytes)
                elif table is not None:
                    table.peek()[run.nodes] = rows
            if table is not None:
                return table
            assert file is not None
            hot = math.floor(_core.available_host_bytes() * _SHARE_OF_MEMORY)
            shape = _core.DType.uint8, self.num_nodes, row_bytes
            return OwnedTable(_core.map_stored(file.fileno(), *shape, hot), *_kind(rows))

    def _in_memory(self, rows: torch.Tensor, row_bytes: int) -> Table | None:
        if self._home.type != "cpu" or not self.num_nodes:
            return BorrowedTable(rows.new_empty(self.num_nodes, rows.size(1), device=self._home))
        size = self.num_nodes * row_bytes
        # Fresh pages are slow to touch, so a table that is done with serves again.
        memory = next((spare for spare in self._spares if size <= len(spare) <= 2 * size), None)
        self._spares.clear()
        if memory is None:
            if size > _core.available_host_bytes() * _SHARE_OF_MEMORY:
                return None
            # The core's memory is on huge pages, which scattered reads need.
            array = _core.Array.empty(_core.DType.uint8, size, VECTOR)
            memory = OwnedTable(array, torch.uint8, ()).peek()
        table = BorrowedTable(memory[:size].view(rows.dtype).view(self.num_nodes, rows.size(1)))
        weakref.finalize(table, self._spares.append, memory)
        return table


def _kind(rows: torch.Tensor) -> tuple[torch.dtype, tuple[int, ...]]:
    return rows.dtype, (rows.size(1),)
