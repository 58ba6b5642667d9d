"""Readers for the files that people have. Everything here needs the `files` extra.

Data runs one way: `sources` opens a file as batches of Arrow columns, `ids` and `values` type
them, `columns` sets them aside, `numbering` turns ids into nodes, and `edges`, `nodes` and
`ogb` assemble a draft, which `build` makes a graph in memory or, through `csc`, a store.
"""

try:
    import pyarrow  # noqa: F401
    import scipy  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"reading files needs pyarrow and SciPy ({error}): pip install 'graphloader[files]'",
        name=error.name,
    ) from error
