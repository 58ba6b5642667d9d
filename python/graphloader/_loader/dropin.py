"""What the PyG and DGL drop-ins share."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from .._base.inputs import as_ids, as_vector, check_switches
from .._graph.tables import borrow, has_dense_rows
from .._sampling.batch import Batch
from .iterator import EpochIterator
from .loader import DataLoader


@contextmanager
def blaming(argument: str) -> Iterator[None]:
    """Puts the peer's name of an argument before errors that know it by ours."""
    try:
        yield
    except (ValueError, IndexError, TypeError) as error:
        raise type(error)(f"{argument}: {error}") from None


def checked_ids(name: str, value: Any, count: int) -> torch.Tensor:
    """A new int64 vector of ids below `count`."""
    ids = as_ids(name, value).to(torch.int64, copy=True)
    for end in map(int, ids.aminmax()) if len(ids) else ():
        if not 0 <= end < count:
            raise IndexError(f"{name} holds {end}; use ids from 0 to {count - 1}")
    return ids


def selected_ids(name: str, value: Any, count: int) -> tuple[torch.Tensor, bool]:
    """The ids that a list or a mask selects, and whether it was a mask."""
    vector = as_vector(name, value)
    if vector.dtype != torch.bool:
        return checked_ids(name, vector, count), False
    if len(vector) != count:
        raise ValueError(f"{name} is a mask of {len(vector)} entries; give {count}")
    return vector.nonzero().flatten(), True


def core_gathers(table: Any, device: torch.device) -> bool:
    """Whether the core can gather a table for `device` without copying it or losing anything."""
    return (
        type(table) in (torch.Tensor, torch.nn.Parameter)
        and table.layout == torch.strided
        and not (table.requires_grad or table.is_quantized)
        and table.device in (device, torch.device("cpu"))
        and has_dense_rows(table)
    )


def lend(tables: MutableMapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Makes a graph's `tables` borrow exactly the `wanted` ones."""
    for name in set(tables) - set(wanted):
        del tables[name]
    for name, table in wanted.items():
        if name not in tables or tables[name] is not table:
            tables[name] = borrow(table)


def check_torch_switches(options: Mapping[str, Any]) -> None:
    """For the options of torch's DataLoader, which the drop-ins take as `**kwargs`."""
    names = ("shuffle", "drop_last", "pin_memory", "persistent_workers", "in_order")
    check_switches(**{name: options.get(name) for name in names})


def draw_key(generator: torch.Generator | None) -> int:
    """The peers draw from torch's generator at each epoch, so that reseeding it repeats one."""
    device = "cpu" if generator is None else generator.device
    return int(torch.randint(2**62, (), generator=generator, device=device))


def settings_repr(owner: object, *names: str, more: Iterable[str] = ()) -> str:
    shown = [*(f"{name}={getattr(owner, name)!r}" for name in names), *more]
    return f"{type(owner).__name__}({', '.join(shown)})"


#: Takes a batch and its index in the epoch. After an interrupt it gets the same batch again.
Convert = Callable[[Batch, int], Any]


class Converted(EpochIterator):
    """An epoch in the peer's form."""

    def __init__(self, convert: Convert, size: Any, *epoch: Any) -> None:
        super().__init__(*epoch)
        self._convert, self._size = convert, size

    def __len__(self) -> int:
        return len(self._size)

    def _finish(self, batch: Batch, index: int) -> Any:
        return self._convert(batch, index)


@contextmanager
def _on_cores(argument: str, cores: Iterable[int] | None) -> Iterator[None]:
    if not cores:
        yield
        return
    before = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, cores)
    except OSError:
        raise ValueError(f"{argument} is {cores}; use some of {sorted(before)}") from None
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


class DropIn:
    """Starts epochs of a native loader as the peers' loaders would."""

    generator: Any
    device: torch.device
    _shown: tuple[str, ...] = ("batch_size",)
    _loader_cores: list[int] | None = None

    @contextmanager
    def enable_cpu_affinity(
        self,
        loader_cores: list[int] | None = None,
        compute_cores: list[int] | None = None,
        verbose: bool = True,
    ) -> Iterator[None]:
        """Runs the workers of epochs started inside on `loader_cores`, and the calling thread on
        `compute_cores`. None leaves the choice to the system.
        """
        check_switches(verbose=verbose)
        before, self._loader_cores = self._loader_cores, loader_cores
        try:
            with _on_cores("compute_cores", compute_cores):
                yield
        finally:
            self._loader_cores = before

    def __repr__(self) -> str:
        return settings_repr(self, *self._shown, "num_workers", more=[f"device='{self.device}'"])

    def _start(
        self, native: DataLoader, convert: Convert, epoch: int | None = None
    ) -> Iterator[Any]:
        native.set_epoch(draw_key(self.generator) if epoch is None else epoch)
        with _on_cores("loader_cores", self._loader_cores):  # New threads inherit the cores.
            return native._iterate(partial(Converted, convert, self))
