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
