"""Checks the batch that a `PythonSampler` returns, and gives it the form of a native one."""

import copy
from itertools import pairwise
from typing import Any, NamedTuple

import torch

from .._base.inputs import as_ids, as_int, as_tensor, is_integer, require, require_below
from .._base.schema import Types
from .._graph.graph import Graph
from .._sampling.batch import Batch
from .._sampling.layers import Block

#: What the batch of the seeds alone says of its edges and hops, rather than of the seeds.
_STRUCTURE = {"edge_index", "num_sampled_nodes", "num_sampled_edges", "layers"}


class _Edges(NamedTuple):
    """For every edge type."""

    indexes: list[torch.Tensor]
    ids: list[torch.Tensor] | None

    def put(self, into: Batch | Block, name: str, types: Types) -> None:
        into.edge_index = types.join(self.indexes)
        into.e_id = None if self.ids is None else types.join(self.ids)
        into.edata = _tables(name + "edata", into.edata, types, [i.size(1) for i in self.indexes])


def _every_type(name: str, value: Any, types: Types, missing: Any) -> list[Any]:
    given = types.split(name, value)
    return [given.get(number, missing) for number in range(len(types))]


def _ids(name: str, value: Any, count: int) -> torch.Tensor:
    ids = as_ids(name, value).long()
    require_below(name, ids, count)
    return ids


def _index(name: str, value: Any, num_src: int, num_dst: int) -> torch.Tensor:
    index = as_tensor(name, value)
    if index.dim() != 2 or len(index) != 2 or (index.numel() and not is_integer(index)):
        raise ValueError(f"{name} is {index.dtype}{list(index.shape)}; give two rows of integers")
    index = index.to("cpu", torch.int64)
    require_below(f"{name}[0]", index[0], num_src)
    require_below(f"{name}[1]", index[1], num_dst)
    return index


def _edges(
    graph: Graph, name: str, given: Batch | Block, num_src: list[int], num_dst: list[int]
) -> _Edges:
    types, label = graph._schema.edges, f"{name}edge_index"
    if given.edge_index is None:
        raise ValueError(f"{label} is missing; give it, as [[], []] if there is no edge")
    by_type = _every_type(label, given.edge_index, types, [[], []])
    indexes = [
        _index(label, index, num_src[src], num_dst[dst])
        for index, (src, dst) in zip(by_type, graph._schema.ends, strict=True)
    ]
    if given.e_id is None and any(index.numel() for index in indexes):
        return _Edges(indexes, None)
    label = f"{name}e_id"
    by_type = _every_type(label, {} if given.e_id is None else given.e_id, types, ())
    e_id = [_ids(label, ids, graph._native.num_edges(n)) for n, ids in enumerate(by_type)]
    for ids, index in zip(e_id, indexes, strict=True):
        if len(ids) != index.size(1):
            raise ValueError(
                f"{label} has {len(ids)} entries; give one for each of the {index.size(1)} edges"
            )
    return _Edges(indexes, e_id)


def _tables(name: str, value: Any, types: Types, counts: list[int]) -> Any:
    """New dicts of the sampler's own tables."""
    require(name, value, dict)
    by_type = _every_type(name, value, types, {}) if types.typed else [value]
    for tables, count in zip(by_type, counts, strict=True):
        for key, rows in tables.items():
            if len(rows) != count:
                raise ValueError(f"{name}[{key!r}] has {len(rows)} rows; give {count}")
    return types.join(list(map(dict, by_type)))


def _block(graph: Graph, name: str, given: Any, reached: list[int]) -> tuple[Block, _Edges]:
    """A checked copy of a block whose sources must be `reached`, and its edges."""
    require(name, given, Block)
    nodes = graph._schema.nodes

    def counts(side: str) -> list[int]:
        by_type = _every_type(f"{name}.{side}", getattr(given, side), nodes, 0)
        return [as_int(f"{name}.{side}", count, 0) for count in by_type]

    src, dst = counts("num_src"), counts("num_dst")
    if src != reached or any(d > s for s, d in zip(src, dst, strict=True)):
        raise ValueError(
            f"{name} leads from {nodes.join(src)} sources to {nodes.join(dst)} destinations, but "
            f"needs {nodes.join(reached)} sources and no more destinations; list the outermost "
            "block first, with all of n_id as its sources"
        )
    block, edges = copy.copy(given), _edges(graph, f"{name}.", given, src, dst)
    block.num_src, block.num_dst = nodes.join(src), nodes.join(dst)
    edges.put(block, f"{name}.", graph._schema.edges)
    return block, edges


def _join_blocks(graph: Graph, batch: Batch, num_nodes: list[int], num_seeds: list[int]) -> _Edges:
    """Checks them, and returns their edges as a native batch has them: from the seeds outward."""
    nodes, edges = graph._schema.nodes, graph._schema.edges
    require("blocks", batch.blocks, list, tuple)
    blocks, hops, sizes = [], [], [num_nodes]
    for at, given in enumerate(batch.blocks):
        block, hop = _block(graph, f"blocks[{at}]", given, sizes[-1])
        blocks.append(block)
        hops.append(hop)
        sizes.append(_every_type("num_dst", block.num_dst, nodes, 0))
    if sizes[-1] != num_seeds:
        raise ValueError(
            f"the blocks end at {nodes.join(sizes[-1])} nodes; end at the "
            f"{nodes.join(num_seeds)} of seeds.n_id"
        )
    indexes = list(zip(*(hop.indexes for hop in reversed(hops)), strict=True))
    ids: list[Any] = [hop.ids for hop in reversed(hops)]
    reached = zip(*reversed(sizes), strict=True)
    batch.blocks = blocks
    batch.num_sampled_edges = edges.join([[i.size(1) for i in some] for some in indexes])
    batch.num_sampled_nodes = nodes.join([[b - a for a, b in pairwise((0, *r))] for r in reached])
    e_id = None if None in ids else [torch.cat(some) for some in zip(*ids, strict=True)]
    return _Edges([torch.cat(some, 1) for some in indexes], e_id)


def completed(graph: Graph, result: Any, seeds: Batch) -> Batch:
    """A checked copy of `result`, with every type, and with the fields of its seeds."""
    require("the result", result, Batch)
    nodes = graph._schema.nodes
    given = _every_type("n_id", {} if result.n_id is None else result.n_id, nodes, ())
    n_id = [_ids("n_id", ids, count) for ids, count in zip(given, graph._counts(), strict=True)]
    first = _every_type("seeds", seeds.n_id, nodes, ())
    if not all(torch.equal(ids[: len(own)], own) for ids, own in zip(n_id, first, strict=True)):
        raise ValueError("n_id does not start with seeds.n_id; extend that with gl.relabel")
    batch: Batch = copy.copy(result)
    counts = list(map(len, n_id))
    batch.n_id, batch.ndata = nodes.join(n_id), _tables("ndata", result.ndata, nodes, counts)
    if result.blocks:
        edges = _join_blocks(graph, batch, counts, list(map(len, first)))
    else:
        edges = _edges(graph, "", result, counts, counts)
    edges.put(batch, "", graph._schema.edges)
    for derived in ("layers", "_csc"):
        vars(batch).pop(derived, None)
    for name, value in vars(seeds).items():
        if name not in _STRUCTURE and name[0] != "_":
            vars(batch).setdefault(name, value)
    batch.batch_size, batch.input_id = seeds.batch_size, seeds.input_id
    return batch
