import json

import graphloader as gl
import pytest
import torch
from core_support import ROOT, make_loader, plain, random_edges, random_graph
from distributed_cases import CASES, case_loader, partition_of
from ranks import assert_dealt, error_of
from torch.utils.data import BatchSampler, RandomSampler


def state_after(loader, steps):
    batches = iter(loader)
    for _ in range(steps):
        next(batches)
    return json.loads(json.dumps(loader.state_dict()))


def epochs_of(loader, count=3):
    return [plain(loader) for _ in range(count)]


@pytest.mark.parametrize("steps", [0, 1, 9])
@pytest.mark.parametrize("workers", [(0, 2), (2, 0)])
def test_a_loader_goes_on_at_the_first_batch_not_delivered(steps, workers, device):
    _, second, third = epochs_of(make_loader())
    saved = make_loader(num_workers=workers[0])
    list(saved)
    resumed = make_loader(num_workers=workers[1], seed=None, device=device, node_features=["x"])
    resumed.load_state_dict(state_after(saved, steps))
    assert (resumed.epoch, len(resumed)) == (1, 10)
    assert epochs_of(resumed, 2) == [second[steps:], third]


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_loader_resumes(name):
    whole, resumed = plain(case_loader(name)), case_loader(name, seed=None)
    resumed.load_state_dict(state_after(case_loader(name), len(whole) // 2))
    assert plain(resumed) == whole[len(whole) // 2 :]


def test_the_seed_reaches_saint_norms():
    def make(seed):
        seeds, sampler = (
            gl.Saint("walk", steps=4, coverage=2),
            gl.NeighborSampler([], subgraph="induced"),
        )
        return gl.DataLoader(random_graph(), seeds, sampler, batch_size=20, seed=seed)

    resumed = make(2)
    resumed.load_state_dict(state_after(make(1), 1))
    assert plain(resumed) == plain(make(1))[1:]


def test_a_state_from_the_end_of_an_epoch_starts_the_next():
    state, (_, second, _) = state_after(make_loader(), 10), epochs_of(make_loader())
    resumed = make_loader()
    resumed.load_state_dict(state)
    assert resumed.epoch == 1
    assert resumed.state_dict() == state
    iter(resumed)
    assert plain(resumed) == second


@pytest.mark.parametrize("steps", [4, 10])
def test_a_loop_that_sets_each_epoch_repeats_nothing(steps):
    first, second, _ = epochs_of(make_loader())
    resumed, seen = make_loader(), []
    resumed.load_state_dict(state_after(make_loader(), steps))
    for epoch in 0, 1, 0:
        resumed.set_epoch(epoch)
        seen.append(plain(resumed))
    assert seen == [first[steps:], second, first]


def test_a_state_can_be_saved_again_and_survives_an_unused_iterator():
    once, twice = make_loader(), make_loader()
    once.load_state_dict(state_after(make_loader(), 3))
    iter(once)
    twice.load_state_dict(state_after(once, 2))
    assert plain(twice) == plain(make_loader())[5:]


def test_a_batch_sampler_must_give_the_same_order():
    order = [[4, 2], [9], [0, 1, 3]]
    state = state_after(make_loader(shuffle=False, batch_sampler=order), 1)
    same, other = (make_loader(shuffle=False, batch_sampler=o) for o in (order, order[::-1]))
    same.load_state_dict(state)
    other.load_state_dict(state)
    assert [batch.input_id.tolist() for batch in same] == order[1:]
    assert "batch_sampler gives another order" in error_of(iter, other)


def test_an_unused_iterator_does_not_use_up_the_batch_samplers_order():
    def make():
        shuffled = RandomSampler(range(100), generator=torch.Generator().manual_seed(0))
        return make_loader(shuffle=False, batch_sampler=BatchSampler(shuffled, 10, False))

    resumed = make()
    resumed.load_state_dict(state_after(make(), 3))
    iter(resumed)
    first, second = epochs_of(make(), 2)
    assert epochs_of(resumed, 2) == [first[3:], second]


def test_a_place_beyond_the_epoch_is_refused():
    loader = make_loader()
    loader.load_state_dict(loader.state_dict() | {"next_batch": 11})
    assert "is 11, but an epoch has 10 batches" in error_of(iter, loader)


def test_storage_and_id_width_do_not_make_another_graph(tmp_path):
    src, dst = random_edges(0)
    random_graph().save(tmp_path / "store")
    for graph in gl.open(tmp_path / "store"), gl.Graph.from_edges(src.int(), dst.int(), 300):
        resumed = make_loader(graph, torch.arange(100, dtype=torch.int32))
        resumed.load_state_dict(state_after(make_loader(), 9))
        assert len(list(resumed)) == 1


def one_edge_moved():
    src, dst = random_edges(0)
    src[1234] += 1
    return gl.Graph.from_edges(src, dst, 300)


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({"graph": one_edge_moved()}, "graph.checksum is"),
        ({"graph": random_graph(nodes=301)}, "graph.num_nodes is 300 in the state but 301 here"),
        ({"seeds": range(99, -1, -1)}, "seeds.ids is 100 entries"),
        ({"seeds": gl.Links(([0], [1]))}, "seeds is Nodes in the state but Links here"),
        ({"fanouts": [4]}, "sampler.fanouts is [4, 3] in the state but [4] here"),
        ({"batch_size": 5}, "batch_size is 10 in the state but 5 here"),
        ({"drop_last": True}, "drop_last is False in the state but True here"),
    ],
)
def test_another_loaders_state_is_refused_and_changes_nothing(options, want):
    loader = make_loader(**options)
    assert want in error_of(loader.load_state_dict, state_after(make_loader(seed=5), 2))
    assert plain(loader) == plain(make_loader(**options))


@pytest.mark.parametrize(
    ("change", "want"),
    [
        (lambda state: None, "give what DataLoader.state_dict() returned"),
        (lambda state: {"loader": state}, "give what DataLoader.state_dict() returned"),
        (lambda state: state | {"version": 2}, "version 2, and this release knows up to 1"),
        (lambda state: state | {"stream_version": 9}, "stream_version 9"),
        (lambda state: state | {"next_batch": -1}, "state['next_batch'] is -1"),
        (lambda state: state | {"finished": "false"}, "state['finished'] is a str"),
        (lambda state: {k: v for k, v in state.items() if k != "seed"}, "state lacks 'seed'"),
    ],
)
def test_a_damaged_or_newer_state_is_refused(change, want):
    assert want in error_of(make_loader().load_state_dict, change(make_loader().state_dict()))


def test_a_state_is_small_and_torch_loads_it_as_weights(tmp_path):
    state = case_loader("typed links").state_dict()
    torch.save(state, tmp_path / "state.pt")
    assert torch.load(tmp_path / "state.pt", weights_only=True) == state
    assert len(json.dumps(state)) < 2000


FIXTURE = ROOT / "tests/fixtures/state-v1.json"


def fixture_loader(name, seed):
    """These use no random graph, as torch's generator is not ours to pin."""
    graph = gl.open(
        ROOT / "tests/fixtures/store-v1/typed"
        if name == "typed"
        else ROOT / "tests/fixtures/store-v1/plain"
    )
    if name == "typed":
        seeds = {key: range(count) for key, count in graph.num_nodes.items()}
    elif name == "links":
        seeds = gl.Links(graph.edges(), negatives=1, exclude="self")
    else:
        seeds = range(graph.num_nodes)
    sampler = gl.NeighborSampler([1, 2], blocks=name == "typed")
    return gl.DataLoader(graph, seeds, sampler, batch_size=1, shuffle=True, seed=seed)


@pytest.mark.filterwarnings("ignore:no edge type enters")
@pytest.mark.parametrize("name", ["nodes", "links", "typed"])
def test_a_state_of_version_1_loads(name):
    saved, loader = json.loads(FIXTURE.read_text())[name], fixture_loader(name, None)
    loader.load_state_dict(saved["state"])
    assert [plain(batch.n_id) for batch in loader] == saved["rest"] != []


def resumed_on_ranks(folder, state, steps):
    loader = case_loader("links", folder, distributed=True, batch_size=3, seed=None)
    loader.load_state_dict(state)
    batches = iter(loader)
    seen = plain(batches) if steps is None else [plain(next(batches)) for _ in range(steps)]
    return seen, loader.state_dict()


@pytest.mark.parametrize("partitioned", [False, True])
def test_the_world_size_may_change(ranks_of, tmp_path, partitioned):
    def run(size, state, steps):
        folder = partition_of("plain", size, tmp_path) if partitioned else None
        seen, states = zip(*ranks_of(size)(resumed_on_ranks, folder, state, steps), strict=True)
        assert all(other == states[0] for other in states)
        return seen, states[0]

    whole, second = epochs_of(case_loader("links", batch_size=3), 2)
    on_two, state = run(2, state_after(case_loader("links", batch_size=3), 1), 2)
    assert_dealt(on_two, whole[:5], 1)
    on_three, state = run(3, state, None)
    assert_dealt(on_three, whole, 5)
    alone = case_loader("links", batch_size=3)
    alone.load_state_dict(state)
    assert plain(alone) == second
