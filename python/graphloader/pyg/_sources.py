"""What else may stand for `data`: a `gl.Graph`, or a pair of PyG's feature and graph stores."""

import copy
from collections.abc import Sequence
from typing import Any

import torch

from .._base.schema import Schema
from .._distributed.shard import Shard
from .._graph.graph import Graph
from .._graph.pyg_data import EDGE_KEYS, Stores
from .._loader.dropin import blaming
from ._view import Needs, View, of_type


def is_pair(data: Any) -> bool:
    if not isinstance(data, tuple | list) or len(data) != 2:
        return False
    from torch_geometric.data import FeatureStore, GraphStore

    return isinstance(data[0], FeatureStore) and isinstance(data[1], GraphStore)


def types_of(data: Any) -> tuple[list[Any], list[Any]] | None:
    """The node types and the edge types, or None without types. Refuses what is no `data`."""
    from torch_geometric.data import Data, HeteroData

    if isinstance(data, Shard):
        raise TypeError("data is a Shard, a part of a graph; give it to gl.DataLoader instead")
    if isinstance(data, HeteroData) or (isinstance(data, Graph) and data.node_types):
        return data.node_types, data.edge_types
    if isinstance(data, Data | Graph):
        return None
    if not is_pair(data):
        raise TypeError(
            f"data is a {type(data).__name__}; give a Data, a HeteroData, a gl.Graph, "
            "or (FeatureStore, GraphStore)"
        )
    edges = list(dict.fromkeys(attr.edge_type for attr in data[1].get_all_edge_attrs()))
    if None in edges or not edges:
        return None
    groups = [attr.group_name for attr in data[0].get_all_tensor_attrs()]
    ends = [name for edge_type in edges for name in edge_type[::2]]
    return list(dict.fromkeys([g for g in groups if isinstance(g, str)] + ends)), edges


def read(data: Any, needs: Needs, earlier: View | None) -> View:
    if isinstance(data, Graph):
        return GraphView(data, needs, earlier)
    if not is_pair(data):
        return View(data, needs, earlier)
    # As in PyG, a graph store is read once, since it may be far away.
    if isinstance(earlier, GraphView) and earlier.pair is data:
        return earlier
    view = GraphView(_graph_of_pair(data, needs), needs, None)
    view.pair = data
    return view


class GraphView(View):
    """A Graph with all its tables. `data` is an outline of it, without tables or edges."""

    #: The stores that the graph was read from.
    pair: Any = None

    def __init__(self, graph: Graph, needs: Needs, earlier: View | None) -> None:
        stores = Stores(_outline(graph))
        self.typed, self.data, self.warned, self._given = stores.typed, stores.data, set(), graph
        if isinstance(earlier, GraphView) and earlier._given is graph:
            self.graph = earlier.graph
        else:
            self.graph = _with_type(graph, needs.link_type)
        self.nodes = self._parts(stores.nodes, graph.num_nodes)
        self.edges = self._parts(stores.edges, graph.num_edges)
        taken = {"num_nodes", *EDGE_KEYS}
        for parts, tables in ((self.nodes, graph.ndata), (self.edges, graph.edata)):
            for name, part in parts.items():
                part.tables = of_type(tables, name)
                part.native = list(part.tables)
                for key in taken.intersection(part.native):
                    raise ValueError(
                        f"data has a table called {key!r}, which a batch has already; rename it"
                    )
                if not self.typed:  # Its nodes and edges share one store.
                    taken.update(part.native)

    def find(self, argument: str, key: Any, *sides: dict[Any, Any]) -> list[bool]:
        found = [any(key in part.tables for part in side.values()) for side in sides]
        if not any(found):
            raise self._lacks(argument, key, len(sides))
        return found

    def lend(self, also: Sequence[str | None]) -> tuple[Any, Any]:
        return self.names()

    def add_tables(self, out: Any) -> None:
        """Gives a slice of the outline the rows of its `n_id` and `e_id`."""
        wanted = [
            (of_type(out, name), getattr(of_type(out, name), key, None), part.tables)
            for parts, key in ((self.nodes, "n_id"), (self.edges, "e_id"))
            for name, part in parts.items()
        ]
        for store, ids, tables in wanted:
            for key in tables if ids is not None else ():
                store[key] = tables[key][ids]


def _outline(graph: Graph) -> Any:
    from torch_geometric.data import Data, HeteroData

    no_edges = torch.empty(2, 0, dtype=torch.int64, device="cpu")
    if not graph.node_types:
        return Data(edge_index=no_edges, num_nodes=graph.num_nodes)
    data = HeteroData()
    for name, count in graph.num_nodes.items():
        data[name].num_nodes = count
    for edge_type in graph.edge_types:
        data[edge_type].edge_index = no_edges
    return data


def _with_type(graph: Graph, edge_type: Any) -> Graph:
    """The graph, or a twin that shares its memory and has `edge_type` too, without edges."""
    if edge_type is None or edge_type in graph.edge_types:
        return graph
    empty = Graph.from_edges({edge_type: ([], [])}, num_nodes=graph.num_nodes)
    schema = Schema(graph.node_types, [*graph.edge_types, edge_type])
    twin = Graph._from_arrays(schema, graph._counts(), [*graph._csc(), *empty._csc()])
    twin._node_tables, twin._edge_tables[:-1] = graph._node_tables, graph._edge_tables
    return twin


def _graph_of_pair(pair: Any, needs: Needs) -> Graph:
    """The graph store's edges, with the features that the sampler reads."""
    features, topology = pair
    types = types_of(pair)
    src, dst, _ = topology.coo()
    counts: dict[Any, int] = {}
    for attr in topology.get_all_edge_attrs():
        ends = attr.edge_type[::2] if types else (None, None)
        for name, count in zip(ends, attr.size or (), strict=False):
            if count is not None:
                counts[name] = max(count, counts.get(name, 0))
    attrs = [copy.copy(attr) for attr in features.get_all_tensor_attrs()]
    for attr in attrs:
        attr.index = None
        name = attr.group_name if types else None
        if name not in counts and not isinstance(name, tuple) and "edge" not in attr.attr_name:
            size = features.get_tensor_size(attr)
            counts.update({name: size[0]} if size else {})
    with blaming("data"):
        if types:
            edges = {name: (src[name], dst[name]) for name in src}
            graph = Graph.from_edges(edges, num_nodes=counts)
        else:
            graph = Graph.from_edges(src, dst, counts.get(None))
        for attr in attrs:
            if attr.attr_name in (needs.time_key, needs.weight_key):
                _fetch(graph, features, attr, attr.attr_name == needs.weight_key)
    return graph


def _fetch(graph: Graph, features: Any, attr: Any, is_weight: bool) -> None:
    table, key = features.get_tensor(attr), attr.attr_name
    if graph.node_types:
        name, on_edges = attr.group_name, isinstance(attr.group_name, tuple)
    else:  # Where the length does not tell, PyG gives the nodes only what is called "time".
        name, tied = None, graph.num_nodes == graph.num_edges
        on_edges = is_weight or (key != "time" if tied else len(table) == graph.num_edges)
    of_type(graph.edata if on_edges else graph.ndata, name)[key] = table
