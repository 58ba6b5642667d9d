"""Samplers: immutable settings, which a loader binds to a graph."""

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .. import _core
from .._base.inputs import (
    INT32_MAX,
    as_float,
    as_int,
    choose,
    require,
)
from .._base.native import Loans
from .._base.schema import EdgeType, Schema
from .._graph.graph import Graph
from .leaks import check_times, warn_of_unlimited
from .options import as_duration, as_fanouts, native_times, native_weights
from .sampler import ON_A_SHARD, Column, Sampler
from .stored import find_indexes


def _window(window: Any) -> int | float | None:
    return None if window is None else as_duration("window", window)


@dataclass(frozen=True, eq=False, repr=False)
class NeighborSampler(Sampler):
    """Samples the neighbourhood of the seeds, hop by hop.

    Args:
        fanouts: Picks for each node at each hop, from the seeds outward; -1 takes every
            neighbour. For a typed graph, one list for all edge types or a dict with one for each.
        default: The fan-outs of the edge types that such a dict lacks.
        replace: Picks exactly the fan-out, with repeats.
        weight: The name of an edge table of weights, or of a bool mask.
        blocks: Expands every node again at each hop, and fills `batch.blocks`.
        disjoint: Gives each seed a tree of its own, and fills `batch.batch`. Times imply it.
        subgraph: "directional" for the picked edges, "induced" for every eligible edge between
            the nodes reached, or "bidirectional" for the picked edges and their reverses.
        direction: "in" or "out": which edges of a node are followed.
        labor: Lets the nodes of a hop prefer the same neighbours, which reaches fewer nodes.
        node_time, edge_time: The name of a table of times. Nothing later than the seed's time
            is picked, at any hop.
        inclusive: Whether the seed's own time is allowed.
        window: Nothing earlier than the seed's time minus this is picked.
        most_recent: Picks among the newest edges, as many as the fan-out.
        timeless: The node or edge types that rightly have no times. Any others give a warning.
        reverse_types: For "bidirectional": each edge type's reverse, where names do not say it.
    """

    fanouts: Any
    _: KW_ONLY
    replace: bool = False
    weight: str | None = None
    blocks: bool = False
    disjoint: bool = False
    subgraph: str = "directional"
    direction: str = "in"
    labor: bool = False
    node_time: str | None = None
    edge_time: str | None = None
    inclusive: bool = True
    window: Any = None
    most_recent: bool = False
    reverse_types: Mapping[EdgeType, EdgeType] | None = None
    default: Sequence[int] | None = None
    timeless: Collection[str | EdgeType] = ()

    #: The name of a pick rule, in place of the one that the options ask for.
    _RULE = ""
    _NODE_TABLES = ("node_time",)
    _EDGE_TABLES = ("weight", "edge_time")
    _TIMES = ("node_time", "edge_time")

    def __post_init__(self) -> None:
        super().__post_init__()
        fanouts: Any = self.fanouts
        if isinstance(fanouts, Mapping):
            fanouts = {edge_type: as_fanouts(value) for edge_type, value in fanouts.items()}
            lists = list(fanouts.values())
            if self.default is not None:
                lists.append(as_fanouts(self.default, "default"))
                object.__setattr__(self, "default", lists[-1])
            if len(set(map(len, lists))) > 1:
                raise ValueError(f"fanouts is {fanouts}; give every edge type as many hops")
        elif self.default is not None:
            raise ValueError("default is given, but fanouts is not a dict; leave it out")
        else:
            fanouts = as_fanouts(fanouts)
        object.__setattr__(self, "fanouts", fanouts)
        choose("subgraph", self.subgraph, _core.SubgraphKind.__members__)
        choose("direction", self.direction, _core.Direction.__members__)
        _window(self.window)
        require("timeless", self.timeless, list, tuple, set, frozenset)
        object.__setattr__(self, "timeless", tuple(self.timeless))

    @property
    def _gives_blocks(self) -> bool:
        return self.blocks

    @property
    def _gives_layers(self) -> bool:
        return self.subgraph == "directional"

    @property
    def _follows_out_edges(self) -> bool:
        return self.direction == "out"

    def _check_seeds(self, schema: Schema, node_types: Iterable[int]) -> None:
        inward = self.direction == "in"
        expanded = {ends[inward] for ends in schema.ends}
        for number in set(node_types) - expanded if self.fanouts or self.default else ():
            warnings.warn(
                f"no edge type {'enters' if inward else 'leaves'} {schema.nodes.names[number]!r}, "
                "so its seeds get no neighbours; add the reverse edge types",
                stacklevel=2,
            )

    def _check_shard(self) -> None:
        for name, possible in (("direction", "in"), ("subgraph", "directional")):
            if (value := getattr(self, name)) != possible:
                raise ValueError(f"{name} is {value!r}; use {possible!r} {ON_A_SHARD}")

    def _settings(self) -> dict[str, Any]:
        return self._changed() | {"window": _window(self.window), "timeless": None}

    def _build(self, graph: Graph, columns: dict[str, Column]) -> _core.Sampler:
        lend = Loans()
        stored, weights = find_indexes(
            graph, self.direction, self.node_time, self.edge_time, self.weight
        )
        time = _core.TimeOptions(
            node_times=native_times("node_time", columns["node_time"]),
            edge_times=native_times("edge_time", columns["edge_time"]),
            strict=not self.inclusive,
            window=_window(self.window),
            most_recent=bool(self.most_recent),
        )
        options = _core.NeighborOptions(
            fanouts=self._hops(graph),
            replace=bool(self.replace),
            blocks=bool(self.blocks),
            disjoint=bool(self.disjoint),
            labor=bool(self.labor),
            direction=_core.Direction.__members__[self.direction],
            subgraph=_core.SubgraphKind.__members__[self.subgraph],
            weights=native_weights(weights, lend),
            time=time,
            reverse_types=self._reverses(graph) if self.subgraph == "bidirectional" else [],
        )
        native = _core.Sampler.neighbors(graph._native, options, self._RULE, stored)
        self._check_leaks(graph)
        return native

    def _check_leaks(self, graph: Graph) -> None:
        check_times(self._time_tables(graph), self.window)
        followed = [any(fanouts) for fanouts in self._by_type(graph)]
        if self.subgraph == "induced":
            followed = [True] * len(followed)
        inward = self.direction == "in"
        warn_of_unlimited(graph, self.node_time, self.edge_time, followed, inward, self.timeless)

    def _by_type(self, graph: Graph) -> list[Any]:
        """The fan-outs of each edge type."""
        types = graph._schema.edges
        if not isinstance(self.fanouts, Mapping):
            return [self.fanouts] * len(types)
        given = types.split("fanouts", self.fanouts)
        if self.default is None and len(given) < len(types):
            raise ValueError(f"fanouts must have the types {types.names}, or give a default")
        return [given.get(number, self.default) for number in range(len(types))]

    def _hops(self, graph: Graph) -> list[tuple[int, ...]]:
        if not isinstance(self.fanouts, Mapping):
            return [(fanout,) for fanout in self.fanouts]
        return list(zip(*self._by_type(graph), strict=True))

    def _reverses(self, graph: Graph) -> list[int]:
        types = graph._schema.edges
        reverses = [graph._schema.reverse_of(number) for number in range(len(types))]
        for number, name in types.split("reverse_types", self.reverse_types or {}).items():
            other = types.number("reverse_types", name)
            reverses[number], reverses[other] = other, number
        unpaired = [
            name for name, other in zip(types.names, reverses, strict=True) if other is None
        ]
        if unpaired:
            warnings.warn(
                f"{unpaired} have no reverse edge type, so they stay one-way; "
                "add such a type, or name it in reverse_types",
                stacklevel=2,
            )
        return [-1 if other is None else other for other in reverses]


@dataclass(frozen=True, eq=False, repr=False)
class WalkSampler(Sampler):
    """Walks along out-edges from each seed, and fills `batch.walks`.

    Args:
        length: The number of steps. A walk that finds no edge is padded with -1.
        weight: The name of an edge table of weights, or of a bool mask.
        p, q: node2vec's return and in-out parameters.
        metapath: For a typed graph, the edge type of each step, repeated as needed.
    """

    length: int
    _: KW_ONLY
    weight: str | None = None
    p: float = 1.0
    q: float = 1.0
    metapath: Sequence[EdgeType] | None = None

    _EDGE_TABLES = ("weight",)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "length", as_int("length", self.length, 0, INT32_MAX - 1))
        if self.metapath is not None:
            require("metapath", self.metapath, list, tuple)
            object.__setattr__(self, "metapath", tuple(self.metapath))

    def _check_exclusion(self) -> None:
        raise ValueError("exclude is given, but walks cannot exclude; use a mask as weight")

    def _build(self, graph: Graph, columns: dict[str, Column]) -> _core.Sampler:
        types = graph._schema.edges
        if self.metapath is None and len(types) != 1:
            raise ValueError(f"metapath is None; give the edge type of each step: {types.names}")
        path = (
            [0] if self.metapath is None else [types.number("metapath", t) for t in self.metapath]
        )
        lend = Loans()
        stored, weights = find_indexes(graph, "out", None, None, self.weight, set(path))
        options = _core.WalkOptions(
            length=self.length,
            metapath=path,
            weights=native_weights(weights, lend),
            p=as_float("p", self.p),
            q=as_float("q", self.q),
        )
        return _core.Sampler.walks(graph._native, options, stored)
