"""Cuts text into blocks of whole lines, and defines what a row is.

`Block.rows` is the slow and exact reading. It serves to find a file's layout, to name the line
of a bad row, and to read the rare block that Arrow's parser cannot take.
"""

from __future__ import annotations

import codecs
import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from .streams import naming_damage

BLOCK_BYTES = 2 << 20
MAX_LINE_BYTES = 64 << 20
SPACES = " "  # As a delimiter: any run of spaces and tabs.

# A spreadsheet writes these in place of a value. A row that starts with one is not a comment.
CELL_ERROR = r"#(?:N/A|DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!)"

_SPACE_RUN = re.compile("[ \t\u00a0]+")
#: Stands for a delimiter of several characters, for the parsers that take only one.
STAND_IN = "\x1f"


class UnevenRows(ValueError):
    """Rows differ in width, so a file without a header may not be a table at all."""


def delimiter_in(text: str) -> str:
    """The delimiter of lines whose cells are known to hold none."""
    return next((d for d in ("\t", ";", ",", "|", "::") if d in text), SPACES)


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_comment: bool = False


@dataclass(frozen=True)
class Block:
    """Whole lines of UTF-8, each ending in LF or CRLF."""

    path: Path
    data: bytes
    first_line: int
    num_lines: int

    def error(self, line: int, problem: str, kind: type[ValueError] = ValueError) -> ValueError:
        return kind(f"{self.path}, line {line}: {problem}")

    def refuse_tag(self, line: int, first: str, comment_marks: str) -> None:
        """Refuses a comment whose first cell could as well be an id like `#tag`."""
        if len(first) > 1 and first[0] in comment_marks and first[1] not in comment_marks + " ":
            raise self.error(
                line,
                f"{first!r} may be an id or a comment; pass comment='' to read it as an id, or "
                f"comment={first[0]!r} to skip such lines",
            )

    def text(self) -> str:
        try:
            return self.data.decode()
        except UnicodeDecodeError as error:
            raise self.error(
                self.first_line + self.data.count(b"\n", 0, error.start),
                f"byte {self.data[error.start]:#x} is not UTF-8; pass the file's encoding, such "
                "as encoding='cp1252' or encoding='utf-16'",
            ) from None

    def from_line(self, line: int) -> Block:
        skipped = min(max(line - self.first_line, 0), self.num_lines)
        rest = self.data.split(b"\n", skipped)[-1]
        return Block(self.path, rest, self.first_line + skipped, self.num_lines - skipped)

    def head(self, size: int) -> Block:
        """The lines that start in the first `size` bytes."""
        data = self.data[: self.data.find(b"\n", size) + 1 or None]
        data = self.data if data.count(b'"') % 2 else data
        return Block(self.path, data, self.first_line, data.count(b"\n"))

    def lines(self, comment_marks: str, blank: bool = False) -> Iterator[tuple[int, str]]:
        """Yields the number and the trimmed text of each line that is not a comment."""
        for line, text in enumerate(io.StringIO(self.text(), newline=None), self.first_line):
            text = text.strip()
            if (text or blank) and text[:1] not in tuple(comment_marks):
                yield line, text

    def rows(self, delimiter: str, comment_marks: str) -> Iterator[Row]:
        """Yields each row that holds anything, with its cells trimmed."""
        lines = io.StringIO(self.text(), newline=None)
        next_line = self.first_line
        for text in lines:
            line, next_line = next_line, next_line + 1
            start = text.lstrip(" \t\u00a0")
            is_comment = start[:1] in tuple(comment_marks) and not re.match(CELL_ERROR, start)
            if '"' in text and not is_comment:
                cells, more_lines = self._split_quoted(line, text, lines, delimiter)
                next_line += more_lines
            elif delimiter == SPACES:
                cells = _SPACE_RUN.split(text.strip())
            else:
                cells = text.split(delimiter)
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Row(line, cells, is_comment)

    def _split_quoted(
        self, line: int, text: str, rest: Iterator[str], delimiter: str
    ) -> tuple[list[str], int]:
        if len(delimiter) > 1:
            rest = (more.replace(delimiter, STAND_IN) for more in rest)
            cells, count = self._split_quoted(
                line, text.replace(delimiter, STAND_IN), rest, STAND_IN
            )
            return [cell.replace(STAND_IN, delimiter) for cell in cells], count
        if delimiter == SPACES:
            text = text.replace("\t", " ").strip() + "\n"
        try:
            reader = csv.reader([text, ""], delimiter=delimiter, skipinitialspace=True)
            cells = next(reader)
            if reader.line_num > 1:
                # Strict, so that two stray quotes cannot swallow the rows between them.
                lines = itertools.chain([text], rest)
                reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
                cells = next(reader)
        except csv.Error as error:
            raise self.error(line, f"a quote is not closed ({error})") from None
        return cells, reader.line_num - 1


@dataclass(frozen=True)
class TextFile:
    """An open file, whose first block shows its format."""

    path: Path
    first: Block
    rest: Iterator[Block]
    share_read: Callable[[], float]

    def start(self, skip_rows: int | None) -> Block:
        return self.first.from_line((skip_rows or 0) + 1)

    def blocks(self, skip_rows: int | None) -> Iterator[Block]:
        """Can be called once."""
        for block in itertools.chain([self.first], self.rest):
            yield block.from_line((skip_rows or 0) + 1) if skip_rows else block


def read_blocks(path: Path, reader: IO[bytes]) -> Iterator[Block]:
    first_line, rest = 1, b""
    while True:
        with naming_damage(path, UnicodeError):
            more = reader.read(BLOCK_BYTES)
            is_last = len(more) < BLOCK_BYTES
            more += reader.readline(BLOCK_BYTES)
        data = (rest + more).removeprefix(codecs.BOM_UTF8 if first_line == 1 else b"")
        data = _without_bare_returns(data)
        if is_last and data and not data.endswith(b"\n"):
            data += b"\n"
        end = len(data) if is_last else _end_of_rows(data)
        data, rest = data[:end], data[end:]
        if data:
            num_lines = _count(data, b"\n")
            yield Block(path, data, first_line, num_lines)
            first_line += num_lines
        if is_last:
            return
        if len(rest) > MAX_LINE_BYTES:
            raise ValueError(
                f"{path}, line {first_line}: longer than the limit of {MAX_LINE_BYTES} bytes"
            )


def _without_bare_returns(data: bytes) -> bytes:
    """Lines are counted by LF. Rewriting CRLF too would slow a conversion by a third."""
    if b"\r" in data and _count(data, b"\r") > _count(data, b"\r\n"):
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def _count(data: bytes, part: bytes) -> int:
    """`data.count(part)` for one or two bytes, several times as fast."""
    size, code = len(part), int.from_bytes(part, "little")
    views = (np.frombuffer(data, f"<u{size}", (len(data) - at) // size, at) for at in range(size))
    return sum(int(np.count_nonzero(view == code)) for view in views)


def _end_of_rows(data: bytes) -> int:
    """The offset after the last line ending that lies outside quotes."""
    end = data.rfind(b"\n") + 1
    if b'"' not in data or data.count(b'"', 0, end) % 2 == 0:
        return end
    codes = np.frombuffer(data, np.uint8)
    outside = np.flatnonzero((codes == ord("\n")) & ~np.logical_xor.accumulate(codes == ord('"')))
    return int(outside[-1]) + 1 if len(outside) else end
