"""Damages a store wherever its manifest leads. GRAPHLOADER_FUZZ=n tries n times as much."""

import json
import os
import random
import zlib

import numpy as np

ROUNDS = int(os.environ.get("GRAPHLOADER_FUZZ", "1"))


def rewrite(store, content):
    """Writes a manifest with a right checksum, as a faulty program might."""
    content.pop("crc32", None)
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    (store / "manifest.json").write_text(
        json.dumps(content | {"crc32": zlib.crc32(canonical.encode())})
    )


def places(value, path=()):
    """Each field at any depth: its path, and the list or dict that holds it."""
    keys = range(len(value)) if isinstance(value, list) else value
    for key in list(keys) if isinstance(value, (list, dict)) else ():
        yield (*path, key), value
        yield from places(value[key], (*path, key))


def _replace(path, data):
    """By a new file, since a graph of the last round may still have the old one mapped."""
    path.unlink()
    path.write_bytes(data)


def _altered(data, width, rng):
    """A low bit, a high bit, a repeated item, items out of order, a whole file of one byte."""
    items = np.frombuffer(data, np.uint8).reshape(-1, width)
    for kind in [0, 1, 2, 3, 4] * ROUNDS:
        new, at, other = items.copy(), rng.randrange(len(items)), rng.randrange(len(items))
        if kind == 0:
            new[at, 0] ^= 1 << rng.randrange(3)
        elif kind == 1:
            new[at, rng.choice([-1, rng.randrange(width)])] ^= 1 << rng.choice([5, 6, 7])
        elif kind == 2:
            new[at] = items[other]
        elif kind == 3:
            new[[at, other]] = items[[other, at]]
        else:
            new[:] = rng.choice([0, 0x7F, 0xFF])
        yield new.tobytes()


def with_arrays_damaged(store):
    """Yields the path of an array in the manifest while its file is altered."""
    rng, content = random.Random(0), json.loads((store / "manifest.json").read_text())
    for path, array in places(content):
        if path[-1] == "file" and (data := (file := store / array["file"]).read_bytes()):
            for altered in _altered(data, len(data) // np.prod(array["shape"]), rng):
                _replace(file, altered)
                yield path[:-1]
            _replace(file, data)


_SAME_SIZE = [
    ["int64", "float64", "uint64", "complex64"],
    ["int32", "float32", "uint32"],
    ["uint8", "bool", "int8"],
]


def with_fields_damaged(store):
    """Yields the path of a field of the manifest while it is wrong, or gone."""
    rng, content = random.Random(0), json.loads((store / "manifest.json").read_text())
    del content["crc32"]
    fields = list(places(content))
    for path, parent in fields:
        right, whole = parent[path[-1]], parent.copy()
        # Those that may get past the first checks come first.
        alike = [other[at[-1]] for at, other in fields if at[-1] == path[-1]]
        wrongs = [None, *rng.choices(alike, k=ROUNDS)]
        if type(right) is int:
            wrongs += [] if path[-1] == "crc32" else [0, right - 1, right + 1, 2**39]
        wrongs += [name for names in _SAME_SIZE if right in names for name in names]
        wrongs += rng.choices([-1, 2**61, 2**70, 0.5, True, "", "x", [], [3], {}], k=ROUNDS)
        for wrong in wrongs:
            if wrong != right:
                parent[path[-1]] = json.loads(json.dumps(wrong))
                rewrite(store, content)
                yield path
        del parent[path[-1]]
        rewrite(store, content)
        yield path
        parent.clear()
        parent.extend(whole) if isinstance(parent, list) else parent.update(whole)
    rewrite(store, content)
