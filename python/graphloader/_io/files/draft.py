"""A graph that has been read but not built. Its large arrays are fetched in parts."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..._base.schema import EdgeType
from ..._store.texts import Texts
from .rows import Rows


@dataclass
class Nodes:
    count: int
    ids: np.ndarray | Texts | None
    tables: dict[str, Rows] = field(default_factory=dict)
    timeless: bool | None = None  # Known to exist at all times.


@dataclass
class Edges:
    src: Rows
    dst: Rows  # Cut into the same parts as `src`.
    tables: dict[str, Rows] = field(default_factory=dict)


@dataclass
class Draft:
    """A graph without types has the single key None in both."""

    nodes: dict[str | None, Nodes]
    edges: dict[EdgeType | None, Edges]

    def add_reverse_edges(self, negated: tuple[str, ...] = ()) -> None:
        """Appends the reverse of each edge but self-loops. Between two types, adds a new type."""
        for key, edges in list(self.edges.items()):
            if key is not None and key[0] != key[2]:
                reverse = (key[2], f"rev_{key[1]}", key[0])
                self.edges[reverse] = Edges(edges.dst, edges.src, dict(edges.tables))
                continue
            parts = zip(edges.src.starts(), edges.src, edges.dst, strict=True)
            found = [start + np.flatnonzero(src == dst) for start, src, dst in parts]
            loops = np.concatenate([np.empty(0, np.int64), *found])
            tables = {}
            for name, rows in edges.tables.items():
                mirrored = rows.mapped(np.negative, rows.dtype) if name in negated else rows
                tables[name] = rows + mirrored.without(loops)
            self.edges[key] = Edges(
                edges.src + edges.dst.without(loops), edges.dst + edges.src.without(loops), tables
            )
