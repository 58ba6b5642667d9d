"""A SQLite database as tables, with the keys and references that it declares.

SQLite lets a column hold values of any type, so each column's type is found from all of its cells.
"""

from __future__ import annotations

import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import compress, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .table import Table

if TYPE_CHECKING:
    from ..files.sources import Source
    from ..files.work import Work

_BATCH_ROWS = 1 << 16
_SHADOWS = "content data idx docsize config segments segdir stat node parent rowid"
_BLOB, _TEXT, _REAL, _INTEGER = 4, 3, 2, 1
_RANK = (
    f"max(CASE typeof({{0}}) WHEN 'blob' THEN {_BLOB} WHEN 'text' THEN {_TEXT} * ({{0}} <> '') "
    f"WHEN 'real' THEN {_REAL} WHEN 'integer' THEN {_INTEGER} ELSE 0 END)"
)


class _Declared(NamedTuple):
    columns: list[str]
    primary: list[str]
    #: For each foreign key: the table that it refers to, its own columns, and those there.
    foreign: list[tuple[str, list[str], list[str | None]]]


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise ValueError(f"{path} cannot be read: {error}") from None


def read_schema(path: Path, work: Work) -> dict[str, Table]:
    """The database stays open, in one transaction, until `work` ends."""
    with _naming(path):
        uri = f"{path.resolve().as_uri()}?mode=ro"
        database = work.enter_context(closing(sqlite3.connect(uri, uri=True)))
        database.execute("BEGIN")
        declared = {name: _declaration(database, name) for name in _table_names(database)}
        if not declared:
            raise ValueError(f"{path} holds no tables")
        keys = {name: some.primary[0] for name, some in declared.items() if len(some.primary) == 1}
        refs = {name: _references(path, name, declared, keys) for name in declared}
        return {
            name: Table(
                _source(path, database, name, some.columns, [keys.get(name), *refs[name]]),
                key=keys.get(name),
                refs=refs[name],
            )
            for name, some in declared.items()
        }


def _table_names(database: sqlite3.Connection) -> list[str]:
    """Leaves out SQLite's own tables, and virtual ones with the tables that hold their indexes."""
    query = "SELECT name, rootpage FROM sqlite_master WHERE type = 'table'"
    tables = database.execute(query).fetchall()
    hidden = {f"{name}_{part}" for name, page in tables if not page for part in _SHADOWS.split()}
    return [n for n, page in tables if page and n not in hidden and not n.startswith("sqlite_")]


def _declaration(database: sqlite3.Connection, name: str) -> _Declared:
    columns = database.execute("SELECT name, pk FROM pragma_table_xinfo(?)", [name]).fetchall()
    query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq'
    groups = (list(rows) for _, rows in groupby(database.execute(query, [name]), lambda r: r[0]))
    return _Declared(
        [column for column, _ in columns],
        [column for column, place in columns if place],
        [(rows[0][1], [r[2] for r in rows], [r[3] for r in rows]) for rows in groups],
    )


def _spelled(name: str | None, known: Any) -> str | None:
    """A name as it was declared, since SQL ignores case."""
    return next((each for each in known if name and each.lower() == name.lower()), None)


def _references(
    path: Path, name: str, declared: dict[str, _Declared], keys: dict[str, str]
) -> dict[str, str]:
    """A table without a key of one column gets, in `keys`, the first one that is referred to."""
    refs: dict[str, str] = {}
    for written, own, theirs in declared[name].foreign:
        target = _spelled(written, declared)
        if target and len(own) == 1 and own[0] not in refs:
            columns = declared[target].columns
            column = _spelled(theirs[0], columns) if theirs[0] else keys.get(target)
            if column and keys.setdefault(target, column) == column:
                refs[own[0]] = target
                continue
        warnings.warn(
            f"{path}, table {name!r}: the reference from {own} to {written!r} gives no edges, as "
            "it does not lead from one column to the key of one table",
            stacklevel=7,
        )
    return refs


def _source(
    path: Path, database: sqlite3.Connection, name: str, columns: list[str], ids: list[str | None]
) -> Source:
    import pyarrow as pa

    from .streams import from_batches

    label, table = f"{path}, table {name!r}", _quoted(name)
    ranks = ", ".join(_RANK.format(_quoted(column)) for column in columns)
    count, *kinds = database.execute(f"SELECT count(*), {ranks} FROM {table}").fetchone()
    texts = [c for c, kind in zip(columns, kinds, strict=True) if kind == _TEXT and c not in ids]
    _warn_of_mixed(label, database, table, texts)
    chosen = {}
    for column, kind in zip(columns, kinds, strict=True):
        cell = _quoted(column)
        if kind == _BLOB and column in ids:
            chosen[column] = f"nullif(lower(hex({cell})), '')", pa.large_string()
        elif kind == _BLOB:
            warnings.warn(f"{label}, column {column!r} holds blobs, and is left out", stacklevel=7)
        elif kind == _TEXT:
            text = f"CAST({cell} AS TEXT)"
            chosen[column] = f"nullif({text}, '')", pa.large_string()
        else:  # The shell's .import makes an empty string of a missing number.
            number = f"nullif({cell}, '')"
            real = f"CAST({number} AS REAL)", pa.float64()
            chosen[column] = real if kind == _REAL else (number, pa.int64())

    def batches() -> Iterator[list[pa.Array]]:
        cells = ", ".join(cell for cell, _ in chosen.values())
        with _naming(path):
            cursor = database.execute(f"SELECT {cells} FROM {table} NOT INDEXED")
            while rows := cursor.fetchmany(_BATCH_ROWS):
                typed = zip(zip(*rows, strict=True), chosen.values(), strict=True)
                yield [pa.array(column, kind) for column, (_, kind) in typed]

    return from_batches(label, list(chosen), batches(), count)


def _warn_of_mixed(label: str, database: sqlite3.Connection, table: str, texts: list[str]) -> None:
    """One word among numbers, such as NA, makes text of a whole column."""
    if not texts:
        return
    tests = ", ".join(f"max(typeof({_quoted(c)}) IN ('integer', 'real'))" for c in texts)
    for column in compress(texts, database.execute(f"SELECT {tests} FROM {table}").fetchone()):
        cell = _quoted(column)
        query = f"SELECT {cell} FROM {table} WHERE typeof({cell}) = 'text' AND {cell} <> ''"
        warnings.warn(
            f"{label}, column {column!r} has numbers but is read as text, because of values like "
            f"{database.execute(query).fetchone()[0]!r:.80}; make them NULL to read it as numbers",
            stacklevel=9,
        )
