"""Seeds: what a loader deals into batches. Each kind copies its arrays when it is made."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from .. import _core
from .._base.inputs import as_ids, as_numbers, as_tensor, as_vector
from .._base.native import Loans, to_tensor
from .._base.times import holds_datetimes, warn_of_rounding
from .._graph.graph import Graph
from .._graph.tables import Table
from .batch import Batch
from .leaks import check_own_times, check_seed_times
from .sampler import Sampler

#: By graph and edge type. A finder may hold an index, which all of a graph's loaders share.
_finders: weakref.WeakKeyDictionary[Graph, dict[int, _core.EdgeFinder]] = (
    weakref.WeakKeyDictionary()
)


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
    #: Whether all the seeds make one batch, as in `loader.sample`.
    at_once: bool = False

    def ends(self, number: int, ids: torch.Tensor, near: list[torch.Tensor]) -> Any:
        """The sources and destinations of the edges `ids`, which often lead into nodes `near`."""
        if self.find_ends:
            return self.find_ends(number, ids)
        if not self.at_once:  # It may ask for every edge, and leaves no index behind.
            return [end[ids] for end in self.graph._edges(number)]
        finders, lend = _finders.setdefault(self.graph, {}), Loans()
        if number not in finders:
            finders[number] = _core.EdgeFinder(self.graph._native, number)
        return to_tensor(finders[number].ends(lend(ids), list(map(lend, near))))

    @property
    def on_shard(self) -> bool:
        return self.find_ends is not None

    def times(
        self, given: torch.Tensor | None, datetimes: bool | None, of_links: bool = False
    ) -> torch.Tensor | None:
        """Seeds' times, as floats if the sampler's are, and otherwise as integers."""
        if given is None:
            return None
        tables = self.sampler._time_tables(self.graph)
        if not tables:
            raise ValueError("time is given, but the sampler has no node_time or edge_time")
        check_seed_times(tables, given, datetimes)
        if of_links or self.sampler._STREAM:  # Other seeds' times are cut-offs, not events.
            for label, table in tables.items():
                warn_of_rounding((label, table.peek()), ("the seeds' time", given))
        if next(iter(tables.values())).peek().is_floating_point():
            converted, mend = given.double(), "floats, which cannot hold it; give floats"
        else:
            converted, mend = given.long(), "integers; round it"
        if converted.is_floating_point() != given.is_floating_point():
            lost = given[converted.to(given.dtype) != given]
            if len(lost):
                raise ValueError(f"time holds {lost[0].item()}, but the graph's times are {mend}")
        return converted

    def check_untimed(self, number: int, ids: torch.Tensor) -> None:
        """Looks at the times that seeds without any take from their nodes. `ids` are in range."""
        for option in self.sampler._node_table_names().keys() & self.sampler._TIMES:
            if table := self.sampler._columns(self.graph)[option][number]:
                check_own_times(table, ids)


@dataclass
class BoundSeeds:
    native: _core.SeedSource
    #: Sets the fields of a batch that describe its seeds.
    describe: Callable[[_core.Batch, Batch], None]
    #: Tables to gather besides the graph's own, by name and whether they are on edges.
    tables: dict[tuple[str, bool], Table] = field(default_factory=dict)
    #: The seeds' times as they were given, for each type that has any.
    times: list[torch.Tensor] = field(default_factory=list)
    #: Whether the seeds of a batch should be close in time.
    needs_time_order: bool = False


class Seeds:
    #: Whether they can be drawn without the whole graph.
    _WORK_ON_SHARDS = False
    #: Whether their times were given as datetimes. An earlier release's pickle does not say.
    _datetimes: bool | None = None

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


def _like(ids: Any, value: Any) -> Any:
    """Beside ids of one type, a value need not repeat that type."""
    is_implied = isinstance(ids, Mapping) and len(ids) == 1 and isinstance(value, torch.Tensor)
    return dict.fromkeys(ids, value) if is_implied else value


class Nodes(Seeds):
    """Seed nodes with times or labels, such as the rows of a training table. Without either, a
    loader takes `ids` themselves.

    Args:
        ids: Node ids or a bool mask; for a typed graph, a dict of them by node type.
        time: A time for each id, or for each node of a mask or each that it selects.
        label: Likewise a row for each, which becomes `batch.label`. Where `ids` has several
            types, `time` and `label` are dicts too.
    """

    _WORK_ON_SHARDS = True

    _label: Any = None

    def __init__(self, ids: Any, *, time: Any = None, label: Any = None) -> None:
        if ids is None:
            raise TypeError("seeds is None; give node ids, such as range(graph.num_nodes)")
        self._ids = each(ids, _copy_ids)
        self._time, self._datetimes = _like(ids, copy_times(time)), holds_datetimes(time)
        self._label = _like(ids, each(label, lambda rows: as_tensor("label", rows).clone()))

    def __repr__(self) -> str:
        return f"Nodes(ids={each(self._ids, len)}, time={self._time is not None})"

    def _settings(self) -> dict[str, Any]:
        return {"ids": self._ids, "time": self._time}

    def _bind(self, target: Target) -> BoundSeeds:
        graph, types = target.graph, target.graph._schema.nodes
        given = types.split("seeds", self._ids)
        times = types.split_like("time", self._time, given)
        labels = types.split_like("label", self._label, given)
        lend = Loans()
        groups, masked, untimed, timed = [], [], [], []
        columns: dict[str, list[torch.Tensor]] = {}  # By the field of a batch, for each type.
        for number, ids in given.items():
            time, label = times[number], labels[number]
            masked.append(ids.dtype == torch.bool)
            if masked[-1]:
                ids, time, label = _unmask(ids, graph._native.num_nodes(number), time, label)
            if label is not None and label.shape[:1] != ids.shape:
                raise ValueError(
                    f"label has shape {list(label.shape)}; "
                    f"give a row for each of the {len(ids)} seeds"
                )
            if time is None:
                untimed.append((number, ids))
            else:
                timed.append(time)
            limits = lend(target.times(time, self._datetimes))
            groups.append(_core.NodeGroup(ids=lend(ids), node_type=number, times=limits))
            for name, rows in (("seed_time", time), ("label", label)):
                if rows is not None:
                    columns.setdefault(name, []).append(rows.to(target.device))
        numbers = list(given)
        native = _core.SeedSource.nodes(graph._native, groups)
        target.sampler._check_seeds(graph._schema, numbers)
        for number, ids in untimed:
            target.check_untimed(number, ids)

        def describe(raw: _core.Batch, batch: Batch) -> None:
            positions = [to_tensor(array) for array in raw.input_ids]
            sizes, fields = [array.shape[0] for array in positions], vars(batch)
            fields["batch_size"] = types.join(sizes, numbers)
            for name, column in columns.items():
                picked = [rows[at] for rows, at in zip(column, positions, strict=True)]
                fields[name] = types.join(picked, numbers)
            for group, number in enumerate(numbers):
                if masked[group]:  # A position in a mask is the node's id.
                    ids = batch.n_id[types.names[number]] if types.typed else batch.n_id
                    positions[group] = ids[: sizes[group]].clone()
            fields["input_id"] = types.join(positions, numbers)

        return BoundSeeds(native, describe, times=timed)


def _unmask(mask: torch.Tensor, count: int, *columns: torch.Tensor | None) -> list[Any]:
    """The ids that a mask selects, and each column's rows for them."""
    if len(mask) != count:
        raise ValueError(f"seeds is a mask of {len(mask)}; give one for each of the {count} nodes")
    ids = mask.nonzero().flatten()
    return [ids, *(c[ids] if c is not None and c.shape[:1] == (count,) else c for c in columns)]
