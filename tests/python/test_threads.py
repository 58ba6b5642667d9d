"""The GIL, signals, exit and fork."""

import os
import signal
import subprocess
import sys
import threading
import time
import warnings

import graphloader as gl
import pytest
import torch
from core_support import count_of, make_loader, plain, run_python


def slow_loader(seeds, **options):
    """Each seed costs a pass over 300,000 edges for each pick, and almost no memory."""
    star = gl.Graph.from_edges(range(300_000), [0] * 300_000)
    sampler = gl.NeighborSampler([20], labor=True, replace=True)
    return gl.DataLoader(star, [0] * seeds, sampler, batch_size=seeds, **options)


def test_import_starts_no_thread_and_no_cuda():
    code = (
        "import os, numpy, torch; before = os.listdir('/proc/self/task'); import graphloader; "
        "print(os.listdir('/proc/self/task') == before, torch.cuda.is_initialized())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"


def test_an_early_break_leaks_no_thread():
    loader = make_loader(num_workers=3, batch_size=1)
    before = count_of("task")
    for _ in loader:
        assert count_of("task") == before + 3
        break
    assert count_of("task") == before


@pytest.mark.parametrize("workers", [0, 1])
def test_other_threads_run_while_a_batch_is_awaited(workers):
    batches = iter(slow_loader(15, num_workers=workers))
    native = batches._run._epoch
    go, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now the GIL changes hands only where it is released.
    try:
        go.set()
        native.next(0)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.parametrize("workers", [0, 1])
def test_ctrl_c_ends_a_wait_that_would_take_an_hour(workers):
    loader = slow_loader(300_000, num_workers=workers)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            next(iter(loader))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert loader.sample([1]).n_id.tolist() == [1]


@pytest.mark.slow
def test_a_slow_transform_is_never_timed_out():
    pauses = [35]

    def transform(batch):
        time.sleep(pauses.pop() if pauses else 0)
        return batch

    assert plain(make_loader(num_workers=1, transform=transform)) == plain(make_loader())


@pytest.mark.parametrize("workers", [0, 2])
def test_threads_may_share_a_loader_and_an_iterator(workers):
    loader = make_loader(num_workers=workers, batch_size=1)
    expected = plain([loader[0, i] for i in range(100)])
    batches, seen, fetched = iter(loader), [], []

    def consume():
        for batch in batches:
            seen.append(plain(batch))
            fetched.append(plain(loader[0, 5]) == expected[5])

    threads = [threading.Thread(target=consume) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen, key=repr) == sorted(expected, key=repr)
    assert fetched == [True] * 100


@pytest.mark.slow
@pytest.mark.parametrize("attempt", range(2))
def test_the_interpreter_exits_with_live_iterators_and_daemon_threads(attempt):
    result = run_python("""
        import threading, time
        started = threading.Semaphore(0)

        def consume(workers):
            loader = make_loader(num_workers=workers)
            started.release()
            while True:
                for batch in loader:
                    pass

        def build():
            edges = random_edges(0, 1000, 100_000).numpy()
            started.release()
            while True:
                gl.Graph.from_edges(*edges, 1000)

        jobs = [(consume, (0,)), (consume, (2,)), (build, ())]
        for target, args in jobs:
            threading.Thread(target=target, args=args, daemon=True).start()
            started.acquire()
        live = iter(make_loader(num_workers=2))
        next(live)
        time.sleep(0.2)
        print("done")
        """)
    assert result.stdout == "done\n"


def test_forking_while_our_threads_run_is_safe():
    loader = make_loader(num_workers=2, batch_size=1)
    expected = plain(loader[7, 0])
    inherited, stop = iter(loader), threading.Event()

    def churn():
        while not stop.is_set():
            next(iter(loader))

    def child():
        nonlocal inherited
        torch.set_num_threads(1)
        with pytest.raises(RuntimeError, match="before the process forked"):
            next(inherited)
        del inherited
        loader.set_epoch(7)
        return plain(next(iter(loader))) == expected

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        for _ in range(8):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)
                pid = os.fork()
            if pid == 0:
                status = 1
                try:
                    signal.signal(signal.SIGALRM, signal.SIG_DFL)
                    signal.alarm(60)
                    status = 0 if child() else 2
                finally:
                    os._exit(status)
            assert os.waitpid(pid, 0)[1] == 0
    finally:
        stop.set()
        thread.join()
    assert len(list(inherited)) == 100
