"""Our negatives are never true edges, and PyG's may be. A batch that has no others gets PyG's."""

import copy
from collections.abc import Callable
from typing import Any

from .._building.schedule import Schedule
from .._loader.iterator import Epoch
from .._loader.loader import DataLoader
from .._sampling.batch import Batch


def _lacks_negative(error: ValueError) -> bool:
    return "there is no negative" in str(error)


def sample_leniently(native: DataLoader, seeds: Any, key: int) -> Any:
    try:
        return native.sample(seeds, index=key)
    except ValueError as error:
        if not _lacks_negative(error):
            raise
        if not seeds._strict:
            raise ValueError(
                "neg_sampling has no node to draw, since each has the weight 0 or comes after a "
                "link's edge_label_time; leave out the links that are so early"
            ) from None
    seeds = copy.copy(seeds)
    seeds._strict = False
    return sample_leniently(native, seeds, key)


class LenientEpoch:
    """An `Epoch` that has `again` make a batch for which the workers found no negative."""

    def __init__(self, run: Epoch, again: Callable[[Schedule], Batch]) -> None:
        self._run, self._again = run, again

    def wait(self, rest: Schedule) -> None:
        self._run.wait(rest)

    def batch(self, rest: Schedule, *, for_transform: bool) -> Batch | None:
        try:
            return self._run.batch(rest, for_transform=for_transform)
        except ValueError as error:
            if not _lacks_negative(error):
                raise
        return self._again(rest)

    def close(self) -> None:
        self._run.close()
