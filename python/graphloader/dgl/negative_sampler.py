"""Negatives for `as_edge_prediction_sampler`. None of them is an edge of the graph."""

from .._inputs import as_int

__all__ = ["GlobalUniform", "PerSourceUniform", "Uniform"]


class PerSourceUniform:
    """For each edge, `k` pairs in a row with its source and a uniform destination."""

    def __init__(self, k: int) -> None:
        self.k = as_int("k", k, 0, 2**31 - 1)


Uniform = PerSourceUniform


class GlobalUniform:
    """`k` uniform pairs for each edge, less the self-loops and repeats that are not wanted."""

    def __init__(self, k: int, exclude_self_loops: bool = True, replace: bool = False) -> None:
        self.k = as_int("k", k, 0, 2**31 - 1)
        self.exclude_self_loops, self.replace = exclude_self_loops, replace
