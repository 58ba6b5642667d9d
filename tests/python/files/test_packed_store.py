"""Stores of so many arrays that the small ones share a file."""

import json
import os
import pickle
import shutil

import graphloader as gl
import pytest
import torch
from core_support import ROOT, plain
from graphloader._store import manifest

FIXTURE = ROOT / "tests" / "fixtures" / "store-v2-packed"


def many_types(count):
    edges = {("a", f"r{n}", "a"): ([n % 5, 1, 2], [4, n % 3, 0]) for n in range(count)}
    graph = gl.Graph.from_edges(edges | {("a", "none", "a"): ([], [])})
    graph.node_ids = {"a": list("vwxyz")}
    for n, name in enumerate(edges):
        graph.edata[name]["w"] = torch.full((3, 2), n, dtype=torch.int16)
    return graph


def contents(graph):
    return plain([graph.edges(), [dict(tables) for tables in graph.edata.values()]])


def test_many_arrays_take_few_files_and_few_waits_and_come_back(tmp_path, monkeypatch):
    graph, waits, last = many_types(300), [], ("a", "r299", "a")
    graph.edata[last]["large"] = torch.ones(3, manifest.PACKED_BYTES)
    monkeypatch.setattr(os, "fsync", waits.append)
    for _ in range(2):
        graph.save(tmp_path)
    files = len(os.listdir(tmp_path))
    assert files == 256 + 3 and len(waits) == 2 * (files + 2)
    opened = gl.open(tmp_path, verify=True, cache_bytes=1 << 20)
    assert contents(opened) == contents(graph)
    opened.edata[last]["w"][0] = 7
    assert contents(pickle.loads(pickle.dumps(opened))) == contents(opened)
    assert contents(gl.open(tmp_path)) == contents(graph)


def test_the_fixture_opens():
    graph = gl.open(FIXTURE)
    assert contents(graph) == contents(many_types(2)) and list(graph.node_ids["a"]) == list("vwxyz")
    assert json.loads((FIXTURE / manifest.NAME).read_text())["version"] == 2


def test_any_damage_to_the_shared_file_is_found_on_opening(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "store")
    (file,) = folder.glob("*.bin")
    data = file.read_bytes()
    flips = (data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data)))
    for damaged in (*flips, data[:-1], b""):
        file.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged"):
            gl.open(folder)
