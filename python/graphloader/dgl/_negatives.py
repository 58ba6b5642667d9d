"""DGL's negative samplers. They hold settings, by which the core draws."""

from collections.abc import Mapping
from typing import Any

from .._base.inputs import INT32_MAX, as_int, check_switches
from ._mirrors import Mirror


class _Negatives(Mirror):
    _METHODS = ("__call__", "_generate")
    #: Whether no negative may be an edge of the graph.
    _strict = True

    def __call__(self, g: Any, eids: Any) -> Any:
        """The negatives of some edges of a `DGLGraph`, drawn by DGL's code."""
        if not isinstance(eids, Mapping):
            return self._generate(g, eids, g.to_canonical_etype(None))
        by_type = {g.to_canonical_etype(etype): ids for etype, ids in eids.items()}
        return {etype: self._generate(g, ids, etype) for etype, ids in by_type.items()}

    def _generate(self, g: Any, eids: Any, canonical_etype: Any) -> Any:
        return self._in_dgl(g)._generate(g, eids, canonical_etype)


class PerSourceUniform(_Negatives):
    """For each edge, `k` pairs in a row with its source and a uniform destination."""

    _PATH = "negative_sampler.PerSourceUniform"
    _SETTINGS = _SHOWN = ("k",)

    def __init__(self, k: int) -> None:
        self.k = as_int("k", k, 0, INT32_MAX)

    @classmethod
    def _from_dgl(cls, theirs: Any) -> "PerSourceUniform":
        ours = cls(theirs.k)
        ours._strict = False
        return ours


class GlobalUniform(_Negatives):
    """`k` uniform pairs for each edge, less the self-loops and repeats that are not wanted."""

    _PATH = "negative_sampler.GlobalUniform"
    _SETTINGS = _SHOWN = ("k", "exclude_self_loops", "replace")

    def __init__(self, k: int, exclude_self_loops: bool = True, replace: bool = False) -> None:
        check_switches(exclude_self_loops=exclude_self_loops, replace=replace)
        self.k = as_int("k", k, 0, INT32_MAX)
        self.exclude_self_loops, self.replace = exclude_self_loops, replace

    @classmethod
    def _from_dgl(cls, theirs: Any) -> str:
        """Ours draws no spares, and a script may count on as many as DGL's gives."""
        return "DGL's GlobalUniform"
