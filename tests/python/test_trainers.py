"""Checkpoints of the real Lightning and the real torchdata, and the drop-ins' states."""

import json
import pickle

import graphloader as gl
import pytest
import torch
from core_support import ROOT, make_loader, plain, random_graph
from graphloader import dgl
from trainers import QUIET, Recorder, assert_resumes, lightning

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def native(**options):
    return make_loader(**{"batch_size": 25, "seed": None} | options)


def drop_in(count=100, **options):
    sampler = dgl.NeighborSampler([2])
    return dgl.DataLoader(
        random_graph(), range(count), sampler, batch_size=25, shuffle=True, **options
    )


def nodes(batch):
    return (batch.n_id if isinstance(batch, gl.Batch) else batch[0]).tolist()


def run(batches):
    return list(map(nodes, batches))


def state_after(loader, steps):
    batches = iter(loader)
    for _ in range(steps):
        next(batches)
    return json.loads(json.dumps(loader.state_dict())), batches


@pytest.mark.parametrize("make", [native, drop_in])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"validate": True},
        {"every": 2},
        {"limit_train_batches": 3},
    ],
    ids=str,
)
def test_lightning_goes_on_from_every_checkpoint(tmp_path, make, options):
    assert_resumes(tmp_path, lambda: make(num_workers=1), nodes, **options)


def test_lightning_goes_on_with_a_subclass_that_wraps_the_iterator(tmp_path):
    class Mapped(dgl.DataLoader):
        def __iter__(self):
            return map(list, super().__iter__())

    arguments = random_graph(), range(100), dgl.NeighborSampler([2])
    assert_resumes(tmp_path, lambda: Mapped(*arguments, batch_size=25, shuffle=True), nodes)


def test_a_module_may_still_save_the_loader_itself(tmp_path):
    class WithHooks(Recorder):
        def on_save_checkpoint(self, checkpoint):
            checkpoint["loader"] = self.loader.state_dict()

        def on_load_checkpoint(self, checkpoint):
            self.loader.load_state_dict(checkpoint["loader"])

    assert_resumes(tmp_path, native, nodes, model=WithHooks)


def test_a_trainer_leaves_alone_a_native_loader_whose_epoch_was_set():
    loader, want = native(seed=1), native(seed=1)
    for each in loader, want:
        each.set_epoch(7)
    loader.batch_sampler.sampler.set_epoch(2)
    batches = iter(loader)
    loader.batch_sampler.sampler.set_epoch(3)
    assert run(batches) == run(want)
    assert run(pickle.loads(pickle.dumps(loader))) == run(want)


@pytest.mark.parametrize("typed", [False, True])
def test_log_weighs_a_native_batch_by_its_seeds(typed):
    class Logger(lightning.LightningModule):
        def validation_step(self, batch, index):
            self.log("index", float(index))

    edges = {("a", "to", "b"): ([0], [1]), ("b", "to", "a"): ([0], [1])}
    graph = gl.Graph.from_edges(edges, num_nodes={"a": 6, "b": 4}) if typed else random_graph()
    seeds = {"a": range(6), "b": range(4)} if typed else range(10)
    loader = gl.DataLoader(graph, seeds, gl.NeighborSampler([3]), batch_size=8)
    trainer = lightning.Trainer(accelerator="cpu", enable_checkpointing=False, **QUIET)
    assert trainer.validate(Logger(), loader, verbose=False) == [{"index": pytest.approx(0.2)}]


def test_a_batch_is_no_container_although_lightning_can_iterate_it():
    with pytest.raises(TypeError, match="look for 'x' in its ndata"):
        assert "x" in make_loader()[0]


def test_a_native_loader_shows_its_batch_size_and_graph():
    graph = random_graph()
    loader = make_loader(graph, batch_size=7)
    assert loader.graph is graph and loader.batch_size == 7
    assert make_loader(shuffle=False, batch_sampler=[[0]]).batch_size is None


@pytest.mark.parametrize("make", [native, drop_in])
def test_an_empty_state_changes_nothing(make):
    loader = make()
    state, batches = state_after(loader, 1)
    loader.load_state_dict({})
    assert loader.state_dict() == state
    assert len(run(batches)) == 3 and len(run(loader)) == 4


@pytest.mark.parametrize("workers", [0, 2])
def test_a_native_loader_resumes_inside_a_stateful_data_loader(workers):
    stateful = pytest.importorskip("torchdata.stateful_dataloader")
    saved, resumed = (
        stateful.StatefulDataLoader(native(seed=seed), batch_size=None, num_workers=workers)
        for seed in (1, 2)
    )
    saved.dataset.set_epoch(3)
    batches = iter(saved)
    next(batches)
    resumed.load_state_dict(saved.state_dict())
    assert plain(resumed) == plain(batches) == plain(saved.dataset)[1:]


def test_a_drop_in_resumes_inside_a_stateful_data_loader():
    stateful = pytest.importorskip("torchdata.stateful_dataloader")

    class Stream(torch.utils.data.IterableDataset):
        def __init__(self):
            self.loader = drop_in()
            self.state_dict = self.loader.state_dict
            self.load_state_dict = self.loader.load_state_dict

        def __iter__(self):
            return map(nodes, self.loader)

    saved, resumed = (stateful.StatefulDataLoader(Stream(), batch_size=None) for _ in range(2))
    batches = iter(saved)
    next(batches)
    resumed.load_state_dict(saved.state_dict())
    rest = list(batches)
    assert list(resumed) == rest and len(rest) == 3


@pytest.mark.parametrize("steps", [None, 0, 1, 4])
@pytest.mark.parametrize("own_generator", [False, True])
def test_a_drop_in_goes_on_although_the_script_seeds_torch_again(steps, own_generator):
    def make():
        torch.manual_seed(0)
        return drop_in(generator=torch.Generator().manual_seed(1) if own_generator else None)

    saved = make()
    state, rest = (saved.state_dict(), []) if steps is None else state_after(saved, steps)
    want = run(rest) + run(saved) + run(saved)
    assert state["epoch"] == (steps == 4)
    for _ in range(2):  # The second time, from a state that was saved again at once.
        resumed = make()
        resumed.load_state_dict(state)
        iter(resumed)
        state = resumed.state_dict()
        assert [b for _ in range(3 if steps in (0, 1) else 2) for b in run(resumed)] == want


@pytest.mark.parametrize("restored_first", [False, True])
def test_a_script_that_restores_torchs_generator_repeats_the_unbroken_run(restored_first):
    def train(batches):
        return [(nodes(batch), float(torch.rand(()))) for batch in batches]

    saved, resumed = drop_in(), drop_in()
    state, rest = state_after(saved, 2)
    generator_state = torch.get_rng_state()
    want = train(rest) + train(saved)
    if not restored_first:
        resumed.load_state_dict(state)
    torch.set_rng_state(generator_state)
    if restored_first:
        resumed.load_state_dict(state)
    assert train(resumed) + train(resumed) == want


def test_use_ddp_resumes_with_or_without_set_epoch(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    store = f"file://{tmp_path}/store"
    torch.distributed.init_process_group("gloo", init_method=store, rank=0, world_size=1)
    try:
        saved, counting, setting = (drop_in(use_ddp=True) for _ in range(3))
        saved.set_epoch(5)
        state, rest = state_after(saved, 1)
        want = run(rest), run(saved)
        counting.load_state_dict(state)
        assert (run(counting), run(counting)) == want
        setting.load_state_dict(state)
        for epoch, batches in enumerate(want, state["epoch"]):
            setting.set_epoch(epoch)
            assert run(setting) == batches
    finally:
        torch.distributed.destroy_process_group()


def test_another_drop_ins_state_warns_and_keeps_the_count():
    other = drop_in(75)
    with pytest.warns(UserWarning, match="seeds.ids is .*100 entries.* skips the 2 batches"):
        other.load_state_dict(state_after(drop_in(), 2)[0])
    assert len(run(other)) == 1


@pytest.mark.parametrize(
    ("change", "want"),
    [
        ({"format": "graphloader.DataLoader"}, "give what DataLoader.state_dict"),
        ({"version": 2}, "version 2"),
        ({"key": -1}, r"state\['key'\] is -1"),
        ({"default_generator": "?"}, "is damaged"),
        ({"default_generator": "AAAA"}, "does not fit a generator"),
    ],
)
def test_a_damaged_state_is_refused_by_a_drop_in(change, want):
    with pytest.raises(ValueError, match=want):
        drop_in().load_state_dict(drop_in().state_dict() | change)


def fixture_drop_in():
    graph = gl.open(ROOT / "tests/fixtures/store-v1/plain")
    return dgl.DataLoader(graph, range(graph.num_nodes), dgl.NeighborSampler([1]), shuffle=True)


@pytest.mark.filterwarnings("error:the state")
def test_a_drop_ins_state_of_version_1_loads():
    saved = json.loads((ROOT / "tests/fixtures/drop-in-state-v1.json").read_text())
    loader = fixture_drop_in()
    loader.load_state_dict(saved["state"])
    assert run(loader) == saved["rest"] != []
