"""From original ids back to nodes."""

from typing import Any

import numpy as np
import torch

from .. import _core
from .._base.inputs import as_vector
from .._base.times import holds_datetimes
from .._store.texts import Texts
from .saving import OriginalIds, integers_or_texts

_AT_ONCE = 1 << 20


def find_nodes(ids: OriginalIds, count: int, keys: Any, what: str) -> torch.Tensor:
    """Without `ids`, each of the `count` nodes has its number for its id."""
    if isinstance(keys, str) or not hasattr(keys, "__len__"):
        raise TypeError(f"keys is {keys!r:.60}; give a list or an array of them")
    if not len(keys):
        return torch.empty(0, dtype=torch.int64, device="cpu")
    if isinstance(ids, Texts) and not isinstance(keys, Texts) and holds_datetimes(keys):
        keys = _spelled(keys)
    wanted = keys if isinstance(keys, Texts) else integers_or_texts("keys", keys)
    if isinstance(ids, Texts):
        nodes = _find_texts(
            ids, wanted if isinstance(wanted, Texts) else Texts._of(map(str, wanted))
        )
    elif isinstance(wanted, Texts):
        raise TypeError(
            f"keys holds text such as {wanted[0]!r}, but {what} have integers; convert it"
        )
    elif ids is None:
        nodes = np.where((wanted >= 0) & (wanted < count), wanted, -1)
    else:
        nodes = _find_integers(ids, wanted)
    if len(missing := np.flatnonzero(nodes < 0)):
        raise ValueError(
            f"{len(missing)} of the {len(nodes)} keys are not among {what}, such as keys"
            f"[{missing[0]}], which is {wanted[missing[:1]].tolist()[0]!r}; leave them out"
        )
    return torch.from_numpy(nodes)


def _spelled(dates: Any) -> list[str]:
    """As `read_tables` spells keys that are dates."""
    times = np.datetime_as_string(as_vector("keys", dates).numpy().view("datetime64[ns]"))
    return [t.replace("T", " ").removesuffix("000").removesuffix(" 00:00:00.000000") for t in times]


def _find_integers(ids: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    # Most ids are sorted. A search that ends at the right id is right whether or not they are.
    guesses = np.minimum(np.searchsorted(ids, wanted), len(ids) - 1)
    if len(ids) and (ids[guesses] == wanted).all():
        return guesses
    distinct, inverse = np.unique(wanted, return_inverse=True)
    nodes = np.full(len(distinct), -1)
    for start in range(0, len(ids), _AT_ONCE):
        part = ids[start : start + _AT_ONCE]
        at = np.minimum(np.searchsorted(distinct, part), len(distinct) - 1)
        hits = np.flatnonzero(distinct[at] == part)
        nodes[at[hits]] = start + hits
    return nodes[inverse]


def _find_texts(ids: Texts, wanted: Texts) -> np.ndarray:
    dictionary = _core.Dictionary()
    codes = dictionary.encode(*wanted._arrays())
    known = dictionary.encode(*ids._arrays())
    nodes = np.full(codes.max() + 1, -1)
    hits = np.flatnonzero(known < len(nodes))
    nodes[known[hits]] = hits
    return np.asarray(nodes[codes])
