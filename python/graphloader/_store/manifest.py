"""The manifest: what a store holds, in which files, and the checks that it passes when read."""

from __future__ import annotations

import json
import math
import os
import re
import stat
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .._base.schema import EdgeType, is_edge_type

Value = TypeVar("Value")

NAME = "manifest.json"
FORMAT = "graphloader"
VERSION = 2
MAX_BYTES = 64 << 20
MAX_COUNT = 2**62
MAX_NODES = 2**40
#: The most that an array which shares its file may have.
PACKED_BYTES = 16 << 10
ARRAY_FILE = re.compile(r"[0-9a-f]{16}-[0-9]{1,9}\.bin")

_AT_ONCE = 1 << 22
_DTYPES_BY_SIZE = {
    1: "bool uint8 int8 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz "
    "float8_e8m0fnu float4_e2m1fn_x2",
    2: "uint16 int16 float16 bfloat16",
    4: "uint32 int32 float32 complex32",
    8: "uint64 int64 float64 complex64",
    16: "complex128",
}
ITEM_SIZES = {name: size for size, names in _DTYPES_BY_SIZE.items() for name in names.split()}


@dataclass(frozen=True)
class Array:
    file: str
    dtype: str
    shape: tuple[int, ...]
    crc32: int
    start: int | None = None  # Its first byte in a file that it shares.

    @property
    def size(self) -> int:
        return math.prod(self.shape) * ITEM_SIZES[self.dtype]


@dataclass(frozen=True)
class Text:
    offsets: Array
    data: Array


@dataclass(frozen=True)
class Table:
    name: str
    values: Array
    categories: Text | None
    offsets: Array | None = None  # Of a ragged table's rows in `values`.
    datetimes: bool | None = None  # None where the writer did not say.


@dataclass(frozen=True)
class NodeSet:
    type: str | None
    count: int
    ids: Array | None
    text_ids: Text | None
    tables: list[Table]
    timeless: bool | None = None


@dataclass(frozen=True)
class OutEdges:
    indptr: Array
    indices: Array
    edge_ids: Array | None


@dataclass(frozen=True)
class Source:
    """A table, as it was when it was indexed."""

    name: str
    dtype: str
    crc32: int


@dataclass(frozen=True)
class Index:
    """Of weights, in the order of any times; or without `weight`, of the times."""

    direction: str
    node_time: Source | None
    edge_time: Source | None
    weight: Source | None
    values: Array

    @property
    def sources(self) -> tuple[Source | None, ...]:
        return self.node_time, self.edge_time, self.weight

    @property
    def key(self) -> tuple[str | None, ...]:
        """The sampler's options that it serves."""
        return self.direction, *(None if some is None else some.name for some in self.sources)


@dataclass(frozen=True)
class EdgeSet:
    type: EdgeType | None
    count: int
    indptr: Array
    indices: Array
    edge_ids: Array | None
    tables: list[Table]
    out_edges: OutEdges | None = None
    indexes: list[Index] | None = None


@dataclass(frozen=True)
class Manifest:
    id: str  # New at each save, but not when indexes are added.
    nodes: list[NodeSet]
    edges: list[EdgeSet]

    def arrays(self) -> list[Array]:
        return arrays_in([self.nodes, self.edges])

    def encode(self) -> bytes:
        """In the lowest version that can hold it, which the most releases open."""
        owners: list[NodeSet | EdgeSet] = [*self.nodes, *self.edges]
        ragged = any(table.offsets for owner in owners for table in owner.tables)
        packed = any(array.start is not None for array in self.arrays())
        content = {"format": FORMAT, "version": 2 if ragged or packed else 1, **_entry(self)}
        content["crc32"] = _checksum(content)
        # Indenting is slow, and nobody reads through thousands of arrays.
        return json.dumps(content, indent=None if packed else 1, default=_entry).encode() + b"\n"


def _entry(part: object) -> dict[str, Any]:
    optional = ("offsets", "datetimes", "timeless", "start", "out_edges", "indexes")
    fields = vars(part).items()
    return {key: value for key, value in fields if value is not None or key not in optional}


def arrays_in(value: object) -> list[Array]:
    if isinstance(value, Array):
        return [value]
    items = value if isinstance(value, list) else getattr(value, "__dict__", {}).values()
    return [array for item in items for array in arrays_in(item)]


def _checksum(content: dict[str, Any]) -> int:
    text = json.dumps(content, sort_keys=True, separators=(",", ":"), default=_entry)
    return zlib.crc32(text.encode())


def damaged(folder: Path, problem: str) -> ValueError:
    return ValueError(f"the store {folder} is damaged: {problem}; copy or save it again")


def check_offsets(folder: Path, offsets: np.ndarray, end: int) -> None:
    """The offsets of strings or of ragged rows must rise from 0 to the number of items."""
    parts = (offsets[at : at + _AT_ONCE + 1] for at in range(0, len(offsets), _AT_ONCE))
    if offsets[0] != 0 or offsets[-1] != end or any((p[1:] < p[:-1]).any() for p in parts):
        raise damaged(folder, "some offsets are out of order")


def open_member(folder: Path, name: str) -> int:
    """Opens a regular file of the store. A link is refused, since it may lead out of the folder."""
    if not stat.S_ISREG((folder / name).lstat().st_mode):
        raise damaged(folder, f"{name} is not a regular file")
    return os.open(folder / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


def read(folder: Path) -> Manifest:
    if not folder.exists():
        raise FileNotFoundError(f"there is no store at {folder}")
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, not a store; read it with gl.read_edges")
    try:
        with open(open_member(folder, NAME), "rb") as file:
            data = file.read(MAX_BYTES)
    except FileNotFoundError:
        raise FileNotFoundError(f"{folder} is not a store: it has no {NAME}") from None
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise damaged(folder, f"{NAME} is not JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"{folder} is not a store: its {NAME} is not graphloader's")
    version = content.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"the store {folder} has format version {version}, and this release reads up to "
            f"version {VERSION}; upgrade graphloader"
        )
    try:
        _require(version in range(1, VERSION + 1), f"the unknown version {version!r}")
        _require(content.pop("crc32") == _checksum(content), "a wrong checksum")
        return _parse(content)
    except KeyError as error:
        raise damaged(folder, f"{NAME} lacks {error}") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise damaged(folder, f"{NAME} has {error}") from None


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def _typed(value: object, kind: type[Value]) -> Value:
    if type(value) is not kind:
        raise TypeError(f"{value!r:.60} in place of a {kind.__name__}")
    return value


def _count(value: object) -> int:
    count = _typed(value, int)
    _require(0 <= count <= MAX_COUNT, f"the count {count}")
    return count


def _array(entry: object, dtypes: tuple[str, ...] = (), rows: int | None = None) -> Array:
    """Without `dtypes` the array is a table, of any dtype and rank."""
    fields = _typed(entry, dict)
    name, dtype = _typed(fields["file"], str), _typed(fields["dtype"], str)
    shape = tuple(_count(extent) for extent in _typed(fields["shape"], list))
    _require(bool(ARRAY_FILE.fullmatch(name)), f"the file name {name!r:.60}")
    _require(dtype in (dtypes or ITEM_SIZES), f"the dtype {dtype!r:.60} for {name}")
    fits = 1 <= len(shape) <= (1 if dtypes else 32) and rows in (None, shape[0])
    small = math.prod(max(extent, 1) for extent in shape) * ITEM_SIZES[dtype] <= MAX_COUNT
    _require(fits and small, f"the shape {shape!r:.60} for {name}")
    start = None if fields.get("start") is None else _count(fields["start"])
    array = Array(name, dtype, shape, _count(fields["crc32"]), start)
    _require(start is None or array.size <= PACKED_BYTES, f"too large an array within {name}")
    return array


def _text(entry: object, rows: int | None = None) -> Text | None:
    if entry is None:
        return None
    fields = _typed(entry, dict)
    offsets = _array(fields["offsets"], ("int64",), None if rows is None else rows + 1)
    _require(offsets.shape[0] > 0, f"no offsets in {offsets.file}")
    return Text(offsets, _array(fields["data"], ("uint8",)))


def _flag(entry: dict[str, Any], key: str) -> bool | None:
    return None if entry.get(key) is None else _typed(entry[key], bool)


def _table(entry: dict[str, Any], rows: int) -> Table:
    ragged = entry.get("offsets") is not None
    return Table(
        _typed(entry["name"], str),
        _array(entry["values"], rows=None if ragged else rows),
        _text(entry["categories"]),
        _array(entry["offsets"], ("int64",), rows + 1) if ragged else None,
        _flag(entry, "datetimes"),
    )


def _tables(entries: object, rows: int) -> list[Table]:
    tables = [_table(entry, rows) for entry in _entries(entries)]
    _require(len({table.name for table in tables}) == len(tables), "two tables of one name")
    return tables


def _entries(value: object) -> list[dict[str, Any]]:
    return [_typed(entry, dict) for entry in _typed(value, list)]


def _node_set(entry: dict[str, Any]) -> NodeSet:
    count = _count(entry["count"])
    _require(count <= MAX_NODES, f"{count} nodes of one type")
    return NodeSet(
        None if entry["type"] is None else _typed(entry["type"], str),
        count,
        None if entry["ids"] is None else _array(entry["ids"], ("int64",), count),
        _text(entry["text_ids"], count),
        _tables(entry["tables"], count),
        _flag(entry, "timeless"),
    )


def _matrix(entry: dict[str, Any], rows: int, count: int) -> tuple[Array, Array, Array | None]:
    widths = "int32", "int64"
    return (
        _array(entry["indptr"], ("int64",), rows + 1),
        _array(entry["indices"], widths, count),
        None if entry["edge_ids"] is None else _array(entry["edge_ids"], widths, count),
    )


def _source(entry: object) -> Source | None:
    if entry is None:
        return None
    fields = _typed(entry, dict)
    name, dtype = _typed(fields["name"], str), _typed(fields["dtype"], str)
    return Source(name, dtype, _count(fields["crc32"]))


def _index(entry: dict[str, Any], count: int) -> Index:
    direction = _typed(entry["direction"], str)
    _require(direction in ("in", "out"), f"the direction {direction!r:.60}")
    return Index(
        direction,
        _source(entry["node_time"]),
        _source(entry["edge_time"]),
        _source(entry["weight"]),
        _array(entry["values"], ("int64",), count),
    )


def _edge_set(entry: dict[str, Any], counts: dict[str | None, int]) -> EdgeSet:
    key: Any = None if entry["type"] is None else tuple(_typed(entry["type"], list))
    _require(key is None or is_edge_type(key), f"the edge type {key!r:.60}")
    src, dst = (None, None) if key is None else (key[0], key[2])
    _require(src in counts and dst in counts, f"no nodes for the edge type {key!r:.60}")
    count, out, indexes = _count(entry["count"]), entry.get("out_edges"), entry.get("indexes")
    return EdgeSet(
        key,
        count,
        *_matrix(entry, counts[dst], count),
        _tables(entry["tables"], count),
        None if out is None else OutEdges(*_matrix(_typed(out, dict), counts[src], count)),
        None if indexes is None else [_index(index, count) for index in _entries(indexes)],
    )


def _parse(content: dict[str, Any]) -> Manifest:
    nodes = [_node_set(entry) for entry in _entries(content["nodes"])]
    counts = {node_set.type: node_set.count for node_set in nodes}
    edges = [_edge_set(entry, counts) for entry in _entries(content["edges"])]
    _require(len(counts) == len(nodes), "two node types of one name")
    _require(len({edge_set.type for edge_set in edges}) == len(edges), "two equal edge types")
    _require(None not in counts or len(nodes) == len(edges) == 1, "unnamed types among others")
    _require(bool(nodes), "no nodes")
    return Manifest(_typed(content["id"], str), nodes, edges)
