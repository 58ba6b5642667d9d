"""A batch's edges, cut into what each layer of a model needs.

Edges come sorted by destination, hop after hop, so a layer's are a slice of them.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import torch

from .by_type import CountByType, TablesByType, TensorByType
from .tensors import Derived, Tensors


def each(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Calls `function` with a plain graph's values, or with those of each type in turn."""
    if not isinstance(first, dict):
        return function(first, *others)
    return {key: function(value, *(other[key] for other in others)) for key, value in first.items()}


def _at_end(by_node: Any, end: int, by_edge: Any) -> Any:
    """For each edge type, the value of the node type at one of its ends."""
    return {key: by_node[key[end]] for key in by_edge} if isinstance(by_edge, dict) else by_node


def _edge_index(indptr: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    rows = torch.repeat_interleave(indptr.diff(), output_size=len(indices))
    return torch.stack([indices, rows])


def _indptr(edge_index: torch.Tensor, num_dst: int) -> torch.Tensor:
    rows = torch.arange(num_dst + 1, device=edge_index.device)
    return torch.searchsorted(edge_index[1].contiguous(), rows)


def _sources(edge_index: torch.Tensor) -> torch.Tensor:
    return edge_index[0]


def _require_sorted(edge_index: torch.Tensor, num_src: int, num_dst: int) -> None:
    src, dst = edge_index
    if ((src < 0) | (src >= num_src) | (dst < 0) | (dst >= num_dst)).any() or (
        dst.diff() < 0
    ).any():
        raise ValueError(
            f"the layer's edge_index must lead from its {num_src} sources to its {num_dst} "
            "destinations, sorted by destination; sort it, or give the model edge_index itself"
        )


@cache
def _hush_first_matrix() -> None:
    """Torch warns once that CSR is in beta. Each use of a filter renews the user's own warnings."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        torch.zeros(1, 1, device="cpu").to_sparse_csr()


def _matrix(indptr: torch.Tensor, indices: torch.Tensor, ones: torch.Tensor, columns: int) -> Any:
    size = len(indptr) - 1, columns
    if indices.is_cuda and len(indices) > size[0] * size[1]:
        raise ValueError(
            f"the layer has {len(indices)} edges, with repeats, and a GPU's sparse matrix of shape "
            f"{list(size)} cannot hold so many; give the model layer.edge_index"
        )
    # Rows list their sources in the order of the picks, which torch's own check would refuse.
    return torch.sparse_csr_tensor(indptr, indices, ones, size, check_invariants=False)


class Block(Tensors):
    """What one layer of a model reads and writes. Its destinations are the first `num_dst` of its
    sources, and those the first `num_src` of the batch's `n_id`. For a typed graph, each field is
    a dict by type. A `PythonSampler` makes its own, with the edges sorted by destination.

    Attributes:
        num_src, num_dst: The numbers of rows that the layer takes and gives.
        e_id, edata: The graph's ids of its edges, and their gathered tables.
        edge_mask: With `pad=True`, whether each edge is real.
    """

    e_id: TensorByType
    edata: TablesByType
    num_src: CountByType
    num_dst: CountByType
    edge_mask: TensorByType = None
    #: Whether the user has assigned `edge_index`.
    _rewired = False

    def __init__(
        self,
        *,
        edge_index: Any = None,
        num_src: Any = None,
        num_dst: Any = None,
        e_id: Any = None,
        edata: Any = None,
    ) -> None:
        self.edge_index, self.num_src, self.num_dst = edge_index, num_src, num_dst
        self.e_id, self.edata = e_id, {} if edata is None else edata

    @cached_property
    def edge_index(self) -> TensorByType:
        """Two rows of positions in `n_id`: sources and destinations."""
        self._note("edge_index")
        return each(_edge_index, self.indptr, self.indices)

    @cached_property
    def indptr(self) -> TensorByType:
        """The edges into destination v come from `indices[indptr[v]:indptr[v + 1]]`."""
        rows = _at_end(self.num_dst, 2, self.edge_index)
        if self._rewired:
            each(_require_sorted, self.edge_index, _at_end(self.num_src, 0, self.edge_index), rows)
            self._note("edge_index")
        self._note("csc")
        return each(_indptr, self.edge_index, rows)

    @cached_property
    def indices(self) -> TensorByType:
        """The source of each edge."""
        return each(_sources, self.edge_index)

    @cached_property
    def adj(self) -> TensorByType:
        """The edges as a sparse CSR matrix of float32 ones, [num_dst, num_src]."""
        self._ones = each(lambda ids: torch.ones_like(ids, dtype=torch.float32), self.indices)
        columns = _at_end(self.num_src, 0, self.indices)
        _hush_first_matrix()
        return each(_matrix, self.indptr, self.indices, self._ones, columns)

    if not TYPE_CHECKING:  # A type checker would then accept any name.

        def __setattr__(self, name: str, value: Any) -> None:
            if name in ("indptr", "indices"):
                raise AttributeError(f"{name} follows from edge_index; assign that instead")
            if name == "edge_index":
                for form in ("indptr", "indices", "adj", "_ones"):
                    vars(self).pop(form, None)
                self._rewired = True
            object.__setattr__(self, name, value)


def _part(span: slice, rows: torch.Tensor) -> torch.Tensor:
    return rows[span]


class Hops(NamedTuple):
    """A batch's counts for each hop, and what else its layers have slices of. Each is a dict by
    type for a typed graph.
    """

    nodes: Any
    edges: Any
    e_id: Any = None
    edata: Any = None
    edge_mask: Any = None
    #: Whether each hop has expanded every node again.
    blocks: bool = False
    derived: Derived | None = None

    def of_coo(self, edge_index: Any) -> list[Block]:
        """The layers, outermost first."""
        layers = []
        for _, layer, spans in self._cut():
            vars(layer)["edge_index"] = each(lambda index, span: index[:, span], edge_index, spans)
            layers.append(layer)
        return layers

    def of_csc(self, indptr: Any, indices: Any) -> list[Block]:
        """The same. `indptr` is a list, with one for each block or else one in all."""
        layers = []
        for hop, layer, spans in self._cut():
            rows, own = _at_end(layer.num_dst, 2, indices), hop if self.blocks else 0
            vars(layer)["indptr"] = each(lambda some, n, own=own: some[own][: n + 1], indptr, rows)
            vars(layer)["indices"] = each(_part, spans, indices)
            layers.append(layer)
        return layers

    def edge_index_of(self, indptr: Any, indices: Any) -> Any:
        """All the edges of what `of_csc` takes."""
        if self.derived:
            self.derived.edge_index = True

        def joined(offsets: list[torch.Tensor], sources: torch.Tensor, counts: list[int]) -> Any:
            parts = sources.split(counts) if self.blocks else [sources]
            return torch.cat(list(map(_edge_index, offsets, parts)), 1)

        return each(joined, indptr, indices, self.edges)

    def _cut(self) -> Iterator[tuple[int, Block, Any]]:
        reached = each(lambda counts: list(accumulate(counts)), self.nodes)
        starts = each(lambda counts: list(accumulate(counts, initial=0)), self.edges)
        some = next(iter(reached.values()), [0]) if isinstance(reached, dict) else reached
        for hop in reversed(range(len(some) - 1)):
            yield hop, *self._layer(hop, reached, starts)

    def _layer(self, hop: int, reached: Any, starts: Any) -> tuple[Block, Any]:
        spans = each(lambda start: slice(start[hop] if self.blocks else 0, start[hop + 1]), starts)
        layer = Block.__new__(Block)
        layer._derived, fields = self.derived, vars(layer)
        fields["num_src"] = each(lambda counts: counts[hop + 1], reached)
        fields["num_dst"] = each(lambda counts: counts[hop], reached)
        fields["e_id"] = None if self.e_id is None else each(_part, spans, self.e_id)
        tables = each(lambda _: {}, spans) if self.edata is None else self.edata
        fields["edata"] = each(lambda at, own: {k: v[at] for k, v in own.items()}, spans, tables)
        if self.edge_mask is not None:
            fields["edge_mask"] = each(_part, spans, self.edge_mask)
        return layer, spans


def check_hops(edge_index: Any, hops: Hops, *, order: bool) -> None:
    """For edges that may have changed since they were sampled. Checking `order` waits for a GPU."""

    def check(index: torch.Tensor, edges: list[int], src: list[int], dst: list[int]) -> bool:
        if index.size(1) != sum(edges):
            return False
        if not order or not index.size(1):
            return True
        sources, ends = list(accumulate(src))[1:], list(accumulate(dst, initial=0))
        fits = [index[1].diff(prepend=index[1, :1]).min() >= 0]
        for hop, part in enumerate(index.split(edges, 1)):
            if part.size(1):
                low, high = part[0].aminmax()
                fits += [low >= 0, high < sources[hop]]
                fits += [part[1, 0] >= ends[hop], part[1, -1] < ends[hop + 1]]
        return bool(torch.stack(fits).all())

    ends = (_at_end(hops.nodes, end, edge_index) for end in (0, 2))
    sound = each(check, edge_index, hops.edges, *ends)
    if not all(sound.values() if isinstance(sound, dict) else [sound]):
        raise ValueError(
            "edge_index no longer has the edges that were sampled, hop by hop and sorted by "
            "destination, so it has no layers; take the layers first, and change the edges of each"
        )
