"""Finds a text table's delimiter, title and header from its first rows.

A line is passed over only on evidence that it is not data. Without evidence the answer is an
error that names the argument which settles the matter.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from . import names as known
from .lines import SPACES, Block, Row, UnevenRows
from .options import TextOptions

SAMPLE_ROWS = 1000
USUAL_SHARE = 0.8  # A column is of one kind if this share of its first cells is.

_SAMPLE_BYTES = 256 << 10
_DELIMITERS = ("\t", ";", ",", "|", "::", SPACES)
NUMBER_OR_DATE = re.compile(r"[-+]?\.?\d[-+\d.,:/ TZ]*([eE][-+]?\d+)?")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d*([eE][-+]?\d+)?)?")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    comment_marks: str
    first_line: int
    names: list[str | None]  # None where the file has no header.
    usual_width: int  # Cells in most rows, counting empty ones after the last column.
    text_ids: bool
    ids_may_be_comments: bool
    vector_from: int | None = None  # The column whose name stands for all from it on.

    def check_comment(self, block: Block, row: Row) -> None:
        if self.ids_may_be_comments and len(row.cells) == self.usual_width:
            block.refuse_tag(row.line, row.cells[0], self.comment_marks)


def find_layout(block: Block, options: TextOptions) -> Layout:
    block = block.from_line((options.skip_rows or 0) + 1)
    marks = options.comment_marks
    head = block.head(_SAMPLE_BYTES)
    if len(_sample(head, SPACES, marks, lenient=True)) < 10:
        head = block
    delimiter = options.delimiter or _find_delimiter(head, marks)
    rows = _sample(head, delimiter, marks)
    if not rows:
        hint = "; if its ids start with # or %, pass comment=''" if block.data.strip() else ""
        raise ValueError(f"{block.path} holds no rows{hint}")

    usual_width = _usual_width(rows)
    width = max(_filled(row) for row in rows if len(row.cells) == usual_width)
    header, vector_from = options.header, None
    count = _count_odd_titles(rows, width, delimiter) if options.skip_rows is None else 0
    if header is not False:
        if count and _names_a_vector(rows[count - 1], rows[count:], width, header):
            count -= 1
        elif options.skip_rows is None:
            count += _count_even_titles(block, rows[count:], delimiter, sure=bool(header))
        if _names_a_vector(rows[count], rows[count + 1 :], width, header):
            header, vector_from = True, _filled(rows[count]) - 1
    titles, (first, *body) = rows[:count], rows[count:]
    has_header = _is_header(first, body) if header is None else header
    if has_header is None:
        raise _header_doubt(block, first)
    text_ids = not _is_numeric(body if has_header else [first, *body], 0)
    if titles and not has_header:
        _check_title(block, titles[-1], [first, *body], width, text_ids)
    elif titles and header and _is_rather_the_header(titles[-1], first, body):
        raise _misfit(block, titles[-1], first, width)

    comments = _comments_above(head, first.line, delimiter, marks)
    names: list[str | None] = [None] * width
    if has_header:
        names, comments = list(first.cells[: max(width, _filled(first))]), []
        names += [""] * (width - len(names))
    elif comments and (commented := _commented_header(comments[-1], width, marks, body)):
        names, comments = list(commented), []
    doubt = text_ids and options.comment is None
    first_line = first.line + has_header
    layout = Layout(delimiter, marks, first_line, names, usual_width, text_ids, doubt, vector_from)
    for comment in comments:
        layout.check_comment(block, comment)
    return layout


def delimiter_below_header(block: Block, options: TextOptions) -> str | None:
    """The one delimiter with which the first row, taken for a header, fits the rows below it."""
    head, widths = block.head(_SAMPLE_BYTES), {}
    for delimiter in [options.delimiter] if options.delimiter else "\t;,|":
        rows = _sample(head, delimiter, options.comment_marks, lenient=True)
        if not rows:
            continue
        names = rows[0].cells
        fits = sum(len(row.cells) == len(names) for row in rows) >= USUAL_SHARE * len(rows)
        # A title has empty cells after it, and spaces or `::` may part what seems one name.
        is_one_word = delimiter == "," and re.fullmatch(r"[\w.-]+", names[0])
        if fits and names[-1] and (len(names) > 1 or is_one_word):
            widths[delimiter] = len(names)
    return next(iter(widths)) if len(widths) == 1 else None


def _header_doubt(block: Block, row: Row) -> ValueError:
    problem = (
        f"{row.cells[:6]!r:.200} may be column names or data; pass header=True or header=False"
    )
    if len(row.cells) == 1 and (mark := re.search(r"[!$&*+/:<=>@^~]+", row.cells[0])):
        problem += f", or if it is several cells, delimiter={mark[0]!r}"
    return block.error(row.line, problem)


def _names_a_vector(row: Row, body: Sequence[Row], width: int, header: bool | None) -> bool:
    """True for a header that is shorter than the rows, and ends in a name like `features`."""
    filled = _filled(row)
    if not (body and 2 < filled < width and known.VECTOR.fullmatch(row.cells[filled - 1])):
        return False
    is_named = bool(header) or _is_named_like_header(row, body)
    return is_named and _is_numeric(body[:1], width - 1)


def _is_rather_the_header(title: Row, first: Row, body: Sequence[Row]) -> bool:
    """The user says that there is a header, and the first row that fits may well be data."""
    if _filled(title) < 2 or title.line + 1 != first.line:
        return False
    is_header = _is_header(first, body)
    return _is_named_like_header(title, body) if is_header is None else not is_header


def _lacks_one(title: Row, first: Row, width: int) -> bool:
    return _filled(title) == width - 1 > 1 and title.line + 1 == first.line


def _check_title(block: Block, title: Row, rows: Sequence[Row], width: int, text_ids: bool) -> None:
    """Refuses a title that may be a bad row, or a header that does not fit."""
    if _lacks_one(title, rows[0], width) or text_ids or _is_named_like_header(title, rows[1:]):
        raise _misfit(block, title, rows[0], width, UnevenRows if text_ids else ValueError)


def _misfit(
    block: Block, title: Row, first: Row, width: int, kind: type[ValueError] = ValueError
) -> ValueError:
    hint = ". If it is a header and rows start with a name, as from R, add src=1, dst=2"
    return block.error(
        title.line,
        f"{_filled(title)} cells where other rows have {width}; mend the line, or pass "
        f"skip_rows={title.line}, header=False to start below it"
        f"{hint if _lacks_one(title, first, width) else ''}",
        kind,
    )


def _sample(block: Block, delimiter: str, marks: str, lenient: bool = False) -> list[Row]:
    rows: list[Row] = []
    try:
        rows.extend(
            islice((r for r in block.rows(delimiter, marks) if not r.is_comment), SAMPLE_ROWS)
        )
    except ValueError:
        # Quotes that are right for one delimiter can look unclosed with another.
        if not lenient:
            raise
    return rows


def _comments_above(block: Block, line: int, delimiter: str, marks: str) -> list[Row]:
    comments = []
    for row in block.rows(delimiter, marks):
        if row.line >= line:
            break
        if row.is_comment:
            comments.append(row)
    return comments


def _find_delimiter(block: Block, marks: str) -> str:
    """Prefers a delimiter that gives two numbers, then one that gives rows of equal width."""
    scores: dict[str, tuple[int, float]] = {}
    for delimiter in _DELIMITERS:
        rows = _sample(block, delimiter, marks, lenient=True)
        if rows and (width := _usual_width(rows)) > 1:
            even = sum(len(row.cells) == width for row in rows) / len(rows)
            if even >= 0.5 or delimiter != SPACES:
                scores[delimiter] = (sum(map(_starts_with_numbers, rows)), even)
    # Names and addresses hold `::` too, so it must do better than every other.
    colons = scores.pop("::", (0, 0.0))
    if colons >= (0, 0.5) and all(colons > other for other in scores.values()):
        return "::"
    usual = [d for d in scores if scores[d][0] or scores[d][1] >= 0.5] or list(scores)
    best = max(usual, key=lambda d: scores[d][0], default=",")
    rivals = [d for d in usual if d not in (SPACES, "\t") and scores[d] == (0, 1.0)]
    if best in rivals and len(rivals) > 1:
        raise ValueError(
            f"{block.path}: every row splits at {rivals[0]!r} and at {rivals[1]!r}; pass "
            f"delimiter={rivals[0]!r} or delimiter={rivals[1]!r}"
        )
    return best


def _starts_with_numbers(row: Row) -> bool:
    return len(row.cells) > 1 and all(_PLAIN_NUMBER.fullmatch(cell) for cell in row.cells[:2])


def _usual_width(rows: Sequence[Row]) -> int:
    surely_data = [row for row in rows if _starts_with_numbers(row)]
    split = [row for row in rows if len(row.cells) > 1]
    return Counter(len(row.cells) for row in surely_data or split or rows).most_common(1)[0][0]


def _filled(row: Row) -> int:
    return max(position for position, cell in enumerate(row.cells) if cell) + 1


def _is_numeric(rows: Sequence[Row], column: int) -> bool:
    cells = [row.cells[column] for row in rows if column < len(row.cells) and row.cells[column]]
    numbers = sum(bool(NUMBER_OR_DATE.fullmatch(cell)) for cell in cells)
    return bool(cells) and numbers >= USUAL_SHARE * len(cells)


def _may_be_title(row: Row, delimiter: str) -> bool:
    leading = row.cells[: 2 if delimiter == SPACES else 1]
    return not all(_PLAIN_NUMBER.fullmatch(cell) for cell in leading)


def _count_odd_titles(rows: Sequence[Row], width: int, delimiter: str) -> int:
    """Counts the leading rows of words that do not fit the table."""

    def fits(row: Row) -> bool:
        return min(2, width) <= _filled(row) <= width <= len(row.cells)

    count = 0
    while count < len(rows) - 1 and _may_be_title(rows[count], delimiter) and not fits(rows[count]):
        count += 1
    return count


def _count_even_titles(block: Block, rows: Sequence[Row], delimiter: str, sure: bool) -> int:
    """Counts titles that have as many cells as the table, which only a header below can show."""
    if _is_named_like_header(rows[0], rows[1:]):
        return 0
    for count in range(1, min(10, len(rows) - 1)):
        above, header, body = rows[:count], rows[count], rows[count + 1 :]
        if not _may_be_title(above[-1], delimiter) or header.cells == rows[0].cells:
            break
        numeric = [column for column in range(len(header.cells)) if _is_numeric(body, column)]
        is_apart = header.line > above[-1].line + 1
        if not _is_named_like_header(header, body):
            words = not any(_is_numeric([header], column) for column in numeric)
            if is_apart and words and numeric[:2] == [0, 1]:
                return count
        elif sure or is_apart or any(not _is_numeric(above, column) for column in numeric):
            return count
        else:
            raise block.error(
                header.line,
                f"{header.cells[:6]} may be column names below a title; pass "
                f"skip_rows={header.line - 1} if so, or else header=False",
            )
    return 0


def _is_column_name(cell: str) -> bool:
    return any(name.fullmatch(cell) for name in (known.SOURCE, known.TARGET, known.NODE))


def _is_named_like_header(row: Row, body: Sequence[Row]) -> bool:
    """True for `src,dst` or `id,label`, unless the ids below look the same, as `node1` does."""
    named = [cell for cell in row.cells if _is_column_name(cell)]
    named += [row.cells[at] for at in known.neo4j_ends(row.cells) or known.triple(row.cells)]
    if len(named) < 2 and not (_is_column_name(row.cells[0]) and row.cells[0][-2:].lower() == "id"):
        return False
    stems = {_stem(cell) for cell in named}
    others = (other for other in body if other.cells != row.cells)
    return not any(_stem(cell) in stems for other in others for cell in other.cells[:2])


def _stem(cell: str) -> str:
    return cell.rstrip("0123456789")


def _is_header_over_row_numbers(row: Row) -> bool:
    """pandas and R leave the first name empty, and pandas numbers columns that have no names."""
    first, *names = row.cells
    numbered = len(names) > 1 and names == [str(position) for position in range(len(names))]
    return not first and (numbered or not any(NUMBER_OR_DATE.fullmatch(name) for name in names))


def _is_header(first: Row, body: Sequence[Row]) -> bool | None:
    """None if nothing shows it."""
    if _is_named_like_header(first, body) or _is_header_over_row_numbers(first):
        return True
    body = [row for row in body if row.cells != first.cells]
    numbers = [bool(NUMBER_OR_DATE.fullmatch(cell)) for cell in first.cells]
    if all(numbers[:2]):
        return False
    ids_below = {cell for row in body for cell in row.cells[:2]}
    if any(first.cells[i] in ids_below and not numbers[i] for i in range(len(first.cells[:2]))):
        return False
    words_over_numbers = [
        column
        for column, cell in enumerate(first.cells)
        if cell and not numbers[column] and _is_numeric(body, column)
    ]
    if words_over_numbers[:2] == [0, 1] or (words_over_numbers and not any(numbers)):
        return True
    return False if any(numbers) and not words_over_numbers else None


def _commented_header(row: Row, width: int, marks: str, body: Sequence[Row]) -> list[str] | None:
    """The names in a comment such as SNAP's `# FromNodeId ToNodeId`."""
    first = row.cells[0].lstrip(marks).strip()
    cells = [first, *row.cells[1:]] if first else row.cells[1:]
    if len(cells) == width and _is_named_like_header(Row(row.line, cells), body):
        return cells
    return None
