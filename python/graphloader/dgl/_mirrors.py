"""Classes of ours that hold the settings of one of DGL's, and the rule for what runs natively.

An object runs natively if it is such a mirror or the class that it mirrors, and none of the methods
that sample has been replaced. Otherwise its own methods are called. Those of a mirror call DGL's,
so that a subclass can build on them.
"""

from operator import attrgetter
from typing import Any, ClassVar

from .._graph.graph import Graph
from .._loader.dropin import settings_repr


class Mirror:
    #: DGL's class, within `dgl.dataloading`.
    _PATH: ClassVar[str]
    #: The arguments that both classes take, and keep as attributes of the same names.
    _SETTINGS: ClassVar[tuple[str, ...]]
    #: The methods through which DGL's class samples.
    _METHODS: ClassVar[tuple[str, ...]] = ("sample",)
    _SHOWN: ClassVar[tuple[str, ...]]

    def __repr__(self) -> str:
        return settings_repr(self, *self._SHOWN)

    @classmethod
    def _from_dgl(cls, theirs: Any) -> "Mirror | str":
        """The mirror of DGL's object, or else what in it runs in Python."""
        return cls(**{name: getattr(theirs, name) for name in cls._SETTINGS})

    def _python_setting(self, graph: Any) -> str | None:
        """A setting that only DGL's code can honour."""
        return None

    def _dgls_class(self, graph: Any) -> Any:
        """For a call with `graph`."""
        if isinstance(graph, Graph):
            raise TypeError("g is a Graph, but this method runs DGL's code; give a DGLGraph")
        from dgl import dataloading

        return attrgetter(self._PATH)(dataloading)

    def _in_dgl(self, graph: Any, **more: Any) -> Any:
        """DGL's object with these settings."""
        settings = {name: getattr(self, name) for name in self._SETTINGS}
        return self._dgls_class(graph)(**settings | more)


def mirror_of(value: Any, *mirrors: type[Mirror]) -> Any:
    """`value` as one of `mirrors`, or else a string that says what in it is the user's code."""
    kind = type(value)
    theirs = {mirror._PATH.rpartition(".")[2]: mirror for mirror in mirrors}
    for base in kind.__mro__:
        mirror = theirs.get(base.__name__) if base.__module__.startswith("dgl.") else None
        if mirror := base if base in mirrors else mirror:
            break
    else:
        return f"{kind.__name__}.sample" if hasattr(value, "sample") else name_of(value)
    for name in mirror._METHODS:
        if name in vars(value) or getattr(kind, name, None) is not getattr(base, name, None):
            return f"{kind.__name__}.{name}"
    return value if mirror is base else mirror._from_dgl(value)


def native_form(value: Any, graph: Any, *mirrors: type[Mirror]) -> Any:
    """`value` as one of `mirrors`, or else a string that says what in it runs in Python."""
    form = mirror_of(value, *mirrors)
    setting = None if isinstance(form, str) else form._python_setting(graph)
    return f"{type(value).__name__} with {setting}" if setting else form


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
