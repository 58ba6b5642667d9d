"""Reads OGB's `split_dict.pt`, a pickle, without running anything that is in it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

_NUMPY_SINCE = "2.6"  # The first torch that can be told to allow NumPy's arrays by their name.


def read(
    path: Path, parts: Sequence[str], node_types: Sequence[str | None]
) -> dict[tuple[str | None, str], np.ndarray]:
    """The ids in each of `parts`, by node type and part."""
    content, found = _load(path), {}
    for part in parts:
        if not isinstance(content, dict) or part not in content:
            raise ValueError(f"{path} has no {part!r}; expected a dict with {list(parts)}")
        by_type = content[part] if isinstance(content[part], dict) else {None: content[part]}
        for name, ids in by_type.items():
            if name not in node_types:
                raise ValueError(
                    f"{path}: {part!r} is for {name!r:.60}, and the node types are {node_types}; "
                    "is it a node data set?"
                )
            found[name, part] = _vector(f"{path}: {part!r}", ids)
    return found


def _vector(label: str, ids: Any) -> np.ndarray:
    if isinstance(ids, list) and all(type(each) is int for each in ids):
        ids = np.array(ids, None if ids else np.int64)
    elif isinstance(ids, torch.Tensor) and not ids.is_floating_point():
        ids = ids.numpy()
    if not isinstance(ids, np.ndarray) or ids.dtype.kind not in "iu" or ids.ndim != 1:
        raise ValueError(f"{label} is not a vector of node ids")
    return ids


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        # Older releases of torch run code from its tar format, even with weights_only.
        if file.read(4) != b"PK\x03\x04":
            raise ValueError(f"{path} is not a file that torch.save writes, as of torch 1.6")
        file.seek(0)
        try:
            with _allowing_arrays():
                return torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # A damaged pickle can raise anything.
            raise ValueError(
                f"{path} is damaged, or holds more than dicts of tensors (or, from torch 2.6, of "
                "NumPy arrays); save its ids as train.csv, valid.csv and test.csv beside it"
            ) from error


def _allowing_arrays() -> AbstractContextManager[Any]:
    if torch.__version__ < _NUMPY_SINCE:  # Torch compares it as a version.
        return nullcontext()
    rebuild = np.empty(0).__reduce__()[0]
    allowed: list[Any] = [
        np.ndarray,
        np.dtype,
        *{type(np.dtype(c)) for c in np.typecodes["AllInteger"]},
    ]
    # A pickle names the module of the NumPy that wrote it.
    allowed += [(rebuild, f"numpy.{core}.multiarray._reconstruct") for core in ("core", "_core")]
    # On leaving, torch forgets all that it was given, even what the user had allowed before.
    already = torch.serialization.get_safe_globals()
    return torch.serialization.safe_globals([each for each in allowed if each not in already])
