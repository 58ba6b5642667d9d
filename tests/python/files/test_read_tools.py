"""The files that well-known tools write, however they are saved again."""

import bz2
import gzip
import itertools
import os
import random
import re
import resource

import graphloader as gl
import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from files_support import DATA, content_of, needs_data, pairs, write
from graphloader._io.files import lines

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BOTH = [(1, 2), (2, 3), (2, 1), (3, 2)]
# A file with _ between its cells and / between its lines; arguments; its edges; their data.
FILES = {
    "networkx": (
        "0_1_{'weight': 9}/1_2_{'weight': 100}",
        {},
        [(0, 1), (1, 2)],
        {"weight": [9, 100]},
    ),
    "networkx, text ids": ("a_b_{'w': 1, 't': 5}", {}, [("a", "b")], {"w": [1], "t": [5]}),
    "networkx, no data": ("0_1_{}/1_2_{}", {}, [(0, 1), (1, 2)], {}),
    "adjacency": ("0_4_5_6/1_4", {"format": "adjacency"}, [(0, 4), (0, 5), (0, 6), (1, 4)], {}),
    "adjacency, text ids": ("a_b_c/d", {"format": "adjacency"}, [("a", "b"), ("a", "c")], {}),
    "JODIE": (
        "user-id_item-id_timestamp_label_features/0_0_1.0_0_0.5_0.25/1_0_2.0_0_0.5_0.75",
        {"header": True},
        [(0, 0), (1, 0)],
        {"timestamp": [1, 2], "label": [0, 0], "features": [[0.5, 0.25], [0.5, 0.75]]},
    ),
    "Neo4j": (":START^ID_role_:END^ID/1_lead_2", {}, [(1, 2)], {"role": ["lead"]}),
    "triples": ("1_knows_2/2_likes_3", {"dst": 2}, BOTH[:2], {"column_1": ["knows", "likes"]}),
    "named triples": ("head_relation_tail/a_knows_b", {}, [("a", "b")], {"relation": ["knows"]}),
    "RDF": ("subject_predicate_object/a_is_b", {}, [("a", "b")], {"predicate": ["is"]}),
    "MovieLens": ("1_10_5_900", {}, [(1, 10)], {"column_2": [5], "column_3": [900]}),
    "Gephi": (
        "Source_Target_Type/1_2_Undirected",
        {},
        [(1, 2), (2, 1)],
        {"type": ["undirected"] * 2},
    ),
    "Gephi, mixed": (
        "Source_Target_Type_Weight/1_2_Directed_5/2_3_Undirected_6/3_3_Undirected_7",
        {"columns": [3]},
        [(1, 2), (2, 3), (3, 3), (3, 2)],
        {"weight": [5, 6, 7, 6]},
    ),
    "Pajek": ("*Vertices_4/*Edges/1_2_1/2_3_1", {}, BOTH, {"weight": [1] * 4}),
    "Pajek, lists": ("*Vertices_4/*Edgeslist/2_1_3", {}, [(2, 1), (2, 3), (1, 2), (3, 2)], {}),
    "Pajek, mixed": (
        "% a note/*Network_x/*Vertices_4/*Arcs/4_1_2.5_c_Red/*Edges/1_2",
        {"columns": [2]},
        [(4, 1), (1, 2), (2, 1)],
        {"weight": [2.5, 1, 1]},
    ),
    "DIMACS": ("p_edge_3_2/e_1_2/e_2_3", {}, BOTH, {}),
    "DIMACS, roads": ("c_x/c/p_sp_3_2/c_y/a_1_2_7/a_2_3_8", {}, BOTH[:2], {"weight": [7, 8]}),
    "METIS": ("3_2/2/1_3/2", {"format": "metis"}, [(1, 2), (2, 1), (2, 3), (3, 2)], {}),
    "KONECT": ("% sym positive/1_2_5", {}, [(1, 2), (2, 1)], {"weight": [5, 5]}),
    "nulls and times": (
        "src_dst_n_at/1_2_NaN_1970-01-01T00:00:01Z/2_3_None_1970-01-01T00:00:02Z"
        "/3_1_7_1970-01-01T00:00:00Z",
        {},
        [(1, 2), (2, 3), (3, 1)],
        {"n": ["nan", "nan", 7], "at": [10**9, 2 * 10**9, 0]},
    ),
    "a plain table": ("From_To_OK/1_2_True/2_3_False", {}, BOTH[:2], {"ok": [True, False]}),
}
NODES = {"adjacency, text ids": 4, "Pajek": 4, "Pajek, lists": 4, "Pajek, mixed": 4}


def lowered(value):
    if isinstance(value, dict):
        return {lowered(key): lowered(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(map(lowered, value))
    return str(value).lower() if isinstance(value, str) or value != value else value


@pytest.mark.parametrize("tool", FILES)
def test_no_separator_letter_case_or_line_ending_changes_a_file(tmp_path, tool):
    text, options, edges, edata = FILES[tool]
    count = NODES.get(tool, len({node for edge in edges for node in edge}))
    endings, cases = itertools.cycle(["\n", "\r\n", "\r"]), [str, str.upper, str.lower]
    for number, separator in enumerate([" ", "\t", ",", ";", "|", "::"]):
        for case, ending in zip(cases, itertools.islice(endings, number % 3, None), strict=False):
            content = case(text).replace("_", separator).replace("/", ending).replace("^", "_")
            graph = gl.read_edges(write(tmp_path, content + ending * (number % 2)), **options)
            found = lowered((graph.num_nodes, pairs(graph), content_of(graph, "edata")))
            assert found == (count, edges, edata), content


@pytest.mark.parametrize("tool", FILES)
def test_a_store_holds_the_same(tmp_path, tool):
    text, options, edges, edata = FILES[tool]
    content = text.replace("_", "\t").replace("/", "\n").replace("^", "_")
    path = write(tmp_path, gzip.compress(content.encode()), "EDGES.TXT.GZ")
    graph = gl.read_edges(path, store=tmp_path / "store", **options)
    assert lowered((pairs(graph), content_of(graph, "edata"))) == (edges, edata)


def test_jodie_needs_no_argument_but_its_node_types(tmp_path):
    header = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
    rows = np.random.default_rng(0).normal(size=(3, 172)).astype(np.float32)
    body = [f"{i},0,{i}.5,0,{','.join(map(str, row))}\n" for i, row in enumerate(rows)]
    key = ("user", "edits", "item")
    graph = gl.read_edges(write(tmp_path, header + "".join(body)), edge_type=key)
    assert graph.num_nodes == {"user": 3, "item": 1}
    assert np.array_equal(graph.edata[key]["comma_separated_list_of_features"], rows)
    padded = "Edits" + "," * 175 + "\n" + header.replace("\n", "," * 171 + "\n")
    assert len(gl.read_edges(write(tmp_path, padded + "".join(body))).edata) == 3
    body[1] = body[1].replace(str(rows[1, 100]), "x")
    with pytest.raises(ValueError, match=r"line 3.*'x' is not a number"):
        gl.read_edges(write(tmp_path, header + "".join(body)))


@pytest.mark.parametrize("content", ["a,b,c\n1,2,3,4,5\n", "a,b,c\n1,2\n", "src,dst\nx,y,z\n"])
def test_a_header_that_does_not_fit_never_costs_the_first_row(tmp_path, content):
    with pytest.raises(ValueError, match=r"line 1: . cells where other rows have"):
        gl.read_edges(write(tmp_path, content + content.partition("\n")[2]), header=True)


@pytest.mark.parametrize("ids", [("std::a", "std::b"), ("fe80::1", "fe80::2")])
@pytest.mark.parametrize("separator", ", \t")
def test_colons_within_ids_do_not_separate(tmp_path, ids, separator):
    path = write(tmp_path, f"{separator.join(ids)}\n{separator.join(ids[::-1])}\n")
    assert pairs(gl.read_edges(path)) == [ids, ids[::-1]]


def test_movielens_films_join_their_ratings(tmp_path):
    graph = gl.read_edges(
        write(tmp_path, "7::1::5\n7::2::3\n"), edge_type=("user", "rates", "film")
    )
    films = '1::Up, Up (1995)::Comedy|Drama\n2::"Cats: Live"::Musical\n'
    gl.join_nodes(graph, write(tmp_path, films), node_type="film")
    assert graph.categories["ndata", "film", "column_1"].tolist() == ["Cats: Live", "Up, Up (1995)"]


def random_graph(kind, name, seed=0):
    rng, graph = random.Random(seed), kind()
    graph.add_nodes_from(map(name, range(40)))
    for _ in range(90):
        data = {"weight": rng.randrange(9) + 0.5, "kind": rng.choice(["a, b", "it's", "{c}"])}
        graph.add_edge(name(rng.randrange(30)), name(rng.randrange(30)), **data)
    return graph


def edges_of(graph, *keys):
    """Sorted, with their data. An undirected networkx graph gives both directions."""
    if isinstance(graph, nx.Graph):
        rows = graph.to_directed().edges(data=True)
        return sorted((u, v, *(data[key] for key in keys)) for u, v, data in rows)
    edata = content_of(graph, "edata")
    return sorted((*edge, *(edata[key][i] for key in keys)) for i, edge in enumerate(pairs(graph)))


@pytest.mark.parametrize("name", [int, "n{}".format], ids=["integers", "text"])
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_what_networkx_holds_and_writes_is_read(tmp_path, monkeypatch, kind, name):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 400)
    monkeypatch.setattr("sys.argv", ["script.py"])  # It heads an adjacency list.
    theirs, path = random_graph(kind, name), tmp_path / "graph.txt"
    both, full = not theirs.is_directed(), edges_of(theirs, "weight", "kind")
    graph = gl.read_edges(theirs)
    assert (graph.node_ids.tolist(), edges_of(graph, "weight", "kind")) == (sorted(theirs), full)
    for delimiter in " \t,":
        nx.write_edgelist(theirs, path, delimiter=delimiter)
        assert edges_of(gl.read_edges(path, undirected=both), "weight", "kind") == full
        nx.write_adjlist(theirs, path, delimiter=delimiter)
        graph = gl.read_edges(path, undirected=both)
        assert (graph.node_ids.tolist(), edges_of(graph)) == (sorted(theirs), edges_of(theirs))
    nx.write_weighted_edgelist(theirs, path)
    assert edges_of(gl.read_edges(path, undirected=both), "column_2") == edges_of(theirs, "weight")
    nx.write_pajek(theirs, path)
    graph = gl.read_edges(path)
    graph.node_ids = np.array([type(name(0))(x) for x in content_of(graph, "ndata")["label"]])
    assert (graph.num_nodes, edges_of(graph, "weight")) == (40, edges_of(theirs, "weight"))


def test_networkx_attributes_may_be_missing_or_numpy_s(tmp_path):
    theirs, path = nx.DiGraph(), tmp_path / "graph.txt"
    theirs.add_edge(0, 1, w=np.float32(0.5), v=np.array([1.0, 2.0]), ok=np.True_)
    theirs.add_edge(1, 2, v=[3, 4], ok=False, late=float("inf"))
    nx.write_edgelist(theirs, path)
    expected = {"w": [0.5, np.nan], "v": [[1, 2], [3, 4]], "ok": [1, 0], "late": [np.nan, np.inf]}
    for source in (theirs, path):
        np.testing.assert_equal(content_of(gl.read_edges(source), "edata"), expected)


def test_a_named_column_of_json_stays_text(tmp_path):
    graph = gl.read_edges(write(tmp_path, 'src,dst,extra\n1,2,"{""a"": 1}"\n'))
    assert content_of(graph, "edata") == {"extra": ['{"a": 1}']}


@pytest.mark.parametrize(
    ("line", "cell"),
    [
        ('1\t2\t{"a": {"b": 1}}', '{"a": {"b": 1}}'),
        ('1\t2\t{"a": 1, "b": "007"}', '{"a": 1, "b": "007"}'),
        ('1 2 {"a":{"b":1}}', '{"a":{"b":1}}'),
        ('1,2,"{""a"": {""b"": 1}, ""c"": 2}"', '{"a": {"b": 1}, "c": 2}'),
        ("1\t2\t{'on': date(2024, 1, 2)}", "{'on': date(2024, 1, 2)}"),
    ],
)
def test_a_third_column_of_json_or_objects_stays_text(tmp_path, line, cell):
    graph = gl.read_edges(write(tmp_path, line[:4] + "{}\n" + line + "\n"))
    assert (pairs(graph), content_of(graph, "edata")) == ([(1, 2)] * 2, {"column_2": ["{}", cell]})


@pytest.mark.parametrize("quote", "'\"")
def test_a_nested_attribute_is_left_out(tmp_path, quote):
    path = write(tmp_path, "0 1 {'w': 1, 'a': {'b': 1}}\n".replace("'", quote))
    with pytest.warns(UserWarning, match="edge attribute 'a' is left out"):
        assert content_of(gl.read_edges(path), "edata") == {"w": [1]}


def test_networkx_s_strings_and_numbers_keep_their_types(tmp_path):
    theirs, path = nx.DiGraph(), tmp_path / "graph.txt"
    theirs.add_edge(0, 1, code="007", flag="true", word="NULL", kind=5)
    theirs.add_edge(1, 2, code="1,5", flag="false", word="", kind=6)
    nx.write_edgelist(theirs, path)
    words = {"code": ["007", "1,5"], "flag": ["true", "false"], "word": ["NULL", ""]}
    for source in (theirs, path):
        assert content_of(gl.read_edges(source), "edata") == words | {"kind": [5, 6]}
        assert [key[1] for key in gl.read_edges(source, relation="kind").edge_types] == ["5", "6"]


def test_an_edge_list_that_fits_metis_is_read_with_a_warning(tmp_path):
    path, rows = write(tmp_path, "3 3\n2 3\n1 3\n1 2\n"), [(3, 3), (2, 3), (1, 3), (1, 2)]
    with pytest.warns(UserWarning, match="format='metis'.*format='edges'") as caught:
        assert pairs(gl.read_edges(path)) == rows
    assert caught[0].filename == __file__
    assert pairs(gl.read_edges(path, format="edges")) == rows
    assert gl.read_edges(path, format="metis").num_edges == 6


def test_nothing_in_an_edge_list_is_run(tmp_path):
    content = f"0 1 {{'w': 1}}\n1 2 {{'w': open({str(tmp_path / 'ran')!r}, 'w')}}\n"
    with pytest.raises(ValueError, match=r"line 2.*plain values"):
        gl.read_edges(write(tmp_path, content))
    assert not (tmp_path / "ran").exists()


def test_networkx_nodes_keep_their_attributes(tmp_path):
    theirs = nx.relabel_nodes(nx.karate_club_graph(), lambda node: 100 - node)
    theirs.add_node(5, club="none", odd={"a": 1})
    with pytest.warns(UserWarning, match="node attribute 'odd' is left out"):
        graph = gl.read_edges(theirs, store=tmp_path)
    clubs = [theirs.nodes[node]["club"] for node in graph.node_ids.tolist()]
    assert (content_of(graph, "ndata"), graph.num_edges) == ({"club": clubs}, 156)
    assert pairs(gl.read_edges(nx.grid_2d_graph(1, 2)))[0] == ("(0, 0)", "(0, 1)")
    assert gl.read_edges(nx.empty_graph(3)).num_nodes == 3
    assert gl.read_edges(nx.Graph()).num_nodes == 0


@pytest.mark.parametrize("name", ["gml", "graphml", "gexf", "multiline_adjlist"])
def test_other_networkx_formats_are_refused_with_the_way_round(tmp_path, name):
    theirs, path = random_graph(nx.DiGraph, "n{}".format), tmp_path / "graph"
    getattr(nx, f"write_{name}")(theirs, path)
    with pytest.raises(ValueError, match=rf"not read.*networkx\.read_{name}\(") as refusal:
        gl.read_edges(path)
    call = re.search(r"networkx\.read.*\)", str(refusal.value))[0]
    graph = gl.read_edges(eval(call, {"networkx": nx, "path": path}))
    assert edges_of(graph, "weight") == edges_of(theirs, "weight")


@pytest.mark.parametrize("content", ["7: 0, 1\n8:\n9: 1\n", "7\t0 1\n8\n9\t1\n"])
def test_a_list_s_nodes_are_of_the_source_type(tmp_path, content):
    key = ("user", "likes", "item")
    graph = gl.read_edges(write(tmp_path, content, "x.adjlist"), edge_type=key)
    assert {t: ids.tolist() for t, ids in graph.node_ids.items()} == {
        "user": [7, 8, 9],
        "item": [0, 1],
    }
    assert [end.tolist() for end in graph.edges(key)] == [[0, 0, 2], [0, 1, 1]]


@needs_data
def test_lightgcn_s_lists_agree_with_splitting_them():
    path, key = DATA / "gowalla/test.txt", ("user", "visits", "place")
    with pytest.raises(ValueError, match="format='adjacency'"):
        gl.read_edges(path)
    rows = [list(map(int, line.split())) for line in path.read_text().splitlines()]
    src, dst = gl.read_edges(path, format="adjacency", ids="index", edge_type=key).edges(key)
    assert src.tolist() == [row[0] for row in rows for _ in row[1:]]
    assert dst.tolist() == [item for row in rows for item in row[1:]]


@pytest.mark.parametrize("flags", ["", "1", "10", "011", "111 2"])
def test_metis_graphs_keep_lone_nodes_and_weights(tmp_path, monkeypatch, flags):
    theirs = nx.relabel_nodes(random_graph(nx.Graph, int), lambda node: (node + 5) % 40 + 1)
    theirs.remove_edges_from(list(nx.selfloop_edges(theirs)))
    own = {"10": 1, "011": 1, "111 2": 3}.get(flags, 0)
    weighted = flags not in ("", "10")
    text = ["% a note", f"40 {theirs.number_of_edges()} {flags}"]
    for u in range(1, 41):
        cells = [u * 10 + i for i in range(own)]
        cells += [cell for v in theirs[u] for cell in [v, u + v][: 1 + weighted]]
        text.append(" ".join(map(str, cells)))
    path = write(tmp_path, "\n".join(text) + "\n")
    with (
        pytest.warns(UserWarning, match="looks like a METIS graph"),
        pytest.raises(ValueError, match="format='metis'"),
    ):
        gl.read_edges(path)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100)
    graph = gl.read_edges(path, format="metis")
    assert (graph.num_nodes, edges_of(graph)) == (40, edges_of(theirs))
    weights = {"weight": [u + v for u, v in pairs(graph)]}
    assert content_of(graph, "edata") == (weights if weighted else {})
    tens = list(range(10, 410, 10))
    ndata = {
        0: {},
        1: {"weight": tens},
        3: {"size": tens, "weight": [[t + 1, t + 2] for t in tens]},
    }
    assert content_of(graph, "ndata") == ndata[own]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("p max 2 1/n 1 s/a 1 2 5", {}, "DIMACS 'p max'"),
        ("p edge 2 1/n 1 5/e 1 2", {}, "line 2.*DIMACS"),
        ("p edge 3 2/e 1 2", {}, "declares 2 entries but holds 1"),
        ("p edge 3 2/e 1 2/e 2 4", {}, "line 3.* 4 is outside"),
        ("*Vertices 2/*Matrix/0 1/1 0", {}, r"line 2.*Pajek's '\*Matrix'"),
        ('*Vertices 2/*Arcs :1 "likes"/1 2', {}, "line 2.*one relation"),
        ("*Vertices 2/*Arcs/1 3", {}, "line 3.* 3 is outside"),
        ("*Vertices 2/1 a/1 b", {}, "line 3.*new vertex"),
        (f"*Vertices {2**50}/1 a", {}, "limit"),
        ("3 2/2/1 3", {"format": "metis"}, "declares 4 entries but holds 3"),
        ("2 1/2/1/1", {"format": "metis"}, "line 4.*only 2 nodes"),
        ("2 1 1/2 5/1", {"format": "metis"}, "line 3.*lacks a weight"),
        ("a b", {"format": "metis"}, "not a METIS graph"),
        ("1 2/3 4/5 6/7 8/9 1/x", {"format": "adjacency"}, "line 6.*'x'"),
        ("(0, 0) (0, 1) {}", {}, "line 1.*two ids"),
        ("digraph G {/a -> b;/}", {}, "DOT file"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(tmp_path, content, options, message):
    with pytest.raises(ValueError, match=message):
        gl.read_edges(write(tmp_path, content.replace("/", "\n")), **options)


def test_a_user_s_own_layout_outranks_a_signature(tmp_path):
    path = write(tmp_path, "p edge 3 2\ne 1 2\ne 2 3\n")
    assert pairs(gl.read_edges(path, comment="p", src=1, dst=2)) == BOTH[:2]
    path = write(tmp_path, "*Vertices 4\n*Edges\n1 2\n2 3\n")
    assert pairs(gl.read_edges(path, skip_rows=2)) == BOTH[:2]
    path = write(tmp_path, "Source,Target,Type\n1,2,Undirected\n")
    assert pairs(gl.read_edges(path, undirected=False)) == [(1, 2)]


@pytest.mark.parametrize(
    "content",
    [
        "7,Up,5\n3,Heat,5\n5,Jaws,3\n",
        "a,b,red\nb,c,red\n",
        "ann,tea,2024-01-02\nann,tea,2024-01-03\n",
    ],
)
def test_tables_that_only_resemble_triples_are_read_in_silence(tmp_path, content):
    expected = [tuple(line.split(",")[:2]) for line in content.split()]
    assert pairs(gl.read_edges(write(tmp_path, content), header=False)) == expected


@pytest.mark.parametrize(
    ("content", "options", "edges"),
    [
        ("# Flights/# GMT offsets follow/1 2 5/2 3 7", {}, BOTH[:2]),
        ("p q 1 2/q r 3 4", {"header": False}, [("p", "q"), ("q", "r")]),
        ("s,r,t/1,2,900/2,3,901", {}, BOTH[:2]),
        ("1 2/2 3 {'w': 1}", {}, BOTH[:2]),
        ("#1 3 {}/1 2 {}/2 3 {}", {}, BOTH[:2]),
        ("*Vertices 4/*Edges/1 2/2 3", {"comment": "%"}, BOTH),
        ("*Vertices 4/*Edges/1 2/2 3", {"src": 0, "dst": 1}, BOTH),
        ("*Vertices 4/*Edges/1 2/2 3", {"comment": "*"}, BOTH[:2]),
        ("p edge 3 2/e 1 2/e 2 3", {"comment": "c"}, BOTH),
        pytest.param(" " * 60_000 + "1 2/2 3", {}, BOTH[:2], id="a long margin"),
    ],
)
def test_a_format_is_neither_imagined_nor_missed(tmp_path, content, options, edges):
    assert pairs(gl.read_edges(write(tmp_path, content.replace("/", "\n")), **options)) == edges


def test_later_columns_named_like_ends_only_give_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="you may mean src='from', dst='to'"):
        graph = gl.read_edges(write(tmp_path, "band,label,from,to\n1,2,1990,1995\n"))
    assert pairs(graph) == [(1, 2)]


def test_a_list_s_name_counts_under_any_compression(tmp_path):
    path = write(tmp_path, bz2.compress(b"1 2 3\n"), "x.adjlist.bz2")
    assert pairs(gl.read_edges(path, comment="#")) == [(1, 2), (1, 3)]


@pytest.mark.parametrize("save", [nx.write_edgelist, nx.write_adjlist])
@pytest.mark.parametrize("other", ["ann", "#cats"])
def test_networkx_s_ids_like_tags_are_not_lost_as_comments(tmp_path, monkeypatch, save, other):
    monkeypatch.setattr("sys.argv", ["script.py"])
    theirs, path = nx.DiGraph(), tmp_path / "graph.txt"
    theirs.add_edges_from([("#dogs", other), (other, "#dogs")], weight=2)
    save(theirs, path)
    with pytest.raises(ValueError, match="pass comment=''"):
        gl.read_edges(path)
    graph = gl.read_edges(path, comment="")
    assert edges_of(graph) == edges_of(theirs)
    assert content_of(graph, "edata") == ({"weight": [2, 2]} if save is nx.write_edgelist else {})


def test_neo4j_s_id_spaces_are_not_merged_in_silence(tmp_path):
    path, key = write(tmp_path, ":START_ID(P),:END_ID(F)\n1,1\n"), ("P", "to", "F")
    with pytest.warns(UserWarning, match=re.escape(f"pass edge_type={key}")):
        assert gl.read_edges(path, src=0, dst=1).num_nodes == 1
    assert gl.read_edges(path, src=0, dst=1, edge_type=key).num_nodes == {"P": 1, "F": 1}


def typed_pairs(graph):
    found = {}
    for key, (src, dst) in graph.edges().items():
        ends = graph.node_ids[key[0]][src].tolist(), graph.node_ids[key[2]][dst].tolist()
        found[key] = list(zip(*ends, graph.edata[key]["w"].tolist(), strict=True))
    return found


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("ends", [("node", "node"), ("a", "b")])
def test_each_relation_becomes_an_edge_type(tmp_path, monkeypatch, stored, ends):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 300)
    rng, expected = random.Random(0), {}
    rows = [
        (rng.randrange(9), rng.choice(["is", "NA", "7"]), rng.randrange(9), w) for w in range(99)
    ]
    for head, relation, tail, w in rows:
        expected.setdefault((ends[0], relation, ends[1]), []).append((head, tail, w))
    for head, relation, tail, w in rows:
        if ends[0] != ends[1]:
            expected.setdefault((ends[1], f"rev_{relation}", ends[0]), []).append((tail, head, w))
        elif head != tail:
            expected[ends[0], relation, ends[1]].append((tail, head, w))
    graph = gl.read_edges(
        write(tmp_path, "h,r,t,w\n" + "".join("{},{},{},{}\n".format(*row) for row in rows)),
        relation="r",
        edge_type=None if ends[0] == "node" else (ends[0], "any", ends[1]),
        undirected=True,
        store=tmp_path / "store" if stored else None,
    )
    assert typed_pairs(graph) == expected
    assert all(list(tables) == ["w"] for tables in graph.edata.values())


def test_times_categories_and_lists_follow_their_rows_into_types():
    days = np.array([5, 6, 7], "datetime64[ns]")
    table = {"h": [1, 2, 3], "r": ["b", "a", "b"], "t": [2, 3, 1], "at": days}
    graph = gl.read_edges(table | {"k": ["x", "y", "z"], "bag": [[1], [], [2, 3]]}, relation="r")
    tables, names = graph.edata["node", "b", "node"], graph.categories
    assert (tables["at"].tolist(), tables["bag"].tolist()) == ([5, 7], [[1], [2, 3]])
    assert names["edata", ("node", "b", "node"), "k"][tables["k"]].tolist() == ["x", "z"]


def test_many_relations_need_few_open_files(tmp_path):
    triples = [(node, relation, 2 - node) for relation in range(150) for node in range(3)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 100, limits[1]))
    try:
        graph = gl.read_edges(triples, relation=1, store=tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert graph.num_edges == {("node", str(relation), "node"): 3 for relation in range(150)}


def test_neo4j_s_id_spaces_are_node_types(tmp_path):
    content = ":START_ID(Person),w,:END_ID(Film),:TYPE\n1,5,1,ACTED_IN\n2,6,1,DIRECTED\n"
    path = write(tmp_path, content)
    assert typed_pairs(gl.read_edges(path, relation=":TYPE")) == {
        ("Person", "ACTED_IN", "Film"): [(1, 1, 5)],
        ("Person", "DIRECTED", "Film"): [(2, 1, 6)],
    }
    graph, key = gl.read_edges(path), ("Person", "to", "Film")
    assert typed_pairs(graph) == {key: [(1, 1, 5), (2, 1, 6)]}
    assert graph.categories["edata", key, ":TYPE"].tolist() == ["ACTED_IN", "DIRECTED"]


def test_gephi_s_directions_hold_between_two_types(tmp_path):
    path = write(tmp_path, "Source,Target,Type,w\n1,2,Directed,5\n3,4,Undirected,6\n")
    assert typed_pairs(gl.read_edges(path, edge_type=("a", "r", "b"))) == {
        ("a", "r", "b"): [(1, 2, 5), (3, 4, 6)],
        ("b", "rev_r", "a"): [(4, 3, 6)],
    }


def write_parts(folder, parts):
    folder.mkdir(exist_ok=True)
    for name, rows in parts.items():
        src, dst = ([row[end] for row in rows] for end in (0, 1))
        table = pa.table({"src": pa.array(src, pa.int64()), "dst": pa.array(dst, pa.int64())})
        pq.write_table(table, folder / name)
    return folder


def test_a_spark_folder_is_its_parts_in_order(tmp_path):
    parts = {"part-00010.parquet": [(5, 6)], "part-00000.parquet": [], "part-00001.parquet": BOTH}
    write_parts(tmp_path, parts)
    write(tmp_path, "", "_SUCCESS")
    write(tmp_path, "x", ".part-00000.parquet.crc")
    assert pairs(gl.read_edges(tmp_path)) == [*BOTH, (5, 6)]
    graph = gl.Graph.from_edges([5], [5])
    with pytest.warns(UserWarning, match="left out"):
        gl.join_nodes(graph, write_parts(tmp_path / "_n", {"b": [(5, 7)], "a": [(9, 8)]}), fill=0)
    assert graph.ndata["dst"].tolist() == [0, 0, 0, 0, 0, 7]


def test_hive_s_folder_names_are_columns(tmp_path):
    rows = {"src": [1, 2, 3], "dst": [2, 3, 1], "year": [10, 9, 10], "kind": ["a b", "c/d", "e"]}
    pq.write_to_dataset(pa.table(rows), tmp_path, partition_cols=["year", "kind"])
    graph = gl.read_edges(tmp_path)
    assert pairs(graph) == [(2, 3), (1, 2), (3, 1)]
    assert content_of(graph, "edata") == {"year": [9, 10, 10], "kind": ["c/d", "a b", "e"]}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda folder: pq.write_table(pa.table({"dst": [1], "src": [2]}), folder / "b"),
            "columns",
        ),
        (lambda folder: write(folder, (folder / "a").read_bytes()[:-9], "b"), "b is cut short"),
        (lambda folder: write(folder, "1,2", "b.csv"), "'b.csv' in it is not Parquet"),
        (lambda folder: (folder / "_delta_log").mkdir(), "Delta table"),
        (lambda folder: (folder / "_temporary").mkdir(), "still being written"),
        (lambda folder: (folder / "a").unlink(), "holds no Parquet"),
    ],
)
def test_a_folder_that_is_not_one_whole_table_is_refused(tmp_path, spoil, message):
    spoil(write_parts(tmp_path, {"a": BOTH}))
    with pytest.raises((ValueError, IsADirectoryError), match=message):
        gl.read_edges(tmp_path)
