"""Tells a text format from the way in which a file starts. What has no signature is a table."""

from __future__ import annotations

import re

from .lines import Block

# It must take all that it can, or a pattern that fails is tried again from every space and line.
_COMMENTS = r"(?:[ \t\r]*(?:[#%][^\n]*)?\n)*[ \t]*(?![\s#%])"
_GAP = r"[ \t,;|:]+"
_DICT = r"""\{ *(?:['"\d-][^\n:]*:[^\n]*)?\}"?[ \t\r,;]*\n"""
# The command that wrote the file, and a time like `GMT Mon Jan  1 00:00:00 2024`.
_NETWORKX_HEADING = r"#[^\n]*\n[\r\n]*#[^\w\n]+GMT(?:[^\w\n]+[a-z]{3}){2}(?:[^\w\n]+\d+){5}"
_PROBLEM = r"(?:edges?|col|sp|max|min|asn|mat|cnf|tw|td|ds)"

# The first that matches holds. Letter case never matters.
_SIGNATURES = {
    "Matrix Market": r"\s*%%?MatrixMarket\b",
    "KONECT": r'\s*"?%\s*(?:sym|asym|bip)\b',
    "Pajek": rf"{_COMMENTS}\*(?:network|vertices)\b",
    "DIMACS": (
        rf"(?:[ \t\r]*(?:c\b[^\n]*)?\n)*[ \t]*p{_GAP}{_PROBLEM}(?:{_GAP}\d+){{2}}[ \t\r,;]*\n"
    ),
    "multiline adjacency": rf"(?={_NETWORKX_HEADING}){_COMMENTS}(?:[^\n{{]*\n)*[^\n{{]+{_DICT}",
    "adjacency": _NETWORKX_HEADING,
    "attributes": rf"{_COMMENTS}(?:[^\n{{]*\n){{0,9}}[ \t]*[^\s#%{{][^\n{{]*{_DICT}",
    "GraphML": r"\s*(?:<[?!][^>]*>\s*)*<graphml\b",
    "GEXF": r"\s*(?:<[?!][^>]*>\s*)*<gexf\b",
    "GML": rf"{_COMMENTS}(?:(?:creator|version)\b[^\n]*\n[\r\n]*)*graph\s*\[",
    "DOT": r'\s*(?:strict\s+)?(?:di)?graph\b(?:\s+(?:\w+|"[^"\n]*"))?\s*\{',
}
_PATTERNS = {name: re.compile(pattern.encode(), re.I) for name, pattern in _SIGNATURES.items()}
_BYTES_SEEN = 64 << 10


def identify(block: Block, not_comments: str = "") -> str | None:
    """`not_comments` are usual comment marks with which this file's ids may start."""
    as_letters = bytes.maketrans(not_comments.encode(), b"x" * len(not_comments))
    start = block.data[:_BYTES_SEEN].translate(as_letters)
    return next((name for name, pattern in _PATTERNS.items() if pattern.match(start)), None)
