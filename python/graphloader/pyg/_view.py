"""A `Data` or `HeteroData` as a Graph that borrows its tables, and batches as slices of it."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .._base.inputs import as_tensor
from .._graph.graph import Graph
from .._loader.dropin import blaming, core_gathers, lend
from .._sampling.batch import Batch
from ._edges import EDGE_KEYS, Adjacency, edge_key, read_edges

# PyG takes an attribute of any other length for the whole graph's, and hands it on unsliced.
_ON_NODES = {"x", "pos", "n_id", "node_type"}
_ON_EDGES = {"edge_attr", "edge_weight", "edge_type", "e_id"}
_ON_EITHER = {"y", "train_mask", "val_mask", "test_mask"}

#: The dict inside one of PyG's stores. Going through the store would cost more than sampling.
Store = dict[str, Any]


def is_typed(data: Any) -> bool:
    from torch_geometric.data import Data, HeteroData

    if not isinstance(data, Data | HeteroData):
        raise TypeError(f"data is a {type(data).__name__}; give a Data or a HeteroData")
    return isinstance(data, HeteroData)


def of_type(value: Any, name: Any) -> Any:
    """One type's part of a graph's or a batch's field. A plain graph's only type is None."""
    return value if name is None or value is None else value[name]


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
        self.tables: dict[str, Any] = {}
        #: The keys that the core gathers, and with their dimension those that torch must.
        self.native: list[str] = []
        self.indexed: dict[str, int] = {}
        self.matrices: list[Adjacency] = []

    def add(self, key: str, value: Any, dim: int, device: torch.device) -> None:
        if isinstance(value, list | tuple):
            raise ValueError(f"data.{key} is a {type(value).__name__}; give a tensor or an array")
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
            if isinstance(table, np.ndarray):
                table = as_tensor(key, table)
            own = ids.to(table.device)
            rows = table.index_select(dim, own) if isinstance(table, torch.Tensor) else table[own]
            out[key] = rows.to(ids.device) if ids.is_cuda else rows


class View:
    """`data` as it is at the start of an epoch.

    Args:
        earlier: The view of the last epoch, whose graph serves again if the edges are the same.
        link_type: An edge type that the graph needs, whether or not `data` has it.
        weight_key: An attribute that is the edges', even where the nodes are as many.
    """

    def __init__(
        self,
        data: Any,
        device: torch.device,
        earlier: "View | None",
        link_type: Any,
        weight_key: str | None,
    ) -> None:
        self.typed, self.data = is_typed(data), copy.copy(data)
        data, self._weight_key = self.data, weight_key
        self._edge_stores: dict[Any, Any] = dict(
            data.edge_items() if self.typed else [(None, data.stores[0])]
        )
        self._node_stores = self._edge_stores
        if self.typed:
            ends = [name for edge_type in self._edge_stores for name in edge_type[::2]]
            self._node_stores = {name: data[name] for name in [*data.node_types, *ends]}
        counts = {name: store.num_nodes for name, store in self._node_stores.items()}
        # Holding the edges keeps their `id` from being used again.
        held = self._held = [store.get(edge_key(store)) for store in self._edge_stores.values()]
        self._stamp: Any = counts, list(self._edge_stores), [(id(v), version_of(v)) for v in held]
        same = earlier is not None and earlier._stamp == self._stamp
        self.graph: Graph = earlier.graph if earlier and same else self._build(counts, link_type)
        self.nodes = self._parts(self._node_stores, self.graph.num_nodes)
        self.edges = self._parts(self._edge_stores, self.graph.num_edges)
        if self.typed:
            for part in self.nodes.values():
                self._sort_attributes(part.store, part, None, device)
            for part in self.edges.values():
                self._sort_attributes(part.store, None, part, device)
        else:
            self._sort_attributes(data.stores[0], self.nodes[None], self.edges[None], device)

    def _build(self, counts: dict[Any, Any], link_type: Any) -> Graph:
        edges = {name: read_edges(store) for name, store in self._edge_stores.items()}
        if link_type is not None:
            edges.setdefault(link_type, ([], []))
        with blaming("data.edge_index"):
            if self.typed:
                return Graph.from_edges(edges, num_nodes=counts)
            return Graph.from_edges(*edges[None], num_nodes=counts[None])

    @staticmethod
    def _parts(stores: dict[Any, Any], counts: Any) -> dict[Any, Part]:
        return {name: Part(name, store, of_type(counts, name)) for name, store in stores.items()}

    def _sort_attributes(
        self, store: Any, nodes: Part | None, edges: Part | None, device: torch.device
    ) -> None:
        """Deals a store's attributes to its nodes and its edges by their length, as PyG does."""
        from torch_geometric.typing import TensorFrame

        for key, value in store.items():
            if edges and key in EDGE_KEYS:
                if key != "edge_index":
                    edges.matrices.append(Adjacency(key, value))
                continue
            if isinstance(value, list | tuple | TensorFrame):
                dim, length = 0, len(value)
            elif isinstance(value, torch.Tensor | np.ndarray) and value.ndim:
                dim = self.data.__cat_dim__(key, value, store)
                if not isinstance(dim, int):
                    continue
                length = value.shape[dim]
            else:
                continue
            parts = _candidates(key, nodes, edges, self._weight_key)
            owner = next((part for part in parts if part.count == length), None)
            if owner:
                owner.add(key, value, dim, device)
            elif _must_fit(key, length, store):
                where = f"data[{parts[0].name!r}]" if self.typed else "data"
                raise ValueError(
                    f"{where}.{key} has {length} rows; give {parts[0].count}, "
                    "or another name if it describes the whole graph"
                )

    def find(self, argument: str, key: Any, *sides: dict[Any, Part]) -> list[bool]:
        """Which of `sides`, the nodes or the edges, have the attribute that a sampler names."""
        parts = [part for side in sides for part in side.values()]
        holders = {id(part.store) for part in parts if key in part.store}
        if not holders or holders != {id(part.store) for part in parts if key in part.tables}:
            what = "edge" if len(sides) == 1 else "node or edge"
            raise ValueError(
                f"{argument} is {key!r}; name an attribute of data with a value for each {what}"
            )
        return [any(key in part.tables for part in side.values()) for side in sides]

    def lend(self, also: Sequence[str | None]) -> tuple[Any, Any]:
        """Lends the graph what the core gathers, and `also`. Returns the names to gather."""
        names = []
        for parts, tables in ((self.nodes, self.graph.ndata), (self.edges, self.graph.edata)):
            for name, part in parts.items():
                wanted = {k: v for k, v in part.tables.items() if k in part.native or k in also}
                lend(of_type(tables, name), wanted)
            native = {name: part.native for name, part in parts.items()}
            names.append(native if self.typed else native[None])
        return names[0], names[1]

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


def _candidates(
    key: str, nodes: Part | None, edges: Part | None, weight_key: str | None
) -> list[Part]:
    if not (nodes and edges):
        return [part for part in (nodes, edges) if part]
    if key in _ON_NODES | _ON_EDGES:
        return [nodes if key in _ON_NODES else edges]
    return [edges, nodes] if "edge" in key or key == weight_key else [nodes, edges]


def _must_fit(key: str, length: int, store: Any) -> bool:
    if key == "y" and (length == 1 or "ptr" in store):  # A label for each graph.
        return False
    return key in _ON_NODES | _ON_EDGES | _ON_EITHER
