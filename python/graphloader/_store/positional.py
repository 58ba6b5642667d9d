"""Whole reads and writes at an offset. Threads may share a descriptor."""

from __future__ import annotations

import os
import zlib
from typing import Any

import numpy as np


def as_bytes(data: Any) -> memoryview:
    if isinstance(data, np.ndarray):
        data = data.reshape(-1).view(np.uint8)
    return memoryview(data).cast("B")


def write_at(descriptor: int, data: Any, offset: int) -> None:
    rest = as_bytes(data)
    while rest:
        written = os.pwrite(descriptor, rest, offset)
        rest, offset = rest[written:], offset + written


def read_at(descriptor: int, target: Any, offset: int) -> None:
    rest = as_bytes(target)
    while rest:
        count = os.preadv(descriptor, [rest], offset)
        if count == 0:
            raise EOFError(f"the file ends at byte {offset}, {len(rest)} bytes early")
        rest, offset = rest[count:], offset + count


def checksum(descriptor: int) -> int:
    """The CRC-32 of a whole file."""
    crc = offset = 0
    while data := os.pread(descriptor, 1 << 20, offset):
        crc, offset = zlib.crc32(data, crc), offset + len(data)
    return crc
