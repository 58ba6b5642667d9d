"""What a reader's error or warning advises is followed, word for word, and must work."""

import ast
import gzip
import io
import re
import shlex
import sqlite3
import tarfile
import warnings
from contextlib import closing

import graphloader as gl
import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from files_support import content_of, pairs, write
from graphloader._cli import main

_KEYWORD = r"[a-z_]+=(?:'[^']*'|\w+)"
_FLAG = r"--(?:no-header|header|[a-z-]+ (?:'[^']*'|\d+))"


def python_advice(message):
    """Each run of keyword arguments in a message, such as `src=0, dst=1`."""
    runs = re.findall(rf"(?<= ){_KEYWORD}(?:, {_KEYWORD})*", message)
    calls = [ast.parse(f"f({run})", mode="eval").body for run in runs]
    return [{k.arg: ast.literal_eval(k.value) for k in call.keywords} for call in calls]


def shell_advice(message):
    return [shlex.split(run) for run in re.findall(rf"(?<= ){_FLAG}(?: {_FLAG})*", message)]


def complaint(function, *arguments, **options):
    with warnings.catch_warnings(), pytest.raises((ValueError, OSError, UserWarning)) as caught:
        warnings.simplefilter("error", UserWarning)
        function(*arguments, **options)
    return str(caught.value)


AB, PATH = [("a", "b")], [(1, 2), (2, 3)]
LISTS = [(0, 4), (0, 5), (0, 6), (1, 4)]
# A file; which of the pieces of advice in the message apply to it; its edges; its column `v`.
CASES = {
    "a header": ("x,y/a,b", [0], AB),
    "no header": ("a,b/c,d", [1], [*AB, ("c", "d")]),
    "a title": ("Calls, 2024/from,to/a,b", [0], AB),
    "no title": ("a,b/from,to/c,d", [1], [*AB, ("from", "to"), ("c", "d")]),
    "a short title": ("x/a,b/b,a", [0], [*AB, ("b", "a")]),
    "a short header": ("src,dst/1,2,0,0/2,3,0,0", [0], PATH),
    "R's row names": ("a,b/9,1,2/8,2,3", [0, 1], PATH),
    "a tag": ("src,dst/a,b/#c,d", [0], [*AB, ("#c", "d")]),
    "a comment": ("src,dst/a,b/#c,d", [1], AB),
    "only tags": ("#a,#b/#b,#a", [0], [("#a", "#b"), ("#b", "#a")]),
    "only tags below a header": ("src,dst/# a,b", [0], [("# a", "b")]),
    "semicolons": ("a;b,c/b,c;a", [0], [("a", "b,c"), ("b,c", "a")]),
    "commas": ("a;b,c/c,a;b", [1], [("a;b", "c"), ("c", "a;b")]),
    "Windows": ("src,dst\né,b\n".encode("cp1252"), [0], [("é", "b")]),
    "UTF-16": ("1,2\n2,3".encode("utf-16"), [0], PATH),
    "a word among numbers": ("1,2/1,2/1,x", [0], [("1", "2"), ("1", "2"), ("1", "x")]),
    "a wide table": ("1,2,3,4,5,6,7,8,9", [0], [(1, 2)]),
    "ends further on": ("w,dst,src/0,2,1/0,3,2", [0], PATH),
    "ends in another order": ("dst,src/1,2/2,3", [1], PATH),
    "triples": ("1\tknows\t2/2\tlikes\t3", [0], PATH),
    "one triple": ("1\tknows\t2", [0], [(1, 2)]),
    "triples of words": ("a,is,b/b,is,c", [0], [*AB, ("b", "c")]),
    "no triples": ("1,Up,2/2,Up,3", [1], [("1", "Up"), ("2", "Up")]),
    "triples with other names": ("a,b,c/1,is,2/3,is,4", [0], [(1, 2), (3, 4)]),
    "a title over networkx's": ("My graph/1 2 {'v': 5}", [0], [(1, 2)], [5]),
    "a named relation": ("drug,relation,disease,n/a,treats,b,1", [0], AB),
    "lists": ("0 4 5 6/1 4", [0], LISTS),
    "lists of many lengths": ("0 4 5 6/1 4/2/3/4", [0], LISTS),
    "lists of words": ("a/b a/c a b/a c", [1], [("b", "a"), ("c", "a"), ("c", "b"), ("a", "c")]),
    "METIS": ("3 2/2/1 3/2", [0], [(1, 2), (2, 1), (2, 3), (3, 2)]),
    "not METIS": ("3 3/2 3/1 3/1 2", [1], [(3, 3), (2, 3), (1, 3), (1, 2)]),
    "a decimal point": ("src;dst;v/1;2;1.234", [0], [(1, 2)], [1.234]),
    "a decimal comma": ("src;dst;v/1;2;1.234", [1], [(1, 2)], [1234]),
    "an odd delimiter": ("1~2/2~3", [2], PATH),
}


@pytest.mark.parametrize("case", CASES)
def test_the_advised_arguments_and_flags_give_the_right_graph(tmp_path, capsys, case):
    content, pieces, edges, *column = CASES[case]
    path = write(tmp_path, content.replace("/", "\n") if isinstance(content, str) else content)
    advice = python_advice(complaint(gl.read_edges, path))
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        graph = gl.read_edges(path, **{k: v for at in pieces for k, v in advice[at].items()})

    command = ["convert", str(path), str(tmp_path / "store"), "--quiet"]
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        main(command)
        advice = shell_advice(capsys.readouterr().err)
        code = main([*command, *(word for at in pieces for word in advice[at])])
    assert (code, capsys.readouterr().err) == (0, "")
    for found in (graph, gl.open(tmp_path / "store")):
        assert pairs(found) == edges
        assert not column or [found.edata["v"].tolist()] == column


def test_advice_on_ids_and_sizes(tmp_path):
    path = write(tmp_path, f"1 {2**50}\n")
    (advice,) = python_advice(complaint(gl.read_edges, path, ids="index"))
    assert pairs(gl.read_edges(path, **advice)) == [(1, 2**50)]
    path = write(tmp_path, "1 2\n")
    (advice,) = python_advice(complaint(gl.read_edges, path, num_nodes=5))
    assert gl.read_edges(path, num_nodes=5, **advice).num_nodes == 5
    path = write(tmp_path, "p edge 5 1\ne 1 2\n")
    assert "leave out ids and num_nodes" in complaint(gl.read_edges, path, ids="text")
    assert gl.read_edges(path).num_nodes == 5
    theirs = nx.DiGraph([(3, 4)])
    theirs.nodes[3]["y"] = 1
    advice = python_advice(complaint(gl.read_edges, theirs, ids="index"))[-1]
    assert gl.read_edges(theirs, **advice).ndata["y"][0] == 1


def test_advice_on_columns(tmp_path):
    path = write(tmp_path, "1~2\n2~3\n")
    assert "pass delimiter" in complaint(gl.read_edges, path, header=False)
    assert pairs(gl.read_edges(path, header=False, delimiter="~")) == PATH
    path = write(tmp_path, "src,dst,v\n1,2,02/01/1970\n")
    advised = re.search("time_format.*'(.*)'", complaint(gl.read_edges, path))[1]
    assert gl.read_edges(path, time_format=advised).edata["v"].tolist() == [86400 * 10**9]
    path = write(tmp_path, "src,dst,v,v\n1,2,3,4\n")
    assert "pick one with columns=[...]" in complaint(gl.read_edges, path)
    assert content_of(gl.read_edges(path, columns=[3]), "edata") == {"v": [4]}
    message = complaint(gl.read_edges, path, src="from")
    name = ast.literal_eval(message.partition("one of ")[2])[1]
    assert pairs(gl.read_edges(path, src=name, columns=[])) == [(2, 1)]
    late = write(tmp_path, "src,dst,v\n" + "1,2,3\n" * 9 + "1,2,x\n")
    for source in (late, {"src": [1], "dst": [2], "v": [{"a": 1}]}):
        assert "leave the column out" in complaint(gl.read_edges, source)
        assert pairs(gl.read_edges(source, columns=[]))[0] == (1, 2)


def test_advice_on_objects():
    def follow(pattern, source, names, **options):
        with pytest.raises((ValueError, TypeError), match=pattern) as caught:
            gl.read_edges(source, **options)
        code = re.search(pattern, str(caught.value))[0]
        return gl.read_edges(
            eval(code, {"networkx": nx, **dict.fromkeys(names, source)}), **options
        )

    assert pairs(follow(r"list\(.*\)", {1: 2, 2: 3}, ["source"])) == PATH
    array = np.array([[1, 2, 1], [2, 3, 3], [0, 0, 0]])
    assert pairs(follow(r"\{'src.*\}", array, ["array"])) == [*PATH, (1, 3)]
    assert pairs(follow(r"networkx\.con.*\)", nx.DiGraph([(1, "1")]), ["graph"])) == [(0, 1)]
    graph = follow(r"networkx\.to.*\)", nx.DiGraph(PATH), ["graph"], edge_type=("a", "r", "b"))
    assert graph.num_nodes == {"a": 2, "b": 2}


def test_advice_on_containers(tmp_path):
    for suffix, codec in ((".gz", "gzip"), (".zst", "zstd")):
        path = write(tmp_path, pa.compress(b"1,2\n2,3\n", codec, asbytes=True))
        assert re.search(f"end its name in .*{suffix}", complaint(gl.read_edges, path))
        assert pairs(gl.read_edges(path.rename(f"{path}{suffix}"))) == PATH
    with closing(sqlite3.connect(path := tmp_path / "shop")) as database:
        database.executescript("create table t (id integer primary key); insert into t values (1)")
    assert "read it with gl.read_tables" in complaint(gl.read_edges, path)
    assert gl.read_tables(path).num_nodes == {"t": 1}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(write(tmp_path, "1,2\n2,3\n"), "edges.csv")
    path = write(tmp_path, gzip.compress(archive.getvalue()), "edges.tar.gz")
    assert "unpack it and name the edge file" in complaint(gl.read_edges, path)
    assert "name a file in it" in complaint(gl.read_edges, tmp_path)
    gl.read_edges(tmp_path / "edges.csv", store=tmp_path / "store")
    assert "use gl.open for a store" in complaint(gl.read_edges, tmp_path / "store")
    assert "read it with gl.read_edges" in complaint(gl.open, tmp_path / "edges.csv")
    assert pairs(gl.open(tmp_path / "store")) == PATH


def test_advice_on_joining(tmp_path):
    edges, path = write(tmp_path, "1,2\n"), tmp_path / "nodes.csv"

    def joined(source, graph=None, **options):
        graph = graph or gl.read_edges(edges)
        gl.join_nodes(graph, source, **options)
        return content_of(graph, "ndata")

    path.write_text("y,node\n5,1\n5,2\n")
    assert "id=..." in complaint(joined, path)
    assert joined(path, id="node") == {"y": [5, 5]}
    path.write_text("id,y\n1,5\n")
    assert "fill=..." in complaint(joined, path)
    assert joined(path, fill=0) == {"y": [5, 0]}
    path.write_text("id,y,z\n0,4,a\n1,5,b\n2,6,c\n")
    assert "ids='index' and num_nodes" in complaint(joined, path)
    whole = gl.read_edges(edges, ids="index", num_nodes=3)
    assert "columns=[...]" in complaint(joined, path, whole, name="x")
    assert joined(path, whole, name="x", columns=["y"]) == {"x": [4, 5, 6]}
    (advice,) = python_advice(complaint(joined, np.array([7, 8])))
    assert joined(np.array([7, 8]), **advice) == {"x": [7, 8]}
    named = gl.read_edges([("a", "b")])
    assert "graph.node_ids" in complaint(joined, np.array([7, 8]), named, name="x")
    assert joined(np.array([7, 8]), named, name="x", id=named.node_ids) == {"x": [7, 8]}


def test_advice_on_node_data_names_only_flags_that_apply_to_it(tmp_path, capsys):
    def convert(*flags):
        code = main(["convert", str(edges), str(tmp_path / "store"), "--quiet", *map(str, flags)])
        return code, capsys.readouterr().err

    edges, array = write(tmp_path, "src,dst\n1,2\n"), tmp_path / "x.npy"
    np.save(array, [7, 8])
    assert "--ndata x=FILE, and no columns\n" in convert("--ndata", array)[1]
    assert convert("--ndata", f"x={array}") == (0, "")
    nodes = write(tmp_path, "id,y\n1,é\n2,a\n".encode("cp1252"), "nodes.csv")
    advice = shell_advice(convert("--ndata", nodes)[1])
    assert convert("--ndata", nodes, *advice[0]) == (0, "")
    message = convert("--ndata", write(tmp_path, "id;y\n1;1.234\n2;1\n", "nodes.csv"))[1]
    assert "decimal='.'" in message
    assert "gl.join_nodes" in message
