"""The names within a partition. Each shard is an ordinary store: see docs/store-format.md."""

from pathlib import Path
from typing import Any

from .._store import manifest

VERSION = 1
#: The node type of one row whose tables describe the shard.
ABOUT = "shard"


def shard_folder(folder: Path, rank: int) -> Path:
    return folder / f"shard-{rank}"


def shards_in(folder: Path) -> list[Path]:
    if (folder / manifest.NAME).exists():
        return []
    return sorted(path.parent for path in folder.glob(f"shard-[0-9]*/{manifest.NAME}"))


def every(node_type: str | None) -> str:
    """The node type with a row for each node of the graph."""
    return "all" if node_type is None else f"all:{node_type}"


def own(node_type: str | None) -> str:
    """The node type with a row for each of the rank's nodes."""
    return "own" if node_type is None else f"own:{node_type}"


def edge_ids(number: int) -> str:
    """The node type whose one table has the ids of an edge type."""
    return f"edge ids:{number}"


def edge_type(key: Any) -> tuple[str, str, str]:
    src, relation, dst = key or (None, "", None)
    return every(src), relation, own(dst)


def original_name(name: str) -> str | None:
    """The inverse of `every` and `own`."""
    _, colon, rest = name.partition(":")
    return rest if colon else None


def owner_bits(ranks: int) -> int:
    """A node's place is its row, above this many bits that hold its owner."""
    return (ranks - 1).bit_length()
