"""A Gloo group of our own. NCCL needs one order of collectives across all groups, so we leave it,
and the user's groups, to the model.
"""

import ctypes
import json
import os
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from .. import _core
from .._base.inputs import as_float
from .._base.interrupts import is_interrupt
from .._base.native import VECTOR, to_tensor
from .._base.shutdown import exits_cleanly
from .._building.settings import differences
from .._graph.tables import copyable

DEFAULT_TIMEOUT = 1800.0
_LONGEST_TIMEOUT = 1e6
# Ctrl-C is noticed between two such waits.
_POLL = timedelta(milliseconds=100)


class PeerError(RuntimeError):
    """A fault of another rank, of which there is no need to tell the others."""


def rank_and_ranks(reason: str) -> tuple[int, int]:
    if not (dist.is_available() and dist.is_initialized()):
        raise ValueError(f"{reason}; call torch.distributed.init_process_group first")
    return dist.get_rank(), dist.get_world_size()


def as_timeout(timeout: Any) -> float:
    if isinstance(timeout, timedelta):
        return as_timeout(timeout.total_seconds())
    seconds = DEFAULT_TIMEOUT if timeout is None else as_float("timeout", timeout)
    if not 0.5 <= seconds <= _LONGEST_TIMEOUT:
        raise ValueError(f"timeout is {timeout!r}; use 0.5 to {_LONGEST_TIMEOUT:,.0f} seconds")
    return seconds


def _destroy(groups: list[Any], process: int) -> None:
    if os.getpid() == process:
        with suppress(ValueError):  # The user has destroyed every group.
            dist.destroy_process_group(groups.pop(0))
        groups.clear()


@exits_cleanly
def _is_done(work: Any) -> bool:
    try:
        work.wait(_POLL)
    except RuntimeError as error:  # It has not ended yet, or has failed.
        if is_interrupt(error):
            raise
    return bool(work.is_completed())


class Channel:
    """Every rank makes one at the same point, and then the same calls, one thread at a time."""

    def __init__(self, reason: str, timeout: float) -> None:
        self.rank, self.ranks = rank_and_ranks(reason)
        self.timeout, self._process = timeout, os.getpid()
        self.bytes_received = self.exchanges = 0
        try:
            group = dist.new_group(backend="gloo", timeout=timedelta(seconds=timeout))
        except RuntimeError as error:
            raise self._lost() from error
        self._groups: list[Any] = [group]
        # Freed last. Old torches free a group with the GIL held, and then wait for ever for a
        # thread of Gloo's that needs it. They free a backend without.
        self._groups.append(self._groups[0]._get_backend(torch.device("cpu")))
        self._last: Any = None
        #: Makes the other ranks' waits fail at once.
        self.close = weakref.finalize(self, _destroy, self._groups, self._process)
        self.close.atexit = False

    def _lost(self) -> PeerError:
        return PeerError(
            f"another rank has died, or has not answered within timeout={self.timeout:g} seconds; "
            "every rank must make the same distributed loaders and start the same epochs"
        )

    def in_own_process(self) -> bool:
        return os.getpid() == self._process

    def require_own_process(self) -> None:
        if not self.in_own_process():
            raise RuntimeError("this distributed loader was made before the process forked")

    def require_open(self) -> None:
        self.require_own_process()
        if not self.close.alive:
            raise RuntimeError("an exchange with the other ranks failed earlier; restart the job")

    def swap(
        self,
        inbox: torch.Tensor,
        outbox: torch.Tensor,
        arriving: list[int],
        leaving: list[int],
        meanwhile: Callable[[], None] | None = None,
    ) -> None:
        """An all-to-all exchange of bytes, with a size for each rank. `meanwhile` runs while they
        travel, and must not fail.
        """
        self.require_open()
        try:
            # Kept, so that a thread of Gloo's is never the one to free Python's tensors.
            work = self._last = dist.all_to_all_single(
                inbox, outbox, arriving, leaving, self._groups[0], async_op=True
            )
            assert work is not None
            if meanwhile:
                meanwhile()
            while not _is_done(work):
                pass
            work.wait()
        except BaseException as error:
            if isinstance(error, RuntimeError) and not is_interrupt(error):
                self.close()
                raise self._lost() from error
            # Freeing the group, even at exit, would wait for the exchange that is under way.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._groups[0]))
            self.close.detach()
            raise
        self.exchanges += 1
        self.bytes_received += sum(arriving) - arriving[self.rank]

    def swap_numbers(self, rows: list[list[int]]) -> list[list[int]]:
        """Sends each rank a row of integers, and returns the row from each."""
        outbox = torch.tensor(rows, dtype=torch.int64, device="cpu")
        inbox, sizes = torch.empty_like(outbox), [8 * outbox.size(1)] * self.ranks
        self.swap(_as_bytes(inbox), _as_bytes(outbox), sizes, sizes)
        return inbox.tolist()

    def gather_bytes(self, tensor: torch.Tensor, *, own: bool = True) -> torch.Tensor:
        """The bytes of each rank's tensor, or of each other rank's, end to end."""
        data, wanted = _as_bytes(tensor), [own or r != self.rank for r in range(self.ranks)]
        leaving = [len(data) * want for want in wanted]
        arriving = [row[0] for row in self.swap_numbers([[size] for size in leaving])]
        # The core's memory is on huge pages, which a cache of scattered rows needs.
        inbox = to_tensor(_core.Array.empty(_core.DType.uint8, sum(arriving), VECTOR))
        self.swap(inbox, data.repeat(sum(wanted)), arriving, leaving)
        return inbox

    def gather(self, value: Any) -> list[Any]:
        """Each rank's value, by way of JSON."""
        line = torch.frombuffer(bytearray(f"{json.dumps(value)}\n".encode()), dtype=torch.uint8)
        return list(map(json.loads, self.gather_bytes(line).numpy().tobytes().splitlines()))

    def agree(self, values: Mapping[str, Any], mend: str) -> None:
        """Raises on every rank unless all have the same `values`."""
        first, *others = self.gather(values)
        for rank, other in enumerate(others, 1):
            if found := differences(first, "on rank 0", other, f"on rank {rank}"):
                raise ValueError(f"the ranks differ: {found}; {mend}")

    def share_failure(self, error: Exception | None) -> None:
        """Raises on every rank if any has an error."""
        texts = self.gather(error and f"{type(error).__name__}: {error}")
        if error:
            raise error
        for rank, text in enumerate(texts):
            if text:
                raise PeerError(f"rank {rank} failed with {text}")

    @contextmanager
    def together(self) -> Iterator[None]:
        """For work that may fail on some ranks only. Before any exchange within it, call
        `share_failure(None)`.
        """
        try:
            yield
        except PeerError:
            raise
        except Exception as error:
            self.share_failure(error)
        self.share_failure(None)


def _as_bytes(tensor: torch.Tensor) -> torch.Tensor:
    if not tensor.numel():
        return torch.empty(0, dtype=torch.uint8, device="cpu")
    return copyable(tensor).contiguous().view(-1).view(torch.uint8)
