"""The layers of a PyG batch, from its counts for each hop."""

from typing import Any, NamedTuple

import torch

from .._sampling.batch import Batch
from .._sampling.layers import Block, Hops, check_hops, each
from .._sampling.to_pyg import INNER_EDGES

_NO_HOPS = (
    "batch has no counts of nodes and edges for each hop, so it has no layers; take it from a "
    "loader of neighbours, with a directional subgraph"
)


def layers(batch: Any) -> list[Block]:
    """For each layer of a model, outermost first, only the nodes and edges that reach a seed.

    `batch` is from a NeighborLoader or a LinkNeighborLoader, ours or PyG's. For a HeteroData, a
    layer's fields are dicts by type. Its `edata` has the batch's edge attributes.
    """
    from torch_geometric.data import Data, HeteroData

    if isinstance(batch, Batch):
        if batch.layers is None:
            raise ValueError(_NO_HOPS)
        return list(batch.layers)
    if isinstance(batch, HeteroData):
        nodes, edges = dict(batch.node_items()), dict(batch.edge_items())
    elif isinstance(batch, Data):
        nodes = edges = batch
    else:
        raise TypeError(f"batch is a {type(batch).__name__}; give a Data or a HeteroData")
    typed = nodes is not batch

    def each_store(function: Any, stores: Any, *others: Any) -> Any:
        return each(function, stores, *others) if typed else function(stores, *others)

    edge_index = each_store(_edges_of, edges)
    counts = each_store(lambda store: _counts(store, "num_sampled_nodes"), nodes)
    hops = Hops(
        counts,
        each_store(lambda store: _counts(store, "num_sampled_edges"), edges),
        each_store(lambda store: store["e_id"], edges) if _all_have(edges, "e_id", typed) else None,
        each_store(lambda store, index: _edata(store, index, typed), edges, edge_index),
    )
    indexes = edge_index.values() if typed else [edge_index]
    check_hops(edge_index, hops, order=not all(map(_is_as_sampled, indexes)))
    return hops.of_coo(edge_index)


def mark_as_sampled(edge_index: torch.Tensor) -> None:
    """Spares `layers` its check of these edges, which would wait for a GPU, until they change."""
    if not edge_index.is_inference():
        vars(edge_index)["_as_sampled"] = edge_index.data_ptr(), edge_index._version


def _is_as_sampled(edge_index: torch.Tensor) -> bool:
    mark = vars(edge_index).get("_as_sampled")
    return not edge_index.is_inference() and mark == (edge_index.data_ptr(), edge_index._version)


def _edges_of(store: Any) -> Any:
    for key in ("edge_index", INNER_EDGES):
        if key in store:
            return store[key]
    raise ValueError("batch has no edge_index; give the loader data that has one")


def _counts(store: Any, key: str) -> list[int]:
    if key not in store or store[key] is None:
        raise ValueError(_NO_HOPS)
    return [int(count) for count in store[key]]


def _all_have(stores: Any, key: str, typed: bool) -> bool:
    return all(key in store for store in (stores.values() if typed else [stores]))


def _edata(store: Any, edge_index: torch.Tensor, typed: bool) -> dict[str, torch.Tensor]:
    """As in PyG, the length tells whose an attribute is, and where that cannot, the name."""
    count = edge_index.size(1)
    by_length = typed or count != sum(store["num_sampled_nodes"])
    return {
        key: value
        for key, value in store.to_dict().items()
        if isinstance(value, torch.Tensor)
        and value.shape[:1] == (count,)
        and key not in ("edge_index", INNER_EDGES, "e_id", "input_id")
        and (by_length or "edge" in key)
    }


class _Ready(NamedTuple):
    """A Block without lazy fields."""

    num_src: int
    num_dst: int
    indptr: torch.Tensor
    indices: torch.Tensor
    edge_index: torch.Tensor

    @classmethod
    def of(cls, layer: Block) -> "_Ready":
        return cls(*(getattr(layer, name) for name in cls._fields))


class Sampled:
    """What forward_seeds reads of a batch without types, be it PyG's or ours."""

    def __init__(self, batch: Any) -> None:
        self.layers: list[Any] = layers(batch)
        self._outermost = self.layers[0] if self.layers else batch
        self._edge_index: Any = None
        self.aggregated: Any
        self.reductions: Any
        if hasattr(batch, "node_types") or isinstance(batch.num_sampled_nodes, dict):
            raise TypeError("batch has types, which PyG's models lack; loop over layers(batch)")
        counts = batch.num_sampled_nodes
        self.num_nodes, self.num_seeds = int(sum(counts)), int(counts[0])
        self.num_edges = int(sum(batch.num_sampled_edges))
        if not isinstance(batch, Batch):
            self._x, self.aggregated = batch.x, getattr(batch, "aggregated", None)
            self.reductions = getattr(batch, "aggregate", None)
            if self.aggregated is not None and self.reductions is None:  # The user's attribute.
                self.aggregated = None
            if "batch_size" in batch:  # Of links in a PyG Batch, the property counts the graphs.
                self.num_seeds = batch.batch_size
            return
        if batch.blocks is not None or batch._outward:
            raise ValueError(
                "batch has blocks or follows out-edges, so its layers are not those of "
                "model(x, edge_index); loop over batch.layers"
            )
        self._x, self.aggregated = batch.ndata.get("x"), batch.aggregated
        self.reductions = dict(batch._reductions)
        if batch.node_mask is not None and batch.edge_label_index is batch.src_index is None:
            self.num_seeds = batch.batch_size

    def all_edges(self) -> Any:
        return self._outermost.edge_index if self._edge_index is None else self._edge_index

    def features(self, x: Any) -> Any:
        x = self._x if x is None else x
        if x is None:
            raise ValueError("batch has no features called 'x'; give them as x=")
        if not isinstance(x, torch.Tensor):
            raise TypeError(f"x is a {type(x).__name__}; give a tensor")
        if x.dim() != 2 or len(x) != self.num_nodes:
            raise ValueError(f"x has shape {list(x.shape)}; give a matrix of {self.num_nodes} rows")
        return x

    def fit(self, depth: int, eagerly: bool) -> None:
        """Makes `layers` those of a model so deep. Any beyond the batch's hops compute every node,
        and that of an aggregated hop is None. `eagerly` derives all their forms now.
        """
        extra = depth - len(self.layers)
        if eagerly:
            self._edge_index = self.all_edges()
        if extra <= 0:
            self.layers = self.layers[-depth:]
        elif self.aggregated is not None:
            self.layers = [None, *self.layers]
        else:
            whole = Hops([self.num_nodes, 0], [self.num_edges]).of_coo(self.all_edges())
            self.layers = whole * extra + self.layers
        if eagerly:
            self.layers = [layer and _Ready.of(layer) for layer in self.layers]
