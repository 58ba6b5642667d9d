"""The epochs of a drop-in: which one comes next, and the saved form of that.

A drop-in's native loader has a fixed seed, and takes an epoch's *key* for its epoch. As the peers
do, a drop-in draws each key from torch's generator. But a job that comes back has seeded that
generator as it did at first, and would draw its first epochs again. So a loaded state brings the
generator's state with it. Under a trainer, which may load nothing, keys count up from the first.
"""

import base64
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist

from .. import _core
from .._base.inputs import as_int, require
from .._building.schedule import Order
from .._building.settings import differences
from .iterator import EpochIterator
from .loader import DataLoader
from .state import LAST_EPOCH, Progress, reading

FORMAT = "graphloader.DropIn"
VERSION = 1


def draw_key(generator: torch.Generator | None) -> int:
    """The peers draw from torch's generator at each epoch, so that reseeding it repeats one."""
    device = "cpu" if generator is None else generator.device
    return int(torch.randint(LAST_EPOCH, (), generator=generator, device=device))


class Sources(NamedTuple):
    """What a drop-in's epochs depend on."""

    #: The loader that orders them.
    native: DataLoader
    generator: torch.Generator | None
    #: The user's sampler, if it keeps an `epoch` as a DistributedSampler does.
    sampler: Any
    #: Whether ranks share the order, so that it cannot come from their own generators.
    shared: bool

    @property
    def sampler_epoch(self) -> int | None:
        return None if self.sampler is None else int(self.sampler.epoch)

    def settings(self) -> dict[str, Any]:
        config = self.native._builder.config
        ranks = _rank_and_ranks()[1] if config.has_batch_sampler else None
        return config.settings | {"seed": config.seed, "ranks": ranks}


def _rank_and_ranks() -> tuple[int, int]:
    if dist.is_available() and dist.is_initialized():
        return dist.get_rank(), dist.get_world_size()
    return 0, 1


def _to_text(vector: torch.Tensor) -> str:
    return base64.b64encode(vector.numpy().tobytes()).decode()


def _from_text(name: str, text: Any, dtype: Any) -> torch.Tensor:
    try:
        return torch.from_numpy(np.frombuffer(base64.b64decode(text, validate=True), dtype).copy())
    except (TypeError, ValueError):
        raise ValueError(f"state[{name!r}] is damaged; give what state_dict() returned") from None


@contextmanager
def _restoring(*generators: torch.Generator) -> Iterator[None]:
    before = [generator.get_state() for generator in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, before, strict=True):
            generator.set_state(state)


class Course:
    def __init__(self) -> None:
        #: Counts the epochs. `_place.epoch` is the key of this one.
        self._number = -1
        self._place = Progress(0, finished=True)
        #: What the user's sampler gave for this epoch, and the epoch that it was set to.
        self._order: Order | None = None
        self._sampler_epoch: int | None = None
        #: The epoch that a trainer last announced.
        self._announced: int | None = None
        #: Stands in for the state of torch's default generator, which the user has not restored.
        self._stream: torch.Tensor | None = None
        self._latest: weakref.ref[Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": None}

    def announce(self, epoch: int) -> None:
        """A trainer's `set_epoch`. It never leads back."""
        self._announced = epoch
        latest = self._latest
        waiting = latest() if latest else None
        if waiting is None or not waiting._untouched:
            return
        if epoch > self._number or self._sampler_epoch not in (None, epoch):
            self._place.loaded = True
            # A subclass's `__iter__` may wrap our iterator, which then lives only as long as that.
            _wrapper = iter(waiting._loader)
            fresh = self._latest() if self._latest else None
            if fresh is not None and fresh is not waiting:
                waiting._become(fresh)
            self._latest = latest

    def _drop_needless_stream(self) -> None:
        if self._stream is not None and self._stream.equal(torch.get_rng_state()):
            self._stream = None

    @contextmanager
    def _drawing(self) -> Iterator[None]:
        if self._stream is None:
            yield
            return
        with _restoring(torch.default_generator):
            torch.set_rng_state(self._stream)
            yield
            self._stream = torch.get_rng_state()

    def _next_key(self, sources: Sources, number: int) -> int:
        if self._number >= 0 and (sources.shared or self._announced is not None):
            return (self._place.epoch + max(number - self._number, 1)) % LAST_EPOCH
        if sources.shared:
            return number
        with self._drawing():
            key = draw_key(sources.generator)
        return key if self._announced is None else (key + number) % LAST_EPOCH

    def _read_order(self, sources: Sources, key: int) -> Order | None:
        batches = sources.native._batch_sampler
        if batches is None:
            return None
        if self._announced is None:
            with self._drawing():
                return Order.read(batches)
        generators = [torch.default_generator, *filter(None, [sources.generator])]
        with _restoring(*generators):
            for generator in generators:
                generator.manual_seed(key)
            return Order.read(batches)

    def begin(
        self, sources: Sources, make: Callable[..., EpochIterator], chosen: int | None
    ) -> EpochIterator:
        """Goes on at a loaded place, or starts the next epoch, or the `chosen` one."""
        native, place, announced = sources.native, self._place, self._announced or 0
        self._drop_needless_stream()
        same_order = sources.sampler_epoch == self._sampler_epoch
        goes_on = (
            place.loaded
            and not place.finished
            and (same_order or not place.next_batch)
            and (announced <= self._number if chosen is None else chosen == self._number)
        )
        if goes_on:
            number, key, done = self._number, place.epoch, place.next_batch
        elif chosen is not None:
            number, key, done = chosen, chosen, 0
        else:
            # Lightning makes an iterator just to see that it can, which is no epoch.
            number = max(announced, self._number + bool(place.next_batch or place.finished))
            key, done = self._next_key(sources, number), 0
        order = (self._order if goes_on and same_order else None) or self._read_order(sources, key)
        batches = native._iterate_from(key, done, order, place.loaded, make)
        self._number, self._place, self._latest = number, batches._progress, weakref.ref(batches)
        self._order, self._sampler_epoch = order, sources.sampler_epoch
        return batches

    def save(self, sources: Sources) -> dict[str, Any]:
        place, own = self._place, sources.generator
        done, finished = place.next_batch, place.finished
        stream = torch.get_rng_state() if self._stream is None else self._stream
        order = None
        if self._order and not finished and sources.sampler is None:
            positions, offsets = map(_to_text, self._order)
            order = {"rank": _rank_and_ranks()[0], "positions": positions, "offsets": offsets}
        return {
            "format": FORMAT,
            "version": VERSION,
            "stream_version": _core.STREAM_VERSION,
            "epoch": self._number + finished,
            "key": place.epoch,
            "next_batch": 0 if finished else done,
            "finished": finished,
            "under_trainer": self._announced is not None,
            "sampler_epoch": self._sampler_epoch,
            "order": order,
            "default_generator": _to_text(stream),
            "generator": None if own is None else _to_text(own.get_state()),
            "settings": sources.settings(),
        }

    def load(self, sources: Sources, state: Any) -> None:
        with reading(state, FORMAT, VERSION):
            finished, sampler_epoch = state["finished"], state["sampler_epoch"]
            number = as_int("state['epoch']", state["epoch"], 0, LAST_EPOCH)
            key = as_int("state['key']", state["key"], 0, LAST_EPOCH)
            done = as_int("state['next_batch']", state["next_batch"], 0, 2**62)
            require("state['under_trainer']", state["under_trainer"], bool)
            require("state['sampler_epoch']", sampler_epoch, int, type(None))
            stream = _generator_state(state, "default_generator", torch.default_generator)
            own = _generator_state(state, "generator", sources.generator)
            found = differences(state["settings"], "in the state", sources.settings(), "here")
            order = None if found else _own_order(state["order"])
        if found and not finished:
            # Not an error, since Lightning loads rank 0's state on all ranks without being asked.
            warnings.warn(
                f"the state is from another loader: {found}; this one skips the {done} batches "
                "that were delivered, but the rest are not those that were left",
                stacklevel=3,
            )
        if sources.sampler is None:
            sampler_epoch = None
        elif sampler_epoch is None:
            sampler_epoch = sources.sampler_epoch
        elif not finished:
            sources.sampler.set_epoch(sampler_epoch)
        if sources.generator is not None and own is not None:
            sources.generator.set_state(own)
        self._number, self._place = number - finished, Progress(key, done, finished, loaded=True)
        self._order, self._sampler_epoch, self._stream = order, sampler_epoch, stream
        self._announced, self._latest = 0 if state["under_trainer"] else None, None
        self._drop_needless_stream()


def _generator_state(
    state: Mapping[str, Any], name: str, generator: torch.Generator | None
) -> torch.Tensor | None:
    if generator is None or state[name] is None:
        return None
    saved = _from_text(name, state[name], np.uint8)
    try:
        torch.Generator(generator.device).set_state(saved)
    except RuntimeError:
        raise ValueError(
            f"state[{name!r}] does not fit a generator on {generator.device}; "
            "make the loader as it was"
        ) from None
    return saved


def _own_order(saved: Any) -> Order | None:
    """Another rank's order is of no use here, so the sampler is then read again."""
    require("state['order']", saved, Mapping, type(None))
    if saved is None or saved["rank"] != _rank_and_ranks()[0]:
        return None
    return Order(*(_from_text("order", saved[name], np.int64) for name in Order._fields))
