"""Describes what a loader's batches depend on, in plain values that can be saved and compared.

Saved states hold these descriptions, so they never change. A later option is left out of them
while it has its default.
"""

from collections.abc import Mapping
from typing import Any

import torch

from .._graph.tables import crc_of, in_parts

_WIDER = {torch.int32: torch.int64, torch.float32: torch.float64}


def checksum(tensor: torch.Tensor) -> str:
    """Numbers count as equal whatever their width."""
    crc = crc_of(part.to(_WIDER.get(part.dtype, part.dtype)) for part in in_parts(tensor))
    return f"{len(tensor)} entries with checksum {crc:08x}"


def plain(value: Any) -> Any:
    """A setting as None, a number or a string."""
    if isinstance(value, torch.Tensor):
        return checksum(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(sorted(f"{key}: {plain(v)}" for key, v in value.items())) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(str(plain(item)) for item in value) + "]"
    return value.item() if hasattr(value, "item") else value


def describe(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": plain(value) for name, value in values.items() if value is not None}


def differences(a: Mapping[str, Any], where_a: str, b: Mapping[str, Any], where_b: str) -> str:
    """Names every setting that differs, or is empty."""
    return ", and ".join(
        f"{name} is {a.get(name, 'not set')} {where_a} but {b.get(name, 'not set')} {where_b}"
        for name in {**a, **b}
        if a.get(name) != b.get(name)
    )
