"""Saves that are killed or run out of disk, and stores that are damaged."""

import contextlib
import errno
import fcntl
import itertools
import json
import os
import shutil
import signal
from functools import partial

import graphloader as gl
import numpy as np
import pytest
import torch
from damaging import rewrite
from files_support import pairs, random_edges, write
from graphloader._store import manifest

OLD, NEW = [(1, 2), (2, 1)], [(7, 8), (8, 7), (7, 7)]


def graph_of(edges):
    src, dst = zip(*edges, strict=True)
    return gl.read_edges({"src": src, "dst": dst, "w": src})


def state_of(folder):
    graph = gl.open(folder, verify=True)
    assert graph.edata["w"].tolist() == [src for src, _ in pairs(graph)]
    return pairs(graph)


def fail_at(patch, step, fail, calls=("open", "pwrite", "fsync", "replace", "unlink")):
    """Calls `fail` in place of the step-th call that touches the disk."""
    counter = itertools.count()

    def call(real, *args, **keywords):
        return fail() if next(counter) == step else real(*args, **keywords)

    for name in calls:
        patch.setattr(os, name, partial(call, getattr(os, name)))


def assert_tidy(folder):
    named = {array.file for array in manifest.read(folder).arrays()}
    assert set(os.listdir(folder)) == named | {"manifest.json"}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_each_step_leaves_the_old_store_or_the_new(tmp_path, monkeypatch):
    old, new, states = graph_of(OLD), graph_of(NEW), []
    for step in itertools.count():
        old.save(tmp_path)
        assert_tidy(tmp_path)
        if (child := os.fork()) == 0:
            try:
                fail_at(monkeypatch, step, lambda: os.kill(os.getpid(), signal.SIGKILL))
                new.save(tmp_path)
                os._exit(0)
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        states.append(state_of(tmp_path))
        if code == 0:
            break
    switch = states.index(NEW)
    assert switch > 15
    assert states == [OLD] * switch + [NEW] * (len(states) - switch)


@pytest.mark.parametrize("how", ["save", "convert"])
def test_a_full_disk_at_each_write_leaves_the_old_store_alone(tmp_path, monkeypatch, how):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    path, store = write(tmp_path, "src,dst,w\n7,8,7\n8,7,8\n7,7,7\n"), tmp_path / "store"
    graph_of(OLD).save(store)
    for step in itertools.count():
        with monkeypatch.context() as patch, contextlib.suppress(OSError):
            fail_at(patch, step, full, ("pwrite", "replace"))
            graph_of(NEW).save(store) if how == "save" else gl.read_edges(path, store=store)
            break
        assert state_of(store) == OLD
        assert_tidy(store)
    assert step > 5
    assert state_of(store) == NEW


def test_a_folder_of_other_things_is_left_alone(tmp_path):
    write(tmp_path, "{}", "manifest.json")
    with pytest.raises(FileExistsError, match="not a store"):
        graph_of(OLD).save(tmp_path)
    with pytest.raises(ValueError, match="not a store"):
        gl.open(tmp_path)
    graph_of(OLD).save(tmp_path / "store")
    notes = write(tmp_path / "store", "mine", "notes.txt")
    graph_of(NEW).save(tmp_path / "store")
    assert notes.read_text() == "mine"


def test_two_saves_at_once_are_refused(tmp_path):
    descriptor = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    with pytest.raises(OSError, match="another save"):
        graph_of(OLD).save(tmp_path)
    os.close(descriptor)


def test_opening_while_a_save_ends_gives_the_new_store(tmp_path, monkeypatch):
    graph_of(OLD).save(tmp_path)
    read = manifest.read

    def read_then_save(folder):
        content = read(folder)
        monkeypatch.undo()
        graph_of(NEW).save(folder)
        return content

    monkeypatch.setattr(manifest, "read", read_then_save)
    assert state_of(tmp_path) == NEW


@pytest.fixture
def store(tmp_path):
    src, dst = random_edges(4, 20, 100)
    table = {"src": [f"n{i}" for i in src], "dst": [f"n{i}" for i in dst], "w": src + 1.0}
    graph = gl.read_edges(table | {"kind": ["a", "b"] * 50})
    graph.ndata["x"] = torch.ones(20, 3)
    graph.save(tmp_path / "store")
    return tmp_path / "store"


@pytest.mark.parametrize("damage", ["cut", "emptied", "grown", "deleted", "linked"])
def test_each_missing_or_missized_file_is_named(store, damage):
    for path in sorted(store.iterdir()):
        data = path.read_bytes()
        path.unlink()
        if damage == "linked":
            path.symlink_to(write(store.parent, data, "outside"))
        elif damage != "deleted":
            path.write_bytes({"cut": data[:-2], "emptied": b"", "grown": data + b"x"}[damage])
        with pytest.raises((ValueError, FileNotFoundError), match=path.name):
            gl.open(store)
        path.unlink(missing_ok=True)
        path.write_bytes(data)


def test_verify_finds_an_altered_byte_in_each_file(store):
    rng = np.random.default_rng(0)
    for path in sorted(store.glob("*.bin")):
        data = path.read_bytes()
        altered = bytearray(data)
        altered[rng.integers(len(data))] ^= 1 << rng.choice([0, 3, 7])
        path.write_bytes(altered)
        with pytest.raises(ValueError, match=f"{path.name}.*checksum"):
            gl.open(store, verify=True)
        path.write_bytes(data)


def test_an_altered_manifest_is_found_at_once(store):
    path = store / "manifest.json"
    path.write_text(path.read_text().replace('"kind"', '"kine"'))
    with pytest.raises(ValueError, match="wrong checksum"):
        gl.open(store)


def test_a_newer_version_asks_for_an_upgrade(store):
    rewrite(store, {"format": "graphloader", "version": 3})
    with pytest.raises(ValueError, match=r"version 3.*upgrade"):
        gl.open(store)


@pytest.mark.parametrize("prefix", ["../", "{}/"])
def test_a_manifest_cannot_name_a_file_outside(store, prefix):
    content = json.loads((store / "manifest.json").read_text())
    array = content["edges"][0]["indices"]
    shutil.copy(store / array["file"], store.parent)
    array["file"] = prefix.format(store.parent) + array["file"]
    rewrite(store, content)
    with pytest.raises(ValueError, match="file name"):
        gl.open(store)
