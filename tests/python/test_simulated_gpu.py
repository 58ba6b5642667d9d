"""Training from the GPU driver's batches, which a C++ program makes on the simulated GPU."""

import json
import subprocess
from pathlib import Path

import graphloader as gl
import numpy as np
import pytest
import torch
from core_support import real_data
from graphloader import _core
from torch import nn

SEED, BATCH_SIZE, EPOCHS, FANOUTS, WIDTH = 7, 256, 1, [5, 3], 256


class Sage(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(2 * WIDTH, 64), nn.Linear(2 * 64, 4)])

    def forward(self, x, edge_index):
        x, (src, dst) = x.float(), edge_index
        degree = torch.bincount(dst, minlength=len(x)).clamp(min=1)[:, None]
        for depth, layer in enumerate(self.layers):
            x = x.relu() if depth else x
            x = layer(torch.cat([x, torch.zeros_like(x).index_add(0, dst, x[src]) / degree], 1))
        return x


def facebook_pages():
    """Both directions of each edge, a random projection of each page's words, and its label."""
    folder = real_data("facebook")
    edges, targets = (
        torch.from_numpy(np.loadtxt(folder / name, np.int64, delimiter=",", skiprows=1))
        for name in ("facebook_edges.csv", "target.csv")
    )
    words = json.loads((folder / "facebook.json").read_text())
    vectors = torch.randn(4714, WIDTH)
    x = torch.stack([vectors[words[str(node)]].sum(0) for node in range(len(targets))])
    return torch.cat([edges, edges.flip(1)]).T, (x / x.std()).half(), targets[:, 1]


def simulated_batches(tmp_path, *arrays):
    """Each batch as the bytes of its five arrays."""
    program = Path(_core.__file__).parents[2] / "tests" / "cpp" / "simulated_batches"
    if not program.exists():
        pytest.skip("needs a build with the target graph_tests")
    parts = [array.contiguous().numpy().tobytes() for array in arrays]
    given = tmp_path / "graph"
    given.write_bytes(b"".join(len(part).to_bytes(8, "little") + part for part in parts))
    command = [program, *map(str, [SEED, BATCH_SIZE, EPOCHS, *FANOUTS])]
    with (
        given.open() as stdin,
        subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE) as process,
    ):
        read = process.stdout.read
        while process.stdout.peek(1):
            yield [bytearray(read(int.from_bytes(read(8), "little"))) for _ in range(5)]
    assert process.returncode == 0


@pytest.mark.slow
def test_sage_learns_the_facebook_pages_from_batches_that_equal_the_cpus(tmp_path):
    torch.manual_seed(0)
    edge_index, x, y = facebook_pages()
    train, test = torch.randperm(len(y)).split(len(y) * 3 // 5)
    graph = gl.Graph.from_edges(*edge_index)
    graph.ndata["x"], graph.ndata["y"] = x, y
    sampler = gl.NeighborSampler(FANOUTS)
    loader = gl.DataLoader(graph, train, sampler, batch_size=BATCH_SIZE, shuffle=True, seed=SEED)
    on_cpu = (batch for _ in range(EPOCHS) for batch in loader)
    on_gpu = simulated_batches(tmp_path, *edge_index, train, y, x)

    model = Sage()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for batch, made in zip(on_cpu, on_gpu, strict=True):
        expected = batch.n_id, batch.edge_index, batch.e_id, batch.ndata["x"], batch.ndata["y"]
        same = [got == want.numpy().tobytes() for got, want in zip(made, expected, strict=True)]
        assert all(same)
        _, edges, _, rows, labels = (
            torch.frombuffer(got, dtype=want.dtype).view(want.shape)
            for got, want in zip(made, expected, strict=True)
        )
        optimizer.zero_grad()
        seeds = slice(batch.batch_size)
        nn.functional.cross_entropy(model(rows, edges)[seeds], labels[seeds]).backward()
        optimizer.step()

    with torch.no_grad():
        hits = model(x, edge_index).argmax(1)[test] == y[test]
    assert hits.float().mean() > 0.88
