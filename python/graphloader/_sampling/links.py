"""Links as seeds, with their negatives."""

from collections.abc import Mapping
from typing import Any

import torch

from .. import _core
from .._base.inputs import as_float, as_ids, as_numbers, as_pairs, as_tensor, check_switches, choose
from .._base.native import Loans, to_tensor
from .._base.times import holds_datetimes
from .batch import Batch
from .seeds import BoundSeeds, Seeds, Target, copy_times, each

_EXCLUSIONS = {"self": False, "both": True}


def _copy_edge_ids(value: Any) -> Any:
    if isinstance(value, Mapping):
        return each(value, _copy_edge_ids)
    rows = torch.atleast_2d(as_tensor("exclude", value))
    return [as_ids("exclude", row).to(torch.int64, copy=True) for row in rows]


def _copy_weights(name: str, value: Any) -> Any:
    def convert(weights: Any) -> torch.Tensor:
        tensor = as_tensor(name, weights)
        numbers = as_numbers(name, tensor.long() if tensor.dtype == torch.bool else tensor)
        return numbers.to(torch.float64, copy=True)

    return each(value, convert)


class Links(Seeds):
    """Pairs of nodes as seeds, for link prediction. They need not be edges of the graph.

    For a typed graph, `pairs`, `label`, `time` and the weights are dicts by edge type.

    Args:
        pairs: (src, dst), or an array of two rows.
        label: A row for each link.
        time: A time for each link, for a sampler with times.
        negatives: How many for each link. Binary negatives draw both ends; a batch of n links
            gets ceil(n * negatives).
        triplets: Keeps each link's source, and draws only destinations.
        src_weight, dst_weight: A weight for each node, for the ends of negatives.
        strict: A negative is never an edge of the graph, nor one of `pairs`.
        exclude: What the sampler may not pick while a link is in the batch: "self" for every edge
            from its source to its destination, "both" for their reverses too, or edge ids: one
            for each link, or several such rows. For a typed graph, ids go in
            `{type of the links: {type of the edges: ids}}`.
        sort: Orders the seeds by id, rather than by first appearance.
    """

    _WORK_ON_SHARDS = True

    def __init__(
        self,
        pairs: Any,
        *,
        label: Any = None,
        time: Any = None,
        negatives: float = 0,
        triplets: bool = False,
        src_weight: Any = None,
        dst_weight: Any = None,
        strict: bool = True,
        exclude: Any = None,
        sort: bool = False,
    ) -> None:
        check_switches(triplets=triplets, strict=strict, sort=sort)
        if pairs is None:
            raise TypeError("pairs is None; give (src, dst), such as graph.edges()")
        self._pairs = each(pairs, lambda value: [ids.clone() for ids in as_pairs("pairs", value)])
        self._label = each(label, lambda value: as_tensor("label", value).clone())
        self._time, self._datetimes = copy_times(time), holds_datetimes(time)
        self._negatives, self._triplets = as_float("negatives", negatives), bool(triplets)
        self._src_weight = _copy_weights("src_weight", src_weight)
        self._dst_weight = _copy_weights("dst_weight", dst_weight)
        self._strict, self._sort = bool(strict), bool(sort)
        if isinstance(exclude, str):
            choose("exclude", exclude, _EXCLUSIONS)
        named = exclude is None or isinstance(exclude, str)
        self._exclude = exclude if named else _copy_edge_ids(exclude)
        if triplets and src_weight is not None:
            raise ValueError("src_weight is given, but triplets keep their source; leave it out")

    def __repr__(self) -> str:
        counts = each(self._pairs, lambda pair: len(pair[0]))
        return f"Links(pairs={counts}, negatives={self._negatives}, triplets={self._triplets})"

    def _settings(self) -> dict[str, Any]:
        names = "pairs time negatives triplets src_weight dst_weight strict exclude sort"
        return {name: getattr(self, f"_{name}") for name in names.split()}

    def _bind(self, target: Target) -> BoundSeeds:
        graph, types = target.graph, target.graph._schema.edges
        pairs = types.split("pairs", self._pairs)
        labels = types.split_like("label", self._label, pairs)
        times = types.split_like("time", self._time, pairs)
        src_weights = types.split_like("src_weight", self._src_weight, pairs)
        dst_weights = types.split_like("dst_weight", self._dst_weight, pairs)
        by_id = self._checked_exclusion(target, set(pairs))
        lend = Loans()
        groups = []
        for number, (src, dst) in pairs.items():
            if labels[number] is not None and labels[number].shape[:1] != src.shape:
                raise ValueError(
                    f"label has shape {list(labels[number].shape)}; "
                    f"give a row for each of the {len(src)} links"
                )
            group = _core.LinkGroup(
                src=lend(src),
                dst=lend(dst),
                edge_type=number,
                times=lend(target.times(times[number], self._datetimes)),
                exclusions=self._exclusions(target, number, src, dst, by_id.get(number, {}), lend),
                src_weights=lend(src_weights[number]),
                dst_weights=lend(dst_weights[number]),
            )
            groups.append(group)
        mode = _core.NegativeMode.triplet if self._triplets else _core.NegativeMode.binary
        options = _core.LinkOptions(
            mode=mode, amount=self._negatives, strict=self._strict, sort=self._sort
        )
        native = _core.SeedSource.links(graph._native, groups, options)

        numbers = list(pairs)
        columns = [
            [each(values[number], lambda t: t.to(target.device)) for values in (labels, times)]
            for number in numbers
        ]

        def describe(raw: _core.Batch, batch: Batch) -> None:
            parts = [
                self._fields(to_tensor(positions), to_tensor(index), *own)
                for positions, index, own in zip(
                    raw.input_ids, raw.label_index, columns, strict=True
                )
            ]
            for name in parts[0] if parts else ():
                setattr(batch, name, types.join([part[name] for part in parts], numbers))

        return BoundSeeds(native, describe)

    def _checked_exclusion(self, target: Target, numbers: set[int]) -> dict[int, Any]:
        """Refuses an exclusion that would have no effect. Returns any ids, by the links' type."""
        if self._exclude is not None:
            target.sampler._check_exclusion()
        if self._exclude is None or isinstance(self._exclude, str):
            return {}
        types = target.graph._schema.edges
        by_id = types.split("exclude", self._exclude)
        for number in set(by_id) - numbers:
            raise ValueError(
                f"exclude names {types.names[number]}, which has no links; "
                "give {type of the links: {type of the edges: ids}}"
            )
        return by_id

    def _exclusions(
        self,
        target: Target,
        number: int,
        src: torch.Tensor,
        dst: torch.Tensor,
        by_id: Any,
        lend: Loans,
    ) -> list[_core.Exclusion]:
        schema = target.graph._schema
        if self._exclude is None:
            return []
        if not isinstance(self._exclude, str):
            return [
                exclusion
                for other, rows in schema.edges.split("exclude", by_id).items()
                for exclusion in _by_id(target, other, rows, lend)
            ]
        exclusions = [_core.Exclusion(edge_type=number, src=lend(src), dst=lend(dst))]
        if _EXCLUSIONS[self._exclude]:
            reverse = schema.reverse_of(number)
            if reverse is None:
                raise ValueError(
                    f"exclude is 'both', but no one edge type reverses {schema.edges.names[number]}"
                    "; name it 'rev_' and the relation, or give edge ids, or use 'self'"
                )
            exclusions.append(_core.Exclusion(edge_type=reverse, src=lend(dst), dst=lend(src)))
        return exclusions

    def _fields(
        self,
        positions: torch.Tensor,
        index: torch.Tensor,
        label: torch.Tensor | None,
        time: torch.Tensor | None,
    ) -> dict[str, Any]:
        count, extra = len(positions), index.size(1) - len(positions)
        fields = {"batch_size": count, "input_id": positions, "edge_label_index": index}
        binary = self._negatives > 0 and not self._triplets
        if label is not None or binary:
            own = torch.ones(count, device=index.device) if label is None else label[positions]
            zeros = own.new_zeros(extra if binary else 0, *own.shape[1:])
            fields["edge_label"] = torch.cat([own, zeros])
        if time is not None:
            nth = torch.arange(extra, device=index.device)
            links = nth // int(self._negatives or 1) if self._triplets else nth % max(count, 1)
            fields["edge_label_time"] = time[torch.cat([positions, positions[links]])]
        if self._triplets:
            fields["src_index"], fields["dst_pos_index"] = index[:, :count]
            fields["dst_neg_index"] = index[1, count:].view(count, int(self._negatives))
        return fields


def _by_id(target: Target, number: int, rows: list[torch.Tensor], lend: Loans) -> list[Any]:
    if not rows:
        return []
    ids, count = torch.cat(rows), target.graph._native.num_edges(number)
    outside = ids[(ids < 0) | (ids >= count)]
    if len(outside):
        raise IndexError(f"exclude holds {int(outside[0])}; use edge ids below {count}")
    sizes = list(map(len, rows))
    columns = [column.split(sizes) for column in (*target.ends(number, ids), ids)]
    return [
        _core.Exclusion(edge_type=number, src=lend(src), dst=lend(dst), ids=lend(own))
        for src, dst, own in zip(*columns, strict=True)
    ]
