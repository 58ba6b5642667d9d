"""DGL's names of types. Inside the drop-in, what differs by type is a list in their order."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import torch

from .._base.schema import EdgeType


class Kinds:
    """The node types, or the edge types. An edge type also answers to its relation's name."""

    def __init__(self, kind: str, names: Sequence[Any]) -> None:
        self.kind, self.names = kind, list(names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _numbers(self) -> dict[Any, list[int]]:
        numbers: dict[Any, list[int]] = {}
        for number, name in enumerate(self.names):
            for key in (None, name, name[1]) if self.kind == "edge" else (None, name):
                numbers.setdefault(key, []).append(number)
        return numbers

    def __getstate__(self) -> dict[str, Any]:
        return {"kind": self.kind, "names": self.names}

    def number(self, argument: str, name: Any) -> int:
        """None stands for the only type."""
        found = self._numbers.get(name, []) if isinstance(name, Hashable) else []
        if len(found) != 1:
            given = "no" if name is None else f"{name!r}, which is not one"
            raise ValueError(f"{argument} names {given} {self.kind} type; use one of {self.names}")
        return found[0]

    def split(self, argument: str, value: Any) -> dict[int, Any]:
        """By type number, a dict by type, or the value of the only type."""
        parts = value if isinstance(value, Mapping) else {None: value}
        numbered = {self.number(argument, name): part for name, part in parts.items()}
        return dict(sorted(numbered.items()))

    def join(self, values: Sequence[Any]) -> Any:
        """A value for each type as DGL hands it out: bare if there is one type."""
        return values[0] if len(self.names) == 1 else dict(zip(self.names, values, strict=True))


class Types:
    def __init__(self, ntypes: Sequence[str], etypes: Sequence[EdgeType]) -> None:
        self.nodes, self.edges = Kinds("node", ntypes), Kinds("edge", etypes)
        number = self.nodes.number
        #: The number of each edge type's source and destination type.
        self.ends = [(number("etypes", src), number("etypes", dst)) for src, _, dst in etypes]

    def turned(self) -> "Types":
        return Types(self.nodes.names, [etype[::-1] for etype in self.edges.names])


def listed(value: Any, typed: bool) -> list[Any]:
    """A field of a Graph or a Batch, as a list by type."""
    return list(value.values()) if typed else [value]


def split_positions(
    positions: torch.Tensor, parts: Mapping[Any, torch.Tensor]
) -> dict[Any, torch.Tensor]:
    """Positions in `parts` laid end to end, as positions in each part."""
    own, start = {}, 0
    for key, part in parts.items():
        own[key] = positions[(positions >= start) & (positions < start + len(part))] - start
        start += len(part)
    return own
