"""Ranks that die, stall, fail or leave."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import graphloader as gl
import pytest
import torch.distributed as dist
from core_support import count_of, plain
from distributed_cases import case_loader, make_graph, partition_of
from ranks import PATIENCE, Ranks, assert_dealt, error_of

SHARDED = {"distributed": True, "batch_size": 2}


@pytest.fixture
def two_shards(tmp_path):
    return partition_of("plain", 2, tmp_path)


def struck_in_mid_epoch(folder, sign):
    loader = case_loader("uniform", folder, timeout=5, **SHARDED)

    def train():
        for _ in range(2):
            for step, _ in enumerate(loader):
                if step == 2 and dist.get_rank() == 1:
                    os.kill(os.getpid(), sign) if sign else time.sleep(PATIENCE)

    return error_of(train), error_of(iter, loader) if sign else None


@pytest.mark.slow
@pytest.mark.parametrize("sign", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "stopped"])
@pytest.mark.parametrize("partitioned", [False, True])
def test_a_lost_rank_gives_the_others_an_error(tmp_path, partitioned, sign):
    folder = partition_of("plain", 3, tmp_path) if partitioned else None
    with Ranks(3, tmp_path) as ranks:
        ranks.start(struck_in_mid_epoch, folder, sign)
        for rank in 0, 2:
            first, later = ranks.result(rank)
            assert "within timeout=5 seconds" in first
            assert "failed earlier" in later


def test_a_rank_whose_training_stalls_is_named(tmp_path, two_shards):
    with Ranks(2, tmp_path) as ranks:
        ranks.start(struck_in_mid_epoch, two_shards, None)
        assert "within timeout=5 seconds, as ranks [1] take no batches" in ranks.result(0)[0]


def absent_at_the_start():
    return dist.get_rank() or error_of(case_loader, "uniform", timeout=1, **SHARDED)


def test_a_rank_that_makes_no_loader_gives_an_error(tmp_path):
    with Ranks(2, tmp_path) as ranks:
        assert "must make the same distributed loaders" in ranks(absent_at_the_start)[0]


def slow_steps(folder):
    batches = []
    for batch in case_loader("uniform", folder, timeout=3, **SHARDED):
        batches.append(plain(batch))
        time.sleep(4 if len(batches) == 1 else 0)
    return batches


def test_a_step_that_is_slow_on_all_ranks_is_no_fault(ranks_of, two_shards):
    got = ranks_of(2)(slow_steps, two_shards)
    assert_dealt(got, plain(case_loader("uniform", batch_size=2)))


def leave_early(folder):
    loader, kept = case_loader("uniform", folder, **SHARDED), None
    for epoch in range(12):
        batches = iter(loader)
        for _ in range(epoch % 4):
            next(batches)
        kept = batches if dist.get_rank() else None  # One rank's iterator lingers.
        del batches
    return plain(loader), error_of(next, kept)


@pytest.mark.parametrize("partitioned", [False, True])
def test_leaving_epochs_early_is_clean(ranks_of, two_shards, partitioned):
    got = ranks_of(2)(leave_early, two_shards if partitioned else None)
    whole = case_loader("uniform", batch_size=2)
    whole.set_epoch(12)
    assert_dealt([batches for batches, _ in got], plain(whole))
    assert ("a later iter(loader) ended this one" if partitioned else "no error") in got[1][1]


def one_leaves(folder):
    loader = case_loader("uniform", folder, **SHARDED)
    error = error_of(list, loader) if dist.get_rank() else len(next(iter(loader)).input_id)
    return error, len(list(loader))


def test_a_rank_that_leaves_alone_is_named(ranks_of, two_shards):
    _, (error, steps) = ranks_of(2)(one_leaves, two_shards)
    assert "rank 0 has left the epoch" in error
    assert steps == 11


def leave_a_long_batch(folder):
    """Node 0 is a hub, so the owner of its edges would pick for hours."""
    sampler = gl.NeighborSampler([2**22], labor=True, replace=True)
    loader = gl.DataLoader(gl.open(folder), [0, 0], sampler, batch_size=1, distributed=True)
    batches = iter(loader)
    time.sleep(0.3)
    batches.close()
    return list(batches)


def test_closing_ends_a_long_step(ranks_of, tmp_path):
    gl.partition(gl.Graph.from_edges([1] * 2**19, [0] * 2**19), tmp_path / "hub", 2)
    assert ranks_of(2)(leave_a_long_batch, tmp_path / "hub") == [[], []]


def failing_batch(folder):
    """Node 0 has an edge to every node, so its triplet, in batch 3, has no negative."""
    links = gl.Links(([5, 5, 5, 0, 5, 5], [9] * 6), negatives=1, triplets=True)
    loader = gl.DataLoader(
        gl.open(folder), links, gl.NeighborSampler([1]), batch_size=1, distributed=True
    )
    batches = iter(loader)
    return len(next(batches).input_id), error_of(next, batches), len(next(iter(loader)).input_id)


def test_one_ranks_failed_batch_fails_that_step_on_all(ranks_of, tmp_path):
    first, second = ranks_of(2)(failing_batch, partition_of("dense", 2, tmp_path))
    assert first[1].startswith("PeerError: rank 1 failed with ValueError: there is no negative")
    assert second[1].startswith("ValueError: there is no negative from node 0")
    assert first[::2] == second[::2] == (1, 1)


def bad_weight(folder):
    shard = gl.open(folder)
    shard.edata["w"][3] = -dist.get_rank()
    return error_of(gl.DataLoader, shard, [0], gl.NeighborSampler([1], weight="w"), **SHARDED)


def test_one_ranks_bad_table_fails_the_start_on_all(ranks_of, two_shards):
    for error in ranks_of(2)(bad_weight, two_shards):
        assert "the weight of edge 3 is -1" in error and "shard.e_id" in error


def wait_for_our_threads():
    while any(thread.name.startswith("graphloader") for thread in threading.enumerate()):
        time.sleep(0.05)


def resources(folder):
    counts = []
    gc.collect()
    for _ in range(2):
        for _ in range(8):
            next(iter(case_loader("uniform", folder, **SHARDED)))
        wait_for_our_threads()
        counts.append((count_of("task"), count_of("fd")))
    return counts


def test_loaders_leave_no_threads_or_sockets(ranks_of, two_shards):
    for before, after in ranks_of(2)(resources, two_shards):
        assert after[0] <= before[0] and after[1] <= before[1]


def threads_around_leaving_last(folder):
    """Rank 0 still holds its iterator when its thread hears that rank 1 has left."""
    gc.collect()
    before = count_of("task")
    gc.disable()
    try:
        batches = iter(case_loader("uniform", folder, **SHARDED))
        next(batches)
        if dist.get_rank() == 0:
            wait_for_our_threads()
        del batches
        wait_for_our_threads()
        return before, count_of("task")
    finally:
        gc.enable()


def test_the_last_rank_to_leave_frees_its_group_without_the_collector(ranks_of, two_shards):
    for before, after in ranks_of(2)(threads_around_leaving_last, two_shards):
        assert after <= before


def in_a_fork(folder):
    loader = case_loader("uniform", folder, **SHARDED)
    batches = iter(loader)
    if not (child := os.fork()):
        errors = error_of(next, batches), error_of(iter, loader)
        os._exit(0 if all("before the process forked" in error for error in errors) else 1)
    return os.waitpid(child, 0)[1], len(list(batches))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_an_error(ranks_of, two_shards):
    assert ranks_of(2)(in_a_fork, two_shards) == [(0, 11)] * 2


SCRIPT = """
import os, signal, sys, threading, time
import torch.distributed as dist
from distributed_cases import case_loader

rendezvous, folder, rank, ending = sys.argv[1:]
dist.init_process_group("gloo", f"file://{rendezvous}", rank=int(rank), world_size=2)
loader = case_loader("uniform", folder, distributed=True, batch_size=2)
batches = iter(loader)
next(batches)
dist.barrier()
if ending == "destroy":
    dist.destroy_process_group()
elif ending != "exit" and rank == "1":
    os.kill(os.getpid(), signal.SIGSTOP)
elif ending == "interrupt":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        list(loader)
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["exit", "destroy", "peer stopped", "interrupt"])
@pytest.mark.parametrize("partitioned", [False, True])
def test_the_interpreter_exits_in_mid_epoch(tmp_path, two_shards, partitioned, ending):
    make_graph("plain").save(tmp_path / "store")
    folder, here = two_shards if partitioned else tmp_path / "store", Path(__file__).parent
    paths = [str(here), str(here.parent), os.environ.get("PYTHONPATH", "")]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "GLOO_SOCKET_IFNAME": "lo"}
    command = [sys.executable, "-c", SCRIPT, tmp_path / "rendezvous", folder]
    processes = [
        subprocess.Popen([*command, rank, ending], env=env, stdout=subprocess.PIPE, text=True)
        for rank in "01"
    ]
    try:
        for process in processes if ending in ("exit", "destroy") else processes[:1]:
            output, _ = process.communicate(timeout=PATIENCE)
            assert process.returncode == 0
            assert ("interrupted" in output) == (ending == "interrupt")
    finally:
        for process in processes:
            process.kill()
            process.communicate()
