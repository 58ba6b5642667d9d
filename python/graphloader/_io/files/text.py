"""Parses a block of text into columns of trimmed strings.

The core splits a block of bare ASCII cells. Arrow's parser reads another clean block as it is, and
an untidy one after its comments and surplus spaces are removed. Whatever it cannot take goes
through `Block.rows`, which finds the bad line.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ... import _core
from .layout import Layout
from .lines import CELL_ERROR, SPACES, STAND_IN, Block, Row, UnevenRows

_TABS_TO_SPACES = bytes.maketrans(b"\t", b" ")
# Python trims these as it does spaces, and Arrow's parser does not.
_RARE_SPACES = b"\v\f\x1c\x1d\x1e\x1f"


def parse_block(
    block: Block, layout: Layout, integers: Mapping[int, pa.DataType]
) -> list[pa.Array]:
    """Returns strings, or for the columns in `integers`, that type if nothing is lost by it."""
    if not integers and (tidy := _split_tidy(block, layout)):
        return tidy
    if not block.data.isascii():
        block.text()
    for data in _forms_for_arrow(block, layout):
        columns = _parse_integers(data, layout, integers) or _parse_with_arrow(data, layout, {})
        # With quotes, a row count that differs from the line count may hide a swallowed row.
        if columns and (b'"' not in data or len(columns[0]) == block.num_lines):
            return columns
    rows = [row.cells for row in data_rows(block, layout)]
    return [pa.array([cells[i] for cells in rows], pa.string()) for i in range(len(layout.names))]


def data_rows(block: Block, layout: Layout) -> Iterator[Row]:
    width = len(layout.names)
    for row in block.rows(layout.delimiter, layout.comment_marks):
        if row.is_comment:
            layout.check_comment(block, row)
        elif len(row.cells) < width or any(row.cells[width:]):
            raise block.error(
                row.line,
                f"expected {width} cells separated by {layout.delimiter!r}, found "
                f"{len(row.cells)}: {row.cells[: width + 3]!r:.200}; mend or remove the line",
                UnevenRows if layout.names[0] is None else ValueError,
            )
        else:
            yield row


def _split_tidy(block: Block, layout: Layout) -> list[pa.Array]:
    if len(layout.delimiter.encode()) > 1:
        return []
    lines, marks = block.num_lines, layout.comment_marks
    columns = _core.split_tidy_cells(block.data, lines, len(layout.names), layout.delimiter, marks)
    return [pa.StringArray.from_buffers(lines, *map(pa.py_buffer, column)) for column in columns]


def _forms_for_arrow(block: Block, layout: Layout) -> Iterator[bytes]:
    data, marks = block.data, layout.comment_marks.encode()
    if any(space in data for space in _RARE_SPACES if chr(space) != layout.delimiter):
        return
    if any(mark in data for mark in marks):
        comment = rb"(?m)^(?:[ \t]|\xc2\xa0)*(?!%s)[%s][^\r\n]*"
        data, comments = re.subn(comment % (CELL_ERROR.encode(), re.escape(marks)), b"", data)
        if comments and (layout.ids_may_be_comments or b'"' in data):
            return
    if len(layout.delimiter) > 1:
        if b'"' not in data:
            yield data.replace(layout.delimiter.encode(), STAND_IN.encode())
    elif b'"' in data:
        if layout.delimiter != SPACES and b' "' not in data and data.count(b'"') % 2 == 0:
            yield data
    elif layout.delimiter != SPACES:
        yield data
    else:
        data = data.translate(_TABS_TO_SPACES) if b"\t" in data else data
        data = data if data.isascii() else data.replace("\u00a0".encode(), b" ")
        yield data
        while b"  " in data:
            data = data.replace(b"  ", b" ")
        yield data.replace(b" \r", b"\r").replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip(b" ")


def _one_character(layout: Layout) -> str:
    return layout.delimiter if len(layout.delimiter) == 1 else STAND_IN


def _parse_integers(
    data: bytes, layout: Layout, integers: Mapping[int, pa.DataType]
) -> list[pa.Array] | None:
    """A third quicker than strings and a cast, but blind to `007`, `0x7` and `-0`."""
    if not integers or _core.has_padded_number(data, _one_character(layout)):
        return None
    return _parse_with_arrow(data, layout, integers)


def _parse_with_arrow(
    data: bytes, layout: Layout, integers: Mapping[int, pa.DataType]
) -> list[pa.Array] | None:
    types = {str(p): integers.get(p, pa.string()) for p in range(layout.usual_width)}
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=list(types)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=_one_character(layout), quote_char=b'"' in data and '"'
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    columns = [one_array(column) for column in table.columns]
    if len(table) and str(columns[-1][-1]).endswith("\n"):
        return None  # Arrow lets the end of the data close a quote.
    strings = [position for position in range(len(columns)) if position not in integers]
    spaces = (space.encode() for space in " \t" if space != layout.delimiter)
    if strings and (any(space in data for space in spaces) or not data.isascii()):
        for position in strings:
            columns[position] = pc.utf8_trim_whitespace(columns[position])
    width = len(layout.names)
    if layout.delimiter == SPACES and not all(_lengths(columns[p]).all() for p in strings):
        return None
    if width > len(columns) or any(_lengths(column).any() for column in columns[width:]):
        return None
    return columns[:width] if integers else _without_empty_rows(columns[:width])


def one_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _lengths(column: pa.Array) -> np.ndarray:
    return np.asarray(pc.binary_length(column))


def _without_empty_rows(columns: list[pa.Array]) -> list[pa.Array]:
    if _lengths(columns[0]).all():
        return columns
    filled = np.logical_or.reduce([_lengths(column) > 0 for column in columns])
    return [column.filter(pa.array(filled)) for column in columns]
