"""The sampler of event streams."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from .. import _core
from .._base.inputs import choose, require
from .._base.native import to_mask, to_tensor
from .._base.schema import Schema
from .._graph.graph import Graph
from .batch import Batch
from .history_hop import cut_into_hops
from .leaks import check_times
from .options import as_fanouts, native_times
from .sampler import Column, Sampler

_MOST_EVENTS = 4096


@dataclass(frozen=True, eq=False, repr=False)
class HistorySampler(Sampler):
    """Takes each seed's events from before its time, then those of the nodes that it met, from
    before they met. It fills `batch.hops`. The graph has no types, and the seeds have times.

    Args:
        fanouts: The slots in a row of each hop, from the seeds outward: 1 to 4,096.
        edge_time: The name of the edge table of times.
        most_recent: Takes the last events. Otherwise they are drawn uniformly, without repeats.
        direction: "in", "out" or "both": which edges of a node are its events.
    """

    fanouts: Sequence[int]
    _: KW_ONLY
    edge_time: str
    most_recent: bool = True
    direction: str = "in"

    _EDGE_TABLES = _TIMES = ("edge_time",)
    _STREAM = True

    def __post_init__(self) -> None:
        super().__post_init__()
        fanouts = as_fanouts(self.fanouts, least=1, most=_MOST_EVENTS)
        object.__setattr__(self, "fanouts", fanouts)
        require("edge_time", self.edge_time, str)
        choose("direction", self.direction, _core.HistoryDirection.__members__)

    def _check_exclusion(self) -> None:
        raise ValueError(
            "exclude is given, but a history ends before the time of its link, and so never "
            "holds that link; leave it out"
        )

    def _lay_out(
        self, schema: Schema, nodes: list[_core.NodeSet], edges: list[_core.EdgeSet], batch: Batch
    ) -> bool:
        cut_into_hops(vars(batch), to_tensor(nodes[0].times), to_mask(nodes[0].mask), self.fanouts)
        return True

    def _build(self, graph: Graph, columns: dict[str, Column]) -> _core.Sampler:
        if graph._schema.edges.typed:
            raise ValueError(
                f"the graph has the edge types {graph._schema.edges.names}, and a HistorySampler "
                "needs one without types; number all nodes in one range, and keep their types "
                "in tables"
            )
        check_times(self._time_tables(graph), None)
        options = _core.HistoryOptions(
            fanouts=self.fanouts,
            edge_times=native_times("edge_time", columns["edge_time"])[0],
            most_recent=bool(self.most_recent),
            direction=_core.HistoryDirection.__members__[self.direction],
        )
        return _core.Sampler.histories(graph._native, options)
