"""Reads the graphs of the DIMACS challenges: `p edge` with `e` lines, and `p sp` with `a` lines."""

from __future__ import annotations

import re
from dataclasses import replace

from . import sources
from .declared import Declared
from .lines import Block, TextFile, delimiter_in
from .options import TextOptions
from .sources import Source

_EDGE_MARKS = {"edge": "e", "edges": "e", "col": "e", "sp": "a"}
_COMMENT_MARKS = "cC"


def open_dimacs(file: TextFile, options: TextOptions) -> Source:
    start = file.start(options.skip_rows)
    line, text = next(start.lines(_COMMENT_MARKS))
    _, problem, nodes, edges = re.findall(r"\w+", text.lower())
    if problem not in _EDGE_MARKS:
        raise start.error(
            line, f"this is a DIMACS 'p {problem}' file, and only 'p edge' and 'p sp' are read"
        )
    mark, delimiter = _EDGE_MARKS[problem], delimiter_in(text)
    edge_start = re.compile(rf"(?mi)^[ \t]*{mark}[ \t,;|:]+".encode())
    other_line = re.compile(rf"(?mi)^[ \t]*[^\s,;|:c{mark}]".encode())

    def as_table(block: Block) -> Block:
        if other := other_line.search(block.data):
            raise block.error(
                block.first_line + block.data.count(b"\n", 0, other.start()),
                f"only the {mark!r} and 'c' lines of this DIMACS file are read; remove the others",
            )
        return replace(block, data=edge_start.sub(b"", block.data))

    declared = Declared(
        symmetric=mark == "e",
        shape=(int(nodes), int(nodes)),
        first_id=1,
        num_rows=int(edges),
        names=(None, None, "weight"),
    )
    rows = replace(file, first=as_table(start.from_line(line + 1)), rest=map(as_table, file.rest))
    options = replace(
        options, delimiter=delimiter, header=False, skip_rows=line, comment=_COMMENT_MARKS
    )
    return sources.open_table(rows, options, declared)
