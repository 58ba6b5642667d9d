"""Storages that move, and tensors that outlive what made them."""

import contextlib
import gc
import io
import pickle
import weakref
from multiprocessing.reduction import ForkingPickler

import graphloader as gl
import pytest
import torch
from core_support import (
    UNDER_ASAN,
    count_of,
    make_loader,
    plain,
    random_edges,
    random_graph,
    run_python,
    status_bytes,
)

MOVES = {
    "share_memory_": torch.Tensor.share_memory_,
    "resize_": lambda tensor: tensor.resize_(50 * tensor.numel()),
    "set_": lambda tensor: tensor.set_(torch.full_like(tensor, -1)),
    "send_a_view": lambda tensor: ForkingPickler.loads(ForkingPickler.dumps(tensor[:1])),
    "free_the_storage": lambda tensor: tensor.untyped_storage().resize_(0),
    "overwrite": lambda tensor: tensor.fill_(-(2**30)),
}


@pytest.mark.parametrize("move", MOVES)
def test_nothing_done_to_a_given_tensor_changes_a_batch(move):
    def given():
        src, dst = (ids.clone() for ids in random_edges(0))
        return src, dst.sort().values, torch.arange(100), torch.arange(300.0), torch.arange(4000)

    def load(src, dst, seeds, x, time):
        graph = gl.Graph.from_edges(src, dst)
        graph.ndata["x"], graph.edata["t"] = x, time
        sampler = gl.NeighborSampler([4, 3], edge_time="t")
        seeds = gl.Nodes(seeds, time=time[-100:])
        return gl.DataLoader(graph, seeds, sampler, batch_size=10, num_workers=1, seed=0)

    tensors = given()
    batches = iter(load(*tensors))
    first = next(batches)
    for tensor in tensors:
        MOVES[move](tensor)
    assert plain([first, *batches]) == plain(load(*given()))


@pytest.mark.parametrize("move", sorted(set(MOVES) - {"overwrite"}))
def test_moving_the_view_of_a_table_leaves_the_table(move):
    graph = random_graph()
    batches = iter(make_loader(graph, num_workers=1))
    with contextlib.suppress(RuntimeError):  # Torch refuses to resize what it does not own.
        MOVES[move](graph.ndata["x"])
    assert plain(batches) == plain(make_loader())
    assert torch.equal(graph.ndata["x"], random_graph().ndata["x"])


def test_a_borrowed_table_may_move_between_epochs_but_not_within_one():
    graph = random_graph()
    table = graph.ndata["x"].clone()
    graph.ndata["x"] = gl.borrow(table)
    loader, reference = make_loader(graph), make_loader()
    table.resize_(3000, 4).resize_(300, 4)
    assert plain(loader) == plain(reference)
    batches, _ = iter(loader), iter(reference)
    next(batches)
    table.share_memory_()
    with pytest.raises(RuntimeError, match=r"ndata\['x'\] moved during an epoch"):
        next(batches)
    assert plain(loader) == plain(reference)
    table.resize_(7, 4)
    with pytest.raises(ValueError, match="must keep its 300 rows"):
        iter(loader)


def test_a_tensor_whose_storage_is_gone_is_refused():
    table = torch.zeros(300)
    table.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="0 bytes of its storage"):
        random_graph().ndata["x"] = table


# Narrow rows come from torch's allocator, and wide ones from our pool.
@pytest.mark.parametrize("width", [1, 1000])
def test_a_batch_outlives_everything_and_survives_the_collector(width, device):
    graph = random_graph(width=width)
    expected = graph.ndata["x"].clone()
    loader = make_loader(graph, num_workers=2, device=device)
    kept, references = [], []
    for step, batch in enumerate(loader):
        rows = batch.ndata["x"]
        rows.cycle = batch
        references += [weakref.ref(rows), weakref.ref(rows.untyped_storage())]
        if step % 3 == 0:
            kept.append((batch.n_id, rows[:]))
            gc.collect()
    list(loader)
    owners = weakref.ref(loader), weakref.ref(graph)
    del loader, graph, batch, rows
    assert [owner() for owner in owners] == [None, None]

    file = io.BytesIO()
    torch.save(kept, file)
    file.seek(0)
    for copy in (kept, pickle.loads(pickle.dumps(kept)), torch.load(file)):
        assert all(torch.equal(rows.cpu(), expected[ids.cpu()]) for ids, rows in copy)
    del kept, copy
    gc.collect()
    assert not any(reference() is not None for reference in references)


def test_writing_to_a_batch_changes_nothing_else():
    loader = make_loader(shuffle=False)
    expected, batch = plain(loader[0]), loader[0]
    for tensor in (batch.n_id, batch.input_id, batch.e_id, batch.edge_index, batch.ndata["x"]):
        tensor.detach_().fill_(-1).share_memory_()
    assert plain(loader[0]) == expected


def test_checked_mode_sees_a_dropped_loader_freed_and_reports_a_leak():
    result = run_python(
        """
        import ctypes
        assert gl.info()["checked"]
        loader = make_loader(num_workers=2)
        batches = iter(loader)
        next(batches)
        del loader, batches
        kept = make_loader()[0].n_id
        ctypes.CDLL(None).exit(0)  # Python then frees nothing more.
        """,
        env={"GRAPHLOADER_DEBUG": "1"},
    )
    (line,) = result.stderr.splitlines()
    assert "leaked buffer 'node ids'" in line


@pytest.mark.slow
def test_500_epochs_half_abandoned_leave_everything_flat():
    pairs = random_edges(0, 50, 400)
    typed = gl.Graph.from_edges({("u", "buys", "i"): pairs, ("i", "rev_buys", "u"): pairs.flip(0)})
    loaders = [
        make_loader(random_graph(width=1000), range(40), num_workers=2),
        make_loader(typed, {"u": range(30)}, num_workers=2),
    ]

    def run(epochs):
        for epoch in range(epochs):
            for loader in loaders:
                for _ in loader:
                    if epoch % 2:
                        break
        return status_bytes("RssAnon"), status_bytes("RssShmem"), count_of("task"), count_of("fd")

    memory, *counts = run(100)
    later_memory, *later_counts = run(500)
    assert later_counts == counts
    # AddressSanitizer holds freed memory back.
    assert UNDER_ASAN or later_memory - memory < 8 << 20


@pytest.mark.parametrize("workers", [0, 2])
def test_a_batch_that_cannot_fit_is_an_error_in_its_place(workers, device):
    graph = gl.Graph.from_edges([0, 1], [1, 0], 4)
    sampler = gl.NeighborSampler([2**31 - 1], replace=True)
    loader = gl.DataLoader(
        graph, [2, 2, 0, 1, 3], sampler, batch_size=2, num_workers=workers, device=device
    )
    batches = iter(loader)
    assert next(batches).n_id.tolist() == [2, 2]
    with pytest.raises(MemoryError, match="lower batch_size"):
        next(batches)
    assert next(batches).n_id.tolist() == [3]


@pytest.mark.skipif(UNDER_ASAN, reason="AddressSanitizer needs all the address space")
def test_a_memory_cap_gives_an_error_and_leaves_the_loader_usable():
    result = run_python("""
        import resource
        sampler = gl.NeighborSampler([10**8], replace=True)
        loader = gl.DataLoader(small_graph(), [0, 7], sampler, batch_size=1, num_workers=1)
        cap = status_bytes("VmSize") + (1 << 30)
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        batches = iter(loader)
        with pytest.raises(MemoryError, match="host memory"):
            next(batches)
        print(next(batches).n_id.tolist())
        """)
    assert result.stdout == "[7]\n"


def test_a_write_to_a_borrowed_read_only_array_is_not_fatal():
    run_python("""
        import mmap
        import numpy as np

        graph = small_graph()
        pages = mmap.mmap(-1, 4096, prot=mmap.PROT_READ)
        graph.ndata["x"] = gl.borrow(np.frombuffer(pages, np.float32, 8))
        gl.scatter_rows(graph.ndata["x"], torch.tensor([2]), torch.ones(1))
        assert graph.ndata["x"].tolist() == [0, 0, 1, 0, 0, 0, 0, 0]
    """)
