"""`gl.build_index`. It imports pyarrow only when called."""

import os

from .._graph.graph import Graph
from .._graph.opening import open_store


def build_index(
    store: str | os.PathLike[str],
    *,
    weight: str | None = None,
    node_time: str | None = None,
    edge_time: str | None = None,
    direction: str = "in",
) -> Graph:
    """Adds to a store what a sampler with these options would build in memory, and opens it anew.

    It works in bounded memory, and the store stays whole throughout. Batches do not change.

    Args:
        store: A folder that `Graph.save` or `graphloader convert` wrote.
        weight, node_time, edge_time: The names of tables, as the sampler has them.
        direction: "out" also stores the out-edges, which walks follow too.
    """
    from .files.indexes import add_indexes

    add_indexes(store, direction, node_time, edge_time, weight)
    return open_store(store)
