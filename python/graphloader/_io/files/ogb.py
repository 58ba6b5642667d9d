"""Reads the folder of an Open Graph Benchmark node data set, as its archive unpacks."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..._base.schema import EdgeType
from . import arrays, numbering, sources, splits, streams
from .columns import IdColumns, read_columns
from .draft import Draft, Edges, Nodes
from .options import TextOptions
from .rows import Rows
from .sources import Source
from .work import Work

_TEXT = TextOptions(delimiter=",", header=False, skip_rows=0)
_NAMES = {"node_feat": "x", "node_label": "y", "edge_feat": "edge_attr"}
_MASKS = {"train": "train_mask", "valid": "val_mask", "test": "test_mask"}
# ogbn-products and ogbn-proteins list each edge once. Only their splits' names tell them apart.
_UNDIRECTED_SPLITS = {"sales_ranking", "species"}


def read_draft(folder: Path, split: str | None, undirected: bool | None, work: Work) -> Draft:
    raw = folder / "raw" if (folder / "raw").is_dir() else folder
    if (raw / "data.npz").exists():
        draft = _read_binary(raw, work)
    elif _find(raw, "triplet-type-list"):
        draft = _read_typed(raw, work)
    elif _find(raw, "edge"):
        count = _count(raw, _small_table(raw, "num-node-list"))
        nodes = _nodes(count, _tables(raw, "node", count, work))
        draft = Draft({None: nodes}, {None: _edges(raw, count, count, work)})
    else:
        raise FileNotFoundError(
            f"{folder} is not an OGB node data set: it has no raw/edge.csv.gz, "
            "raw/triplet-type-list.csv.gz or raw/data.npz"
        )
    found = sorted(raw.resolve().parent.glob("split/*"))
    folders = {path.name: path for path in found if path.is_dir()}
    if split not in folders and (split is not None or len(folders) > 1):
        raise ValueError(f"split={split!r}: {folder} has the splits {list(folders)}; name one")
    if folders:
        _add_masks(draft, folders[split or next(iter(folders))], work)
    if bool(_UNDIRECTED_SPLITS & set(folders)) if undirected is None else undirected:
        draft.add_reverse_edges()
    return draft


def _find(folder: Path, stem: str) -> Path | None:
    paths = (folder / f"{stem}{suffix}" for suffix in (".csv.gz", ".csv"))
    return next((path for path in paths if path.exists()), None)


def _require(folder: Path, stem: str) -> Path:
    if (path := _find(folder, stem)) is None:
        raise FileNotFoundError(
            f"{folder / stem}.csv.gz is missing; expected a whole OGB node data set"
        )
    return path


def _small_table(folder: Path, stem: str) -> list[list[str]]:
    path = _require(folder, stem)
    with streams.open_bytes(path) as (stream, _), streams.naming_damage(path):
        return [row for row in csv.reader(io.StringIO(stream.read().decode("utf-8-sig"))) if row]


def _count(raw: Path, rows: list[list[str]], column: int = 0) -> int:
    if len(rows) != 1 or not "".join(rows[0][column : column + 1]).isdecimal():
        raise ValueError(f"{raw} does not give the size of one graph; is it a node data set?")
    count = int(rows[0][column])
    numbering.check_num_nodes(count, f"{raw} declares that many")
    return count


def _nodes(count: int, tables: dict[str, Rows]) -> Nodes:
    return Nodes(count, np.arange(count), tables)


def _ids(source: Source, counts: list[int], work: Work) -> list[Rows]:
    """Reads one column of node ids for each of `counts`."""
    if len(source.names) != len(counts):
        raise ValueError(f"{source.label} has {len(source.names)} columns; expected {len(counts)}")
    groups = [IdColumns([i], "index", range(count)) for i, count in enumerate(counts)]
    ids, _ = read_columns(source, groups, [], _TEXT, work)
    return numbering.shifted(list(ids.values()), 0, max(counts))


def _open(path: Path, work: Work) -> Source:
    source = sources.load(path, _TEXT, work)
    if not isinstance(source, Source):
        raise ValueError(f"{path} is not a CSV file")
    return source


def _edges(folder: Path, num_src: int, num_dst: int, work: Work) -> Edges:
    src, dst = _ids(_open(_require(folder, "edge"), work), [num_src, num_dst], work)
    listed = [[str(len(src))]]
    if _find(folder, "num-edge-list") and _small_table(folder, "num-edge-list") != listed:
        raise ValueError(f"{folder} holds {len(src)} edges, which is not what num-edge-list says")
    return Edges(src, dst, _tables(folder, "edge", len(src), work))


def _tables(folder: Path, prefix: str, count: int, work: Work) -> dict[str, Rows]:
    """Reads files such as node-feat.csv.gz and node_year.csv.gz."""
    tables = {}
    for stem in sorted({path.name.split(".")[0] for path in folder.glob(f"{prefix}[-_]*.csv*")}):
        source = _open(_require(folder, stem), work)
        _, read = read_columns(source, [], range(len(source.names)), _TEXT, work)
        columns, key = list(read.values()), stem.replace("-", "_")
        if any(column.categories is not None for column in columns):
            raise ValueError(f"{source.label} holds text; expected numbers")
        rows = Rows.stacked(columns) if len(columns) > 1 or "feat" in key else columns[0]
        tables[_NAMES.get(key, key)] = _sized(source.label, rows, count)
    return tables


def _sized(label: str, rows: Rows, count: int) -> Rows:
    if len(rows) != count:
        raise ValueError(f"{label} has {len(rows)} rows; expected {count}")
    return rows


def _read_typed(raw: Path, work: Work) -> Draft:
    names, *sizes = _small_table(raw, "num-node-dict") or [[]]
    nodes: dict[str | None, Nodes] = {}
    for column, name in enumerate(names):
        count = _count(raw, sizes, column)
        tables: dict[str, Rows] = {}
        for kind in ("node-feat", "node-label"):
            tables |= _tables(_subfolder(raw / kind, name), "node", count, work)
        nodes[name] = _nodes(count, tables)
    edges: dict[EdgeType | None, Edges] = {}
    for row in _small_table(raw, "triplet-type-list"):
        if len(row) != 3 or row[0] not in nodes or row[2] not in nodes:
            raise ValueError(f"{raw}: {row} is not an edge type between the node types {names}")
        folder = _subfolder(raw / "relations", "___".join(row))
        edges[row[0], row[1], row[2]] = _edges(
            folder, nodes[row[0]].count, nodes[row[2]].count, work
        )
    return Draft(nodes, edges)


def _subfolder(folder: Path, name: str) -> Path:
    if name in ("", ".", "..") or "/" in name:
        raise ValueError(f"{folder}: the type name {name!r} is not the name of a folder")
    return folder / name


def _read_binary(raw: Path, work: Work) -> Draft:
    """The layout of ogbn-papers100M."""
    found = arrays.map_npz(raw / "data.npz", work.folder)
    if (raw / "node-label.npz").exists():
        found |= arrays.map_npz(raw / "node-label.npz", work.folder)
    if "edge_index" not in found or "num_nodes_list" not in found:
        raise ValueError(f"{raw / 'data.npz'} lacks edge_index or num_nodes_list")
    count = _count(raw, [[str(size)] for size in found.pop("num_nodes_list").ravel().tolist()])
    ends = list(found.pop("edge_index"))
    source = sources.from_columns(f"{raw / 'data.npz'}: edge_index", [None] * len(ends), ends)
    src, dst = _ids(source, [count, count], work)
    nodes, edges = _nodes(count, {}), Edges(src, dst)
    for key, array in found.items():
        if key.startswith(("node_", "edge_")):
            tables, size = (nodes.tables, count) if key[0] == "n" else (edges.tables, len(src))
            is_column = array.shape[1:] == (1,) and "feat" not in key
            rows = Rows.of(array[:, 0] if is_column else array)
            tables[_NAMES.get(key, key)] = _sized(f"{raw}: {key}", rows, size)
    return Draft({None: nodes}, {None: edges})


def _add_masks(draft: Draft, folder: Path, work: Work) -> None:
    for name, stem, source in _split_ids(folder, list(draft.nodes), work):
        nodes = draft.nodes[name]
        (ids,) = _ids(source, [nodes.count], work)
        mask = np.zeros(nodes.count, np.bool_)
        mask[ids.whole()] = True
        nodes.tables[_MASKS[stem]] = Rows.of(mask)


def _split_ids(
    folder: Path, node_types: list[str | None], work: Work
) -> Iterator[tuple[str | None, str, Source]]:
    """Yields a node type, a part of the split, and its ids."""
    places = {name: folder if name is None else _subfolder(folder, name) for name in node_types}
    path = folder / "split_dict.pt"
    if path.exists() and not any(_find(place, "train") for place in places.values()):
        for (name, stem), ids in splits.read(path, list(_MASKS), node_types).items():
            yield name, stem, sources.from_columns(str(path), [stem], [ids])
        return
    for name, place in places.items():
        for stem in _MASKS if place.is_dir() else ():
            yield name, stem, _open(_require(place, stem), work)
