"""Turns a table of edges, an array or a sparse matrix into a draft."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..._base.inputs import as_int
from ..._base.schema import EdgeType, is_edge_type
from . import arrays, attributes, formats, numbering, relations, roles, sources
from .columns import IdColumns, data_columns, read_columns
from .declared import Declared
from .draft import Draft, Edges, Nodes
from .options import TextOptions
from .rows import Rows
from .sources import Source
from .work import Work

_BIPARTITE = ("row", "to", "column")
_ONE_TYPE = ("node", "to", "node")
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
    relation: str | int | None = None
    format: str | None = None

    @property
    def has_ends(self) -> bool:
        return self.src is not None or self.dst is not None

    def __post_init__(self) -> None:
        if self.format not in (None, *formats.FORMATS):
            raise ValueError(f"format={self.format!r}: expected one of {formats.FORMATS}, or None")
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
    may_be_lists = options.format is None and isinstance(given, (str, os.PathLike))
    with formats.offering_lists(may_be_lists):
        source = _open(given, options, text, work)
        source, sample = sources.peeked(source) if _needs_a_look(source) else (source, [])
        declared, key = source.declared, options.edge_type
        chosen = {"src": options.src, "dst": options.dst, "relation": options.relation}
        ends = roles.end_columns(source, sample, chosen, key is not None and key[0] != key[2])
    key = key or _default_type(source, ends, options)
    sides = _sides(source, key)
    known = {name: _known_ids(source, options, side[0]) for name, side in sides.items()}
    groups = [
        IdColumns(
            [ends[end] for end in side],
            *_id_rule(known[name], options.ids),
            _AS_TEXT,
            coder=numbering.Coder(),
        )
        for name, side in sides.items()
    ]
    relation = None if options.relation is None else source.position("relation", options.relation)
    groups += [] if relation is None else [IdColumns([relation], "text")]
    values = data_columns(source, options.columns, [p for g in groups for p in g.positions])
    direction = roles.direction_column(source, sample) if options.undirected is None else None
    data = dict.fromkeys([*values.values(), *([] if direction is None else [direction])])
    with formats.offering_lists(may_be_lists and declared == Declared()):
        ids, tables = read_columns(source, groups, list(data), text, work)
    _check_count(source, sum(piece.length for piece in ids[ends[0]]))

    nodes: dict[str | None, Nodes] = {}
    numbered: list[Rows] = []
    for name, side in sides.items():
        columns = [ids[ends[end]] for end in side]
        if source.nodes is not None and 0 in side:
            nodes[name], rows = _number_listed(
                source.nodes(), columns, known[name], options, text, work
            )
        else:
            nodes[name], rows = _number(columns, known[name], options.ids, work)
        numbered += rows
    edges = Edges(numbered[0], numbered[1], {name: tables[p] for name, p in values.items()})
    draft = Draft(nodes, {key: edges})
    names = None if relation is None else relations.attach(edges, ids[relation], work)
    if declared.symmetric if options.undirected is None else options.undirected:
        draft.add_reverse_edges(declared.negated)
    elif direction is not None:
        relations.add_stated_reverses(draft, tables[direction])
    if names is not None:
        relations.split(draft, names, f"relation={options.relation!r}")
    return draft


def _open(given: object, options: EdgeOptions, text: TextOptions, work: Work) -> Source:
    label = sources.label_of(given)
    if attributes.is_graph(given):
        if options.edge_type and options.edge_type[0] != options.edge_type[2]:
            raise ValueError(
                f"edge_type={options.edge_type!r} has two node types, and a networkx graph has "
                "one; give read_edges the table that networkx.to_pandas_edgelist(graph) returns"
            )
        source = attributes.from_graph(given, text)
    else:
        open_text = partial(formats.open_text, options.format, options.has_ends)
        source = _as_source(label, sources.load(given, text, work, open_text), options)
    if options.format not in (None, "edges") and not source.from_text:
        raise ValueError(f"format={options.format!r} is for text, and {label} is not; leave it out")
    return source


def _needs_a_look(source: Source) -> bool:
    """Whether the first rows may show that a column has another role than its place suggests."""
    return len(source.names) > 2 and not source.declared.has_ends_first


def _default_type(source: Source, ends: tuple[int, int], options: EdgeOptions) -> EdgeType | None:
    if source.declared.bipartite:
        return _BIPARTITE
    stated = roles.stated_type(source, ends)
    if options.relation is not None:
        return stated or _ONE_TYPE
    if stated is None or stated[0] == stated[2]:
        return None
    if not options.has_ends:
        return stated
    warnings.warn(
        f"{source.label}: the ids of {stated[0]!r} and {stated[2]!r} are read as one node type, "
        f"so equal ids become one node; to keep them apart, pass edge_type={stated!r}",
        stacklevel=5,
    )
    return None


def _check_count(source: Source, found: int) -> None:
    declared = source.declared
    if declared.num_rows not in (None, found):
        raise ValueError(f"{source.label} declares {declared.num_rows} entries but holds {found}")
    if source.from_text and not found and declared.shape is None and source.nodes is None:
        raise ValueError(
            f"{source.label} holds no edges; if its ids start with # or %, pass comment=''"
        )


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
    if not options.has_ends:
        raise ValueError(
            f"{label} has as many columns as rows, or more; pass src=0, dst=1 if each row is an "
            "edge. Otherwise give {'src': array[0], 'dst': array[1]}, or a SciPy matrix for an "
            "adjacency matrix"
        )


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


def _number_listed(
    listed: Source,
    columns: numbering.Columns,
    known: range | None,
    options: EdgeOptions,
    text: TextOptions,
    work: Work,
) -> tuple[Nodes, list[Rows]]:
    """`_number` for a source that also lists its nodes, which may have data and no edges."""
    group = IdColumns([0], *_id_rule(known, options.ids), _AS_TEXT)
    ids, tables = read_columns(listed, [group], range(1, len(listed.names)), text, work)
    nodes, (*ends, numbers) = _number([*columns, ids[0]], known, options.ids, work)
    if tables and len(numbers) != nodes.count:
        raise ValueError(
            f"{listed.label} has data for {len(numbers)} of the {nodes.count} nodes that "
            "ids='index' makes; pass ids='distinct'"
        )
    order = np.argsort(numbers.whole()) if tables else None
    for position, rows in tables.items():
        nodes.tables[listed.name(position)] = relations.holding(rows, rows.whole()[order])
    return nodes, ends
