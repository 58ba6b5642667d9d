"""The rows that `scatter_rows` wrote to a table, so that a copy on a GPU takes only those."""

import math
import os

import torch

#: A copy that has missed more versions than this is made again.
MOST_VERSIONS = 4


class Journal:
    """For each recent version that a copy was given, the rows written until the next such.

    It holds nothing until a copy follows it, so a table that stays on the CPU pays nothing.
    """

    def __init__(self) -> None:
        self._entries: list[tuple[int, list[torch.Tensor]]] = []
        self._last_count = 0
        #: With the process that uses each, since CUDA does not survive a fork.
        self._gpus: frozenset[tuple[torch.device, int]] = frozenset()

    def __bool__(self) -> bool:
        return bool(self._entries)

    def follow(self, version: int, gpu: torch.device) -> list[tuple[int, torch.Tensor]]:
        """Notes that `gpu` is to have `version`, and returns the writes that led there."""
        self._gpus |= {(gpu, os.getpid())}
        entries = self._entries
        if not entries or entries[-1][0] != version:
            entries = self._entries = [*entries[-MOST_VERSIONS:], (version, [])]
            self._last_count = 0
        return [(before, torch.cat(parts)) for before, parts in entries[:-1] if parts]

    def is_followed_at(self, version: int) -> bool:
        return any(followed == version for followed, _ in self._entries[-1:])

    def wait_for_readers(self) -> None:
        """Comes before a write: a batch is delivered while its gather may still be queued."""
        for gpu, process in self._gpus:
            if process == os.getpid():
                torch.cuda.synchronize(gpu)

    def add(self, table: torch.Tensor, starts: torch.Tensor, size: int) -> None:
        """Notes a write of `size` bytes at each address in `starts`."""
        entries, stride = self._entries, table.stride(0) * table.element_size()
        self._last_count += len(starts)
        apart = table.stride(0) >= max(math.prod(table.shape[1:]), 1)
        if entries and apart and self._last_count <= len(table):
            first = (starts - table.data_ptr()) // stride
            if torch.equal(first, (starts + size - 1 - table.data_ptr()) // stride):
                entries[-1][1].append(first[(first >= 0) & (first < len(table))])
                return
        self.clear()

    def clear(self) -> None:
        """Says that any row may have changed."""
        self._entries = []
