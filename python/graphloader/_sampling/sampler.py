"""What a loader, its seeds and a shard need of a sampler. They know none by name."""

import warnings
from collections.abc import Iterable
from dataclasses import Field, fields
from typing import Any, ClassVar

from .. import _core
from .._base.inputs import check_switches, require
from .._base.schema import Schema
from .._graph.graph import Graph
from .._graph.tables import Table, Tables
from .batch import Batch

#: For each node or edge type, its table of one name, if it has one.
Column = list[Table | None]

ON_A_SHARD = "on a Shard, which has in-edges of its own nodes only"


class Sampler:
    """A frozen dataclass of options. A subclass gives `_build`, and overrides what applies."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    #: The options whose value, unless None, is the name of a node table or of an edge table.
    _NODE_TABLES: ClassVar[tuple[str, ...]] = ()
    _EDGE_TABLES: ClassVar[tuple[str, ...]] = ()
    #: Those of them whose tables hold times.
    _TIMES: ClassVar[tuple[str, ...]] = ()
    #: Whether the loader calls its `sample`, in place of `_build`.
    _IN_PYTHON: ClassVar[bool] = False
    #: Whether the graph's edges are a stream of events, whose future must not shape negatives.
    _STREAM: ClassVar[bool] = False
    #: Whether a batch's edges are the graph's own.
    _HAS_EDGE_IDS: ClassVar[bool] = True

    def __post_init__(self) -> None:
        """A subclass checks its other options after this."""
        check_switches(**{f.name: getattr(self, f.name) for f in fields(self) if f.type is bool})

    def _build(self, graph: Graph, columns: dict[str, Column]) -> _core.Sampler:
        """The native sampler. It is kept until one of the tables in `columns` changes."""
        raise NotImplementedError

    @property
    def _gives_blocks(self) -> bool:
        """Whether each hop expands every node again, so that the hops are blocks."""
        return False

    @property
    def _gives_layers(self) -> bool:
        """Whether a batch's edges are those of its hops, and no others."""
        return False

    @property
    def _follows_out_edges(self) -> bool:
        """Whether the edges of its hops lead away from the seeds."""
        return False

    def _lay_out(
        self, schema: Schema, nodes: list[_core.NodeSet], edges: list[_core.EdgeSet], batch: Batch
    ) -> bool:
        """May give its own form to a batch that has its ids and tables. Returns whether it did,
        and so stands in for the loader's edges, blocks, roots and walks.
        """
        return False

    def _check_seeds(self, schema: Schema, node_types: Iterable[int]) -> None:
        """May warn of, or refuse, seeds of these types."""

    def _check_link_ends(self, schema: Schema, node_types: Iterable[int]) -> None:
        """The same for the ends of links."""

    def _check_exclusion(self) -> None:
        """Raises if it cannot keep the edges that `Links` exclude out of a batch."""

    def _edge_features(self, names: Any) -> Any:
        """The edge tables that a loader gathers, if it is given these `names`."""
        return names

    def _check_shard(self) -> None:
        """Raises unless it needs no more than each node's in-edges."""
        raise TypeError(f"sampler is a {type(self).__name__}; use a NeighborSampler {ON_A_SHARD}")

    def _settings(self) -> dict[str, Any]:
        """What its picks depend on, by option. See `_building/settings.py`."""
        return self._changed()

    def _node_table_names(self) -> dict[str, str]:
        """The node tables that it reads, by option."""
        names = {option: getattr(self, option) for option in self._NODE_TABLES}
        return {option: name for option, name in names.items() if name is not None}

    def _columns(self, graph: Graph) -> dict[str, Column]:
        """The tables that it reads, by option."""
        sides = (self._NODE_TABLES, graph._node_tables), (self._EDGE_TABLES, graph._edge_tables)
        return {
            option: column_of(option, getattr(self, option), tables)
            for options, tables in sides
            for option in options
        }

    def _time_tables(self, graph: Graph) -> dict[str, Table]:
        """By the label that a message gives each."""
        columns, found = self._columns(graph), {}
        for option in self._TIMES:
            side = graph._node_tables if option in self._NODE_TABLES else graph._edge_tables
            for tables, table in zip(side, columns[option], strict=True):
                if table:
                    found[tables._describe(getattr(self, option))] = table
        return found

    def _changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((f, getattr(self, f.name)) for f in fields(self))
        return {
            f.name: value
            for f, value in values
            if (value is not None if f.default is None else value != f.default)
        }

    def __repr__(self) -> str:
        parts = ", ".join(f"{name}={value!r}" for name, value in self._changed().items())
        return f"{type(self).__name__}({parts})"


def require_sampler(sampler: Any) -> None:
    require("sampler", sampler, *Sampler.__subclasses__())
    if hasattr(sampler, "sample") and not sampler._IN_PYTHON:
        warnings.warn(
            f"sampler is a {type(sampler).__name__}, which samples natively, so its sample() "
            "will never be called; derive it from gl.PythonSampler, or rename that method",
            stacklevel=3,
        )


def column_of(argument: str, name: str | None, tables: list[Tables]) -> Column:
    if name is None:
        return [None] * len(tables)
    require(argument, name, str)
    if not any(name in some for some in tables):
        known = sorted({key for some in tables for key in some})
        raise ValueError(f"{argument} is {name!r}, but the graph's tables there are {known}")
    column = [some._tables.get(name) for some in tables]
    if any(table and table.offsets for table in column):
        raise ValueError(f"{argument} is {name!r}, which is ragged; name a table of equal rows")
    return column
