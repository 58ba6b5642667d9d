"""Runs a loader's `collate_fn` in torch's worker processes, in the order of a native loader."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader as TorchLoader

from .._building.schedule import Schedule
from .._loader.loader import DataLoader

_PASSED_ON = (
    "num_workers",
    "pin_memory",
    "timeout",
    "worker_init_fn",
    "multiprocessing_context",
    "prefetch_factor",
    "persistent_workers",
)


def positions_from(dealer: DataLoader, schedule: Schedule, first: int) -> Iterator[list[int]]:
    """The positions of each batch's seeds, from batch `first` on."""
    for index in range(first, schedule.total):
        if schedule.order is None:
            yield dealer[schedule.epoch, index].input_id.tolist()
        else:
            positions, offsets = schedule.order
            yield positions[offsets[index] : offsets[index + 1]].tolist()


class _Rest:
    """A batch_sampler that can be pointed at any place, since persistent workers keep theirs."""

    place: tuple[DataLoader, Schedule, int]

    def __iter__(self) -> Iterator[list[int]]:
        return positions_from(*self.place)


class Processes:
    """The workers that `loader` asks for, on its data set and with its `collate_fn`."""

    def __init__(self, loader: TorchLoader[Any]) -> None:
        self.collate_fn, self._rest = loader.collate_fn, _Rest()
        self._generator = torch.Generator()
        self._loader = TorchLoader(
            loader.dataset,
            batch_sampler=self._rest,
            collate_fn=self.collate_fn,
            generator=self._generator,
            **{name: getattr(loader, name) for name in _PASSED_ON},
        )

    def start(self, dealer: DataLoader, schedule: Schedule, first: int) -> Iterator[Any]:
        """The epoch from batch `first`. The workers' seeds follow from that place, so that going
        on in mid-epoch takes nothing from the user's generator.
        """
        self._rest.place = dealer, schedule, first
        self._generator.manual_seed(schedule.epoch + first)
        return iter(self._loader)


class Collated:
    """One epoch's results by index. The workers start at the first that is asked for, and again if
    an interrupt or an error has put them out of step.
    """

    schedule: Schedule

    def __init__(self, processes: Processes, dealer: DataLoader) -> None:
        self._processes, self._dealer = processes, dealer
        self._next: int | None = None
        self._results: Iterator[Any] = iter(())

    def __getitem__(self, index: int) -> Any:
        in_step, self._next = index == self._next, None
        if not in_step:
            self._results = self._processes.start(self._dealer, self.schedule, index)
        result = next(self._results)
        self._next = index + 1
        return result
