# The native module is private, and checks its own arguments when it is called.
from typing import Any, TypeAlias

Array: TypeAlias = Any
Batch: TypeAlias = Any
Device: TypeAlias = Any
Graph: TypeAlias = Any
Sampler: TypeAlias = Any
SeedSource: TypeAlias = Any

def __getattr__(name: str) -> Any: ...
