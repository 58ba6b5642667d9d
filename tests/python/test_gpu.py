"""What only a GPU can show. The other tests also run on one, through the `device` fixture."""

import itertools

import graphloader as gl
import pytest
import torch
from core_support import make_loader, plain, random_graph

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
def test_every_placement_gives_the_cpu_batches_and_no_stale_row(graph, placement, workers):
    loader = make_loader(graph, range(30), device="cuda", placement=placement, num_workers=workers)
    reference = make_loader(graph, range(30))
    assert plain(loader) == plain(reference)
    gl.scatter_rows(graph.ndata["x"], range(3000), 1)
    assert plain(loader[0]) == plain(reference[0])
    graph.ndata["x"] = torch.rand(3000, 99)
    assert plain(loader) == plain(reference)
    stats = loader.stats()
    assert stats["placement"]["ndata"]["x"] == placement.features.replace("auto", "device")
    assert bool(stats["cache_hit_rate"]) == bool(placement.cache_bytes)


@pytest.mark.parametrize("subgraph", ["directional", "induced", "bidirectional"])
@pytest.mark.parametrize("fanouts", [[5, 3], [-1, 70]])
def test_every_rule_gives_the_cpu_batches(graph, fanouts, subgraph):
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
            for d in ("cpu", "cuda")
        )
        assert plain(cuda[1]) == plain(cpu[1]), sampler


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
def test_another_gpu_leaves_the_current_one_alone(graph):
    batches = list(make_loader(graph, device="cuda:1", num_workers=1))
    assert (batches[0].n_id.device.index, torch.cuda.current_device()) == (1, 0)
    assert plain(batches) == plain(make_loader(graph))


@pytest.mark.slow
def test_batches_feed_a_compiled_model(graph):
    def model(x, src):
        return x[src].sin().sum(1)

    compiled = torch.compile(model, dynamic=True)
    for batch in make_loader(graph, device="cuda", num_workers=2):
        inputs = batch.ndata["x"].remainder(3), batch.edge_index[0]
        torch.testing.assert_close(compiled(*inputs), model(*inputs), atol=1e-3, rtol=1e-3)


@pytest.mark.slow
def test_a_full_gpu_leaves_the_loader_usable(graph):
    graph.ndata["x"] = torch.zeros(3000, 50_000)
    loader = make_loader(graph, fanouts=[-1], device="cuda")
    rows = [0] * (torch.cuda.mem_get_info()[1] // 200_000)
    with pytest.raises(MemoryError, match="lower batch_size"):
        loader.sample(rows)
    assert plain(loader[0].n_id) == plain(make_loader(graph, fanouts=[-1])[0].n_id)
