"""Graphs, an oracle and comparisons that the tests of the core share."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import graphloader as gl
import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
UNDER_ASAN = "asan" in os.environ.get("LD_PRELOAD", "")


def real_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs {path}")
    return path


def small_graph():
    """Eight nodes, of which 6 and 7 are isolated."""
    return gl.Graph.from_edges([2, 1, 3, 4, 0, 5, 1], [0, 0, 1, 2, 1, 3, 2], 8)


def random_edges(seed, nodes=300, edges=4000):
    return torch.randint(nodes, (2, edges), generator=torch.Generator().manual_seed(seed))


def random_graph(seed=0, nodes=300, edges=4000, width=4):
    graph = gl.Graph.from_edges(*random_edges(seed, nodes, edges), nodes)
    graph.ndata["x"] = torch.arange(nodes * width, dtype=torch.float32).view(nodes, width)
    return graph


def make_loader(graph=None, seeds=range(100), fanouts=(4, 3), **options):
    options = {"batch_size": 10, "seed": 1, "shuffle": True} | options
    graph = random_graph() if graph is None else graph
    return gl.DataLoader(graph, seeds, gl.NeighborSampler(fanouts), **options)


def plain(value):
    """Batches, at any depth, as lists and dicts that compare with ==."""
    if isinstance(value, torch.Tensor):
        return value.tolist()
    if isinstance(value, gl.Batch | gl.Block | gl.HistoryHop):
        return plain(vars(value))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    is_sequence = hasattr(value, "__iter__") and not isinstance(value, str)
    return [plain(item) for item in value] if is_sequence else value


def full_neighborhood(src, dst, seeds, hops, blocks):
    """n_id, and for each hop the edges as (source, destination, id), by brute force."""
    into = {}
    for edge, (u, v) in enumerate(zip(src, dst, strict=True)):
        into.setdefault(v, []).append((u, edge))
    nodes, expanded, edges = list(seeds), 0, []
    local = {node: place for place, node in reversed(list(enumerate(nodes)))}
    for _ in range(hops):
        frontier, expanded = range(0 if blocks else expanded, len(nodes)), len(nodes)
        edges.append([])
        for place in frontier:
            for u, edge in into.get(nodes[place], []):
                if u not in local:
                    local[u] = len(nodes)
                    nodes.append(u)
                edges[-1].append([local[u], place, edge])
    return nodes, edges


def run_python(code, *arguments, env=None, timeout=300):
    """Runs a script, or code that may use this module, in a new interpreter that must succeed."""
    if not isinstance(code, Path):
        code, arguments = "-c", ("from core_support import *\n" + textwrap.dedent(code), *arguments)
    paths = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    result = subprocess.run(
        [sys.executable, *map(str, (code, *arguments))],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert result.returncode == 0, result.stderr
    return result


def count_of(kind):
    """This process's threads ("task") or descriptors ("fd")."""
    time.sleep(0.2)  # A joined thread leaves /proc a moment later.
    return len(os.listdir(f"/proc/self/{kind}"))


def status_bytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) << 10
