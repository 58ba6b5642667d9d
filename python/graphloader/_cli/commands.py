"""What each command of the command line does. Each returns its report as plain data."""

from __future__ import annotations

import itertools
import re
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from .._base.info import info as installation
from .._distributed import layout
from .._distributed.partition import MOST_RANKS, write_partition
from .._graph.graph import Graph
from .._graph.opening import StoredGraph, open_store
from .._graph.tables import Tables
from .._io.relational.schema import is_schema
from .._io.relational.sqlite import is_database
from .._loader.loader import DataLoader
from .._sampling.samplers import NeighborSampler
from .._store import manifest
from .._store.texts import Texts

if TYPE_CHECKING:
    from .._io.files.draft import Draft
    from .._io.files.work import Progress, Work

Report = dict[str, Any]

_EDGE_OPTIONS = (
    "src",
    "dst",
    "columns",
    "ids",
    "num_nodes",
    "undirected",
    "edge_type",
    "relation",
    "format",
)
_TEXT_OPTIONS = (
    "delimiter",
    "header",
    "skip_rows",
    "comment",
    "encoding",
    "decimal",
    "time_format",
)
_OGB_OPTIONS = ("split", "undirected")
_DATABASE_OPTIONS = ("time", "drop_dangling")
_FLAGGED = (*_EDGE_OPTIONS, *_TEXT_OPTIONS, "split", "fill")
_INDEX_OPTIONS = ("weight", "node_time", "edge_time", "direction")
_WARM_UP_BATCHES = 3


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def with_flags(message: str, names: tuple[str, ...] = _FLAGGED) -> str:
    """Rewrites the keyword arguments that a message suggests as the flags that set them."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1], match[2]
        if value in ("True", "False"):
            return _flag(name if value == "True" else f"no_{name}")
        if value == "[...]":
            return f"{_flag(name)} A,B"
        return f"{_flag(name)} {value}"

    known = "|".join(names)
    value = r"""'[^']*'|"[^"]*"|-?\w+|\[\.\.\.\]|"""
    message = re.sub(rf"(?<=pass )({known})(?![\w=])", lambda match: _flag(match[1]), message)
    return re.sub(rf"(?<![^ ])({known})=({value})(,(?= (?:{known})=))?", flag, message)


def _given(args: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _kind(source: str | None) -> str:
    if source is None:
        return "installation"
    path = Path(source)
    if not path.is_dir():
        return "database" if is_database(path) or is_schema(path) else "file"
    if (path / manifest.NAME).exists() or layout.shards_in(path):
        return "store"
    marks = ("raw", "num-node-*", "data.npz")
    is_ogb = path.resolve().name == "raw" or any(any(path.glob(mark)) for mark in marks)
    return "OGB folder" if is_ogb else "file"


def flags_of(args: Namespace) -> tuple[str, ...]:
    """The arguments that are flags for this source. A schema file has the others as they are."""
    if args.command == "index":
        return _INDEX_OPTIONS
    return _DATABASE_OPTIONS if _kind(args.source) == "database" else _FLAGGED


def misuse(args: Namespace) -> str | None:
    """Names a flag that would have no effect."""
    if args.command == "index":
        if _given(args, _INDEX_OPTIONS) == {"direction": "in"}:
            return "give --weight, --node-time, --edge-time or --direction out"
        return None
    kind = _kind(args.source)
    allowed = {
        "file": _EDGE_OPTIONS + _TEXT_OPTIONS,
        "OGB folder": _OGB_OPTIONS,
        "database": _DATABASE_OPTIONS,
    }
    for name in _given(args, sum(allowed.values(), ())):
        if name not in allowed.get(kind, ()):
            return f"{_flag(name)} does not apply to this {kind}"
    if kind == "database" and getattr(args, "ndata", None):
        return "--ndata does not apply to this database"
    if getattr(args, "verify", False) and kind != "store" and Path(args.source or ".").exists():
        return f"--verify applies to a store, not to this {kind}"
    if args.command == "bench" and not (args.batches and args.batch_size):
        return "--batches and --batch-size must be at least 1"
    if args.command == "partition" and not 1 <= args.ranks <= MOST_RANKS:
        return f"--ranks is {args.ranks}; use 1 to {MOST_RANKS}"
    return None


def _read(args: Namespace, work: Work) -> Draft:
    from .._io.files import edges, ogb
    from .._io.files.options import TextOptions

    if _kind(args.source) == "database":
        from .._io.relational.draft import read_draft

        return read_draft(args.source, dict(args.time or ()), bool(args.drop_dangling), work)
    if _kind(args.source) == "OGB folder":
        return ogb.read_draft(Path(args.source), args.split, args.undirected, work)
    options = _given(args, _EDGE_OPTIONS)
    options["edge_type"] = args.edge_type and tuple(args.edge_type)
    text = TextOptions(**_given(args, _TEXT_OPTIONS))
    return edges.read_draft(args.source, edges.EdgeOptions(**options), text, work)


def _graph(args: Namespace, verify: bool = False) -> Graph:
    for shard in layout.shards_in(Path(args.source))[:1]:
        raise ValueError(
            f"{args.source} is a partition; name the store that it was made from, "
            f"or to inspect one shard, {shard}"
        )
    if _kind(args.source) == "store" or not Path(args.source).exists():
        return open_store(args.source, verify=verify)
    from .._io.files import build

    return build.build(partial(_read, args), None)


class JoinError(ValueError):
    """A complaint about a file of --ndata, to which most flags do not apply."""

    def __str__(self) -> str:
        message = with_flags(str(self.args[0]), ("fill", "encoding"))
        message = message.replace("name='x'", "--ndata x=FILE")
        if re.search(r" (?!x=)[a-z_]+=|pass [a-z_]+\b|leave the column out", message):
            message += " (in Python, with gl.join_nodes, since --ndata has no flag for that)"
        return message


def _named_file(argument: str) -> tuple[str | None, str]:
    name, equals, path = argument.partition("=")
    name, path = (name, path) if equals and not Path(argument).exists() else ("", argument)
    Path(path).stat()  # Better now than after the edges are read.
    return name or None, path


def convert(args: Namespace, progress: Progress | None) -> Report:
    from .._io.files import build, nodes
    from .._io.files.options import TextOptions

    joins = [_named_file(argument) for argument in args.ndata]

    def read(work: Work) -> Draft:
        draft = _read(args, work)
        if joins and len(draft.nodes) > 1:
            raise ValueError("--ndata needs one node type; for more, use gl.join_nodes in Python")
        for name, path in joins:
            (target,) = draft.nodes.values()
            assert target.ids is not None
            options, text = (
                nodes.JoinOptions(name, fill=args.fill),
                TextOptions(**_given(args, ("encoding",))),
            )
            try:
                target.tables |= nodes.join(target.ids, path, options, text, work)
            except ValueError as error:
                raise JoinError(error) from None
        return draft

    start = time.perf_counter()
    graph = build.build(read, args.store, progress)
    return {"store": args.store, "seconds": time.perf_counter() - start} | _describe(graph, None)


def index(args: Namespace, progress: Progress | None) -> Report:
    from .._io.files.indexes import add_indexes

    start = time.perf_counter()
    add_indexes(args.source, args.direction, args.node_time, args.edge_time, args.weight, progress)
    seconds = time.perf_counter() - start
    return {"store": args.source, "seconds": seconds} | _describe(open_store(args.source), None)


def _read_assignment(path: str) -> Any:
    try:
        if path.endswith(".npy"):
            return np.load(path)
        return np.loadtxt(path, np.int64, encoding="utf-8-sig", ndmin=1)
    except (ValueError, EOFError) as error:
        raise ValueError(
            f"--assignment {path}: {error}; give a .npy array, or UTF-8 text with a rank on each "
            "line and no header"
        ) from None


def partition(args: Namespace, progress: Progress | None) -> Report:
    files = dict(map(_named_file, args.assignment))
    if len(files) < len(args.assignment) or (None in files and len(files) > 1):
        raise ValueError("--assignment is given twice; for a typed graph, give TYPE=FILE for each")
    owners = {name: _read_assignment(path) for name, path in files.items()}
    start, graph = time.perf_counter(), _graph(args)
    if None in owners and graph.node_types:
        raise ValueError(f"the graph is typed; give --assignment TYPE=FILE for {graph.node_types}")
    shards = write_partition(
        graph, args.folder, args.ranks, owners.get(None, owners or None), progress
    )
    return {"folder": args.folder, "seconds": time.perf_counter() - start, "shards": shards}


def info(args: Namespace) -> Report:
    if args.source is None:
        return installation() | {"store_version": manifest.VERSION}
    report = _describe(_graph(args, args.verify), partial(_in_degrees, Path(args.source)))
    return report | ({"verified": True} if args.verify else {})


def _describe(graph: Graph, degrees: Callable[[Any], Report] | None) -> Report:
    schema, ids = graph._schema, graph.node_ids
    nodes, edges, indexes = [], [], _indexes(graph)
    for name, count, tables in zip(
        schema.nodes.names, graph._counts(), graph._node_tables, strict=True
    ):
        some = ids.get(name) if isinstance(ids, dict) else ids
        kind = None if some is None else "text" if isinstance(some, Texts) else "integer"
        nodes.append({"type": name, "count": count, "ids": kind, "ndata": _tables(tables)})
    for number, (key, tables) in enumerate(
        zip(schema.edges.names, graph._edge_tables, strict=True)
    ):
        entry = {"type": key, "count": graph._native.num_edges(number), "edata": _tables(tables)}
        entry |= {"indexes": indexes[number]} if indexes.get(number) else {}
        edges.append(entry | (degrees(graph._csc()[number]) if degrees else {}))
    return {"nodes": nodes, "edges": edges}


def _indexes(graph: Graph) -> dict[int, list[Report]]:
    """By edge type, the options of each sampler that the store has an index for."""
    if not isinstance(graph, StoredGraph) or graph._origin is None:
        return {}
    names, found = ("direction", "node_time", "edge_time", "weight"), {}
    for number, edges in enumerate(graph._origin.read().edges):
        keys = [("out", None, None, None)] if edges.out_edges else []
        found[number] = [
            dict(zip(names, key, strict=True))
            for key in (*keys, *(some.key for some in edges.indexes or ()))
        ]
    return found


def _tables(tables: Tables) -> Report:
    report = {}
    for name, table in tables._tables.items():
        view = table.peek()
        shape = [tables._rows, None, *view.shape[1:]] if table.offsets else list(view.shape)
        report[name] = {"dtype": str(view.dtype).removeprefix("torch."), "shape": shape}
    return report


def _in_degrees(source: Path, csc: Any) -> Report:
    """Reads the offsets alone, in parts. The histogram has a bin for each power of two."""
    indptr = np.frombuffer(csc[0], np.int64)
    manifest.check_offsets(source, indptr, csc[1].rows)
    bins, largest = np.zeros(65, np.int64), 0
    for start in range(0, len(indptr), 1 << 22):
        degrees = np.diff(indptr[start : start + (1 << 22) + 1])
        bins += np.bincount(np.frexp(degrees)[1], minlength=len(bins))
        largest = max(largest, int(degrees.max(initial=0)))
    histogram = {
        f"{2 ** (bits - 1)}-{2**bits - 1}" if bits > 1 else str(bits): int(bins[bits])
        for bits in range(largest.bit_length() + 1)
    }
    mean = csc[1].rows / max(len(indptr) - 1, 1)
    return {"in_degree": {"mean": mean, "max": largest, "histogram": histogram}}


def _total(value: Any) -> int:
    return sum(map(len, value.values())) if isinstance(value, dict) else len(value)


def bench(args: Namespace) -> Report:
    graph = _graph(args)
    count = args.batch_size * (args.batches + _WARM_UP_BATCHES)
    # The seeds are of the type that most edges lead to.
    edge_counts = [graph._native.num_edges(n) for n in range(len(graph._schema.edges))]
    if not any(edge_counts):
        raise ValueError(f"{args.source} has no edges to sample")
    number = graph._schema.ends[int(np.argmax(edge_counts))][1]
    num_nodes = graph._counts()[number]
    seeds = np.random.default_rng(0).choice(num_nodes, min(count, num_nodes), replace=False)
    features: list[str] | None = [] if args.no_features else None
    loader = DataLoader(
        graph,
        graph._schema.nodes.join([seeds], [number]),
        NeighborSampler(args.fanouts),
        batch_size=args.batch_size,
        device=args.device,
        num_workers=args.num_workers,
        seed=0,
        node_features=features,
        edge_features=features,
    )
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    for _ in itertools.islice(batches, _WARM_UP_BATCHES):
        pass
    start, totals = time.perf_counter(), np.zeros(3, np.int64)
    for batch in itertools.islice(batches, args.batches):
        totals += [_total(batch.input_id), _total(batch.n_id), _total(batch.e_id)]
    if torch.device(args.device).type == "cuda":
        torch.cuda.synchronize(args.device)
    seconds = time.perf_counter() - start
    num_seeds, nodes, edges = totals.tolist()
    return {
        "batches": args.batches,
        "ms_per_batch": 1000 * seconds / args.batches,
        "batches_per_second": args.batches / seconds,
        "seeds_per_second": round(num_seeds / seconds),
        "edges_per_second": round(edges / seconds),
        "nodes_per_batch": round(nodes / args.batches),
        "edges_per_batch": round(edges / args.batches),
    }
