"""The one place that decides whether anything made from a graph's tables is stale.

A table's `version` changes with each write that we are told of. The user may also write through a
view, unseen, so a snapshot that is taken *anew* gives each exposed table a new version. That
happens when a loader is made and when an epoch is started or set. `loader[i]` and `sample` go by
the versions as they stand, and so read no rows.

An index, a shard's times and its caches are each a `Kept` value, made again when the versions of
its tables differ. The core's copies, pinnings and caches follow `Feature::version`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from .. import _core
from .._graph.graph import Graph
from .._graph.tables import Table, crc_of, in_parts
from .._sampling.sampler import Sampler
from .features import Gathered, Wanted

T = TypeVar("T")


class Kept(Generic[T]):
    """A value that was made from tables, with their versions and perhaps their checksums."""

    #: Replaced whole, so that threads and interrupts never see half of it.
    entry: tuple[Any, Any, T] | None = None


class Snapshot:
    """The tables that a loader reads, as they are at one moment. It must outlive that reading."""

    def __init__(self, wanted: Sequence[Wanted], *, anew: bool) -> None:
        self._wanted, self._anew = wanted, anew
        self._versions: dict[Table, int] = {}
        self._sampler: _core.Sampler | None = None
        self._writes = [(some.table, some.table.writes) for some in wanted]
        self.features = [
            # The version comes first, as the rows of a strided table are a copy that follows it.
            Gathered(*some, self._version(some.table), some.table.rows(some.label))
            for some in wanted
        ]

    def _version(self, table: Table) -> int:
        if table not in self._versions:
            if self._anew and table.exposed:
                table.renew()
            self._versions[table] = table.version
        return self._versions[table]

    def current(
        self,
        kept: Kept[T],
        tables: Iterable[Table | None],
        make: Callable[[], T],
        *,
        given: Any = None,
        by_content: bool = False,
        on_any_rank: Callable[[bool], bool] = bool,
    ) -> T:
        """The kept value, made again if `tables`, or whatever else it is `given`, have changed.

        `by_content` is for a value that costs more than a checksum of its tables. With
        `on_any_rank`, all ranks make it again if one must.
        """
        tables, entry = list(tables), kept.entry
        stamp = [table and self._version(table) for table in tables], given
        if not on_any_rank(entry is None or entry[0] != stamp) and entry:
            return entry[2]
        contents = ([table and _content(table) for table in tables], given) if by_content else None
        if entry and by_content and entry[1] == contents:
            value = entry[2]
        else:
            entry = kept.entry = None  # Both need not fit, and `make` may fail half-way.
            value = make()
        kept.entry = stamp, contents, value
        return value

    def sampler(self, sampler: Sampler, graph: Graph) -> _core.Sampler:
        """The native sampler, whose indexes all loaders of this graph and sampler share."""
        if self._sampler is None:
            columns = sampler._columns(graph)
            self._sampler = self.current(
                graph._bound_samplers.setdefault(sampler, Kept()),
                [table for column in columns.values() for table in column],
                lambda: sampler._build(graph, columns),
                by_content=True,
            )
        return self._sampler

    def was_written(self) -> bool:
        """Whether `scatter_rows` has since written to a table that is gathered."""
        return any(table.writes != writes for table, writes in self._writes)

    def retaken(self) -> "Snapshot":
        """The same tables as they are now, for an epoch that goes on."""
        return Snapshot(self._wanted, anew=False) if self.was_written() else self

    def require_unmoved(self, stop_reading: Callable[[], Any]) -> None:
        for feature in self.features:
            if feature.rows.moved():
                stop_reading()
                raise RuntimeError(
                    f"the memory of the borrowed table {feature.label} moved during an epoch; "
                    "move it between epochs, or give the graph a copy of it"
                )


def _content(table: Table) -> Any:
    if not table.exposed:
        return table.version
    view = table.peek()
    return id(table), view.dtype, view.shape, crc_of(in_parts(view))
