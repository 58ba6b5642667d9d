"""Reads networkx's graphs and its edge lists, whose data are a dict for each node or edge."""

from __future__ import annotations

import ast
import math
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice, takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from . import cells, sources, values
from .declared import Declared
from .layout import SAMPLE_ROWS
from .lines import SPACES, Block, TextFile
from .options import TextOptions
from .sources import Batch, Source
from .text import one_array

_DELIMITERS = ("\t", ",", ";", "|", "::", SPACES)
_WORDS = {"nan": math.nan, "inf": math.inf, "infinity": math.inf, "null": None, "none": None}
_WORDS |= {"true": True, "false": False}
# Python prints NumPy's, torch's and pandas' values as calls, whose first argument is the value.
_WRAPPER = re.compile(r"(u?int|float)\d+|str_|bool_|array|tensor|datetime64|timestamp", re.I)
# Python prints double quotes only around a string that holds a single one.
_JSON_KEY = re.compile(r"""\{ *"[^'"]*" *:""")


def is_graph(value: object) -> bool:
    networkx = sys.modules.get("networkx")
    return networkx is not None and isinstance(value, networkx.Graph)


def from_graph(graph: Any, options: TextOptions) -> Source:
    label, nodes = "the networkx graph", list(graph.nodes)
    ids = _node_ids(nodes)
    numbers = {node: number for number, node in enumerate(nodes)}
    edges = list(graph.edges(data=True))
    ends = [ids.take(np.array([numbers[edge[end]] for edge in edges], np.int64)) for end in (0, 1)]
    edata = _columns(label, "edge", [edge[2] for edge in edges], options)
    ndata = _columns(label, "node", [graph.nodes[node] for node in nodes], options)
    declared = Declared(symmetric=not graph.is_directed(), has_ends_first=True)
    source = sources.from_columns(label, [None, None, *edata], [*ends, *edata.values()], declared)
    listed = partial(sources.from_columns, label, [None, *ndata], [ids, *ndata.values()])
    return replace(source, nodes=listed)


def _node_ids(nodes: Sequence[object]) -> pa.Array:
    """Integers if all nodes are, and otherwise each node as it prints."""
    if all(isinstance(node, (int, np.integer)) and abs(int(node)) < 2**63 for node in nodes):
        return pa.array(np.array(nodes, np.int64))
    printed: dict[str, object] = {}
    for node in nodes:
        if (other := printed.setdefault(str(node), node)) is not node:
            raise ValueError(
                f"the nodes {other!r} and {node!r} would have the same id; give read_edges the "
                "graph that networkx.convert_node_labels_to_integers(graph) returns"
            )
    return pa.array(list(printed), pa.large_string())


def _columns(
    label: str, owner: str, rows: Sequence[Mapping[Any, Any]], options: TextOptions
) -> dict[str, pa.Array]:
    """A column for each key that can be one."""
    columns = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        try:
            column = one_array(pa.array([_plain(row.get(key)) for row in rows]))
            values.decoder(column, None, options)(column)
            columns[str(key)] = column
        except (pa.ArrowException, cells.BadCell, OverflowError, UnicodeError, TypeError) as error:
            warnings.warn(
                f"{label}: the {owner} attribute {key!r} is left out, as its values are not of one "
                f"kind that a tensor holds ({error})",
                stacklevel=2,
            )
    return columns


def _plain(value: Any) -> Any:
    is_array = hasattr(value, "tolist") and not isinstance(value, np.datetime64)
    return value.tolist() if is_array else value


def open_edge_list(file: TextFile, options: TextOptions) -> Source | None:
    """Lines like `a b {'weight': 9}`. None if the file is a table whose last column has dicts."""
    marks = options.comment_marks
    start = file.start(options.skip_rows)
    top, _ = next(start.lines(marks), (0, ""))
    first, text = next((row for row in start.lines(marks) if "{" in row[1]), (0, ""))
    before = text.partition("{")[0].removesuffix('"')
    found = (d for d in _DELIMITERS if (before if d == SPACES else before.rstrip(" ")).endswith(d))
    delimiter = options.delimiter or next(found, None)
    if delimiter is None or not first:
        return None
    above = takewhile(lambda row: row[0] < first, start.lines(marks))
    has_title = options.header or not all(_are_numbers(row, delimiter) for _, row in above)
    if (delimiter != SPACES or text.endswith('"')) and (
        has_title or len(_split(before, delimiter)) != 2
    ):
        return None
    if _is_third_column(start, marks, delimiter):
        return None
    if has_title:
        raise start.error(
            top,
            f"the first dict is on line {first}; end each edge above it with {{}}, or if there is "
            f"none, pass skip_rows={first - 1}, header=False",
        )

    is_numeric = _are_numbers(before, delimiter)
    lines, src, dst, rows = [], [], [], []
    evaluate = lru_cache(1 << 12)(_evaluate)
    for block in file.blocks(options.skip_rows):
        for line, text in block.lines(""):
            before, brace, rest = text.partition("{")
            if text[0] in marks:
                ends = _split(before.removesuffix('"'), delimiter)
                if options.comment is None and brace and len(ends) == 2 and not is_numeric:
                    block.refuse_tag(line, ends[0], marks)
                continue
            rest = brace + rest.rstrip(",; \t")
            if before.endswith('"') and rest.endswith('"'):  # As a CSV writer quotes it.
                before, rest = before[:-1], rest[:-1].replace('""', '"')
            ends, row = _split(before, delimiter), evaluate(rest or "{}")
            if len(ends) != 2 or row is None:
                raise block.error(
                    line,
                    f"expected two ids and a dict of plain values, found {text!r:.200}; mend the "
                    "line, or give read_edges the networkx graph itself",
                )
            lines.append(line)
            src.append(ends[0])
            dst.append(ends[1])
            rows.append(row)
    columns = _columns(str(file.path), "edge", rows, options)
    ids = sources.text_batch(file.path, [src, dst], lines, 1.0)
    load = partial(Batch, [*ids.columns, *columns.values()], ids.place, 1.0)
    names = [None, None, *columns]
    declared, typed = Declared(has_ends_first=True), range(2, len(names))
    return Source(str(file.path), names, iter([load]), delimiter, declared, typed=typed)


def _is_third_column(start: Block, marks: str, delimiter: str) -> bool:
    """Whether the file is a table of three columns, with JSON or other text in the last."""
    try:
        rows = (row.cells for row in start.rows(delimiter, marks) if not row.is_comment)
        sample = list(islice(rows, SAMPLE_ROWS))
    except ValueError:
        return False
    if any(len(row) < 3 or any(row[3:]) for row in sample):
        return False
    return any(_JSON_KEY.match(row[2]) or _evaluate(row[2] or "{}") is None for row in sample)


def _split(text: str, delimiter: str) -> list[str]:
    parts = text.split() if delimiter == SPACES else text.split(delimiter)
    parts = [part.strip() for part in parts]
    parts = [part[1:-1] if len(part) > 2 and part[0] == part[-1] == '"' else part for part in parts]
    return parts if parts and parts[-1] else parts[:-1]


def _are_numbers(ends: str, delimiter: str) -> bool:
    return [cell.isdecimal() for cell in _split(ends, delimiter)] == [True, True]


class _Unwrap(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_WORDS[node.id.lower()]) if node.id.lower() in _WORDS else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self.visit_Name(ast.Name(node.attr.removesuffix("_")))  # np.True_

    def visit_Call(self, node: ast.Call) -> Any:
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        return self.visit(node.args[0]) if node.args and _WRAPPER.fullmatch(name) else node


def _evaluate(text: str) -> dict[Any, Any] | None:
    """Reads a dict of literals. Nothing in it is run."""
    try:
        tree = ast.parse(text, mode="eval")
        try:
            value = ast.literal_eval(tree)
        except ValueError:
            value = ast.literal_eval(_Unwrap().visit(tree))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, dict) else None
