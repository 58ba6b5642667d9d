"""Checks and converts the options that several samplers have."""

import datetime
from typing import Any

import numpy as np
import torch

from .. import _core
from .._base.inputs import INT32_MAX, as_float, as_int, as_numbers, as_tensor, as_vector, require
from .._base.native import ABSENT, NATIVE_DTYPES, Loans
from .._base.schema import EdgeType, is_edge_type
from .._graph.tables import OwnedTable, Table
from .sampler import Column

_LONGEST_WALK, _MOST_VISITS = 1024, 2**20


def vector_of(argument: str, table: Table) -> torch.Tensor:
    view = table.peek()
    return as_vector(argument, view[:, 0] if view.shape[1:] == (1,) else view)


def as_weights(vector: torch.Tensor) -> torch.Tensor:
    if vector.dtype == torch.bool:
        return vector.view(torch.uint8)
    vector = as_numbers("weight", vector)
    return vector if vector.is_floating_point() else vector.double()


def native_weights(column: Column, lend: Loans) -> list[_core.Array]:
    return [lend(as_weights(vector_of("weight", table)) if table else None) for table in column]


def native_times(argument: str, column: Column) -> list[_core.Array]:
    """The sampler keeps these arrays, so they are the graph's own memory, or copies."""

    def convert(table: Table) -> _core.Array:
        vector = as_numbers(argument, vector_of(argument, table))
        rows = table.rows(argument)
        if isinstance(table, OwnedTable) and vector.data_ptr() == rows.array.address:
            return rows.array.as_vector(NATIVE_DTYPES[vector.dtype])
        lend = Loans()
        return lend(vector).clone()

    return [convert(table) if table else ABSENT for table in column]


def as_duration(name: str, value: Any) -> int | float:
    """A number, or a duration as nanoseconds."""
    if isinstance(value, datetime.timedelta):
        value = np.timedelta64(value)
    tensor = as_tensor(name, value)
    if tensor.dim():
        raise ValueError(f"{name} has shape {list(tensor.shape)}; give one number or duration")
    return as_numbers(name, tensor.reshape(1)).item()


def as_fanouts(
    value: Any, name: str = "fanouts", *, least: int = -1, most: int = INT32_MAX
) -> tuple[int, ...]:
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        raise TypeError(f"{name} is {value!r}; give one for each hop, such as [15, 10]")
    return tuple(as_int(f"{name}[{hop}]", k, least, most) for hop, k in enumerate(value))


def as_metapath(value: Any) -> tuple[EdgeType, ...]:
    require("metapath", value, list, tuple)
    path = tuple(tuple(step) if isinstance(step, list) else step for step in value)
    if not path or not all(map(is_edge_type, path)):
        raise ValueError(f"metapath is {value!r}; give a list of edge types, one for each step")
    return path


def checked_walks(walks: Any, length: Any, restart: Any) -> dict[str, Any]:
    """The options of walks that rank the nodes which they visit."""
    length, chance = as_int("length", length, 1, _LONGEST_WALK), as_float("restart", restart)
    if not 0 <= chance < 1:
        raise ValueError(f"restart is {restart}; use a chance from 0 up to, but not, 1")
    walks = as_int("walks", walks, 1, _MOST_VISITS // length)
    return {"walks": walks, "length": length, "restart": chance}
