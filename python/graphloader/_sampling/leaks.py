"""Finds the slips with which a sampler that has times would still pick from the future."""

import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch

from .._base.inputs import INT64_MAX
from .._base.times import Clock, check_duration, require_one_unit
from .._graph.graph import Graph
from .._graph.tables import ROW_TIME, Table

_NAT = -(2**63)
_WITH_LAST_TIME = (torch.int64, torch.float32, torch.float64)


def first_clock(tables: Mapping[str, Table]) -> Clock | None:
    """The first of a sampler's times that tells its unit. `check_times` holds the rest to it."""
    clocks = (Clock.of(label, table.datetimes, table.peek()) for label, table in tables.items())
    return next((clock for clock in clocks if clock.size), None)


def check_times(tables: Mapping[str, Table], window: Any) -> None:
    clock = first_clock(tables)
    for label, table in tables.items():
        times = table.peek()
        if table.datetimes and times.numel() and times.min() == _NAT:
            raise ValueError(
                f"{label} lacks the time of row {int(times.argmin())}, which every seed would "
                "then see; give it one, or the largest int64 to hide it"
            )
        if clock:
            require_one_unit(clock, Clock.of(label, table.datetimes, times))
    if clock and window is not None:
        check_duration("window", window, clock)


def check_seed_times(
    tables: Mapping[str, Table], times: torch.Tensor, datetimes: bool | None
) -> None:
    if clock := first_clock(tables):
        require_one_unit(clock, Clock.of("the seeds' time", datetimes, times))
    if _has_last_time(times) and any(_has_last_time(table.peek()) for table in tables.values()):
        _warn_of_last_time(times)


def check_own_times(table: Table, seeds: torch.Tensor) -> None:
    """For seeds that were given no times, and so have those of their nodes."""
    times = table.peek()
    if times.dtype in _WITH_LAST_TIME and _has_last_time(own := times[seeds]):
        _warn_of_last_time(own)


def _has_last_time(times: torch.Tensor) -> bool:
    if times.dtype not in _WITH_LAST_TIME or not times.numel():
        return False
    return times.max().item() in (INT64_MAX, math.inf)


def _warn_of_last_time(times: torch.Tensor) -> None:
    """The last time of all hides a row whose time is unknown, but as a seed's it hides nothing."""
    warnings.warn(
        f"seed {int(times.argmax())} has the last time of all, as a row without a time has, so it "
        "sees the whole future; leave such seeds out, or give them a time",
        stacklevel=3,
    )


def warn_of_unlimited(
    graph: Graph,
    node_time: Any,
    edge_time: Any,
    followed: Sequence[bool],
    inward: bool,
    timeless: Collection[Any],
) -> None:
    """Names the types from which a sampler may pick at any time, but for those in `timeless`."""
    schema = graph._schema
    known_nodes = {schema.nodes.number("timeless", t) for t in timeless if isinstance(t, str)}
    known_edges = {schema.edges.number("timeless", t) for t in timeless if not isinstance(t, str)}
    if node_time is None and edge_time is None:
        return
    unlimited: dict[Any, None] = {}
    for number, ends in enumerate(schema.ends):
        neighbor = ends[not inward]
        tables = graph._node_tables[neighbor]
        if (
            followed[number]
            and graph._native.num_edges(number)
            and node_time not in tables
            and edge_time not in graph._edge_tables[number]
            and not (neighbor in known_nodes or number in known_edges)
            and not (tables._timeless and node_time == ROW_TIME)
        ):
            types, at = (schema.nodes, neighbor) if edge_time is None else (schema.edges, number)
            unlimited[types.names[at]] = None
    if unlimited:
        names = " or ".join(repr(name) for name in (node_time, edge_time) if name is not None)
        warnings.warn(
            f"time does not limit {list(unlimited)}, which have no table {names}, so a batch may "
            "hold their future; give them times, or if they exist at all times, say so with "
            f"timeless={list(unlimited)}",
            stacklevel=2,
        )
