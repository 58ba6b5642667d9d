"""Writes a graph as one shard for each rank. Edges and tables pass through in parts, so it needs
memory for the nodes alone.
"""

import os
import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import _core
from .._base.inputs import as_ids, as_int, require
from .._base.native import Loans
from .._graph.graph import Graph
from .._graph.saving import add_tables
from .._store.manifest import Array, EdgeSet, NodeSet, Table
from .._store.writer import Writer
from . import layout

MOST_RANKS = 4096
_AT_ONCE = 1 << 22
_DIGIT_BITS = 16
_UNFINISHED = "unfinished-shards-"


def partition(
    graph: Graph, folder: str | os.PathLike[str], num_ranks: int, *, assignment: Any = None
) -> None:
    """Writes `folder/shard-0` and so on, for `gl.open`. A machine needs only its ranks' shards.

    Args:
        graph: The whole graph, which may be a store that is larger than memory.
        folder: A new or empty folder. The shards appear in it once all are written.
        num_ranks: The world size that will load from it, at most 4,096.
        assignment: The rank that owns each node, such as METIS gives; for a typed graph, a dict
            of them by node type. By default a hash of the id decides.
    """
    write_partition(graph, folder, num_ranks, assignment, None)


def write_partition(
    graph: Graph,
    folder: str | os.PathLike[str],
    num_ranks: int,
    assignment: Any,
    progress: Callable[[str, float], None] | None,
) -> list[dict[str, int]]:
    """Returns the size of each shard."""
    require("graph", graph, Graph)
    ranks, path = as_int("num_ranks", num_ranks, 1, MOST_RANKS), Path(folder).expanduser().resolve()
    if path.exists() and (not path.is_dir() or not all(map(_is_debris, path.iterdir()))):
        raise FileExistsError(f"{folder} is there, and is not an empty folder; name a new one")
    types, counts = graph._schema.nodes, graph._counts()
    given = types.split_like("assignment", assignment, range(len(types)))
    owners = [_owners(given[number], count, ranks) for number, count in enumerate(counts)]
    graph._settings()  # Checks the edges, and finds their checksum.
    split = _Split(graph, owners, ranks)
    is_new, sizes = not path.exists(), []
    path.mkdir(parents=True, exist_ok=True)
    try:
        # Inside the folder, since that may be a file system of its own.
        with tempfile.TemporaryDirectory(prefix=_UNFINISHED, dir=path) as draft:
            for rank in range(ranks):
                if progress:
                    progress("writing shards", rank / ranks)
                with Writer(layout.shard_folder(Path(draft), rank)) as writer:
                    held = split.write(writer, rank)
                size = sum(file.stat().st_size for file in writer.folder.iterdir())
                sizes.append({"rank": rank, **held, "bytes": size})
            for shard in list(Path(draft).iterdir()):
                shard.rename(path / shard.name)
    finally:
        if is_new and not any(path.iterdir()):
            path.rmdir()
    return sizes


def _is_debris(entry: Path) -> bool:
    return entry.name == "lost+found" or entry.name.startswith(_UNFINISHED)


def _parts(count: int) -> Iterator[slice]:
    """Ctrl-C waits for a call of NumPy to end, so none is given all the nodes or edges."""
    return (slice(start, min(start + _AT_ONCE, count)) for start in range(0, count, _AT_ONCE))


def _joined(count: int, dtype: Any, make: Callable[[slice], np.ndarray]) -> np.ndarray:
    whole = np.empty(count, dtype)
    for part in _parts(count):
        whole[part] = make(part)
    return whole


def _grouped(
    nodes: np.ndarray, key_of: Callable[[np.ndarray], np.ndarray], num_keys: int
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes in a stable order by key, and where each key starts: a graph from nodes to keys."""
    keys, lend = _joined(len(nodes), np.int32, lambda part: key_of(nodes[part])), Loans()
    src, dst = lend(torch.from_numpy(nodes)), lend(torch.from_numpy(keys))
    edges = _core.EdgeList(src=src, dst=dst, src_type=0, dst_type=1)
    csr = _core.Graph.from_edges([len(nodes), num_keys], [edges]).in_edges(0)
    order = _numpy(csr.indices)
    return _joined(len(nodes), np.int64, order.__getitem__), _numpy(csr.indptr)


def _nodes_by_rank(owners: np.ndarray, degrees: np.ndarray, ranks: int) -> list[np.ndarray]:
    """Each rank's nodes by falling degree, and then by id. It is a radix sort."""
    order = _joined(len(owners), np.int64, lambda part: np.arange(part.start, part.stop))
    most = int(degrees.max(initial=0))
    for shift in range(0, most.bit_length(), _DIGIT_BITS):
        base = min((most >> shift) + 1, 1 << _DIGIT_BITS)

        def digit(nodes: np.ndarray, shift: int = shift, base: int = base) -> np.ndarray:
            return np.asarray(((most - degrees[nodes]) >> shift) % base)

        order, _ = _grouped(order, digit, base)
    order, starts = _grouped(order, owners.__getitem__, ranks)
    return np.split(order, starts[1:-1])


def _owners(given: Any, count: int, ranks: int) -> np.ndarray:
    if given is None:
        # The high bits of a multiplicative hash, so that no stride of ids keeps to one rank.
        def hashed(part: slice) -> np.ndarray:
            nodes, shift = np.arange(part.start, part.stop, dtype=np.uint64), np.uint64(32)
            return (nodes * np.uint64(0x9E3779B97F4A7C15) >> shift) * np.uint64(ranks) >> shift

        return _joined(count, np.int16, hashed)
    owners = as_ids("assignment", given).numpy()
    if len(owners) != count:
        raise ValueError(
            f"assignment has {len(owners)} entries; give one for each of the {count} nodes"
        )
    for node in np.flatnonzero((owners < 0) | (owners >= ranks))[:1]:
        raise ValueError(f"assignment[{node}] is {owners[node]}; use ranks from 0 to {ranks - 1}")
    return owners.astype(np.int16)


def _numpy(array: _core.Array) -> np.ndarray:
    return np.frombuffer(array if array.nbytes else b"", array.dtype.name)


def _narrow(limit: int) -> str:
    return "int32" if limit < 2**31 else "int64"


def _add(writer: Writer, values: np.ndarray) -> Array:
    return writer.add(values.dtype.name, values.shape, [values] if values.size else [])


def _node_set(name: str, count: int, tables: dict[str, Array]) -> NodeSet:
    return NodeSet(name, count, None, None, [Table(*entry, None) for entry in tables.items()])


class _Split:
    """A rank's nodes are stored by falling out-degree, so its first rows are its hot ones."""

    def __init__(self, graph: Graph, owners: list[np.ndarray], ranks: int) -> None:
        self._graph, self._ranks, self._id = graph, ranks, secrets.randbits(63)
        self._nodes: list[list[np.ndarray]] = []  # By node type, then rank.
        self._places: list[np.ndarray] = []
        bits = layout.owner_bits(ranks)
        for some, degrees in zip(owners, self._out_degrees(), strict=True):
            self._nodes.append(_nodes_by_rank(some, degrees.numpy(), ranks))
            places = np.empty(len(some), _narrow(max(map(len, self._nodes[-1])) << bits))
            for rank, nodes in enumerate(self._nodes[-1]):
                for part in _parts(len(nodes)):
                    places[nodes[part]] = np.arange(part.start, part.stop) << bits | rank
            self._places.append(places)

    def _out_degrees(self) -> list[torch.Tensor]:
        graph = self._graph
        degrees = [torch.zeros(count, dtype=torch.int64, device="cpu") for count in graph._counts()]
        for (src_type, _), csc in zip(graph._schema.ends, graph._csc(), strict=True):
            sources = _numpy(csc[1])
            for part in _parts(len(sources)):
                nodes = torch.from_numpy(sources[part].astype(np.int64))
                degrees[src_type].index_add_(0, nodes, torch.ones_like(nodes))
        return degrees

    def write(self, writer: Writer, rank: int) -> dict[str, int]:
        graph, schema = self._graph, self._graph._schema
        nodes, edges = [self._about(writer, rank)], []
        for number, name in enumerate(schema.nodes.names):
            places, own = self._places[number], self._nodes[number][rank]
            nodes.append(
                _node_set(layout.every(name), len(places), {"place": _add(writer, places)})
            )
            rows = len(own), lambda own=own: [own]
            tables = add_tables(
                writer, graph.categories, "ndata", name, graph._node_tables[number], rows
            )
            timeless = graph._node_tables[number]._timeless
            nodes.append(NodeSet(layout.own(name), len(own), None, None, tables, timeless))
        for number, (_, dst_type) in enumerate(schema.ends):
            edge_set, ids = self._edges(writer, number, self._nodes[dst_type][rank])
            edges.append(edge_set)
            nodes.append(ids)
        writer.commit(nodes, edges)
        return {
            "nodes": sum(len(by_rank[rank]) for by_rank in self._nodes),
            "edges": sum(edge_set.count for edge_set in edges),
        }

    def _about(self, writer: Writer, rank: int) -> NodeSet:
        graph = self._graph
        facts = {
            "version": layout.VERSION,
            "id": self._id,
            "rank": rank,
            "ranks": self._ranks,
            "checksum": graph._fingerprint,
            "num_edges": [csc[1].rows for csc in graph._csc()],
        }
        rows = {name: np.array([fact], np.uint64).view(np.int64) for name, fact in facts.items()}
        return _node_set(layout.ABOUT, 1, {name: _add(writer, row) for name, row in rows.items()})

    def _edges(self, writer: Writer, number: int, own: np.ndarray) -> tuple[EdgeSet, NodeSet]:
        graph, key = self._graph, self._graph._schema.edges.names[number]
        whole, sources, ids = map(_numpy, graph._csc()[number])
        firsts = _joined(len(own), np.int64, lambda part: whole[own[part]])
        indptr = np.zeros(len(own) + 1, np.int64)
        for part in _parts(len(own)):
            indptr[1:][part] = indptr[part.start] + (whole[own[part] + 1] - firsts[part]).cumsum()
        count = int(indptr[-1])

        def positions() -> Iterator[np.ndarray]:
            """Where our edges are in the whole graph."""
            for part in _parts(count):
                start, stop = part.start, part.stop
                low, high = np.searchsorted(indptr, [start, stop - 1], "right")
                lengths = np.diff(indptr[low - 1 : high + 1].clip(start, stop))
                shifts = firsts[low - 1 : high] - indptr[low - 1 : high]
                yield np.arange(start, stop) + np.repeat(shifts, lengths)

        def edge_ids() -> Iterable[np.ndarray]:
            return (ids[at] for at in positions()) if len(ids) else positions()

        if len(ids):
            each = writer.add(ids.dtype.name, (count,), edge_ids())
            id_set = _node_set(layout.edge_ids(number), count, {"each": each})
        else:
            first = _add(writer, firsts.astype(_narrow(len(sources))))
            id_set = _node_set(layout.edge_ids(number), len(own), {"first": first})
        indices = writer.add(sources.dtype.name, (count,), (sources[at] for at in positions()))
        tables = add_tables(
            writer, graph.categories, "edata", key, graph._edge_tables[number], (count, edge_ids)
        )
        offsets = _add(writer, indptr)
        return EdgeSet(layout.edge_type(key), count, offsets, indices, None, tables), id_set
