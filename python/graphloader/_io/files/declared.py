"""What the first lines of Matrix Market and KONECT files say of their graph."""

from __future__ import annotations

from dataclasses import dataclass, replace

from . import signatures
from .lines import SPACES, Block
from .options import TextOptions

_VALUE_NAMES = {"pattern": (), "complex": ("real", "imag")}
_NEGATED = {
    "general": (),
    "symmetric": (),
    "skew-symmetric": ("weight", "real", "imag"),
    "hermitian": ("imag",),
}


@dataclass(frozen=True)
class Declared:
    symmetric: bool = False
    bipartite: bool = False
    shape: tuple[int, int] | None = None  # Rows and columns of a matrix.
    first_id: int = 0  # The id of a matrix's first row and column.
    num_rows: int | None = None
    names: tuple[str | None, ...] = ()
    negated: tuple[str, ...] = ()  # Columns whose sign changes on a reverse edge.
    has_ends_first: bool = False  # The first two columns are the ends, whatever the others hold.


def read_declaration(block: Block, options: TextOptions) -> tuple[Declared, TextOptions]:
    """Returns the declaration, and the options with which to read the rows below it."""
    name = signatures.identify(block)
    if name == "Matrix Market":
        return _matrix_market(block, options)
    if name == "KONECT":
        kind = block.data.partition(b"%")[2].lstrip()[:3].lower()
        names = (None, None, "weight", "time")
        return Declared(kind == b"sym", kind == b"bip", names=names), options
    return Declared(), options


def _matrix_market(block: Block, options: TextOptions) -> tuple[Declared, TextOptions]:
    banner = next(block.rows(SPACES, "%"))
    words = [word.lower() for word in banner.cells[1:]]
    if len(words) != 4 or words[:2] != ["matrix", "coordinate"] or words[3] not in _NEGATED:
        raise block.error(
            banner.line,
            f"{' '.join(words)!r} is not a sparse matrix; expected 'matrix coordinate', a field "
            f"and one of {list(_NEGATED)}",
        )
    size = next((row for row in block.rows(SPACES, "%#") if not row.is_comment), banner)
    if len(size.cells) != 3 or not all(cell.isdecimal() for cell in size.cells):
        raise block.error(size.line, "expected a line with the counts of rows, columns and entries")
    rows, columns, entries = map(int, size.cells)
    if words[3] != "general" and rows != columns:
        raise block.error(size.line, f"a {words[3]} matrix cannot be {rows} by {columns}")
    declared = Declared(
        symmetric=words[3] != "general",
        bipartite=rows != columns,
        shape=(rows, columns),
        first_id=1,
        num_rows=entries,
        names=(None, None, *_VALUE_NAMES.get(words[2], ("weight",))),
        negated=_NEGATED[words[3]],
    )
    return declared, replace(options, delimiter=SPACES, header=False, skip_rows=size.line)
