"""Reads files with a line for each node: adjacency lists, and the graphs of METIS."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np

from . import signatures, sources
from .declared import Declared
from .layout import SAMPLE_ROWS
from .lines import SPACES, Block, TextFile, delimiter_in
from .options import TextOptions
from .sources import Batch, Source

# Among whole numbers any of these separates, so that `1: 2, 3` is read as it is meant.
_BETWEEN_NUMBERS = re.compile(r"::|:(?!\S)|[,;|]")
_COUNT = re.compile(r"[0-9]{1,18}")


def _numbers_in(text: str) -> list[str]:
    return _BETWEEN_NUMBERS.sub(" ", text).split()


def open_lists(file: TextFile, options: TextOptions) -> Source:
    """A line is a node, and then the destinations of its edges."""
    marks, skip_rows = options.comment_marks, options.skip_rows
    if signatures.identify(start := file.start(skip_rows)) == "adjacency":
        # networkx's heading is not data, even where ids start with its mark.
        skip_rows = max(line for line, text in islice(start.lines(""), 3) if text[0] == "#")
        start = file.start(skip_rows)
    sample = [text for _, text in islice(start.lines(marks), SAMPLE_ROWS)]
    below = sample[bool(options.header) :]
    if not below:
        raise ValueError(
            f"{file.path} holds no rows; if its ids start with # or %, pass comment=''"
        )
    is_numeric = all(cell.isdecimal() for text in below for cell in _numbers_in(text))
    delimiter = options.delimiter or (None if is_numeric else delimiter_in("\n".join(sample)))
    heads: list[Batch] = []

    def rows(block: Block) -> Iterator[tuple[int, list[str]]]:
        if delimiter is None:
            yield from ((line, _numbers_in(text)) for line, text in block.lines(marks))
            return
        for row in block.rows(delimiter, marks):
            if not row.is_comment:
                yield row.line, [cell for cell in row.cells if cell]
            elif options.comment is None and not is_numeric:
                block.refuse_tag(row.line, row.cells[0], marks)

    def loads() -> Iterator[Callable[[], Batch]]:
        skipped = int(bool(options.header))
        for block in file.blocks(skip_rows):
            lists = [row for row in rows(block) if row[1]][skipped:]
            skipped = 0
            lines, nodes = [line for line, _ in lists], [cells[0] for _, cells in lists]
            heads.append(sources.text_batch(file.path, [nodes], lines, 1.0))
            yield partial(_edges, file, lines, nodes, [[cells[1:] for _, cells in lists]])

    def listed() -> Source:
        batches = (partial(replace, batch) for batch in heads)
        return Source(str(file.path), [None], batches, delimiter or SPACES)

    return Source(str(file.path), [None, None], loads(), delimiter or SPACES, nodes=listed)


def _edges(
    file: TextFile, lines: list[int], nodes: list[str], columns: list[list[list[str]]]
) -> Batch:
    """Each of `columns` has a list for each line, and the first has the neighbours."""
    degrees = np.array([len(neighbors) for neighbors in columns[0]], np.int64)
    src = np.repeat(np.array(nodes, object), degrees)
    others = [list(chain.from_iterable(column)) for column in columns]
    return sources.text_batch(
        file.path, [src, *others], np.repeat(lines, degrees), file.share_read()
    )


@dataclass(frozen=True)
class _Metis:
    """The first line. Line i below it has node i's own numbers, and then its neighbours."""

    line: int
    nodes: int
    edges: int
    has_sizes: bool
    node_weights: int
    has_edge_weights: bool

    @classmethod
    def of(cls, block: Block) -> _Metis | None:
        line, text = next(block.lines("%"), (0, ""))
        cells = _numbers_in(text)
        if not 2 <= len(cells) <= 4 or not all(map(_COUNT.fullmatch, cells)):
            return None
        nodes, edges, flags, weights = [*map(int, cells), 0, 0][:4]
        if not re.fullmatch("[01]{3}", bits := f"{flags:03}"):
            return None
        node_weights = (weights or 1) if bits[1] == "1" else 0
        return cls(line, nodes, edges, bits[0] == "1", node_weights, bits[2] == "1")

    def split(self, text: str) -> list[list[str]] | None:
        """A line's own numbers, its neighbours and any weights, or None if they do not add up."""
        cells, own = _numbers_in(text), self.has_sizes + self.node_weights
        step = 1 + self.has_edge_weights
        if len(cells) < own or (len(cells) - own) % step:
            return None
        return [cells[:own], *(cells[own + at :: step] for at in range(step))]


def fits_metis(block: Block) -> bool:
    """METIS has no signature, but its lines name each other, as those of few edge lists do."""
    head = block.head(64 << 10)
    if not (header := _Metis.of(head)) or not header.edges:
        return False
    neighbors: dict[str, list[str]] = {}
    for node, (_, text) in enumerate(head.from_line(header.line + 1).lines("%", blank=True), 1):
        parts = header.split(text) if node <= header.nodes else None if text else [[], []]
        if parts is None or str(node) in parts[1] or len(set(parts[1])) < len(parts[1]):
            return False
        if not all(_COUNT.fullmatch(cell) and 0 < int(cell) <= header.nodes for cell in parts[1]):
            return False
        neighbors[str(node)] = parts[1]
    pairs = {(u, v) for u, some in neighbors.items() for v in some if v in neighbors}
    if head.num_lines == block.num_lines and len(pairs) != 2 * header.edges:
        return False
    return bool(pairs) and all((v, u) in pairs for u, v in pairs)


def open_metis(file: TextFile, options: TextOptions) -> Source:
    header = _Metis.of(file.start(options.skip_rows))
    if header is None:
        raise ValueError(
            f"{file.path} is not a METIS graph, which starts with its counts of nodes and edges"
        )
    own: list[list[int]] = []
    has_own = header.has_sizes or header.node_weights > 0

    def loads() -> Iterator[Callable[[], Batch]]:
        node = 0
        for block in file.blocks(header.line):
            lines, nodes, rows = [], [], []
            for line, text in block.lines("%", blank=True):
                if node == header.nodes:
                    if _numbers_in(text):
                        raise block.error(line, f"the file declares only {header.nodes} nodes")
                    continue
                parts, node = header.split(text), node + 1
                if parts is None or not all(map(_COUNT.fullmatch, parts[0])):
                    raise block.error(line, f"lacks a weight that line {header.line} declares")
                own.extend([list(map(int, parts[0]))] * has_own)
                lines.append(line)
                nodes.append(str(node))
                rows.append(parts)
            columns = [[parts[at] for parts in rows] for at in range(1, len(names))]
            yield partial(_edges, file, lines, nodes, columns)
        if has_own and node < header.nodes:
            raise ValueError(f"{file.path} declares {header.nodes} nodes but holds {node}")

    def listed() -> Source:
        numbers = np.array(own, np.int64)
        tables = {"size": numbers[:, 0]} if header.has_sizes else {}
        if header.node_weights:
            weights = numbers[:, int(header.has_sizes) :]
            tables["weight"] = weights[:, 0] if header.node_weights == 1 else weights
        ids = np.arange(1, header.nodes + 1)
        return sources.from_columns(str(file.path), [None, *tables], [ids, *tables.values()])

    names: list[str | None] = [None, None, *["weight"] * header.has_edge_weights]
    declared = Declared(shape=(header.nodes, header.nodes), first_id=1, num_rows=2 * header.edges)
    nodes = listed if has_own and header.nodes else None
    return Source(str(file.path), names, loads(), SPACES, declared, nodes=nodes)
