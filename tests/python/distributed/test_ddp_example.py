"""examples/train_ddp.py under torchrun."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import graphloader as gl
import pytest
import torch
from core_support import ROOT, random_graph, real_data, run_python

pytestmark = pytest.mark.slow
TRACE = re.compile(r"^epoch (\d+) seed (\d+)$", re.MULTILINE)
OFFLINE = ROOT / "scripts" / "offline"


@contextmanager
def torchrun(size, *arguments):
    """Its store listens on every interface, so it runs without a network where that can be had."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={size}"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    command += [ROOT / "examples" / "train_ddp.py", *map(str, arguments)]
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    with subprocess.Popen([OFFLINE, *command], env=env, stdout=subprocess.PIPE, text=True) as job:
        try:
            yield job
        finally:
            job.terminate()


def finished(size, *arguments):
    with torchrun(size, *arguments) as job:
        output = job.communicate()[0]
    assert job.returncode == 0
    return output


def killed_after(lines, size, *arguments):
    with torchrun(size, *arguments) as job:
        seen = []
        while len(seen) < lines:
            line = job.stdout.readline()
            assert line, "the job ended too soon"
            seen += TRACE.findall(line)
        workers = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        os.kill(int(workers[-1]), signal.SIGKILL)
        seen += TRACE.findall(job.communicate()[0])
    assert job.returncode != 0
    return seen


def accuracy_in(output):
    return float(re.search(r"test accuracy: (\S+)", output)[1])


def test_two_ranks_that_are_killed_and_resumed_reach_one_processs_accuracy(tmp_path):
    data, checkpoint = real_data("facebook"), tmp_path / "run.pt"
    arguments = "--data", data, "--checkpoint", checkpoint, "--save-every", 3, "--trace"
    before = killed_after(75, 2, *arguments)
    state = torch.load(checkpoint, weights_only=True)["loader"]
    output = finished(2, *arguments)
    after = TRACE.findall(output)

    # 13,482 training nodes make 53 batches an epoch, and a batch's first seed names it.
    assert state["next_batch"] and not state["finished"]
    done = 53 * state["epoch"] + state["next_batch"]
    assert len(set(after)) == len(after) == 530 - done
    assert len(set(before) - set(after)) == done
    alone = run_python(ROOT / "examples" / "train_sage.py", "--data", data).stdout
    assert accuracy_in(output) > accuracy_in(alone) - 0.015


def test_shards_train_exactly_as_the_whole_graph_does(tmp_path):
    graph = random_graph()
    graph.ndata["y"] = [node % 2 for node in range(300)]
    graph.ndata["x"] = graph.ndata["y"][:, None] + torch.randn(300, 2, generator=torch.Generator())
    graph.save(tmp_path / "store")
    gl.partition(graph, tmp_path / "shards", 2)
    whole, sharded = (
        finished(2, "--data", tmp_path / name, "--batch-size", 16, "--epochs", 3)
        for name in ("store", "shards")
    )
    assert sharded == whole
    assert accuracy_in(whole) > 0.6
