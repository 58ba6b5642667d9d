"""A script's own samplers, hooks and stores, beside PyG. Full fan-outs make the batches equal."""

import copy
import os
import pickle
import warnings
from contextlib import contextmanager

import pytest
import torch
from graphloader._base.notices import say_runs_in_python
from peer_graphs import BUYS, A, draw
from pyg_data import Ring, assert_same, assert_same_epoch, ours, plain, theirs, typed
from pytorch_lightning.utilities.data import _update_dataloader
from torch.utils.data import DistributedSampler
from torch_geometric import sampler as samplers
from torch_geometric.data import Data, EdgeAttr, FeatureStore, GraphStore, HeteroData, TensorAttr
from torch_geometric.nn import GraphSAGE
from torch_geometric.sampler import BaseSampler, NeighborSampler, SamplerOutput

pytestmark = pytest.mark.filterwarnings("ignore:.*runs in Python")

PAIRS = torch.stack([draw(20, 23, seed=1), draw(20, 23, seed=2)])
#: A loader, the data and the seeds.
KINDS = {
    "nodes": ("NeighborLoader", plain, {"input_nodes": draw(2, 60).bool()}),
    "typed nodes": ("NeighborLoader", typed, {"input_nodes": "i"}),
    "links": ("LinkNeighborLoader", plain, {"edge_label_index": PAIRS, "edge_label": draw(3, 23)}),
    "typed links": ("LinkNeighborLoader", typed, {"edge_label_index": (BUYS, PAIRS)}),
}
each_kind = pytest.mark.parametrize(("name", "make", "seeds"), KINDS.values(), ids=KINDS)


@contextmanager
def in_python(*parts):
    """Expects one notice for each of `parts`, and no other."""
    say_runs_in_python.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    said = [str(w.message) for w in caught if "runs in Python" in str(w.message)]
    assert len(said) == len(parts) and all(map(str.__contains__, said, parts)), said


def same_batches(got, want):
    assert len(got) == len(want) > 0
    for own, other in zip(got, want, strict=True):
        assert_same(own, other)


@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 2}, {"num_workers": 1, "filter_per_worker": False}]
)
def test_a_sampler_of_the_scripts_own(options):
    data, options = plain(), options | {"batch_size": 16, "transform": lambda b: b.detach()}
    with in_python("sampling by Ring"):
        assert_same_epoch("NodeLoader", data, Ring(), input_time=draw(9, 60), **options)
        assert_same_epoch("LinkLoader", data, Ring(), edge_label=draw(3, 200), **options)


def test_a_given_sampler_overrules_the_loaders_arguments():
    options = {"neighbor_sampler": Ring(), "batch_size": 50}
    assert_same_epoch("NeighborLoader", plain(), [5], draw(2, 60).bool(), **options)
    assert_same_epoch("LinkNeighborLoader", plain(), [5], PAIRS, **options)
    data = plain()
    got, want = (module.NeighborLoader(data, [-1], batch_size=50) for module in (ours, theirs))
    got.node_sampler = want.node_sampler = Ring()
    same_batches(got, want)


def with_pid(batch):
    batch.pid = os.getpid()
    return batch


@pytest.mark.parametrize("order", [{"shuffle": True}, {"sampler": list(range(59, -1, -1))}])
def test_worker_processes_resume_and_outlast_an_error(order):
    class Failing(Ring):
        def sample_from_nodes(self, index):
            if self.bad in index.node:
                raise KeyError("no such node")
            return super().sample_from_nodes(index)

    def loader(bad=-1, num_workers=2):
        sampler = Failing()
        sampler.bad = bad
        options = {"batch_size": 12, "transform": with_pid, "num_workers": num_workers}
        torch.manual_seed(0)
        return ours.NodeLoader(plain(), sampler, **options, **order)

    want = [batch.input_id.tolist() for batch in loader(num_workers=0)]
    first = loader(bad=want[1][0])
    batches = iter(first)
    assert next(batches).input_id.tolist() == want[0]
    with pytest.raises(KeyError, match="no such node"):
        next(batches)
    assert next(batches).input_id.tolist() == want[2]
    second = loader()
    second.load_state_dict(first.state_dict())
    rest = list(second)
    assert [batch.input_id.tolist() for batch in rest] == want[3:]
    assert len({batch.pid for batch in rest} - {os.getpid()}) == 2


@pytest.mark.parametrize(
    ("name", "make", "seeds", "options"),
    [
        *((*kind, {}) for kind in KINDS.values()),
        (*KINDS["nodes"], {"time_attr": "time"}),
        (*KINDS["nodes"], {"subgraph_type": "induced"}),
        (
            "NeighborLoader",
            lambda: typed(time="edges"),
            {"input_nodes": "i"},
            {"time_attr": "time"},
        ),
    ],
)
def test_pygs_neighbor_sampler_runs_natively(name, make, seeds, options):
    data = make()
    if "time_attr" in options and isinstance(data, HeteroData):
        seeds = seeds | {"input_time": draw(10, 20)}
    sampler = NeighborSampler(data, [-1, -1], **options)
    with in_python():
        got, want = (
            getattr(module, name.replace("Neighbor", "") if "Link" in name else "NodeLoader")(
                data, sampler, batch_size=9, **seeds
            )
            for module in (ours, theirs)
        )
        same_batches(got, want)
        sampler.num_neighbors = [-1]
        same_batches(got, want)


def test_a_neighbor_sampler_of_other_edges_or_times_keeps_them():
    data = plain()
    rewired, retimed = copy.copy(data), copy.copy(data)
    rewired.edge_index, retimed.time = data.edge_index.flip(0), 9 - data.time
    for sampler in (
        NeighborSampler(rewired, [-1]),
        NeighborSampler(retimed, [-1], time_attr="time"),
    ):
        with in_python("sampling by NeighborSampler"):
            assert_same_epoch("NodeLoader", data, sampler, batch_size=20)


@pytest.mark.parametrize("name", ["row", "sample_from_nodes"])
def test_a_neighbor_sampler_that_is_changed_later_is_called(name):
    data = plain()
    sampler = NeighborSampler(data, [-1])
    got, want = (module.NodeLoader(data, sampler, batch_size=20) for module in (ours, theirs))
    with in_python():
        same_batches(pickle.loads(pickle.dumps(got)), want)
    setattr(sampler, name, sampler.row // 2 if name == "row" else Ring().sample_from_nodes)
    with in_python("sampling by NeighborSampler"):
        same_batches(got, want)


def backward():
    return NeighborSampler(plain(), [-1], sample_direction="backward")


def test_pygs_other_samplers():
    data = plain()
    assert_same_epoch("NodeLoader", data, backward(), batch_size=20)
    both = samplers.BidirectionalNeighborSampler(data, [-1])
    assert_same_epoch("NodeLoader", data, both, batch_size=20)


def test_hgt():
    data = typed()
    del data["z"], data["z", "i"]
    with in_python("sampling by HGTSampler"):
        got, want = (m.HGTLoader(data, [99], "i", batch_size=20) for m in (ours, theirs))
    for loader in (got, pickle.loads(pickle.dumps(got))):
        (own,), (other,) = loader, want
        assert isinstance(loader, theirs.HGTLoader) and set(own.keys()) == set(other.keys())
        for name, store in other.edge_items():
            assert sorted(own[name].e_id.tolist()) == sorted(store.e_id.tolist())
        assert torch.equal(own["u"].x, data["u"].x[own["u"].n_id])


@each_kind
def test_a_loaders_sampler_serves_other_loaders(name, make, seeds):
    data, attribute = make(), "link_sampler" if "Link" in name else "node_sampler"
    first = getattr(ours, name)(data, [-1, -1], **seeds)
    sampler = getattr(first, attribute)
    assert isinstance(sampler, BaseSampler) and sampler.num_neighbors.values == [-1, -1]
    sampler.num_neighbors = [-1]
    want = getattr(theirs, name)(data, [-1], batch_size=9, **seeds)
    for module in (ours, theirs):
        with in_python():
            got = getattr(module, name)(data, [3], neighbor_sampler=sampler, batch_size=9, **seeds)
            same_batches(got, want)
    assert_same(first([4, 1]), want([4, 1]))


def turned_round(out):
    if isinstance(out, SamplerOutput):
        out.row, out.col = out.col, out.row
    else:
        out.row, out.col, out.edge = (
            {name: ids[::2] for name, ids in field.items()}
            for field in (out.row, out.col, out.edge)
        )
    return out


@each_kind
@pytest.mark.parametrize("options", [{}, {"disjoint": True, "num_workers": 1}])
def test_transform_sampler_output(name, make, seeds, options):
    options = options | seeds | {"transform_sampler_output": turned_round, "batch_size": 9}
    with in_python("transform_sampler_output"):
        assert_same_epoch(name, make(), [-1, -1], **options)


def test_a_sampler_output_has_triplets_and_times():
    options = {"neg_sampling": "triplet", "edge_label_time": draw(5, 23) + 5, "time_attr": "time"}
    data, epochs = plain(), []
    for hook in (None, lambda out: out):
        torch.manual_seed(0)
        loader = ours.LinkNeighborLoader(
            data, [2], PAIRS, transform_sampler_output=hook, batch_size=9, **options
        )
        epochs.append(list(loader))
    same_batches(*epochs)


@each_kind
@pytest.mark.parametrize("per_worker", [None, False])
def test_subclasses(name, make, seeds, per_worker):
    def loaders(module):
        base = getattr(module, name)

        class Filtering(base):
            def filter_fn(self, out):
                batch = super().filter_fn(out)
                batch.first = out.metadata[0][:1]
                return batch

        class Collating(base):
            def collate_fn(self, index):
                assert isinstance(index, list)
                return super().collate_fn(index[::-1])

        class Both(Filtering, Collating):
            pass

        options = seeds | {"batch_size": 9, "filter_per_worker": per_worker}
        return [kind(data, [-1], **options) for kind in (Filtering, Collating, Both)]

    data = make()
    with in_python("Filtering.filter_fn", "Collating.collate_fn", "Both.collate_fn"):
        for got, want in zip(loaders(ours), loaders(theirs), strict=True):
            same_batches(got, want)
            assert_same(got([3, 1]), want([3, 1]))


def test_worker_processes_draw_apart():
    class Own(ours.NeighborLoader):
        def collate_fn(self, index):
            return super().collate_fn([0] * 30)

    data = Data(edge_index=torch.stack([torch.arange(99), torch.zeros(99).long()]), num_nodes=99)
    loader = Own(data, [3], [0, 0], num_workers=2, generator=torch.Generator())
    assert len({tuple(batch.e_id.tolist()) for _ in range(2) for batch in loader}) == 4


@pytest.mark.parametrize("persistent", [False, True])
def test_worker_processes_persist_if_asked(persistent):
    options = {"num_workers": 1, "persistent_workers": persistent, "transform": with_pid}
    loader = ours.NodeLoader(plain(), Ring(), batch_size=30, **options)
    assert len({batch.pid for _ in range(2) for batch in loader}) == 2 - persistent
    assert len(list(pickle.loads(pickle.dumps(loader)))) == 2


def test_a_collate_fn_that_is_assigned_is_called():
    loader = ours.NeighborLoader(plain(), [1], batch_size=40)
    loader.collate_fn = len
    assert list(loader) == [40, 20]


def test_a_subgraph_loader_with_a_step_of_its_own_is_pygs():
    def loader(module):
        class Thirds(module.GraphSAINTNodeSampler):
            def _sample_nodes(self, batch_size):
                return torch.arange(0, self.N, 3)[:batch_size]

        return Thirds(data, 15, num_steps=2)

    data = plain()
    with in_python("Thirds, which defines _sample_nodes"):
        same_batches(loader(ours), loader(theirs))

    class Plain(ours.ShaDowKHopSampler):
        pass

    with pytest.raises(TypeError, match="Own defines __collate__, which Plain never calls"):
        type("Own", (Plain,), {"__collate__": None})


class Features(FeatureStore):
    def __init__(self):
        super().__init__()
        self.__dict__.update(tables={}, rows_read=0)

    def _put_tensor(self, tensor, attr):
        self.tables[attr.group_name, attr.attr_name] = tensor
        return True

    def _get_tensor(self, attr):
        table = self.tables[attr.group_name, attr.attr_name]
        rows = table if attr.index is None else table[attr.index]
        self.__dict__["rows_read"] += len(rows)
        return rows

    def _remove_tensor(self, attr):
        raise NotImplementedError

    def _get_tensor_size(self, attr):
        return self.tables[attr.group_name, attr.attr_name].shape

    def get_all_tensor_attrs(self):
        return [TensorAttr(*key) for key in self.tables]


class Edges(GraphStore):
    def __init__(self):
        super().__init__()
        self.__dict__["edges"] = {}

    def _put_edge_index(self, edge_index, attr):
        self.edges[attr.edge_type] = attr, edge_index
        return True

    def _get_edge_index(self, attr):
        return self.edges[attr.edge_type][1]

    def _remove_edge_index(self, attr):
        raise NotImplementedError

    def get_all_edge_attrs(self):
        return [EdgeAttr(**vars(attr)) for attr, _ in self.edges.values()]


def stores_of(data, layout="coo", is_sorted=False):
    features, edges = Features(), Edges()
    is_typed = isinstance(data, HeteroData)
    for name, store in data.node_items() if is_typed else [(None, data)]:
        for key in {"x", "time"} & set(store.keys()):
            features.put_tensor(store[key], group_name=name, attr_name=key, index=None)
    for name, store in data.edge_items() if is_typed else [(None, data)]:
        (src, dst), size = store.edge_index, store.size()
        if layout == "csc":
            dst, order = dst.sort(stable=True)
            src, dst = src[order], torch.searchsorted(dst, torch.arange(size[1] + 1))
        edges.put_edge_index((src, dst), name, layout, is_sorted, size)
    return features, edges


def same_stores(got, want):
    """PyG lists the types of stores in the order of a set."""
    for own, other in zip(got, want, strict=True):
        assert type(own) is type(other) and len(own.stores) == len(other.stores)
        for store in other.stores:
            twin = own.stores[0] if store._key is None else own[store._key]
            assert_same(Data(**twin), Data(**store))


@each_kind
@pytest.mark.parametrize("layout", ["coo", "csc"])
def test_feature_and_graph_stores(name, make, seeds, layout, monkeypatch):
    stable = lambda values, **_: values.sort(stable=True)  # noqa: E731
    monkeypatch.setattr("torch_geometric.data.graph_store.index_sort", stable)
    data = make()
    if isinstance(data, HeteroData):  # With one edge type into each node type, the order is fixed.
        del data["u", "u"], data["z", "i"], data["z"]
    elif "edge_label_index" in seeds:
        seeds = seeds | {"edge_label_index": (None, PAIRS)}
    pair = stores_of(data, layout)
    with in_python("fetching features from Features"):
        got = getattr(ours, name)(pair, [-1, -1], batch_size=9, **seeds)
    assert pair[0].rows_read == 0
    same_stores(got, getattr(theirs, name)(pair, [-1, -1], batch_size=9, **seeds))


def test_stores_with_times_and_a_class_of_batch():
    class Own(Data):
        pass

    data = plain()
    order = (data.edge_index[1] * 10 + data.time[data.edge_index[0]]).argsort(stable=True)
    data.edge_index = data.edge_index[:, order]
    options = {"time_attr": "time", "custom_cls": Own, "batch_size": 30}
    pair, seeds = stores_of(data, is_sorted=True), torch.arange(60)
    same_stores(*(m.NeighborLoader(pair, [-1, -1], seeds, **options) for m in (ours, theirs)))


def test_a_scripts_sampler_spares_the_graph_store():
    features, edges = stores_of(plain())
    edges.edges[None] = edges.edges[None][0], None
    assert_same_epoch("NodeLoader", (features, edges), Ring(), torch.arange(9), batch_size=4)


@pytest.mark.parametrize("cache", [False, True])
def test_the_stock_inference(cache):
    data, model = plain(), GraphSAGE(3, 4, 2).eval()
    with in_python():
        got, want = (
            model.inference(module.NeighborLoader(data, [-1], batch_size=16), cache=cache)
            for module in (ours, theirs)
        )
    assert torch.equal(got, want)


def test_lightning_rebuilds_a_loader_with_its_hooks():
    data = plain()
    options = {"transform_sampler_output": turned_round, "batch_size": 30}
    for name, args, more in [
        ("NodeLoader", [Ring()], {}),
        ("LinkLoader", [Ring(), PAIRS], {}),
        ("NeighborLoader", [[1]], {"neighbor_sampler": NeighborSampler(data, [-1])}),
    ]:
        loader = getattr(ours, name)(data, *args, **options, **more)
        half = DistributedSampler(loader.dataset, 2, 1, shuffle=False)
        want = getattr(theirs, name)(data, *args, sampler=half, **options, **more)
        same_batches(_update_dataloader(loader, half), want)


@pytest.mark.parametrize(
    ("error", "match", "make"),
    [
        (TypeError, "node_sampler is a NoneType", lambda: ours.NodeLoader(plain(), None)),
        (TypeError, "link_sampler is a list", lambda: ours.LinkLoader(plain(), [2])),
        (TypeError, "HGTLoader takes a HeteroData", lambda: ours.HGTLoader(plain(), [2], None)),
        (IndexError, "input_nodes holds 20", lambda: ours.HGTLoader(typed(), [2], ("i", [20]))),
        (IndexError, "input_nodes holds -1", lambda: ours.NodeLoader(plain(), backward(), [-1])),
        (
            IndexError,
            "edge_label_index holds 60",
            lambda: ours.LinkLoader(plain(), backward(), [[0], [60]]),
        ),
        (TypeError, "pair of stores", lambda: ours.RandomNodeLoader(stores_of(plain()), 2)),
        (
            ValueError,
            "pad is given, which cannot go with sampling by Ring",
            lambda: ours.NeighborLoader(plain(), [2], neighbor_sampler=Ring(), pad=True),
        ),
        (
            AttributeError,
            "native, and has no colptr",
            lambda: ours.NeighborLoader(plain(A, 8), [2]).node_sampler.colptr,
        ),
    ],
)
def test_mistakes_are_named(error, match, make):
    with pytest.raises(error, match=match):
        make()
