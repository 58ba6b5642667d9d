import datetime as dt
import json
import sqlite3
from contextlib import closing

import graphloader as gl
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from graphloader._io.files import lines
from tables_support import NEVER, days, nanoseconds, references, shop


@pytest.fixture(params=["memory", "store"])
def read(request, tmp_path):
    store = tmp_path / "store" if request.param == "store" else None
    return lambda tables, **options: gl.read_tables(tables, store=store, **options)


def csv(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def test_rows_are_nodes_and_references_are_edges(read):
    graph = read(shop())
    assert graph.num_nodes == {"customers": 2, "orders": 3}
    assert graph.edge_types == [
        ("orders", "f2p_customer", "customers"),
        ("customers", "rev_f2p_customer", "orders"),
    ]
    assert references(graph, "orders", "customer", "customers") == [0, 1, 0]
    assert graph.node_ids["orders"].tolist() == [30, 10, 20]
    assert graph.node_ids["customers"].tolist() == ["bob", "ann"]
    assert {name: list(tables) for name, tables in graph.ndata.items()} == {
        "customers": ["age"],
        "orders": ["total", "_time"],
    }
    times = nanoseconds("2024-03-03", "2024-03-01", "2024-03-02")
    assert graph.ndata["orders"]["_time"].tolist() == times


def test_find_nodes_inverts_the_keys(read):
    graph = read(shop())
    assert graph.find_nodes([20, 30, 20], "orders").tolist() == [2, 0, 2]
    assert graph.find_nodes(pd.Series(["ann", "bob", "ann"]), "customers").tolist() == [1, 0, 1]
    assert graph.find_nodes(graph.node_ids["customers"], "customers").tolist() == [0, 1]
    assert graph.find_nodes([], "orders").dtype == torch.int64
    with pytest.raises(ValueError, match=r"1 of the 2 keys.*'customers'.*keys\[1\].*'eve'"):
        graph.find_nodes(["ann", "eve"], "customers")
    with pytest.raises(ValueError, match=r"keys\[0\], which is 25"):
        graph.find_nodes([25], "orders")
    with pytest.raises(TypeError, match=r"'ann'.*integers"):
        graph.find_nodes(["ann"], "orders")
    with pytest.raises(ValueError, match="node_type"):
        graph.find_nodes([10])


def test_find_nodes_on_graphs_without_types():
    assert gl.read_edges([(9, 4), (4, 7)]).find_nodes([9, 4]).tolist() == [2, 0]
    graph = gl.Graph.from_edges([0], [2])
    assert graph.find_nodes(torch.tensor([2, 0])).tolist() == [2, 0]
    with pytest.raises(ValueError, match="which is 3"):
        graph.find_nodes([3])


KEYS = {
    "counting": [5, 6, 7],
    "shuffled": [7, 5, 9],
    "scattered": [2**62, -(2**63), 3],
    "huge": np.array([2**64 - 1, 1, 2], np.uint64),
    "text": ["007", "7", "é"],
    "dates": [dt.date(2024, 1, 2), dt.date(2023, 1, 1), dt.date(2025, 1, 1)],
}


@pytest.mark.parametrize("kind", KEYS)
def test_keys_of_every_kind_are_followed_and_checked(kind):
    keys = pa.array(KEYS[kind])

    def read(key_rows, ref_rows, **options):
        parents = gl.Table({"k": keys.take(key_rows)}, key="k")
        links = gl.Table({"k": keys.take(pa.array(ref_rows))}, refs={"k": "parents"})
        graph = gl.read_tables({"links": links, "parents": parents}, **options)
        return references(graph, "links", "k", "parents")

    assert read([0, 1, 2], [2, None, 0, 2]) == [2, None, 0, 2]
    with pytest.raises(ValueError, match=r"table 'parents', column 'k': the key .* rows 1 and 3"):
        read([0, 1, 2, 1], [0])
    problem = rf"table 'links', column 'k': 2 of 4 references .* '?{keys[2].as_py()}'? in row 1"
    with pytest.raises(ValueError, match=problem + ".*drop_dangling"):
        read([0, 1], [1, 2, None, 2])
    with pytest.warns(UserWarning, match=problem):
        assert read([0, 1], [1, 2, None, 2], drop_dangling=True) == [1, None, None, None]


@pytest.mark.parametrize(
    "keys, written, rows",
    [
        ("1 2 3", r"3 \N 1 NULL NA", [2, None, 0, None, None]),
        ("1 2 3", "3.0  1.0", [2, None, 0]),
        ("NA DE", "DE NA NULL ", [1, 0, None, None]),
        ("007 7 8", "7 8 007", [1, 2, 0]),
        ("7 8 x", "8 7", [1, 0]),
    ],
)
def test_references_in_text_files(tmp_path, keys, written, rows):
    def column(name, cells):
        return csv(tmp_path, name, "n,k\n" + "".join(f"1,{c}\n" for c in cells.split(" ")))

    graph = gl.read_tables(
        {
            "a": gl.Table(column("a.csv", keys), key="k"),
            "b": gl.Table(column("b.csv", written), refs={"k": "a"}),
        }
    )
    assert references(graph, "b", "k", "a") == rows


def test_keys_and_references_may_change_their_look_late_in_a_file(tmp_path, monkeypatch, read):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 200)
    keys = [*map(str, range(300)), str(2**40), "007", "x"]
    bosses = [*keys[1:200], "", *keys[201:], "0"]
    rows = "".join(f"{key},{boss}\n" for key, boss in zip(keys, bosses, strict=True))
    staff = gl.Table(
        csv(tmp_path, "staff.csv", "id,boss\n" + rows), key="id", refs={"boss": "staff"}
    )
    graph = read({"staff": staff})
    assert graph.node_ids["staff"].tolist() == keys
    expected = [keys.index(boss) if boss else None for boss in bosses]
    assert references(graph, "staff", "boss", "staff") == expected


def test_a_key_may_be_a_reference_and_pandas_nulls_make_floats():
    people = pd.DataFrame({"age": [1, 2]}, index=pd.Index([8, 4], name="id"))
    cards = pd.DataFrame({"id": [4, 8], "partner": [np.nan, 4]})
    refs = {"id": "people", "partner": "people"}
    graph = gl.read_tables(
        {"people": gl.Table(people, key="id"), "cards": gl.Table(cards, key="id", refs=refs)}
    )
    assert references(graph, "cards", "id", "people") == [1, 0]
    assert references(graph, "cards", "partner", "people") == [None, 1]
    assert not graph.ndata["cards"]


def test_times_come_through_references_and_unknown_ones_are_never(read):
    tables = shop(shipped=[dt.date(2024, 4, 1), None, dt.date(2024, 4, 2)]) | {
        "items": gl.Table({"id": [1, 2], "order": [20, 30]}, key="id", refs={"order": "orders"}),
        "notes": gl.Table({"item": [2, 1]}, refs={"item": "items"}, time=("item", "_time")),
        "parcels": gl.Table({"order": [10, None, 20]}, refs={"order": "orders"}),
    }
    with pytest.warns(UserWarning, match="'parcels': 2 of 3 rows have no time"):
        graph = read(tables, time={"items": ("order", "placed"), "parcels": ("order", "shipped")})
    assert graph.ndata["items"]["_time"].tolist() == nanoseconds("2024-03-02", "2024-03-03")
    assert graph.ndata["notes"]["_time"].tolist() == nanoseconds("2024-03-03", "2024-03-02")
    assert graph.ndata["parcels"]["_time"].tolist() == [NEVER, NEVER, *nanoseconds("2024-04-02")]
    assert graph.node_ids["notes"] is None and "shipped" in graph.ndata["orders"]


def test_times_that_are_numbers_stay_numbers():
    def times(*columns):
        tables = {str(n): gl.Table({"t": some}, time="t") for n, some in enumerate(columns)}
        return [some["_time"].tolist() for some in gl.read_tables(tables).ndata.values()]

    assert times([3, 1], [2.5]) == [[3.0, 1.0], [2.5]]
    with pytest.warns(UserWarning, match="1 of 2 rows"):
        assert times([3, None]) == [[3, NEVER]]
    with pytest.raises(ValueError, match="'1' are dates, but those of '0' are plain numbers"):
        times([3], days("2024-01-01"))
    with pytest.raises(ValueError, match=r"column 't' holds values that are no times.*'soon'"):
        times(["soon"])


def test_columns_and_categories(tmp_path, read):
    rows = "".join(f"{n},{n},{n % 2 + 9},#{n}\n" for n in range(1200))
    path = csv(tmp_path, "a.csv", f"id,place,status,tag\n{rows}1200,R,\\N,#x\n")
    with pytest.warns(UserWarning, match="column 'place' is read as categories.*'R'"):
        graph = read({"a": gl.Table(path, key="id")})
    assert graph.categories["ndata", "a", "place"][graph.ndata["a"]["place"][-1]] == "R"
    graph = read({"a": gl.Table(path, key="id", columns=["status"], categories=["status"])})
    assert list(graph.ndata["a"]) == ["status"]
    assert graph.categories["ndata", "a", "status"].tolist() == ["10", "9"]
    assert graph.ndata["a"]["status"][-3:].tolist() == [1, 0, -1]


def test_tables_may_be_empty(tmp_path, read):
    path = csv(tmp_path, "returns.csv", "id,order,at\n")
    returns = gl.Table(path, key="id", refs={"order": "orders"}, time="at")
    graph = read(shop() | {"returns": returns})
    assert graph.num_nodes["returns"] == 0 and graph.ndata["returns"]["_time"].dtype == torch.int64


@pytest.mark.parametrize(
    "make, error, message",
    [
        (lambda: {"a": "a.csv"}, TypeError, "give a gl.Table"),
        (lambda: {}, TypeError, "give a dict"),
        (lambda: {"a": gl.Table({"k": [1]}, key="id")}, ValueError, "key='id'.*table 'a'.*'k'"),
        (lambda: {"a": gl.Table({"k": [1]}, key=["k", "l"])}, TypeError, "one column"),
        (lambda: {"a": gl.Table({"k": [1]}, refs={"k": "a"})}, ValueError, "have a key"),
        (lambda: {"a": gl.Table({"k": [1]}, time=("k", "t"))}, ValueError, "references"),
        (lambda: {"a": gl.Table({"k": [1]}, key="k", columns=["k"])}, ValueError, "feature"),
        (lambda: {"a": gl.Table({"k": [1]}, headr=True)}, TypeError, "headr"),
        (lambda: shop(id=[1, None, 2]), ValueError, "table 'orders', row 1.*'id'.*not a key"),
        (lambda: shop(id=[1, 1.5, 2]), ValueError, "row 1.*1.5"),
        (
            lambda: {"a": gl.Table({"k": [1]}, key="k", refs={"k": "a"}, time=("k", "_time"))},
            ValueError,
            "none of its own",
        ),
    ],
)
def test_bad_descriptions_are_named(make, error, message, tmp_path):
    with pytest.raises(error, match=message):
        gl.read_tables(make(), store=tmp_path / "store")
    assert not (tmp_path / "store").exists()


def test_a_stream_is_read_batch_by_batch_with_progress(tmp_path):
    sent, seen = [], []

    def batches():
        for start in range(0, 300, 10):
            sent.append(start)
            yield pa.record_batch({"id": np.arange(start, start + 10)})

    stream = pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches())
    graph = gl.read_tables(
        {"a": gl.Table(stream, key="id")},
        store=tmp_path / "store",
        progress=lambda stage, share: seen.append((stage, len(sent))),
    )
    assert graph.node_ids["a"].tolist() == list(range(300))
    assert seen[0][0] == "a: reading" and seen[0][1] < 15


def test_polars_frames_are_tables():
    polars = pytest.importorskip("polars")
    pytest.importorskip("pyarrow", "18", reason="older ones cannot convert the text of Polars")
    tags = polars.DataFrame(
        {"name": ["bob", None], "words": [["a", "b"], ["b"]], "kind": ["x", "y"]},
        schema_overrides={"kind": polars.Categorical},
    )
    graph = gl.read_tables(shop() | {"tags": gl.Table(tags, refs={"name": "customers"})})
    assert references(graph, "tags", "name", "customers") == [0, None]
    assert graph.ndata["tags"]["words"].tolist() == [[0, 1], [1]]
    assert graph.categories["ndata", "tags", "kind"].tolist() == ["x", "y"]


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.mark.filterwarnings("ignore:.*'note' has numbers")
def test_sqlite_declares_its_own_keys(tmp_path, read):
    path = database(
        tmp_path / "a shop?#%20.db",
        """
        CREATE TABLE "a ""b""; --" (id BLOB PRIMARY KEY, score NUMERIC) WITHOUT ROWID;
        CREATE TABLE codes (code TEXT UNIQUE, note);
        CREATE TABLE Orders (id INTEGER PRIMARY KEY AUTOINCREMENT, at TEXT, n INTEGER,
            "select" BLOB REFERENCES "a ""b""; --", code REFERENCES CODES (Code));
        CREATE TABLE pairs (a REFERENCES orders, b REFERENCES orders (ID), PRIMARY KEY (a, b));
        CREATE VIEW recent AS SELECT * FROM Orders;
        INSERT INTO "a ""b""; --" VALUES (x'00ff', 1), (x'01', 2.5);
        INSERT INTO codes VALUES ('x', 1), ('y', 'two');
        INSERT INTO Orders VALUES (4, '2024-03-01 00:00:00', '', x'01', 'y'),
            (9, '2024-03-02', 7, NULL, 'x');
        INSERT INTO pairs VALUES (9, '4');
        """,
    )
    graph, odd = read(path, time={"Orders": "at"}), 'a "b"; --'
    assert graph.node_types == [odd, "codes", "Orders", "pairs"]
    assert graph.node_ids[odd].tolist() == ["00ff", "01"]
    assert graph.ndata[odd]["score"].tolist() == [1, 2.5]
    assert graph.categories["ndata", "codes", "note"].tolist() == ["1", "two"]
    assert references(graph, "Orders", "select", odd) == [1, None]
    assert references(graph, "Orders", "code", "codes") == [1, 0]
    assert [references(graph, "pairs", column, "Orders") for column in "ab"] == [[1], [0]]
    assert graph.ndata["Orders"]["_time"].tolist() == nanoseconds("2024-03-01", "2024-03-02")
    np.testing.assert_array_equal(graph.ndata["Orders"]["n"], [np.nan, 7])


def test_what_sqlite_has_and_a_graph_cannot_is_named(tmp_path):
    path = database(
        tmp_path / "a.db",
        """
        CREATE TABLE a (x, y, photo, PRIMARY KEY (x, y));
        CREATE TABLE b (x, y, FOREIGN KEY (x, y) REFERENCES a);
        INSERT INTO a VALUES (1, 2, x'00');
        """,
    )
    with pytest.warns(UserWarning) as caught:
        assert gl.read_tables(path).edge_types == []
    assert "['x', 'y'] to 'a' gives no edges" in str(caught[0].message)
    assert "'photo' holds blobs" in str(caught[1].message)
    with pytest.raises(ValueError, match=r"time names the table 'c'.*\['a', 'b'\]"):
        gl.read_tables(
            database(tmp_path / "b.db", "CREATE TABLE a(x); CREATE TABLE b(x)"), time={"c": "x"}
        )
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="cannot be read"):
        gl.read_tables(path)
    with pytest.raises(FileNotFoundError):
        gl.read_tables(tmp_path / "absent.db")
    assert not (tmp_path / "absent.db").exists()


def test_a_schema_file_describes_the_tables(tmp_path):
    csv(tmp_path, "races.csv", "id;day\n1;31/12/2024\n")
    csv(tmp_path, "laps.csv", "race,speed\n1,200\n1,210\n")
    tables = {
        "races": {"source": "races.csv", "key": "id", "time": "day", "time_format": "%d/%m/%Y"},
        "laps": {"source": "laps.csv", "refs": {"race": "races"}, "time": ["race", "day"]},
    }
    graph = gl.read_tables(csv(tmp_path, "schema.json", json.dumps({"tables": tables})))
    assert graph.ndata["laps"]["_time"].tolist() == nanoseconds("2024-12-31") * 2
    with pytest.raises(ValueError, match="table 'a': give its file"):
        gl.read_tables(csv(tmp_path, "bad.json", '{"tables": {"a": {}}}'))
    with pytest.raises(ValueError, match="not JSON"):
        gl.read_tables(csv(tmp_path, "bad.json", '{"tables": {'))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "columns",
    [
        {"n": ["x", "y", "z"], "tags": ["a;b", "c;d", "e;f"]},
        {"name": ["ann lee", "bob ray", "cy dee"]},
        {"code": ["x", "y", "z"], "a": ["source", "p", "q"], "b": ["target", "r", "s"]},
    ],
)
@pytest.mark.parametrize("title", ["", "Report\n"])
def test_no_row_of_a_text_file_is_taken_for_its_header(tmp_path, columns, title):
    path = csv(tmp_path, "t.csv", title + pd.DataFrame(columns).to_csv(index=False))
    graph = gl.read_tables({"t": gl.Table(path, skip_rows=1 if title else None)})
    found = {
        name: [graph.categories["ndata", "t", name][code] for code in codes.tolist()]
        for name, codes in graph.ndata["t"].items()
    }
    assert found == columns


@pytest.mark.parametrize("title", ["Report", "Sales of 2024,,"])
def test_a_title_is_still_passed_over(tmp_path, title):
    path = csv(tmp_path, "t.csv", f"{title}\nid,a,b\n" + "".join(f"{i},2,3\n" for i in range(9)))
    assert gl.read_tables({"t": gl.Table(path, key="id")}).num_nodes == {"t": 9}


def test_dates_find_the_rows_of_a_calendar():
    keys = [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 1, 10, 30), dt.datetime(2024, 1, 1)]
    graph = gl.read_tables({"t": gl.Table({"day": keys}, key="day")})
    assert graph.find_nodes(keys[::-1], "t").tolist() == [2, 1, 0]
    assert graph.find_nodes(days("2024-01-01", "2024-01-02"), "t").tolist() == [2, 0]
    with pytest.raises(ValueError, match=r"column 'day'.*finer than a microsecond"):
        gl.read_tables({"t": gl.Table({"day": np.array([1], "datetime64[ns]")}, key="day")})


def test_a_word_among_sqlite_s_numbers_is_named(tmp_path):
    script = """
        CREATE TABLE a (score REAL, blank REAL, zip TEXT);
        INSERT INTO a VALUES (1.5, 1, '01'), ('NA', '', 2);
    """
    with pytest.warns(UserWarning) as caught:
        gl.read_tables(database(tmp_path / "a.db", script))
    (warning,) = caught
    assert "'score' has numbers" in str(warning.message) and "'NA'" in str(warning.message)
    assert warning.filename == __file__


def test_a_spent_stream_is_not_taken_for_a_short_table():
    def stream():
        return pa.table({"to": [1, 2]}).to_reader(max_chunksize=1)

    tables = {"a": gl.Table({"id": [1]}, key="id"), "b": gl.Table(stream(), refs={"to": "a"})}
    with pytest.raises(ValueError, match="drop_dangling"):
        gl.read_tables(tables)
    with pytest.raises(ValueError, match="table 'b': its stream has been read before"):
        gl.read_tables(tables, drop_dangling=True)
    spent = stream()
    spent.read_all()
    with pytest.warns(UserWarning, match="table 'b': its stream has no rows"):
        gl.read_tables({"b": gl.Table(spent)})


@pytest.mark.parametrize(
    "infinity", [pa.array([2**63 - 1], pa.timestamp("us")), pa.array([2**31 - 1], pa.date32())]
)
def test_a_date_beyond_python_s_is_named(infinity):
    with pytest.raises(ValueError, match=r"table 'a', row 0.*'until'.*outside the years"):
        gl.read_tables({"a": gl.Table({"until": infinity})})
