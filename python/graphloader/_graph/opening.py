"""Opens a store by mapping its files."""

from __future__ import annotations

import math
import os
import warnings
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import _core
from .._base.inputs import as_int
from .._base.native import ABSENT, VECTOR
from .._base.schema import Schema
from .._store import manifest
from .._store.manifest import Array, EdgeSet, Index, Manifest, NodeSet, OutEdges, Text
from .._store.positional import checksum
from .._store.texts import Texts, category_key
from .graph import Graph
from .memmap import has_private_pages
from .tables import OwnedTable

_ATTEMPTS = 5


def open_store(
    folder: str | os.PathLike[str], *, verify: bool = False, cache_bytes: int | None = None
) -> Graph:
    path = Path(folder).expanduser().resolve()
    if cache_bytes is not None:
        cache_bytes = as_int("cache_bytes", cache_bytes, 0)
    attempts = _ATTEMPTS
    while True:
        content = manifest.read(path)
        try:
            if verify:
                _verify(path, content)
            return _graph(path, content, cache_bytes, with_tables=True)
        except ValueError:
            # A save that ended since the manifest was read has deleted the files it names.
            attempts -= 1
            if not attempts or manifest.read(path) == content:
                raise


def _open_array(folder: Path, array: Array) -> int:
    try:
        descriptor = manifest.open_member(folder, array.file)
    except FileNotFoundError:
        raise manifest.damaged(folder, f"{array.file} is missing") from None
    if array.start is None and (size := os.fstat(descriptor).st_size) != array.size:
        os.close(descriptor)
        raise manifest.damaged(folder, f"{array.file} has {size} bytes instead of {array.size}")
    return descriptor


def without_lost_indexes(folder: Path, edges: EdgeSet) -> EdgeSet:
    """Indexes can be made again, so the loss of their files must not lock a store."""

    def is_there(part: OutEdges | Index) -> bool:
        try:
            for array in manifest.arrays_in(part):
                os.close(_open_array(folder, array))
        except ValueError:
            return False
        return True

    out = edges.out_edges if edges.out_edges and is_there(edges.out_edges) else None
    indexes = edges.indexes and list(filter(is_there, edges.indexes))
    return replace(edges, out_edges=out, indexes=indexes or None)


def _read_packed(folder: Path, array: Array, start: int) -> bytes:
    """A process may have only so many mappings, so these small ones are read, and checked."""
    with open(_open_array(folder, array), "rb", buffering=0) as file:
        data = os.pread(file.fileno(), array.size, start)
    if len(data) != array.size or zlib.crc32(data) != array.crc32:
        raise manifest.damaged(folder, f"{array.file} does not match its checksum at byte {start}")
    return data


def _verify(folder: Path, content: Manifest) -> None:
    for edges in content.edges:
        if (edges.out_edges or edges.indexes) and without_lost_indexes(folder, edges) != edges:
            raise ValueError(
                f"the store {folder} is damaged: an index is lost; call gl.build_index"
            )
    for array in content.arrays():
        if array.start is None:
            with open(_open_array(folder, array), "rb") as file:
                if checksum(file.fileno()) != array.crc32:
                    raise manifest.damaged(folder, f"{array.file} does not match its checksum")


def _map(
    folder: Path, array: Array, cache_bytes: int | None = None, as_rows: bool = True
) -> _core.Array:
    """Maps an array as rows of bytes, or else as a vector of ids."""
    dtype = _core.DType.__members__["uint8" if as_rows else array.dtype]
    cols = math.prod(array.shape[1:]) * manifest.ITEM_SIZES[array.dtype] if as_rows else VECTOR
    if array.start is not None:
        copy = _core.Array.empty(dtype, array.shape[0], cols)
        memoryview(copy)[:] = _read_packed(folder, array, array.start)
        return copy
    with open(_open_array(folder, array), "rb") as file:
        return _core.map_stored(file.fileno(), dtype, array.shape[0], cols, cache_bytes)


def map_vector(folder: Path, array: Array) -> np.ndarray:
    if not array.size:
        return np.empty(0, array.dtype)
    return np.frombuffer(_map(folder, array), array.dtype)


def _texts(folder: Path, text: Text) -> Texts:
    texts = Texts(map_vector(folder, text.offsets), map_vector(folder, text.data))
    texts._store = folder
    return texts


class StoredTable(OwnedTable):
    """Pickles by path, unless it was written to."""

    def __init__(
        self, folder: Path, array: Array, cache_bytes: int | None, offsets: Array | None = None
    ) -> None:
        dtype = getattr(torch, array.dtype, None)
        if dtype is None:
            raise ValueError(f"the store {folder} has a {array.dtype} table; upgrade torch")
        super().__init__(_map(folder, array, cache_bytes), dtype, array.shape[1:])
        self._arguments = folder, array, cache_bytes, offsets
        self._unchecked_offsets = None if offsets is None else _map(folder, offsets, as_rows=False)
        self._was_lent = False

    @cached_property
    def offsets(self) -> _core.Array | None:  # type: ignore[override]
        """Checked at their first use, since the kernels trust them."""
        folder, values = self._arguments[:2]
        if (offsets := self._unchecked_offsets) is not None:
            manifest.check_offsets(folder, np.frombuffer(offsets, np.int64), values.shape[0])
        return offsets

    def __reduce_ex__(self, protocol: Any) -> Any:
        make, arguments, state = super().__reduce_ex__(protocol)
        if make is StoredTable:
            del state["offsets"]
        return make, arguments, state

    def tensor(self) -> torch.Tensor:
        self._was_lent = True
        return super().tensor()

    def __reduce__(self) -> Any:
        rows = self._snapshot.array
        if self._was_lent and has_private_pages(rows.address, rows.nbytes):
            return super().__reduce__()
        return StoredTable, self._arguments


@dataclass(frozen=True)
class _Origin:
    folder: Path
    id: str
    cache_bytes: int | None

    def read(self) -> Manifest:
        content = manifest.read(self.folder)
        if content.id != self.id:
            raise ValueError(
                f"the store {self.folder} was saved again since it was opened; reopen it"
            )
        return content

    def reopen(self) -> Graph:
        return _graph(self.folder, self.read(), self.cache_bytes, with_tables=False)


class StoredGraph(Graph):
    """Pickles as its folder's path, with whatever was changed or added since it was opened."""

    _origin: _Origin | None = None
    _was_indexed = False
    _stored_ids: list[Any]
    #: By edge type and `Index.key`, mapped but not checked.
    _indexes: dict[tuple[int, Any], tuple[Index, _core.Array]]

    def save(self, folder: str | os.PathLike[str]) -> None:
        for number in range(len(self._schema.edges)):
            self._native.in_edges(number)  # Damage must not be copied under new checksums.
        super().save(folder)
        if (
            self._was_indexed
            and self._origin
            and Path(folder).expanduser().resolve() == self._origin.folder
        ):
            self._was_indexed = False
            warnings.warn(
                f"the store {folder} had indexes, which a save leaves out; "
                "to have them back, call gl.build_index again",
                stacklevel=2,
            )

    def __reduce__(self) -> Any:
        if self._origin is None:
            return super().__reduce__()
        self._origin.read()
        state = super().__reduce__()[2]
        del state["_origin"], state["_stored_ids"], state["_indexes"]
        ids = list(self.node_ids.values()) if isinstance(self.node_ids, dict) else [self.node_ids]
        if list(map(id, ids)) == list(map(id, self._stored_ids)):
            state.pop("node_ids", None)
        return self._origin.reopen, (), state


def _cache_budget(arrays: list[Array], cache_bytes: int | None) -> int | None:
    """The bytes for hot rows, or None if the arrays are better left to the page cache."""
    if cache_bytes is not None:
        return cache_bytes
    available = _core.available_host_bytes()
    if sum(array.size for array in arrays) <= available:
        return None
    # Each rank that torchrun starts on this machine has a cache of its own.
    return int(available) // 4 // max(int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)


def _graph(folder: Path, content: Manifest, cache_bytes: int | None, with_tables: bool) -> Graph:
    # Indexes that tip a store over the memory must not slow the samplers that have no use for them.
    bare = [replace(edges, out_edges=None, indexes=None) for edges in content.edges]
    budget = _cache_budget(manifest.arrays_in([content.nodes, bare]), cache_bytes)
    names: list[Any] = [nodes.type for nodes in content.nodes]
    keys: list[Any] = [edges.type for edges in content.edges]
    schema = Schema(None, None) if names == [None] else Schema(names, keys)

    arrays = [_topology(folder, budget, e.indptr, e.indices, e.edge_ids) for e in content.edges]
    graph = StoredGraph._from_arrays(schema, [nodes.count for nodes in content.nodes], arrays)
    assert isinstance(graph, StoredGraph)
    graph._origin = _Origin(folder, content.id, cache_bytes)
    _add_indexes(graph, folder, content, _cache_budget(content.arrays(), cache_bytes))
    graph._stored_ids = [_node_ids(folder, nodes) for nodes in content.nodes]
    if any(ids is not None for ids in graph._stored_ids):
        graph.node_ids = schema.nodes.join(graph._stored_ids)
    if with_tables:
        _add_tables(graph, folder, content, budget)
    return graph


def _topology(folder: Path, budget: int | None, *arrays: Array | None) -> Any:
    return tuple(ABSENT if a is None else _map(folder, a, budget and 0, False) for a in arrays)


def _add_indexes(graph: StoredGraph, folder: Path, content: Manifest, budget: int | None) -> None:
    graph._indexes = {}
    for number, listed in enumerate(content.edges):
        if not (listed.out_edges or listed.indexes):
            continue
        graph._was_indexed = True
        if (edges := without_lost_indexes(folder, listed)) != listed:
            warnings.warn(
                f"the store {folder} has lost a file of its indexes, so samplers build that index "
                "in memory; call gl.build_index again",
                stacklevel=2,
            )
        if out := edges.out_edges:
            indptr, indices, ids = _topology(folder, budget, out.indptr, out.indices, out.edge_ids)
            matrix = _core.Csr(indptr=indptr, indices=indices, edge_ids=ids)
            graph._native.adopt_out_edges(number, matrix)
        for index in edges.indexes or ():
            graph._indexes[number, index.key] = index, _topology(folder, budget, index.values)[0]


def _node_ids(folder: Path, nodes: NodeSet) -> torch.Tensor | Texts | None:
    if nodes.text_ids is not None:
        return _texts(folder, nodes.text_ids)
    return None if nodes.ids is None else torch.from_numpy(map_vector(folder, nodes.ids))


def _add_tables(graph: Graph, folder: Path, content: Manifest, budget: int | None) -> None:
    sets: list[NodeSet | EdgeSet] = [*content.nodes, *content.edges]
    total = max(sum(table.values.size for owner in sets for table in owner.tables), 1)
    for nodes, tables in zip(content.nodes, graph._node_tables, strict=True):
        tables._timeless = nodes.timeless
    for owner, tables in zip(sets, [*graph._node_tables, *graph._edge_tables], strict=True):
        for table in owner.tables:
            share = budget and min(budget, 2 * total) * table.values.size // total
            stored = tables._tables[table.name] = StoredTable(
                folder, table.values, share, table.offsets
            )
            stored.datetimes = table.datetimes
            if table.categories is not None:
                side = "ndata" if isinstance(owner, NodeSet) else "edata"
                key = category_key(side, owner.type, table.name)
                graph.categories[key] = _texts(folder, table.categories)
