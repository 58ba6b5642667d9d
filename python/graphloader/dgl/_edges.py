"""Edges as seeds: their pairs, negatives and exclusions, and the graphs that report them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import torch

from .._base.inputs import as_pairs
from .._base.notices import say_runs_in_python
from .._loader.dropin import checked_ids
from .._sampling.batch import Batch
from .._sampling.links import Links
from ._blocks import Maker, prefetched
from ._mirrors import name_of, native_form
from ._negatives import GlobalUniform, PerSourceUniform
from ._samplers import EdgePredictionSampler
from ._source import Edges, Rows, Source
from ._types import listed, split_positions

Ids = dict[int, torch.Tensor]


class Chosen(NamedTuple):
    """The seeds of one batch. The last two are by edge type."""

    links: Links
    #: Among the loader's seeds of that type.
    positions: Ids
    excluded: Ids


def _reaches_all(edges: Edges, sources: torch.Tensor, num_src: int, num_dst: int) -> torch.Tensor:
    """Those of the source nodes that have an edge to every destination."""
    src, dst = edges
    suspect = torch.zeros(num_src, dtype=torch.bool).index_fill_(0, sources, True)
    suspect &= src.bincount(minlength=num_src) >= num_dst
    if not suspect.any():
        return sources[:0]
    own = suspect[src]
    distinct: torch.Tensor = (src[own] * num_dst + dst[own]).unique()
    return ((distinct // num_dst).bincount() == num_dst).nonzero().flatten()


class EdgeSeeds:
    """Where the negatives or the exclusions are chosen in Python, `by_hand` is set, and each batch
    is made from what is `chosen` for its positions. Otherwise the core deals `links`.
    """

    def __init__(
        self, source: Source, graph: Any, sampler: EdgePredictionSampler, ids: Ids, induces: bool
    ) -> None:
        """A sampler that `induces` needs each batch's exclusions once more, after its picks."""
        self._source, self._graph, self._sampler, self._ids = source, graph, sampler, ids
        self._kinds, self._counts = source.types.edges, source.counts(source.types.edges)
        self._nodes = source.counts(source.types.nodes)
        #: The settings by which the core draws negatives, or else the function that does.
        self._drawn: Any = None
        self._called: Any = None
        #: How many negatives `_per_source` draws for each seed, where that stands in for the core.
        self._per_seed: int | None = None
        self._read_negatives(sampler.negative_sampler)
        self._named = sampler.exclude is None or isinstance(sampler.exclude, str)
        if callable(sampler.exclude):
            say_runs_in_python(f"exclude={name_of(sampler.exclude)}")
        wanted_later = induces and sampler.exclude is not None
        in_python = self._called is not None or self._per_seed is not None
        self.by_hand = in_python or not self._named or wanted_later
        self._strict, self._pairs = self._drawn is None or self._drawn._strict, {}
        for n, own in ids.items():
            edges = source.edges(n)
            self._pairs[n] = torch.stack([end[own] for end in edges])
            if self._strict and self._drawn and len(own):
                self._strict = self._has_negatives(n, edges)
        self._reverses = self._read_reverses()

    def _read_negatives(self, given: Any) -> None:
        if given is None:
            return
        if not callable(given):
            raise TypeError(f"negative_sampler is {given!r}; give Uniform(k), or a function")
        form = native_form(given, self._graph, PerSourceUniform, GlobalUniform)
        if isinstance(form, str):
            self._called = given
            say_runs_in_python(f"negative_sampler={form}")
        elif isinstance(form, PerSourceUniform) and self._source.turned:
            # The core would keep each turned link's source, which is the user's destination.
            self._per_seed = form.k
            say_runs_in_python("Uniform with edge_dir='out'")
        else:
            self._drawn = form

    def _per_source(self, k: int, pairs: Ids, key: int) -> dict[Any, Edges]:
        drawn, random = {}, torch.Generator().manual_seed(key)
        for n, some in pairs.items():
            src, count = some[0].repeat_interleave(k), self._nodes[self._source.types.ends[n][1]]
            drawn[self._kinds.names[n]] = (
                src,
                torch.empty_like(src).random_(count, generator=random),
            )
        return drawn

    @cached_property
    def _all_edges(self) -> dict[int, Edges]:
        return {n: self._source.edges(n) for n in self._ids}

    def _has_negatives(self, number: int, edges: Edges) -> bool:
        """Whether each seed of this type has a negative that is no edge of the graph."""
        num_src, num_dst = (self._nodes[end] for end in self._source.types.ends[number])
        if isinstance(self._drawn, PerSourceUniform):
            return not len(_reaches_all(edges, self._pairs[number][0], num_src, num_dst))
        if self._counts[number] < num_src * num_dst:
            return True
        return len(_reaches_all(edges, torch.arange(num_src), num_src, num_dst)) < num_src

    def _read_reverses(self) -> dict[int, tuple[int, torch.Tensor | None]]:
        """For each type, the type of its reverse edges and their ids, unless those are the same."""
        sampler, kinds = self._sampler, self._kinds
        if self._named and sampler.exclude == "reverse_types":
            others = kinds.split("reverse_etypes", sampler.reverse_etypes)
            numbers = {n: kinds.number("reverse_etypes", name) for n, name in others.items()}
            if any(self._counts[n] != self._counts[other] for n, other in numbers.items()):
                raise ValueError(
                    "reverse_etypes pairs types of different sizes; pair edge i with i"
                )
            return {n: (other, None) for n, other in numbers.items()}
        if not (self._named and sampler.exclude == "reverse_id"):
            return {}
        given = kinds.split("reverse_eids", sampler.reverse_eids)
        for n, ids in self._ids.items():
            if len(ids) and len(given.get(n, ())) <= int(ids.max()):
                raise ValueError(f"reverse_eids has no entry for edge {int(ids.max())}; give one")
        return {n: (n, checked_ids("reverse_eids", v, self._counts[n])) for n, v in given.items()}

    def _excluded_with(self, number: int, ids: torch.Tensor) -> Ids:
        """By edge type, rows with an edge id for each of the seeds `ids`."""
        rows = {number: [ids]}
        if number in self._reverses:
            other, table = self._reverses[number]
            rows.setdefault(other, []).append(ids if table is None else table[ids])
        return {other: torch.stack(some) for other, some in rows.items()}

    def _links(self, pairs: Ids, excluded: Mapping[int, Ids]) -> Links:
        def named(parts: Mapping[int, Any]) -> Any:
            return self._source.for_graph(self._kinds, parts)

        return Links(
            named({n: self._oriented(some) for n, some in pairs.items()}),
            negatives=self._drawn.k if self._drawn else 0,
            triplets=isinstance(self._drawn, PerSourceUniform),
            strict=self._strict,
            exclude=named({n: named(rows) for n, rows in excluded.items()}) if excluded else None,
        )

    def _oriented(self, pairs: torch.Tensor) -> torch.Tensor:
        """The user's pairs as the core's graph has them, or the other way."""
        return pairs.flip(0) if self._source.turned else pairs

    def links(self) -> Links:
        if self.by_hand:
            return self._links({n: pairs[:, :0] for n, pairs in self._pairs.items()}, {})
        seeds = self._ids if self._sampler.exclude else {}
        return self._links(self._pairs, {n: self._excluded_with(n, v) for n, v in seeds.items()})

    def chosen(self, positions: torch.Tensor, key: int) -> Chosen:
        own = split_positions(positions, self._ids)
        ids_now = {n: self._ids[n][at] for n, at in own.items() if len(at)}
        pairs = {n: self._pairs[n][:, own[n]] for n in ids_now}
        source, names = self._source, self._kinds.names
        shown: Any = {names[n]: v.to(source.device, source.idtype) for n, v in ids_now.items()}
        shown = shown if len(names) > 1 else shown[names[0]]
        if self._called is not None:
            self._append_negatives(pairs, self._called(self._graph, shown))
        elif self._per_seed is not None:
            self._append_negatives(pairs, self._per_source(self._per_seed, pairs, key))
        # Exclusions come in rows with an entry for each link, so they all ride with one type.
        carrier = next(iter(ids_now))
        width, rows = pairs[carrier].size(1), {}
        excluded = self._all_excluded(ids_now, shown)
        for n, ids in excluded.items():
            if len(ids):
                rows[n] = torch.cat([ids, ids[:1].expand(-len(ids) % width)]).view(-1, width)
        return Chosen(self._links(pairs, {carrier: rows} if rows else {}), own, excluded)

    def _append_negatives(self, pairs: Ids, drawn: Any) -> None:
        counts = self._nodes
        for n, pair in self._kinds.split("negative_sampler", drawn).items():
            ends = zip(as_pairs("negative_sampler", pair), self._source.types.ends[n], strict=True)
            src, dst = (checked_ids("negative_sampler", ids, counts[end]) for ids, end in ends)
            if len(src) != len(dst):
                raise ValueError("negative_sampler gave ends of two lengths; give (src, dst)")
            extra = torch.stack([src, dst])
            pairs[n] = torch.cat([pairs[n], extra], 1) if n in pairs else extra

    def _all_excluded(self, ids: Ids, shown: Any) -> Ids:
        exclude = self._sampler.exclude
        if self._named:
            parts: dict[int, list[torch.Tensor]] = {}
            for n, some in ids.items() if exclude else ():
                for other, rows in self._excluded_with(n, some).items():
                    parts.setdefault(other, []).append(rows.flatten())
            return {n: torch.cat(rows) for n, rows in parts.items()}
        chosen = exclude(shown) if callable(exclude) else exclude
        by_type = {} if chosen is None else self._kinds.split("exclude", chosen)
        return {n: checked_ids("exclude", some, self._counts[n]) for n, some in by_type.items()}

    def _by_number(self, value: Any) -> Ids:
        return self._source.block_types.edges.split("edge type", value)

    def labels(self, maker: Maker, strict: bool) -> list[list[str]]:
        names = self._sampler.prefetch_labels
        return prefetched("prefetch_labels", names, self._kinds, maker.edge_tables, strict)

    def graphs(
        self,
        maker: Maker,
        labels: list[list[str]],
        batch: Batch,
        n_id: list[torch.Tensor],
        positions: Ids | None,
    ) -> list[Any]:
        """The graph of the seed edges, and that of their negatives if there is a sampler."""
        source, device = self._source, n_id[0].device
        index = self._by_number(batch.edge_label_index)
        positions = self._by_number(batch.input_id) if positions is None else positions
        nothing = n_id[0].new_empty(2, 0)
        positives: list[Edges] = []
        negatives: list[Edges] = []
        edata = []
        for n, tables in enumerate(maker.edge_tables):
            ids = self._ids[n][positions[n].cpu()] if n in positions else nothing[0]
            pairs = self._oriented(index.get(n, nothing))
            for into, some in (
                (positives, pairs[:, : len(ids)]),
                (negatives, self._wanted(n, pairs[:, len(ids) :], n_id)),
            ):
                into.append((some[0].to(source.idtype), some[1].to(source.idtype)))
            edata.append(source.rows(ids.to(device, source.idtype), tables, labels[n]))
        counts = listed(batch.num_sampled_nodes, source.typed)
        seeds = [ids[: count[0]] for ids, count in zip(n_id, counts, strict=True)]
        graphs = [
            source.plain_graph(positives, list(map(source.rows, seeds, maker.node_tables)), edata)
        ]
        if self._sampler.negative_sampler is not None:
            bare = [Rows(src, {}, {}, source.take) for src, _ in negatives]
            graphs.append(
                source.plain_graph(negatives, [source.rows(ids, {}) for ids in seeds], bare)
            )
        return graphs

    def _wanted(self, number: int, pairs: torch.Tensor, n_id: list[torch.Tensor]) -> torch.Tensor:
        sampler = self._drawn
        if not (isinstance(sampler, GlobalUniform) and pairs.numel()):
            return pairs
        src_type, dst_type = self._source.types.ends[number]
        if not self._strict:  # Some type has every pair for an edge, so the core could not check.
            (src, dst), width = self._all_edges[number], self._nodes[dst_type]
            keys = n_id[src_type][pairs[0]].long() * width + n_id[dst_type][pairs[1]]
            pairs = pairs[:, torch.isin(keys, (src * width + dst).to(keys.device), invert=True)]
        if sampler.exclude_self_loops and src_type == dst_type:
            pairs = pairs[:, pairs[0] != pairs[1]]
        if sampler.replace:
            return pairs
        distinct = (pairs[0] << 32 | pairs[1]).unique()
        return torch.stack([distinct >> 32, distinct & 0xFFFFFFFF])
