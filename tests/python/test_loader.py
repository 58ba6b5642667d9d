import pickle

import graphloader as gl
import pytest
import torch
from core_support import make_loader, plain, random_graph


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("count", [0, 1, 10, 257])
def test_an_epoch_deals_each_seed_once(count, drop_last, device):
    seeds = torch.arange(count).flip(0)
    loader = make_loader(seeds=seeds, drop_last=drop_last, num_workers=2, device=device)
    batches = [batch.to("cpu") for batch in loader]
    assert len(batches) == len(loader) == (count + (0 if drop_last else 9)) // 10
    positions = [position for batch in batches for position in batch.input_id.tolist()]
    assert len(set(positions)) == len(positions) == (count // 10 * 10 if drop_last else count)
    for batch in batches:
        assert torch.equal(batch.n_id[: batch.batch_size], seeds[batch.input_id])


def test_a_mask_selects_seeds_and_its_positions_are_ids():
    batch = make_loader(seeds=torch.arange(300) % 100 == 7, shuffle=False)[0]
    assert batch.n_id[:3].tolist() == batch.input_id.tolist() == [7, 107, 207]


def test_each_iter_starts_the_next_epoch_and_set_epoch_overrides_it():
    loader = make_loader(num_workers=1)
    first, second = plain(loader), plain(loader)
    assert first != second
    assert (loader.epoch, plain(loader[3]), plain(loader[0, 3])) == (1, second[3], first[3])
    assert plain(pickle.loads(pickle.dumps(loader))) == plain(loader)
    loader.set_epoch(0)
    together = list(zip(loader, loader, strict=True))
    assert plain(together) == [list(pair) for pair in zip(first, second, strict=True)]


def test_features_are_the_rows_of_the_batch(device):
    graph = random_graph()
    graph.ndata["y"], graph.edata["w"] = torch.arange(300), torch.rand(4000, 2, 3)
    sampler = gl.NeighborSampler([3, 2], blocks=True)
    batch = gl.DataLoader(graph, range(9), sampler, node_features=["x"], device=device)[0]
    assert batch.edge_index.device.type == batch.ndata["x"].device.type == device
    batch = batch.to("cpu")
    assert plain(batch.ndata) == {"x": graph.ndata["x"][batch.n_id].tolist()}
    for part in (batch, *batch.blocks):
        assert torch.equal(part.edata["w"], graph.edata["w"][part.e_id])


@pytest.mark.parametrize("wrap", [lambda table: table, gl.borrow])
def test_writes_and_new_tables_are_seen_from_the_next_epoch(wrap, device):
    graph = random_graph()
    graph.ndata["x"] = wrap(torch.zeros(300))
    held = graph.ndata["x"].numpy()
    loader = make_loader(graph, num_workers=2, device=device)
    for value in (1, 2):
        held[:] = value
        assert all((batch.ndata["x"] == value).all() for batch in loader)
    held[:] = 5
    loader.set_epoch(9)
    assert (loader[0].ndata["x"] == 5).all()
    graph.ndata["x"], graph.ndata["y"] = torch.full([300], 3), torch.full([300], 4)
    assert {key: int(rows[0]) for key, rows in loader[0].ndata.items()} == {"x": 3, "y": 4}


def test_scatter_rows_is_seen_from_the_next_batch(device):
    graph = random_graph()
    expected = [batch.n_id.tolist() for batch in make_loader(graph)]
    gl.scatter_rows(graph.ndata["x"], range(300), 0)
    for step, batch in enumerate(make_loader(graph, num_workers=2, prefetch=8, device=device)):
        assert (batch.n_id.tolist(), batch.ndata["x"].unique().tolist()) == (expected[step], [step])
        gl.scatter_rows(graph.ndata["x"], range(300), step + 1)
    assert step == 9


def test_a_batch_sampler_and_a_transform_shape_the_epoch():
    loader = make_loader(
        seeds=[5, 6, 7],
        shuffle=False,
        batch_sampler=[[2, 0], [], [1]],
        transform=lambda batch: batch.n_id[: batch.batch_size].tolist(),
    )
    assert (len(loader), list(loader)) == (3, [[7, 5], [], [6]])
    with pytest.raises(IndexError, match="is 100"):
        iter(make_loader(shuffle=False, batch_sampler=[[100]]))


def test_stats_say_what_ran_and_what_limits_it():
    loader = make_loader()
    assert loader.stats()["limit"] == "No batch has been loaded yet."
    list(loader)
    stats = loader.stats()
    assert (stats["batches"], stats["bytes_moved"], stats["cache_hit_rate"]) == (10, 0, None)
    assert stats["wait_seconds"] >= sum(stats["stage_seconds"].values()) > 0
    assert stats["placement"] == {"topology": "host", "ndata": {"x": "host"}, "edata": {}}
    assert "limits this run" in stats["limit"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"seeds": [300]}, IndexError, r"seeds\[0\] is 300"),
        ({"seeds": [1.0]}, TypeError, "seeds has dtype torch.float64"),
        ({"seeds": [True]}, ValueError, "mask of 1.* 300 nodes"),
        ({"seeds": {"user": [0]}}, ValueError, "'user'.* no types"),
        ({"seeds": None}, TypeError, "seeds is None"),
        ({"fanouts": [2, -2]}, ValueError, r"fanouts\[1\] is -2"),
        ({"fanouts": [2.5]}, TypeError, r"fanouts\[0\] is 2.5"),
        ({"fanouts": 5}, TypeError, "fanouts is 5"),
        ({"batch_size": 0}, ValueError, "batch_size is 0"),
        ({"num_workers": -1}, ValueError, "num_workers is -1"),
        ({"seed": 2**64}, ValueError, "seed is 18446744073709551616"),
        ({"device": "gpu"}, ValueError, "device is 'gpu'"),
        ({"node_features": ["z"]}, ValueError, r"node_features names 'z'.*\['x'\]"),
        ({"node_features": "x"}, TypeError, "node_features is 'x'"),
        ({"placement": "pinned"}, TypeError, "placement is a str"),
        ({"placement": gl.Placement(features={"z": "host"})}, ValueError, "names 'z'"),
        ({"graph": "edges.csv"}, TypeError, "graph is a str"),
    ],
)
def test_bad_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        make_loader(**options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_an_error_in_python_and_in_the_core():
    with pytest.raises(ValueError, match=r"device is 'cuda'.*no GPU"):
        make_loader(device="cuda")
    with pytest.raises(ValueError, match="device is 'cuda:0'"):
        gl._core.Device.cuda(0)
