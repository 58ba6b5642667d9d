"""What the PyG and DGL drop-ins share."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from .._base.inputs import as_ids, as_vector, check_switches, require_below
from .._graph.tables import borrow, has_dense_rows
from .._sampling.batch import Batch
from .course import Course, Sources
from .course import draw_key as draw_key
from .iterator import EpochIterator
from .loader import DataLoader
from .state import is_empty
from .trainers import EpochHook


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
    require_below(name, ids, count)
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


def settings_repr(owner: object, *names: str, more: Iterable[str] = ()) -> str:
    shown = [*(f"{name}={getattr(owner, name)!r}" for name in names), *more]
    return f"{type(owner).__name__}({', '.join(shown)})"


#: Takes a batch and its index in the epoch. After an interrupt it gets the same batch again.
Convert = Callable[[Batch, int], Any]


class Converted(EpochIterator):
    """An epoch in the peer's form."""

    def __init__(self, convert: Convert, loader: Any, *epoch: Any) -> None:
        super().__init__(*epoch)
        self._convert, self._loader = convert, loader

    def __len__(self) -> int:
        return len(self._loader)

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
    #: The argument that gave the order of the seeds, if one did.
    _order_argument = "sampler"
    _loader_cores: list[int] | None = None
    _course: Course | None = None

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

    def state_dict(self) -> dict[str, Any]:
        """The latest iterator's place, and what later epochs are drawn from, in plain values."""
        return self._epochs().save(self._sources(self._ordering()))

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Has the next `iter(loader)` go on at the first batch that was not delivered. An empty
        state changes nothing.
        """
        if not is_empty(state_dict):
            self._epochs().load(self._sources(self._ordering()), state_dict)

    def _ordering(self) -> DataLoader:
        """The loader that `_start` was last given, or would be."""
        raise NotImplementedError

    def _epochs(self) -> Course:
        if self._course is None:
            self._course = Course()
        return self._course

    def _sources(self, native: DataLoader) -> Sources:
        batches = getattr(self, "batch_sampler", None)
        samplers = getattr(self, "sampler", None), batches, getattr(batches, "sampler", None)
        with_epoch = (
            sampler
            for sampler in samplers
            if hasattr(sampler, "set_epoch") and isinstance(getattr(sampler, "epoch", None), int)
        )
        shared = native._channel is not None
        return Sources(native, self.generator, next(with_epoch, None), shared)

    def _hear_trainers(self: Any, has_sampler: bool) -> None:
        """For a torch DataLoader. The hook goes on something that torch made, not the user."""
        announce = self._epochs().announce
        if not has_sampler:
            inner = getattr(self.batch_sampler, "sampler", None)
            hook = EpochHook(announce, None if inner is self.sampler else inner)
            self.sampler.set_epoch = hook.set_epoch
        elif self.batch_sampler is not None:
            self.batch_sampler.sampler = EpochHook(announce, self.sampler)

    def _start(
        self, native: DataLoader, convert: Convert, epoch: int | None = None
    ) -> Iterator[Any]:
        """`epoch` is one that the user has chosen."""
        make = partial(Converted, convert, self)
        with _on_cores("loader_cores", self._loader_cores):  # New threads inherit the cores.
            try:
                return self._epochs().begin(self._sources(native), make, epoch)
            except IndexError as error:  # The core checks what the user's sampler gave.
                named, ours = re.subn(
                    r"^positions\[\d+\] is", f"{self._order_argument} holds", str(error)
                )
                if not ours:
                    raise
                raise IndexError(named) from None
