"""Feature tables. Holding a tensor does not hold its memory, so we copy unless told not to."""

import itertools
import math
import weakref
import zlib
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .. import _core
from .._base.inputs import as_tensor, extent, out_of_memory
from .._base.native import Loans, borrow_rows, to_tensor, typed
from .._base.ragged import Ragged
from .._base.shutdown import exits_cleanly
from .._base.times import LEAST_NANOSECONDS, Clock, holds_datetimes
from .journal import Journal
from .memmap import FileView, file_view, root_map

#: The table in which `read_tables` puts the time of each row.
ROW_TIME = "_time"

_PART_BYTES = 64 << 20

_versions = itertools.count(1)
_tables: weakref.WeakValueDictionary[int, "Table"] = weakref.WeakValueDictionary()

# Torch cannot copy every dtype, but it can copy any as another of its size.
_STAND_INS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64, 16: torch.complex128}


@dataclass(frozen=True)
class Borrowed:
    table: Any


def borrow(table: Any) -> Borrowed:
    """Marks a table to be used where it lies: `graph.ndata["x"] = gl.borrow(x)`.

    Its memory must not move while an epoch runs, as it does on `share_memory_()`, on `resize_()`
    and when a view of it is sent to another process. Between epochs it may. A read-only
    NumPy array is copied all the same, unless it is a `np.memmap` whose file is still at its path.
    """
    return Borrowed(table)


def copyable(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor's values, as a dtype that torch can copy and index."""
    return tensor.resolve_conj().resolve_neg().view(_STAND_INS[tensor.element_size()])


def in_parts(tensor: torch.Tensor) -> Sequence[torch.Tensor]:
    """Runs of rows, so short that a call on one of them does not hold up Ctrl-C."""
    row_bytes = math.prod(tensor.shape[1:]) * tensor.element_size()
    return torch.split(tensor, _PART_BYTES // max(row_bytes, 1) + 1)


def crc_of(parts: Iterable[torch.Tensor]) -> int:
    crc = 0
    for part in parts:
        crc = zlib.crc32(copyable(part).cpu().contiguous().view(-1).numpy().data, crc)
    return crc


def has_dense_rows(tensor: torch.Tensor, leading: int = 1) -> bool:
    """Whether memory holds the values, and the dimensions after `leading` contiguously."""
    if tensor.is_conj() or tensor.is_neg():
        return False
    return not tensor.numel() or tensor[(0,) * leading].is_contiguous()


class Rows:
    """A table's rows as the core reads them. It must outlive that reading."""

    def __init__(
        self,
        array: _core.Array,
        dtype: torch.dtype,
        row_shape: tuple[int, ...],
        alias: torch.Tensor | None = None,
    ) -> None:
        self.array, self.dtype, self.row_shape = array, dtype, row_shape
        self._alias = alias
        self._place = self._current_place()

    def _current_place(self) -> tuple[int, int] | None:
        if self._alias is None:
            return None
        storage = self._alias.untyped_storage()
        return storage.data_ptr(), storage.nbytes()

    def moved(self) -> bool:
        return self._alias is not None and self._current_place() != self._place


class Table:
    """`version` changes when the rows may have, and `writes` when `scatter_rows` wrote to them."""

    #: Whether it was given as datetimes. None if it was saved by a release that did not record it.
    datetimes: bool | None = None
    #: If it is ragged: where each node's, or edge's, items start among its rows.
    offsets: _core.Array | None = None

    def __init__(self) -> None:
        self.version = next(_versions)
        self.writes = 0
        self.journal = Journal()
        _tables[self.version] = self

    def __reduce_ex__(self, protocol: Any) -> Any:
        return *self.__reduce__(), {"datetimes": self.datetimes, "offsets": self.offsets}

    def set_offsets(self, offsets: torch.Tensor) -> None:
        lend = Loans()
        self.offsets = lend(offsets).clone()

    @property
    def exposed(self) -> bool:
        """Whether the user can write to the rows without our knowing."""
        raise NotImplementedError

    def tensor(self) -> torch.Tensor:
        """The table, for the user."""
        raise NotImplementedError

    def peek(self) -> torch.Tensor:
        """The table, for code that only reads it."""
        return self.tensor().detach()

    def rows(self, name: str) -> Rows:
        raise NotImplementedError

    def renew(self) -> None:
        """Takes the rows to have changed."""
        self.journal.clear()
        self.version = next(_versions)

    def note_write(self, starts: torch.Tensor, size: int, *, again: bool = False) -> None:
        """Takes `size` bytes to be written at each address in `starts`."""
        if self.journal and (not again or self.journal.is_followed_at(self.version)):
            self.journal.add(self.peek(), starts, size)
        self.version = next(_versions)
        self.writes += 1


class OwnedTable(Table):
    """Rows in the core's memory. Each view has a storage of its own, so torch cannot move it."""

    def __init__(self, array: _core.Array, dtype: torch.dtype, row_shape: tuple[int, ...]) -> None:
        super().__init__()
        self._snapshot = Rows(array, dtype, row_shape)
        self._lent: weakref.ref[memoryview] | None = None

    @classmethod
    def empty(cls, shape: Sequence[int], dtype: torch.dtype) -> "OwnedTable":
        row_bytes = math.prod(shape[1:]) * dtype.itemsize
        return cls(_core.Array.empty(_core.DType.uint8, shape[0], row_bytes), dtype, (*shape[1:],))

    @classmethod
    def copy_of(cls, tensor: torch.Tensor) -> "OwnedTable":
        table = cls.empty(tensor.shape, tensor.dtype)
        for to, part in zip(in_parts(table.peek()), in_parts(tensor), strict=True):
            copyable(to).copy_(copyable(part))
        return table

    def __reduce__(self) -> Any:
        rows = self._snapshot
        return OwnedTable, (rows.array, rows.dtype, rows.row_shape)

    @property
    def exposed(self) -> bool:
        return self._lent is not None

    def _view(self, memory: memoryview) -> torch.Tensor:
        rows = self._snapshot
        shape = (rows.array.rows, *rows.row_shape)
        if not memory.nbytes:
            return torch.empty(shape, dtype=rows.dtype, device="cpu")
        return typed(torch.frombuffer(memory, dtype=torch.uint8), rows.dtype, shape)

    def tensor(self) -> torch.Tensor:
        memory = self._lent() if self._lent else None
        if memory is None:
            memory = memoryview(self._snapshot.array)
            self._lent = weakref.ref(memory)
        return self._view(memory)

    def peek(self) -> torch.Tensor:
        return self._view(memoryview(self._snapshot.array))

    def rows(self, name: str) -> Rows:
        return self._snapshot

    def renew(self) -> None:
        super().renew()
        if self._lent and self._lent() is None:
            self._lent = None


class BorrowedTable(Table):
    def __init__(self, tensor: torch.Tensor, file: FileView | None = None) -> None:
        super().__init__()
        self._tensor, self._file, self._count = tensor, file, len(tensor)
        self._last: tuple[Any, Rows] | None = None

    def __reduce__(self) -> Any:
        if file := self._file and self._file.for_pickle(self._tensor.data_ptr()):
            return _open_file, (file,)
        if self._tensor.is_cuda:
            return BorrowedTable, (self._tensor.detach(),)
        # Torch would move the tensor into shared memory, under the feet of running epochs.
        rows = self.rows("a borrowed table")
        if self._tensor.is_contiguous():
            return OwnedTable, (rows.array, rows.dtype, rows.row_shape)
        return OwnedTable.copy_of(self.peek()).__reduce__()

    @property
    def exposed(self) -> bool:
        return True

    def tensor(self) -> torch.Tensor:
        return self._tensor

    def rows(self, name: str) -> Rows:
        alias = as_tensor(name, self._tensor)
        if not alias.dim() or len(alias) != self._count:
            raise ValueError(
                f"{name} now has shape {list(alias.shape)}; it must keep its {self._count} rows"
            )
        dense = has_dense_rows(alias)
        state = (alias.data_ptr(), alias.shape, alias.stride(), alias.dtype, dense or self.version)
        if self._last is None or self._last[0] != state or self._last[1].moved():
            dtype, row_shape = alias.dtype, tuple(alias.shape[1:])
            if not dense:
                alias = copyable(alias).contiguous()
            array = borrow_rows(alias, len(alias), math.prod(row_shape), alias.stride(0))
            self._last = state, Rows(array, dtype, row_shape, alias)
        return self._last[1]


def _open_file(file: FileView) -> BorrowedTable:
    return BorrowedTable(as_tensor(file.path, file.open()), file)


@exits_cleanly
def make_table(name: str, value: Any, rows: int, things: str) -> Table:
    given = value.table if isinstance(value, Borrowed) else value
    if isinstance(given, Ragged):
        return _ragged_table(name, given, rows, things)
    table = _dense_table(name, given, rows, things, isinstance(value, Borrowed))
    table.datetimes = holds_datetimes(given) or _is_view_of_datetimes(given)
    return table


def _is_view_of_datetimes(given: Any) -> bool:
    """As in `ndata["t"] = ndata["placed"]`, where a tensor has no other way to say what it is."""
    if not isinstance(given, torch.Tensor) or given.dtype != torch.int64:
        return False
    if given.is_cuda or given.dim() != 1:
        return False
    # `ndata["t"] //= 10**9` assigns a view too. The size also spares most tables the search.
    is_large = Clock.of("", None, given).size >= LEAST_NANOSECONDS
    return is_large and any(table.datetimes for table in tables_sharing(given))


def _ragged_table(name: str, given: Ragged, rows: int, things: str) -> Table:
    checked = Ragged(given.values, given.offsets)  # They may have been written to.
    if len(checked) != rows:
        raise ValueError(
            f"{name} has {len(checked)} rows; give one for each of the {rows} {things}"
        )
    table = OwnedTable.copy_of(checked.values)
    table.set_offsets(checked.offsets.cpu())
    return table


def _dense_table(name: str, value: Any, rows: int, things: str, borrowed: bool) -> Table:
    file = file_view(value)
    if file and not value.flags.writeable:
        twin = file.private_twin(value)
        value, file = (value, None) if twin is None else (twin, file)
    # Torch has no read-only tensors, and a write to read-only pages would end the process.
    borrowed &= not isinstance(value, np.ndarray) or value.flags.writeable
    tensor = as_tensor(name, value)
    if not tensor.dim() or len(tensor) != rows:
        raise ValueError(
            f"{name} has shape {list(tensor.shape)}; give a row for each of the {rows} {things}"
        )
    if borrowed or tensor.is_cuda or file or root_map(value) is not None:
        return BorrowedTable(value if isinstance(value, torch.Tensor) else tensor, file)
    try:
        return OwnedTable.copy_of(tensor)
    except MemoryError as error:
        asked = f"{name} has shape {list(tensor.shape)}, so spare its copy with gl.borrow"
        raise out_of_memory(error, asked) from None


def _byte_range(tensor: torch.Tensor) -> tuple[int, int]:
    size = extent(tensor) * tensor.element_size() if tensor.numel() else 0
    return tensor.data_ptr(), tensor.data_ptr() + size


def overlap(a: torch.Tensor, b: torch.Tensor) -> bool:
    (a_start, a_end), (b_start, b_end) = _byte_range(a), _byte_range(b)
    return a.device == b.device and max(a_start, b_start) < min(a_end, b_end)


def tables_sharing(tensor: torch.Tensor) -> list[Table]:
    """The tables that a write to `tensor` may change."""
    tables = (reference() for reference in _tables.valuerefs())
    return [t for t in tables if t is not None and t.exposed and overlap(t.peek(), tensor)]


class Tables(MutableMapping[str, Any]):
    """The tables of the nodes, or edges, of one type, by name."""

    #: Whether `read_tables` was told that the nodes exist at all times.
    _timeless: bool | None = None

    def __init__(self, label: str, rows: int, things: str) -> None:
        self._label, self._rows, self._things = label, rows, things
        self._tables: dict[str, Table] = {}

    def _describe(self, name: str) -> str:
        return f"{self._label}[{name!r}]"

    def __getitem__(self, name: str) -> Any:
        table = self._tables[name]
        if table.offsets is None:
            return table.tensor()
        # The kernels trust the offsets, so the user gets a copy.
        return Ragged._unchecked(table.tensor(), to_tensor(table.offsets.clone()))

    def __setitem__(self, name: str, value: Any) -> None:
        if not isinstance(name, str):
            raise TypeError(f"{self._label} is given the name {name!r}; use a string")
        self._tables[name] = make_table(self._describe(name), value, self._rows, self._things)

    def __delitem__(self, name: str) -> None:
        del self._tables[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        def show(name: str, table: Table) -> str:
            view, kind = table.peek(), "" if table.offsets is None else "ragged "
            return f"{name!r}: {kind}{view.dtype}{list(view.shape)}"

        return f"{{{', '.join(itertools.starmap(show, self._tables.items()))}}}"
