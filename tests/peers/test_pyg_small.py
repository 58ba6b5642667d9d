"""The loader of many small graphs, beside PyG's."""

import copy
import pickle
import re
import warnings
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest
import torch
from graphloader._base.notices import say_runs_in_python
from pyg_data import ours, theirs
from pytorch_lightning.utilities.data import _update_dataloader
from torch.utils.data import (
    BatchSampler,
    ConcatDataset,
    DistributedSampler,
    IterableDataset,
    Subset,
)
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch, Data, Dataset, HeteroData, InMemoryDataset

pytestmark = pytest.mark.filterwarnings("error:.*runs in Python")


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    say_runs_in_python.cache_clear()


def edges(sources, destinations, count):
    count *= bool(sources and destinations)
    return torch.stack([torch.randint(max(n, 1), (count,)) for n in (sources, destinations)])


def molecule(i):
    nodes = i % 5
    index = edges(nodes, nodes, i % 7)
    return Data(torch.rand(nodes, 3), index, torch.rand(index.size(1), 2), torch.tensor([i]))


def varied(i):
    data = molecule(i)
    data.update(
        {
            "face": edges(i % 5, i % 5, 2)[[0, 1, 0]].int(),
            "mask": torch.rand(i % 3) < 0.5,
            "half": torch.rand(2, i % 4).bfloat16().T,
            "no_columns": torch.empty(2, 0),
            "nothing": torch.empty(0, 3),
            "scalar": torch.tensor(i / 2),
            "root_index": torch.tensor(0),
            "float_index": torch.zeros(2, 3, i % 2),
            "part_batch": torch.tensor([0, i % 3]),
            "count": i,
            "past_a_byte": torch.tensor([255, 256]),
            "past_two_bytes": torch.tensor([-1, 2**15]),
            "past_four_bytes": torch.tensor([-(2**31) - 1]),
            "center_index": 1,
            "weight": i / 3,
            "double": np.float64(i),
            "flag": i % 2 == 0,
            "smiles": "C" * i,
            "array": np.arange(i % 3),
            "names": ["a"] * (i % 2),
            "ptr": torch.tensor([0, 1]),
        }
    )
    return data


def counted(i):
    return Data(edge_index=edges(i + 200, i + 200, 3), num_nodes=i + 200)


class Pair(Data):
    def __init__(self, left, right):
        super().__init__(left=left, right=right)

    def __inc__(self, key, value, *args, **kwargs):
        if key == "match":
            return torch.tensor([[len(self.left)], [len(self.right)]])
        if key == "match_rows":
            return torch.tensor([len(self.left), len(self.right)])
        return len(self.left) if key == "chosen" else super().__inc__(key, value, *args, **kwargs)

    def __cat_dim__(self, key, value, *args, **kwargs):
        return {"match": 1, "stacked": None, "middle": 1}.get(key, 0)


def pair(i):
    data = Pair(torch.rand(i % 3 + 1, 2), torch.rand(i % 4 + 1, 2))
    data.match = edges(len(data.left), len(data.right), i % 5).int()
    data.match_rows, data.chosen = data.match.T.long(), torch.tensor([0, 0])
    data.stacked, data.middle = torch.rand(2, 3), torch.rand(2, i % 3, 4)
    return data


def typed(i):
    data = HeteroData(y=torch.tensor([i]), name=str(i))
    for name in ("u", "v") if i % 2 else ("v", "u"):
        data[name].x = torch.rand(i % (3 if name == "u" else 4), 2)
    data["w"].num_nodes, data["w"].tag = 2, torch.rand(2)
    data["u", "to", "v"].edge_index = edges(i % 3, i % 4, i % 5)
    data["u", "to", "v"].edge_attr = torch.rand(data["u", "v"].num_edges)
    data["w", "to", "w"].edge_index = edges(2, 2, 3).int()
    return data


def graphs(make=molecule, count=23):
    return [make(i) for i in range(count)]


def in_memory(items, **options):
    dataset = InMemoryDataset(**options)
    dataset.data, dataset.slices = InMemoryDataset.collate(items)
    return dataset


def assert_equal(got, want):
    assert type(got) is type(want)
    if isinstance(want, Data | HeteroData):
        got, want = (
            {s._key: {k: v for k, v in vars(s).items() if k != "_parent"} for s in data.stores}
            for data in (got, want)
        )
    if isinstance(want, dict):
        assert got.keys() == want.keys()
        got, want = [got[key] for key in want], list(want.values())
    if isinstance(want, list | tuple):
        for parts in zip(got, want, strict=True):
            assert_equal(*parts)
    elif isinstance(want, torch.Tensor):
        torch.testing.assert_close(got, want, rtol=0, atol=0)
        assert got.layout != torch.strided or got.is_contiguous() >= want.is_contiguous()
    else:
        assert np.array_equal(got, want)


def assert_as_in_pyg(dataset, loader=None, **options):
    options = {"batch_size": 5} | options
    got = list(ours.DataLoader(dataset, **options) if loader is None else loader)
    want = list(theirs.DataLoader(dataset, **options))
    assert_equal(got, want)
    return got, want


def labels(batches):
    return [batch.y.tolist() for batch in batches]


@pytest.mark.parametrize("make", [molecule, varied, counted, pair, typed])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 1},
        {"drop_last": True, "follow_batch": ["x", "left", "match", "smiles", "count", "absent"]},
        {"exclude_keys": ["x", "num_nodes", "edge_attr", "y"]},
        {"batch_size": 1, "batch_sampler": [[22, 3, 3], [0], [5, 10, 0]]},
    ],
    ids=str,
)
def test_batches_are_pygs(make, options):
    assert_as_in_pyg(graphs(make), **options)


@pytest.mark.parametrize("make", [molecule, varied, counted, typed])
def test_a_batch_comes_apart_as_pygs_does(make):
    for got, want in zip(*assert_as_in_pyg(graphs(make)), strict=True):
        assert isinstance(got, Batch)
        assert_equal(got.to_data_list(), want.to_data_list())
        assert_equal([got[-2:], got[1]], [want[-2:], want[1]])
        assert_equal(pickle.loads(pickle.dumps(got)), want)


@pytest.mark.parametrize(
    "hold",
    [
        tuple,
        in_memory,
        lambda items: in_memory(items).shuffle()[3:],
        lambda items: in_memory(items[1:2]),
        lambda items: Subset(in_memory(items), [7, 1, 7, 20]),
        lambda items: ConcatDataset([items[:4], in_memory(items)]),
        lambda items: [],
    ],
)
def test_data_sets_in_memory_are_packed(hold, monkeypatch):
    dataset = hold(graphs())
    want = list(theirs.DataLoader(dataset, 5))
    monkeypatch.delattr(Batch, "from_data_list")
    loader = ours.DataLoader(dataset, 5, num_workers=2)
    assert loader.dataset is dataset and len(loader) == len(want)
    assert_equal(list(loader), want)


def test_the_shuffle_follows_torchs_seed_whatever_the_workers():
    items = graphs(varied)
    one, other = (ours.DataLoader(items, 5, shuffle=True, num_workers=n) for n in (0, 2))
    torch.manual_seed(1)
    first, second = list(one), labels(one)
    torch.manual_seed(1)
    assert labels(other) == labels(first) != second
    assert sorted(np.concatenate(second)) == list(range(23))
    assert_as_in_pyg(items, first, batch_size=1, batch_sampler=labels(first))


def test_a_batch_is_the_users():
    items = graphs(typed)
    loader = ours.DataLoader(items, 5)
    for batch in loader:
        batch.apply_(torch.Tensor.zero_)
        batch["new"].x, batch.extra = torch.ones(1), 1
    assert_as_in_pyg(items, loader)


def rename(data):
    data.label = data.y
    del data.y


@pytest.mark.parametrize(
    "edit",
    [
        lambda items: items[7].x.add_(1),
        lambda items: items[7].update({"y": torch.tensor([-1])}),
        lambda items: items.append(molecule(4)),
        lambda items: items.reverse(),
        lambda items: list(map(rename, items)),
    ],
)
def test_an_edit_is_seen_at_the_next_epoch_and_only_then_is_it_packed_again(edit):
    items = graphs()
    loader = ours.DataLoader(items, 5)
    list(loader)
    pack = loader._pack
    list(loader)
    assert loader._pack is pack
    edit(items)
    assert_as_in_pyg(items, loader)


def test_edits_to_an_in_memory_dataset_are_seen():
    dataset = in_memory(graphs())
    loader = ours.DataLoader(dataset, 5)
    list(loader)
    dataset._data.x *= 2
    assert_as_in_pyg(dataset, loader)
    dataset.transform = lambda data: data.update({"y": -data.y})
    with pytest.warns(UserWarning, match="with a transform runs in Python"):
        assert_as_in_pyg(dataset, loader)
    dataset.transform = None
    assert_as_in_pyg(dataset, loader)


def jitter(data):
    return data.update({"noise": torch.rand(1)})


@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 1}, {"num_workers": 1, "persistent_workers": True}], ids=str
)
def test_a_random_transform_runs_in_every_epoch_and_says_so_once(options):
    dataset = Subset(in_memory(graphs(), transform=jitter), range(20))
    loader = ours.DataLoader(dataset, 5, **options)
    with pytest.warns(UserWarning, match="data set with a transform runs in Python"):
        batches = list(loader)
    batches += loader
    assert labels(batches) == 2 * torch.arange(20).view(4, 5).tolist()
    assert len(torch.cat([batch.noise for batch in batches]).unique()) == 40


class OnDemand(Dataset):
    def len(self):
        return 7

    def get(self, index):
        return Data(x=torch.ones(index, 1), y=index)


class Stream(IterableDataset):
    def __iter__(self):
        return iter(OnDemand())


def with_attribute(make):
    return [molecule(i).update({"odd": make(i)}) for i in range(1, 5)]


class Halves(Data):
    def __inc__(self, key, *args, **kwargs):
        return 0.5


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (OnDemand, "OnDemand, whose items may differ"),
        (Stream, "IterableDataset"),
        (lambda: [(molecule(1), 1), (molecule(2), 2)], "items of type tuple"),
        (lambda: [Batch.from_data_list(graphs(count=3))], "items of type DataBatch"),
        (lambda: [molecule(1), molecule(2), counted(1)], "differ in their attributes"),
        (lambda: [Halves(x=torch.ones(2).long())] * 2, "'x', whose __inc__"),
        (lambda: with_attribute(lambda i: {"a": torch.ones(i)}), "'odd', of type dict"),
        (lambda: with_attribute(lambda i: [torch.ones(i)]), "'odd', of type list"),
        (lambda: with_attribute(lambda i: EdgeIndex([[0, 1], [1, 0]])), "of type EdgeIndex"),
        (lambda: with_attribute(lambda i: torch.ones(1, requires_grad=True)), "gradients"),
        (lambda: with_attribute(lambda i: torch.ones(1, (i + 1) // 2)), "the shape of 'odd'"),
        (lambda: with_attribute(lambda i: torch.tensor([1 if i < 3 else 0.5])), "the dtype"),
        (lambda: with_attribute(lambda i: 1 if i < 3 else 0.5), "the type of 'odd'"),
    ],
)
def test_what_cannot_be_packed_is_collated_by_pyg(make, cause):
    with pytest.warns(UserWarning, match=f"{cause}.* runs in Python"):
        assert_as_in_pyg(make(), batch_size=2)


@pytest.mark.parametrize(
    "order",
    [
        lambda: {"sampler": cycle(range(3)), "batch_size": 2},
        lambda: {"batch_sampler": BatchSampler(cycle(range(3)), 2, False)},
        lambda: {"batch_sampler": cycle([[0, 1], [2, 0], [1, 2]])},
    ],
)
def test_a_sampler_may_be_endless(order):
    loader = ours.DataLoader(graphs(), **order())
    with pytest.warns(UserWarning, match="sampler without a length.* runs in Python"):
        assert labels(islice(loader, 4)) == [[0, 1], [2, 0], [1, 2], [0, 1]]
    assert loader.state_dict() == {}


def test_a_data_set_may_have_keys():
    with pytest.warns(UserWarning, match="with keys.* runs in Python"):
        assert_as_in_pyg(dict(zip("abc", graphs(count=3), strict=True)), sampler=list("cab"))


def test_an_excluded_attribute_does_not_stand_in_the_way():
    assert_as_in_pyg(with_attribute(lambda i: {"a": torch.ones(i)}), exclude_keys=["odd"])


def test_an_assigned_collate_fn_is_called():
    loader = ours.DataLoader(graphs(), 10)
    list(loader)
    loader.collate_fn = len
    with pytest.warns(UserWarning, match="collate_fn runs in Python"):
        assert list(loader) == [10, 10, 3]


@pytest.mark.parametrize("transform", [None, copy.copy])
@pytest.mark.parametrize("order", [{"shuffle": True}, {"sampler": range(22, 0, -1)}], ids=str)
def test_a_state_goes_on_whether_packed_or_not(transform, order):
    warnings.filterwarnings("ignore", ".*runs in Python")
    dataset = in_memory(graphs(), transform=transform)
    saved, resumed = (ours.DataLoader(dataset, 5, **order) for _ in range(2))
    batches = iter(saved)
    next(batches), next(batches)
    state = saved.state_dict()
    want = labels(batches), labels(saved)
    resumed.load_state_dict(state)
    assert (labels(resumed), labels(resumed)) == want and len(want[0]) == 3


def test_a_loader_can_be_pickled_and_rebuilt_for_a_rank():
    items = graphs()
    loader = ours.DataLoader(items, 5, follow_batch=["x"])
    list(loader)
    assert_as_in_pyg(items, pickle.loads(pickle.dumps(loader)), follow_batch=["x"])
    sampler = DistributedSampler(items, 2, 1)
    rebuilt = _update_dataloader(loader, sampler)
    assert type(rebuilt) is ours.DataLoader
    assert_as_in_pyg(items, rebuilt, sampler=sampler, follow_batch=["x"])


@pytest.mark.parametrize(
    ("options", "error", "want"),
    [
        ({"follow_batch": "x"}, TypeError, r"follow_batch is 'x'.*\['x'\]"),
        ({"shuffle": "False"}, TypeError, "shuffle"),
        ({"device": "gpu"}, ValueError, "device is 'gpu'"),
        ({"sampler": [23]}, IndexError, "^sampler holds 23"),
        ({"batch_sampler": [[0], [23]]}, IndexError, "^batch_sampler holds 23"),
    ],
)
def test_bad_arguments_are_named(options, error, want):
    with pytest.raises(error, match=want):
        list(ours.DataLoader(graphs(), **options))


def test_the_manual_runs():
    page = (Path(__file__).parents[2] / "docs/small-graphs.md").read_text()
    names = {}
    exec("".join(re.findall(r"(?ms)^```py\n(.*?)^```", page)), names)
    assert_as_in_pyg(names["graphs"], names["loader"], batch_size=256)
