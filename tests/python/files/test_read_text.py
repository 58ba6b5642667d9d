"""Edge lists as text: untidy files give the clean file's graph, and doubtful ones an error."""

import bz2
import gzip
import lzma
import random
import zipfile

import graphloader as gl
import numpy as np
import pyarrow as pa
import pytest
import torch
from files_support import pairs, write
from graphloader._io.files import lines

EDGES = [(10, 20), (20, 35), (35, 10), (10, 35)]

UNTIDY = {
    "clean": "10,20\n20,35\n35,10\n10,35\n",
    "no last newline": "10,20\n20,35\n35,10\n10,35",
    "header": "a,b\n10,20\n20,35\n35,10\n10,35\n",
    "crlf and bom": "\ufeffa,b\r\n10,20\r\n20,35\r\n35,10\r\n10,35\r\n",
    "bom on data": "\ufeff10,20\n20,35\n35,10\n10,35\n",
    "cr": "10,20\r20,35\r35,10\r10,35\r",
    "cr but for the last": "a,b\r10,20\r20,35\r35,10\r10,35\n",
    "csv module on windows": "# c\r\r\n# d\r\r\n10,20\r\r\n20,35\r\r\n35,10\r\r\n10,35\r\r\n",
    "semicolons": "a;b\n10;20\n20;35\n35;10\n10;35\n",
    "bars": "10|20\n20|35\n35|10\n10|35\n",
    "stray spaces": " a , b \n 10 , 20\n20, 35 \n35 ,10\n10,\t35\n",
    "aligned": "  10   20\n\t20\t\t35 \n35 \t10\n10 35\t\n",
    "blank rows": "\n\n10,20\n\n20,35\n   \n,\n35,10\n10,35\n\n\n",
    "comments": '# a "note\n% b, c\n10 20\n# d e\n20 35\n  #1 2\n35 10\n10 35\n#',
    "title": "Who calls whom\n\nsrc,dst\n10,20\n20,35\n35,10\n10,35\n",
    "padded title": "Calls in 2024,\n,\na,b\n10,20\n20,35\n35,10\n10,35\n",
    "title as wide as the table": "Call list\nfrom to\n10 20\n20 35\n35 10\n10 35\n",
    "title without header": "2024 list of calls\n10 20\n20 35\n35 10\n10 35\n",
    "title apart from any header": "Call list\n\nu v\n10 20\n20 35\n35 10\n10 35\n",
    "excel hint": "sep=;\na;b\n10;20\n20;35\n35;10\n10;35\n",
    "quoted": '"a","b"\n"10","20"\n"20", "35"\n35,10\n"10" ,35\n',
    "trailing delimiter": "a,b\n10,20,\n20,35,\n35,10\n10,35,\n",
    "pandas index": ",a,b\n0,10,20\n1,20,35\n2,35,10\n3,10,35\n",
    "pandas index and numbered columns": ",0,1\n0,10,20\n1,20,35\n2,35,10\n3,10,35\n",
    "floats": "10.0,20.0\n20.0,35.0\n35.0,10.0\n1.000e+01,3.500e+01\n",
}


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_file_gives_the_clean_graph(tmp_path, form):
    graph = gl.read_edges(write(tmp_path, UNTIDY[form]))
    assert pairs(graph) == EDGES
    assert graph.node_ids.tolist() == [10, 20, 35]
    assert not graph.edata


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "lz4", "zip"])
def test_compressed_files_open_and_cut_ones_are_named(tmp_path, suffix):
    path, data = tmp_path / f"edges.csv.{suffix}", UNTIDY["header"].encode()
    if suffix == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("edges.csv", data)
    elif suffix in ("zst", "lz4"):
        with pa.output_stream(path) as stream:
            stream.write(data)
    else:
        path.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(data))
    assert pairs(gl.read_edges(path)) == EDGES
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(ValueError, match="cut short"):
        gl.read_edges(path)


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        ("a,b\nc,d\n", "line 1.*header=True", {"header": False}, [("a", "b"), ("c", "d")]),
        ("a,b\nc,d\n", "line 1.*header=True", {"header": True}, [("c", "d")]),
        ("Calls, 2024\nfrom,to\na,b\n", "line 2.*skip_rows=1", {"skip_rows": 1}, [("a", "b")]),
        ("node1,node2\nnode3,node4\n", "header=", {"header": True}, [("node3", "node4")]),
        ("to,from\na,b\n#c,d\n", "line 3.*comment=''", {"comment": ""}, [("a", "b"), ("#c", "d")]),
        ("src,dst\na,b\n#c,d\n", "line 3.*comment='#'", {"comment": "#"}, [("a", "b")]),
        ("a;b,c\nb,c;a\n", "delimiter=';'", {"delimiter": ";", "header": True}, [("b,c", "a")]),
        ("x\na,b\nb,a\n", "line 1.*skip_rows=1", {"skip_rows": 1}, [("a", "b"), ("b", "a")]),
        (
            "src,dst\né,b\n".encode("cp1252"),
            "line 2.*encoding",
            {"encoding": "cp1252"},
            [("é", "b")],
        ),
        (
            "a,b\n1,7,8\n2,8,9\n",
            "skip_rows=1.*src=1, dst=2",
            {"skip_rows": 1, "src": 1, "dst": 2},
            [(7, 8), (8, 9)],
        ),
        ("1,2,3,4,5,6,7,8,9\n" * 2, "src=0, dst=1", {"src": 0, "dst": 1}, [(1, 2)] * 2),
        ("1,2\n".encode("utf-16"), "encoding='utf-16'", {"encoding": "utf-16"}, [(1, 2)]),
        (
            "1,2\n1,2\n1,x\n",
            "line 3.*'x'.*ids='text'",
            {"ids": "text"},
            [("1", "2")] * 2 + [("1", "x")],
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:.*the first two")
def test_a_doubt_is_named_with_the_argument_that_settles_it(
    tmp_path, content, message, options, expected
):
    path = write(tmp_path, content)
    with pytest.raises(ValueError, match=message):
        gl.read_edges(path)
    assert pairs(gl.read_edges(path, **options)) == expected


@pytest.mark.parametrize("block_bytes", [200, 1 << 20])
@pytest.mark.parametrize(
    "bad",
    [
        "7",
        "7,8",
        "7,8,9,1",
        ",8,9",
        "7,NA,9",
        "7.5,8,9",
        "7,8,x",
        '7,8,"9',
        "#N/A,8,9",
        "a,b,w",
        "0x7,8,9",
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, monkeypatch, block_bytes, bad):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
    rows = ["# note", "a,b,w", *(f"{i},{i + 1},5" if i % 9 else "" for i in range(300))]
    rows.insert(249, bad)
    with pytest.raises(ValueError, match=r"edges\.csv, line 250\b"):
        gl.read_edges(write(tmp_path, "\r\n".join(rows)))


@pytest.mark.parametrize("content", ["7\n1,2\n3,4\n", "7,8,9\n1,2\n3,4\n", ",8\n1,2\n3,4\n"])
def test_a_bad_first_row_is_not_taken_for_a_title_or_header(tmp_path, content):
    with pytest.raises(ValueError, match="line 1"):
        gl.read_edges(write(tmp_path, content))


def test_a_late_byte_that_is_not_text_is_named_by_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100)
    path = write(tmp_path, b"src,dst\r\n" + b"a,b\r\n" * 98 + b"c,\xe9")
    with pytest.raises(ValueError, match="line 100: byte 0xe9 is not UTF-8"):
        gl.read_edges(path)


def test_a_format_that_is_not_read_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"\.json file, which is not read"):
        gl.read_edges(write(tmp_path, gzip.compress(b"[[0,1],\n[1,2]]"), "edges.json.gz"))


def test_ids_that_a_spreadsheet_rounded_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"line 2.*1\.23457E\+11.*lost digits"):
        gl.read_edges(write(tmp_path, "src,dst\n1.23457E+11,1\n1.23457E+11,2\n"))


@pytest.mark.parametrize("before", [0, 2000])
def test_round_ids_as_r_writes_them(tmp_path, before):
    graph = gl.read_edges(write(tmp_path, "1,2\n" * before + "1e+05,100000\n"))
    assert pairs(graph)[-1] == (100_000, 100_000)


def test_stray_quotes_do_not_swallow_rows(tmp_path):
    with pytest.raises(ValueError, match=r"line 2.*quote"):
        gl.read_edges(write(tmp_path, 'src,dst,note\n1,2,"a\n2,3,b\n3,4,"c\n'))


def test_a_repeated_header_among_text_ids_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"line 3.*header is repeated"):
        gl.read_edges(write(tmp_path, "src,dst\na,b\nsrc,dst\nb,c\n"))


@pytest.mark.parametrize("content", ["", "\n\n", "# nothing\n", "src,dst\n"])
def test_a_file_without_rows_is_refused(tmp_path, content):
    with pytest.raises(ValueError, match="holds no"):
        gl.read_edges(write(tmp_path, content))


def test_text_ids_stay_what_they_were(tmp_path):
    edges = [("007", "7"), ("NA", "007"), ("null", "1e3"), ("São Paulo", "a, b"), ("7", "NA")]
    content = "src,dst\n" + "".join(f'{a},"{b}"\n' for a, b in edges)
    graph = gl.read_edges(write(tmp_path, content))
    assert pairs(graph) == edges
    assert list(graph.node_ids) == sorted({name for edge in edges for name in edge})
    assert graph.node_ids[0] == "007"
    assert graph.node_ids[torch.tensor([0])].tolist() == ["007"]


@pytest.mark.parametrize("late", ["007", "-0", "18446744073709551615"])
def test_a_late_id_that_no_integer_holds_makes_all_ids_text(tmp_path, monkeypatch, late):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100)
    edges = [(str(i), str(i + 1)) for i in range(100)] + [("7", late)]
    assert pairs(gl.read_edges(write(tmp_path, "".join(f"{a} {b}\n" for a, b in edges)))) == edges


@pytest.mark.parametrize(
    "ids", [[0, 1, 2], [1, 2, 3], [-5, 0, 9], [3, 2**40, 2**63 - 1], [2**40, 2**40 + 2, 2**40 + 9]]
)
def test_nodes_are_the_distinct_ids_in_order(tmp_path, ids):
    a, b, c = ids
    graph = gl.read_edges(write(tmp_path, f"{c} {a}\n{a} {b}\n"))
    assert graph.node_ids.tolist() == ids
    assert [end.tolist() for end in graph.edges()] == [[2, 0], [0, 1]]


def test_integer_ids_can_be_taken_as_they_are(tmp_path):
    path = write(tmp_path, "5 2\n2 7\n")
    graph = gl.read_edges(path, ids="index")
    assert (graph.num_nodes, [end.tolist() for end in graph.edges()]) == (8, [[5, 2], [2, 7]])
    assert gl.read_edges(path, ids="index", num_nodes=20).num_nodes == 20
    with pytest.raises(ValueError, match=r"line 2.* 7 is outside"):
        gl.read_edges(path, ids="index", num_nodes=7)


def test_more_nodes_than_the_machine_holds_are_refused(tmp_path):
    path = write(tmp_path, f"1 2\n3 {2**50}\n")
    with pytest.raises(ValueError, match=r"line 2.*ids='distinct'"):
        gl.read_edges(path, ids="index")
    with pytest.raises(ValueError, match="limit"):
        gl.read_edges(path, ids="index", num_nodes=2**51)


def test_columns_are_chosen_by_name_or_position(tmp_path):
    path = write(tmp_path, "w,dst,src,n\n0.5,1,2,7\n1.5,2,3,8\n")
    for options in ({"src": "src", "dst": "dst"}, {"src": 2, "dst": 1}):
        graph = gl.read_edges(path, **options)
        assert pairs(graph) == [(2, 1), (3, 2)]
        assert {name: t.tolist() for name, t in graph.edata.items()} == {
            "w": [0.5, 1.5],
            "n": [7, 8],
        }
    assert list(gl.read_edges(path, src=2, dst=1, columns=["n"]).edata) == ["n"]
    with pytest.raises(ValueError, match=r"src='from'.*'w', 'dst', 'src'"):
        gl.read_edges(path, src="from")
    with pytest.warns(UserWarning, match="src='src', dst='dst'"):
        gl.read_edges(path)


def test_other_columns_become_edge_data(tmp_path):
    content = """src,dst,count,weight,at,ok,kind
1,2,3,0.5,2024-01-02 03:04:05,True,"GPU,
declined"
2,3,4,NA,2024-01-03,false,cash
"""
    graph = gl.read_edges(write(tmp_path, content))
    assert graph.edata["count"].tolist() == [3, 4]
    np.testing.assert_array_equal(graph.edata["weight"], [0.5, np.nan])
    assert graph.edata["at"].tolist() == [1704164645 * 10**9, 1704240000 * 10**9]
    assert graph.edata["ok"].tolist() == [True, False]
    assert graph.categories["edata", "kind"][graph.edata["kind"]].tolist() == [
        "GPU,\ndeclined",
        "cash",
    ]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["0,5", "1.234,5"], {}, [0.5, 1234.5]),
        (["1 234", "7"], {}, [1234, 7]),
        (["1,234.5", "7"], {}, [1234.5, 7]),
        (["1,234", "7"], {"decimal": ","}, [1.234, 7]),
        (["1.234", "7"], {"decimal": ","}, [1234, 7]),
        (["1970-01-01T01:00:01+01:00", "1970-01-01T00:00:02Z"], {}, [10**9, 2 * 10**9]),
        (["1970-01-01 00:00:01.5 UTC", "1970-01-01 01:00:02 +0100"], {}, [15 * 10**8, 2 * 10**9]),
        (["02/01/1970", "01/01/1970"], {"time_format": "%d/%m/%Y"}, [86400 * 10**9, 0]),
    ],
)
def test_numbers_and_times_as_spreadsheets_write_them(tmp_path, cells, options, expected):
    path = write(tmp_path, "src;dst;v\n" + "".join(f"1;2;{cell}\n" for cell in cells))
    assert gl.read_edges(path, **options).edata["v"].tolist() == expected
    if options:
        with pytest.raises(ValueError, match=f"line 2.*{next(iter(options))}"):
            gl.read_edges(path)


def test_a_short_year_is_shown_as_it_was_written(tmp_path):
    with pytest.raises(ValueError, match=r"line 2.*'01/02/00' does not match time_format"):
        gl.read_edges(write(tmp_path, "src,dst,at\n1,2,01/02/00\n"), time_format="%d/%m/%Y")


def test_a_time_format_leaves_iso_times_alone(tmp_path):
    path = write(tmp_path, "src,dst,a,b\n1,2,02/01/1970,1970-01-03\n")
    times = gl.read_edges(path, time_format="%d/%m/%Y").edata
    assert [int(times[name]) // (86400 * 10**9) for name in "ab"] == [1, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cell", ["10.0.0.1", "1.2.3", "555-12-3456"])
def test_addresses_and_versions_are_not_dates(tmp_path, cell):
    graph = gl.read_edges(write(tmp_path, f"src,dst,v\n1,2,{cell}\n"))
    assert graph.categories["edata", "v"].tolist() == [cell]


@pytest.mark.parametrize(
    ("cells", "odd"), [(["0.5", "?", "2"], r"\?"), (["5%", "6%"], "5%"), (["1", "-", "2"], "-")]
)
def test_numbers_never_become_categories_in_silence(tmp_path, cells, odd):
    path = write(tmp_path, "src,dst,v\n" + "".join(f"1,2,{cell}\n" for cell in cells))
    with pytest.warns(UserWarning, match=f"'v' is read as categories.*'{odd}'") as caught:
        gl.read_edges(path)
    assert caught[0].filename == __file__


def test_a_database_dump_has_missing_numbers(tmp_path):
    graph = gl.read_edges(write(tmp_path, "src,dst,v\n1,2,\\N\n2,3,4\n"))
    np.testing.assert_array_equal(graph.edata["v"], [np.nan, 4])


def test_dates_serve_temporal_sampling(tmp_path):
    content = "src,dst,at\n1,0,2024-03-01\n2,0,2024-01-01\n3,0,2024-02-01\n"
    graph = gl.read_edges(write(tmp_path, content))
    seeds = gl.Nodes([0], time=np.array(["2024-02-15"], "datetime64[D]"))
    (batch,) = gl.DataLoader(graph, seeds, gl.NeighborSampler([-1], edge_time="at"))
    assert sorted(batch.e_id.tolist()) == [1, 2]


def test_reverse_edges_follow_the_others_and_loops_stay_single(tmp_path):
    graph = gl.read_edges(write(tmp_path, "1 2 5\n3 3 6\n2 3 7\n"), undirected=True)
    assert pairs(graph) == [(1, 2), (3, 3), (2, 3), (2, 1), (3, 2)]
    assert graph.edata["column_2"].tolist() == [5, 6, 7, 5, 7]


@pytest.mark.parametrize(
    "options",
    [
        {"ids": "raw"},
        {"delimiter": "\\s+"},
        {"format": "csv"},
        {"relation": 0},
        {"header": 0},
        {"skip_rows": -1},
        {"encoding": "x"},
        {"encoding": "hex"},
        {"columns": 2.5},
        {"time_format": "%S.%f"},
        {"num_nodes": True, "ids": "index"},
        {"sep": ","},
        {"num_nodes": 3},
        {"edge_type": "to"},
        {"src": 1.5},
        {"dst": 9},
    ],
)
def test_a_bad_option_is_named(tmp_path, options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        gl.read_edges(write(tmp_path, "1,2\n"), **options)


@pytest.mark.parametrize("seed", range(30))
def test_random_untidy_files_keep_every_row(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(lines, "BLOCK_BYTES", rng.choice([300, 1000, 1 << 20]))
    delimiter, ending = rng.choice(",;\t "), rng.choice(["\n", "\r\n", "\r", "\r\r\n"])
    name = rng.choice([int, lambda n: n * 10**11, lambda n: f"n{n}", lambda n: f"{n:04}"])
    rows = [
        (name(rng.randrange(90)), name(rng.randrange(90)), rng.randrange(-9, 9)) for _ in range(300)
    ]

    def cell(value):
        form = rng.choices(["{}", " {} ", '"{}"'], [200, 2, 1])[0]
        return form.format(value)

    text = [delimiter.join(["src", "dst", "w"])]
    for row in rows:
        text += rng.choices([[], [""], ["  "], ["# a note"]], [100, 1, 1, 1])[0]
        text.append(delimiter.join(map(cell, row)))
    graph = gl.read_edges(write(tmp_path, ending.join(text)))
    assert pairs(graph) == [row[:2] for row in rows]
    assert graph.edata["w"].tolist() == [row[2] for row in rows]
