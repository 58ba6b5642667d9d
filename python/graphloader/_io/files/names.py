"""The names that people and programs give to the columns of ids."""

from __future__ import annotations

import re
from collections.abc import Sequence

Names = Sequence[str | None]

_SUFFIX = r"[ _.-]?(node)?[ _.-]?(id|name)?[ _.-]?[12]?"
SOURCE = re.compile(f"(src|source|from|origin|sender){_SUFFIX}", re.I)
TARGET = re.compile(f"(dst|dest|destination|target|to|receiver|recipient){_SUFFIX}", re.I)
NODE = re.compile(f"(node|vertex|id|user|item){_SUFFIX}", re.I)
RELATION = re.compile(
    r"(rel|relation|relationship|predicate|edge[ _.-]?type)[ _.-]?(id|type)?", re.I
)
DIRECTION = re.compile("type", re.I)
#: The last name of a header that stands for all the remaining cells of a row, as JODIE's does.
VECTOR = re.compile(r".*(feat|embed|vector).*", re.I)

_NEO4J_START, _NEO4J_END = (re.compile(rf".*:{end}_ID(\(.+\))?", re.I) for end in ("START", "END"))
# These are too common to mean anything unless all three are there.
_BETWEEN = re.compile(f"r|p|type|label|interaction|{RELATION.pattern}", re.I)
# Only in these pairs, since `s,r,t` may well be a sender, a receiver and a time.
_HEADS_AND_TAILS = [
    (re.compile(f"(h|head){_SUFFIX}", re.I), re.compile(f"(t|tail){_SUFFIX}", re.I)),
    (re.compile(f"(s|subj|subject){_SUFFIX}", re.I), re.compile(f"(o|obj|object){_SUFFIX}", re.I)),
    (SOURCE, TARGET),
]


def matching(names: Names, pattern: re.Pattern[str]) -> list[int]:
    return [position for position, name in enumerate(names) if pattern.fullmatch(name or "")]


def is_row_number(name: str | None) -> bool:
    """True for what pandas and R call the column in which they number the rows."""
    return name is not None and name.lower() in ("", "unnamed: 0")


def triple(names: Names) -> list[int]:
    """The head, relation and tail, if the names have them all."""
    for head, tail in _HEADS_AND_TAILS:
        if all(found := [matching(names, pattern) for pattern in (head, _BETWEEN, tail)]):
            return [positions[0] for positions in found]
    return []


def neo4j_ends(names: Names) -> list[int]:
    found = [matching(names, pattern) for pattern in (_NEO4J_START, _NEO4J_END)]
    return [positions[0] for positions in found] if all(found) else []


def stated_ends(names: Names) -> list[int]:
    """The source and destination, where a header shows that they need not be the first two."""
    first = int(is_row_number(names[0]))
    found = triple(names)
    return neo4j_ends(names) or (found[::2] if found and max(found[:2]) < first + 2 else [])


def id_space(name: str | None) -> str | None:
    found = _NEO4J_START.fullmatch(name or "") or _NEO4J_END.fullmatch(name or "")
    return found[1][1:-1] if found and found[1] else None
