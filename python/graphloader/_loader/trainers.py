"""How a loader hears which epoch a trainer is in.

From a checkpoint at the end of an epoch, Lightning restores no loader's state. It makes an
iterator, and only then calls `set_epoch` on `loader.sampler` and `loader.batch_sampler.sampler`.
So one of those is a hook of ours, which moves that iterator on to the trainer's epoch.
"""

from collections.abc import Callable, Iterator
from typing import Any

from .._base.inputs import as_int
from .state import LAST_EPOCH


class EpochHook:
    """Passes `set_epoch` to the user's sampler, if there is one, and then to `announce`. In all
    else it is that sampler.
    """

    def __init__(self, announce: Callable[[int], None], inner: Any = None) -> None:
        self._announce, self._inner = announce, inner

    def set_epoch(self, epoch: int) -> None:
        if hasattr(self._inner, "set_epoch"):
            self._inner.set_epoch(epoch)
        self._announce(as_int("epoch", epoch, 0, LAST_EPOCH))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._inner, name)

    def __iter__(self) -> Iterator[Any]:
        yield from self._inner

    def __len__(self) -> int:
        return len(self._inner)

    def __bool__(self) -> bool:
        return True
