"""`graphloader convert` on a database."""

import json
import sqlite3
from contextlib import closing

import graphloader as gl
import pyarrow as pa
import pyarrow.parquet
import pytest
from graphloader._cli import main
from tables_support import nanoseconds, references


def test_a_schema_file_becomes_a_store(tmp_path, capsys):
    (tmp_path / "users.csv").write_text("id,joined\nann,2024-03-01\nbob,2024-03-02\n")
    posts = pa.table({"user": ["bob", "eve"], "words": [[1, 2], [3]]})
    pyarrow.parquet.write_table(posts, tmp_path / "posts.parquet")
    tables = {
        "users": {"source": "users.csv", "key": "id", "time": "joined"},
        "posts": {"source": "posts.parquet", "refs": {"user": "users"}},
    }
    (tmp_path / "schema.json").write_text(json.dumps({"tables": tables}))
    command = ["convert", str(tmp_path / "schema.json"), str(tmp_path / "store"), "--json"]
    assert main(command) == 1
    assert (
        "'eve' in row 1 (counting from 0); mend them, or pass --drop-dangling"
        in capsys.readouterr().err
    )
    assert main([*command, "--drop-dangling"]) == 0
    output = capsys.readouterr()
    assert "users: reading" in output.err and "1 of 2 references" in output.err
    assert json.loads(output.out)["nodes"][1]["ndata"]["words"]["shape"] == [2, None]
    assert references(gl.open(tmp_path / "store"), "posts", "user", "users") == [1, None]


def test_sqlite_takes_its_times_from_flags(tmp_path, capsys):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript("""
            CREATE TABLE orders (id INTEGER PRIMARY KEY, at TEXT);
            CREATE TABLE items (bought REFERENCES orders);
            INSERT INTO orders VALUES (7, '2024-03-01');
            INSERT INTO items VALUES (7), (7);
        """)
    command = ["convert", str(tmp_path / "shop.db"), str(tmp_path / "store")]
    assert main([*command, "--time", "orders=at", "--time", "items=bought,at"]) == 0
    times = gl.open(tmp_path / "store").ndata["items"]["_time"]
    assert times.tolist() == nanoseconds("2024-03-01") * 2
    with pytest.raises(SystemExit):
        main([*command, "--undirected"])
    assert "--undirected does not apply to this database" in capsys.readouterr().err
