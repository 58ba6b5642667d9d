"""The types of a batch's fields: a value for a plain graph, and a dict of them for a typed one.

A type checker cannot know which a graph is, and a union would make every use need a cast. So it
sees classes that are both at once, and still reports what is neither. The `| Any` lets a field, or
a variable that began as one, take a plain tensor or None.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, overload

import torch

from .._base.schema import EdgeType

if TYPE_CHECKING:

    class _Tensor(torch.Tensor, dict[Any, torch.Tensor]):  # type: ignore[misc]
        def __getitem__(self, key: Any) -> torch.Tensor: ...
        def __setitem__(self, key: Any, value: Any) -> None: ...
        def __iter__(self) -> Iterator[Any]: ...
        def values(self) -> Any: ...

    class _Count(int, dict[Any, int]): ...  # type: ignore[misc]

    class _Counts(list[int], dict[Any, list[int]]):  # type: ignore[misc]
        @overload
        def __getitem__(self, key: SupportsIndex) -> int: ...
        @overload
        def __getitem__(self, key: slice | str | EdgeType) -> list[int]: ...
        def __getitem__(self, key: Any) -> Any: ...
        def __iter__(self) -> Iterator[Any]: ...

    TensorByType: TypeAlias = _Tensor | Any
    CountByType: TypeAlias = _Count | Any
    CountsByType: TypeAlias = _Counts | Any
    TablesByType: TypeAlias = dict[Any, TensorByType]
else:
    _Type = str | EdgeType
    TensorByType = torch.Tensor | dict[_Type, torch.Tensor]
    CountByType = int | dict[_Type, int]
    CountsByType = list[int] | dict[_Type, list[int]]
    TablesByType = dict[str, torch.Tensor] | dict[_Type, dict[str, torch.Tensor]]
