"""Edges as seeds: their pairs, negatives and exclusions, and the graphs that report them."""

from collections.abc import Mapping
from typing import Any

import torch

from .._base.inputs import as_pairs
from .._loader.dropin import checked_ids
from .._sampling.batch import Batch
from .._sampling.links import Links
from ._blocks import BlockMaker, prefetched
from ._negatives import GlobalUniform, PerSourceUniform
from ._samplers import EdgePredictionSampler
from ._source import Edges, Rows, Source
from ._types import listed

Ids = dict[int, torch.Tensor]


class EdgeSeeds:
    """Where the user's functions draw the negatives or choose the exclusions, `by_hand` is set,
    and each batch is made from `links_of` its positions. Otherwise the core deals `links`.
    """

    def __init__(
        self, source: Source, graph: Any, sampler: EdgePredictionSampler, ids: Ids
    ) -> None:
        self._source, self._graph, self._sampler, self._ids = source, graph, sampler, ids
        self._kinds, negatives = source.types.edges, sampler.negative_sampler
        self._counts = source.counts(self._kinds)
        self._called = callable(negatives)
        self._drawn = isinstance(negatives, PerSourceUniform | GlobalUniform) and not self._called
        if not (negatives is None or self._drawn or self._called):
            raise TypeError(f"negative_sampler is {negatives!r}; give Uniform(k), or a function")
        self._named = sampler.exclude is None or isinstance(sampler.exclude, str)
        self.by_hand = self._called or not self._named
        self._pairs = {n: torch.stack([end[ids[n]] for end in source.edges(n)]) for n in ids}
        self._reverses = self._read_reverses()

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

        negatives = self._sampler.negative_sampler
        return Links(
            named(pairs),
            negatives=negatives.k if self._drawn else 0,
            triplets=self._drawn and isinstance(negatives, PerSourceUniform),
            exclude=named({n: named(rows) for n, rows in excluded.items()}) if excluded else None,
        )

    def links(self) -> Links:
        if self.by_hand:
            return self._links({n: pairs[:, :0] for n, pairs in self._pairs.items()}, {})
        seeds = self._ids if self._sampler.exclude else {}
        return self._links(self._pairs, {n: self._excluded_with(n, v) for n, v in seeds.items()})

    def links_of(self, positions: torch.Tensor) -> tuple[Links, Ids]:
        """The links of one batch, and by type its positions among the seeds of that type."""
        own, start = {}, 0
        for n, ids in self._ids.items():
            own[n] = positions[(positions >= start) & (positions < start + len(ids))] - start
            start += len(ids)
        ids_now = {n: self._ids[n][at] for n, at in own.items() if len(at)}
        pairs = {n: self._pairs[n][:, own[n]] for n in ids_now}
        source, names = self._source, self._kinds.names
        shown: Any = {names[n]: v.to(source.device, source.idtype) for n, v in ids_now.items()}
        shown = shown if len(names) > 1 else shown[names[0]]
        if self._called:
            self._append_negatives(pairs, self._sampler.negative_sampler(self._graph, shown))
        # Exclusions come in rows with an entry for each link, so they all ride with one type.
        carrier = next(iter(ids_now))
        width, rows = pairs[carrier].size(1), {}
        for n, ids in self._all_excluded(ids_now, shown).items():
            if len(ids):
                rows[n] = torch.cat([ids, ids[:1].expand(-len(ids) % width)]).view(-1, width)
        return self._links(pairs, {carrier: rows} if rows else {}), own

    def _append_negatives(self, pairs: Ids, drawn: Any) -> None:
        counts = self._source.counts(self._source.types.nodes)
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
        return self._kinds.split("edge type", value)

    def labels(self, maker: BlockMaker, strict: bool) -> list[list[str]]:
        names = self._sampler.prefetch_labels
        return prefetched("prefetch_labels", names, self._kinds, maker.edge_tables, strict)

    def graphs(
        self,
        maker: BlockMaker,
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
            pairs = index.get(n, nothing)
            for into, some in (
                (positives, pairs[:, : len(ids)]),
                (negatives, self._wanted(n, pairs[:, len(ids) :])),
            ):
                into.append((some[0].to(source.idtype), some[1].to(source.idtype)))
            edata.append(source.rows(ids.to(device, source.idtype), tables, labels[n]))
        counts = listed(batch.num_sampled_nodes, source.typed)
        seeds = [ids[: count[0]] for ids, count in zip(n_id, counts, strict=True)]
        graphs = [
            source.pair_graph(positives, list(map(source.rows, seeds, maker.node_tables)), edata)
        ]
        if self._sampler.negative_sampler is not None:
            bare = [Rows(src, {}, {}, source.take) for src, _ in negatives]
            graphs.append(
                source.pair_graph(negatives, [source.rows(ids, {}) for ids in seeds], bare)
            )
        return graphs

    def _wanted(self, number: int, pairs: torch.Tensor) -> torch.Tensor:
        sampler = self._sampler.negative_sampler
        if not (self._drawn and isinstance(sampler, GlobalUniform) and pairs.numel()):
            return pairs
        src_type, dst_type = self._source.types.ends[number]
        if sampler.exclude_self_loops and src_type == dst_type:
            pairs = pairs[:, pairs[0] != pairs[1]]
        if sampler.replace:
            return pairs
        distinct = (pairs[0] << 32 | pairs[1]).unique()
        return torch.stack([distinct >> 32, distinct & 0xFFFFFFFF])
