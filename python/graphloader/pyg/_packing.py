"""Many small graphs as the tables of one `Graph`, and their rows as PyG's `Batch`.

Each small graph is a node without edges. An attribute is a ragged table, whose items run along the
dimension that PyG would concatenate. So the core's gather of some nodes is that concatenation, and
all that is left is to add the running sum of what `__inc__` gave for those graphs.

Sizes and running sums are kept on the host, where PyG wants them, and in NumPy, whose calls cost a
fraction of torch's.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from .._base.inputs import is_integer
from .._base.ragged import Ragged
from .._graph.graph import Graph
from .._sampling.batch import Batch
from ._holdings import UnpackableError


def _only(values: Iterable[Any], what: str) -> Any:
    first, *others = set(values)
    if others:
        raise UnpackableError(f"graphs that differ in {what}")
    return first


def _is_listed(value: Any) -> bool:
    """Whether PyG puts such values in a list as they are."""
    if isinstance(value, list | tuple):
        return not value or isinstance(value[0], list | tuple) or _is_plain(value[0])
    return _is_plain(value) and not isinstance(value, int | float)


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | bytes | int | float | np.ndarray | np.generic)


class _Tables:
    """What is known of each graph: its items for the core, and its counts for the host."""

    def __init__(self, graphs: int) -> None:
        self.graph = Graph.from_edges([], [], graphs)
        self.counts = np.empty((graphs, 0), np.int64)

    def add_items(self, items: torch.Tensor, sizes: Sequence[int]) -> str:
        name = str(len(self.graph.ndata))
        self.graph.ndata[name] = Ragged(items, np.cumsum([0, *sizes]))
        return name

    def add_counts(self, counts: Any) -> int:
        """Takes one or several for each graph, and returns the place of the first."""
        place = self.counts.shape[1]
        self.counts = np.hstack([self.counts, np.reshape(counts, (len(self.counts), -1))])
        return place


class _Chosen:
    """The graphs of one batch. `counts` and `sums` have a row for each place in the counts."""

    def __init__(self, tables: _Tables, rows: Batch) -> None:
        self.items: Any = rows.ndata
        self.ids, self.device = rows.n_id.cpu().numpy(), rows.n_id.device
        self.counts = tables.counts.take(self.ids, 0).T
        self.sums = np.zeros((len(self.counts), len(self.ids) + 1), np.int64)
        self.counts.cumsum(1, out=self.sums[:, 1:])

    def delivered(self, array: Any) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def batch_and_ptr(self, sizes: int) -> tuple[torch.Tensor, torch.Tensor]:
        owners = np.arange(len(self.ids)).repeat(self.counts[sizes])
        return self.delivered(owners), self.delivered(self.sums[sizes].copy())


class _Listed:
    """An attribute such as a name, of which a batch has a list."""

    def __init__(self, values: list[Any], tables: _Tables) -> None:
        self._values, self.sizes = values, tables.add_counts([1] * len(values))

    def collate(self, chosen: _Chosen) -> tuple[list[Any], None]:
        return list(map(self._values.__getitem__, chosen.ids.tolist())), None


class _Joined:
    """An attribute of tensors or numbers, of which a batch has one tensor."""

    def __init__(
        self,
        name: str,
        values: list[Any],
        graphs: Sequence[Any],
        stores: list[Any],
        tables: _Tables,
    ) -> None:
        if isinstance(values[0], torch.Tensor):
            values, self._dim = _along_a_dimension(name, values, graphs, stores)
            items, sizes = _concatenated(name, values, self._dim)
        else:
            items, sizes, self._dim = torch.tensor(values, device="cpu"), [1] * len(values), 0
        steps = _steps(name, values, graphs, stores)
        self._steps = None
        if steps.dim() > 1 or steps.any():
            self._shift_shape = _aligned(name, steps, items, self._dim)
            first = tables.add_counts(steps.long().numpy())
            self._steps, self._step = slice(first, first + steps[0].numel()), steps[0].clone()
        self._dtype = torch.result_type(items, steps) if steps.dim() > 1 else items.dtype
        self.device, self.sizes = items.device, tables.add_counts(sizes)
        self._items = tables.add_items(_narrowed(items), sizes)

    def collate(self, chosen: _Chosen) -> tuple[torch.Tensor, torch.Tensor]:
        """Also returns what was added to each graph's part."""
        items, dim, graphs = chosen.items[self._items].values, self._dim, len(chosen.ids)
        if dim:
            items = items.movedim(0, dim)
        value = items.to(self._dtype, memory_format=torch.contiguous_format).contiguous()
        if self._steps is None:
            return value, torch.from_numpy(np.zeros(graphs, np.int64))
        sums = chosen.sums[self._steps, :-1].T
        shifts = sums.repeat(chosen.counts[self.sizes], 0).reshape(-1, *self._shift_shape)
        value += chosen.delivered(shifts).to(self._dtype).movedim(0, dim)
        increments = torch.from_numpy(sums.reshape(graphs, *self._step.shape).copy())
        return value, increments.to(self._step.dtype)


def _along_a_dimension(
    name: str, values: list[torch.Tensor], graphs: Sequence[Any], stores: list[Any]
) -> tuple[list[torch.Tensor], int]:
    """The tensors to concatenate, and the dimension."""
    forms = ((v.dtype, v.device, v.dim(), v.layout, v.is_nested, v.requires_grad) for v in values)
    _, _, dims, layout, nested, learned = _only(forms, f"the dtype, device or shape of {name!r}")
    if layout != torch.strided or nested or learned or values[0].is_quantized:
        raise UnpackableError(f"{name!r}, which is not dense or requires gradients,")
    asked = zip(graphs, values, stores, strict=True)
    dim = _only((g.__cat_dim__(name, v, s) for g, v, s in asked), f"the __cat_dim__ of {name!r}")
    if dim is None or not dims:
        return [value.unsqueeze(0) for value in values], 0
    return values, range(dims)[dim]


def _concatenated(
    name: str, values: list[torch.Tensor], dim: int
) -> tuple[torch.Tensor, list[int]]:
    """The items of all graphs, and how many each has."""
    shapes = [value.shape for value in values]
    _only((shape[:dim] + shape[dim + 1 :] for shape in set(shapes)), f"the shape of {name!r}")
    return torch.cat(values, dim).movedim(dim, 0), [shape[dim] for shape in shapes]


def _narrowed(items: torch.Tensor) -> torch.Tensor:
    """A small graph's ids and categories fit in a byte or two, and are quicker to gather so."""
    if items.dtype != torch.int64 or not items.numel():
        return items
    least, most = map(int, items.aminmax())
    for dtype in torch.uint8, torch.int16, torch.int32:
        if torch.iinfo(dtype).min <= least and most <= torch.iinfo(dtype).max:
            return items.to(dtype)
    return items


def _steps(name: str, values: list[Any], graphs: Sequence[Any], stores: list[Any]) -> torch.Tensor:
    """For each graph, what it adds to the values of the graphs after it."""
    steps = [g.__inc__(name, v, s) for g, v, s in zip(graphs, values, stores, strict=True)]
    what = f"the form of the __inc__ of {name!r}"
    if _only((isinstance(step, torch.Tensor) for step in steps), what):
        _only((step.shape for step in steps), what)
        return torch.stack(steps).cpu()
    return torch.tensor(steps, device="cpu")


def _aligned(name: str, steps: torch.Tensor, items: torch.Tensor, dim: int) -> list[int]:
    """The shape in which one graph's step is added to each of its items."""
    shape = [1] * (items.dim() - steps.dim() + 1) + list(steps.shape[1:])
    fits = len(shape) == items.dim() and shape.pop(dim) == 1
    fits = fits and all(n in (1, size) for n, size in zip(shape, items.shape[1:], strict=True))
    if not fits or not is_integer(steps) or items.dtype == torch.bool:
        raise UnpackableError(f"{name!r}, whose __inc__ may change its shape or dtype,")
    return shape


class _Store:
    """The attributes of one node type, of one edge type, or of whole graphs."""

    def __init__(
        self, graphs: Sequence[Any], stores: list[Any], excluded: set[str], tables: _Tables
    ) -> None:
        from torch_geometric.data.storage import NodeStorage

        _only((frozenset(store._mapping) - excluded for store in stores), "their attributes")
        self.columns: dict[str, _Listed | _Joined] = {}
        for name in stores[0]._mapping:
            if name in excluded or name == "ptr":
                continue
            values = [store._mapping[name] for store in stores]
            if name == "num_nodes" or all(map(_is_listed, values)):
                self.columns[name] = _Listed(values, tables)
                continue
            kind = _only(map(type, values), f"the type of {name!r}")
            if kind is not torch.Tensor and not issubclass(kind, int | float):
                raise UnpackableError(f"{name!r}, of type {kind.__name__},")
            self.columns[name] = _Joined(str(name), values, graphs, stores, tables)
        self._nodes = None
        counted = (isinstance(s, NodeStorage) and s.can_infer_num_nodes for s in stores)
        if _only(counted, "their attributes"):
            self._nodes = tables.add_counts([int(store.num_nodes or 0) for store in stores])

    def fill(
        self, store: Any, chosen: _Chosen, followed: set[str]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns what PyG needs to take the batch apart: slices and increments, by attribute."""
        slices, increments = {}, {}
        for name, column in self.columns.items():
            value, added = column.collate(chosen)
            if name == "num_nodes":
                store._num_nodes, store.num_nodes = value, sum(value)
                continue
            store[name], increments[name] = value, added
            slices[name] = torch.from_numpy(chosen.sums[column.sizes])
            if name in followed:
                store[f"{name}_batch"], store[f"{name}_ptr"] = chosen.batch_and_ptr(column.sizes)
        if self._nodes is not None:
            store["batch"], store["ptr"] = chosen.batch_and_ptr(self._nodes)
        return slices, increments


def _stores_by_key(graphs: Sequence[Any]) -> list[list[Any]]:
    stores: dict[Any, list[Any]] = {store._key: [] for store in graphs[0].stores}
    for graph in graphs:
        for store in graph.stores:
            stores.setdefault(store._key, []).append(store)
    _only(map(len, stores.values()), "their node or edge types")
    return list(stores.values())


class Pack:
    """Raises UnpackableError unless its batches would be exactly those that PyG collates."""

    def __init__(self, graphs: Sequence[Any], followed: set[str], excluded: set[str]) -> None:
        from torch_geometric import data

        kind = _only(map(type, graphs), "their class")
        if not issubclass(kind, data.Data | data.HeteroData) or issubclass(kind, data.Batch):
            raise UnpackableError(f"items of type {kind.__name__}")
        self._tables, self._followed = _Tables(len(graphs)), followed
        self.graph = self._tables.graph
        self._empty = data.Batch(_base_cls=kind).stores_as(graphs[0])
        self._stores = {
            stores[0]._key: _Store(graphs, stores, excluded, self._tables)
            for stores in _stores_by_key(graphs)
        }
        columns = (column for store in self._stores.values() for column in store.columns.values())
        devices = [column.device for column in columns if isinstance(column, _Joined)]
        #: Where the graphs are.
        self.device = next((d for d in devices if d.type != "cpu"), torch.device("cpu"))

    def collate(self, rows: Batch) -> Any:
        """PyG's batch of the graphs that are the nodes of `rows`."""
        batch = copy.copy(self._empty)  # PyG's constructor makes a class each time.
        chosen = _Chosen(self._tables, rows)
        all_slices: dict[Any, Any] = {}
        all_increments: dict[Any, Any] = {}
        for store in batch.stores:
            slices, increments = self._stores[store._key].fill(store, chosen, self._followed)
            if store._key is None:
                all_slices |= slices
                all_increments |= increments
            elif slices:
                all_slices[store._key], all_increments[store._key] = slices, increments
        batch._num_graphs = rows.batch_size
        batch._slice_dict, batch._inc_dict = all_slices, all_increments
        return batch
