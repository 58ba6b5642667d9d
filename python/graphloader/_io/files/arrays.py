"""Opens NumPy's and SciPy's files without unpickling, and without reading large arrays whole."""

from __future__ import annotations

import math
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.sparse

from . import streams


def is_sparse(value: object) -> bool:
    return bool(scipy.sparse.issparse(value))


def map_npy(label: object, file: IO[bytes]) -> np.ndarray:
    npy = np.lib.format
    try:
        old = npy.read_magic(file) == (1, 0)
        shape, fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
            file
        )
    except ValueError as error:
        raise ValueError(f"{label} is not a readable .npy file: {error}") from None
    if dtype.hasobject:
        raise ValueError(f"{label} holds pickled objects; save it with a number or string dtype")
    start, size = file.tell(), math.prod(shape) * dtype.itemsize
    if os.fstat(file.fileno()).st_size < start + size:
        raise ValueError(f"{label} is cut short: shape {shape} needs {size} bytes")
    if size == 0:
        return np.empty(shape, dtype)
    return np.memmap(file, dtype, "c", start, shape, "F" if fortran else "C")


def map_npz(path: Path, scratch: Path | None) -> dict[str, np.ndarray]:
    """Unpacks each array of an archive to a nameless file, and maps that."""
    mapped = {}
    with streams.naming_damage(path), zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member, streams.unpacked(member, scratch) as file:
                mapped[name.removesuffix(".npy")] = map_npy(f"{path}: {name}", file)
    return mapped


def load_npz(path: Path, file: IO[bytes]) -> Any:
    """Returns a SciPy matrix, a lone array, or named columns."""
    with np.load(file, allow_pickle=False) as archive:
        names = set(archive.files)
        if "[Content_Types].xml" in names:
            raise ValueError(f"{path} is a spreadsheet; save it as CSV")
        try:
            if {"format", "shape", "data"} <= names:
                file.seek(0)
                return scipy.sparse.load_npz(file)
            if {"adj_data", "adj_indices", "adj_indptr", "adj_shape"} <= names:
                parts = tuple(archive[f"adj_{part}"] for part in ("data", "indices", "indptr"))
                return scipy.sparse.csr_matrix(parts, tuple(archive["adj_shape"]))
            columns = {name: np.atleast_1d(archive[name]) for name in archive.files}
        except (ValueError, KeyError, NotImplementedError) as error:
            raise ValueError(f"{path} is not a readable .npz file: {error}") from None
    return next(iter(columns.values())) if len(columns) == 1 else columns


def checked(label: str, matrix: Any) -> Any:
    """SciPy's kernels trust a matrix's indices, and a file can hold any."""
    if matrix.ndim != 2:
        raise ValueError(f"{label} has shape {matrix.shape}; expected a matrix")
    if hasattr(matrix, "check_format"):
        try:
            matrix.check_format(full_check=True)
        except ValueError as error:
            raise ValueError(f"{label} is not a valid sparse matrix: {error}") from None
    return matrix
