"""Negatives for `as_edge_prediction_sampler`. They avoid the edges of the graph."""

from ._negatives import GlobalUniform, PerSourceUniform

__all__ = ["GlobalUniform", "PerSourceUniform", "Uniform"]

Uniform = PerSourceUniform
