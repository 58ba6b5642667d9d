"""Type names stop here: the core numbers types, and a plain graph has one of each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

EdgeType = tuple[str, str, str]


def is_edge_type(value: object) -> bool:
    return isinstance(value, tuple) and len(value) == 3 and all(isinstance(v, str) for v in value)


class Types:
    """The node types, or the edge types, of a graph."""

    def __init__(self, kind: str, names: Sequence[Any] | None) -> None:
        self.kind = kind
        self.typed = names is not None
        self.names: list[Any] = [None] if names is None else list(names)
        self._numbers = {name: number for number, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def number(self, argument: str, name: Any) -> int:
        key = tuple(name) if isinstance(name, list) else name
        if key not in self._numbers:
            known = f"use one of {self.names}" if self.typed else "this graph has no types"
            raise ValueError(f"{argument} names the {self.kind} type {name!r}; {known}")
        return self._numbers[key]

    def split(self, argument: str, value: Any) -> dict[int, Any]:
        """By type number, a value that is a dict by type if and only if the graph is typed."""
        if isinstance(value, Mapping):
            return dict(sorted((self.number(argument, k), v) for k, v in value.items()))
        if self.typed:
            raise TypeError(
                f"{argument} is a {type(value).__name__}, but the graph is typed; "
                f"give a dict by {self.kind} type, from {self.names}"
            )
        return {0: value}

    def split_like(self, argument: str, value: Any, numbers: Iterable[int]) -> dict[int, Any]:
        """As `split`, for a value that is None or has exactly the types `numbers`."""
        if value is None:
            return dict.fromkeys(numbers)
        parts = self.split(argument, value)
        if set(parts) != set(numbers):
            raise ValueError(f"{argument} must have the types {[self.names[n] for n in numbers]}")
        return parts

    def join(self, values: Sequence[Any], numbers: Sequence[int] | None = None) -> Any:
        """The inverse of `split`, for a value of each type, or of each of `numbers`."""
        if not self.typed:
            return values[0]
        names = self.names if numbers is None else [self.names[n] for n in numbers]
        return dict(zip(names, values, strict=True))


class Schema:
    def __init__(
        self, node_types: Sequence[str] | None, edge_types: Sequence[EdgeType] | None
    ) -> None:
        self.nodes = Types("node", node_types)
        self.edges = Types("edge", edge_types)
        #: The source and destination type of each edge type.
        self.ends = [(0, 0)]
        if edge_types is not None:
            number = self.nodes.number
            self.ends = [(number("edges", s), number("edges", d)) for s, _, d in edge_types]

    @cached_property
    def _between(self) -> dict[tuple[int, int], list[int]]:
        """The edge types from one node type to another."""
        between = defaultdict(list)
        for number, ends in enumerate(self.ends):
            between[ends].append(number)
        return dict(between)

    def reverse_of(self, number: int) -> int | None:
        """The edge type that runs the other way: by a `rev_` name, itself, or the only one."""
        src, dst = self.ends[number]
        if self.edges.typed:
            source, relation, destination = self.edges.names[number]
            names = {f"rev_{relation}", relation.removeprefix("rev_")} - {relation}
            named = (self.edges._numbers.get((destination, name, source)) for name in names)
            if found := [other for other in named if other is not None]:
                return min(found)
        if src == dst:
            return number
        opposite = self._between.get((dst, src), [])
        return opposite[0] if len(opposite) == len(self._between[src, dst]) == 1 else None
