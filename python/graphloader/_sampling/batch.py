"""What a loader hands out. For a typed graph, each field is a dict by type."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch

from .by_type import CountByType, CountsByType, TablesByType, TensorByType
from .history_hop import HistoryHop
from .layers import Block as Block
from .layers import Hops, check_hops, each
from .tensors import Tensors
from .to_pyg import to_pyg


def turned(value: Any) -> Any:
    """By the reverse of each edge type."""
    return {key[::-1]: v for key, v in value.items()} if isinstance(value, Mapping) else value


class Batch(Tensors):
    """A sampled subgraph with its features. Fields that do not apply are None.

    A `PythonSampler` makes its own, from `n_id` and either `edge_index` or `blocks`. Any other
    keyword becomes an attribute.

    Attributes:
        n_id: Global node ids: the seeds, then new nodes in order of first appearance.
        batch_size: The number of seeds, links or clusters.
        input_id: Their positions among the loader's seeds.
        e_id: The graph's edge ids, or None with `edge_ids=False`.
        ndata, edata: The gathered tables by name: rows of `n_id` and of `e_id`.
        num_sampled_nodes: The number of seeds, then of each hop's new nodes.
        num_sampled_edges: The number of edges of each hop, for a directional subgraph.
        blocks: With `blocks=True`, a Block for each hop, the outermost first.
        aggregated: With `aggregate`, by name: a float32 row for each of `n_id`. For a typed graph
            it is a dict by edge type, with rows for that type's destinations.
        node_mask, edge_mask: With `pad=True`, whether each node, or edge, is real.
        batch: If disjoint, the seed that each node's tree grows from, counted over all types.
        distinct_id, inverse: With `distinct=True`, the ids that `ndata` has its rows for, and the
            place among them of each of `n_id`.
        seed_time: The time of each seed node, if they were given.
        label: The label of each seed node, if they were given.
        edge_label_index: Two rows of positions in `n_id`: the links, then their negatives.
        edge_label: The links' labels, or ones, then a zero for each binary negative.
        edge_label_time: The time of each column of `edge_label_index`.
        src_index, dst_pos_index, dst_neg_index: Triplets, with a row of negatives for each link.
        dst_neg_mask: Where negatives were given, whether each place of `dst_neg_index` has one.
        dst_neg_historical, dst_neg_hard: Whether each negative was drawn as one of that kind.
        dst_shared_index: The positions in `n_id` of the negatives that all links share.
        dst_shared_is_positive: A row for each link: whether each of them is true for its source.
        dst_shared_log_q: The log of how often each one's node is expected among them.
        walks: A row of global ids for each seed.
        hops: From a `HistorySampler`, a HistoryHop for each fan-out. `n_id` then has the seeds
            alone, and there is no `edge_index`.
        is_padding: Whether this repeats a batch of the epoch, so that all ranks take a step.
            It has nothing to do with `pad=True`.
    """

    n_id: TensorByType
    batch_size: CountByType
    e_id: TensorByType
    ndata: TablesByType
    edata: TablesByType
    num_sampled_nodes: CountsByType = None
    num_sampled_edges: CountsByType = None
    input_id: TensorByType = None
    blocks: list[Block] | Any = None
    aggregated: TablesByType | Any = None
    node_mask: TensorByType = None
    edge_mask: TensorByType = None
    batch: TensorByType = None
    distinct_id: TensorByType = None
    inverse: TensorByType = None
    seed_time: TensorByType = None
    label: TensorByType = None
    edge_label_index: TensorByType = None
    edge_label: TensorByType = None
    edge_label_time: TensorByType = None
    src_index: TensorByType = None
    dst_pos_index: TensorByType = None
    dst_neg_index: TensorByType = None
    dst_neg_mask: TensorByType = None
    dst_neg_historical: TensorByType = None
    dst_neg_hard: TensorByType = None
    dst_shared_index: TensorByType = None
    dst_shared_is_positive: TensorByType = None
    dst_shared_log_q: TensorByType = None
    walks: torch.Tensor | Any = None
    hops: list[HistoryHop] | Any = None
    is_padding: bool = False
    #: Whether out-edges were followed, and whether the user has assigned `edge_index`.
    _outward = _rewired = False
    _layered = True
    #: In place of `edge_index`, what `Hops.of_csc` takes.
    _csc: list[Any] | None = None
    #: The loader's `aggregate`, as pairs.
    _reductions: tuple[tuple[str, str], ...] = ()

    def __init__(
        self,
        *,
        n_id: Any = None,
        edge_index: Any = None,
        e_id: Any = None,
        blocks: list[Block] | None = None,
        ndata: Any = None,
        edata: Any = None,
        **others: Any,
    ) -> None:
        self.n_id, self.blocks, self.edge_index, self.e_id = n_id, blocks, edge_index, e_id
        self.ndata, self.edata = ({} if tables is None else tables for tables in (ndata, edata))
        vars(self).update(others)

    @cached_property
    def edge_index(self) -> TensorByType:
        """Two rows of positions in `n_id`: sources and destinations."""
        if self._csc is None:
            raise AttributeError("this Batch has no edge_index")
        return self._hops().edge_index_of(*self._csc)

    @cached_property
    def layers(self) -> list[Block] | Any:
        """For each layer of a model, outermost first, only the edges and nodes that the seeds'
        outputs depend on. None unless the subgraph is directional. With `direction="out"` their
        edges, and their edge types, are turned round to lead to the seeds.
        """
        if self.blocks is not None or self.num_sampled_edges is None or not self._layered:
            return self.blocks
        hops = self._hops()
        if self._csc is not None:
            return hops.of_csc(*self._csc)
        index = self.edge_index
        if self._outward:
            index = each(torch.flipud, index)
            if isinstance(index, dict):
                index, hops = turned(index), Hops(hops.nodes, *map(turned, hops[1:5]))
        check_hops(index, hops, order=self._rewired)
        return hops.of_coo(index)

    def to_pyg(self) -> Any:
        """This batch as the `Data` or `HeteroData` that PyG's loaders would give, with the same
        tensors. Each table becomes an attribute, and with `distinct=True` is spread over `n_id`.
        """
        return to_pyg(self)

    def __iter__(self) -> Iterator[torch.Tensor]:
        """For Lightning, whose `self.log` weighs a batch by the rows of the tensors in it."""
        size = self.batch_size
        yield torch.empty(sum(size.values()) if isinstance(size, Mapping) else size, 0)

    def __contains__(self, name: Any) -> bool:
        """Python would otherwise search what `__iter__` gives, and always say no."""
        raise TypeError(f"a Batch is no container; look for {name!r} in its ndata or edata")

    def _hops(self) -> Hops:
        counts = self.num_sampled_nodes, self.num_sampled_edges
        derived = None if self._outward else getattr(self, "_derived", None)
        return Hops(
            *counts, self.e_id, self.edata, self.edge_mask, self.blocks is not None, derived
        )

    if not TYPE_CHECKING:  # A type checker would then accept any name.

        def __setattr__(self, name: str, value: Any) -> None:
            if name == "edge_index" and self.blocks is None:
                for form in ("layers", "_csc"):
                    vars(self).pop(form, None)
                self._rewired = True
            object.__setattr__(self, name, value)
