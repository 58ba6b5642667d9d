"""What batches and blocks share: moving all their tensors at once."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from .._base.ragged import Ragged

_Self = TypeVar("_Self", bound="Tensors")


def _map(value: Any, function: Callable[[torch.Tensor], Any]) -> Any:
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, dict):
        return {key: _map(item, function) for key, item in value.items()}
    if isinstance(value, list):
        return [_map(item, function) for item in value]
    if isinstance(value, Tensors | Ragged):
        mapped = copy.copy(value)
        vars(mapped).update(_map(vars(mapped), function))
        return mapped
    return value


@dataclass
class Derived:
    """The forms of a loader's edges that its consumer has had to derive from the other. The loader
    then writes that form itself, and if both are wanted, `edge_index`.
    """

    csc: bool = False
    edge_index: bool = False


class Tensors:
    __slots__ = ("__dict__", "__weakref__", "_derived")
    _derived: Derived | None

    def _note(self, form: str) -> None:
        if derived := getattr(self, "_derived", None):
            setattr(derived, form, True)

    def __getstate__(self) -> dict[str, Any]:
        """A sparse matrix shares memory that a copy would not, and is quick to make again."""
        return {name: value for name, value in vars(self).items() if name != "adj"}

    def __copy__(self: _Self) -> _Self:
        twin = object.__new__(type(self))
        vars(twin).update(self.__getstate__())
        twin._derived = getattr(self, "_derived", None)
        return twin

    def to(self: _Self, device: Any, non_blocking: bool = False) -> _Self:
        """A copy whose tensors are on `device`. Those that are there already are shared."""
        target = torch.device(device)
        moved: _Self = _map(self, lambda tensor: tensor.to(target, non_blocking=non_blocking))
        return moved

    def pin_memory(self: _Self) -> _Self:
        """A copy in pinned memory, as torch's DataLoader asks for with `pin_memory=True`."""
        pinned: _Self = _map(self, torch.Tensor.pin_memory)
        return pinned

    def record_stream(self, stream: Any) -> None:
        """Calls `record_stream` on every CUDA tensor, before another stream uses them."""
        _map(self, lambda tensor: tensor.record_stream(stream) if tensor.is_cuda else None)

    def _cloned(self: _Self) -> _Self:
        cloned: _Self = _map(self, torch.Tensor.clone)
        return cloned

    def __repr__(self) -> str:
        shown = {name: value for name, value in self.__getstate__().items() if name[0] != "_"}
        shapes = _map(shown, lambda tensor: list(tensor.shape))
        parts = (f"{name}={value}" for name, value in shapes.items() if value not in (None, {}))
        return f"{type(self).__name__}({', '.join(parts)})"
