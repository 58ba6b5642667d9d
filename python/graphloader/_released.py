"""A pickle names a class by its module. These are the modules that earlier releases had."""

import importlib
import sys
from types import ModuleType

#: For each module of a release, where its names are. A name that changed is in `_RENAMED`.
_MOVED = {
    "_batch": "_sampling.batch",
    "_dropin": "_loader.dropin",
    "_graph": "_graph.graph",
    "_info": "_base.info",
    "_links": "_sampling.links",
    "_loader": "_loader.loader",
    "_memmap": "_graph.memmap",
    "_opening": "_io.opening",
    "_placement": "_building.placement",
    "_reading": "_io.reading",
    "_recipe": "_building.config",
    "_rows": "_graph.rows",
    "_samplers": "_sampling.samplers",
    "_schedule": "_building.schedule",
    "_schema": "_base.schema",
    "_seeds": "_sampling.seeds",
    "_sharing": "_base.sharing",
    "_state": "_loader.state",
    "_store.reader": "_graph.opening",
    "_subgraphs": "_sampling.subgraphs",
    "_tables": "_graph.tables",
}
_RENAMED = {"Recipe": "LoaderConfig"}


def _forward(old: str, new: str) -> None:
    target = importlib.import_module(new)

    def find(name: str) -> object:
        if name.startswith("__"):  # Tools that walk `sys.modules` must not take it for `target`.
            raise AttributeError(name)
        return getattr(target, _RENAMED.get(name, name))

    vars(sys.modules.setdefault(old, ModuleType(old)))["__getattr__"] = find


def install() -> None:
    for old, new in _MOVED.items():
        _forward(f"{__package__}.{old}", f"{__package__}.{new}")
