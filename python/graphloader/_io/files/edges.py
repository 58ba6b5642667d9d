"""Turns a table of edges, an array or a sparse matrix into a draft."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.inputs import as_int
from ..._base.schema import EdgeType, is_edge_type
from . import arrays, numbering, sources
from .columns import IdColumns, data_columns, read_columns
from .declared import Declared
from .draft import Draft, Edges, Nodes
from .layout import SOURCE_NAME, TARGET_NAME
from .options import TextOptions
from .rows import Rows
from .sources import Source
from .work import Work

_BIPARTITE = ("row", "to", "column")
_AS_TEXT = "mend the line, or pass ids='text'"


@dataclass(frozen=True)
class EdgeOptions:
    src: str | int | None = None
    dst: str | int | None = None
    columns: Sequence[str | int] | None = None
    ids: str = "distinct"
    num_nodes: int | None = None
    undirected: bool | None = None
    edge_type: EdgeType | None = None

    def __post_init__(self) -> None:
        if self.ids not in ("distinct", "text", "index"):
            raise ValueError(f"ids={self.ids!r}: expected 'distinct', 'text' or 'index'")
        if self.undirected not in (None, True, False):
            raise ValueError(f"undirected={self.undirected!r}: expected True, False or None")
        if self.edge_type is not None and not is_edge_type(self.edge_type):
            raise ValueError(
                f"edge_type={self.edge_type!r}: expected a tuple like ('user', 'rates', 'film')"
            )
        if self.num_nodes is not None:
            as_int("num_nodes", self.num_nodes, 0)
            if self.ids != "index":
                raise ValueError(f"num_nodes={self.num_nodes} needs ids='index'")


def read_draft(given: object, options: EdgeOptions, text: TextOptions, work: Work) -> Draft:
    label = sources.label_of(given)
    source = _as_source(label, sources.load(given, text, work), options)
    declared = source.declared
    ends = _end_columns(source, options)
    values = data_columns(source, options.columns, ends)
    key = options.edge_type or (_BIPARTITE if declared.bipartite else None)
    sides = _sides(source, key)
    known = {name: _known_ids(source, options, side[0]) for name, side in sides.items()}
    groups = [
        IdColumns([ends[end] for end in side], *_id_rule(known[name], options.ids), _AS_TEXT)
        for name, side in sides.items()
    ]
    ids, tables = read_columns(source, groups, list(values.values()), text, work)
    found = sum(piece.length for piece in ids[ends[0]])
    if declared.num_rows not in (None, found):
        raise ValueError(f"{label} declares {declared.num_rows} entries but holds {found}")
    if source.from_text and not found:
        raise ValueError(f"{label} holds no edges; if its ids start with # or %, pass comment=''")

    nodes: dict[str | None, Nodes] = {}
    numbered: list[Rows] = []
    for name, side in sides.items():
        columns = [ids[ends[end]] for end in side]
        nodes[name], rows = _number(columns, known[name], options.ids, work)
        numbered += rows
    edges = Edges(numbered[0], numbered[1], {name: tables[p] for name, p in values.items()})
    draft = Draft(nodes, {key: edges})
    if declared.symmetric if options.undirected is None else options.undirected:
        draft.add_reverse_edges(declared.negated)
    return draft


def _as_source(label: str, loaded: Any, options: EdgeOptions) -> Source:
    if isinstance(loaded, Source):
        if loaded.is_wide:
            _require_ends(label, options)
        return loaded
    if arrays.is_sparse(loaded):
        matrix = arrays.checked(label, loaded).tocoo()
        declared = Declared(bipartite=matrix.shape[0] != matrix.shape[1], shape=matrix.shape)
        columns = [matrix.row, matrix.col, matrix.data]
        return sources.from_columns(label, [None, None, "weight"], columns, declared)
    if loaded.ndim != 2 or (len(loaded) != 2 and loaded.shape[1] < 2):
        raise ValueError(f"{label} has shape {loaded.shape}; expected (edges, 2) or (2, edges)")
    if len(loaded) == 2 != loaded.shape[1]:
        return sources.from_columns(label, [None, None], list(loaded))
    if 1 < len(loaded) <= loaded.shape[1]:
        _require_ends(label, options)
    return sources.from_columns(label, [None] * loaded.shape[1], list(loaded.T))


def _require_ends(label: str, options: EdgeOptions) -> None:
    if options.src is None and options.dst is None:
        raise ValueError(
            f"{label} has as many columns as rows, or more; pass src=0, dst=1 if each row is an "
            "edge. Otherwise give {'src': array[0], 'dst': array[1]}, or a SciPy matrix for an "
            "adjacency matrix"
        )


def _end_columns(source: Source, options: EdgeOptions) -> tuple[int, int]:
    if len(source.names) < 2:
        raise ValueError(
            f"{source.label} has one column, and an edge needs two; if its cells are separated by "
            "something unusual, pass delimiter"
        )
    given = {"src": options.src, "dst": options.dst}
    chosen = {k: source.position(k, column) for k, column in given.items() if column is not None}
    free = (p for p in range(source.has_row_numbers, len(source.names)) if p not in chosen.values())
    src, dst = (chosen[k] if k in chosen else next(free) for k in given)
    if src == dst:
        raise ValueError(f"src={options.src!r} and dst={options.dst!r} are the same column")
    named = [
        [p for p, name in enumerate(source.names) if pattern.fullmatch(name or "")]
        for pattern in (SOURCE_NAME, TARGET_NAME)
    ]
    if not chosen and all(named) and not (src in named[0] and dst in named[1]):
        warnings.warn(
            f"{source.label}: edges run from column {source.name(src)!r} to {source.name(dst)!r}, "
            f"the first two; you may mean src={source.name(named[0][0])!r}, "
            f"dst={source.name(named[1][0])!r}",
            stacklevel=5,
        )
    return src, dst


def _sides(source: Source, key: EdgeType | None) -> dict[str | None, list[int]]:
    """For each node type, the ends of an edge (0 and 1) that are of that type."""
    if key is not None and key[0] != key[2]:
        return {key[0]: [0], key[2]: [1]}
    if source.declared.bipartite:
        raise ValueError(f"{source.label} joins two node types, but edge_type={key!r} has one")
    return {None if key is None else key[0]: [0, 1]}


def _known_ids(source: Source, options: EdgeOptions, end: int) -> range | None:
    """The ids of all nodes, if the source or the user declares them."""
    declared = source.declared
    if declared.shape is not None:
        if options.ids == "text" or options.num_nodes is not None:
            raise ValueError(f"{source.label} declares its own nodes; leave out ids and num_nodes")
        numbering.check_num_nodes(declared.shape[end], f"{source.label} declares that many")
        return range(declared.first_id, declared.first_id + declared.shape[end])
    if options.num_nodes is not None:
        numbering.check_num_nodes(options.num_nodes, "num_nodes asks for that many")
        return range(options.num_nodes)
    return None


def _id_rule(known: range | None, ids: str) -> tuple[str, range | None]:
    if known is not None:
        return "index", known
    return ids, range(numbering.max_nodes()) if ids == "index" else None


def _number(
    columns: numbering.Columns, known: range | None, ids: str, work: Work
) -> tuple[Nodes, list[Rows]]:
    if known is None and ids == "index":
        known = range(numbering.bounds(columns)[1] + 1)
    if known is not None:
        nodes = Nodes(len(known), np.arange(known.start, known.stop))
        return nodes, numbering.shifted(columns, known.start, len(known))
    distinct, rows = numbering.number_distinct(columns, work)
    return Nodes(len(distinct), distinct), rows
