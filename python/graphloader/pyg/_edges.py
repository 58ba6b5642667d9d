"""The forms in which a store holds its edges, and the orders in which PyG lists them."""

from typing import Any

import torch

from .._graph.pyg_data import edge_key, entries


def device_of(store: Any) -> torch.device:
    device = getattr(store.get(edge_key(store)), "device", "cpu")
    return torch.device(device() if callable(device) else device)


class Adjacency:
    """Makes sparse matrices of the same kind as a store's."""

    def __init__(self, key: str, matrix: Any) -> None:
        self.key, self._matrix = key, matrix
        is_csr = getattr(matrix, "layout", None) == torch.sparse_csr
        self._values = matrix.values() if is_csr else entries(key, matrix)[2]

    def of(self, edge_index: torch.Tensor, e_id: torch.Tensor | None, size: tuple[int, int]) -> Any:
        if self.key == "adj_t":
            edge_index, size = edge_index.flip(0), size[::-1]
        values = None
        if self._values is not None and e_id is not None:
            values = self._values[e_id.to(self._values.device)].to(edge_index.device)
        if not isinstance(self._matrix, torch.Tensor):
            row, column = edge_index
            return type(self._matrix)(
                row=row, col=column, value=values, sparse_sizes=size, trust_data=True
            )
        if values is None:
            values = edge_index.new_ones(edge_index.size(1), dtype=self._matrix.dtype)
        coo = torch.sparse_coo_tensor(edge_index, values, (*size, *values.shape[1:]))
        return coo.coalesce().to_sparse(layout=self._matrix.layout)


def sorted_by(major: torch.Tensor, minor: torch.Tensor) -> torch.Tensor:
    """The stable order by `major`, then by `minor`."""
    order = minor.argsort(stable=True)
    return order[major[order].argsort(stable=True)]


def with_reverses(own: torch.Tensor, opposite: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The distinct pairs among `own` and the flipped `opposite`, by destination and source, and
    where each first occurs in the two laid end to end.
    """
    both = torch.cat([own, opposite.flip(0)], 1)
    order = sorted_by(both[1], both[0])
    both = both[:, order]
    first = torch.ones_like(order, dtype=torch.bool)
    first[1:] = (both[:, 1:] != both[:, :-1]).any(0)
    return both[:, first], order[first]
