"""Reads a `DGLGraph`, by its own methods, so that DGL need not be imported."""

from typing import Any

import torch


def is_dgls(value: Any, name: str) -> bool:
    """Whether `value` is an instance of DGL's class `name`."""
    kinds = type(value).__mro__
    return any(kind.__name__ == name and kind.__module__.startswith("dgl.") for kind in kinds)


def _edges_of(graph: Any, etype: Any) -> Any:
    """By edge id, from a format that the graph has already."""
    formats = graph.formats()["created"]
    if "coo" in formats or not formats:
        return graph.edges(order="eid", etype=etype)
    indptr, indices, ids = graph.adj_tensors(formats[0], etype=etype)
    ends = [torch.repeat_interleave(indptr.diff()), indices]
    if len(ids):
        ends = [torch.empty_like(end).index_put_((ids,), end) for end in ends]
    return (ends[0], ends[1]) if formats[0] == "csr" else (ends[1], ends[0])


def topology(graph: Any, *, turned: bool = False) -> tuple[Any, Any, Any]:
    """The arguments of `Graph.from_edges`. If `turned`, every edge and edge type is reversed."""
    if not is_dgls(graph, "DGLGraph") or graph.is_block:
        raise TypeError(f"graph is a {type(graph).__name__}; give a DGLGraph")
    step = -1 if turned else 1
    edges = {etype[::step]: _edges_of(graph, etype)[::step] for etype in graph.canonical_etypes}
    counts = {ntype: graph.num_nodes(ntype) for ntype in graph.ntypes}
    if len(edges) == len(counts) == 1:
        src, dst = edges.popitem()[1]
        return src, dst, graph.num_nodes()
    return edges, None, counts


def copy_features(theirs: Any, ours: Any) -> None:
    for tables, ntype in zip(ours._node_tables, theirs.ntypes, strict=True):
        tables.update(theirs.nodes[ntype].data)
    for tables, etype in zip(ours._edge_tables, theirs.canonical_etypes, strict=True):
        tables.update(theirs.edges[etype].data)
