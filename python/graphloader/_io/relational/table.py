"""`gl.Table`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def _names(argument: str, names: Iterable[str | int]) -> list[str | int]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"{argument}={names!r}: expected a list of column names")
    return list(names)


class Table:
    """One table for `read_tables`: where its rows are, and what its columns mean.

    Args:
        source: Anything that `read_edges` takes, or an Arrow stream, such as a Polars frame, a
            DuckDB query or an ADBC result.
        key: The column by which others refer to a row. A link table needs none.
        refs: For each column that refers to rows, the name of their table.
        time: The column that says when a row came to be known. Or a pair: a column of `refs`, and
            a column of the table that it refers to. Without one, the rows exist at all times.
        columns: The columns that become `graph.ndata`. By default all the others.
        categories: Columns to read as categories whatever they look like, such as numeric codes.
        **text: As for `read_edges`, but by default a text file has a header and no comments.
    """

    def __init__(
        self,
        source: Any,
        *,
        key: str | int | None = None,
        refs: Mapping[str, str] | None = None,
        time: str | int | tuple[str, str] | None = None,
        columns: Sequence[str | int] | None = None,
        categories: Sequence[str | int] = (),
        **text: Any,
    ) -> None:
        if isinstance(key, list | tuple):
            raise TypeError(
                f"key={key!r}: expected one column; leave it out if no table refers to this one"
            )
        refs = {} if refs is None else refs
        if not isinstance(refs, Mapping) or not all(isinstance(n, str) for n in refs.values()):
            raise TypeError(f"refs={refs!r}: expected a dict from column to the name of a table")
        self._source, self._key, self._refs, self._text = source, key, dict(refs), text
        self._columns = None if columns is None else _names("columns", columns)
        self._categories = _names("categories", categories)
        self._set_time(time)

    def _set_time(self, time: Any) -> None:
        if isinstance(time, list | tuple):
            time = tuple(time)
            if len(time) != 2 or not isinstance(time[0], str | int) or time[0] not in self._refs:
                raise ValueError(
                    f"time={time!r}: expected a column, or a pair of one of the references "
                    f"{list(self._refs)} and a column of the table that it refers to"
                )
        self._time = time

    def __repr__(self) -> str:
        return f"Table(key={self._key!r}, refs={self._refs}, time={self._time!r})"
