"""Batches from a sampler's own `sample(g, indices)`, called as each is asked for."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from dgl import DGLGraph
from dgl.frame import LazyFeature
from dgl.storages import wrap_storage

from .._base.inputs import as_tensor
from .._loader.dropin import selected_ids
from .._sampling.batch import Batch
from ._feed import Feed, Job, Start
from ._hop_feed import HOP_SAMPLERS
from ._mirrors import mirror_of
from ._samplers import EdgePredictionSampler
from ._source import NID, Gatherer
from ._types import split_positions


def _copied(graph: Any, sampler: Any, kind: Any, indices: Any) -> torch.Tensor:
    """DGL's own samplers take ids, and may crash on a bad one. Of any other, only its author knows
    what the indices mean, so they may be rows of any dtype.
    """
    form = mirror_of(sampler, *HOP_SAMPLERS, EdgePredictionSampler)
    if not isinstance(form, str):
        count = graph.num_edges if isinstance(form, EdgePredictionSampler) else graph.num_nodes
        return selected_ids("indices", indices, count(kind))[0].to(graph.idtype)
    rows = as_tensor("indices", indices)
    if not rows.dim():
        raise ValueError(f"indices is {indices!r}; give one for each seed")
    return (
        rows.nonzero().flatten() if rows.dtype == torch.bool and rows.dim() == 1 else rows.clone()
    )


class PythonFeed(Feed):
    def __init__(self, job: Job, sampler: Any) -> None:
        self._job, self._sampler, self._take = job, sampler, Gatherer()
        self._by_type = isinstance(job.indices, Mapping)
        given = job.indices if self._by_type else {None: job.indices}
        self.ids = job.ids or {key: _copied(job.graph, sampler, key, v) for key, v in given.items()}
        self.dealer = job.positions(sum(map(len, self.ids.values())))

    def epoch(self, start: Start) -> Iterator[Any]:
        return start(self.dealer, self._convert)

    def _convert(self, dealt: Batch, _: int) -> Any:
        graph, positions = self._job.graph, split_positions(dealt.input_id, self.ids)
        seeds = {
            key: self.ids[key][at].to(graph.device) for key, at in positions.items() if len(at)
        }
        sampled = self._sampler.sample(graph, seeds if self._by_type else seeds[None])
        return self._deliver(sampled, dealt.is_padding)

    def _deliver(self, item: Any, is_padding: bool) -> Any:
        """On the loader's device, and with rows for the features that were only marked."""
        device = self._job.device
        if isinstance(item, DGLGraph):
            item = item.to(device)
            self._fill(item)
            item.is_padding = is_padding
            return item
        if isinstance(item, LazyFeature):
            if item.name not in self._job.attached:
                raise ValueError(
                    f"the sampler gave LazyFeature({item.name!r}), of which the loader knows "
                    "nothing; give it that table with attach_data"
                )
            return self._rows(self._job.attached[item.name], item.id_)
        if isinstance(item, Mapping):
            return {key: self._deliver(value, is_padding) for key, value in item.items()}
        if isinstance(item, list | tuple):
            parts = [self._deliver(part, is_padding) for part in item]
            return type(item)(*parts) if hasattr(item, "_fields") else type(item)(parts)
        return item.to(device) if hasattr(item, "to") else item

    def _fill(self, part: Any) -> None:
        whole = self._job.graph
        for frames, types, features in (
            (part._node_frames, part.ntypes, whole.nodes),
            (part._edge_frames, part.canonical_etypes, whole.edges),
        ):
            for frame, name in zip(frames, types, strict=True):
                for key, mark in list(frame._columns.items()):
                    if not isinstance(mark, LazyFeature):
                        continue
                    tables, wanted = features[name].data, mark.name or key
                    if wanted not in tables:
                        raise ValueError(
                            f"the sampler prefetches {wanted!r} for {name!r}; "
                            f"use some of {sorted(tables)}"
                        )
                    if mark.id_ is None and NID not in frame:
                        raise ValueError(
                            f"the sampler prefetches {wanted!r} for a graph without original ids; "
                            "give it the feature dgl.NID or dgl.EID"
                        )
                    ids = frame[NID] if mark.id_ is None else mark.id_
                    frame[key] = self._rows(tables[wanted], ids)

    def _rows(self, table: Any, ids: torch.Tensor) -> Any:
        device = self._job.device
        if isinstance(table, torch.Tensor):
            return self._take(table, ids.to(device))
        rows = wrap_storage(table).fetch(ids, device, False)
        return rows.wait() if hasattr(rows, "wait") else rows
