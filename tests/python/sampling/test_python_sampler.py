"""A loader around a sampler in Python."""

import gc
import pickle
import threading
import warnings
from itertools import count

import graphloader as gl
import numpy as np
import pytest
import torch
from core_support import plain, random_edges, random_graph, run_python
from interrupting import next_with_handler_at
from python_samplers import Calling, Hops, TypedHop

pytestmark = pytest.mark.filterwarnings("ignore:.*runs in Python")


def rich_graph():
    graph = random_graph(edges=700)
    graph.ndata["half"] = torch.arange(300).half()
    graph.ndata["tags"] = gl.Ragged(torch.arange(450), torch.arange(301) * 3 // 2)
    graph.edata["w"] = torch.arange(700.0)
    return graph


def loader_of(sampler, graph=None, seeds=range(40), **options):
    options = {"batch_size": 9, "seed": 1, "shuffle": True} | options
    return gl.DataLoader(graph or rich_graph(), seeds, sampler, **options)


def shown(value):
    """The public fields of batches and of their layers."""
    if isinstance(value, gl.Batch | gl.Block):
        derived = ["layers"] if isinstance(value, gl.Batch) else ["indptr", "indices"]
        names = [name for name, item in vars(value).items() if name[0] != "_" and item is not None]
        return {name: shown(getattr(value, name)) for name in [*names, "edge_index", *derived]}
    if isinstance(value, gl.Ragged):
        return plain([value.values, value.offsets])
    if isinstance(value, torch.Tensor):
        return value.dtype, value.device, value.tolist()
    if isinstance(value, dict):
        return {key: shown(item) for key, item in value.items()}
    return list(map(shown, value)) if isinstance(value, list | gl.DataLoader) else plain(value)


SEEDS = {
    "repeated": lambda: [3, 3, *range(20)],
    "labelled mask": lambda: gl.Nodes(torch.arange(300) % 9 == 0, label=torch.arange(300)),
    "links": lambda: gl.Links(random_edges(1, edges=20), negatives=2),
    "clusters": lambda: gl.Clusters(torch.arange(300) % 30),
    "none": lambda: [],
}


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize("workers", [0, 2])
def test_whole_neighbourhoods_are_the_native_samplers(seeds, blocks, workers, device):
    options = {"seeds": SEEDS[seeds](), "device": device, "num_workers": workers}
    ours = loader_of(Hops([-1, -1], blocks), **options)
    assert shown(ours) == shown(loader_of(gl.NeighborSampler([-1, -1], blocks=blocks), **options))


@pytest.mark.parametrize(
    "options",
    [
        {"widen": ["half"], "edge_ids": False},
        {"node_features": [], "edge_features": [], "drop_last": True},
        {"batch_sampler": [[4, 2], [], [7]], "shuffle": False, "num_workers": 1, "prefetch": 1},
    ],
)
def test_the_loaders_options_apply(options):
    native = loader_of(gl.NeighborSampler([-1], blocks=True), **options)
    ours = loader_of(Hops([-1], blocks=True), **options)
    assert shown(ours) == shown(native)


def test_a_typed_graph_and_its_store_give_the_native_batches(tmp_path):
    rates, knows, rated = ("u", "rates", "f"), ("u", "knows", "u"), ("f", "rated", "u")
    edges = {kind: random_edges(n, 30, 90) for n, kind in enumerate((rates, knows, rated))}
    graph = gl.Graph.from_edges(edges, num_nodes={"f": 30, "u": 31, "alone": 2})
    graph.ndata["u"]["x"], graph.ndata["f"]["x"] = torch.arange(31), -torch.arange(30)
    graph.edata[knows]["x"], graph.edata[rates]["w"] = torch.arange(90), torch.arange(90.0)
    graph.save(tmp_path / "store")
    seeds = {"u": range(20)}
    native = loader_of(gl.NeighborSampler([-1], blocks=True), graph, seeds)
    assert shown(loader_of(TypedHop(), gl.open(tmp_path / "store"), seeds)) == shown(native)


def test_a_batch_is_the_same_however_it_is_reached():
    loader = loader_of(Hops([1, 1]))
    first, second = shown(loader), shown(loader)
    assert first != second
    assert shown(loader[0, 3]) == first[3] and shown(loader[-1]) == second[-1]
    assert shown(loader.sample(loader[2].n_id[:9], index=2).e_id) == second[2]["e_id"]
    ahead = loader_of(Hops([1, 1]), num_workers=3)
    assert shown(ahead) == first
    assert shown(pickle.loads(pickle.dumps(ahead))) == second
    ahead.set_epoch(0)
    assert shown(ahead) == first
    stats = ahead.stats()
    assert stats["batches"] == 10 and stats["stage_seconds"]["sample"] > 0
    assert stats["placement"]["edata"] == {"w": "host"}


def test_keys_are_fixed_for_good_and_differ_by_seed_epoch_and_batch():
    sampler = Calling(lambda seeds, key: gl.Batch(n_id=seeds.n_id, edge_index=[[], []], key=key))
    loaders = [loader_of(sampler, seed=seed) for seed in (0, 1)]
    keys = [batch.key for loader in loaders for _ in range(2) for batch in loader]
    assert len(set(keys)) == 20 and keys[0] == 2921033016789447002


def test_a_state_resumes_and_knows_the_samplers_settings():
    whole, stopped = shown(loader_of(Hops([1, 2]))), loader_of(Hops([1, 2]), num_workers=2)
    batches = iter(stopped)
    next(batches), next(batches)
    resumed = loader_of(Hops((1, 2)), seed=99)
    resumed.load_state_dict(stopped.state_dict())
    assert shown(resumed) == whole[2:]
    with pytest.raises(ValueError, match=r"sampler.fanouts is \[1, 2\] in the state"):
        loader_of(Hops([1, 3])).load_state_dict(stopped.state_dict())


def test_arrays_among_the_settings_count_by_value_and_other_objects_by_class():
    def state(scores):
        sampler = Hops([1])
        vars(sampler).update(scores=scores, rate=np.float32(0.5), tool=object(), _cache=scores)
        return loader_of(sampler).state_dict()

    assert state(np.arange(4)) == state(torch.arange(4)) != state(torch.arange(1, 5))


@pytest.mark.parametrize(
    ("one", "other"), [({"a", 1}, {"a", 2}), (range(3), range(4)), (float("nan"), 0.5)]
)
def test_sets_ranges_and_nans_among_the_settings_count_by_value(one, other):
    def loader(setting):
        sampler = Hops([1])
        sampler.setting = setting
        return loader_of(sampler)

    state = loader(one).state_dict()
    loader(one).load_state_dict(state)
    with pytest.raises(ValueError, match=r"sampler\.setting is"):
        loader(other).load_state_dict(state)


def test_rows_that_were_gathered_ahead_follow_a_scatter():
    graph = rich_graph()
    for step, batch in enumerate(loader_of(Hops([2]), graph, num_workers=2)):
        assert not step or (batch.ndata["x"] == step).all()
        gl.scatter_rows(graph.ndata["x"], torch.arange(300), torch.full((300, 4), step + 1.0))


def test_weights_are_read_anew_at_each_epoch():
    graph, weights = rich_graph(), torch.ones(700)
    graph.edata["w"] = gl.borrow(weights)
    loader = loader_of(Hops([-1], weight="w"), graph, num_workers=1)
    assert any((batch.e_id % 2).any() for batch in loader)
    weights[1::2] = 0
    assert not any((batch.e_id % 2).any() for batch in loader)


def test_the_samplers_own_fields_stay_and_hide_the_graphs():
    def sample(seeds, key):
        own = {"x": -seeds.n_id, "depth": 0 * seeds.n_id}
        return gl.Batch(n_id=seeds.n_id, edge_index=[[], []], ndata=own, label=seeds.label + 1)

    batch = loader_of(Calling(sample), seeds=gl.Nodes([4, 2], label=[0, 1]), shuffle=False)[0]
    assert plain(batch.ndata["x"]) == [-4, -2] and plain(batch.ndata["half"]) == [4, 2]
    assert plain(batch.ndata["depth"]) == [0, 0] and plain(batch.label) == [1, 2]
    assert batch.batch_size == 2 and batch.layers is None


def test_seeds_that_were_grown_and_returned_keep_no_counts_of_hops():
    def sample(seeds, key):
        seeds.n_id, seeds.edge_index, seeds.e_id = [*plain(seeds.n_id), 7], [[1], [0]], [0]
        return seeds

    batch = loader_of(Calling(sample), seeds=[4])[0]
    assert plain(batch.n_id) == [4, 7]
    assert batch.num_sampled_nodes is batch.num_sampled_edges is batch.layers is None


def test_a_batch_and_a_block_can_be_made_by_hand():
    index = torch.tensor([[2, 1, 2], [0, 1, 1]])
    block = gl.Block(edge_index=index, num_src=3, num_dst=2)
    batch = gl.Batch(n_id=torch.tensor([7, 8, 9]), blocks=[block], ndata={"x": torch.ones(3)})
    twin = pickle.loads(pickle.dumps(batch)).to("cpu")
    assert twin.layers[0].adj.to_dense().tolist() == [[0, 0, 1], [0, 1, 1]]
    assert "n_id=[3]" in repr(twin) and twin.edata == {} and twin.e_id is None
    with pytest.raises(ValueError, match="sorted by destination"):
        _ = gl.Block(edge_index=index.fliplr(), num_src=3, num_dst=2).indptr


def block(**fields):
    return gl.Block(**{"edge_index": [[], []], "num_src": 3, "num_dst": 2} | fields)


@pytest.mark.parametrize(
    "fields, kind, message",
    [
        ({"n_id": [1, 0, 5]}, ValueError, "n_id does not start with seeds.n_id"),
        ({"n_id": [0, 1, 300]}, IndexError, "n_id holds 300"),
        ({"edge_index": None}, ValueError, "edge_index is missing"),
        ({"edge_index": [[3], [0]]}, IndexError, r"edge_index\[0\] holds 3"),
        ({"edge_index": [[0.5], [0]]}, ValueError, "edge_index is .* two rows of integers"),
        ({"e_id": [0, 1]}, ValueError, "e_id has 2 entries"),
        ({"e_id": [-1]}, IndexError, "e_id holds -1"),
        ({"ndata": {"z": [1]}}, ValueError, r"ndata\['z'\] has 1 rows; give 3"),
        ({"blocks": [block(num_src=2), block()]}, ValueError, r"blocks\[0\] .* outermost"),
        ({"blocks": [block(num_dst=1)]}, ValueError, "the blocks end at 1 nodes"),
        ({"blocks": [block(num_dst=None)]}, TypeError, r"blocks\[0\].num_dst is None"),
        ({"blocks": [block(edge_index=[[0], [2]])]}, IndexError, r"blocks.*\[1\] holds 2"),
    ],
)
def test_a_wrong_result_is_named(fields, kind, message):
    fields = {"n_id": [0, 1, 5], "edge_index": [[2], [0]], "e_id": [0]} | fields
    with pytest.raises(kind, match="Calling.sample: " + message):
        loader_of(Calling(lambda seeds, key: gl.Batch(**fields))).sample([0, 1])


def test_edge_tables_need_edge_ids():
    sampler = Calling(lambda seeds, key: gl.Batch(n_id=seeds.n_id, edge_index=[[0], [0]]))
    assert loader_of(sampler, edge_features=[])[0].e_id is None
    with pytest.raises(ValueError, match=r"no e_id.*edge_features=\[\]"):
        loader_of(sampler)[0]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("raised, seen", [(KeyError, KeyError), (StopIteration, RuntimeError)])
def test_an_error_arrives_at_its_batch_and_the_epoch_goes_on(workers, raised, seen):
    def sample(seeds, key):
        if seeds.n_id[0] == 1:
            raise raised
        return seeds

    options = {"seeds": range(3), "batch_size": 1, "shuffle": False, "num_workers": workers}
    batches = iter(loader_of(Calling(sample), **options))
    assert next(batches).n_id.tolist() == [0]
    with pytest.raises(seen):
        next(batches)
    assert [batch.n_id.tolist() for batch in batches] == [[2]]


@pytest.mark.parametrize(
    "options, name",
    [
        ({"aggregate": {"x": "mean"}}, "aggregate"),
        ({"pad": True}, "pad"),
        ({"distinct": True}, "distinct"),
        ({"placement": gl.Placement(cache_bytes=9)}, "cache_bytes"),
        ({"seeds": gl.Links([[0], [1]], exclude="self")}, "exclude"),
        ({"seeds": gl.Nodes([0], time=[1])}, "time"),
        ({"seeds": gl.Saint("node", steps=1, coverage=1)}, "coverage"),
    ],
)
def test_what_it_would_not_heed_is_refused(options, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        loader_of(Hops([1]), **options)


@pytest.mark.parametrize("base, argument", [(gl.NeighborSampler, [2]), (gl.WalkSampler, 2)])
def test_a_sample_that_will_never_be_called_gives_a_warning(base, argument):
    class Mine(base):
        def sample(self, graph, seeds, key):
            return seeds

    with pytest.warns(UserWarning, match=r"Mine.*never be called.*gl.PythonSampler"):
        loader_of(Mine(argument))


def test_it_says_once_that_the_sampler_runs_in_python():
    class Announced(Hops):
        pass

    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        for _ in range(2):
            list(loader_of(Announced([1])))
    assert [str(w.message).partition(",")[0] for w in said] == ["Announced.sample runs in Python"]


def test_workers_sample_side_by_side_and_end_with_their_iterator():
    both, threads = threading.Barrier(2), set()

    def sample(seeds, key):
        threads.add(threading.current_thread())
        if seeds.n_id[0] < 2:
            both.wait(60)
        return seeds

    gc.disable()
    try:
        next(iter(loader_of(Calling(sample), batch_size=1, shuffle=False, num_workers=2)))
        for thread in list(threads):
            thread.join(60)
    finally:
        gc.enable()
    assert [thread.is_alive() for thread in threads] == [False, False]


@pytest.mark.filterwarnings("ignore:Exception ignored")
@pytest.mark.parametrize("workers", [0, 1])
def test_ctrl_c_in_next_loses_and_repeats_no_batch(workers):
    def ctrl_c():
        raise KeyboardInterrupt

    options = {"graph": random_graph(), "seeds": range(4), "batch_size": 1}
    expected = shown(loader_of(Hops([2]), **options))
    loader = loader_of(Hops([2]), num_workers=workers, **options)
    for moment in count(step=29):
        loader.set_epoch(0)
        batches = iter(loader)
        came, reached = next_with_handler_at(moment, batches, ctrl_c)
        assert shown([*came, *batches]) == expected
        if not reached:
            break


@pytest.mark.slow
def test_a_program_ends_while_its_workers_are_inside_torch():
    code = """
    from python_samplers import Calling

    def sample(seeds, key):
        end = time.monotonic() + 0.3
        while time.monotonic() < end:
            torch.ones(1000).sum()
        return seeds

    loader = gl.DataLoader(random_graph(), range(99), Calling(sample), batch_size=1, num_workers=2)
    batches = iter(loader)
    print(next(batches).n_id.item())
    """
    assert run_python(code, timeout=120).stdout == "0\n"
