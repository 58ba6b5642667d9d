"""DGL's samplers of node sets, whose batch is the subgraph between those nodes."""

from typing import Any

import torch

from .._base.inputs import INT32_MAX, as_int, check_switches, choose
from .._graph.dgl_graph import is_dgls
from .._graph.graph import Graph
from .._sampling.subgraphs import Clusters
from ._mirrors import Mirror

PREFETCH = "prefetch_ndata", "prefetch_edata"
_DRAWS = {mode: f"{mode}_sampler" for mode in ("node", "edge", "walk")}
_OWN_DRAWS = "a sampler or prob of its own"


class SAINTSampler(Mirror):
    """`dgl.dataloading.SAINTSampler`. The loader's `indices` only say how many batches there are.

    `budget` is the number of nodes or edges to draw, or for walks (roots, length).
    """

    _PATH = "SAINTSampler"
    _SETTINGS = ("mode", "budget", *PREFETCH)
    _METHODS = ("sample", *_DRAWS.values())
    _SHOWN = ("mode", "budget")
    #: As in DGL, the weights of the nodes or edges to draw, in place of those by degree.
    prob: Any = None

    def __init__(
        self,
        mode: str,
        budget: Any,
        cache: bool = True,
        prefetch_ndata: Any = None,
        prefetch_edata: Any = None,
        output_device: Any = "cpu",
    ) -> None:
        check_switches(cache=cache)
        choose("mode", mode, _DRAWS)
        self.mode, self.budget, self.cache, self.output_device = mode, budget, cache, output_device
        self.prefetch_ndata, self.prefetch_edata = prefetch_ndata or [], prefetch_edata or []
        self._sizes()

    def _sizes(self) -> tuple[int, int]:
        """The number of draws, and the length of a walk."""
        if self.mode != "walk":
            return as_int("budget", self.budget, 1, INT32_MAX), 0
        if not isinstance(self.budget, list | tuple) or len(self.budget) != 2:
            raise TypeError(f"budget is {self.budget!r}; for walks give (roots, length)")
        roots, length = self.budget
        return as_int("budget[0]", roots, 1, INT32_MAX), as_int("budget[1]", length, 0, 2**30)

    @classmethod
    def _from_dgl(cls, theirs: Any) -> "SAINTSampler | str":
        for mode, method in _DRAWS.items():
            if theirs.sampler == getattr(theirs, method) and theirs.prob is None:
                return cls(mode, theirs.budget, True, theirs.prefetch_ndata, theirs.prefetch_edata)
        return f"{type(theirs).__name__} with {_OWN_DRAWS}"

    def _python_setting(self, graph: Any) -> str | None:
        is_ours = getattr(self.sampler, "__func__", None) is SAINTSampler.sampler
        return None if is_ours and self.prob is None else _OWN_DRAWS

    def _drawing(self, graph: Any) -> Any:
        theirs = self._in_dgl(graph, cache=self.cache)
        theirs.prob = self.prob
        return theirs

    def node_sampler(self, g: Any) -> Any:
        """Nodes of a `DGLGraph`, drawn by DGL's code."""
        return self._drawing(g).node_sampler(g)

    def edge_sampler(self, g: Any) -> Any:
        """The ends of edges of a `DGLGraph`, drawn by DGL's code."""
        return self._drawing(g).edge_sampler(g)

    def walk_sampler(self, g: Any) -> Any:
        """The nodes of walks on a `DGLGraph`, drawn by DGL's code."""
        return self._drawing(g).walk_sampler(g)

    def sampler(self, g: Any) -> Any:
        """Calls the one of those three that `mode` names."""
        return getattr(self, _DRAWS[self.mode])(g)

    def sample(self, g: Any, indices: Any) -> Any:
        """A subgraph of a `DGLGraph`, sampled by DGL's code."""
        theirs = self._in_dgl(g, output_device=None)
        theirs.sampler = self.sampler
        return theirs.sample(g, indices)


class ClusterGCNSampler(Mirror):
    """`dgl.dataloading.ClusterGCNSampler`. The loader's `indices` are clusters, from 0 to k - 1.

    DGL partitions a `DGLGraph`, and keeps the result in `cache_path`. A `Graph` is partitioned as
    by `Clusters.from_metis`, and nothing is kept.
    """

    _PATH = "ClusterGCNSampler"
    _SETTINGS = ("partition_offset", "partition_node_ids", *PREFETCH)

    def __init__(
        self,
        g: Any,
        k: int,
        cache_path: str = "cluster_gcn.pkl",
        balance_ntypes: Any = None,
        balance_edges: bool = False,
        mode: str = "k-way",
        prefetch_ndata: Any = None,
        prefetch_edata: Any = None,
        output_device: Any = None,
    ) -> None:
        check_switches(balance_edges=balance_edges)
        choose("mode", mode, {"k-way": None, "recursive": None})
        require_plain("g", g)
        self.prefetch_ndata, self.prefetch_edata = prefetch_ndata or [], prefetch_edata or []
        self.output_device = output_device
        if not isinstance(g, Graph):
            from dgl import dataloading

            options = cache_path, balance_ntypes, balance_edges, mode
            theirs = dataloading.ClusterGCNSampler(g, as_int("k", k, 1), *options)
            self.partition_offset = theirs.partition_offset
            self.partition_node_ids = theirs.partition_node_ids
            return
        if balance_ntypes is not None or balance_edges or mode != "k-way":
            raise ValueError(
                "balance_ntypes, balance_edges or mode is given, which only DGL's METIS takes; "
                "leave them out, or give a DGLGraph"
            )
        k = as_int("k", k, 1, g.num_nodes)
        clusters = Clusters.from_metis(g, k)._partition
        ordered, self.partition_node_ids = clusters.long().sort(stable=True)
        self.partition_offset = torch.searchsorted(ordered, torch.arange(k + 1))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(k={len(self.partition_offset) - 1})"

    @classmethod
    def _from_dgl(cls, theirs: Any) -> "ClusterGCNSampler":
        ours = cls.__new__(cls)
        vars(ours).update({name: getattr(theirs, name) for name in cls._SETTINGS})
        return ours

    def sample(self, g: Any, partition_ids: Any) -> Any:
        """The subgraph of some clusters of a `DGLGraph`, cut out by DGL's code."""
        return self._dgls_class(g).sample(self, g, partition_ids)


def require_plain(argument: str, graph: Any) -> None:
    if isinstance(graph, Graph):
        typed = bool(graph.node_types)
    elif is_dgls(graph, "DGLGraph"):
        typed = not graph.is_homogeneous
    else:
        raise TypeError(f"{argument} is a {type(graph).__name__}; give a DGLGraph or a Graph")
    if typed:
        raise ValueError(
            f"{argument} has node or edge types, and this sampler takes none; give one without, "
            "such as dgl.to_homogeneous makes"
        )
