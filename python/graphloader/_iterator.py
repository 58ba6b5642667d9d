"""One run through an epoch."""

import time
import weakref
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import torch

from . import _core
from ._batch import Batch
from ._features import Gathered
from ._inputs import as_ids
from ._native import Loans, current_stream
from ._shutdown import exits_cleanly

if TYPE_CHECKING:
    from ._loader import DataLoader


class Schedule(NamedTuple):
    """The batches first, first + step, and so on, in the loader's order or in one given."""

    epoch: int
    first: int = 0
    step: int = 1
    positions: torch.Tensor | None = None
    offsets: torch.Tensor | None = None

    def ordered_by(self, batches: Iterable[Any]) -> "Schedule":
        parts = [as_ids("batch_sampler", batch).long() for batch in batches]
        offsets = torch.tensor([0, *map(len, parts)], device="cpu").cumsum(0)
        return self._replace(positions=torch.cat([offsets[:0], *parts]), offsets=offsets)


def _close(epoch: Any, _read_until_closed: list[Any]) -> None:
    epoch.close()


class EpochIterator(Iterator[Batch]):
    def __init__(self, loader: "DataLoader", schedule: Schedule) -> None:
        self._loader, self._schedule = loader, schedule
        self._delivered_at: float | None = None
        self._start(loader._prepare(new_epoch=True))

    def _start(self, features: list[Gathered]) -> None:
        loader, lend = self._loader, Loans()
        *numbers, positions, offsets = self._schedule
        schedule = _core.Schedule(*numbers, lend(positions), lend(offsets))
        self._epoch = loader._native.begin(schedule, current_stream(loader._device))
        self._features = features
        # The workers stop before the memory that they read is let go, whoever drops us.
        self.close = weakref.finalize(self, _close, self._epoch, [f.rows for f in features])

    def _check_tables(self) -> None:
        for feature in self._features:
            if feature.rows.moved():
                self.close()
                raise RuntimeError(
                    f"the memory of the borrowed table {feature.label} moved during an epoch; "
                    "move it between epochs, or assign it without gl.borrow"
                )
        if any(feature.table.writes != feature.writes for feature in self._features):
            # The batches built ahead hold old rows, so they are built again.
            self.close()
            with self._loader._lock():
                self._start(self._loader._prepare(rewritten=self._features))

    @exits_cleanly
    def __next__(self) -> Batch:
        loader = self._loader
        loader._consumer.add_since(self._delivered_at)
        self._delivered_at = None
        if not self.close.alive:
            raise StopIteration
        self._check_tables()
        schedule = self._schedule
        try:
            raw = self._epoch.next(current_stream(loader._device))
        except Exception:
            self._schedule = schedule._replace(first=schedule.first + schedule.step)
            raise
        if raw is None:
            self.close()
            raise StopIteration
        self._schedule = schedule._replace(first=raw.index + schedule.step)
        batch: Batch = loader._deliver(raw, self._features, loader._bound)
        self._delivered_at = time.perf_counter()
        return batch
