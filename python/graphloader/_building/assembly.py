"""Puts the core's results into a Batch."""

from collections.abc import Sequence
from typing import Any

import torch

from .. import _core
from .._base.native import to_mask, to_tensor
from .._base.ragged import Ragged
from .._sampling.batch import Batch, turned
from .._sampling.seeds import BoundSeeds
from .._sampling.tensors import Derived
from .config import LoaderConfig
from .features import Gathered, by_table


def _rows(feature: Gathered, array: _core.Array, as_floats: bool) -> torch.Tensor:
    dtype = torch.float32 if as_floats else feature.rows.dtype
    return to_tensor(array, dtype, (array.rows, *feature.rows.row_shape))


def _gathered(config: LoaderConfig, raw: _core.Batch, features: Sequence[Gathered]) -> list[Any]:
    arrays = zip(features, raw.features, strict=True)
    rows: list[Any] = [_rows(f, array, f.name in config.widen) for f, array in arrays]
    for at, offsets in enumerate(raw.feature_offsets):
        if offsets:
            rows[at] = Ragged._unchecked(rows[at], to_tensor(offsets))
    return rows


def _aggregated(raw: _core.Batch, features: Sequence[Gathered], count: int) -> list[dict[str, Any]]:
    by_type: list[dict[str, Any]] = [{} for _ in range(count)]
    for feature, arrays in zip(features, raw.aggregated, strict=True):
        for tables, array in zip(by_type, arrays, strict=False):
            if array:
                tables[feature.name] = _rows(feature, array, True)
    return by_type


def _add_edges(config: LoaderConfig, edges: list[_core.EdgeSet], hops: int, batch: Batch) -> None:
    fields, by_edge, sampler = vars(batch), config.graph._schema.edges.join, config.sampler
    counts, indexes = [], []
    for some in edges:
        counts.append(some.per_hop)
        if index := some.index:
            indexes.append(to_tensor(index))
    if set(map(len, counts)) <= {hops}:
        fields["num_sampled_edges"] = by_edge(counts)
    if len(indexes) == len(edges):
        fields["edge_index"] = by_edge(indexes)
    else:
        indptr = by_edge([list(map(to_tensor, some.indptr)) for some in edges])
        fields["_csc"] = [indptr, by_edge([to_tensor(some.indices) for some in edges])]
    if config.pad:
        batch.edge_mask = by_edge([to_mask(some.mask) for some in edges])
    if sampler._gives_blocks:
        cut = batch._hops()._replace(blocks=True)
        fields["blocks"] = cut.of_csc(*batch._csc) if batch._csc else cut.of_coo(batch.edge_index)
    elif not sampler._gives_layers:
        batch._layered = False
    if sampler._follows_out_edges:
        batch._outward = True


def to_batch(
    config: LoaderConfig,
    raw: _core.Batch,
    features: Sequence[Gathered],
    seeds: BoundSeeds,
    derived: Derived | None = None,
) -> Batch:
    nodes, edges, schema = raw.nodes, raw.edges, config.graph._schema
    by_node, by_edge = schema.nodes.join, schema.edges.join
    ndata, edata = by_table(schema, features, _gathered(config, raw, features) if features else ())
    node_counts = [some.per_hop for some in nodes]

    batch = Batch.__new__(Batch)
    object.__setattr__(batch, "_derived", derived)
    fields = vars(batch)  # Small batches would feel each call of Batch.__setattr__.
    fields["n_id"] = by_node([to_tensor(some.ids) for some in nodes])
    has_ids = config.edge_ids and config.sampler._HAS_EDGE_IDS
    fields["e_id"] = by_edge([to_tensor(some.ids) for some in edges]) if has_ids else None
    fields["ndata"], fields["edata"] = by_node(ndata), by_edge(edata)
    fields["num_sampled_nodes"] = by_node(node_counts)
    if not config.sampler._lay_out(schema, nodes, edges, batch):
        _add_edges(config, edges, len(node_counts[0]) - 1 if nodes else 0, batch)
        if nodes and nodes[0].has_roots:
            batch.batch = by_node([to_tensor(some.roots) for some in nodes])
        if raw.has_walks:
            batch.walks = to_tensor(raw.walks)
    if config.aggregate:
        tables = by_edge(_aggregated(raw, features, len(edges)))
        batch.aggregated = turned(tables) if batch._outward and schema.edges.typed else tables
        batch._reductions = config.aggregate
    if config.pad:
        batch.node_mask = by_node([to_mask(some.mask) for some in nodes])
    if config.distinct:
        batch.distinct_id = by_node(list(map(to_tensor, raw.distinct_ids)))
        batch.inverse = by_node(list(map(to_tensor, raw.inverse)))
    seeds.describe(raw, batch)
    return batch
