"""Reads a Pajek network: its numbered vertices with their labels, its arcs and its edges."""

from __future__ import annotations

import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import sources
from .declared import Declared
from .lines import Block, Row, TextFile, delimiter_in
from .options import TextOptions
from .sources import Source

_DIRECTIONS = {"*arcs": "directed", "*edges": "undirected"}
_SECTIONS = ("*network", "*vertices", "*arcs", "*edges", "*arcslist", "*edgeslist")
_COUNT = re.compile(r"[0-9]{1,18}")


def open_pajek(file: TextFile, options: TextOptions) -> Source:
    section, count = "", None
    labels: dict[int, str] = {}
    edges: list[tuple[int, str, str, str, str]] = []  # Line, ends, weight, direction.
    heading = re.search(rb"(?im)^[ \t]*\*vertices.*", file.first.data)
    delimiter = delimiter_in(heading[0].decode(errors="replace") if heading else "")
    for block in file.blocks(options.skip_rows):
        for row in block.rows(delimiter, "%#"):
            cells = [cell for cell in row.cells if cell]
            if row.is_comment:
                continue
            if cells[0].startswith("*"):
                section, count = _section(block, row._replace(cells=cells), count)
            elif count is None or section == "*network":
                raise block.error(row.line, "expected Pajek's *Vertices line")
            elif section == "*vertices":
                number = int(cells[0]) if _COUNT.fullmatch(cells[0]) else 0
                if not 1 <= number <= count or number in labels:
                    raise block.error(row.line, f"expected a new vertex from 1 to {count}")
                labels[number] = cells[:2][-1]
            elif section not in _DIRECTIONS:
                direction = _DIRECTIONS[section.removesuffix("list")]
                edges += [(row.line, cells[0], other, "", direction) for other in cells[1:]]
            elif len(cells) < 2:
                raise block.error(row.line, "expected two vertices")
            else:
                weight = "".join(cell for cell in cells[2:3] if not cell[0].isalpha())
                edges.append((row.line, cells[0], cells[1], weight, _DIRECTIONS[section]))
    if count is None:
        raise ValueError(f"{file.path} is a Pajek file without a *Vertices line")

    lines, src, dst, weights, directions = ([edge[i] for edge in edges] for i in range(5))
    columns = {"source": src, "target": dst}
    if any(weights):
        columns["weight"] = [weight or "1" for weight in weights]
    if len(set(directions)) > 1:
        columns["type"] = directions
    return Source(
        str(file.path),
        list(columns),
        iter([partial(sources.text_batch, file.path, list(columns.values()), lines, 1.0)]),
        delimiter,
        Declared(symmetric=set(directions) == {"undirected"}, shape=(count, count), first_id=1),
        nodes=partial(_vertices, str(file.path), count, labels) if labels else None,
    )


def _section(block: Block, row: Row, count: int | None) -> tuple[str, int | None]:
    """The section that a line opens, and the number of vertices once that is known."""
    name, *rest = row.cells
    name = name.lower()
    is_known = name in _SECTIONS and not (name == "*vertices" and count is not None)
    if not is_known or (rest and name not in _SECTIONS[:2]):
        raise block.error(
            row.line,
            f"Pajek's {' '.join(row.cells)!r:.60} is not read; save one network of one relation, "
            "with *Arcs or *Edges",
        )
    if name != "*vertices":
        return name, count
    if not rest or not _COUNT.fullmatch(rest[0]):
        raise block.error(row.line, "expected the number of vertices")
    return name, int(rest[0])


def _vertices(label: str, count: int, labels: dict[int, str]) -> Source:
    """A vertex that is not listed has its number for a label."""
    ids = pa.array(np.arange(1, count + 1))
    listed = pa.array(labels.values()).take(pc.index_in(ids, pa.array(labels.keys())))
    names = pc.coalesce(listed, ids.cast(pa.string()))
    return sources.from_columns(label, [None, "label"], [ids, names])
