import json

import graphloader as gl
import numpy as np
import pytest
from distributed_cases import make_graph
from graphloader._cli import main
from graphloader._distributed import partition as partitioning
from graphloader._graph.opening import open_store
from ranks import error_of

OWNERS = [node % 5 == 0 for node in range(125)]


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind in "plain", "typed":
        make_graph(kind).save(kind)

    def command(source, *arguments):
        code = main(["partition", source, "out", "--ranks", "2", "--json", *arguments])
        output, errors = capsys.readouterr()
        return errors if code else [shard["nodes"] for shard in json.loads(output)["shards"]]

    return command


@pytest.mark.parametrize(
    ("start", "line", "end"),
    [("", "\n", "\n"), ("", "\n", ""), ("\ufeff", "\r\n", "\r\n\r\n"), ("# metis\n", " \n", "")],
)
def test_an_assignment_is_read_as_people_save_it(run, tmp_path, start, line, end):
    text = start + line.join(str(int(owner)) for owner in OWNERS) + end
    (tmp_path / "graph.part.2").write_bytes(text.encode())
    assert run("plain", "--assignment", "graph.part.2") == [100, 25]


def test_a_typed_graph_takes_an_assignment_for_each_type(run):
    for name, owners in {"u": [0] * 17, "i": [1] * 40, "z": [0]}.items():
        np.save(name, owners)
    assert "must have the types" in run("typed", "--assignment", "u=u.npy")
    assert "give --assignment TYPE=FILE" in run("typed", "--assignment", "u.npy")
    assert run("typed", *(f"--assignment={name}={name}.npy" for name in "uiz")) == [18, 40]


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("0\n" * 124, "assignment has 124 entries; give one for each of the 125 nodes"),
        ("1\n" * 124 + "2\n", "assignment[124] is 2; use ranks from 0 to 1"),
        ("rank\n" + "0\n" * 125, "with a rank on each line and no header"),
        ("0 1\n" * 125, "assignment has shape [125, 2]"),
    ],
)
def test_a_bad_assignment_is_named_and_nothing_is_written(run, tmp_path, text, want):
    (tmp_path / "owners").write_text(text)
    assert want in run("plain", "--assignment", "owners")
    assert not list(tmp_path.glob("out*"))


def test_a_partition_is_never_overwritten(run, capsys):
    assert sum(run("plain")) == 125
    assert "is not an empty folder" in run("typed")
    assert "out is a partition" in run("out")
    assert "is one shard; open the folder that it is in" in error_of(gl.open, "out/shard-1")
    assert main(["info", "out/shard-1", "--verify"]) == 0


def test_an_interrupted_partition_leaves_nothing(tmp_path):
    def stop(stage, share):
        if share:
            raise OSError("no space left")

    arguments = make_graph("plain"), tmp_path / "out", 2, None, stop
    assert "no space left" in error_of(partitioning.write_partition, *arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["plain", "sorted"])
def test_the_size_of_the_parts_changes_no_file(tmp_path, monkeypatch, kind):
    def contents(name):
        gl.partition(make_graph(kind), tmp_path / name, 3)
        shard = open_store(tmp_path / name / "shard-1")
        edges = [end.tolist() for end in shard.edges(shard.edge_types[0])]
        return edges, [
            table.tolist()
            for table in (
                *shard.ndata["edge ids:0"].values(),
                *shard.edata[shard.edge_types[0]].values(),
            )
        ]

    at_once = contents("at once")
    monkeypatch.setattr(partitioning, "_AT_ONCE", 7)
    assert contents("in parts") == at_once


@pytest.mark.parametrize("stride", [1, 2, 8, 1000])
def test_the_hash_spreads_every_stride_of_ids(stride):
    owners = partitioning._owners(None, 4000 * stride, 8)[::stride]
    assert np.bincount(owners).max() < 4000 / 8 * 1.15
