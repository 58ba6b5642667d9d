"""DGL's DataLoader."""

import functools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch

from .._base.inputs import as_int, check_switches
from .._base.native import resolve_device
from .._base.notices import say_runs_in_python
from .._distributed.channel import rank_and_ranks
from .._distributed.shard import Shard
from .._graph.dgl_graph import is_dgls
from .._graph.graph import Graph
from .._loader import loader as native
from .._loader.dropin import DropIn, check_torch_switches
from .._loader.trainers import EpochHook
from ._feed import Feed, Job
from ._hop_feed import HOP_SAMPLERS, HopFeed
from ._mirrors import native_form
from ._node_sets import ClusterGCNSampler, SAINTSampler
from ._samplers import EdgePredictionSampler, require_sampler
from ._set_feed import ClusterFeed, SaintFeed

# Options of torch's DataLoader that tune worker processes and transfers, and change no batch.
_WITHOUT_EFFECT = {
    "multiprocessing_context",
    "persistent_workers",
    "pin_memory",
    "pin_memory_device",
    "worker_init_fn",
}


def _feed_for(job: Job, sampler: Any) -> Feed:
    graph, sets = job.graph, (SAINTSampler, ClusterGCNSampler)
    form = native_form(sampler, graph, *HOP_SAMPLERS, *sets, EdgePredictionSampler)
    if isinstance(form, EdgePredictionSampler):
        inner = native_form(form.sampler, graph, *HOP_SAMPLERS)
        if not isinstance(inner, str):
            return HopFeed(job, form.sampler, form)
        form = inner
    if isinstance(form, sets):
        return (SaintFeed if isinstance(form, SAINTSampler) else ClusterFeed)(job, sampler)
    if not isinstance(form, str):
        return HopFeed(job, sampler, None)
    if isinstance(graph, Graph):
        raise TypeError(
            f"graph is a Graph, but {form} runs in Python, on DGL's graphs; give a DGLGraph, or "
            "write a sampler for gl.DataLoader"
        )
    from ._python_feed import PythonFeed

    say_runs_in_python(form)
    return PythonFeed(job, sampler)


class DataLoader(DropIn):
    """`dgl.dataloading.DataLoader`. docs/from-dgl.md lists the differences."""

    _made: Feed | None = None
    #: `indices`, as they were when the loader was made.
    _ids: Any = None
    #: What `set_epoch` chose, until it starts.
    _epoch: int | None = None

    def __init__(
        self,
        graph: Any,
        indices: Any,
        graph_sampler: Any,
        device: Any = None,
        use_ddp: bool = False,
        ddp_seed: int = 0,
        batch_size: int = 1,
        drop_last: bool = False,
        shuffle: bool = False,
        use_prefetch_thread: bool | None = None,
        use_alternate_streams: bool | None = None,
        pin_prefetcher: bool | None = None,
        use_uva: bool = False,
        gpu_cache: Any = None,
        *,
        num_workers: int = 0,
        prefetch_factor: int | None = None,
        generator: torch.Generator | None = None,
        timeout: float = 0,
        **kwargs: Any,
    ) -> None:
        check_switches(
            use_ddp=use_ddp,
            drop_last=drop_last,
            shuffle=shuffle,
            use_prefetch_thread=use_prefetch_thread,
            use_alternate_streams=use_alternate_streams,
            pin_prefetcher=pin_prefetcher,
            use_uva=use_uva,
        )
        check_torch_switches(kwargs)
        for name, value in kwargs.items():
            if name not in _WITHOUT_EFFECT and value is not None:
                raise TypeError(f"{name} is given, which this loader cannot honour; leave it out")
        if isinstance(graph, Shard):
            raise TypeError(
                "graph is a Shard, but this loader needs a whole graph; use gl.DataLoader"
            )
        if not (isinstance(graph, Graph) or is_dgls(graph, "DGLGraph")) or is_dgls(
            graph, "DGLBlock"
        ):
            raise TypeError(f"graph is a {type(graph).__name__}; give a DGLGraph or a Graph")
        require_sampler("graph_sampler", graph_sampler)
        self.graph, self.indices, self.graph_sampler = graph, indices, graph_sampler
        self.batch_size = as_int("batch_size", batch_size, 1)
        self.shuffle, self.drop_last, self.generator = shuffle, drop_last, generator
        self.use_ddp, self.use_uva = use_ddp, use_uva
        self.ddp_seed = as_int("ddp_seed", ddp_seed, -(2**63))
        self.num_workers = as_int("num_workers", num_workers, 0)
        self._threads = max(self.num_workers, int(bool(use_prefetch_thread)))
        factor = 0 if prefetch_factor is None else as_int("prefetch_factor", prefetch_factor, 1)
        self._prefetch = factor * self._threads or None

        if use_uva and not torch.cuda.is_available():
            raise ValueError("use_uva is True, but torch finds no GPU; turn it off")
        default = "cuda" if use_uva else getattr(graph, "device", "cpu")
        self.device = resolve_device(default if device is None else device)
        self._order: dict[str, Any] = {"shuffle": shuffle, "drop_last": drop_last, "seed": 0}
        if use_ddp:
            rank_and_ranks("use_ddp is True")
            self._order |= {"distributed": True, "timeout": timeout or None, "seed": self.ddp_seed}
        self._ids = self._feed().ids

    def _feed(self) -> Feed:
        if self._made is None:
            job = Job(
                graph=self.graph,
                indices=self.indices,
                ids=self._ids,
                batch_size=self.batch_size,
                order=self._order,
                device=self.device,
                threads=self._threads,
                prefetch=self._prefetch,
                use_uva=self.use_uva,
                attached=self._attached,
            )
            self._made = _feed_for(job, self.graph_sampler)
        return self._made

    def __len__(self) -> int:
        return len(self._ordering())

    def _ordering(self) -> native.DataLoader:
        return self._feed().dealer

    @functools.cached_property
    def _attached(self) -> dict[str, Any]:
        return {}

    def attach_data(self, name: str, data: Any) -> None:
        """Gives the table from which a sampler's `dgl.LazyFeature(name, ids)` takes its rows."""
        self._attached[name] = data

    @functools.cached_property
    def batch_sampler(self) -> Any:
        """For Lightning, which calls `batch_sampler.sampler.set_epoch` to say where it is."""
        return SimpleNamespace(sampler=EpochHook(self._epochs().announce))

    def set_epoch(self, epoch: int) -> None:
        """With `use_ddp`, chooses the next shuffle. Without a call, each epoch takes the next."""
        self._epoch = as_int("epoch", epoch, 0)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_made"}

    def __iter__(self) -> Iterator[Any]:
        chosen = self._epoch if self.use_ddp else None
        batches = self._feed().epoch(functools.partial(self._start, epoch=chosen))
        self._epoch = None
        return batches


class NodeDataLoader(DataLoader):
    """The name of `DataLoader` before DGL 1.0."""
