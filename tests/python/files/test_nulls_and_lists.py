"""Columns as they really are: nulls in every kind, and lists of unequal length."""

import datetime as dt

import graphloader as gl
import numpy as np
import pyarrow as pa
import pytest
import torch
from files_support import DATA, needs_data, write
from graphloader._io.files import lines, sources

NAT = -(2**63)


def joined(source, count, **options):
    graph = gl.Graph.from_edges([], [], count)
    gl.join_nodes(graph, source, **options)
    return graph


def nanoseconds(day):
    return int(np.datetime64(day, "ns").astype(np.int64))


def spelled(graph, name, side="ndata"):
    codes, names = getattr(graph, side)[name].tolist(), graph.categories[side, name].tolist()

    def spell(code):
        return [*map(spell, code)] if isinstance(code, list) else [*names, None][code]

    return [*map(spell, codes)]


@pytest.mark.parametrize("null", ["", r"\N", "NULL"])
@pytest.mark.parametrize("nulls_first", [1, 1500])
@pytest.mark.parametrize("block_bytes", [1000, 1 << 20])
def test_every_kind_of_text_column_has_nulls(tmp_path, monkeypatch, null, nulls_first, block_bytes):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
    rows = [[null] * 5] * nulls_first + [["3", "2021-04-16", "NA", "true", null], [null] * 5]
    rows += [["4", "1950-05-13", "red", "false", null]]
    text = "".join(f"{id},{','.join(row)}\n" for id, row in enumerate(rows))
    graph = joined(write(tmp_path, "id,n,day,team,ok,none\n" + text), len(rows))
    blank = [None] * nulls_first
    for name, values in {"n": [3, None, 4], "ok": [1, None, 0], "none": [None] * 3}.items():
        np.testing.assert_array_equal(graph.ndata[name], np.array(blank + values, float))
    days = [nanoseconds("2021-04-16"), NAT, nanoseconds("1950-05-13")]
    assert graph.ndata["day"].tolist() == [NAT] * nulls_first + days
    assert spelled(graph, "team") == [*blank, "NA", None, "red"]
    assert graph.categories["ndata", "team"].tolist() == ["NA", "red"]


def test_a_bad_cell_after_nulls_is_named_by_its_line(tmp_path):
    path = write(tmp_path, "id,day\n0,\\N\n1,\\N\n2,31/12/2024\n")
    with pytest.raises(ValueError, match=r"line 4, column 'day': '31/12/2024'.*time_format"):
        joined(path, 3)
    days = joined(path, 3, time_format="%d/%m/%Y").ndata["day"]
    assert days.tolist() == [NAT, NAT, nanoseconds("2024-12-31")]


@needs_data
def test_the_dates_of_ergast_start_with_a_thousand_nulls():
    import pandas as pd

    races = pd.read_csv(DATA / "f1" / "races.csv", na_values=[r"\N"], keep_default_na=False)
    graph = gl.Graph.from_edges([], [], len(races))
    graph.node_ids = races.raceId.to_numpy()
    gl.join_nodes(graph, DATA / "f1" / "races.csv")
    assert races.fp1_date[:1000].isna().all() and races.fp1_date.notna().any()
    expected = pd.to_datetime(races.fp1_date).to_numpy("datetime64[ns]").view(np.int64)
    assert graph.ndata["fp1_date"].tolist() == expected.tolist()
    assert spelled(graph, "time") == [t if isinstance(t, str) else None for t in races.time]


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_every_kind_of_typed_column_has_nulls(monkeypatch, batch_rows):
    monkeypatch.setattr(sources, "_BATCH_ROWS", batch_rows)
    columns = {
        "id": [0, 1, 2],
        "day": [None, dt.date(2021, 4, 16), None],
        "text": [None, "", "a"],
        "coded": pa.array(["b", None, "a"]).dictionary_encode(),
        "lasts": [None, dt.timedelta(seconds=2), None],
        "hour": [dt.time(0, 0, 1), None, None],
    }
    graph = joined(columns, 3)
    assert graph.ndata["day"].tolist() == [NAT, nanoseconds("2021-04-16"), NAT]
    assert spelled(graph, "text") == [None, "", "a"]
    assert spelled(graph, "coded") == ["b", None, "a"]
    np.testing.assert_array_equal(graph.ndata["lasts"], [np.nan, 2e9, np.nan])
    np.testing.assert_array_equal(graph.ndata["hour"], [1e9, np.nan, np.nan])


@pytest.mark.parametrize("batch_rows", [1, 2, 100])
def test_lists_of_unequal_length_are_ragged(monkeypatch, batch_rows):
    monkeypatch.setattr(sources, "_BATCH_ROWS", batch_rows)
    columns = {
        "id": [3, 0, 2, 1],
        "sizes": [None, [1, 2], [3, 4], [5]],
        "tags": [["b"], [], ["a", None, "b"], None],
        "even": [[1, 2], [3, 4], [5, 6], [7, 8]],
    }
    graph = joined(columns, 5, fill=0)
    assert graph.ndata["sizes"].tolist() == [[1, 2], [5], [3, 4], [], []]
    assert graph.ndata["sizes"].values.dtype == torch.int64
    assert spelled(graph, "tags") == [[], [], ["a", None, "b"], ["b"], []]
    assert graph.ndata["even"].tolist() == [[3, 4], [7, 8], [5, 6], [1, 2], [0, 0]]
    with pytest.raises(ValueError, match=r"'sizes' holds .* lists of unequal length"):
        joined(columns, 4, name="x", columns=["even", "sizes"])


@pytest.mark.parametrize("stored", [False, True])
def test_reverse_edges_have_the_lists_of_their_edges(tmp_path, stored):
    edges = {"src": [0, 1, 1], "dst": [1, 1, 2], "stops": [[4, 5], [6], [7, 8, 9]]}
    graph = gl.read_edges(edges, undirected=True, store=tmp_path / "store" if stored else None)
    assert graph.edata["stops"].tolist() == [[4, 5], [6], [7, 8, 9], [4, 5], [7, 8, 9]]
