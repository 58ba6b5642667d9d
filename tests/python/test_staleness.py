"""Whatever was done before, a loader gives what a new one gives on a graph of the same values."""

import os
import pickle
import random
from multiprocessing.reduction import ForkingPickler

import graphloader as gl
import numpy as np
import pytest
import torch
from core_support import plain, random_edges

NODES, EDGES = 12, 60
PAIRS = random_edges(0, NODES, EDGES)
TABLES = {"x": "ndata", "born": "ndata", "w": "edata", "t": "edata"}
SAMPLERS = [{}, {"weight": "w"}, {"edge_time": "t", "weight": "w"}, {"node_time": "born"}]


def seeds_for(kind, ids):
    timed = any("time" in option for option in SAMPLERS[kind])
    return gl.Nodes(ids, time=[6.0] * len(ids)) if timed else ids


def loader_of(graph, kind, sampler, **options):
    seeds = seeds_for(kind, range(NODES))
    return gl.DataLoader(graph, seeds, sampler, batch_size=4, shuffle=True, seed=kind, **options)


def mapped(path, values, mode):
    """Replaces the file, as saving tools do."""
    values.numpy().tofile(f"{path}.new")
    os.replace(f"{path}.new", path)
    return np.memmap(path, np.float32, mode, shape=tuple(values.shape))


class World:
    """A graph with its loaders, and `truth`, the plain tensors that its tables should equal."""

    def __init__(self, seed, folder):
        self.random, self.folder = random.Random(seed), folder
        self.numbers = torch.Generator().manual_seed(seed)
        self.samplers = [gl.NeighborSampler([2, 2], **options) for options in SAMPLERS]
        self.graph, self.truth, self.views = gl.Graph.from_edges(*PAIRS, NODES), {}, {}
        #: Each loader with its kind of sampler, and those that may not have seen a write yet.
        self.loaders, self.behind = {}, set()
        for name in TABLES:
            self.assign(name)

    def tables(self, name):
        return getattr(self.graph, TABLES[name])

    def draw(self, name):
        shape = {"x": (NODES, 2), "born": (NODES,)}.get(name, (EDGES,))
        return torch.randint(9, shape, generator=self.numbers).float()

    def assign(self, name):
        values = self.truth[name] = self.draw(name)
        self.views.pop(name, None)
        self.tables(name)[name] = self.random.choice(
            [
                lambda: values,
                lambda: gl.borrow(values.clone()),
                lambda: gl.borrow(values.t().contiguous().t().clone()),
                lambda: mapped(self.folder / name, values, "r"),
                lambda: mapped(self.folder / name, values, "r+"),
            ]
        )()

    def replace_file(self, name):
        mapped(self.folder / name, self.draw(name), "r")

    def view(self, name):
        """One that was kept from earlier, or a new one, which is perhaps kept."""
        view = self.views.pop(name) if name in self.views else self.tables(name)[name]
        if self.random.random() < 0.5:
            self.views[name] = view
        return view

    def write(self, name):
        self.view(name)[:] = self.truth[name] = self.draw(name)
        self.behind = set(self.loaders)

    def scatter(self, name):
        self.truth[name] = self.draw(name)
        gl.scatter_rows(self.view(name), range(len(self.truth[name])), self.truth[name])

    def new_loader(self, _):
        kind, workers = self.random.randrange(len(SAMPLERS)), self.random.randrange(2)
        loader = loader_of(self.graph, kind, self.samplers[kind], num_workers=workers)
        self.loaders[loader] = kind
        self.compare(loader)

    def pickle_all(self, _):
        self.graph, self.loaders = pickle.loads(pickle.dumps((self.graph, self.loaders)))
        self.views, self.behind = {}, set()

    def save_and_open(self, _):
        folder = self.folder / f"store {self.random.random()}"
        self.graph.save(folder)
        self.graph = gl.open(folder, cache_bytes=self.random.choice([None, 1 << 16]))
        self.views, self.loaders, self.behind = {}, {}, set()

    def fresh(self, loader):
        graph, kind = gl.Graph.from_edges(*PAIRS, NODES), self.loaders[loader]
        for name, side in TABLES.items():
            getattr(graph, side)[name] = self.truth[name]
        fresh = loader_of(graph, kind, gl.NeighborSampler([2, 2], **SAMPLERS[kind]))
        fresh.set_epoch(loader.epoch)
        return fresh

    def compare(self, loader):
        fresh, seeds = self.fresh(loader), seeds_for(self.loaders[loader], [0, 5])
        assert plain(loader[1]) == plain(fresh[1])
        assert plain(loader.sample(seeds)) == plain(fresh.sample(seeds))

    def use_loader(self, _):
        if not self.loaders:
            return
        loader = self.random.choice(list(self.loaders))
        if self.random.random() < 0.4:
            batches = plain(loader)
            assert batches == plain(self.fresh(loader))
        elif loader in self.behind:
            loader.set_epoch(3)
        self.behind.discard(loader)
        self.compare(loader)


STEPS = {
    World.assign: 2,
    World.replace_file: 1,
    World.write: 4,
    World.scatter: 2,
    World.new_loader: 3,
    World.pickle_all: 1,
    World.save_and_open: 0.2,
    World.use_loader: 5,
}


@pytest.mark.parametrize("seed", range(12))
def test_any_history_of_writes_loaders_pickles_and_saves(seed, tmp_path):
    world = World(seed, tmp_path)
    for step in world.random.choices(list(STEPS), list(STEPS.values()), k=60):
        name = world.random.choice(list(TABLES))
        print(step.__name__, name)
        step(world, name)


def test_a_new_loader_with_an_old_sampler_sees_new_weights():
    graph, sampler = gl.Graph.from_edges([1, 2, 3], [0, 0, 0]), gl.NeighborSampler([1], weight="w")
    graph.edata["w"] = [1.0, 0.0, 0.0]
    assert gl.DataLoader(graph, [0], sampler)[0].e_id.tolist() == [0]
    graph.edata["w"][:] = torch.tensor([0.0, 0.0, 1.0])
    loader = gl.DataLoader(graph, [0], sampler)
    assert loader[0].e_id.tolist() == loader.sample([0]).e_id.tolist() == [2]


def test_one_batch_reads_no_whole_table_and_an_epoch_keeps_an_unchanged_index(monkeypatch):
    graph, sampler = gl.Graph.from_edges([1, 2], [0, 0]), gl.NeighborSampler([1], weight="w")
    graph.edata["w"] = gl.borrow(torch.ones(2))
    loader = gl.DataLoader(graph, [0], sampler)
    monkeypatch.delattr(gl.NeighborSampler, "_build")
    assert len(list(loader)) == 1
    monkeypatch.delattr("graphloader._building.snapshot._content")
    assert len(loader[0].e_id) == len(loader.sample([0]).e_id) == 1


@pytest.mark.parametrize("mode", ["r", "r+"])
@pytest.mark.parametrize("fate", ["replaced", "deleted", "shortened"])
@pytest.mark.parametrize("when", ["before it is assigned", "before it is pickled"])
def test_a_memory_map_keeps_its_rows_when_its_path_changes(tmp_path, mode, fate, when):
    path, graph = tmp_path / "x", gl.Graph.from_edges([0], [2])
    table = mapped(path, torch.tensor([1.0, 2.0, 3.0]), mode)
    if when == "before it is pickled":
        graph.ndata["x"] = table
    path.unlink() if fate == "deleted" else mapped(
        path, torch.zeros(3 - (fate == "shortened")), "r"
    )
    if when == "before it is assigned":
        graph.ndata["x"] = table
    for some in (graph, pickle.loads(pickle.dumps(graph))):
        assert some.ndata["x"].tolist() == [1, 2, 3]


def test_a_pickle_by_path_takes_a_copy_of_its_file_but_no_other(tmp_path):
    path, values = tmp_path / "x", torch.arange(100_000.0)
    graph = gl.Graph.from_edges([0] * len(values), [0] * len(values))
    graph.edata["x"] = mapped(path, values, "r")
    pickled = pickle.dumps(graph.edata)
    assert len(pickled) < 2000
    mapped(path, values, "r")
    with pytest.warns(UserWarning, match="taken for a copy"):
        assert torch.equal(pickle.loads(pickled)["x"], values)
    mapped(path, -values, "r")
    with pytest.raises(ValueError, match="another file than when this table was pickled"):
        pickle.loads(pickled)


def test_a_pickle_knows_a_new_file_that_has_the_old_ones_inode(tmp_path):
    path, graph = tmp_path / "x.npy", gl.Graph.from_edges([0], [1])
    np.save(path, np.zeros(2))
    graph.ndata["x"] = np.load(path, mmap_mode="r")
    pickled = pickle.dumps(graph)
    del graph.ndata["x"]
    path.unlink()
    np.save(path, np.ones(2))
    with pytest.raises(ValueError, match="another file"):
        pickle.loads(pickled)


def test_a_second_pool_of_workers_leaves_the_first_its_tables():
    """A spawned worker gets the graph by this pickler, and maps what it sends."""
    graph = gl.Graph.from_edges([0], [1])
    graph.ndata["x"] = torch.zeros(2, 1 << 18)
    first = pickle.loads(ForkingPickler.dumps(graph))
    graph.ndata["x"][1, -1] = 5
    second = pickle.loads(ForkingPickler.dumps(graph))
    assert (first.ndata["x"].sum(), second.ndata["x"].sum()) == (0, 5)


def test_sample_gives_graphsaints_norms():
    graph, sampler = gl.Graph.from_edges(*PAIRS, NODES), gl.NeighborSampler([], subgraph="induced")

    def loader(seeds, batch_size):
        return gl.DataLoader(graph, seeds, sampler, batch_size=batch_size, seed=0)

    saint = gl.Saint("node", steps=2, coverage=50)
    whole = loader(saint, 6).sample(range(NODES))
    assert whole.ndata["node_norm"].min() > 0 and len(whole.edata["edge_norm"]) == EDGES
    # All steps make one batch, so two of three draws have the norms of one of six.
    for other in (loader(saint, 3), loader([0], 3)):
        batch = other.sample(saint)
        assert torch.equal(batch.ndata["node_norm"], whole.ndata["node_norm"][batch.n_id])
        assert "edge_norm" in batch.edata
    assert other[0].ndata == {}
