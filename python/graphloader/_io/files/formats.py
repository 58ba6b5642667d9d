"""Chooses the reader of a text file that holds a graph."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from . import adjacency, attributes, dimacs, pajek, signatures, sources, streams
from .lines import TextFile, UnevenRows
from .options import TextOptions
from .sources import Source

FORMATS = ("edges", "adjacency", "metis")

_READERS = {
    "adjacency": adjacency.open_lists,
    "metis": adjacency.open_metis,
    "Pajek": pajek.open_pajek,
    "DIMACS": dimacs.open_dimacs,
}
# Without the lines that start so, the rest of the file is a table.
_HEADINGS = {"Pajek": "*", "DIMACS": "p"}
# How networkx reads the formats that are not read here.
_REFUSED = {
    "multiline adjacency": "read_multiline_adjlist(path, create_using=networkx.MultiDiGraph)",
    "GraphML": "read_graphml(path)",
    "GEXF": "read_gexf(path)",
    "GML": "read_gml(path)",
    "DOT": "nx_pydot.read_dot(path)",
}


def open_text(format: str | None, has_ends: bool, file: TextFile, options: TextOptions) -> Source:
    """A user who names the id columns, or makes comments of the headings, asks for a table."""
    if format is not None:
        return _READERS.get(format, sources.open_table)(file, options)
    start = file.start(options.skip_rows)
    name = signatures.identify(start)
    if name in _REFUSED:
        raise ValueError(
            f"{file.path} is a {name} file, which is not read; give read_edges the graph that "
            f"networkx.{_REFUSED[name]} returns"
        )
    marks = options.comment_marks
    if name is None and (unused := "".join(mark for mark in "#%" if mark not in marks)):
        name = signatures.identify(start, unused)
    if name == "attributes" and (source := attributes.open_edge_list(file, options)):
        return source
    if name is None and streams.inner_suffix(file.path) == ".adjlist":
        name = "adjacency"
    is_table = name in _HEADINGS and _HEADINGS[name] in marks.lower()
    # Pajek's reader has the ends in the columns where the file has them.
    if name in _READERS and not is_table and (name == "Pajek" or not has_ends):
        return _READERS[name](file, options)
    if name is None and not has_ends and adjacency.fits_metis(start):
        warnings.warn(
            f"{file.path} is read as one edge a row, but it looks like a METIS graph; pass "
            "format='metis' to read it as one, or format='edges' if each row is an edge",
            stacklevel=8,
        )
    return sources.open_table(file, options)


@contextmanager
def offering_lists(is_possible: bool) -> Iterator[None]:
    """Adds to a complaint about the width of a row that the file may not be a table at all."""
    try:
        yield
    except UnevenRows as error:
        if not is_possible:
            raise
        raise ValueError(
            f"{error}. If each line is a node and its neighbours, pass format='adjacency', or for "
            "a METIS graph, format='metis'"
        ) from None
