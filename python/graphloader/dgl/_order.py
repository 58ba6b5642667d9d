"""The order of an epoch where the core cannot make it: across ranks, or for Python's samplers."""

from collections.abc import Iterator

import torch


class Deal:
    """Deals the batches of one shuffle to the ranks in turn. Where they do not come out even, the
    first batches are dealt again as padding, unless `drop_last` drops the odd ones.
    """

    def __init__(
        self, count: int, batch_size: int, shuffle: bool, drop_last: bool, rank: int, ranks: int
    ) -> None:
        self._count, self._batch_size, self._shuffle = count, batch_size, shuffle
        self._batches = count // batch_size if drop_last else -(-count // batch_size)
        steps = self._batches // ranks if drop_last else -(-self._batches // ranks)
        self._own = range(rank, steps * ranks, ranks)
        #: Governs the next shuffle, and must be the same on every rank.
        self.seed = 0

    def __len__(self) -> int:
        return len(self._own)

    def __iter__(self) -> Iterator[torch.Tensor]:
        if self._shuffle:
            generator = torch.Generator().manual_seed(self.seed)
            order = torch.randperm(self._count, generator=generator, device="cpu")
        else:
            order = torch.arange(self._count, device="cpu")
        batches = order.split(self._batch_size)
        return iter([batches[index % self._batches] for index in self._own])

    def padding(self) -> Iterator[bool]:
        """For each step, whether it repeats a batch."""
        return (index >= self._batches for index in self._own)
