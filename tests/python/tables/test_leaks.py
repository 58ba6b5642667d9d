"""The slips that would let a sampler with times pick from the future are never silent."""

import datetime as dt
import json
import pickle
import zlib

import graphloader as gl
import numpy as np
import pytest
import torch
from tables_support import days, nanoseconds, shop

pytestmark = pytest.mark.filterwarnings("error")

DATES = days("2024-03-01", "2024-03-02", "2024-03-03")
NANOSECONDS = torch.tensor(nanoseconds(*DATES))
SECONDS = NANOSECONDS // 10**9
BUYS, BOUGHT = ("user", "buys", "item"), ("item", "rev_buys", "user")


def star(times):
    graph = gl.Graph.from_edges([1, 2, 3], [0, 0, 0])
    graph.edata["t"] = times
    return graph


def picked(graph, time, **options):
    sampler = gl.NeighborSampler([-1], edge_time="t", **options)
    return sorted(gl.DataLoader(graph, gl.Nodes([0], time=time), sampler)[0].e_id.tolist())


@pytest.fixture(params=["memory", "pickle", "store", "pickled store"])
def kept(request, tmp_path):
    def keep(graph):
        if "store" in request.param:
            graph.save(tmp_path / "store")
            graph = gl.open(tmp_path / "store")
        return pickle.loads(pickle.dumps(graph)) if "pickle" in request.param else graph

    return keep


def test_numbers_beside_datetimes_are_an_error(kept):
    graph = kept(star(SECONDS))
    with pytest.raises(ValueError, match=r"seeds' time holds datetimes.*edata\['t'\].*1.71e\+09"):
        picked(graph, DATES[1:2])
    with pytest.raises(ValueError, match="window holds datetimes or durations"):
        picked(graph, SECONDS[1:2], window=dt.timedelta(days=1))
    links = gl.Links(([0], [1]), time=[dt.datetime(2024, 3, 2)])
    with pytest.raises(ValueError, match="seeds' time holds datetimes"):
        gl.DataLoader(graph, links, gl.NeighborSampler([1], edge_time="t"))
    with pytest.raises(
        ValueError, match=r"edata\['t'\] holds datetimes.*seeds' time holds numbers"
    ):
        picked(kept(star(DATES)), SECONDS[1:2])


@pytest.mark.parametrize("times", [DATES, NANOSECONDS], ids=["dates", "numbers"])
def test_nanoseconds_and_datetimes_go_together(times):
    for time in (DATES[1:2], NANOSECONDS[1:2]):
        assert picked(star(times), time) == [0, 1]
        assert picked(star(times), time, window=dt.timedelta(hours=1)) == [1]
    assert picked(star(times), [2**63 - 1]) == picked(star(SECONDS), [2**63 - 1]) == [0, 1, 2]


def test_the_readers_remember_datetimes(tmp_path):
    for store in (None, tmp_path / "store"):
        graph = gl.read_edges({"u": [1, 2, 3], "v": [0] * 3, "t": DATES}, store=store)
        with pytest.raises(ValueError, match="holds datetimes"):
            picked(graph, SECONDS[:1])
    gl.join_nodes(graph, {"id": range(4), "born": days(*DATES, "2025-01-01")})
    with pytest.raises(ValueError, match=r"ndata\['born'\] holds datetimes"):
        gl.DataLoader(graph, gl.Nodes([0], time=[9]), gl.NeighborSampler([1], node_time="born"))


@pytest.mark.parametrize("times, time", [(SECONDS, DATES[:1]), (DATES, SECONDS[:1])])
def test_a_store_that_cannot_say_gives_a_warning(tmp_path, times, time):
    star(times).save(tmp_path)
    content = json.loads((tmp_path / "manifest.json").read_text())
    del content["crc32"], content["edges"][0]["tables"][0]["datetimes"]
    crc = zlib.crc32(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())
    (tmp_path / "manifest.json").write_text(json.dumps(content | {"crc32": crc}))
    with pytest.warns(UserWarning, match=r"near 1.71e\+09.*one unit"):
        picked(gl.open(tmp_path), time)
    assert picked(gl.open(tmp_path), times[:1]) == [0]


def test_numbers_in_two_units_give_a_warning():
    with pytest.warns(UserWarning, match=r"near 1.71e\+12.*near 1.71e\+09"):
        picked(star(SECONDS), SECONDS[:1] * 1000)
    with pytest.warns(UserWarning, match="window is 3600, which counts as nanoseconds"):
        picked(star(DATES), DATES[:1], window=3600)
    assert picked(star([1, 2, 3]), [10**6]) == [0, 1, 2]


def test_a_missing_time_is_not_the_distant_past():
    graph = gl.read_edges({"u": [1, 2], "v": [0, 0], "t": [dt.date(2024, 1, 1), None]})
    with pytest.raises(ValueError, match=r"edata\['t'\] lacks the time of row 1"):
        picked(graph, DATES[:1])


def purchases():
    return gl.Graph.from_edges({BUYS: ([0, 0, 0], [0, 1, 2]), BOUGHT: ([0, 1, 2], [0, 0, 0])})


def load(graph, fanouts=(2, 2), **options):
    seeds = gl.Nodes({"user": [0]}, time=DATES[:1])
    return gl.DataLoader(graph, seeds, gl.NeighborSampler(fanouts, **options))


def test_types_in_two_units_are_an_error():
    graph = purchases()
    graph.edata[BUYS]["t"], graph.edata[BOUGHT]["t"] = DATES, SECONDS
    with pytest.raises(ValueError, match=r"'buys'.*holds datetimes.*'rev_buys'.*holds numbers"):
        load(graph, edge_time="t")


def test_a_reverse_type_without_times_is_named_once():
    graph = purchases()
    graph.edata[BUYS]["t"] = DATES
    with pytest.warns(UserWarning, match=r"limit \[\('item', 'rev_buys', 'user'\)\]") as caught:
        loader = load(graph, edge_time="t")
        list(loader), list(loader), loader[0]
    assert len(caught) == 1
    quiet = load(graph, edge_time="t", timeless=[BOUGHT])
    quiet.load_state_dict(loader.state_dict())
    load(graph, {BOUGHT: [0, 0]}, default=[2, 2], edge_time="t")


def test_a_type_that_spells_its_time_differently_is_named():
    graph = purchases()
    graph.ndata["user"]["time"], graph.ndata["item"]["Time"] = DATES[:1], DATES
    with pytest.warns(UserWarning, match=r"limit \['item'\].*'time'.*timeless=\['item'\]"):
        load(graph, node_time="time")
    load(graph, node_time="time", timeless=["item"])
    with pytest.raises(ValueError, match="timeless names the node type 'items'"):
        load(graph, node_time="time", timeless=["items"])
    with pytest.raises(TypeError, match="timeless is a str"):
        load(graph, node_time="time", timeless="item")


def test_read_tables_knows_which_tables_are_timeless(kept):
    graph = kept(gl.read_tables(shop()))
    seeds = gl.Nodes({"customers": [0]}, time=days("2024-03-02"))
    batch = gl.DataLoader(graph, seeds, gl.NeighborSampler([-1, -1], node_time="_time"))[0]
    assert graph.node_ids["orders"][batch.n_id["orders"]].tolist() == [20]
    graph.ndata["orders"]["mine"] = DATES
    with pytest.warns(UserWarning, match=r"limit \['customers'\]"):
        gl.DataLoader(graph, seeds, gl.NeighborSampler([-1, -1], node_time="mine"))


def test_a_table_between_a_timed_one_and_another_is_not_timeless(kept):
    items = {"id": [1, 2], "order": [10, 30], "product": [7, 7]}
    tables = shop() | {
        "products": gl.Table({"id": [7]}, key="id"),
        "items": gl.Table(items, key="id", refs={"order": "orders", "product": "products"}),
        "notes": gl.Table({"item": [2]}, refs={"item": "items"}),
        "gifts": gl.Table({"item": [2], "to": ["ann"]}, refs={"item": "items", "to": "customers"}),
        "likes": gl.Table({"a": [7], "b": ["ann"]}, refs={"a": "products", "b": "customers"}),
    }

    def load(time=None, **options):
        graph = kept(gl.read_tables(tables, time=time))
        seeds = gl.Nodes({"products": [0]}, time=days("2024-03-02"))
        return gl.DataLoader(graph, seeds, gl.NeighborSampler([-1], node_time="_time", **options))

    with pytest.warns(UserWarning, match=r"limit \['items', 'gifts'\]"):
        assert load()[0].n_id["items"].tolist() == [0, 1]
    load(timeless=["items", "gifts"])
    time = {"items": ("order", "placed"), "gifts": ("item", "_time")}
    assert load(time)[0].n_id["items"].tolist() == [0]


def test_datetimes_under_another_name_are_still_datetimes(kept):
    graph = kept(star(DATES))
    graph.edata["old"] = graph.edata["t"]
    graph.edata["t"] = graph.edata["old"]
    with pytest.raises(ValueError, match="holds datetimes"):
        picked(graph, SECONDS[:1])
    graph.edata["t"] //= 10**9
    with pytest.raises(ValueError, match="holds datetimes"):
        picked(graph, DATES[:1])


@pytest.mark.parametrize("placed", [days("2024-03-03", "NaT", "2024-03-02"), [3.5, None, 2.0]])
def test_a_row_without_a_time_is_no_seed(placed):
    with pytest.warns(UserWarning, match="1 of 3 rows have no time"):
        graph = gl.read_tables(shop(placed=placed))
    sampler, times = gl.NeighborSampler([-1], node_time="_time"), graph.ndata["orders"]["_time"]
    gl.DataLoader(graph, gl.Nodes({"orders": [0, 2]}, time=times[[0, 2]]), sampler)
    with pytest.warns(UserWarning, match="seed 1 .* sees the whole future"):
        gl.DataLoader(graph, gl.Nodes({"customers": [0, 1]}, time=times[:2]), sampler)
    gl.DataLoader(graph, {"orders": [0, 2]}, sampler)
    with pytest.warns(UserWarning, match="seed 2 .* sees the whole future"):
        gl.DataLoader(graph, {"orders": [0, 2, 1]}, sampler)


def test_no_time_is_moved_into_the_past_as_it_is_read():
    def times(column):
        return gl.read_tables({"a": gl.Table({"t": column}, time="t")}).ndata["a"]["_time"].tolist()

    exact = 1_700_000_000_000_000_100
    assert times([exact]) == [exact]
    with pytest.raises(ValueError, match=r"table 'a', column 't'.*rounded"):
        times([exact, None])
    with pytest.warns(UserWarning, match="1 of 2 rows have no time"):
        assert times(np.array([1, 2**64 - 1], np.uint64)) == [1, 2**63 - 1]
