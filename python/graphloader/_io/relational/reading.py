"""`gl.read_tables`. It imports pyarrow only when called."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..._base.inputs import require
from ..._graph.graph import Graph
from .table import Table


def read_tables(
    tables: Mapping[str, Table] | str | os.PathLike[str],
    *,
    time: Mapping[str, Any] | None = None,
    drop_dangling: bool = False,
    store: str | os.PathLike[str] | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> Graph:
    """Reads a relational database. Each table is a node type, and its row i is node i.

    A reference from `results.driverId` to `drivers` gives the edge types
    `("results", "f2p_driverId", "drivers")` and `("drivers", "rev_f2p_driverId", "results")`.
    `graph.node_ids` holds the keys, and `graph.ndata[table]["_time"]` the times.

    Args:
        tables: A `Table` by name; or the path of a SQLite database, whose declared keys and
            references are read; or that of a schema file.
        time: By table, what `Table` takes as `time`.
        drop_dangling: Leave out the references that name no row, with a warning that counts them.
            By default they are an error.
        store: Convert into this folder without holding the columns in memory, and return the
            opened store.
        progress: Called with the name of a stage and the share of it that is done.
    """
    from ..files import build
    from .draft import read_draft

    require("drop_dangling", drop_dangling, bool)
    if progress is not None and not callable(progress):
        raise TypeError(f"progress is {progress!r}; give a function of a stage and a share")
    return build.build(partial(read_draft, tables, time, drop_dangling), store, progress)
