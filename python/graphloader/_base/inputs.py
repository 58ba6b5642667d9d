"""Turns what users pass into checked values. `name` is the argument's, for messages."""

import datetime
import math
import operator
import reprlib
import warnings
from collections.abc import Mapping, Set
from typing import Any, TypeVar

import numpy as np
import torch

from .interrupts import is_interrupt

_T = TypeVar("_T")

INT32_MAX = 2**31 - 1
INT64_MAX = 2**63 - 1
_INTEGERS = {getattr(torch, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)}


def as_tensor(name: str, value: Any) -> torch.Tensor:
    """A dense tensor, sharing memory where it can. Dates become int64 nanoseconds."""
    if not isinstance(value, torch.Tensor):
        return _from_numpy(name, value)
    if value.is_quantized:
        raise TypeError(f"{name} has dtype {value.dtype}; call dequantize() or int_repr() on it")
    if value.layout != torch.strided or value.is_nested:
        raise TypeError(f"{name} has layout {value.layout}, or is nested; give a dense tensor")
    if value.device.type not in ("cpu", "cuda"):
        raise ValueError(f"{name} is on {value.device}; move it to the CPU or a CUDA device")
    try:
        held = value.untyped_storage().nbytes() if value.data_ptr() else 0
    except RuntimeError as error:
        if is_interrupt(error):
            raise
        raise TypeError(f"{name} is a {type(value).__name__} without memory of its own") from error
    if value.numel() and held < (value.storage_offset() + extent(value)) * value.element_size():
        raise ValueError(f"{name} reaches past the {held} bytes of its storage; give it anew")
    return value.detach()


def extent(tensor: torch.Tensor) -> int:
    """How many elements a tensor that is not empty spans."""
    return 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))


def _from_numpy(name: str, value: Any) -> torch.Tensor:
    try:
        if isinstance(value, range):
            value = np.arange(value.start, value.stop, value.step)
        array = np.asarray(value)
    except MemoryError as error:
        raise out_of_memory(error, f"{name} is {reprlib.repr(value)}, so give less") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"{name} is not an array of one shape and dtype: {error}") from error
    if array.dtype == object and array.size and isinstance(array.flat[0], datetime.date):
        array = np.array([_in_utc(item) for item in array.flat], "datetime64").reshape(array.shape)
    if array.dtype.kind in "Mm":
        array = _nanoseconds(name, array)
    size = array.itemsize or 1
    if not array.dtype.isnative or any(step < 0 or step % size for step in array.strides):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    try:
        if array.flags.writeable:
            return torch.from_numpy(array)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            return torch.from_numpy(array)
    except TypeError as error:
        raise TypeError(
            f"{name} is a {type(value).__name__} of dtype {array.dtype}; give an array of numbers"
        ) from error


def _in_utc(item: Any) -> Any:
    if getattr(item, "tzinfo", None) is None:
        return item
    return item.astimezone(datetime.timezone.utc).replace(tzinfo=None)


def _nanoseconds(name: str, array: Any) -> Any:
    converted = array.astype(f"{array.dtype.kind}8[ns]")
    lost = np.flatnonzero(converted.astype(array.dtype) != array)
    if len(lost):
        raise ValueError(
            f"{name}[{lost[0]}] is {array.flat[lost[0]]}; give a time within 292 years of 1970"
        )
    return converted.view(np.int64)


def is_integer(tensor: torch.Tensor) -> bool:
    return tensor.dtype in _INTEGERS


def widen(name: str, integers: torch.Tensor) -> torch.Tensor:
    """Integers of any dtype as int64."""
    if integers.dtype != torch.uint64:
        return integers.long()
    signed = integers.view(torch.int64)
    if signed.numel() and signed.min() < 0:
        raise IndexError(f"{name} holds {int(signed.min()) + 2**64}; the limit is 2^63 - 1")
    return signed


def as_vector(name: str, value: Any, *, stays: bool = False) -> torch.Tensor:
    """A contiguous vector: on the CPU, unless it `stays` on its device."""
    vector = as_tensor(name, value)
    if vector.dim() != 1:
        raise ValueError(f"{name} has shape {list(vector.shape)}; give one dimension")
    return (vector if stays else vector.cpu()).resolve_neg().contiguous()


def as_ids(name: str, value: Any, *, stays: bool = False) -> torch.Tensor:
    """`as_vector`, of int32 or int64. The core checks the range as it copies."""
    ids = as_vector(name, value, stays=stays)
    if not ids.numel():
        return torch.empty(0, dtype=torch.int64, device="cpu")
    if not is_integer(ids):
        raise TypeError(f"{name} has dtype {ids.dtype}; ids must be integers")
    return ids if ids.dtype == torch.int32 else widen(name, ids)


def require_below(name: str, ids: torch.Tensor, count: int) -> None:
    """For ids that the core will not see."""
    for end in map(int, ids.aminmax()) if len(ids) else ():
        if not 0 <= end < count:
            raise IndexError(f"{name} holds {end}; use ids from 0 to {count - 1}")


def as_pairs(name: str, value: Any, *, stays: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    if not hasattr(value, "__len__") or isinstance(value, Mapping | Set) or len(value) != 2:
        raise ValueError(f"{name} must be (src, dst), or an array of two rows")
    return as_ids(f"{name}: src", value[0], stays=stays), as_ids(
        f"{name}: dst", value[1], stays=stays
    )


def as_numbers(name: str, value: Any) -> torch.Tensor:
    """A CPU vector of int32, int64, float32 or float64, with the same values."""
    vector = as_vector(name, value)
    if vector.dtype in (torch.int32, torch.float32, torch.float64):
        return vector
    if vector.is_floating_point():
        return vector.float()
    if not is_integer(vector):
        raise TypeError(f"{name} has dtype {vector.dtype}; give integers or floats")
    return widen(name, vector)


def as_int(name: str, value: Any, least: int, most: int = INT64_MAX) -> int:
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None:
        raise TypeError(f"{name} is {value!r}; give an integer")
    if not least <= number <= most:
        raise ValueError(f"{name} is {number}; use {least} to {most}")
    return number


def as_float(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} is {value!r}; give a number")
    return float(value)


def check_switches(**switches: Any) -> None:
    """Refuses what would count as true only because it is not empty, such as "False" or [False]."""
    for name, value in switches.items():
        is_one = (
            isinstance(value, np.generic | np.ndarray | torch.Tensor)
            and math.prod(value.shape) == 1
        )
        item = value.item() if is_one else value
        if not (isinstance(item, int | None) or (isinstance(item, float) and item in (0, 1))):
            raise TypeError(f"{name} is {value!r:.60}; give True or False")


def out_of_memory(error: MemoryError, cause_and_mend: str) -> MemoryError:
    """Keeps what the allocator knows, and adds what only the caller does: who asked."""
    fact = str(error).partition(";")[0]
    if fact in ("", "std::bad_alloc"):
        fact = "the system refused host memory"
    return MemoryError(f"{fact}; {cause_and_mend}")


def choose(name: str, value: Any, choices: Mapping[str, _T]) -> _T:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; use one of {', '.join(map(repr, choices))}")
    return choices[value]


def require(name: str, value: Any, *kinds: type) -> None:
    if not isinstance(value, kinds):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise TypeError(f"{name} is a {type(value).__name__}; give a {names}")
