"""Puts a table by edge id into the order of the stored edges, without seeking all over it.

Each cut of the ids is split by the window of the table that they point into, and set aside. Each
window is then read once and serves every cut, which at last undoes its split.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ... import _core
from .csc import Column
from .work import Work

WINDOW_ROWS = 1 << 22


def scale_for(count: int) -> float:
    """Windows and cuts grow with the root of the size, so that their pairs stay few."""
    return max(math.sqrt(count / 2**30), 1)


def take_in_cuts(
    vector: np.ndarray, ids: np.ndarray, cuts: Sequence[slice], work: Work
) -> Iterator[np.ndarray]:
    """`vector[ids[cut]]` for each of `cuts`, which cover `ids`. It has `work.scratch` meanwhile."""
    size = int(WINDOW_ROWS * scale_for(len(vector)))
    count = -(-len(vector) // size)
    if count <= 1:
        yield from (vector[ids[cut]] for cut in cuts)
        return
    wanted, found = Column(work.scratch, np.dtype(np.int32)), Column(work.scratch, vector.dtype)
    past_wanted = len(ids) * 4 // vector.itemsize + 1

    def by_window(cut: slice, column: np.ndarray) -> list[np.ndarray]:
        return _core.group((ids[cut] // size).astype(np.int32, copy=False), count, column)

    def split(cut: slice) -> np.ndarray:
        offsets, rows = by_window(cut, (ids[cut] % size).astype(np.int32, copy=False))
        wanted.write(cut.start, rows)
        return np.asarray(offsets + cut.start)

    def serve(number: int) -> None:
        window = vector[number * size : (number + 1) * size].copy()
        for start, stop in bounds[:, number : number + 2].tolist():
            found.write(past_wanted + start, window.take(wanted.read(start, stop)))

    bounds = np.array(list(work.stage("splitting", split, list(cuts))))
    list(work.stage("looking up", serve, list(range(count))))
    for cut in cuts:
        values = np.empty(cut.stop - cut.start, vector.dtype)
        places = by_window(cut, np.arange(len(values), dtype=ids.dtype))[1]
        values[places] = found.read(past_wanted + cut.start, past_wanted + cut.stop)
        yield values
