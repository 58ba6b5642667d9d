"""Turns a batch into DGL's blocks, or into a subgraph."""

from collections.abc import Mapping
from typing import Any

import torch

from .._loader.dropin import core_gathers
from .._sampling.batch import Batch
from ._source import Source, Tables
from ._types import Kinds, listed


def prefetched(
    argument: str, names: Any, kinds: Kinds, tables: Tables, strict: bool
) -> list[list[str]]:
    """For each type, the tables that a prefetch argument names."""
    names = names or []
    by_type = isinstance(names, Mapping)
    parts = kinds.split(argument, names) if by_type else dict.fromkeys(range(len(kinds)), names)
    anywhere = {key for own in tables for key in own}
    for number, some in parts.items():
        if isinstance(some, str):
            raise TypeError(f"{argument} is {some!r}; give a list of names, such as [{some!r}]")
        known = set(tables[number]) if by_type else anywhere
        if strict and not known.issuperset(some):
            raise ValueError(f"{argument} names {list(some)}; use some of {sorted(known)}")
    return [[key for key in parts.get(n, ()) if key in own] for n, own in enumerate(tables)]


class Maker:
    """Holds the graph's tables as they are at the start of an epoch.

    `arguments` are the sampler's two that name the node and the edge tables to prefetch. Unless
    `strict`, they may name tables that the graph does not have yet.
    """

    def __init__(
        self,
        source: Source,
        sampler: Any,
        strict: bool,
        arguments: tuple[str, str] = ("prefetch_node_feats", "prefetch_edge_feats"),
    ) -> None:
        self.source, self._typed = source, source.typed
        self.node_tables, self.edge_tables = source.tables()
        nodes = source.types.nodes, self.node_tables, strict
        edges = source.types.edges, self.edge_tables, strict
        self._inputs = prefetched(arguments[0], getattr(sampler, arguments[0]), *nodes)
        self._labels = prefetched(
            "prefetch_labels", getattr(sampler, "prefetch_labels", []), *nodes
        )
        self._on_edges = prefetched(arguments[1], getattr(sampler, arguments[1]), *edges)
        self._prob = getattr(sampler, "prob", None)
        if self._prob is not None and not any(self._prob in own for own in self.edge_tables):
            known = sorted({key for own in self.edge_tables for key in own})
            raise ValueError(f"prob or mask is {self._prob!r}; use one of the edge tables {known}")

    def lend(self, device: torch.device) -> tuple[Any, Any]:
        """Lends the graph what the core reads. Returns the node and edge tables to gather."""
        source = self.source
        nodes, edges = (
            [
                {key: own[key] for key in some if core_gathers(own[key], device)}
                for some, own in zip(wanted, tables, strict=True)
            ]
            for wanted, tables in (
                (self._inputs, self.node_tables),
                (self._on_edges, self.edge_tables),
            )
        )
        names = (
            source.for_graph(source.types.nodes, dict(enumerate(map(list, nodes)))),
            source.for_graph(source.types.edges, dict(enumerate(map(list, edges)))),
        )
        for lent, own in zip(edges, self.edge_tables, strict=True):
            if self._prob in own:
                lent[self._prob] = own[self._prob]
        source.lend(nodes, edges)
        return names

    def ids(self, value: Any) -> list[torch.Tensor]:
        """A field of a batch by type, in the graph's id dtype."""
        dtype = self.source.idtype
        return [ids if ids.dtype == dtype else ids.to(dtype) for ids in listed(value, self._typed)]

    def blocks(self, batch: Batch, n_id: list[torch.Tensor], is_padding: bool) -> list[Any]:
        typed, rows_of = self._typed, self.source.rows
        blocks: list[Any] = []
        gathered, nodes = listed(batch.ndata, typed), list(enumerate(self.node_tables))
        inputs = n_id
        for hop in batch.blocks:
            first, last = not blocks, hop is batch.blocks[-1]
            outputs = [ids[:n] for ids, n in zip(n_id, listed(hop.num_dst, typed), strict=True)]
            src = [
                rows_of(inputs[n], own, self._inputs[n] if first else (), gathered[n])
                for n, own in nodes
            ]
            dst = [rows_of(outputs[n], own, self._labels[n] if last else ()) for n, own in nodes]
            per_type = self.ids(hop.e_id), self.edge_tables, self._on_edges
            edata = list(map(rows_of, *per_type, listed(hop.edata, typed)))
            edges: Any
            if self.source.takes_csc:
                edges = list(zip(self.ids(hop.indptr), self.ids(hop.indices), strict=True))
            else:
                edges = [index.unbind() for index in self.ids(hop.edge_index)]
            blocks.append(self.source.block(edges, src, dst, edata))
            blocks[-1].is_padding = is_padding
            inputs = outputs
        return blocks

    def subgraph(self, batch: Batch, is_padding: bool, excluded: Mapping[int, torch.Tensor]) -> Any:
        """The graph of an induced batch, without the edges `excluded` by type."""
        typed, source = self._typed, self.source
        nodes = self.ids(batch.n_id), self.node_tables, self._inputs, listed(batch.ndata, typed)
        per_type = self.ids(batch.edge_index), self.ids(batch.e_id), listed(batch.edata, typed)
        edges, edata = [], []
        for n, (index, ids, gathered) in enumerate(zip(*per_type, strict=True)):
            if n in excluded:
                kept = torch.isin(ids, excluded[n].to(ids), invert=True)
                index, ids = index[:, kept], ids[kept]
                gathered = {key: rows[kept] for key, rows in gathered.items()}
            edges.append((index[0], index[1]))
            edata.append(source.rows(ids, self.edge_tables[n], self._on_edges[n], gathered))
        graph = source.plain_graph(edges, list(map(source.rows, *nodes)), edata)
        graph.is_padding = is_padding
        return graph
