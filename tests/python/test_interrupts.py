"""A signal handler may raise, save the state, close or advance at any moment of `next`."""

import signal
import sys
import threading
import time
from functools import partial
from itertools import count

import graphloader as gl
import graphloader.dgl as dgl
import pytest
import torch
from core_support import make_loader, plain, random_graph
from interrupting import (
    Preempted,
    handling,
    next_with_handler_at,
    preempt,
    under_random_interrupts,
    uses_alarms,
)

# Python reports, and drops, an exception that lands in a finalizer.
pytestmark = [uses_alarms, pytest.mark.filterwarnings("ignore:Exception ignored")]


def doubled(batch):
    """A batch that came to it twice would show."""
    batch.ndata["x"].mul_(2)
    return batch


def ctrl_c():
    raise KeyboardInterrupt


@pytest.mark.parametrize("workers", [0, 1, 2])
def test_a_thousand_interrupts_lose_and_repeat_no_batch(workers):
    options = {"seeds": range(300), "batch_size": 3, "fanouts": [2], "transform": doubled}
    loader, calm, total = make_loader(num_workers=workers, **options), make_loader(**options), 0
    for epoch in count():
        handler = signal.default_int_handler if epoch % 2 else preempt
        seen, interrupts = under_random_interrupts(iter(loader), epoch, 3e-4, handler)
        assert plain(seen) == plain(calm)
        if (total := total + interrupts) >= 1000:
            break


@pytest.mark.parametrize("workers", [0, 2])
def test_after_ctrl_c_at_any_moment_the_iterator_and_the_state_go_on_at_that_batch(workers):
    options = {"seeds": range(6), "batch_size": 2, "transform": doubled}
    expected, loader = plain(make_loader(**options)), make_loader(num_workers=workers, **options)
    for moment in count():
        loader.set_epoch(0)
        batches = iter(loader)
        first = next(batches)
        came, reached = next_with_handler_at(moment, batches, ctrl_c)
        assert loader.state_dict()["next_batch"] == 1 + len(came)
        assert plain([first, *came, *batches]) == expected
        if not reached:
            break
    assert moment > 50


@pytest.mark.parametrize("action", ["save", "close", "next"])
def test_a_handler_may_use_the_loader_at_any_moment(action):
    loader = make_loader(seeds=range(6), batch_size=2, transform=doubled)
    expected, refusals = plain(loader), []

    def handler():
        if action == "save":
            assert loader.state_dict()["next_batch"] == 0
        elif action == "close":
            batches.close()
        else:
            try:
                taken.append(next(batches))
            except RuntimeError as error:
                refusals.append(str(error))

    for moment in count():
        loader.set_epoch(0)
        batches, taken = iter(loader), []
        came, reached = next_with_handler_at(moment, batches, handler)
        if not reached:
            break
        assert plain([*taken, *came, *batches]) == ([] if action == "close" else expected)
        assert loader.state_dict()["next_batch"] == (0 if action == "close" else 3)
    assert moment > 50
    assert bool(refusals) == (action == "next") and all("inside next()" in r for r in refusals)


def slow_loader(workers):
    """Its one batch takes minutes."""
    star = gl.Graph.from_edges(range(10_000), [0] * 10_000)
    sampler = gl.NeighborSampler([20], labor=True, replace=True)
    return gl.DataLoader(star, [0] * 300_000, sampler, batch_size=300_000, num_workers=workers)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_handler_that_closes_or_advances_during_a_long_batch_does_not_hang(workers):
    loader = slow_loader(workers)

    def close_and_exit(batches):
        batches.close()
        time.sleep(0.05)  # The core hears of the closing first.
        sys.exit()

    endings = {lambda it: it.close(): StopIteration, next: RuntimeError, close_and_exit: SystemExit}
    for action, ending in endings.items():
        batches = iter(loader)

        def handler(number, frame, action=action, batches=batches):
            if frame.f_code.co_name == "batch":  # The core is at work.
                action(batches)
            else:
                signal.setitimer(signal.ITIMER_REAL, 0.02)

        with handling(signal.SIGALRM, handler), pytest.raises(ending):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            next(batches)
        assert loader.state_dict()["next_batch"] == 0
    assert not [thread for thread in threading.enumerate() if thread.name == "graphloader close"]


class Job:
    def on_signal(self, *arguments):
        raise Preempted

    def __call__(self, number, frame):
        del number, frame
        raise Preempted


def once(number, frame):
    signal.signal(number, signal.SIG_IGN)
    raise Preempted


def with_context(context, number, frame):
    del number, frame
    raise Preempted


@pytest.mark.parametrize(
    "handler", [preempt, Job().on_signal, Job(), once, partial(with_context, 1)]
)
def test_a_handlers_exception_is_told_from_the_transforms_own(handler):
    events = ["signal", "fail"]

    def transform(batch):
        event = events.pop(0) if events else None
        if event == "signal":
            signal.raise_signal(signal.SIGUSR1)
        if event == "fail":
            raise Preempted
        return batch

    loader, resumed = make_loader(transform=transform), make_loader()
    expected, batches = plain(make_loader()), iter(loader)
    with handling(signal.SIGUSR1, handler):
        for delivered in (0, 1):
            with pytest.raises(Preempted):
                next(batches)
            resumed.load_state_dict(loader.state_dict())
            assert plain(resumed) == expected[delivered:]
    assert plain(batches) == expected[1:]


def test_an_interrupt_that_a_transform_wraps_loses_nothing_and_an_old_one_excuses_nothing():
    events = [ctrl_c, lambda: 1 / 0]

    def transform(batch):
        try:
            events and events.pop(0)()
        except BaseException:
            raise ValueError("the transform failed") from None
        return batch

    batches = iter(make_loader(transform=transform))
    try:
        next(batches)
    except ValueError:
        with pytest.raises(ValueError):
            next(batches)
    assert plain(batches) == plain(make_loader())[1:]


@pytest.mark.parametrize("workers", [0, 1])
def test_a_batchs_own_error_comes_once_wherever_an_interrupt_lands(workers):
    """Node 0 has an edge to every node, so its link has no negative."""
    graph = gl.Graph.from_edges([0, 0, 0], [0, 1, 2])
    links = gl.Links(([0, 1, 2], [1, 2, 1]), negatives=1, triplets=True)
    loader = gl.DataLoader(graph, links, gl.NeighborSampler([1]), batch_size=1, num_workers=workers)
    for moment in count(0, 5):
        batches = iter(loader)
        try:
            next_with_handler_at(moment, batches, ctrl_c)
        except ValueError:
            break
        with pytest.raises(ValueError, match="no negative"):
            next(batches)
        assert [batch.input_id.tolist() for batch in batches] == [[1], [2]]
    assert moment > 10 and len(list(batches)) == 2


def test_an_interrupt_leaves_the_epoch_its_weights():
    graph = random_graph()
    graph.edata["w"] = torch.rand(graph.num_edges)
    sampler, interrupts = gl.NeighborSampler([2], weight="w"), [KeyboardInterrupt]

    def transform(batch):
        if interrupts:
            raise interrupts.pop()
        return batch

    loader = partial(gl.DataLoader, graph, range(9), sampler, batch_size=3, seed=0)
    expected, batches = plain(loader()), iter(loader(transform=transform))
    graph.edata["w"] = torch.zeros(graph.num_edges)
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    assert plain(batches) == expected


@pytest.mark.parametrize("by_hand", [False, True])
def test_the_dgl_loader_loses_no_batch(by_hand):
    sampler = dgl.as_edge_prediction_sampler(
        dgl.NeighborSampler([2]), exclude=(lambda ids: ids) if by_hand else "self"
    )
    loader = dgl.DataLoader(random_graph(), range(60), sampler, batch_size=3, num_workers=1)

    def epoch():
        torch.manual_seed(0)
        return iter(loader)

    def ids(batches):
        return plain([(nodes, pairs.edata[dgl.EID]) for nodes, pairs, _ in batches])

    expected, total = ids(epoch()), 0
    while total < 100:
        seen, interrupts = under_random_interrupts(epoch(), total, 3e-3)
        assert ids(seen) == expected
        total += interrupts
