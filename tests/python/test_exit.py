"""No thread of ours is at work while the interpreter ends. Each test forces the worst order."""

import graphloader as gl
import pytest
from core_support import random_graph, run_python

pytestmark = pytest.mark.slow

SHARD = """
import sys, threading, time
import torch.distributed as dist
from graphloader._distributed import channel, epoch

epoch._LONGEST_EXIT_SECONDS = 0  # As if the thread were slower than any limit.
dropped, freeing = threading.Event(), threading.Event()


def on_exchange_thread():
    return threading.current_thread() is not threading.main_thread()


def free_slowly(self):
    # Like Gloo's destructor, it gives up the GIL inside C++.
    freeing.set()
    end = time.monotonic() + 0.5
    while time.monotonic() < end:
        torch.ones(1000).sum()
    print("freed on the exchange thread:", on_exchange_thread(), flush=True)


def run_and_outlive(self, run=epoch.Exchanger._run):
    run(self)
    dropped.wait()


channel.Channel.__del__, epoch.Exchanger._run = free_slowly, run_and_outlive
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
print(len(list(make_loader(gl.open(sys.argv[1]), distributed=True))))
dist.destroy_process_group()
dropped.set()
freeing.wait()
"""


def test_the_exchange_thread_is_the_last_to_hold_its_channel(tmp_path):
    gl.partition(random_graph(), tmp_path, 1)
    result = run_python(SHARD, tmp_path, env={"GLOO_SOCKET_IFNAME": "lo"}, timeout=120)
    assert result.stdout == "10\nfreed on the exchange thread: True\n"


WORKERS = """
import atexit, os, sys, threading, time

def threads():
    return set(os.listdir("/proc/self/task"))

@atexit.register
def after_every_other_hook():
    deadline = time.monotonic() + 10  # A joined thread leaves /proc a moment later.
    while ours & threads() and time.monotonic() < deadline:
        time.sleep(0.01)
    print(len(ours), "started, and left:", len(ours & threads()), *names_of_others())

def names_of_others():
    return [t.name for t in threading.enumerate() if t not in (late, threading.main_thread())]

from core_support import gl, make_loader
from graphloader._building.builder import LocalEpoch

gl.read_edges(sys.argv[1])
ours, inside, exiting = set(), threading.Event(), threading.Event()

def start_while_exiting(self, *arguments, start=LocalEpoch._start):
    if threading.current_thread() is not threading.main_thread():
        inside.set()
        exiting.wait()
        time.sleep(0.3)
    before = threads()
    start(self, *arguments)
    ours.update(threads() - before)

LocalEpoch._start = start_while_exiting
loader = make_loader(num_workers=2, batch_size=1)
live = iter(loader)
late = threading.Thread(target=iter, args=[loader], daemon=True)
late.start()
inside.wait()
atexit.register(exiting.set)
"""


def test_workers_end_even_if_a_daemon_thread_starts_them_during_exit(tmp_path):
    (tmp_path / "edges.csv").write_text("0,1\n1,2\n")
    (tmp_path / "script.py").write_text(WORKERS)
    result = run_python(tmp_path / "script.py", tmp_path / "edges.csv", timeout=120)
    assert result.stdout == "4 started, and left: 0\n"
