"""Where a loader for a GPU keeps the graph and its tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._base.inputs import as_int, choose
from .._graph.graph import Graph

PLACES = _core.Placement.__members__


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where things live for a GPU, or for a `Shard`. It never changes a batch.

    A place is "device" (a copy on the GPU), "pinned" (host memory that kernels read where it
    lies), "host" (the CPU samples and gathers, and batches are copied) or "auto" (the first of
    those that fits). A table that is "host" makes the topology "host" too.

    Args:
        topology: The place of the edges, with the indexes of weights and times.
        features: The place of every table, or a dict of places by table name.
        cache_bytes: GPU memory for the hot rows of pinned node tables.
        cache_fill: "degree", or "presample" for the rows that eight trial batches reach most.
        remote_cache_bytes: For a `Shard`, host memory for the hot rows of other ranks' node tables.
            By default, a tenth of one rank's share of those tables.
    """

    topology: str = "auto"
    features: str | Mapping[str, str] = "auto"
    cache_bytes: int = 0
    cache_fill: str = "degree"
    remote_cache_bytes: int | None = None

    def __post_init__(self) -> None:
        choose("topology", self.topology, PLACES)
        by_name = isinstance(self.features, Mapping)
        for place in dict(self.features).values() if by_name else [self.features]:  # type: ignore[arg-type]
            choose("features", place, PLACES)
        as_int("cache_bytes", self.cache_bytes, 0)
        if self.remote_cache_bytes is not None:
            as_int("remote_cache_bytes", self.remote_cache_bytes, 0)
        choose("cache_fill", self.cache_fill, _core.CacheFill.__members__)

    def _check_names(self, graph: Graph) -> None:
        known = {name for some in (*graph._node_tables, *graph._edge_tables) for name in some}
        for name in self.features if isinstance(self.features, Mapping) else ():
            if name not in known:
                raise ValueError(
                    f"placement names {name!r}; the graph's tables are {sorted(known)}"
                )

    def _of(self, name: str) -> Any:
        places = self.features
        return PLACES[places.get(name, "auto") if isinstance(places, Mapping) else places]
