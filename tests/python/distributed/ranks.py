"""Processes that form a Gloo group on loopback, and run the tests' functions."""

import multiprocessing
import os
import pickle
import traceback

import torch
import torch.distributed as dist

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["graphloader"])
PATIENCE = 120


def _serve(pipe, rendezvous, rank, size):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=size)
    while True:
        function, arguments = pickle.loads(pipe.recv_bytes())
        try:
            outcome = True, function(*arguments)
        except BaseException:
            outcome = False, traceback.format_exc()
        pipe.send_bytes(pickle.dumps(outcome))


class Ranks:
    def __init__(self, size, folder):
        self.size, self._pipes, self.processes = size, [], []
        for rank in range(size):
            ours, theirs = _CONTEXT.Pipe()
            arguments = theirs, folder / "rendezvous", rank, size
            self.processes.append(_CONTEXT.Process(target=_serve, args=arguments, daemon=True))
            self.processes[-1].start()
            self._pipes.append(ours)

    def start(self, function, *arguments):
        for pipe in self._pipes:
            pipe.send_bytes(pickle.dumps((function, arguments)))

    def result(self, rank):
        assert self._pipes[rank].poll(PATIENCE), f"rank {rank} hangs"
        succeeded, value = pickle.loads(self._pipes[rank].recv_bytes())
        return value if succeeded else Failure(value)

    def __call__(self, function, *arguments):
        """What `function` returns on each rank."""
        self.start(function, *arguments)
        results = [self.result(rank) for rank in range(self.size)]
        for failure in results:
            assert not isinstance(failure, Failure), failure
        return results

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.join()


class Failure(str):
    """The traceback of a function that raised."""


def error_of(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "no error"


def in_turn(by_rank):
    """The ranks' batches in the order in which they were dealt."""
    return [batch for step in zip(*by_rank, strict=True) for batch in step]


def assert_dealt(by_rank, whole, first=0):
    """The ranks have `whole[first:]` in turn, and then just enough marked repeats."""
    dealt, real = in_turn(by_rank), len(whole) - first
    assert dealt[:real] == whole[first:]
    assert len(dealt) - real == -real % len(by_rank)
    for index, batch in enumerate(dealt[real:]):
        assert batch == whole[index % len(whole)] | {"is_padding": True}
