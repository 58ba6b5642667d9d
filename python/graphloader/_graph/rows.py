"""Gather and scatter of rows, equal to torch's indexing on every device."""

import math
from typing import Any

import torch

from .. import _core
from .._base.inputs import as_tensor, is_integer, out_of_memory, require, widen
from .._base.native import Loans, borrow_rows, context, resolve_device, to_tensor
from .._base.shutdown import exits_cleanly
from .tables import copyable, has_dense_rows, overlap, tables_sharing


def _checked_table(table: Any) -> torch.Tensor:
    require("table", table, torch.Tensor)
    if table.requires_grad and torch.is_grad_enabled():
        raise ValueError("table requires gradients, which do not flow here; detach it, or index it")
    resolve_device(table.device)
    return as_tensor("table", table)


def _coordinates(table: torch.Tensor, index: Any) -> list[torch.Tensor]:
    """The index as int64 tensors within range, one for each leading dimension."""
    parts: list[torch.Tensor] = []
    for given in index if isinstance(index, tuple) else (index,):
        part = as_tensor("index", given).to(table.device)
        if part.dtype == torch.bool:
            covered = table.shape[len(parts) : len(parts) + part.dim()]
            if not part.dim() or part.shape != covered:
                raise IndexError(f"index has a mask of {list(part.shape)}; use {list(covered)}")
            parts += part.nonzero(as_tuple=True)
        elif is_integer(part) or not part.numel():
            parts.append(widen("index", part))
        else:
            raise TypeError(f"index has dtype {part.dtype}; use integers, or a bool mask")
    if not 0 < len(parts) <= table.dim():
        raise IndexError(f"index has {len(parts)} parts; use 1 to the table's {table.dim()}")
    try:
        torch.broadcast_shapes(*(part.shape for part in parts))
    except RuntimeError as error:
        shapes = [list(part.shape) for part in parts]
        raise IndexError(f"index has parts of shapes {shapes}; they must broadcast") from error
    for dim, (part, size) in enumerate(zip(parts, table.shape, strict=False)):
        for value in map(int, part.aminmax()) if part.numel() else ():
            if not -size <= value < size:
                raise IndexError(f"index holds {value} for dimension {dim}, whose size is {size}")
    return [part.remainder(max(size, 1)) for part, size in zip(parts, table.shape, strict=False)]


class _Selection:
    """`table[index]` as a list of runs of contiguous memory, whatever the table's strides."""

    def __init__(self, table: torch.Tensor, index: Any) -> None:
        parts = _coordinates(table, index)
        leading = len(parts)
        picked = torch.broadcast_shapes(*(part.shape for part in parts))
        self.shape = (*picked, *table.shape[leading:])
        while not has_dense_rows(table, leading):
            own = torch.arange(table.size(leading), device=table.device)
            parts = [*(part.unsqueeze(-1) for part in parts), own]
            leading += 1
        strides = table.stride()[:leading]
        unit = math.gcd(*strides) or 1
        steps = [stride // unit for stride in strides]
        starts = sum(part * step for part, step in zip(parts, steps, strict=True))
        self.runs = torch.as_tensor(starts).reshape(-1).contiguous()
        self.width = math.prod(table.shape[leading:])
        count = 1 + sum(max(n - 1, 0) * step for n, step in zip(table.shape, steps, strict=False))
        self.table = borrow_rows(table, count, self.width, unit)
        self.step_bytes = unit * table.element_size()


@exits_cleanly
def gather_rows(table: torch.Tensor, index: Any) -> torch.Tensor:
    """Returns `table[index]`, for any dtype. `index` is integers or a mask, or a tuple of them."""
    source = _checked_table(table).resolve_conj().resolve_neg()
    selection, lend = _Selection(source, index), Loans()
    work = context(source.device)
    try:
        rows = _core.gather_rows(work, selection.table, lend(selection.runs))
    except MemoryError as error:
        asked = f"index asks for a result of shape {list(selection.shape)}, so gather it in parts"
        raise out_of_memory(error, asked) from None
    work.wait()
    return to_tensor(rows, source.dtype, selection.shape)


@exits_cleanly
def scatter_rows(table: torch.Tensor, index: Any, rows: Any) -> None:
    """Sets `table[index] = rows`. Where an index repeats, the last row wins on every device.

    A bad index writes nothing, and Ctrl-C may leave only some rows written. Loaders that gather
    the table see the rows from their next batch.
    """
    target = _checked_table(table)
    if target.is_conj() or target.is_neg():
        raise ValueError("table is a lazy conjugate or negation; write to the tensor it views")
    selection, lend = _Selection(target, index), Loans()
    values = _values(target, rows, selection.shape)
    source = borrow_rows(values, len(selection.runs), selection.width, selection.width)
    work, changed = context(target.device), tables_sharing(target)
    starts = selection.runs * selection.step_bytes + target.data_ptr()
    size = selection.width * target.element_size()
    # The write is announced first, as an interrupt may leave some rows written and go no further.
    for some in changed:
        some.journal.wait_for_readers()
        some.note_write(starts, size)
    if not table.is_inference():
        torch.autograd.graph.increment_version(table)
    try:
        _core.scatter_rows(work, selection.table, lend(selection.runs), source)
    finally:
        work.wait()
        for some in changed:  # Another thread may have read the rows meanwhile.
            some.note_write(starts, size, again=True)


def _values(table: torch.Tensor, rows: Any, shape: tuple[int, ...]) -> torch.Tensor:
    values = as_tensor("rows", rows)
    if isinstance(rows, torch.Tensor) and values.dtype != table.dtype:
        raise TypeError(f"rows has dtype {values.dtype}; convert it to the table's {table.dtype}")
    values = copyable(values.to(table.dtype)).to(table.device)
    while values.dim() > len(shape) and len(values) == 1:
        values = values[0]
    try:
        values = values.expand(shape)
    except RuntimeError as error:
        raise ValueError(
            f"rows has shape {list(values.shape)}; it must broadcast to {list(shape)}"
        ) from error
    if overlap(values, table):
        values = values.clone()
    return values.contiguous()
