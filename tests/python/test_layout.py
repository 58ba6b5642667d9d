import ast
import graphlib
import re

from core_support import ROOT

FLOORS = {
    "runtime": ["allocator", "context", "device", "error"],
    "array": ["array", "rows", "sparse", "torch"],
    "sampling": ["graph", "sampler", "seeds"],
    "loader": ["loader", "saint"],
    "bindings": [],
}
LEVELS = {
    name: level
    for level, (floor, headers) in enumerate(FLOORS.items())
    for name in (floor, *(f"graph/{header}.h" for header in headers))
}


def level_of(path):
    return LEVELS.get(path) if path.startswith("graph/") else LEVELS[path.split("/")[0]]


def test_includes_run_one_way_and_public_headers_stand_alone():
    sources = [
        (path.relative_to(ROOT / top).as_posix(), path.read_text())
        for top in ("src", "include")
        for path in (ROOT / top).rglob("*")
        if path.suffix in (".h", ".cc", ".cu", ".cuh")
    ]
    assert len(sources) > 50
    for name, text in sources:
        for included in re.findall(r'#include "(.*)"', text):
            assert level_of(included) <= level_of(name), f"{name} includes {included}"
            assert included.startswith("graph/") or not name.startswith("graph/"), name
        if not name.startswith("bindings/") and name != "graph/torch.h":
            assert not re.search("#include <(pybind11|Python|ATen|torch|c10)", text), name
        if "/cuda/" not in name:
            assert not re.search("#include <(cuda|cub|thrust)", text), name


PACKAGE = ROOT / "python" / "graphloader"
PYTHON_FLOORS = [
    ["_core"],
    ["_base"],
    ["_store"],
    ["_graph"],
    ["_sampling"],
    ["_building"],
    ["_distributed"],
    ["_loader"],
    ["_io"],
    ["_cli", "pyg", "dgl", "_released"],
    ["__init__", "__main__"],
]


def modules_and_their_imports():
    """Counts the imports inside functions, and those for type checkers, too."""
    paths = {
        path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.rglob("*.py")
    }
    for module, path in paths.items():
        imported = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                source = (*module[: -node.level], *filter(None, (node.module or "").split(".")))
                for name in node.names:
                    imported.add(source if source in paths else (*source, name.name))
        yield module, imported


def test_python_imports_run_one_way():
    levels = {name: level for level, floor in enumerate(PYTHON_FLOORS) for name in floor}
    imports = dict(modules_and_their_imports())
    assert sum(map(len, imports.values())) > 200
    for module, imported in imports.items():
        for other in imported:
            assert other[0] == module[0] or levels[other[0]] < levels[module[0]], (module, other)
    graphlib.TopologicalSorter(imports).prepare()  # Raises on a cycle within a floor.
