"""What was built, and what is in use."""

from typing import Any

import torch

from .. import _core
from .native import ALLOCATOR


def _allocator() -> str:
    if ALLOCATOR is not None:
        return "torch"
    if not _core.HAS_TORCH_ADAPTER:
        return "own: built without the torch adapter"
    return f"own: torch {torch.__version__} lacks the C interface that the adapter needs"


def info() -> dict[str, Any]:
    """Describes this installation. It counts the GPUs, but does not start CUDA."""
    cuda = _core.CUDA_VERSION
    return {
        "version": _core.VERSION,
        "torch": str(torch.__version__),
        "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else None,
        "gpus": torch.cuda.device_count() if cuda else 0,
        "torch_adapter": _core.HAS_TORCH_ADAPTER,
        "allocator": _allocator(),
        "gather_instructions": _core.GATHER_INSTRUCTIONS,
        "checked": _core.is_checked(),
        "stream_version": _core.STREAM_VERSION,
    }
