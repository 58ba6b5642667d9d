"""The hops of a batch of histories."""

from collections.abc import Sequence
from typing import Any

import torch

from .tensors import Tensors


class HistoryHop(Tensors):
    """One of `batch.hops`: a row of events for each seed, or for each slot of the hop before.

    A row has the oldest event first, and is padded on the left. Every tensor starts with the
    dimensions [rows, fan-out].

    Attributes:
        n_id: The node at the event's other end, or -1.
        e_id: The event's edge id, or -1. It is None with `edge_ids=False`.
        time: The event's time as int64, or as float64 if the times are floats; or 0.
        mask: Whether the slot has an event.
        ndata, edata: The gathered tables by name: rows of `n_id` and of `e_id`, or zeros.
    """

    n_id: torch.Tensor
    e_id: torch.Tensor | None
    time: torch.Tensor
    mask: torch.Tensor
    ndata: dict[str, torch.Tensor]
    edata: dict[str, torch.Tensor]


def cut_into_hops(
    fields: dict[str, Any], time: torch.Tensor, mask: torch.Tensor, fanouts: Sequence[int]
) -> None:
    """`fields` are a batch's, with the seeds and then every slot as its nodes. It is left with
    the seeds, and gets `hops`.
    """
    n_id, e_id, ndata, edata = (fields[name] for name in ("n_id", "e_id", "ndata", "edata"))
    seeds = rows = start = fields["num_sampled_nodes"][0]
    fields["hops"] = []
    for fanout in fanouts:
        hop, shape = HistoryHop(), (rows, fanout)
        hop.n_id, hop.time, hop.mask = (_cut(part, start, shape) for part in (n_id, time, mask))
        hop.e_id = e_id if e_id is None else _cut(e_id, start - seeds, shape)
        hop.ndata = {name: _cut(table, start, shape) for name, table in ndata.items()}
        hop.edata = {name: _cut(table, start - seeds, shape) for name, table in edata.items()}
        fields["hops"].append(hop)
        rows *= fanout
        start += rows
    fields.update(
        n_id=n_id[:seeds],
        seed_time=time[:seeds],
        ndata={name: table[:seeds] for name, table in ndata.items()},
        e_id=None,
        edge_index=None,
        edata={},
        num_sampled_nodes=None,
        num_sampled_edges=None,
    )


def _cut(flat: torch.Tensor, start: int, shape: tuple[int, int]) -> torch.Tensor:
    return flat[start : start + shape[0] * shape[1]].view(*shape, *flat.shape[1:])
