"""`gl.open`."""

import os
from pathlib import Path

from .._base.inputs import check_switches
from .._distributed import layout
from .._distributed.shard import open_shard
from .._graph.graph import Graph
from .._graph.opening import open_store


def open_graph(
    folder: str | os.PathLike[str], *, verify: bool = False, cache_bytes: int | None = None
) -> Graph:
    """Opens a folder that `Graph.save` or `graphloader convert` wrote, without reading its arrays.

    In a folder that `partition` wrote, it opens the `Shard` of this rank of `torch.distributed`.
    Writes to the graph's tables stay in this process, and never reach the files.

    Args:
        folder: The store, or the partition.
        verify: Read every file once and compare it with its checksum.
        cache_bytes: Treat the store as larger than memory: batches ask the disk for their rows
            ahead, and this many bytes hold the hottest rows. By default that happens when the store
            exceeds the available memory, with a quarter of that for the cache.
    """
    check_switches(verify=verify)
    path = Path(folder).expanduser()
    if layout.shards_in(path):
        return open_shard(path, verify=verify, cache_bytes=cache_bytes)
    graph = open_store(path, verify=verify, cache_bytes=cache_bytes)
    if layout.ABOUT in graph.node_types and "ranks" in graph.ndata[layout.ABOUT]:
        raise ValueError(f"{folder} is one shard; open the folder that it is in, on every rank")
    return graph
