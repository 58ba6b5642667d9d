"""A loader's checked arguments."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from .. import _core
from .._base.inputs import out_of_memory
from .._base.native import ALLOCATOR, native_device
from .._graph.graph import Graph
from .._sampling.sampler import Sampler
from .._sampling.seeds import Seeds
from .placement import PLACES, Placement
from .settings import describe


@dataclass(frozen=True)
class LoaderConfig:
    """Pickles hold one, so a field that is added needs a plain default, which old ones get."""

    graph: Graph
    seeds: Seeds
    sampler: Sampler
    batch_size: int
    shuffle: bool
    drop_last: bool
    has_batch_sampler: bool
    device: torch.device
    num_workers: int
    seed: int
    node_features: Any
    edge_features: Any
    widen: tuple[str, ...]
    edge_ids: bool
    #: Zero leaves it to the builder.
    prefetch: int
    placement: Placement
    #: Pairs of a table's name and its reduction.
    aggregate: tuple[tuple[str, str], ...] = ()
    pad: bool = False
    distinct: bool = False
    #: With `own_seeds`, the partition's number of ranks and the checksum of its owners.
    dealt_by: tuple[int, str] | None = None

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What the order and the picks depend on, apart from the seed and the tables' values."""
        order: dict[str, Any] = (
            {"batch_sampler": True}
            if self.has_batch_sampler
            else {name: getattr(self, name) for name in ("batch_size", "shuffle", "drop_last")}
        )
        return {
            **describe("graph", self.graph._settings()),
            "seeds": type(self.seeds).__name__,
            **describe("seeds", self.seeds._settings()),
            "sampler": type(self.sampler).__name__,
            **describe("sampler", self.sampler._settings()),
            **order,
            **describe(
                "own_seeds", dict(zip(("ranks", "owners"), self.dealt_by or (), strict=False))
            ),
        }

    def out_of_memory(self, error: MemoryError, seeds: Seeds | None = None) -> MemoryError:
        """Names what the size of a batch, of the loader's seeds or of `seeds`, follows from."""
        ahead = self.prefetch or 2 * self.num_workers
        return out_of_memory(
            error,
            f"batch_size is {self.batch_size}, for {seeds or self.seeds!r:.200} and "
            f"{self.sampler!r:.200}, and prefetch is {ahead}, so lower batch_size, the fan-outs or "
            "another of these sizes"
            + (", or place less on the GPU" if self.device.type == "cuda" else ""),
        )

    def native_options(self) -> _core.LoaderOptions:
        return _core.LoaderOptions(
            batch_size=self.batch_size,
            shuffle=self.shuffle,
            drop_last=self.drop_last,
            random_seed=self.seed,
            num_workers=self.num_workers,
            prefetch=self.prefetch,
            device=native_device(self.device),
            allocator=ALLOCATOR,
            topology=PLACES[self.placement.topology],
            cache_bytes=self.placement.cache_bytes,
            cache_fill=_core.CacheFill.__members__[self.placement.cache_fill],
            edge_ids=self.edge_ids,
            pad=self.pad,
            distinct=self.distinct,
        )
