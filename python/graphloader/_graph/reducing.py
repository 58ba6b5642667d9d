"""The mean, sum or maximum of groups of a table's rows, without a copy of the rows."""

import torch

from .. import _core
from .._base.native import Loans, to_tensor
from .._base.shutdown import exits_cleanly
from .tables import Table

_ENCODINGS = {getattr(torch, name): code for name, code in _core.Encoding.__members__.items()}
#: The dtypes of the tables that the core reduces.
REDUCIBLE = (torch.float32, *_ENCODINGS)


@exits_cleanly
def reduce_rows(
    work: _core.Context, table: Table, indptr: torch.Tensor, indices: torch.Tensor, reduction: str
) -> torch.Tensor:
    """A float32 row for each v, from the rows `indices[indptr[v]:indptr[v + 1]]`, or zeros."""
    rows, lend = table.rows("x"), Loans()
    reduced = _core.reduce_rows(
        work,
        rows.array,
        table.version,
        None if rows.dtype == torch.float32 else _ENCODINGS[rows.dtype],
        lend(indptr.long().contiguous()),
        lend(indices.contiguous()),
        _core.Reduction.__members__[reduction],
    )
    work.wait()
    return to_tensor(reduced)
