"""Loaders inside the worker processes of torch's DataLoader."""

import os
import signal
from pathlib import Path

import graphloader as gl
import pytest
import torch
from core_support import ROOT, make_loader, plain, random_graph, run_python

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")]


class Epochs:
    """Tells even a persistent worker which epoch a batch belongs to."""

    def __init__(self, count):
        self.count, self.epoch = count, -1

    def __iter__(self):
        self.epoch += 1
        yield from ((self.epoch, index) for index in range(self.count))


def with_mapped_files(batch):
    lines = Path("/proc/self/maps").read_text().splitlines()
    batch.files = sorted({line.split()[4] for line in lines if "memfd:graphloader" in line})
    return batch


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_worker_processes_give_the_batches_of_threads_from_one_copy(method, persistent):
    graph = random_graph(edges=300_000, width=1000)
    graph.ndata["y"] = gl.borrow(torch.arange(300))
    address = graph.ndata["y"].data_ptr()
    loader = make_loader(graph, range(20), [2], batch_size=5, transform=with_mapped_files)
    processes = torch.utils.data.DataLoader(
        loader,
        batch_size=None,
        sampler=Epochs(len(loader)),
        num_workers=2,
        persistent_workers=persistent,
        multiprocessing_context=method,
    )
    threads = make_loader(graph, range(20), [2], batch_size=5, num_workers=2)
    files = []
    for _ in range(2):
        batches = list(processes)
        files += [vars(batch).pop("files") for batch in batches]
        assert plain(batches) == plain(threads)
    # Neighbours, edge ids and features: every worker maps the same three files.
    assert files == [files[0]] * 8
    assert len(files[0]) == (0 if method == "fork" else 3)
    assert graph.ndata["y"].data_ptr() == address


def die(batch):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_dead_worker_raises():
    processes = torch.utils.data.DataLoader(
        make_loader(transform=die), batch_size=None, num_workers=1, multiprocessing_context="fork"
    )
    with pytest.raises(RuntimeError, match="DataLoader worker"):
        list(processes)


def test_a_full_hop_over_every_node_in_a_worker_process():
    result = run_python(ROOT / "tests" / "full_hop.py")
    assert "10000 nodes and 200000 edges are right" in result.stdout
    assert "leaked" not in result.stderr
