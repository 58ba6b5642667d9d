"""Seeds: what a loader deals into batches. Each kind copies its arrays when it is made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from .. import _core
from .._base.inputs import as_ids, as_numbers, as_vector
from .._base.native import Loans, to_tensor
from .._graph.graph import Graph
from .._graph.tables import Table
from .batch import Batch
from .sampler import Sampler


@dataclass(frozen=True)
class Target:
    """What seeds are bound to."""

    graph: Graph
    sampler: Sampler
    device: torch.device
    batch_size: int
    seed: int
    #: Finds the ends of edges of one type by their ids, where the graph cannot.
    find_ends: Callable[[int, torch.Tensor], torch.Tensor] | None = None

    def ends(self, number: int, ids: torch.Tensor) -> Any:
        """The sources and destinations of the edges `ids`."""
        if self.find_ends:
            return self.find_ends(number, ids)
        return [end[ids] for end in self.graph._edges(number)]

    def times(self, given: torch.Tensor | None) -> torch.Tensor | None:
        """Seeds' times, as floats if the sampler's are, and otherwise as integers."""
        if given is None:
            return None
        tables = self.sampler._time_tables(self.graph)
        if not tables:
            raise ValueError("time is given, but the sampler has no node_time or edge_time")
        if tables[0].peek().is_floating_point():
            converted, mend = given.double(), "floats, which cannot hold it; give floats"
        else:
            converted, mend = given.long(), "integers; round it"
        if converted.is_floating_point() != given.is_floating_point():
            lost = given[converted.to(given.dtype) != given]
            if len(lost):
                raise ValueError(f"time holds {lost[0].item()}, but the graph's times are {mend}")
        return converted


@dataclass
class BoundSeeds:
    native: _core.SeedSource
    #: Sets the fields of a batch that describe its seeds.
    describe: Callable[[_core.Batch, Batch], None]
    #: Tables to gather besides the graph's own, by name and whether they are on edges.
    tables: dict[tuple[str, bool], Table] = field(default_factory=dict)


class Seeds:
    #: Whether they can be drawn without the whole graph.
    _WORK_ON_SHARDS = False

    def _settings(self) -> dict[str, Any]:
        """What the batches' seeds depend on, by argument. See `_building/settings.py`."""
        raise NotImplementedError

    def _bind(self, target: Target) -> BoundSeeds:
        raise NotImplementedError


def each(value: Any, convert: Callable[[Any], Any]) -> Any:
    """Converts a value, or each value of a dict by type. None stays None."""
    if isinstance(value, Mapping):
        return {key: convert(item) for key, item in value.items()}
    return None if value is None else convert(value)


def copy_times(time: Any) -> Any:
    return each(time, lambda value: as_numbers("time", value).clone())


def _copy_ids(value: Any) -> torch.Tensor:
    vector = as_vector("seeds", value)
    return (vector if vector.dtype == torch.bool else as_ids("seeds", vector)).clone()


class Nodes(Seeds):
    """Seed nodes with times. Without times, a loader takes `ids` themselves.

    Args:
        ids: Node ids or a bool mask; for a typed graph, a dict of them by node type.
        time: A time for each id, or for each node of a mask or each that it selects.
    """

    _WORK_ON_SHARDS = True

    def __init__(self, ids: Any, *, time: Any = None) -> None:
        if ids is None:
            raise TypeError("seeds is None; give node ids, such as range(graph.num_nodes)")
        self._ids = each(ids, _copy_ids)
        self._time = copy_times(time)

    def __repr__(self) -> str:
        return f"Nodes(ids={each(self._ids, len)}, time={self._time is not None})"

    def _settings(self) -> dict[str, Any]:
        return {"ids": self._ids, "time": self._time}

    def _bind(self, target: Target) -> BoundSeeds:
        graph, types = target.graph, target.graph._schema.nodes
        given = types.split("seeds", self._ids)
        times = types.split_like("time", self._time, given)
        lend = Loans()
        groups, masked, seed_times = [], [], []
        for number, ids in given.items():
            time = times[number]
            masked.append(ids.dtype == torch.bool)
            if masked[-1]:
                ids, time = _unmask(ids, time, graph._native.num_nodes(number))
            groups.append(
                _core.NodeGroup(ids=lend(ids), node_type=number, times=lend(target.times(time)))
            )
            if time is not None:
                seed_times.append(time.to(target.device))
        numbers = list(given)
        native = _core.SeedSource.nodes(graph._native, groups)
        target.sampler._check_seeds(graph._schema, numbers)

        def describe(raw: _core.Batch, batch: Batch) -> None:
            positions = [to_tensor(array) for array in raw.input_ids]
            sizes = [array.shape[0] for array in positions]
            batch.batch_size = types.join(sizes, numbers)
            if seed_times:
                picked = [time[at] for time, at in zip(seed_times, positions, strict=True)]
                batch.seed_time = types.join(picked, numbers)
            for group, number in enumerate(numbers):
                if masked[group]:  # A position in a mask is the node's id.
                    ids = batch.n_id[types.names[number]] if types.typed else batch.n_id
                    positions[group] = ids[: sizes[group]].clone()
            batch.input_id = types.join(positions, numbers)

        return BoundSeeds(native, describe)


def _unmask(
    mask: torch.Tensor, time: torch.Tensor | None, count: int
) -> tuple[torch.Tensor, torch.Tensor | None]:
    if len(mask) != count:
        raise ValueError(f"seeds is a mask of {len(mask)}; give one for each of the {count} nodes")
    ids = mask.nonzero().flatten()
    return ids, time[ids] if time is not None and len(time) == count else time
