"""Acts on the columns that say what kind of edge a row is: its relation, and its direction."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..._store.texts import Texts
from . import numbering
from .draft import Draft, Edges
from .roles import BOTH_WAYS
from .rows import Rows
from .work import Work

_CODES = "\0relation"  # No file gives a table this name.
_BYTES_PER_OFFSET = 8


def holding(rows: Rows, values: np.ndarray) -> Rows:
    """A column of the same kind, with other rows."""
    return replace(rows, parts=Rows.of(values).parts)


def add_stated_reverses(draft: Draft, directions: Rows) -> None:
    """Adds the reverse of each edge whose row says that it is undirected."""
    names = directions.categories or ()
    codes = [code for code, name in enumerate(names) if name.lower() in BOTH_WAYS]
    if not codes:
        return
    parts = zip(directions.starts(), directions, strict=True)
    one_way = np.concatenate([at + np.flatnonzero(~np.isin(part, codes)) for at, part in parts])
    ((key, edges),) = draft.edges.items()
    some = Draft(draft.nodes, {key: _each(edges, lambda rows: rows.without(one_way))})
    some.add_reverse_edges()
    # Within one node type the reverses are further parts, and between two they are a new type.
    longer = some.edges.pop(key)
    draft.edges = {key: _each(edges, _extended, longer), **some.edges}


def _extended(rows: Rows, longer: Rows) -> Rows:
    return replace(rows, parts=rows.parts + longer.parts[len(rows.parts) :])


def _each(edges: Edges, change: Callable[..., Rows], *others: Edges) -> Edges:
    """Changes every column alike. `change` also gets the same column of each of `others`."""
    every = (edges, *others)
    src, dst = change(*(e.src for e in every)), change(*(e.dst for e in every))
    return Edges(
        src, dst, {name: change(*(e.tables[name] for e in every)) for name in edges.tables}
    )


def attach(edges: Edges, column: list[numbering.Piece], work: Work) -> Texts:
    """Gives each edge the code of its relation, which its reverse inherits. Returns the names."""
    names, (edges.tables[_CODES],) = numbering.encode([column], work)
    return names


def split(draft: Draft, names: Texts, argument: str) -> None:
    """Makes an edge type of each relation. This holds all the edges in memory."""
    needed = sum(draft.nodes[key[2]].count for key in draft.edges if key) * len(names)
    if needed * _BYTES_PER_OFFSET > numbering.max_nodes() * numbering.BYTES_PER_NODE:
        raise ValueError(
            f"{argument} makes {len(names)} edge types, whose offsets need "
            f"{needed * _BYTES_PER_OFFSET >> 30} GiB, more than this machine has; leave it out, "
            "and the column becomes edge data"
        )
    whole, draft.edges = draft.edges, {}
    for is_reverse, (key, edges) in enumerate(whole.items()):
        assert key is not None
        codes = edges.tables.pop(_CODES).whole()
        order = np.argsort(codes, kind="stable")
        bounds = np.searchsorted(codes[order], np.arange(len(names) + 1)).tolist()
        columns = [
            (rows, rows.whole()[order]) for rows in (edges.src, edges.dst, *edges.tables.values())
        ]
        for name, (start, stop) in zip(names, pairwise(bounds), strict=True):
            src, dst, *data = (holding(rows, values[start:stop]) for rows, values in columns)
            tables = dict(zip(edges.tables, data, strict=True))
            draft.edges[key[0], f"rev_{name}" if is_reverse else name, key[2]] = Edges(
                src, dst, tables
            )
