"""The public readers. They import pyarrow and SciPy only when called."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._base.inputs import check_switches, require
from .._base.schema import EdgeType
from .._graph.graph import Graph


def read_edges(
    source: Any,
    *,
    src: str | int | None = None,
    dst: str | int | None = None,
    columns: Sequence[str | int] | None = None,
    ids: str = "distinct",
    num_nodes: int | None = None,
    undirected: bool | None = None,
    edge_type: EdgeType | None = None,
    relation: str | int | None = None,
    format: str | None = None,
    store: str | os.PathLike[str] | None = None,
    **text: Any,
) -> Graph:
    """Reads a graph whose edge i is row i of `source`. `graph.node_ids` holds the source's ids.

    Args:
        source: A path to text, Parquet, .npy or .npz, which may be compressed, or to a folder of
            Parquet; or a pandas or Arrow table, a dict of columns, a list of tuples, an array, a
            SciPy matrix or a networkx graph.
        src, dst: The id columns, by name or position. By default the first two, unless the header
            is that of triples or of Neo4j.
        columns: The columns that become `graph.edata`. By default all the others.
        ids: "distinct" makes a node of each distinct id, in sorted order. "text" does so without
            reading ids as numbers. "index" takes integer ids as node numbers.
        num_nodes: With ids="index", the number of nodes. By default the largest id plus one.
        undirected: Add the reverse edges. By default, if the file declares itself symmetric.
        edge_type: Makes a typed graph. Each node type has its own ids.
        relation: A column whose values become edge types, each with its rows in their order. The
            node types are those of `edge_type`, or else the one type "node".
        format: What a line of text is: "edges" for one edge, "adjacency" for a node and its
            neighbours, or "metis". By default the file's start tells.
        store: Convert into this folder in bounded memory, and return the opened store.
        **text: `delimiter`, `header`, `skip_rows`, `comment`, `encoding`, `decimal` and
            `time_format`, which settle what a text file leaves in doubt.
    """
    from .files import build, edges
    from .files.options import TextOptions

    options = edges.EdgeOptions(
        src, dst, columns, ids, num_nodes, undirected, edge_type, relation, format
    )
    read = partial(edges.read_draft, source, options, TextOptions.from_keywords(text))
    return build.build(read, store)


def read_ogb(
    folder: str | os.PathLike[str],
    *,
    split: str | None = None,
    undirected: bool | None = None,
    store: str | os.PathLike[str] | None = None,
) -> Graph:
    """Reads an unpacked OGB node data set, with `x`, `y` and the masks of its split in `ndata`.

    Args:
        folder: The folder that holds `raw` and `split`.
        split: Which split gives `train_mask`, `val_mask` and `test_mask`, if there are several.
        undirected: Add the reverse edges. By default, for the data sets to which OGB adds them.
        store: Convert into this folder in bounded memory, and return the opened store.
    """
    from .files import build, ogb

    check_switches(undirected=undirected)
    return build.build(partial(ogb.read_draft, Path(folder).expanduser(), split, undirected), store)


def join_nodes(
    graph: Graph,
    source: Any,
    *,
    name: str | None = None,
    id: Any = None,
    columns: Sequence[str | int] | None = None,
    fill: float | None = None,
    node_type: str | None = None,
    **text: Any,
) -> None:
    """Adds features or labels to `graph.ndata`, matching rows to nodes by `graph.node_ids`.

    Args:
        graph: Its nodes' numbers serve as their ids if it has no `node_ids`.
        source: A table or an array, in any form that `read_edges` takes.
        name: The name of one table made of all the columns. Without it each keeps its own.
        id: A table's id column, by default the first, or a pandas index that is named or not of
            integers. For an array, the id of each row; by default row i belongs to id i.
        columns: The columns to take. By default all but the ids.
        fill: The value for nodes that have no row, which is otherwise an error.
        node_type: Whose data it is, in a typed graph.
        **text: As for `read_edges`.
    """
    from .files import build, nodes
    from .files.options import TextOptions
    from .files.work import Work

    require("graph", graph, Graph)
    number = graph._schema.nodes.number("node_type", node_type)
    ids = graph._original_ids(number)
    options = nodes.JoinOptions(name, id, columns, fill)
    with Work() as work:
        known = np.arange(graph._counts()[number]) if ids is None else ids
        tables = nodes.join(known, source, options, TextOptions.from_keywords(text), work)
        build.add_tables(graph, "ndata", node_type, tables)
