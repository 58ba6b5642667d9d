"""A schema file: the arguments of each `gl.Table`, as JSON."""

from __future__ import annotations

import json
import re
from pathlib import Path

from .table import Table

_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"tables"\s*:')


def is_schema(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_START.match(file.read(256)))


def read_schema(path: Path) -> dict[str, Table]:
    """A source's path counts from the folder of the schema."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    if len(content) > 1 or not isinstance(content["tables"], dict):
        raise ValueError(f'{path}: expected {{"tables": {{name: table}}}} and nothing else')
    tables = {}
    for name, entry in content["tables"].items():
        if not isinstance(entry, dict) or not isinstance(entry.get("source"), str):
            raise ValueError(f'{path}, table {name!r}: give its file, as in {{"source": "a.csv"}}')
        try:
            tables[name] = Table(path.parent / Path(entry.pop("source")).expanduser(), **entry)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}, table {name!r}: {error}") from None
    return tables
