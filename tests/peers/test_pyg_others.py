"""The rest of `torch_geometric.loader`, and the manual's table of all of it."""

import inspect
import re
from pathlib import Path

import pytest
import torch
import torch_geometric
from peer_graphs import A, draw
from pyg_data import assert_same, assert_same_epoch, ours, plain, theirs, typed
from pytorch_lightning.utilities.data import _update_dataloader
from torch_geometric.data import Data, TemporalData

pytestmark = pytest.mark.filterwarnings("ignore:.*runs in Python")


def test_the_manual_has_a_row_for_each_of_pygs_loaders_and_samplers():
    page = (Path(__file__).parents[2] / "docs" / "from-pyg.md").read_text()
    rows = re.findall(r"^\| (.*?) \| (?:native|in Python|refused)\b", page, re.MULTILINE)
    listed = set(re.findall(r"`([\w.]+)`", " ".join(rows)))
    samplers = [name for name in torch_geometric.sampler.__all__ if name.endswith("Sampler")]
    assert listed >= {*theirs.__all__, *(f"sampler.{name}" for name in samplers)}
    assert all(hasattr(ours, name) for name in theirs.__all__)
    assert not hasattr(ours, "Loader")


@pytest.mark.parametrize("name", sorted(set(ours.__all__) & set(theirs.__all__)))
def test_a_loader_has_pygs_arguments_in_its_order(name):
    def arguments(module):
        parameters = inspect.signature(getattr(module, name).__init__).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]

    assert arguments(ours) == arguments(theirs)


@pytest.mark.parametrize("make", [plain, typed])
def test_random_parts(make):
    data = make()
    assert_same_epoch("RandomNodeLoader", data, 3)
    order = torch.randperm(data.num_nodes, generator=torch.Generator().manual_seed(0)).tolist()
    assert_same_epoch("RandomNodeLoader", data, 2, sampler=order)
    rebuilt = _update_dataloader(ours.RandomNodeLoader(data, 2), order)
    for got, want in zip(rebuilt, theirs.RandomNodeLoader(data, 2, sampler=order), strict=True):
        assert_same(got, want)


def test_shuffled_parts_cover_the_nodes_once():
    data = plain()
    data.n_id = torch.arange(60)
    parts = list(ours.RandomNodeLoader(data, 4, shuffle=True, num_workers=2))
    nodes = torch.cat([part.n_id for part in parts])
    assert len(parts) == 4 and nodes.sort().values.equal(data.n_id) and not nodes.equal(data.n_id)
    for part in parts:
        assert_same(part, data.subgraph(part.n_id))


def flat(batch):
    if isinstance(batch, tuple | list):
        return [leaf for part in batch for leaf in flat(part)]
    if hasattr(batch, "to_dict"):
        return flat(sorted(batch.to_dict().items()))
    return [batch.tolist() if isinstance(batch, torch.Tensor) else batch]


def neighbors(module, data, **options):
    return module.NeighborLoader(data, [-1], **{"batch_size": 16} | options)


def imbalanced(module, data):
    order = module.ImbalancedSampler(data)
    order.generator = torch.Generator().manual_seed(0)
    return neighbors(module, data, sampler=order, transform=lambda b: b.y[: b.batch_size])


def zipped(module, data, **options):
    links = module.LinkNeighborLoader(data, [-1])
    return module.ZipLoader([neighbors(module, data), links], batch_size=16, **options)


def small(data):
    return [data.subgraph(torch.arange(count)) for count in (5, 9, 7, 4)]


def thirds(module, data):
    class Thirds(module.GraphSAINTSampler):
        def _sample_nodes(self, batch_size):
            return torch.arange(0, self.N, 3)

    del data.title
    return Thirds(data, 1)


SCRIPTS = {
    "ImbalancedSampler": imbalanced,
    "ZipLoader": zipped,
    "ZipLoader in workers": lambda m, data: zipped(m, data, num_workers=1),
    "ZipLoader, filtering": lambda m, data: zipped(m, data, filter_per_worker=False),
    "PrefetchLoader": lambda m, data: m.PrefetchLoader(neighbors(m, data), "cpu"),
    "CachedLoader": lambda m, data: m.CachedLoader(neighbors(m, data)),
    "DynamicBatchSampler": lambda m, data: m.DataLoader(
        small(data), batch_sampler=m.DynamicBatchSampler(small(data), 14)
    ),
    "DataListLoader": lambda m, data: m.DataListLoader(small(data), 2),
    "DenseDataLoader": lambda m, data: m.DenseDataLoader([Data(x=x) for x in data.x[:4]], 2),
    "TemporalDataLoader": lambda m, data: m.TemporalDataLoader(TemporalData(*A, draw(9, 7)), 3),
    "NeighborSampler": lambda m, data: m.NeighborSampler(data.edge_index, [-1], batch_size=30),
    "RandomNodeSampler": lambda m, data: m.RandomNodeSampler(data, 2),
    "GraphSAINTSampler": thirds,
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_gives_pygs_batches(script):
    data = plain()
    got, want = (list(map(flat, script(module, data.clone()))) for module in (ours, theirs))
    assert got == want != []


def test_a_loader_has_pygs_mixins():
    loader = neighbors(ours, plain(), num_workers=1)
    assert isinstance(loader, ours.AffinityMixin)
    with loader.enable_memory_log(), loader.enable_cpu_affinity():
        assert len(list(loader)) == 4


@pytest.mark.parametrize(
    ("argument", "options"),
    [("sampler", {"sampler": [0, 60]}), ("batch_sampler", {"batch_sampler": [[0], [60]]})],
)
def test_a_bad_position_is_blamed_on_its_sampler(argument, options):
    with pytest.raises(IndexError, match=f"^{argument} holds 60"):
        list(ours.NeighborLoader(plain(), [1], **options))
