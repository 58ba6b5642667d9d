"""Finds which columns of a table of edges are the ends, and what its header says of the graph."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pyarrow as pa

from ..._base.schema import EdgeType
from . import cells, names
from .layout import NUMBER_OR_DATE
from .lines import UnevenRows
from .sources import Source

#: The values of Gephi's `Type` column that ask for both directions.
BOTH_WAYS = ("undirected", "mutual")

Sample = Sequence[pa.Array]  # The first rows of each column, or nothing.


def end_columns(
    source: Source, sample: Sample, given: Mapping[str, str | int | None], is_bipartite: bool
) -> tuple[int, int]:
    """`given` has the user's `src`, `dst` and `relation`."""
    if len(source.names) < 2:
        raise UnevenRows(
            f"{source.label} has one column, and an edge needs two; if its cells are separated by "
            "something unusual, pass delimiter with those characters"
        )
    chosen = {k: source.position(k, column) for k, column in given.items() if column is not None}
    if len(set(chosen.values())) < len(chosen):
        said = " and ".join(f"{argument}={given[argument]!r}" for argument in chosen)
        raise ValueError(f"{said} name the same column")
    has_ends = "src" in chosen or "dst" in chosen
    for argument, position in zip(("src", "dst"), names.stated_ends(source.names), strict=False):
        if position not in chosen.values():
            chosen.setdefault(argument, position)
    is_settled = "src" in chosen or "dst" in chosen or source.declared.has_ends_first
    free = [p for p in range(source.has_row_numbers, len(source.names)) if p not in chosen.values()]
    if len(free) < ("src" not in chosen) + ("dst" not in chosen):
        raise ValueError(f"{source.label} has no two columns of ids besides that of the relation")
    src, dst = (chosen[k] if k in chosen else free.pop(0) for k in ("src", "dst"))
    if has_ends or is_settled:
        return src, dst

    def advice(src: int, dst: int) -> str:
        return f"src={source.names[src] or src!r}, dst={source.names[dst] or dst!r}"

    starts, ends = (names.matching(source.names, name) for name in (names.SOURCE, names.TARGET))
    relations = names.matching(source.names, names.RELATION)
    problem, is_sure = None, False
    if starts and ends:
        if not (src in starts and dst in ends):
            problem = f"you may mean {advice(starts[0], ends[0])}"
    elif free and (src in relations or dst in relations):
        others = [p for p in (src, dst, *free) if p not in relations]
        if len(others) > 1:
            problem, is_sure = f"one is a relation, so you may mean {advice(*others[:2])}", True
    elif free and sample and not is_bipartite and "relation" not in chosen:
        overlaps = _fit_triples(sample[src], sample[dst], sample[free[0]])
        if overlaps is not None:
            problem = f"if the rows are triples, pass {advice(src, free[0])}"
            is_sure = overlaps and source.names == [None] * 3
    if problem is None:
        return src, dst
    start = f"{source.label}: edges {'would run' if is_sure else 'run'} from column"
    message = (
        f"{start} {source.name(src)!r} to {source.name(dst)!r}, the first two; {problem}. To keep "
        f"those two, pass {advice(src, dst)}"
    )
    if is_sure:
        raise ValueError(message)
    warnings.warn(message, stacklevel=5)
    return src, dst


def _distinct(column: pa.Array) -> set[str]:
    """Nothing for a column that cannot be text."""
    with suppress(pa.ArrowException, cells.BadCell):
        return set(cells.plain(column).cast(pa.large_string()).drop_null().unique().to_pylist())
    return set()


def _kind(values: set[str]) -> str:
    if all(value.isdecimal() for value in values):
        return "integers"
    return "other" if any(map(NUMBER_OR_DATE.fullmatch, values)) else "words"


def _fit_triples(first: pa.Array, second: pa.Array, third: pa.Array) -> bool | None:
    """None unless a few words stand between two columns of like ids, and then whether those two
    have an id in common.
    """
    heads, relations, tails = map(_distinct, (first, second, third))
    if not relations or _kind(relations) != "words" or relations & (heads | tails):
        return None
    if _kind(heads) != _kind(tails) or _kind(heads) == "other" or len(relations) > len(tails):
        return None
    if heads & tails:
        return True
    return False if _kind(heads) == "integers" or len(relations) < len(tails) else None


def stated_type(source: Source, ends: tuple[int, int]) -> EdgeType | None:
    """The node types that Neo4j's id spaces give the ends, as in `:START_ID(Person)`."""
    src, dst = (names.id_space(source.names[end]) for end in ends)
    return None if src is None and dst is None else (src or "node", "to", dst or "node")


def direction_column(source: Source, sample: Sample) -> int | None:
    """The column that says of each edge whether it is directed, as Gephi's `Type` does."""
    for position in names.matching(source.names, names.DIRECTION) if sample else ():
        if {value.lower() for value in _distinct(sample[position])} & {"directed", "undirected"}:
            return position
    return None
