"""Running out of memory or threads names the argument that asked."""

import resource
from contextlib import contextmanager

import graphloader as gl
import pytest
import torch
from core_support import UNDER_ASAN, make_loader, small_graph, status_bytes

pytestmark = pytest.mark.skipif(UNDER_ASAN, reason="ASan needs its address space")


@contextmanager
def little_address_space():
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (status_bytes("VmSize") + (256 << 20), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def loader(seeds, sampler=None, **options):
    return gl.DataLoader(small_graph(), seeds, sampler or gl.NeighborSampler([]), **options)


def saint(mode="node", steps=1, **options):
    return gl.Saint(mode, steps=steps, **options)


@pytest.mark.parametrize(
    "ask, named",
    [
        (lambda: list(loader(saint(), batch_size=2**29)), "batch_size is 536870912"),
        (lambda: list(loader(saint(), batch_size=2**29, num_workers=1)), "prefetch is 2"),
        (lambda: loader(saint("walk", length=2**20))[0], "length=1048576"),
        (lambda: loader(saint(coverage=1), batch_size=2**29), "batch_size is 536870912"),
        (lambda: loader([0]).sample(saint(steps=2**19)), "steps=524288"),
        (lambda: loader([0], gl.WalkSampler(2**30))[0], "length=1073741824"),
        (lambda: loader([0], gl.NeighborSampler([2**30], replace=True))[0], "fanouts=.1073741824"),
        (lambda: loader(gl.Links(([0], [1]), negatives=5e8))[0], "negatives=500000000"),
        (lambda: loader(range(2**36)), r"seeds is range\(0, 68719476736\)"),
        (lambda: gl.Graph.from_edges([0], [2**38]), "num_nodes.* is 274877906945"),
        (
            lambda: small_graph().ndata.update(x=torch.zeros(1).expand(8, 2**35)),
            r"ndata\['x'\] has shape \[8, 34359738368\].*gl.borrow",
        ),
        (lambda: gl.gather_rows(torch.zeros(1, 2**20), [0] * 4096), r"index .* \[4096, 1048576\]"),
    ],
)
def test_a_lack_of_memory_names_who_asked(ask, named):
    with little_address_space(), pytest.raises(MemoryError, match=named) as caught:
        ask()
    assert "bad_alloc" not in str(caught.value)


def test_a_lack_of_threads_names_num_workers_and_starts_no_epoch():
    many = make_loader(seeds=[], num_workers=1024)
    with little_address_space(), pytest.raises(RuntimeError, match=r"num_workers is 1024.*lower"):
        iter(many)
    assert list(many) == [] and many.epoch == 0
