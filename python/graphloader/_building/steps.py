"""Pick and relabel as calls of their own, for samplers in Python."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import torch

from .. import _core
from .._base.inputs import INT32_MAX, as_ids, as_int, check_switches, choose, out_of_memory, require
from .._base.native import Loans, context, to_tensor
from .._base.schema import EdgeType
from .._base.shutdown import exits_cleanly
from .._graph.graph import Graph
from .._sampling.samplers import NeighborSampler
from .snapshot import Snapshot

#: The graphs and options whose weights an epoch has read.
WeightsRead = set[tuple[Graph, NeighborSampler]]


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.idle_contexts: list[_core.Context] = []
        self.weights_read: WeightsRead | None = None


_thread = _OfThread()


@contextmanager
def within_epoch(weights_read: WeightsRead) -> Iterator[None]:
    """Inside, `pick` looks for unannounced writes to a table of weights only once."""
    before = _thread.weights_read
    try:
        _thread.weights_read = weights_read
        yield
    finally:
        _thread.weights_read = before


def _run(step: Any, *arguments: Any) -> Iterator[torch.Tensor]:
    """A signal handler may call us again, so a context is taken out while it is in use."""
    idle = _thread.idle_contexts
    work = idle.pop() if idle else context(torch.device("cpu"))
    arrays = step(work, *arguments)
    idle.append(work)
    return map(to_tensor, arrays)


@cache
def _options(replace: bool, weight: str | None, direction: str) -> NeighborSampler:
    """Always the same object, so that a graph keeps the indexes that it made for it."""
    return NeighborSampler([1], replace=replace, weight=weight, direction=direction)


class Picks(NamedTuple):
    neighbor: torch.Tensor
    row: torch.Tensor
    e_id: torch.Tensor


@exits_cleanly
def pick(
    graph: Graph,
    nodes: Any,
    fanout: int,
    *,
    key: int,
    edge_type: EdgeType | None = None,
    replace: bool = False,
    weight: str | None = None,
    direction: str = "in",
) -> Picks:
    """Has each of `nodes` pick `fanout` of its edges, on the CPU; -1 takes them all.

    A node's picks depend on `key` and its id, and not on the other nodes. So give each hop a key
    of its own, such as `key + hop`.

    Args:
        edge_type: For a typed graph, the type of the edges.
        replace, weight, direction: As in `NeighborSampler`.

    Returns:
        The named tuple `(neighbor, row, e_id)`, of vectors sorted by `row`. For each picked edge
            they hold the node that it reaches, the position in `nodes` of the node that picked it,
            and its id.
    """
    check_switches(replace=replace)
    require("graph", graph, Graph)
    if graph._partition_id is not None:
        raise TypeError("graph is a Shard, but pick needs the whole graph; open all of it")
    choose("direction", direction, _core.Direction.__members__)
    if weight is not None:
        require("weight", weight, str)
    number = graph._schema.edges.number("edge_type", edge_type)
    fanout, key = as_int("fanout", fanout, -1, INT32_MAX), as_int("key", key, 0, 2**64 - 1)
    ids, lend = as_ids("nodes", nodes), Loans()
    options, read = _options(bool(replace), weight, direction), _thread.weights_read
    anew = read is None or (graph, options) not in read
    sampler = Snapshot([], anew=anew).sampler(options, graph)
    if read is not None:
        read.add((graph, options))
    try:
        return Picks(*_run(_core.pick, sampler, lend(ids), number, fanout, key))
    except MemoryError as error:
        asked = f"fanout is {fanout}, for {len(ids)} nodes, so lower one of them"
        raise out_of_memory(error, asked) from None


@exits_cleanly
def relabel(n_id: Any, ids: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns `n_id` followed by those of `ids` that it lacks, in order of first appearance, and
    the position there of each of `ids`. Both are new CPU vectors.
    """
    lend = Loans()
    nodes, positions = _run(_core.relabel, lend(as_ids("n_id", n_id)), lend(as_ids("ids", ids)))
    return nodes, positions
