"""Tensors into the native core, and its arrays out as tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

from .. import _core

ABSENT = _core.Array()
VECTOR = -1

NATIVE_DTYPES = {getattr(torch, name): code for name, code in _core.DType.__members__.items()}
_TORCH_DTYPES = {int(code): dtype for dtype, code in NATIVE_DTYPES.items()}

# Without a way to take over a tensor's handle, the core must allocate for itself.
_adopt_handles: Any = getattr(
    getattr(torch._C, "_aoti", None), "alloc_tensors_by_stealing_from_void_ptrs", None
)
ALLOCATOR = _core.torch_allocator() if _adopt_handles else None


def resolve_device(device: Any) -> torch.device:
    """Checks that `device` can be used, and fills in a GPU's index."""
    try:
        resolved = torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"device is {device!r}; use 'cpu', 'cuda' or 'cuda:N'") from error
    if resolved.type == "cpu":
        return torch.device("cpu")
    if resolved.type != "cuda":
        raise ValueError(f"device is {device!r}; use 'cpu', 'cuda' or 'cuda:N'")
    if not torch.cuda.is_available():
        raise ValueError(f"device is {device!r}, but torch finds no GPU; use device='cpu'")
    torch.cuda.init()
    index = torch.cuda.current_device() if resolved.index is None else resolved.index
    return torch.device("cuda", index)


def native_device(device: torch.device) -> _core.Device:
    return _core.Device.cuda(device.index) if device.type == "cuda" else _core.Device()


def current_stream(device: torch.device) -> int:
    return int(torch.cuda.current_stream(device).cuda_stream) if device.type == "cuda" else 0


def context(device: torch.device) -> Any:
    return _core.Context(native_device(device), current_stream(device), ALLOCATOR)


class Loans(list[torch.Tensor]):
    """Lends contiguous vectors to the core, and keeps them alive for as long as it lives."""

    def __call__(self, vector: torch.Tensor | None) -> _core.Array:
        if vector is None:
            return ABSENT
        self.append(vector)
        dtype, device = NATIVE_DTYPES[vector.dtype], native_device(vector.device)
        return _core.Array.borrow(vector.data_ptr(), dtype, len(vector), VECTOR, -1, device)


def borrow_rows(tensor: torch.Tensor, rows: int, width: int, stride: int) -> _core.Array:
    """The tensor's memory as rows of bytes; `width` and `stride` count its elements."""
    size = tensor.element_size()
    device = native_device(tensor.device)
    return _core.Array.borrow(
        tensor.data_ptr(), _core.DType.uint8, rows, width * size, stride * size, device
    )


def typed(raw: torch.Tensor, dtype: torch.dtype, shape: Sequence[int]) -> torch.Tensor:
    """A vector of bytes as a tensor. The dtype comes last, so autograd sees no view."""
    if len(shape) == 1:
        return raw.view(dtype)
    if not shape:
        return raw.view(dtype)[0].detach()
    return raw.view(*shape[:-1], -1).view(dtype)


def to_tensor(
    array: _core.Array, dtype: torch.dtype | None = None, shape: Sequence[int] | None = None
) -> torch.Tensor:
    """A tensor that owns a contiguous array's memory, and is safe on the current stream."""
    as_rows = shape is None or (len(shape) == 2 and shape[0] == array.rows)
    code, rows, cols, gpu, from_torch, capsule = array.export(as_rows)
    if dtype is None or shape is None:
        dtype, shape = _TORCH_DTYPES[code], (rows,) if cols == VECTOR else (rows, cols)
    if capsule is None:
        return torch.empty(shape, dtype=dtype, device="cpu" if gpu < 0 else f"cuda:{gpu}")
    raw = _adopt_handles([capsule])[0] if from_torch else from_dlpack(capsule)
    if gpu >= 0 and from_torch:
        raw.record_stream(torch.cuda.current_stream(gpu))
    elif gpu >= 0:
        raw = raw.clone()  # The user's record_stream works only on memory that torch owns.
    if len(shape) == 1 or (as_rows and cols != VECTOR):
        return raw.view(dtype)
    return typed(raw, dtype, shape)


def to_mask(array: _core.Array) -> torch.Tensor:
    return to_tensor(array, torch.bool, (array.rows,))
