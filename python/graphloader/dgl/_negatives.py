"""DGL's negative samplers. They hold settings, by which the core draws."""

from .._base.inputs import INT32_MAX, as_int, check_switches
from .._loader.dropin import settings_repr


class PerSourceUniform:
    """For each edge, `k` pairs in a row with its source and a uniform destination."""

    def __init__(self, k: int) -> None:
        self.k = as_int("k", k, 0, INT32_MAX)

    def __repr__(self) -> str:
        return settings_repr(self, "k")


class GlobalUniform:
    """`k` uniform pairs for each edge, less the self-loops and repeats that are not wanted."""

    def __init__(self, k: int, exclude_self_loops: bool = True, replace: bool = False) -> None:
        check_switches(exclude_self_loops=exclude_self_loops, replace=replace)
        self.k = as_int("k", k, 0, INT32_MAX)
        self.exclude_self_loops, self.replace = exclude_self_loops, replace

    def __repr__(self) -> str:
        return settings_repr(self, "k", "exclude_self_loops", "replace")
