"""Degrees, edges and neighbours of given nodes, on the device of their ids."""

from typing import Any

import torch

from .. import _core
from .._base.inputs import as_tensor, choose, is_integer, out_of_memory, widen
from .._base.native import Loans, context, resolve_device, to_mask, to_tensor
from .._base.ragged import Ragged
from .._base.schema import Schema


def _as_nodes(name: str, value: Any) -> torch.Tensor:
    ids = as_tensor(name, value)
    if ids.numel() and not is_integer(ids):
        raise TypeError(f"{name} has dtype {ids.dtype}; ids must be integers")
    return widen(name, ids)


def _flat_copy(ids: torch.Tensor) -> torch.Tensor:
    """No other thread can change a copy once the core has checked it."""
    return ids.clone(memory_format=torch.contiguous_format).view(-1)


class Queries:
    """Keeps the rows that each edge type, direction and device has been asked about."""

    def __init__(self, schema: Schema, native: _core.Graph) -> None:
        self._schema, self._native = schema, native
        self._rows: dict[tuple[int, str, torch.device], _core.EdgeQueries] = {}

    def degrees(self, ids: Any, edge_type: Any, direction: str) -> Any:
        types = self._schema.edges
        if ids is None and edge_type is None and types.typed:
            return {name: self.degrees(None, name, direction) for name in types.names}
        number = self._number(edge_type)
        if ids is None:
            count = self._native.num_nodes(self._schema.ends[number][direction == "in"])
            ids = range(count)
        nodes = _as_nodes("ids", ids)
        return to_tensor(self._ask("degrees", number, direction, nodes)).view(nodes.shape)

    def has_edges(self, src: Any, dst: Any, edge_type: Any) -> torch.Tensor:
        number = self._number(edge_type)
        ends = _as_nodes("src", src), _as_nodes("dst", dst)
        try:
            shape = torch.broadcast_shapes(*(ids.shape for ids in ends))
        except RuntimeError:
            raise ValueError(
                f"src has shape {list(ends[0].shape)} and dst {list(ends[1].shape)}; "
                "give one shape, or two that broadcast"
            ) from None
        device = ends[ends[0].is_cpu].device
        found = self._ask("has_edges", number, "out", *(e.to(device).expand(shape) for e in ends))
        return to_mask(found).view(shape)

    def neighbors(self, ids: Any, edge_type: Any, direction: str) -> Ragged:
        choose("direction", direction, _core.Direction.__members__)
        nodes = _as_nodes("ids", ids)
        if nodes.dim() != 1:
            raise ValueError(f"ids has shape {list(nodes.shape)}; give one dimension, as in [7]")
        rows = self._ask("neighbors", self._number(edge_type), direction, nodes)
        return Ragged._unchecked(to_tensor(rows.indices).long(), to_tensor(rows.indptr))

    def _number(self, edge_type: Any) -> int:
        types = self._schema.edges
        if edge_type is None and len(types) == 1:
            return 0
        if edge_type is None:
            raise ValueError(f"edge_type is None; give one of {types.names}")
        return types.number("edge_type", edge_type)

    def _ask(self, query: str, number: int, direction: str, *ids: torch.Tensor) -> Any:
        device = resolve_device(ids[0].device)
        key, where, lend = (number, direction, device), context(device), Loans()
        try:
            if key not in self._rows:
                way = _core.Direction.__members__[direction]
                self._rows[key] = _core.EdgeQueries.of(where, self._native, number, way)
            return getattr(self._rows[key], query)(where, *(lend(_flat_copy(i)) for i in ids))
        except MemoryError as error:
            raise out_of_memory(
                error,
                f"{ids[0].numel()} ids on {device} were given, so give fewer, or, if the "
                "graph's edges do not fit on a GPU, give them on the CPU",
            ) from None
