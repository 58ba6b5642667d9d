"""One rank's part of a partitioned graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch

from .. import _core
from .._base.native import ABSENT, NATIVE_DTYPES, typed
from .._base.schema import Schema
from .._building.snapshot import Kept
from .._graph.graph import Graph, relation_of
from .._graph.opening import open_store
from .._graph.tables import Table, Tables, copyable
from .._sampling.sampler import column_of
from .._store import manifest
from .._store.texts import category_key
from . import layout
from .channel import Channel, as_timeout, rank_and_ranks

_EDGES_AT_ONCE = 1 << 22


class Shard(Graph):
    """The nodes that one rank owns, with their in-edges. `gl.open` gives it for a partition.

    Ids and counts are the whole graph's. `ndata` has a row for each of `n_id`, and `edata` for
    each of `e_id`. Load from it with `DataLoader(shard, ..., distributed=True)`.
    """

    _rank: int
    _ranks: int
    _folder: Path
    _store: Graph
    _native_shard: _core.Shard
    #: What samplers and seeds bind to: our edge tables, and whole node tables of times.
    _sampled: Graph
    _collected: dict[str, Kept[None]]

    def __init__(self) -> None:
        raise TypeError("write shards with gl.partition, and open one with gl.open")

    def __reduce__(self) -> Any:
        raise TypeError("a Shard belongs to one rank; open it with gl.open in each process")

    def _stored(self, node_type: str, name: str) -> torch.Tensor:
        return self._store.ndata[node_type]._tables[name].peek()  # type: ignore[no-any-return]

    def _packed_places(self, number: int) -> torch.Tensor:
        return self._stored(layout.every(self._schema.nodes.names[number]), "place")

    def _owners(self, number: int) -> torch.Tensor:
        return self._packed_places(number) & ((1 << layout.owner_bits(self._ranks)) - 1)

    def _places(self, number: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Each node's owner and row."""
        return self._owners(number), self._packed_places(number) >> layout.owner_bits(self._ranks)

    def _own_nodes(self, number: int) -> torch.Tensor:
        owners, rows = self._places(number)
        nodes = (owners == self._rank).nonzero().flatten()
        return nodes[rows[nodes].argsort()]

    def _own_edges(self, number: int) -> Iterator[tuple[torch.Tensor, torch.Tensor, torch.Tensor]]:
        """Our edges in parts: their sources, the rows of their destinations, and their ids."""
        csr = self._store._native.in_edges(number)
        if not csr.indices.rows:
            return
        indptr = torch.frombuffer(csr.indptr, dtype=torch.int64)
        sources = torch.frombuffer(csr.indices, dtype=getattr(torch, csr.indices.dtype.name))
        (name,) = self._store.ndata[layout.edge_ids(number)]
        ids = self._stored(layout.edge_ids(number), name)
        for start in range(0, len(sources), _EDGES_AT_ONCE):
            at = torch.arange(start, min(start + _EDGES_AT_ONCE, len(sources)), device="cpu")
            rows = torch.searchsorted(indptr, at, right=True) - 1
            own = ids[at] if name == "each" else ids[rows] + at - indptr[rows]
            yield sources[at].long(), rows, own.long()

    @property
    def n_id(self) -> Any:
        """The ids of this rank's nodes, in the order of the rows of `ndata`."""
        types = self._schema.nodes
        return types.join([self._own_nodes(number) for number in range(len(types))])

    @property
    def e_id(self) -> Any:
        """The ids of this rank's edges, in the order of the rows of `edata`."""
        types, none = self._schema.edges, torch.empty(0, dtype=torch.int64, device="cpu")
        parts = [[ids for *_, ids in self._own_edges(number)] for number in range(len(types))]
        return types.join([torch.cat([none, *some]) for some in parts])

    def collect(self, name: str, *, timeout: float | timedelta | None = None) -> Any:
        """A narrow node table, such as a training mask, whole and by node id. Every rank calls
        this at the same point. A typed graph gives a dict of the types that have the table.
        """
        channel = Channel("collect needs the other ranks", as_timeout(timeout))
        channel.agree({"partition": self._partition_id}, "open the same partition on every rank")
        whole = self._collect(channel, "name", name)
        return self._schema.nodes.join(list(whole.values()), list(whole))

    def _collect(self, channel: Channel, argument: str, name: str) -> dict[int, torch.Tensor]:
        with channel.together():
            column = column_of(argument, name, self._node_tables)
            own = {number: table.peek().cpu() for number, table in enumerate(column) if table}
        kinds = [(number, str(rows.dtype), rows.shape[1:]) for number, rows in own.items()]
        channel.agree({argument: name, "its kind": kinds}, "give every rank the same tables")
        whole = {}
        for number, part in own.items():
            owners, rows = self._places(number)
            counts = torch.bincount(owners, minlength=self._ranks)
            shape, data = (len(owners), *part.shape[1:]), channel.gather_bytes(part)
            by_rank = typed(data, part.dtype, shape) if len(data) else part.new_empty(shape)
            index = (counts.cumsum(0) - counts)[owners] + rows
            whole[number] = copyable(by_rank)[index].view(part.dtype)
        return whole

    def _find_ends(self, channel: Channel, number: int, ids: torch.Tensor) -> torch.Tensor:
        """Every rank gives the same edge ids, and finds those that it has."""
        wanted, back = ids.unique(return_inverse=True)
        nodes, found = self._own_nodes(self._schema.ends[number][1]), [ids.new_empty(0, 3)]
        for sources, rows, own in self._own_edges(number) if len(ids) else ():
            at = torch.searchsorted(wanted, own).clamp(max=len(wanted) - 1)
            hits = wanted[at] == own
            found.append(torch.stack([at[hits], sources[hits], nodes[rows[hits]]], 1))
        channel.share_failure(None)
        data = channel.gather_bytes(torch.cat(found))
        ends = ids.new_full((2, len(wanted)), -1)
        if len(data):
            edges = data.view(torch.int64).view(-1, 3)
            ends[:, edges[:, 0]] = edges[:, 1:].T
        is_edge = (wanted >= 0) & (wanted < self._native.num_edges(number))
        for lost in wanted[is_edge & (ends[0] < 0)][:1].tolist():
            raise manifest.damaged(self._folder, f"none of its shards has edge {lost}")
        return ends[:, back]

    def __repr__(self) -> str:
        whole = super().__repr__().removeprefix("Graph(")
        return f"Shard(rank {self._rank} of {self._ranks}, {whole}"


def open_shard(folder: Path, *, verify: bool, cache_bytes: int | None) -> Shard:
    rank, ranks = rank_and_ranks(f"{folder} is a partition, of which each rank opens its shard")
    path, present = layout.shard_folder(folder, rank), layout.shards_in(folder)
    # Where ours is missing, another may tell that the number of ranks is the cause.
    source = path if path in present else present[0]
    store = open_store(source, verify=verify, cache_bytes=cache_bytes)
    with _naming_damage(source):
        version = _fact(store, "version", ())
    if version > layout.VERSION:
        raise ValueError(
            f"the partition {folder} has version {version}, and this release reads up to version "
            f"{layout.VERSION}; upgrade graphloader"
        )
    with _naming_damage(source):
        about = {name: _fact(store, name, ()) for name in ("id", "rank", "ranks", "checksum")}
        about["num_edges"] = _fact(store, "num_edges", (len(store.edge_types),))
    if about["ranks"] != ranks:
        raise ValueError(
            f"{folder} is partitioned for {about['ranks']} ranks, and there are {ranks}; "
            f"partition the graph again for {ranks}"
        )
    if about["rank"] != rank and about["rank"] in range(ranks):
        raise FileNotFoundError(f"the shard of rank {rank} is not in {path}; copy it there")
    with _naming_damage(source):
        if about["rank"] != rank:
            raise ValueError(f"it is rank {about['rank']} of {ranks}")
        shard = _shard_of(store, about)
    shard._folder = folder
    return shard


@contextmanager
def _naming_damage(store: Path) -> Iterator[None]:
    """For the steps that take a sound store to be a shard."""
    try:
        yield
    except KeyError as error:
        raise manifest.damaged(store, f"a shard needs {error}") from None
    except ValueError as error:
        raise manifest.damaged(store, str(error).partition(";")[0]) from None


def _integers(tables: Tables, name: str, row_shape: tuple[int, ...]) -> Table:
    table = tables._tables[name]
    rows = table.rows(name)
    if table.offsets or rows.dtype not in (torch.int32, torch.int64) or rows.row_shape != row_shape:
        raise ValueError(f"its table {name!r} is {rows.dtype}{list(rows.row_shape)}")
    return table


def _fact(store: Graph, name: str, shape: tuple[int, ...]) -> Any:
    if not store.node_types or store.num_nodes[layout.ABOUT] != 1:
        raise KeyError(layout.ABOUT)
    return _integers(store.ndata[layout.ABOUT], name, shape).peek()[0].tolist()


def _vector(tables: Tables, name: str) -> _core.Array:
    if name not in tables:
        return ABSENT
    rows = _integers(tables, name, ()).rows(name)
    return rows.array.as_vector(NATIVE_DTYPES[rows.dtype])


def _shard_of(store: Graph, about: dict[str, Any]) -> Shard:
    names: list[Any] = [layout.original_name(n) for n in store.node_types if n.startswith("all")]
    keys: list[Any] = [
        (layout.original_name(src), relation, layout.original_name(dst))
        for src, relation, dst in store.edge_types
    ]
    schema = Schema(None, None) if names == [None] else Schema(names, keys)
    edges = []
    for number, (csc, ends) in enumerate(zip(store._csc(), schema.ends, strict=True)):
        ids = store.ndata[layout.edge_ids(number)]
        edges.append(
            _core.ShardEdges(
                relation=relation_of(csc, ends),
                total=about["num_edges"][number],
                ids=_vector(ids, "each"),
                first_ids=_vector(ids, "first"),
            )
        )
    places = [_vector(store.ndata[layout.every(name)], "place") for name in names]
    native = _core.Shard(about["rank"], about["ranks"], places, edges)

    shard = Shard._from_native(schema, native.graph())
    assert isinstance(shard, Shard)
    shard._rank, shard._ranks, shard._partition_id = about["rank"], about["ranks"], about["id"]
    shard._store, shard._native_shard = store, native
    shard._fingerprint = about["checksum"] % 2**64
    for side, tables, types, rename, stored in (
        ("ndata", shard._node_tables, schema.nodes, layout.own, store.ndata),
        ("edata", shard._edge_tables, schema.edges, layout.edge_type, store.edata),
    ):
        for some, name in zip(tables, types.names, strict=True):
            key = rename(name)
            some._tables, some._rows = stored[key]._tables, stored[key]._rows
            some._things = f"{some._things} of this shard"
            for table in some:
                if texts := store.categories.get(category_key(side, key, table)):
                    shard.categories[category_key(side, name, table)] = texts
    shard._sampled, shard._collected = Graph._from_native(schema, shard._native), {}
    shard._sampled._edge_tables = shard._edge_tables
    for name, some in zip(schema.nodes.names, shard._sampled._node_tables, strict=True):
        some._timeless = store.ndata[layout.own(name)]._timeless
    return shard
