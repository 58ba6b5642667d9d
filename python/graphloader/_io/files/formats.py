"""Chooses the reader of a text file that holds a graph."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from . import adjacency, attributes, dimacs, pajek, signatures, sources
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
# How networkx reads the formats that are not read here.
_REFUSED = {
    "multiline adjacency": "read_multiline_adjlist(path, create_using=networkx.MultiDiGraph)",
    "GraphML": "read_graphml(path)",
    "GEXF": "read_gexf(path)",
    "GML": "read_gml(path)",
    "DOT": "nx_pydot.read_dot(path)",
}


def open_text(format: str | None, has_ends: bool, file: TextFile, options: TextOptions) -> Source:
    """A user who names the id columns or the comment marks has said that the file is a table."""
    if format is not None:
        return _READERS.get(format, sources.open_table)(file, options)
    start = file.start(options.skip_rows)
    name = signatures.identify(start)
    if name in _REFUSED:
        raise ValueError(
            f"{file.path} is a {name} file, which is not read; give read_edges the graph that "
            f"networkx.{_REFUSED[name]} returns"
        )
    if name == "attributes" and (source := attributes.open_edge_list(file, options)):
        return source
    if not has_ends and options.comment is None:
        if name in _READERS:
            return _READERS[name](file, options)
        if name is None and file.path.name.lower().removesuffix(".gz").endswith(".adjlist"):
            return adjacency.open_lists(file, options)
        if name is None and adjacency.fits_metis(start):
            raise ValueError(
                f"{file.path} looks like a METIS graph; pass format='metis' to read it as one, or "
                "format='edges' if each row is an edge"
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
