"""The `graphloader` command: its arguments, output and exit codes."""

import argparse
import json
import os
import sys
import time
import warnings
from collections.abc import Sequence
from typing import Any

from .. import _core
from . import commands

_FAILED, _INTERRUPTED = 1, 130


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a count")
    return int(text)


def _column(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


def _columns(text: str) -> list[str | int]:
    return [_column(part) for part in text.split(",") if part]


def _fanouts(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list like 15,10,5") from None


def _delimiter(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)


def _table_time(text: str) -> tuple[str, Any]:
    table, _, columns = text.partition("=")
    if not table or not columns:
        raise argparse.ArgumentTypeError(f"{text!r} is not like orders=placed_at")
    return table, columns.split(",") if "," in columns else columns


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    either = argparse.BooleanOptionalAction
    add = parser.add_argument_group("edges").add_argument
    add("--src", type=_column, metavar="COLUMN", help="name or position from 0 (default: first)")
    add("--dst", type=_column, metavar="COLUMN", help="name or position from 0 (default: second)")
    add("--columns", type=_columns, metavar="A,B", help="edge data to keep (default: all)")
    add(
        "--ids",
        choices=("distinct", "text", "index"),
        help="how ids become nodes (default: distinct)",
    )
    add("--num-nodes", type=_count, metavar="N", help="with --ids index (default: largest id + 1)")
    add("--undirected", action=either, help="add reverse edges (default: as the file declares)")
    add("--edge-type", nargs=3, metavar=("SRC", "RELATION", "DST"), help="make a typed graph")
    add("--relation", type=_column, metavar="COLUMN", help="make an edge type of each value")
    add(
        "--format",
        choices=("edges", "adjacency", "metis"),
        help="what a line of text is (default: as the file's start shows)",
    )
    add("--split", metavar="NAME", help="the split of an OGB folder, if it has several")
    add = parser.add_argument_group("database", "For a SQLite or schema file.").add_argument
    add(
        "--time",
        type=_table_time,
        action="append",
        metavar="TABLE=[REF,]COLUMN",
        help="the times of a table's rows, or of the rows that they refer to; repeatable",
    )
    add(
        "--drop-dangling",
        action="store_true",
        default=None,
        help="leave out references that name no row",
    )
    add = parser.add_argument_group(
        "text", "These settle what a file leaves in doubt."
    ).add_argument
    add("--delimiter", type=_delimiter, metavar="CHARS", help="such as , or ::, 'tab' or 'space'")
    add("--header", action=either, help="whether the first row names the columns")
    add("--skip-rows", type=_count, metavar="N", help="lines to skip at the top")
    add("--comment", metavar="CHARS", help="what starts a comment line (default: # or %%)")
    add("--encoding", metavar="NAME", help="default: utf-8")
    add("--decimal", choices=(".", ","), metavar="CHAR", help="the decimal mark: . or ,")
    add("--time-format", metavar="FORMAT", help="for dates that are not ISO, as in %%d/%%m/%%Y")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "graphloader",
        description="Convert, index, partition, inspect and time graphs for GNN training.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"graphloader {_core.VERSION}")
    subparsers = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
        return sub

    convert = command("convert", "turn an edge file, a database or an OGB folder into a store")
    convert.add_argument(
        "source",
        help="an edge, SQLite or schema file, or a folder of Parquet or of an OGB data set",
    )
    convert.add_argument("store", help="the folder to write; a store that is there is replaced")
    convert.add_argument(
        "--ndata",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="node data to join: an array, or a table with the ids first; repeatable",
    )
    convert.add_argument(
        "--fill", type=float, metavar="NUMBER", help="for nodes that --ndata lacks"
    )
    convert.add_argument("--quiet", action="store_true", help="show no progress")
    _add_reading_options(convert)

    add = command("index", "add to a store what a sampler would build in memory").add_argument
    add("source", metavar="store", help="the folder of the store")
    add("--weight", metavar="NAME", help="an edge table of weights, or a mask")
    add("--node-time", metavar="NAME", help="a node table of times")
    add("--edge-time", metavar="NAME", help="an edge table of times")
    add("--direction", choices=("in", "out"), default="in", help="out for walks (default: in)")
    add("--quiet", action="store_true", help="show no progress")

    partition = command("partition", "write one shard of a graph for each rank")
    add = partition.add_argument
    add("source", help="a store, an edge file or an OGB folder")
    add("folder", help="a new or empty folder for the shards")
    add("--ranks", type=_count, required=True, metavar="N", help="the world size")
    add(
        "--assignment",
        action="append",
        default=[],
        metavar="[TYPE=]FILE",
        help="each node's rank, one a line as METIS writes them, or as .npy; "
        "one for each node type (default: by hash)",
    )
    add("--quiet", action="store_true", help="show no progress")
    _add_reading_options(partition)

    info = command("info", "describe a graph or, without one, this installation")
    info.add_argument("source", nargs="?", help="a store, an edge file or an OGB folder")
    info.add_argument(
        "--verify", action="store_true", help="check a store's files against their checksums"
    )
    _add_reading_options(info)

    bench = command("bench", "measure the loader's rate on a graph")
    add = bench.add_argument
    add("source", help="a store, an edge file or an OGB folder")
    add("--fanouts", type=_fanouts, default=[15, 10, 5], metavar="A,B", help="default: 15,10,5")
    add("--batch-size", type=_count, default=1024, metavar="N", help="default: 1024")
    add("--batches", type=_count, default=50, metavar="N", help="how many to time (default: 50)")
    add("--num-workers", type=_count, default=0, metavar="N", help="default: 0")
    add("--device", default="cpu", help="default: cpu")
    add("--no-features", action="store_true", help="sample without gathering any table")
    _add_reading_options(bench)
    return parser


class _Progress:
    """One line that is rewritten on a terminal, and elsewhere a line every few seconds."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._stage, self._shown = "", 0.0

    def __call__(self, stage: str, share: float) -> None:
        now = time.monotonic()
        if stage == self._stage and now - self._shown < (0.1 if self._on_terminal else 5):
            return
        self._stage, self._shown = stage, now
        line = f"{stage} {min(share, 1):.0%}"
        print(
            f"\r\x1b[K{line}" if self._on_terminal else f"{line}\n",
            end="",
            file=sys.stderr,
            flush=True,
        )

    def clear(self) -> None:
        if self._on_terminal and self._stage:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _printable(text: object) -> str:
    """Names come from files, and must not reach a terminal as control codes."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def _lines(report: dict[str, Any], indent: str = "") -> list[str]:
    lines = []
    width = max((len(_printable(key)) for key in report), default=0)
    for key, value in report.items():
        label = _printable(key)
        if isinstance(value, list):
            for entry in value:
                lines += [f"{indent}{label}", *_lines(entry, indent + "  ")]
        elif isinstance(value, dict) and set(value) == {"dtype", "shape"}:
            lines.append(f"{indent}{label:<{width}}  {value['dtype']}{value['shape']}")
        elif isinstance(value, dict):
            lines += [f"{indent}{label}", *_lines(value, indent + "  ")] if value else []
        elif value is not None:
            text = (
                f"{value:,.2f}"
                if isinstance(value, float)
                else f"{value:,}"
                if type(value) is int
                else value
            )
            lines.append(f"{indent}{label:<{width}}  {_printable(text)}")
    return lines


def _complain(kind: str, problem: object, flags: tuple[str, ...]) -> None:
    text = str(problem) or type(problem).__name__
    text = text if isinstance(problem, commands.JoinError) else commands.with_flags(text, flags)
    print(f"graphloader: {kind}: {_printable(text)}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, 1 for a failure or 130 for an interrupt. Bad usage exits with 2."""
    parser = _parser()
    args = parser.parse_args(argv)
    if problem := commands.misuse(args):
        parser.error(problem)
    progress, flags = _Progress(), commands.flags_of(args)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _complain("warning", message, flags)
            run = getattr(commands, args.command)
            report = run(args, None if args.quiet else progress) if "quiet" in args else run(args)
        progress.clear()
        print(json.dumps(report, indent=2) if args.json else "\n".join(_lines(report)), flush=True)
    except KeyboardInterrupt:
        progress.clear()
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _FAILED
    except (ValueError, TypeError, IndexError, OSError, ImportError, MemoryError) as error:
        progress.clear()
        _complain("error", error, flags)
        return _FAILED
    return 0
