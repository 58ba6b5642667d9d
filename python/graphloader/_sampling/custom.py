"""The base of the samplers that users write in Python."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import torch

from .._base.inputs import as_tensor
from .._graph.graph import Graph
from .batch import Batch
from .sampler import Sampler


class PythonSampler(Sampler, ABC):
    """The base of a sampler of your own. Define `sample`, from `pick` and `relabel`; the loader
    adds seeds, features, workers, ranks and resuming.

    Attributes without a leading underscore are its settings, which a loaded state must match.
    """

    _IN_PYTHON = True

    @abstractmethod
    def sample(self, graph: Graph, seeds: Batch, key: int) -> Batch:
        """Returns `Batch(n_id=..., edge_index=..., e_id=...)` or `Batch(n_id=..., blocks=...)`.

        Several workers may call it at once, and an interrupted batch is sampled again. So let it
        change nothing, and take all its randomness from `key`.

        Args:
            graph: The loader's graph.
            seeds: A batch of the seeds alone, on the CPU, without features. The result's `n_id`
                must start with its `n_id`.
            key: A number below 2^62 that follows from the loader's seed, the epoch and the batch.
        """

    def _changed(self) -> dict[str, Any]:
        return {name: _setting(value) for name, value in vars(self).items() if name[0] != "_"}


def _setting(value: Any) -> Any:
    """What is equal in every process: numbers, text and arrays, and of other objects the class."""
    if isinstance(value, Mapping):
        return {key: _setting(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_setting, value))
    if isinstance(value, Set):
        return sorted(map(_setting, value), key=str)
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        value = as_tensor("sampler", value)
    if isinstance(value, torch.Tensor) and value.layout == torch.strided:
        return value.detach() if value.dim() else _setting(value.item())
    if isinstance(value, range) or (isinstance(value, float) and math.isnan(value)):
        return repr(value)  # A NaN would differ from itself.
    return value if isinstance(value, int | float | str | None) else type(value).__name__
