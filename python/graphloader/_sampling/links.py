"""Links as seeds, with their negatives."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import torch

from .. import _core
from .._base.inputs import (
    INT32_MAX,
    as_float,
    as_ids,
    as_int,
    as_numbers,
    as_pairs,
    as_tensor,
    check_switches,
    choose,
    require,
)
from .._base.native import ABSENT, NATIVE_DTYPES, Loans, to_tensor
from .._base.times import holds_datetimes
from .batch import Batch
from .negatives import HardNegatives, are_given, as_share, copy_given
from .sampler import ON_A_SHARD
from .seeds import BoundSeeds, Seeds, Target, copy_times, each

_EXCLUSIONS = {"self": False, "both": True}
#: The options that a saved state names only if they are in use.
_LATER = ("historical", "appeared", "undirected", "hard", "shared", "in_batch")
_WITH_EXTRAS = ("historical", "hard", "shared", "in_batch")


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

    For a typed graph, `pairs`, `label`, `time`, given negatives and the weights are dicts by edge
    type. Negatives that are given, historical, hard or shared imply `triplets`.

    Args:
        pairs: (src, dst), or an array of two rows.
        label: A row for each link.
        time: A time for each link, for a sampler with times.
        negatives: How many for each link. Binary negatives draw both ends; a batch of n links
            gets ceil(n * negatives). Or the negatives themselves: a row of destinations for each
            link, as a matrix in which -1 stands for none, a list of rows, or a `Ragged`.
        triplets: Keeps each link's source, and draws only destinations.
        src_weight, dst_weight: A weight for each node, for the ends of negatives.
        strict: A negative is never an edge of the graph, nor one of `pairs`. Only those at its own
            time count in a stream: with `historical`, `appeared`, shared negatives or a
            `HistorySampler`.
        exclude: What the sampler may not pick while a link is in the batch: "self" for every edge
            from its source to its destination, "both" for their reverses too, or edge ids: one
            for each link, or several such rows. For a typed graph, ids go in
            `{type of the links: {type of the edges: ids}}`.
        sort: Orders the seeds by id, rather than by first appearance. Ends that each have a tree
            or a history of their own keep the order of the links.
        historical: The share of each link's negatives to draw from the nodes to which its source
            has earlier edges, but none at its time. Where there are too few, the rest are random.
            Even 0 makes the links a stream of triplets, so that shares can be compared.
        appeared: An end of a random negative has been that end of an edge by the link's time.
        undirected: In a stream, an event from v to u also counts as one from u to v, for `strict`
            and `historical`.
        hard: A `HardNegatives`, to draw some negatives from near their source.
        shared: How many destinations to draw for each batch, as negatives of all its links.
        in_batch: The destinations of a batch's links are negatives of all its links.
    """

    _WORK_ON_SHARDS = True

    #: The given negatives, as matrices.
    _given: Any = None
    _hard: HardNegatives | None = None
    _historical: float | None = None
    _shared = 0
    _appeared = _undirected = _in_batch = False

    def __init__(
        self,
        pairs: Any,
        *,
        label: Any = None,
        time: Any = None,
        negatives: Any = 0,
        triplets: bool = False,
        src_weight: Any = None,
        dst_weight: Any = None,
        strict: bool = True,
        exclude: Any = None,
        sort: bool = False,
        historical: float | None = None,
        appeared: bool = False,
        undirected: bool = False,
        hard: HardNegatives | None = None,
        shared: int = 0,
        in_batch: bool = False,
    ) -> None:
        check_switches(triplets=triplets, strict=strict, sort=sort)
        check_switches(appeared=appeared, undirected=undirected, in_batch=in_batch)
        if pairs is None:
            raise TypeError("pairs is None; give (src, dst), such as graph.edges()")
        self._pairs = each(pairs, lambda value: [ids.clone() for ids in as_pairs("pairs", value)])
        self._label = each(label, lambda value: as_tensor("label", value).clone())
        self._time, self._datetimes = copy_times(time), holds_datetimes(time)
        if are_given(negatives):
            self._given, negatives = each(negatives, copy_given), 0
        self._negatives = as_float("negatives", negatives)
        self._historical = None if historical is None else as_share("historical", historical)
        self._appeared, self._undirected = bool(appeared), bool(undirected)
        self._shared, self._in_batch = as_int("shared", shared, 0, INT32_MAX), bool(in_batch)
        if hard is not None:
            require("hard", hard, HardNegatives)
        self._hard = hard
        implied = self._given is not None or self._in_use(*_WITH_EXTRAS)
        self._triplets = bool(triplets or implied)
        self._src_weight = _copy_weights("src_weight", src_weight)
        self._dst_weight = _copy_weights("dst_weight", dst_weight)
        self._strict, self._sort = bool(strict), bool(sort)
        if isinstance(exclude, str):
            choose("exclude", exclude, _EXCLUSIONS)
        named = exclude is None or isinstance(exclude, str)
        self._exclude = exclude if named else _copy_edge_ids(exclude)
        self._check_combination()

    def _check_combination(self) -> None:
        """Refuses an argument that would have no effect."""
        if self._triplets and self._src_weight is not None:
            raise ValueError("src_weight is given, but triplets keep their source; leave it out")
        timed = self._in_use("historical", "appeared", "undirected")
        if timed and self._time is None:
            raise ValueError(f"{timed[0]} is given, but the links have no time; give each a time")
        if self._hard and self._time is not None:
            raise ValueError(
                "hard is given, but its walks would go into the future of links with a time; "
                "use historical negatives"
            )
        idle = [] if self._negatives else self._in_use("historical", "hard")
        if not (self._negatives or self._shared):
            idle += self._in_use("appeared")
            if self._dst_weight is not None and (self._given is not None or self._in_batch):
                idle.append("dst_weight")
        if self._undirected and not (self._strict or self._historical is not None):
            raise ValueError("undirected is given, but not strict or historical; leave it out")
        if not (self._negatives or self._shared or self._in_batch):
            idle += self._in_use("undirected")
        if idle:
            raise ValueError(
                f"{idle[0]} is given, but no such negative is drawn; give negatives as a number, "
                "such as 1, or leave it out"
            )

    def _in_use(self, *names: str) -> list[str]:
        """A share of zero is in use, so that the batches keep their form as it is varied."""
        values = ((name, getattr(self, f"_{name}")) for name in names)
        return [name for name, value in values if value or isinstance(value, float)]

    def __repr__(self) -> str:
        counts = each(self._pairs, lambda pair: len(pair[0]))
        shapes = each(self._given, lambda rows: list(rows.shape))
        later = "".join(f", {name}={getattr(self, f'_{name}')}" for name in self._in_use(*_LATER))
        return (
            f"Links(pairs={counts}, negatives={shapes or self._negatives}, "
            f"triplets={self._triplets}{later})"
        )

    def _settings(self) -> dict[str, Any]:
        names = "pairs time negatives triplets src_weight dst_weight strict exclude sort"
        settings = {
            name: getattr(self, f"_{name}") for name in names.split() + self._in_use(*_LATER)
        }
        if self._given is not None:
            settings["negatives"] = self._given
        if self._hard:
            settings["hard"] = self._hard._changed()
        return settings

    def _bind(self, target: Target) -> BoundSeeds:
        graph, types = target.graph, target.graph._schema.edges
        pairs = types.split("pairs", self._pairs)
        labels = types.split_like("label", self._label, pairs)
        times = types.split_like("time", self._time, pairs)
        src_weights = types.split_like("src_weight", self._src_weight, pairs)
        dst_weights = types.split_like("dst_weight", self._dst_weight, pairs)
        given = types.split_like("negatives", self._given, pairs)
        self._check_target(target, list(pairs))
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
                times=lend(target.times(times[number], self._datetimes, of_links=True)),
                exclusions=self._exclusions(target, number, src, dst, by_id.get(number, {}), lend),
                src_weights=lend(src_weights[number]),
                dst_weights=lend(dst_weights[number]),
                negatives=_lend_matrix(given[number]),
            )
            groups.append(group)
        native = _core.SeedSource.links(graph._native, groups, self._options(target))

        numbers, schema = list(pairs), graph._schema
        target.sampler._check_link_ends(schema, [end for n in numbers for end in schema.ends[n]])
        has_extras, unchecked = bool(self._in_use(*_WITH_EXTRAS)), [self._hard]
        columns = [
            [
                each(values, lambda t: t.to(target.device))
                for values in (labels[n], times[n], each(given[n], lambda rows: rows >= 0))
            ]
            for n in numbers
        ]

        def describe(raw: _core.Batch, batch: Batch) -> None:
            parts = [
                self._fields(to_tensor(positions), to_tensor(index), *own)
                for positions, index, own in zip(
                    raw.input_ids, raw.label_index, columns, strict=True
                )
            ]
            for part, extras in zip_longest(parts, raw.link_extras) if has_extras else ():
                part.update(self._extra_fields(extras, part["dst_neg_index"]))
            if hard := unchecked and unchecked.pop():
                hard._warn_unless_found(part["dst_neg_hard"] for part in parts)
            for name in parts[0] if parts else ():
                setattr(batch, name, types.join([part[name] for part in parts], numbers))

        own = [time for time in times.values() if time is not None]
        pooled = bool(own and self._shared and not self._in_batch)
        return BoundSeeds(native, describe, times=own, needs_time_order=pooled)

    def _options(self, target: Target) -> _core.LinkOptions:
        return _core.LinkOptions(
            mode=_core.NegativeMode.triplet if self._triplets else _core.NegativeMode.binary,
            amount=self._negatives,
            strict=self._strict,
            sort=self._sort,
            events=target.sampler._STREAM or self._historical is not None,
            undirected=self._undirected,
            historical=self._historical or 0,
            appeared=self._appeared,
            shared=self._shared,
            in_batch=self._in_batch,
            hard=self._hard._native(target.graph._schema)
            if self._hard
            else _core.HardNegativeOptions(),
        )

    def _check_target(self, target: Target, numbers: list[int]) -> None:
        """Refuses negatives that need more than the graph and the sampler have."""
        timed = self._in_use("historical", "appeared")
        if target.on_shard:
            if whole := timed + self._in_use("undirected", "hard"):
                raise ValueError(f"{whole[0]} does not work {ON_A_SHARD}; give negatives as ids")
            if self._strict and (pool := self._in_use("shared", "in_batch")):
                raise ValueError(f"{pool[0]} cannot find true edges {ON_A_SHARD}; turn strict off")
        for name in timed:
            tables = target.sampler._columns(target.graph).get("edge_time")
            for number in (n for n in numbers if not (tables and tables[n])):
                kind = target.graph._schema.edges.names[number] or "the graph"
                raise ValueError(
                    f"{name} is given, but the sampler has no times for the edges of {kind}; "
                    "give it an edge_time"
                )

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
                for exclusion in _by_id(target, other, rows, [dst, src], lend)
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
        is_given: torch.Tensor | None,
    ) -> dict[str, Any]:
        count, extra = len(positions), index.size(1) - len(positions)
        width = int(self._negatives) if is_given is None else is_given.size(1)
        fields = {"batch_size": count, "input_id": positions, "edge_label_index": index}
        binary = self._negatives > 0 and not self._triplets
        if label is not None or binary:
            own = torch.ones(count, device=index.device) if label is None else label[positions]
            zeros = own.new_zeros(extra if binary else 0, *own.shape[1:])
            fields["edge_label"] = torch.cat([own, zeros])
        if time is not None:
            own = time.index_select(0, positions)
            if self._triplets:
                others = own.repeat_interleave(width)
            else:
                others = own[torch.arange(extra, device=index.device) % max(count, 1)]
            fields["edge_label_time"] = torch.cat([own, others])
        if self._triplets:
            fields["src_index"], fields["dst_pos_index"] = index[:, :count]
            fields["dst_neg_index"] = index[1, count:].view(count, width)
        if is_given is not None:
            fields["dst_neg_mask"] = is_given[positions]
        return fields

    def _extra_fields(self, extras: Any, negatives: torch.Tensor) -> dict[str, Any]:
        """`extras` is None if the core has none."""
        fields = {}
        for kind in self._in_use("historical", "hard"):
            marks = extras and getattr(extras, kind)
            fields[f"dst_neg_{kind}"] = (
                to_tensor(marks, torch.bool, tuple(negatives.shape))
                if marks
                else torch.zeros_like(negatives, dtype=torch.bool)
            )
        if extras and extras.shared_index:
            shape = len(negatives), extras.shared_index.rows
            fields["dst_shared_index"] = to_tensor(extras.shared_index)
            fields["dst_shared_is_positive"] = to_tensor(
                extras.shared_is_positive, torch.bool, shape
            )
            fields["dst_shared_log_q"] = to_tensor(extras.shared_log_q)
        return fields


def _lend_matrix(rows: torch.Tensor | None) -> _core.Array:
    if rows is None:
        return ABSENT
    dtype, (count, width) = NATIVE_DTYPES[rows.dtype], rows.shape
    return _core.Array.borrow(rows.data_ptr(), dtype, count, width, -1, _core.Device())


def _by_id(
    target: Target, number: int, rows: list[torch.Tensor], ends: list[torch.Tensor], lend: Loans
) -> list[Any]:
    if not rows:
        return []
    ids, count = torch.cat(rows), target.graph._native.num_edges(number)
    outside = ids[(ids < 0) | (ids >= count)]
    if len(outside):
        raise IndexError(f"exclude holds {int(outside[0])}; use edge ids below {count}")
    sizes = list(map(len, rows))
    near = [nodes.repeat(len(rows)) for nodes in ends]
    columns = [column.split(sizes) for column in (*target.ends(number, ids, near), ids)]
    return [
        _core.Exclusion(edge_type=number, src=lend(src), dst=lend(dst), ids=lend(own))
        for src, dst, own in zip(*columns, strict=True)
    ]
