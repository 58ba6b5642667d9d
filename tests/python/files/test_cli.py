"""The `graphloader` command."""

import json
import subprocess
import sys

import graphloader as gl
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from files_support import pairs, write
from graphloader._cli import main

EDGES = "from;to;w\n1;2;0.5\n3;2;1.5\n4;2;2.5\n2;1;3.5\n"


@pytest.fixture
def run(capsys):
    def call(*arguments, code=0):
        try:
            result = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            result = stop.code
        output = capsys.readouterr()
        assert result == code, output.err
        return output

    return call


def test_convert_writes_a_store_and_keeps_progress_out_of_its_json(tmp_path, run):
    np.save(tmp_path / "x.npy", np.eye(4, dtype=np.float32))
    labels = write(tmp_path, "id,y\n4,0\n2,1\n1,2\n", "labels.csv")
    joins = ("--ndata", f"x={tmp_path / 'x.npy'}", "--ndata", labels, "--fill", -1)
    output = run("convert", write(tmp_path, EDGES), tmp_path / "store", *joins, "--json")
    assert "reading" in output.err
    assert json.loads(output.out)["nodes"][0]["ndata"]["x"] == {"dtype": "float32", "shape": [4, 4]}
    graph = gl.open(tmp_path / "store")
    assert pairs(graph) == [(1, 2), (3, 2), (4, 2), (2, 1)]
    assert graph.ndata["y"].tolist() == [2, 1, -1, 0]
    assert np.array_equal(graph.ndata["x"], np.eye(4))


def test_convert_passes_its_options_on(tmp_path, run):
    options = (
        "--src",
        "to",
        "--dst",
        0,
        "--columns",
        "",
        "--edge-type",
        "a",
        "r",
        "b",
        "--undirected",
    )
    assert run("convert", write(tmp_path, EDGES), tmp_path / "store", *options, "--quiet").err == ""
    graph = gl.open(tmp_path / "store")
    assert graph.num_nodes == {"a": 2, "b": 4}
    assert graph.num_edges == {("a", "r", "b"): 4, ("b", "rev_r", "a"): 4}
    assert not graph.edata["a", "r", "b"]
    assert (
        json.loads(run("bench", tmp_path / "store", "--batches", 2, "--json").out)[
            "nodes_per_batch"
        ]
        == 6
    )


def test_every_command_reads_a_folder_of_parquet_and_its_relations(tmp_path, run):
    (folder := tmp_path / "table").mkdir()
    for part, relation in enumerate(["knows", "likes"]):
        table = pa.table({"head": [part], "relation": [relation], "tail": [2]})
        pq.write_table(table, folder / f"part-{part}.parquet")
    write(folder, "", "_SUCCESS")
    run("convert", folder, tmp_path / "store")
    assert pairs(gl.open(tmp_path / "store")) == [(0, 2), (1, 2)]
    report = json.loads(run("info", folder, "--relation", "relation", "--json").out)
    assert [edges["type"][1] for edges in report["edges"]] == ["knows", "likes"]
    run("bench", folder, "--batches", 1)
    run("partition", folder, tmp_path / "shards", "--ranks", 2)
    assert "gl.open for a store" in run("convert", tmp_path / "store", folder / "x", code=1).err


def test_info_gives_counts_degrees_and_tables(tmp_path, run):
    path = write(tmp_path, EDGES)
    gl.read_edges(path, store=tmp_path / "store")
    for source in (path, tmp_path / "store"):
        report = json.loads(run("info", source, "--json").out)
        assert report["nodes"] == [{"type": None, "count": 4, "ids": "integer", "ndata": {}}]
        (edges,) = report["edges"]
        assert edges["in_degree"] == {"mean": 1, "max": 3, "histogram": {"0": 2, "1": 1, "2-3": 1}}
        assert "float64[4]" in run("info", source).out
    assert json.loads(run("info", "--json").out)["version"] == gl.__version__


def test_info_verifies_on_request(tmp_path, run):
    gl.read_edges(write(tmp_path, EDGES), store=tmp_path / "store")
    run("info", tmp_path / "store", "--verify")
    path = sorted((tmp_path / "store").glob("*.bin"))[-1]
    path.write_bytes(path.read_bytes()[::-1])
    assert "checksum" in run("info", tmp_path / "store", "--verify", code=1).err


def test_bench_reports_the_batches_it_timed(tmp_path, run):
    report = json.loads(run("bench", write(tmp_path, EDGES), "--fanouts", 2, "--json").out)
    assert (report["batches"], report["nodes_per_batch"], report["edges_per_batch"]) == (50, 4, 3)
    assert report["ms_per_batch"] * report["batches_per_second"] == pytest.approx(1000)


def test_errors_name_the_flag_and_set_the_exit_code(tmp_path, run):
    path = write(tmp_path, "a,b\nc,d\n")
    output = run("convert", path, tmp_path / "store", code=1)
    assert (output.out, "--header or --no-header" in output.err) == ("", True)
    run("convert", path, tmp_path / "store", "--no-header")
    assert "absent" in run("info", tmp_path / "absent", code=1).err
    assert "--header does not apply" in run("info", tmp_path / "store", "--header", code=2).err
    assert "15,10,5" in run("bench", path, "--fanouts", "x", code=2).err
    run(code=2)


def test_names_from_a_file_reach_the_terminal_as_text(tmp_path, run):
    assert "\\x1b[2Jw" in run("info", write(tmp_path, "src,dst,\x1b[2Jw\n1,2,3\n")).out


@pytest.mark.parametrize("command", ["convert", "info", "bench"])
def test_each_command_has_help(run, command):
    assert "--json" in run(command, "--help").out


@pytest.mark.slow
def test_stores_need_neither_pyarrow_nor_scipy(tmp_path):
    gl.read_edges(path := write(tmp_path, EDGES), store=tmp_path / "store")
    script = """
import runpy, sys
sys.modules["pyarrow"] = sys.modules["scipy"] = None
import graphloader
graphloader.open(sys.argv.pop()).save(sys.argv.pop())
runpy.run_module("graphloader", run_name="__main__")
"""
    command = [sys.executable, "-c", script, "info", path, tmp_path / "copy", tmp_path / "store"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "pip install 'graphloader[files]'" in result.stderr
    assert gl.open(tmp_path / "copy").num_edges == 4
