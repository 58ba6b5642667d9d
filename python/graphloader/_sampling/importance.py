"""Neighbours by importance, as in PinSAGE."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .. import _core
from .._base.native import Loans, to_tensor
from .._base.schema import EdgeType, Schema
from .._graph.graph import Graph
from .batch import Batch
from .layers import each
from .options import as_fanouts, as_metapath, checked_walks, native_weights
from .sampler import Column, Sampler
from .stored import find_indexes


@dataclass(frozen=True, eq=False, repr=False)
class ImportanceSampler(Sampler):
    """Takes as a node's neighbours the nodes that short walks from it visit most, hop by hop.

    Walks follow out-edges. A node is never its own neighbour. Of nodes with as many visits, the
    one that was reached in fewer steps wins, and then the one that an earlier walk reached.

    A batch's edges lead from the visited nodes to the walks' start, and are not the graph's:
    `e_id` is None, and `edata` holds their "visits" and their "weight", which is their share of
    the visits that their destination kept. In a typed graph, those between nodes of the type
    "item" have the type `("item", "importance", "item")`.

    Args:
        fanouts: How many nodes to keep at each hop, from the seeds outward; -1 keeps all.
        walks: The number of walks from each node.
        length: The most visits that a walk makes: one for each step, or lap of the metapath.
        restart: The chance that a walk ends after a visit, and the next one starts.
        metapath: For a typed graph, edge types that lead from a node type back to it. For seeds
            of several types, a dict with such a list for each node type.
        weight: The name of an edge table of weights, or of a bool mask, for the steps.
        blocks: Expands every node again at each hop, and fills `batch.blocks`.
    """

    fanouts: Any
    _: KW_ONLY
    walks: int = 100
    length: int = 2
    restart: float = 0.5
    metapath: Sequence[EdgeType] | Mapping[str, Sequence[EdgeType]] | None = None
    weight: str | None = None
    blocks: bool = False

    _EDGE_TABLES = ("weight",)
    _HAS_EDGE_IDS = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checked = checked_walks(self.walks, self.length, self.restart)
        checked["fanouts"] = as_fanouts(self.fanouts)
        if isinstance(self.metapath, Mapping):
            checked["metapath"] = {name: as_metapath(path) for name, path in self.metapath.items()}
            for name, path in checked["metapath"].items():
                if path[0][0] != name:
                    raise ValueError(
                        f"metapath[{name!r}] starts from {path[0][0]!r}; start it from {name!r}"
                    )
        elif self.metapath is not None:
            checked["metapath"] = as_metapath(self.metapath)
        vars(self).update(checked)

    @property
    def _gives_blocks(self) -> bool:
        return self.blocks

    @property
    def _gives_layers(self) -> bool:
        return True

    def _paths(self, schema: Schema) -> list[list[int]]:
        """The numbers of each metapath's edge types, in the order of their node types."""
        types, given = schema.edges, self.metapath
        if not given and len(types) != 1:
            raise ValueError(f"metapath is {given}; give the edge type of each step: {types.names}")
        if not given and schema.ends[0][0] != schema.ends[0][1]:
            raise ValueError(
                f"metapath is {given}, and {types.names[0]} does not lead back to its start; add "
                "the reverse edge type to the graph, and give both as the metapath"
            )
        if not given:
            return [[0]]
        paths = given.values() if isinstance(given, Mapping) else [given]
        numbers = ([types.number("metapath", step) for step in path] for path in paths)
        return sorted(numbers, key=lambda path: schema.ends[path[0]][0])

    def _edge_sets(self, schema: Schema) -> dict[EdgeType | None, int]:
        """The types of a batch's edges, and where among the core's results each is."""
        if not schema.edges.typed:
            return {None: 0}
        starts = {schema.edges.names[path[0]][0]: path[0] for path in self._paths(schema)}
        return {(name, "importance", name): number for name, number in starts.items()}

    def _lay_out(
        self, schema: Schema, nodes: list[_core.NodeSet], edges: list[_core.EdgeSet], batch: Batch
    ) -> bool:
        sets = {name: edges[number] for name, number in self._edge_sets(schema).items()}
        own, fields = sets.get(None, sets), vars(batch)
        fields["edge_index"] = each(lambda some: to_tensor(some.index), own)
        fields["edata"] = each(
            lambda some: {"visits": to_tensor(some.visits), "weight": to_tensor(some.weights)}, own
        )
        fields["num_sampled_edges"] = each(lambda some: some.per_hop, own)
        # The core has no other form to write these edges in, so their use goes unnoted.
        object.__setattr__(batch, "_derived", None)
        if self.blocks:
            fields["blocks"] = batch._hops()._replace(blocks=True).of_coo(batch.edge_index)
        return True

    def _check_seeds(self, schema: Schema, node_types: Iterable[int]) -> None:
        for number in set(node_types) - {schema.ends[path[0]][0] for path in self._paths(schema)}:
            warnings.warn(
                f"no metapath starts from {schema.nodes.names[number]!r}, so its seeds get no "
                "neighbours; give a dict with a metapath for each node type",
                stacklevel=2,
            )

    _check_link_ends = _check_seeds

    def _edge_features(self, names: Any) -> Any:
        return [] if names is None else names

    def _build(self, graph: Graph, columns: dict[str, Column]) -> _core.Sampler:
        lend, paths = Loans(), self._paths(graph._schema)
        walked = {step for path in paths for step in path}
        stored, weights = find_indexes(graph, "out", None, None, self.weight, walked)
        options = _core.ImportanceOptions(
            fanouts=self.fanouts,
            walks=self.walks,
            length=self.length,
            restart=self.restart,
            metapaths=paths,
            weights=native_weights(weights, lend),
            blocks=bool(self.blocks),
        )
        return _core.Sampler.importance(graph._native, options, stored)
