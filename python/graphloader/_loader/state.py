"""How far a loader has come, and the saved form of that."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from .. import _core
from .._base.inputs import as_int, require
from .._building.schedule import Order
from .._building.settings import differences

FORMAT = "graphloader.DataLoader"
VERSION = 1
LAST_EPOCH = 2**62


@dataclass
class Progress:
    """A place in an epoch's global order, the same on every rank. Its iterator advances it."""

    epoch: int
    next_batch: int = 0
    finished: bool = False
    #: The checksum of the order that a batch_sampler gave.
    order: str | None = None
    #: Whether the next `iter(loader)` goes on from here, rather than to the next epoch.
    due: bool = True
    #: Loaded, and not yet used. Trainers may make and drop an iterator before the one they use.
    loaded: bool = False
    #: What the batch_sampler gave such a dropped iterator.
    order_read: Order | None = None

    def upcoming(self) -> "Progress":
        """Where a new iterator starts."""
        start = self if self.due else Progress(self.epoch + 1)
        return replace(start, due=self.loaded, loaded=self.loaded)

    def at_epoch(self, epoch: int) -> "Progress":
        """A loop that sets each epoch keeps the place that was loaded."""
        return replace(self, due=True) if self.loaded and epoch == self.epoch else Progress(epoch)

    @property
    def current_epoch(self) -> int:
        return self.epoch + (self.loaded and not self.due)


def save(progress: Progress, seed: int, settings: dict[str, Any]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "stream_version": _core.STREAM_VERSION,
        "seed": seed,
        "epoch": progress.epoch,
        "next_batch": progress.next_batch,
        "finished": progress.finished,
        "order": progress.order,
        "settings": dict(settings),
    }


def is_empty(state: Any) -> bool:
    """Such a state is what checkpoints hold for a loader that saved none."""
    return isinstance(state, Mapping) and not state


@contextmanager
def reading(state: Any, format: str, version: int) -> Iterator[None]:
    """Checks what states of every format have, and explains a key that is missing."""
    if not isinstance(state, Mapping) or state.get("format") != format:
        raise ValueError(f"state is {state!r:.60}; give what DataLoader.state_dict() returned")
    try:
        for name, ours in (("version", version), ("stream_version", _core.STREAM_VERSION)):
            if as_int(f"state[{name!r}]", state[name], 1) > ours:
                raise ValueError(
                    f"the state has {name} {state[name]}, and this release knows up to {ours}; "
                    "upgrade graphloader"
                )
        require("state['settings']", state["settings"], Mapping)
        require("state['finished']", state["finished"], bool)
        yield
    except KeyError as error:
        raise ValueError(f"state lacks {error}; give all of what state_dict() returned") from None


def load(state: Any, settings: dict[str, Any]) -> tuple[Progress, int]:
    """Returns the place and the seed."""
    with reading(state, FORMAT, VERSION):
        if found := differences(state["settings"], "in the state", settings, "here"):
            raise ValueError(
                f"the state is from another loader: {found}; make the loader as it was, "
                "or start an epoch afresh with set_epoch"
            )
        require("state['order']", state["order"], str, type(None))
        progress = Progress(
            as_int("state['epoch']", state["epoch"], 0, LAST_EPOCH),
            as_int("state['next_batch']", state["next_batch"], 0, 2**62),
            state["finished"],
            state["order"],
            due=not state["finished"],
            loaded=True,
        )
        return progress, as_int("state['seed']", state["seed"], 0, 2**64 - 1)
