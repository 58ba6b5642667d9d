"""Mutated files, for the parsers that are our own. GRAPHLOADER_FUZZ=n runs n times as many."""

import os
import random
from pathlib import Path

import graphloader as gl
import pytest
from files_support import write
from graphloader._io.files import lines, text
from graphloader._io.files.layout import Layout

ROUNDS = int(os.environ.get("GRAPHLOADER_FUZZ", "1"))
SEEDS = [
    'src,dst,w,at,kind\n1,2,0.5,2024-01-02,"a, b"\n2,3,NA,2024-01-03,c\n',
    "Calls\n\nfrom;to;v\na;b;1,5\n#c;d;2\n",
    "# FromNodeId\tToNodeId\n1\t2\n007\t3\n",
    "1::10::5::900\n2::10::3::901\n",
    "%%MatrixMarket matrix coordinate real skew-symmetric\n3 3 2\n2 1 0.5\n3 1 2\n",
    "% bip positive\n1 1 5\n1 2 6\n",
    "0 1 {'w': 9, 'v': [1, 2]}\n1 2 {'w': np.float64(1.5), 'k': 'a'}\n",
    "#x\n# GMT Mon Jan  1 00:00:00 2024\n# \n0 1 2\n1\n2 0\n",
    "user_id,item_id,t,features\n0,0,1.0,0.5,0.25\n1,0,2.0,0.5,0.75\n",
    ":START_ID(A),r,:END_ID(B),:TYPE\n1,x,2,IS\n",
    "Source,Target,Type\n1,2,Undirected\n2,3,Directed\n",
    '*Vertices 3\n1 "a b"\n2 c\n*Arcs\n1 2 0.5\n*Edgeslist\n3 1 2\n',
    "c x\np edge 3 2\ne 1 2\ne 2 3\n",
    "3 2 011\n5 2 7\n6 1 7 3 8\n7 2 8\n",
]
PIECES = [
    *'\n\n\r\t  ,;|:""\'#%*{}[]-.e01\v\f\x1f\0\xa0\x85\u2028²٣é',
    "::",
    "\r\n",
    "9" * 20,
    "nan",
]
OPTIONS = [
    *[{}] * 6,
    *({"format": name} for name in ("adjacency", "metis", "edges")),
    *({"header": header} for header in (True, False)),
    {"skip_rows": 1},
    {"comment": ""},
    {"relation": 2},
    {"ids": "text", "undirected": True},
    {"delimiter": "::"},
    {"edge_type": ("a", "r", "b")},
]


def mutated(rng, content):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        other = rng.choice(SEEDS).splitlines(True)
        new = rng.choices([rng.choice(PIECES), "", rng.choice(other)], [6, 2, 1])[0]
        content = content[:at] + new + content[at + rng.choice([0, 0, 1, 1, 2, 9]) :]
    return content


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("number", range(len(SEEDS)))
def test_a_mutated_file_is_read_or_refused_by_its_name(tmp_path, monkeypatch, number):
    rng, outcomes = random.Random(number), set()
    for _ in range(40 * ROUNDS):
        monkeypatch.setattr(lines, "BLOCK_BYTES", rng.choice([40, 1 << 16, 1 << 16]))
        content, options = mutated(rng, SEEDS[number]), rng.choice(OPTIONS)
        try:
            graph = gl.read_edges(path := write(tmp_path, content), **options)
            graph.edges()
            outcomes.add("read")
        except Exception as error:
            is_named = str(path) in str(error) or any(name in str(error) for name in options)
            assert isinstance(error, ValueError) and is_named, (content, options, error)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("delimiter", [",", "\t", " ", "::"])
def test_arrow_s_parser_and_the_exact_one_agree(delimiter):
    def outcome(function):
        try:
            return function()
        except ValueError as error:
            return str(error)

    rng, read = random.Random(delimiter), 0
    layout = Layout(delimiter, "#%", 1, [None] * 2, 2, False, False)
    for _ in range(600 * ROUNDS):
        content = "".join(f"{rng.choice('1a')}{delimiter}{rng.choice('2b')}\n" for _ in range(3))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content = content[:at] + rng.choice(PIECES) + content[at + rng.randrange(2) :]
        data = content.replace("\r", "").replace("\0", "").encode() + b"\n" * (content[-1] != "\n")
        block = lines.Block(Path("x"), data, 1, data.count(b"\n"))
        quick = outcome(lambda b=block: [c.to_pylist() for c in text.parse_block(b, layout, {})])
        exact = outcome(
            lambda b=block: [[row.cells[i] for row in text.data_rows(b, layout)] for i in (0, 1)]
        )
        assert quick == exact, data
        read += isinstance(exact, list)
    assert read > 120


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_core_splits_tidy_cells_of_any_length(ending):
    rng = random.Random(ending)
    for width in range(1, 9):
        rows = [
            ["".join(rng.choices("ab1'#", k=rng.randrange(70))).join("n~") for _ in range(width)]
            for _ in range(rng.randint(1, 30))
        ]
        data = "".join(";".join(row) + ending for row in rows).encode()
        layout = Layout(";", "#%", 1, [None] * width, width, True, False)
        columns = text._split_tidy(lines.Block(Path("x"), data, 1, len(rows)), layout)
        assert [tuple(column.to_pylist()) for column in columns] == list(zip(*rows, strict=True))


def test_a_row_of_a_vertical_tab_does_not_hide_the_line_of_a_bad_one(tmp_path):
    with pytest.raises(ValueError, match=r"line 7.*'x'"):
        gl.read_edges(write(tmp_path, "1,2\n" * 5 + "\v,\n3,x\n"))
