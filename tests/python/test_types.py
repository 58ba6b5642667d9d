"""`_core.pyi` says what the native module has. tests/typed_usage.py checks a user's view."""

import ast
import functools
import inspect
import re
import typing
from pathlib import Path

import graphloader as gl
import pytest
from graphloader import _core

STUB = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text())


def declared(node):
    return {
        name: item
        for item in node.body
        if (name := getattr(item, "name", None) or getattr(getattr(item, "target", 0), "id", None))
        and (name == "__init__" or not name.startswith("_"))
    }


def public(owner):
    return {name for name in vars(owner) if not name.startswith("_")}


CLASSES = {name: item for name, item in declared(STUB).items() if isinstance(item, ast.ClassDef)}


def test_the_stub_has_the_modules_names():
    assert set(declared(STUB)) == public(_core)


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_has_the_members_of_its_stub(name):
    kind, names = getattr(_core, name), set(declared(CLASSES[name])) - {"__init__"}
    if hasattr(kind, "__members__"):  # The stub lists those that are used by name.
        assert names <= set(kind.__members__)
    elif CLASSES[name].decorator_list:
        assert names == set(kind.FIELDS)
    else:
        assert names == public(kind)


def outline(annotation):
    """Which of the module's classes and Python's scalars an annotation names, in order."""
    text = re.sub(r"typing\.SupportsInt( \| typing\.SupportsIndex)?", "int", annotation)
    text = re.sub(r"typing\.SupportsFloat( \| typing\.SupportsIndex)?", "float", text)
    if "numpy" in text or "NDArray" in text:
        return ["array"]
    return [word for word in re.findall(r"\w+", text) if word in (*CLASSES, "int", "float", "bool")]


def functions():
    for owner, node in [(_core, STUB), *((getattr(_core, n), c) for n, c in CLASSES.items())]:
        for name, item in declared(node).items():
            if isinstance(item, ast.FunctionDef) and inspect.isroutine(getattr(owner, name)):
                yield pytest.param(getattr(owner, name), item, id=f"{owner.__name__}.{name}")


@pytest.mark.parametrize("function, stub", list(functions()))
def test_a_function_has_the_signature_of_its_stub(function, stub):
    """pybind11 writes each signature into the docstring. Of overloads, the first is compared."""
    arguments, result = re.search(r"\w\((?!\*args, \*\*)(.*)\) -> (.*)", function.__doc__).groups()
    native = re.findall(r"(\w+): (.*?)(?=, \w+: |, \*|$)", arguments)
    stubbed = [a.annotation for a in stub.args.posonlyargs + stub.args.args if a.arg != "self"]
    assert [outline(ast.unparse(kind)) for kind in stubbed] == [
        outline(kind) for name, kind in native if name != "self"
    ]
    if result not in ("tuple", "list"):  # These say nothing of their items.
        assert outline(ast.unparse(stub.returns)) == outline(result)


def test_options_are_checked_by_name():
    with pytest.raises(TypeError, match="lenght is no option"):
        _core.WalkOptions(lenght=1)
    with pytest.raises(TypeError, match="length cannot be 'one'"):
        _core.WalkOptions(length="one")


@pytest.mark.parametrize("kind", [gl.Batch, gl.Block])
def test_no_field_of_a_batch_is_left_untyped(kind):
    hints = typing.get_type_hints(kind) | {
        name: typing.get_type_hints(member.func)["return"]
        for name, member in vars(kind).items()
        if isinstance(member, functools.cached_property)
    }
    assert "edge_index" in hints and not [name for name in hints if hints[name] is typing.Any]
