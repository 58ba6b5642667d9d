"""A `Data` or `HeteroData` as a Graph that borrows its tables, and batches as slices of it."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from .._base.inputs import as_tensor
from .._graph.graph import Graph
from .._graph.pyg_data import Stores, edge_key
from .._graph.pyg_data import of_type as of_type
from .._loader.dropin import blaming, core_gathers, lend
from .._sampling.batch import Batch
from ._edges import Adjacency

#: The dict inside one of PyG's stores. Going through the store would cost more than sampling.
Store = dict[str, Any]


class Needs(NamedTuple):
    """What a loader asks of its view of `data`."""

    device: torch.device
    #: An edge type that the graph needs, whether or not `data` has it.
    link_type: Any
    #: The attributes that the sampler reads.
    time_key: str | None
    weight_key: str | None
    #: Whether a dense matrix of node pairs is sliced by its rows, as some of PyG's loaders do.
    pairs: bool


def by_type(name: Any, value: Any) -> Any:
    """The inverse of `of_type`."""
    return value if name is None or value is None else {name: value}


def put(store: Store, **attributes: Any) -> None:
    """Sets attributes as PyG does, for which None removes one."""
    for key, value in attributes.items():
        if value is None:
            store.pop(key, None)
        else:
            store[key] = value


def version_of(value: Any) -> int | None:
    return value._version if isinstance(value, torch.Tensor) and not value.is_inference() else None


class Part:
    """The attributes of the nodes, or edges, of one type."""

    def __init__(self, name: Any, store: Any, count: int) -> None:
        self.name, self.store, self.count = name, store, count
        self.tables: Any = {}
        #: The keys that the core gathers, and with their dimension those that torch must.
        self.native: list[str] = []
        self.indexed: dict[str, int] = {}
        self.matrices: list[Adjacency] = []

    def add(self, key: str, value: Any, dim: int, device: torch.device) -> None:
        if isinstance(value, np.ndarray) and not isinstance(value, np.memmap):
            value = as_tensor(f"data.{key}", value)
        self.tables[key] = value
        mapped = isinstance(value, np.memmap)
        if (mapped or core_gathers(value, device)) and dim % value.ndim == 0:
            self.native.append(key)
        else:
            self.indexed[key] = dim

    def fill(self, out: Store, gathered: dict[str, Any], ids: torch.Tensor) -> None:
        for key in self.native:
            out[key] = gathered[key]
        for key, dim in self.indexed.items():
            table = self.tables[key]
            if isinstance(table, list | tuple):
                out[key] = [table[row] for row in ids.tolist()]
                continue
            if isinstance(table, np.ndarray):
                table = as_tensor(key, table)
            own = ids.to(table.device)
            rows = table.index_select(dim, own) if isinstance(table, torch.Tensor) else table[own]
            out[key] = rows.to(ids.device) if ids.is_cuda else rows


class View:
    """`data` as it is at the start of an epoch.

    Args:
        earlier: The view of the last epoch, whose graph serves again if the edges are the same.
    """

    #: What tells one set of edges from another.
    _stamp: Any = None

    def __init__(self, data: Any, needs: Needs, earlier: "View | None") -> None:
        stores = Stores(data)
        self.typed, self.data = stores.typed, stores.data
        self.warned: set[str] = earlier.warned if earlier else set()
        # Holding the edges keeps their `id` from being used again.
        held = self._held = [store.get(edge_key(store)) for store in stores.edges.values()]
        self._stamp = stores.counts, list(stores.edges), [(id(v), version_of(v)) for v in held]
        if earlier and earlier._stamp == self._stamp:
            self.graph: Graph = earlier.graph
        else:
            topology = stores.topology(needs.link_type)
            with blaming("data.edge_index"):
                self.graph = Graph.from_edges(*topology)
        counts = self.graph.num_nodes, self.graph.num_edges
        self.nodes = self._parts(stores.nodes, counts[0])
        self.edges = self._parts(stores.edges, counts[1])
        for part in self.edges.values():
            keys = [key for key in ("adj", "adj_t") if key in part.store]
            part.matrices = [Adjacency(key, part.store[key]) for key in keys]
        for found in stores.attributes(*counts, weight_key=needs.weight_key, pairs=needs.pairs):
            if found.on_edges is not None:
                part = (self.edges if found.on_edges else self.nodes)[found.name]
                part.add(found.key, found.value, found.dim, needs.device)
            if found.misfit and found.misfit not in self.warned:
                self.warned.add(found.misfit)
                fate = {None: "all of it", False: "their nodes' rows", True: "their edges' rows"}
                warnings.warn(
                    f"{found.misfit}, so batches get {fate[found.on_edges]}, as in PyG; "
                    "if that is meant, give it another name",
                    stacklevel=2,
                )

    @staticmethod
    def _parts(stores: dict[Any, Any], counts: Any) -> dict[Any, Part]:
        return {name: Part(name, store, of_type(counts, name)) for name, store in stores.items()}

    def find(self, argument: str, key: Any, *sides: dict[Any, Part]) -> list[bool]:
        """Which of `sides`, the nodes or the edges, have the attribute that a sampler names."""
        parts = [part for side in sides for part in side.values()]
        holders = {id(part.store) for part in parts if key in part.store}
        if not holders or holders != {id(part.store) for part in parts if key in part.tables}:
            raise self._lacks(argument, key, len(sides))
        return [any(key in part.tables for part in side.values()) for side in sides]

    @staticmethod
    def _lacks(argument: str, key: Any, sides: int) -> ValueError:
        what = "edge" if sides == 1 else "node or edge"
        return ValueError(
            f"{argument} is {key!r}; name an attribute of data with a value for each {what}"
        )

    def lend(self, also: Sequence[str | None]) -> tuple[Any, Any]:
        """Lends the graph what the core gathers, and `also`. Returns `names`."""
        for parts, tables in ((self.nodes, self.graph.ndata), (self.edges, self.graph.edata)):
            for name, part in parts.items():
                wanted = {k: v for k, v in part.tables.items() if k in part.native or k in also}
                lend(of_type(tables, name), wanted)
        return self.names()

    def names(self) -> tuple[Any, Any]:
        """The node tables and the edge tables that the core gathers."""
        nodes, edges = (
            {name: part.native for name, part in parts.items()}
            for parts in (self.nodes, self.edges)
        )
        return (nodes, edges) if self.typed else (nodes[None], edges[None])

    def slice(self, batch: Batch) -> tuple[Any, dict[Any, Store]]:
        """A copy of `data` with the batch's nodes and edges, and its stores by type."""
        out = self.data.__copy__()
        if self.typed:
            stores = {name: store._mapping for name, store in out.node_items() + out.edge_items()}
        else:
            stores = {None: out._store._mapping}
        for name, part in self.nodes.items():
            store, n_id = stores[name], of_type(batch.n_id, name)
            part.fill(store, of_type(batch.ndata, name), n_id)
            if "num_nodes" in store:
                store["num_nodes"] = n_id.shape[0]
        for name, part in self.edges.items():
            store, e_id = stores[name], of_type(batch.e_id, name)
            edge_index = of_type(batch.edge_index, name)
            if "edge_index" in store:
                store["edge_index"] = edge_index
            for matrix in part.matrices:
                src, dst = name[::2] if name else (None, None)
                size = len(of_type(batch.n_id, src)), len(of_type(batch.n_id, dst))
                store[matrix.key] = matrix.of(edge_index, e_id, size)
            if e_id is not None:
                part.fill(store, of_type(batch.edata, name), e_id)
                continue
            for key in part.tables:
                del store[key]
        return out, stores
