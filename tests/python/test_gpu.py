"""What only a GPU can show. The other tests also run on one, through the `device` fixture."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import graphloader as gl
import pytest
import torch
from core_support import make_loader, plain, random_graph, run_python, status_bytes

pytestmark = pytest.mark.gpu

PLACEMENTS = [
    gl.Placement(),
    gl.Placement(topology="host", features="host"),
    *(
        gl.Placement(topology=topology, features=features)
        for topology, features in itertools.product(
            ["device", "pinned", "host"], ["device", "pinned"]
        )
    ),
    gl.Placement(features="pinned", cache_bytes=400_000),
    gl.Placement(features="pinned", cache_bytes=400_000, cache_fill="presample"),
]
SPIN_CYCLES = 50_000_000


@pytest.fixture
def graph():
    """Large enough to be pinned where it lies."""
    graph = random_graph(nodes=3000, edges=60_000, width=100)
    graph.edata["w"], graph.edata["t"] = torch.rand(60_000).round(decimals=1), torch.rand(60_000)
    return graph


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("placement", PLACEMENTS, ids=str)
def test_every_placement_gives_the_cpu_batches_and_no_stale_row(graph, placement, workers, gpu):
    loader = make_loader(graph, range(30), device=gpu, placement=placement, num_workers=workers)
    reference = make_loader(graph, range(30))
    assert plain(loader) == plain(reference)
    gl.scatter_rows(graph.ndata["x"], range(3000), 1)
    assert plain(loader[0]) == plain(reference[0])
    gl.scatter_rows(graph.ndata["x"], reference[0].n_id[::2], 2)
    assert plain(loader[0]) == plain(reference[0])
    graph.ndata["x"] = torch.rand(3000, 99)
    assert plain(loader) == plain(reference)
    stats = loader.stats()
    if gpu == "cuda":
        assert stats["placement"]["ndata"]["x"] == placement.features.replace("auto", "device")
        assert bool(stats["cache_hit_rate"]) == bool(placement.cache_bytes)


@pytest.mark.parametrize("subgraph", ["directional", "induced", "bidirectional"])
@pytest.mark.parametrize("fanouts", [[5, 3], [-1, 70]])
def test_every_rule_gives_the_cpu_batches(graph, fanouts, subgraph, gpu):
    for replace, labor, weight, timed in itertools.product([False, True], repeat=4):
        sampler = gl.NeighborSampler(
            fanouts,
            subgraph=subgraph,
            replace=replace,
            labor=labor,
            weight="w" if weight else None,
            edge_time="t" if timed else None,
        )
        time = graph.edata["t"] if timed else None
        links = gl.Links(graph.edges(), time=time, negatives=1, exclude="both")
        cpu, cuda = (
            gl.DataLoader(graph, links, sampler, batch_size=3, seed=0, device=d, node_features=[])
            for d in ("cpu", gpu)
        )
        assert plain(cuda[1]) == plain(cpu[1]), sampler


@pytest.mark.parametrize("placement", PLACEMENTS, ids=str)
def test_every_placement_gives_the_cpu_histories(graph, placement, gpu):
    links = gl.Links(graph.edges(), time=graph.edata["t"], negatives=1, triplets=True)
    for most_recent in (True, False):
        sampler = gl.HistorySampler([35, 2], edge_time="t", most_recent=most_recent)
        cpu, cuda = (
            gl.DataLoader(graph, links, sampler, batch_size=3, seed=0, **where)
            for where in ({}, {"device": gpu, "placement": placement})
        )
        assert plain(cuda[1]) == plain(cpu[1])


@pytest.mark.parametrize("placement", PLACEMENTS, ids=str)
def test_every_placement_gives_the_cpu_neighbours_by_importance(graph, placement, gpu):
    links = gl.Links(graph.edges(), negatives=1, exclude="both")
    for weight in (None, "w"):
        sampler = gl.ImportanceSampler([7, 2], weight=weight, blocks=bool(weight))
        cpu, cuda = (
            gl.DataLoader(graph, links, sampler, batch_size=3, seed=0, **where)
            for where in ({}, {"device": gpu, "placement": placement})
        )
        assert plain(cuda[1]) == plain(cpu[1])


def test_every_kind_of_negatives_equals_the_cpus(gpu):
    generator = torch.Generator().manual_seed(0)
    src, dst, time, *given = torch.randint(30, (5, 200), generator=generator)
    graph = gl.Graph.from_edges(src, dst, 30)
    graph.edata["t"] = time
    for options in (
        {"negatives": torch.stack(given, 1) - 1},
        {"negatives": 3, "historical": 0.5, "appeared": True, "time": time},
        {"negatives": 2, "hard": gl.HardNegatives((1, 5)), "shared": 8, "in_batch": True},
    ):
        sampler = gl.NeighborSampler([2], edge_time="t" if "time" in options else None)
        cpu, cuda = (
            gl.DataLoader(graph, gl.Links((src, dst), **options), sampler, seed=0, device=device)
            for device in ("cpu", gpu)
        )
        assert plain(cuda[0]) == plain(cpu[0]), options


def test_a_batch_is_safe_on_the_current_stream_and_on_a_recorded_one(graph):
    expected = [batch.ndata["x"].sum(1).tolist() for batch in make_loader(graph)]
    current, other, sums = torch.cuda.Stream(), torch.cuda.Stream(), []
    with torch.cuda.stream(current):
        for step, batch in enumerate(make_loader(graph, device="cuda", num_workers=2)):
            stream = other if step % 2 else current
            stream.wait_stream(current)
            if stream is other:
                batch.record_stream(other)
            with torch.cuda.stream(stream):
                torch.cuda._sleep(SPIN_CYCLES)  # The batch is dropped long before it is read.
                sums.append(batch.ndata["x"].double().sum(1))
    torch.cuda.synchronize()
    for ours, theirs in zip(sums, expected, strict=True):
        assert ours.tolist() == pytest.approx(theirs)


def test_an_epoch_sees_queued_writes_to_a_cuda_table(graph):
    graph.ndata["x"] = table = torch.zeros(3000, device="cuda")
    loader = make_loader(graph, device="cuda", num_workers=2)
    torch.cuda._sleep(SPIN_CYCLES)
    table.fill_(1)
    assert all(batch.ndata["x"].all() for batch in loader)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_another_gpu_leaves_the_current_one_alone():
    run_python("""
        batches = list(make_loader(device="cuda:1", num_workers=1))
        assert (batches[0].n_id.device.index, torch.cuda.current_device()) == (1, 0)
        assert not torch._C._cuda_hasPrimaryContext(0)
        assert plain(batches) == plain(make_loader())
    """)


@pytest.mark.parametrize("place", ["device", "pinned"])
def test_a_batch_sees_the_writes_before_it_and_none_after(graph, gpu, place):
    placement = gl.Placement(topology="host", features=place, cache_bytes=400_000)
    for step, batch in enumerate(make_loader(graph, device=gpu, placement=placement)):
        before = graph.ndata["x"].clone()
        gl.scatter_rows(graph.ndata["x"], range(step, 3000, 3), step)
        assert torch.equal(batch.ndata["x"].cpu(), before[batch.n_id.cpu()])


def test_two_loaders_run_at_once(graph, gpu):
    def run(place, device):
        placement = gl.Placement(features=place)
        loader = make_loader(graph, device=device, placement=placement, num_workers=2)
        return [plain(loader) for _ in range(2)]

    with ThreadPoolExecutor() as threads:
        results = list(threads.map(run, ["device", "pinned"] * 2, [gpu] * 4))
    assert results == [run("auto", "cpu")] * 4


@pytest.mark.parametrize("shift", [0, 1001])
def test_a_pinning_outlasts_the_loader_that_made_it(gpu, shift):
    table = torch.rand(3000 + shift, 100)
    graphs = [random_graph(nodes=3000) for _ in range(2)]
    graphs[0].ndata["x"], graphs[1].ndata["x"] = gl.borrow(table[:3000]), gl.borrow(table[shift:])
    pinned = gl.Placement(features="pinned")
    loaders = [make_loader(graph, device=gpu, placement=pinned) for graph in graphs]
    del loaders[0]
    assert plain(loaders[0]) == plain(make_loader(graphs[1]))


def test_a_store_is_pinned_without_a_private_copy(graph, gpu, tmp_path):
    graph.ndata["x"] = torch.rand(3000, 25_000)
    graph.save(tmp_path / "store")
    options = {"fanouts": [1], "batch_size": 1, "placement": gl.Placement(features="pinned")}
    want = plain(make_loader(graph, device=gpu, **options)[0])
    before = status_bytes("RssAnon")
    loader = make_loader(gl.open(tmp_path / "store"), device=gpu, **options)
    assert plain(loader[0]) == want
    assert status_bytes("RssAnon") - before < graph.ndata["x"].nbytes / 2


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_batches_feed_a_compiled_model(graph, gpu, mode):
    def model(x):
        return x.sin().sum(1)

    compiled = torch.compile(model, mode=mode)
    for batch in make_loader(graph, device=gpu, num_workers=2):
        x = batch.ndata["x"][:10].remainder(3)
        torch.testing.assert_close(compiled(x), model(x), atol=1e-3, rtol=1e-3)


def test_workers_leave_a_capture_whole(graph):
    loader = make_loader(graph, range(3000), device="cuda", num_workers=2, prefetch=300)
    x, captured = torch.ones(1, device="cuda"), torch.cuda.CUDAGraph()
    x += 0  # Loads the kernel.
    batches = iter(loader)
    with torch.cuda.graph(captured):
        for _ in range(2000):
            x += 1
    captured.replay()
    assert x.item() == 2001
    assert plain(batches) == plain(make_loader(graph, range(3000)))


@pytest.mark.parametrize("kind", ["nodes", "links"])
def test_the_pyg_drop_in_delivers_the_cpu_batches(gpu, kind):
    data_module = pytest.importorskip("torch_geometric.data")
    from graphloader import pyg
    from torch_geometric.nn import SAGEConv

    data = data_module.Data(x=torch.rand(500, 8), edge_index=torch.randint(500, (2, 9000)))

    def epoch(data, **options):
        torch.manual_seed(0)
        options |= {"batch_size": 200, "shuffle": True, "num_workers": 2}
        if kind == "nodes":
            return list(pyg.NeighborLoader(data, [5, 3], **options))
        return list(pyg.LinkNeighborLoader(data, [5, 3], neg_sampling_ratio=1, **options))

    conv, want = SAGEConv(8, 4).to(gpu), epoch(data)
    for got in (epoch(data, device=gpu), epoch(data.clone().to(gpu))):
        assert [plain(b.to_dict()) for b in got] == [plain(b.to_dict()) for b in want]
        conv(got[0].x, got[0].edge_index).sum().backward()


def test_small_graphs_are_collated_as_pyg_does(gpu):
    data_module = pytest.importorskip("torch_geometric.data")
    from graphloader import pyg

    graphs = [
        data_module.Data(x=torch.rand(n, 3), edge_index=torch.randint(n, (2, 2 * n)))
        for n in range(1, 40)
    ]
    (got,) = pyg.DataLoader(graphs, batch_size=len(graphs), device=gpu)
    assert got.x.device.type == gpu
    assert plain(got.to_dict()) == plain(data_module.Batch.from_data_list(graphs).to_dict())


@pytest.mark.parametrize("options", [{}, {"aggregate": {"x": "mean"}}, {"pad": True}], ids=str)
def test_a_stock_model_runs_by_layers_and_over_the_whole_graph(gpu, options):
    data_module = pytest.importorskip("torch_geometric.data")
    from graphloader import pyg
    from torch_geometric.nn import GraphSAGE

    data = data_module.Data(x=torch.rand(500, 8), edge_index=torch.randint(500, (2, 3000))).to(gpu)
    model = GraphSAGE(8, 16, 2).to(gpu)
    want = model(data.x, data.edge_index)
    loader = pyg.NeighborLoader(data, [-1, -1], batch_size=100, **options)
    got = torch.cat([pyg.forward_seeds(model, batch) for batch in loader])
    for out in (got, pyg.infer(model, data, progress=False)):
        torch.testing.assert_close(out, want, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(out.sum(), list(model.parameters())) for out in (got, want)]
    torch.testing.assert_close(*gradients, atol=1e-2, rtol=1e-3)


@pytest.mark.slow
def test_a_full_gpu_leaves_the_loader_usable(graph):
    graph.ndata["x"] = torch.zeros(3000, 50_000)
    loader = make_loader(graph, fanouts=[-1], device="cuda")
    rows = [0] * (torch.cuda.mem_get_info()[1] // 200_000)
    with pytest.raises(MemoryError, match="lower batch_size"):
        loader.sample(rows)
    assert plain(loader[0].n_id) == plain(make_loader(graph, fanouts=[-1])[0].n_id)
