"""Lists the parts of a table that Spark, Hive, Dask or pandas wrote as a folder of Parquet."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

# With one of these the files in the folder are not the table's rows.
_NOT_PLAIN = {
    "_delta_log": "a Delta table; load it with its own library, and pass the Arrow table",
    ".hoodie": "a Hudi table; load it with its own library, and pass the Arrow table",
    "_temporary": "still being written, or its job failed; write it again",
}


def parquet_parts(folder: Path) -> list[Path]:
    """In order of their names, with `part-9` before `part-10`."""
    for name, problem in _NOT_PLAIN.items():
        if (folder / name).exists():
            raise ValueError(f"{folder} is {problem}")
    parts = []
    for path in sorted(folder.iterdir(), key=_natural):
        if path.name.startswith(("_", ".")) and "=" not in path.name:
            continue
        if path.is_dir() and "=" in path.name and not path.is_symlink():
            parts += parquet_parts(path)
        elif path.is_file() and _starts_as_parquet(path):
            parts.append(path)
        else:
            raise _not_a_table(folder, f"{path.name!r} in it is not Parquet")
    if not parts:
        raise _not_a_table(folder, "it holds no Parquet")
    return parts


def _natural(path: Path) -> tuple[list[Any], str]:
    pieces = re.split("([0-9]+)", path.name)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], path.name


def _starts_as_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _not_a_table(folder: Path, problem: str) -> OSError:
    return IsADirectoryError(
        f"{folder} is a folder, and {problem}; name a file in it, or use gl.open for a store and "
        "gl.read_ogb for an OGB data set"
    )


def partition_values(folder: Path, parts: list[Path]) -> list[dict[str, Any]]:
    """For each part, the Arrow scalars that folders like `year=2024` above it stand for."""
    if all(part.parent == folder for part in parts):
        return [{} for _ in parts]
    import pyarrow as pa
    import pyarrow.dataset

    found = pyarrow.dataset.dataset(
        [os.path.abspath(part) for part in parts],
        format="parquet",
        partitioning="hive",
        partition_base_dir=os.path.abspath(folder),
    )
    values = (
        pyarrow.dataset.get_partition_keys(f.partition_expression) for f in found.get_fragments()
    )
    fields = found.partitioning.schema
    return [{f.name: pa.scalar(some.get(f.name), f.type) for f in fields} for some in values]
