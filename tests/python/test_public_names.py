"""Every public name explains itself."""

import importlib
import inspect
import pkgutil

import graphloader as gl
import pytest
import torch
from core_support import make_loader, small_graph


def public_modules(module=gl):
    yield module
    for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not found.name.startswith("_"):
            yield from public_modules(importlib.import_module(f"{module.__name__}.{found.name}"))


def is_ours(value):
    return value.__module__.partition(".")[0] == "graphloader"


OBJECTS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in public_modules()
    for name in module.__all__
    if callable(getattr(module, name))
}
CLASSES = {name: value for name, value in OBJECTS.items() if inspect.isclass(value)}


def members(kind):
    """The public methods and properties that we define for a class."""
    for name in dir(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        member = getattr(kind, name, None)
        is_code = inspect.isroutine(member) or isinstance(member, property)
        if is_code and is_ours(owner) and not name.startswith("_"):
            yield name, member


def test_the_walk_reaches_every_module():
    reached = {name.rpartition(".")[0].removeprefix("graphloader") for name in OBJECTS}
    assert reached >= {"", ".pyg", ".dgl", ".dgl.negative_sampler"}
    assert {"from_edges", "num_nodes", "save"} <= dict(members(gl.Graph)).keys()


@pytest.mark.parametrize("module", [*public_modules()], ids=lambda module: module.__name__)
def test_a_module_has_a_docstring_and_lists_what_it_offers(module):
    assert module.__doc__
    offered = {name for name, value in vars(module).items() if callable(value) and is_ours(value)}
    if hasattr(module, "__path__"):
        assert {name for name in offered if not name.startswith("_")} <= set(module.__all__)


@pytest.mark.parametrize("name", OBJECTS)
def test_a_name_has_a_docstring(name):
    value = OBJECTS[name]
    # A dataclass without a docstring gets its signature for one.
    assert value.__doc__ and not value.__doc__.startswith(f"{value.__name__}(")


@pytest.mark.parametrize("name", CLASSES)
def test_methods_and_properties_have_docstrings(name):
    assert not [key for key, member in members(CLASSES[name]) if not inspect.getdoc(member)]


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_has_a_repr_of_its_own(name):
    assert is_ours(next(base for base in CLASSES[name].__mro__ if "__repr__" in vars(base)))


@pytest.mark.parametrize(
    "make, facts",
    [
        (small_graph, ["Graph(", "8", "7"]),
        (lambda: make_loader(fanouts=[7, 3]), ["DataLoader(", "7, 3"]),
        (lambda: make_loader()[0], ["Batch(", "batch_size=10", "'x'"]),
        (lambda: gl.NeighborSampler([7, 3], replace=True), ["7, 3", "replace=True"]),
        (lambda: gl.WalkSampler(9, q=0.5), ["9", "q=0.5"]),
        (lambda: gl.Nodes(torch.zeros(5000, dtype=torch.long)), ["Nodes(", "5000"]),
        (lambda: gl.Links(torch.zeros(2, 5000, dtype=torch.long)), ["Links(", "5000"]),
        (lambda: gl.Clusters(torch.arange(5000) % 17), ["Clusters(", "5000"]),
        (lambda: gl.Saint("walk", steps=13), ["walk", "13"]),
        (lambda: gl.Placement(topology="pinned"), ["pinned"]),
    ],
)
def test_a_repr_is_one_short_line_of_facts(make, facts):
    text = repr(make())
    assert all(fact in text.replace("5,000", "5000") for fact in facts), text
    assert len(text) < 300 and "\n" not in text and " at 0x" not in text, text
