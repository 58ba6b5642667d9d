"""Negatives for `as_edge_prediction_sampler`. None of them is an edge of the graph."""

from ._negatives import GlobalUniform, PerSourceUniform

__all__ = ["GlobalUniform", "PerSourceUniform", "Uniform"]

Uniform = PerSourceUniform
