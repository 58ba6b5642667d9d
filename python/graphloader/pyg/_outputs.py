"""Native seeds from PyG's, and PyG's `SamplerOutput` from native batches."""

from collections.abc import Sequence
from typing import Any

import torch

from .._sampling.batch import Batch
from .._sampling.links import Links
from ._edges import with_reverses
from ._view import View, by_type, of_type


def link_seeds(name: Any, pairs: Sequence[Any], label: Any, time: Any, negatives: Any) -> Links:
    """Links of the type `name`. `negatives` is PyG's `NegativeSampling`, or None."""
    triplets = negatives is not None and negatives.is_triplet()
    return Links(
        by_type(name, pairs),
        label=by_type(name, label),
        time=by_type(name, time),
        negatives=negatives.amount if negatives else 0,
        triplets=triplets,
        src_weight=by_type(name, None if triplets else getattr(negatives, "src_weight", None)),
        dst_weight=by_type(name, getattr(negatives, "dst_weight", None)),
        sort=True,
    )


def link_fields(view: View, batch: Batch, name: Any, negatives: Any) -> tuple[Any, ...]:
    """PyG's metadata of links, after `input_id`. Also numbers the batch's trees as PyG does."""
    count, times = of_type(batch.batch_size, name), of_type(batch.edge_label_time, name)
    index = of_type(batch.edge_label_index, name)
    triplets = negatives is not None and negatives.is_triplet()
    if batch.batch is not None:
        links = torch.arange(index.size(1), device=index.device)
        if triplets:
            links[count:] = (links[count:] - count) // negatives.amount
        links %= max(count, 1)
        link_of = index.new_full([index.numel() + 1], count)  # The last tree is the padding's.
        for end, positions in zip(name[::2] if name else (None, None), index, strict=True):
            link_of[of_type(batch.batch, end)[positions]] = links
        trees = {end: link_of[of_type(batch.batch, end)] for end in view.nodes}
        batch.batch = trees if view.typed else trees[None]
    if not triplets:
        return index, of_type(batch.edge_label, name), times
    return (
        of_type(batch.src_index, name),
        of_type(batch.dst_pos_index, name),
        of_type(batch.dst_neg_index, name).squeeze(-1),
        None if times is None else times[:count],
    )


def add_reverses(view: View, batch: Batch) -> None:
    """Makes the batch bidirectional, with its edges in PyG's order."""
    if not view.typed:
        count = max(len(batch.e_id), 1)
        batch.edge_index, origin = with_reverses(batch.edge_index, batch.edge_index)
        batch.e_id = batch.e_id[origin % count]
        batch.edata = {key: rows[origin % count] for key, rows in batch.edata.items()}
        return
    names, picked = view.graph.edge_types, dict(batch.edge_index)
    for number, name in enumerate(names):
        other = view.graph._schema.reverse_of(number)
        if other is None:
            continue
        own, opposite = picked[name], picked[names[other]]
        if name[1] == f"rev_{names[other][1]}":
            batch.edge_index[name] = with_reverses(opposite, own)[0].flip(0)
        else:
            batch.edge_index[name] = with_reverses(own, opposite)[0]
        batch.e_id[name] = None  # An edge may come from either type, so, as in PyG, it has no id.


def sampler_output(view: View, batch: Batch, metadata: Sequence[Any], kind: str) -> Any:
    """In host memory, as PyG has it. Its `edge` holds the ids of `data`."""
    from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

    if kind == "bidirectional":
        add_reverses(view, batch)

    def each(field: Any, parts: Any, take: Any = lambda value: value) -> Any:
        if field is None:
            return None
        values = {name: _on_host(take(of_type(field, name))) for name in parts}
        return values if view.typed else values[None]

    by_hop = kind == "directional"
    return (HeteroSamplerOutput if view.typed else SamplerOutput)(
        node=each(batch.n_id, view.nodes),
        row=each(batch.edge_index, view.edges, lambda index: index[0]),
        col=each(batch.edge_index, view.edges, lambda index: index[1]),
        edge=each(batch.e_id, view.edges),
        batch=each(batch.batch, view.nodes),
        num_sampled_nodes=each(batch.num_sampled_nodes, view.nodes) if by_hop else None,
        num_sampled_edges=each(batch.num_sampled_edges, view.edges) if by_hop else None,
        metadata=tuple(map(_on_host, metadata)),
    )


def _on_host(value: Any) -> Any:
    return value.cpu() if isinstance(value, torch.Tensor) else value
