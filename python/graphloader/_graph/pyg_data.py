"""Reads PyG's `Data` and `HeteroData`: their edges, and whose each attribute is."""

import copy
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from .._base.inputs import as_tensor

#: Where a store may keep its edges. The first that it has is sampled.
EDGE_KEYS = ("adj", "adj_t", "edge_index")

_ON_NODES = {"x", "pos", "n_id", "node_type"}
_ON_EDGES = {"edge_attr", "edge_weight", "edge_type", "e_id"}
_ON_EITHER = {"y", "train_mask", "val_mask", "test_mask"}


def of_type(value: Any, name: Any) -> Any:
    """One type's part of a graph's or a batch's field. A plain graph's only type is None."""
    return value if name is None or value is None else value[name]


def edge_key(store: Any) -> str | None:
    return next((key for key in EDGE_KEYS if key in store), None)


def entries(key: str, matrix: Any) -> tuple[Any, Any, Any]:
    """The rows, columns and values of a sparse matrix, torch's or torch-sparse's."""
    if not isinstance(matrix, torch.Tensor) and hasattr(matrix, "coo"):
        return matrix.coo()  # type: ignore[no-any-return]
    if not isinstance(matrix, torch.Tensor) or matrix.layout == torch.strided:
        raise TypeError(f"data.{key} is not sparse; give a sparse tensor, or use edge_index")
    coo = matrix.to_sparse_coo().coalesce()
    row, column = coo.indices()
    return row, column, coo.values()


def read_edges(store: Any) -> tuple[Any, Any]:
    """The sources and the destinations, by edge id."""
    key = edge_key(store)
    if key is None:
        return torch.empty(0, dtype=torch.int64), torch.empty(0, dtype=torch.int64)
    value = store[key]
    if key != "edge_index":
        row, column, _ = entries(key, value)
        return (row, column) if key == "adj" else (column, row)
    if isinstance(value, torch.Tensor) and hasattr(value, "as_tensor"):
        value = value.as_tensor()
    if len(getattr(value, "shape", ())) != 2 or len(value) != 2:
        shape = list(getattr(value, "shape", ()))
        raise ValueError(f"data.edge_index has shape {shape}; give a tensor of two rows")
    return value[0], value[1]


class Attribute(NamedTuple):
    """An attribute that has a length, along the dimension `dim`."""

    #: The type of its store.
    name: Any
    key: str
    value: Any
    dim: int
    #: Whether it has a row for each edge, or for each node. None if it has neither.
    on_edges: bool | None
    #: What is wrong with it, if its name promises another length.
    misfit: str | None


class Stores:
    """The stores of a shallow copy of `data`, by type. A `Data` has one for nodes and edges."""

    def __init__(self, data: Any) -> None:
        from torch_geometric.data import Data, HeteroData

        if not isinstance(data, Data | HeteroData):
            raise TypeError(f"data is a {type(data).__name__}; give a Data or a HeteroData")
        self.typed, self.data = isinstance(data, HeteroData), copy.copy(data)
        data = self.data
        self.edges: dict[Any, Any] = dict(
            data.edge_items() if self.typed else [(None, data.stores[0])]
        )
        self.nodes = self.edges
        if self.typed:
            ends = [name for edge_type in self.edges for name in edge_type[::2]]
            self.nodes = {name: data[name] for name in [*data.node_types, *ends]}
        self.counts = {name: store.num_nodes for name, store in self.nodes.items()}

    def topology(self, also: Any = None) -> tuple[Any, Any, Any]:
        """The arguments of `Graph.from_edges`, with the edge type `also` in any case."""
        edges = {name: read_edges(store) for name, store in self.edges.items()}
        if not self.typed:
            return *edges[None], self.counts[None]
        if also is not None:
            edges.setdefault(also, ([], []))
        return edges, None, self.counts

    def attributes(
        self, num_nodes: Any, num_edges: Any, *, weight_key: str | None = None, pairs: bool = False
    ) -> Iterator[Attribute]:
        """Deals the attributes to the nodes and the edges by their length, as PyG does.

        Args:
            weight_key: An attribute that is the edges', even where the nodes are as many.
            pairs: Whether a dense matrix of node pairs counts, by its rows.
        """
        from torch_geometric.typing import TensorFrame

        for name, store in (self.nodes | self.edges).items():
            counts = {}
            if name in self.nodes:
                counts[False] = of_type(num_nodes, name)
            if name in self.edges:
                counts[True] = of_type(num_edges, name)
            for key, value in store.items():
                if key in EDGE_KEYS and name in self.edges:
                    continue
                if isinstance(value, list | tuple | TensorFrame):
                    dim, length = 0, len(value)
                elif isinstance(value, torch.Tensor | np.ndarray) and value.ndim:
                    dim = self.data.__cat_dim__(key, value, store)
                    if pairs and isinstance(dim, tuple):
                        dim = 0
                    if not isinstance(dim, int):
                        continue
                    length = value.shape[dim]
                else:
                    continue
                sides = sorted(counts, reverse="edge" in key or key in ("e_id", weight_key))
                side = next((side for side in sides if counts[side] == length), None)
                misfit = None
                if side != sides[0] and _must_fit(key, side, length, store):
                    where = f"data[{name!r}]" if self.typed else "data"
                    things = "edges" if sides[0] else "nodes"
                    misfit = f"{where}.{key} has {length} rows, for {counts[sides[0]]} {things}"
                yield Attribute(name, key, value, dim, side, misfit)


def _must_fit(key: str, side: bool | None, length: int, store: Any) -> bool:
    if key == "y" and (length == 1 or "ptr" in store or "y_index" in store):
        return False  # A label for each graph, or for each of some nodes or pairs.
    return key in _ON_NODES | _ON_EDGES or (key in _ON_EITHER and side is None)


def copy_tables(stores: Stores, graph: Any) -> None:
    """Gives the graph of `stores` the attributes that have a row for each node or edge."""
    left_out = []
    for name, key, value, dim, on_edges, misfit in stores.attributes(
        graph.num_nodes, graph.num_edges
    ):
        if misfit:
            left_out.append(misfit)
        elif on_edges is not None:
            try:
                if not _has_rows(value, dim):
                    raise TypeError
                table = value if isinstance(value, np.memmap) else as_tensor(key, value)
            except (TypeError, ValueError):
                left_out.append(f"{key} is no dense array of numbers with a row for each")
            else:
                of_type(graph.edata if on_edges else graph.ndata, name)[key] = table
    for name, store in stores.edges.items():
        tables, matrix = of_type(graph.edata, name), edge_key(store)
        if matrix in ("adj", "adj_t") and "edge_weight" not in tables:
            values = entries(matrix, store[matrix])[2]
            if values is not None:
                tables["edge_weight"] = values
    if left_out:
        warnings.warn(
            f"the graph lacks some attributes of data: {'; '.join(left_out)}", stacklevel=3
        )


def _has_rows(value: Any, dim: int) -> bool:
    if isinstance(value, torch.Tensor | np.ndarray):
        return dim % value.ndim == 0
    return isinstance(value, list | tuple)
