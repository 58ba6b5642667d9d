"""Puts the core's results into a Batch."""

from collections.abc import Sequence
from typing import Any

import torch

from .. import _core
from .._base.native import to_tensor
from .._base.ragged import Ragged
from .._base.schema import Schema
from .._sampling.batch import Batch, turned
from .._sampling.history import HistorySampler
from .._sampling.history_hop import cut_into_hops
from .._sampling.importance import ImportanceSampler
from .._sampling.layers import each
from .._sampling.seeds import BoundSeeds
from .._sampling.tensors import Derived
from .config import LoaderConfig
from .features import Gathered, by_table


def _rows(feature: Gathered, array: _core.Array, as_floats: bool) -> torch.Tensor:
    dtype = torch.float32 if as_floats else feature.rows.dtype
    return to_tensor(array, dtype, (array.rows, *feature.rows.row_shape))


def _mask(array: _core.Array) -> torch.Tensor:
    return to_tensor(array, torch.bool, (array.rows,))


def _aggregated(raw: _core.Batch, features: Sequence[Gathered], count: int) -> list[dict[str, Any]]:
    by_type: list[dict[str, Any]] = [{} for _ in range(count)]
    for feature, arrays in zip(features, raw.aggregated, strict=True):
        for tables, array in zip(by_type, arrays, strict=False):
            if array:
                tables[feature.name] = _rows(feature, array, True)
    return by_type


def _add_edges(config: LoaderConfig, edges: list[_core.EdgeSet], batch: Batch) -> None:
    fields, by_edge = vars(batch), config.graph._schema.edges.join
    if not edges or edges[0].index:
        fields["edge_index"] = by_edge([to_tensor(some.index) for some in edges])
    else:
        indptr = by_edge([list(map(to_tensor, some.indptr)) for some in edges])
        fields["_csc"] = [indptr, by_edge([to_tensor(some.indices) for some in edges])]
    if config.pad:
        batch.edge_mask = by_edge([_mask(some.mask) for some in edges])
    if config.sampler._gives_blocks:
        hops = batch._hops()._replace(blocks=True)
        fields["blocks"] = hops.of_csc(*batch._csc) if batch._csc else hops.of_coo(batch.edge_index)
    elif not config.sampler._gives_layers:
        batch._layered = False


def _add_importance(
    sampler: ImportanceSampler, schema: Schema, edges: list[_core.EdgeSet], batch: Batch
) -> None:
    sets = {name: edges[number] for name, number in sampler._edge_sets(schema).items()}
    own, fields = sets.get(None, sets), vars(batch)
    fields["edge_index"] = each(lambda some: to_tensor(some.index), own)
    fields["edata"] = each(
        lambda some: {"visits": to_tensor(some.visits), "weight": to_tensor(some.weights)}, own
    )
    fields["num_sampled_edges"] = each(lambda some: some.per_hop, own)
    # The core has no other form to write these edges in, so their use goes unnoted.
    object.__setattr__(batch, "_derived", None)
    if sampler.blocks:
        fields["blocks"] = batch._hops()._replace(blocks=True).of_coo(batch.edge_index)


def to_batch(
    config: LoaderConfig,
    raw: _core.Batch,
    features: Sequence[Gathered],
    seeds: BoundSeeds,
    derived: Derived | None = None,
) -> Batch:
    nodes, edges, schema = raw.nodes, raw.edges, config.graph._schema
    by_node, by_edge = schema.nodes.join, schema.edges.join
    arrays = zip(features, raw.features, strict=True)
    rows: list[Any] = [_rows(f, array, f.name in config.widen) for f, array in arrays]
    for at, offsets in enumerate(raw.feature_offsets):
        if offsets:
            rows[at] = Ragged._unchecked(rows[at], to_tensor(offsets))
    ndata, edata = by_table(schema, features, rows)
    node_counts = [some.per_hop for some in nodes]
    edge_counts = [some.per_hop for some in edges]

    batch = Batch.__new__(Batch)
    object.__setattr__(batch, "_derived", derived)
    fields = vars(batch)  # Small batches would feel each call of Batch.__setattr__.
    fields["n_id"] = by_node([to_tensor(some.ids) for some in nodes])
    has_ids = config.edge_ids and not isinstance(config.sampler, ImportanceSampler)
    fields["e_id"] = by_edge([to_tensor(some.ids) for some in edges]) if has_ids else None
    fields["ndata"], fields["edata"] = by_node(ndata), by_edge(edata)
    fields["num_sampled_nodes"] = by_node(node_counts)
    if isinstance(config.sampler, HistorySampler):
        times, mask = to_tensor(nodes[0].times), _mask(nodes[0].mask)
        cut_into_hops(fields, times, mask, config.sampler.fanouts)
        seeds.describe(raw, batch)
        return batch
    hops = len(node_counts[0]) - 1 if nodes else 0
    if isinstance(config.sampler, ImportanceSampler):
        _add_importance(config.sampler, schema, edges, batch)
    else:
        if all(len(counts) == hops for counts in edge_counts):
            fields["num_sampled_edges"] = by_edge(edge_counts)
        _add_edges(config, edges, batch)
    if config.sampler._follows_out_edges:
        batch._outward = True
    if nodes and nodes[0].roots:
        batch.batch = by_node([to_tensor(some.roots) for some in nodes])
    if walks := raw.walks:
        batch.walks = to_tensor(walks)
    if config.aggregate:
        tables = by_edge(_aggregated(raw, features, len(edges)))
        batch.aggregated = turned(tables) if batch._outward and schema.edges.typed else tables
        batch._reductions = config.aggregate
    if config.pad:
        batch.node_mask = by_node([_mask(some.mask) for some in nodes])
    if config.distinct:
        batch.distinct_id = by_node(list(map(to_tensor, raw.distinct_ids)))
        batch.inverse = by_node(list(map(to_tensor, raw.inverse)))
    seeds.describe(raw, batch)
    return batch
