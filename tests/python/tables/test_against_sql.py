"""On random schemas, the rows that a sampler reaches are those that a SQL query joins."""

import csv
import datetime as dt
import random
import sqlite3
from contextlib import closing

import graphloader as gl
import numpy as np
import pytest


def day(rng):
    return str(dt.date(2020, 1, 1) + dt.timedelta(rng.randrange(20)))


class Database:
    """Tables t0, t1 and so on. Each row has a `serial` that no other row has."""

    def __init__(self, rng):
        names = [f"t{n}" for n in range(rng.randint(2, 5))]
        self.keys = {name: self._keys(rng) for name in names[: rng.randint(1, len(names))]}
        self.refs, self.time, self.rows, self.types, serial = {}, {}, {}, {}, iter(range(10**6))
        for name in names:
            refs = {f"r{n}": rng.choice([*self.keys]) for n in range(rng.randint(1, 3))}
            keys = self.keys.get(name, [None] * rng.randint(1, 40))
            rows = [{"serial": next(serial), "day": day(rng), "id": key} for key in keys]
            self.types[name] = {"serial": "INTEGER", "day": "DATE", "id": self._type(keys)}
            for column, target in refs.items():
                self.types[name][column] = self._type(self.keys[target])
                for row in rows:
                    row[column] = rng.choice(self.keys[target]) if rng.random() < 0.8 else None
            self.refs[name], self.rows[name] = refs, rows
            self.time[name] = "day" if name == "t0" else rng.choice([None, "day", ("r0", "day")])

    @staticmethod
    def _keys(rng):
        count = rng.randint(1, 25)
        keys = rng.sample(range(rng.choice([count, 100, 2**60])), count)
        return [f"{key:03}" for key in keys] if rng.random() < 0.4 else keys

    @staticmethod
    def _type(keys):
        return "TEXT" if isinstance(keys[0], str) else "BIGINT"

    def fill(self, connection, declare):
        for name, rows in self.rows.items():
            notes = {column: f"REFERENCES {target}" for column, target in self.refs[name].items()}
            notes["id"] = "PRIMARY KEY" * (name in self.keys)
            columns = [f"{c} {t} {notes.get(c, '') * declare}" for c, t in self.types[name].items()]
            connection.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            values = ", ".join([f"({', '.join('?' * len(columns))})"] * len(rows))
            cells = [cell for row in rows for cell in row.values()]
            connection.execute(f"INSERT INTO {name} VALUES {values}", cells)
        connection.commit()

    def tables(self, source_of):
        return {
            name: gl.Table(source_of(name), key="id" if name in self.keys else None, refs=refs)
            for name, refs in self.refs.items()
        }

    def write_csv(self, folder, name):
        with open(folder / f"{name}.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, self.types[name])
            writer.writeheader()
            writer.writerows(self.rows[name])
        return folder / f"{name}.csv"

    def query(self):
        """The serials within two joins of the row of t0 with a key, as of a day."""
        known, joins = [], []
        for name, refs in self.refs.items():
            source, time = f"{name} a", "a.day" if self.time[name] else "'0'"
            if isinstance(self.time[name], tuple):
                source, time = f"{source} JOIN {refs['r0']} b ON a.r0 = b.id", "b.day"
            known.append(f"SELECT a.serial FROM {source} WHERE {time} <= :day")
            for column, target in refs.items():
                pairs = f"FROM {name} a JOIN {target} b ON a.{column} = b.id"
                joins += [
                    f"SELECT {ends} {pairs}"
                    for ends in ("a.serial, b.serial", "b.serial, a.serial")
                ]
        return f"""
            WITH joins(here, there) AS ({" UNION ".join(joins)}),
            steps AS (SELECT * FROM joins WHERE there IN ({" UNION ".join(known)})),
            seed AS (SELECT serial FROM t0 WHERE id = :key),
            near AS (SELECT there FROM steps WHERE here IN seed)
            SELECT * FROM seed UNION SELECT * FROM near
            UNION SELECT there FROM steps WHERE here IN near"""


@pytest.mark.filterwarnings("ignore:.*rows have no time")
@pytest.mark.parametrize("source", ["sqlite", "duckdb", "csv"])
@pytest.mark.parametrize("seed", range(12))
def test_sampled_rows_are_those_of_a_query(seed, source, tmp_path):
    rng = random.Random(seed)
    database, path = Database(rng), tmp_path / "random.sqlite"
    seeds = [(rng.choice(database.keys["t0"]), day(rng)) for _ in range(10)]
    with closing(sqlite3.connect(path)) as sqlite:
        sqlite.execute("PRAGMA synchronous = OFF")
        database.fill(sqlite, declare=True)
        expected = [
            sorted(serial for (serial,) in sqlite.execute(database.query(), {"key": k, "day": d}))
            for k, d in seeds
        ]
    tables = path
    if source == "duckdb":
        duckdb = pytest.importorskip("duckdb").connect(config={"autoinstall_known_extensions": 0})
        database.fill(duckdb, declare=False)
        tables = database.tables(lambda name: duckdb.sql(f"SELECT * FROM {name}"))
    elif source == "csv":
        tables = database.tables(lambda name: database.write_csv(tmp_path, name))
    time = {name: column for name, column in database.time.items() if column}
    graph = gl.read_tables(tables, time=time, store=tmp_path / "store" if seed % 4 == 0 else None)

    keys, times = zip(*seeds, strict=True)
    nodes = gl.Nodes(
        {"t0": graph.find_nodes(keys, "t0")}, time={"t0": np.array(times, "datetime64[D]")}
    )
    timeless = [name for name in graph.node_types if name not in time]
    sampler = gl.NeighborSampler([-1, -1], node_time="_time", timeless=timeless)
    batch = gl.DataLoader(graph, nodes, sampler, node_features=["serial"])[0]
    for tree, serials in enumerate(expected):
        rows = [batch.ndata[t]["serial"][batch.batch[t] == tree].tolist() for t in graph.node_types]
        assert sorted(serial for some in rows for serial in some) == serials
