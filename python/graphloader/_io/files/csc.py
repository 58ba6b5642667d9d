"""Sorts edges by destination into a store's files, with memory that follows the nodes alone.

A counting sort in two levels. Degrees give every row its final place, and so every bucket of
consecutive rows. Each run of input edges is split by bucket and written to the bucket's place.
Each bucket is then sorted where it lies. Both steps are stable, so a row keeps its edges in
input order. A row too long for a bucket gets one of its own, which needs no sorting.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ... import _core
from ..._store.manifest import Array
from ..._store.positional import read_at, write_at
from ..._store.writer import Writer, start_writeback
from .draft import Edges
from .numbering import id_dtype
from .rows import Part, Rows
from .work import Work

RUN_EDGES = 1 << 20
BUCKET_EDGES = 1 << 20
_MAX_BUCKET_NODES = 1 << 16  # A destination within its bucket then fits 16 bits.


def write_csc(
    edges: Edges, num_dst: int, dtype: np.dtype, writer: Writer, work: Work, ids: Rows | None = None
) -> tuple[Array, Array, Array | None]:
    """Writes one edge type's `indptr`, `indices` (of `dtype`) and `edge_ids`.

    An edge's id is its position, unless `ids`, which is cut as the edges are, gives another.
    """
    num_edges = len(edges.src)
    # Runs and buckets grow with the root of the size, so that writes stay large and their
    # number linear.
    scale = max(math.sqrt(num_edges / 2**28), 1)
    src, dst = (rows.regrouped(int(RUN_EDGES * scale)) for rows in (edges.src, edges.dst))
    indptr, is_sorted = _count(dst, num_dst, work)
    stored_indptr = writer.add("int64", (num_dst + 1,), [indptr])
    if is_sorted:
        parts = (part.astype(dtype, copy=False) for part in edges.src)
        indices = writer.add(dtype.name, (num_edges,), parts)
        return (
            stored_indptr,
            indices,
            writer.add(ids.dtype.name, (num_edges,), ids) if ids else None,
        )

    buckets = _Buckets(indptr, int(BUCKET_EDGES * scale))
    created = writer.create(), writer.create()
    files = (
        Column(created[0][1], dtype),
        Column(created[1][1], id_dtype(num_edges)),
        Column(work.scratch, np.dtype(np.uint16)),
    )
    _distribute(src, dst, ids and ids.regrouped(int(RUN_EDGES * scale)), buckets, files, work)
    checksums = [0, 0]
    for columns in work.stage("sorting", partial(_sort, files), buckets.stretches()):
        checksums = [zlib.crc32(a.data, crc) for a, crc in zip(columns, checksums, strict=True)]
    indices, edge_ids = (
        writer.seal(created[i], files[i].dtype.name, (num_edges,), checksums[i]) for i in (0, 1)
    )
    return stored_indptr, indices, edge_ids


def _count(dst: Rows, num_dst: int, work: Work) -> tuple[np.ndarray, bool]:
    """Returns the row offsets, and whether the edges are already in order."""
    indptr = np.zeros(num_dst + 1, np.int64)
    low_bytes = np.zeros(num_dst, np.uint8)
    is_sorted, last = True, 0
    for values in work.stage("counting", lambda part: part.fetch(), dst.parts):
        if len(values):
            is_sorted = is_sorted and last <= values[0] and bool((values[:-1] <= values[1:]).all())
            last = values[-1]
            _core.count_ids(values, low_bytes, indptr[1:])
    indptr[1:] += low_bytes
    return np.cumsum(indptr, out=indptr), is_sorted


def cut_rows(indptr: np.ndarray, edges: int, rows: int) -> list[int]:
    """The bounds of runs of at most so many rows and edges, or of a single row."""
    firsts, num_rows = [0], len(indptr) - 1
    while (first := firsts[-1]) < num_rows:
        fitting = int(np.searchsorted(indptr, indptr[first] + edges, "right")) - 1
        firsts.append(min(max(fitting, first + 1), first + rows))
    return firsts


class _Buckets:
    """Consecutive rows, with at most `size` edges unless the bucket is a single row."""

    def __init__(self, indptr: np.ndarray, size: int) -> None:
        self._size = size
        self.first_row = np.array(cut_rows(indptr, size, _MAX_BUCKET_NODES))
        self.first_edge = indptr[self.first_row]
        numbers = np.arange(
            len(self), dtype=np.min_scalar_type(len(self)) if len(self) < 2**16 else np.int32
        )
        self.of_row = np.repeat(numbers, np.diff(self.first_row))

    def __len__(self) -> int:
        return len(self.first_row) - 1

    def stretches(self) -> list[tuple[range, range]]:
        """The edges and rows of each bucket, with an overlong row cut into several."""
        bounds = zip(
            pairwise(self.first_edge.tolist()), pairwise(self.first_row.tolist()), strict=True
        )
        return [
            (range(at, min(at + self._size, stop)), range(*rows))
            for (start, stop), rows in bounds
            for at in range(start, stop, self._size)
        ]


@dataclass(frozen=True)
class Column:
    descriptor: int
    dtype: np.dtype

    def write(self, start: int, values: np.ndarray) -> None:
        write_at(
            self.descriptor, values.astype(self.dtype, copy=False), start * self.dtype.itemsize
        )

    def read(self, start: int, stop: int) -> np.ndarray:
        values = np.empty(stop - start, self.dtype)
        read_at(self.descriptor, values, start * self.dtype.itemsize)
        return values


def _distribute(
    src: Rows, dst: Rows, ids: Rows | None, buckets: _Buckets, files: tuple[Column, ...], work: Work
) -> None:
    def split(run: tuple[int, Part, Part, Part | None]) -> Any:
        start, targets = run[0], run[2].fetch()
        keys = _core.look_up(buckets.of_row, targets)
        edge_ids = (
            run[3].fetch()
            if run[3]
            else np.arange(start, start + len(targets), dtype=files[1].dtype)
        )
        # Rows of one bucket differ in their low 16 bits, so only those are kept.
        rows = targets.astype(np.uint16)
        return _core.group(keys, len(buckets), run[1].fetch(), edge_ids, rows)

    def placed() -> Iterator[tuple[np.ndarray, Any]]:
        ends = buckets.first_edge[:-1]
        given = ids.parts if ids else [None] * len(src.parts)
        runs = list(zip(src.starts(), src.parts, dst.parts, given, strict=True))
        for grouped in work.stage("distributing", split, runs):
            yield ends, grouped
            ends = ends + np.diff(grouped[0])

    def write(run: tuple[np.ndarray, Any]) -> None:
        ends, (offsets, *columns) = run
        for end, (start, stop) in zip(ends.tolist(), pairwise(offsets.tolist()), strict=True):
            if stop > start:
                for file, values in zip(files, columns, strict=True):
                    file.write(end, values[start:stop])

    list(work.map(write, placed()))


def _sort(files: tuple[Column, ...], stretch: tuple[range, range]) -> list[np.ndarray]:
    """Sorts some edges of some rows in place, and returns their indices and edge ids."""
    edges, rows = stretch
    columns = [file.read(edges.start, edges.stop) for file in files[:2]]
    if len(rows) > 1:
        keys = files[2].read(edges.start, edges.stop) - np.uint16(rows.start & 0xFFFF)
        _, *columns = _core.group(keys.astype(np.int32), len(rows), *columns)
        for file, values in zip(files, columns, strict=False):
            file.write(edges.start, values)
            start_writeback(file.descriptor, edges.start * values.itemsize, values.nbytes)
    return columns
