"""What a loader hands out. For a typed graph, each field is a dict by type."""

import copy
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from .._base.ragged import Ragged
from .by_type import CountByType, CountsByType, TablesByType, TensorByType

_Self = TypeVar("_Self", bound="_Tensors")


def _map(value: Any, function: Callable[[torch.Tensor], Any]) -> Any:
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, dict):
        return {key: _map(item, function) for key, item in value.items()}
    if isinstance(value, list):
        return [_map(item, function) for item in value]
    if isinstance(value, _Tensors | Ragged):
        mapped = copy.copy(value)
        vars(mapped).update(_map(vars(value), function))
        return mapped
    return value


class _Tensors:
    def to(self: _Self, device: Any, non_blocking: bool = False) -> _Self:
        """A copy whose tensors are on `device`. Those that are there already are shared."""
        target = torch.device(device)
        moved: _Self = _map(self, lambda tensor: tensor.to(target, non_blocking=non_blocking))
        return moved

    def pin_memory(self: _Self) -> _Self:
        """A copy in pinned memory, as torch's DataLoader asks for with `pin_memory=True`."""
        pinned: _Self = _map(self, torch.Tensor.pin_memory)
        return pinned

    def record_stream(self, stream: Any) -> None:
        """Calls `record_stream` on every CUDA tensor, before another stream uses them."""
        _map(self, lambda tensor: tensor.record_stream(stream) if tensor.is_cuda else None)

    def _cloned(self: _Self) -> _Self:
        cloned: _Self = _map(self, torch.Tensor.clone)
        return cloned

    def __repr__(self) -> str:
        shapes = _map(vars(self), lambda tensor: list(tensor.shape))
        parts = (f"{name}={value}" for name, value in shapes.items() if value not in (None, {}))
        return f"{type(self).__name__}({', '.join(parts)})"


class Block(_Tensors):
    """One hop. Its destinations are the first `num_dst` of its sources, and those the first
    `num_src` of the batch's `n_id`.
    """

    edge_index: TensorByType
    e_id: TensorByType
    edata: TablesByType
    num_src: CountByType
    num_dst: CountByType


class Batch(_Tensors):
    """A sampled subgraph with its features. Fields that do not apply are None.

    Attributes:
        n_id: Global node ids: the seeds, then new nodes in order of first appearance.
        batch_size: The number of seeds, links or clusters.
        input_id: Their positions among the loader's seeds.
        edge_index: Two rows of positions in `n_id`: sources and destinations.
        e_id: The graph's edge ids, or None with `edge_ids=False`.
        ndata, edata: The gathered tables by name: rows of `n_id` and of `e_id`.
        num_sampled_nodes: The number of seeds, then of each hop's new nodes.
        num_sampled_edges: The number of edges of each hop, for a directional subgraph.
        blocks: With `blocks=True`, a Block for each hop, the outermost first.
        batch: If disjoint, the seed that each node's tree grows from, counted over all types.
        seed_time: The time of each seed node, if they were given.
        label: The label of each seed node, if they were given.
        edge_label_index: Two rows of positions in `n_id`: the links, then their negatives.
        edge_label: The links' labels, or ones, then a zero for each binary negative.
        edge_label_time: The time of each column of `edge_label_index`.
        src_index, dst_pos_index, dst_neg_index: Triplets, with a row of negatives for each link.
        walks: A row of global ids for each seed.
        is_padding: Whether this repeats a batch of the epoch, so that all ranks take a step.
    """

    n_id: TensorByType
    batch_size: CountByType
    edge_index: TensorByType
    e_id: TensorByType
    ndata: TablesByType
    edata: TablesByType
    num_sampled_nodes: CountsByType
    num_sampled_edges: CountsByType = None
    input_id: TensorByType = None
    blocks: list[Block] | Any = None
    batch: TensorByType = None
    seed_time: TensorByType = None
    label: TensorByType = None
    edge_label_index: TensorByType = None
    edge_label: TensorByType = None
    edge_label_time: TensorByType = None
    src_index: TensorByType = None
    dst_pos_index: TensorByType = None
    dst_neg_index: TensorByType = None
    walks: torch.Tensor | Any = None
    is_padding: bool = False
