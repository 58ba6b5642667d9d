"""What training scripts do with PyG's loaders, and their mistakes."""

import copy
import gc
import json
import os
import pickle
import subprocess
import sys
import threading

import pytest
import pytorch_lightning as lightning
import torch
from peer_graphs import BUYS, REV, A, draw
from pyg_data import assert_same, ours, plain, theirs, typed
from pytorch_lightning.utilities.data import _update_dataloader
from torch.utils.data import DistributedSampler
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphSAGE, to_hetero


def picks(loader):
    return [batch.e_id.tolist() for batch in loader]


def test_edits_to_data_are_seen_at_the_next_epoch():
    data = plain()
    loader = ours.NeighborLoader(data, [-1], batch_size=60, num_workers=1, persistent_workers=True)

    def check():
        assert_same(*loader, *theirs.NeighborLoader(loader.data.clone(), [-1], batch_size=60))

    check()
    data.x += 1
    check()
    data.x, data.extra = torch.rand(60, 5), torch.rand(200)
    del data.y
    check()
    data.x.share_memory_()
    data.edge_index[0] = draw(60, 200, seed=3)
    check()
    loader.data = plain(A, 60)
    check()


def resident():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_tables_are_not_copied():
    data = Data(x=torch.ones(8192, 4096), pos=torch.ones(4096, 8192).T, edge_index=A)
    before = resident()
    batch = next(iter(ours.NeighborLoader(data, [1])))
    assert batch.x.sum() == batch.pos.sum() == 2 * 4096
    assert resident() - before < data.x.nbytes / 2


def test_torchs_generators_govern_each_epoch_whatever_the_workers():
    data = plain()
    one, other = (
        ours.NeighborLoader(data, [2, 2], batch_size=8, shuffle=True, num_workers=n) for n in (0, 2)
    )
    torch.manual_seed(1)
    first, second = picks(one), picks(one)
    torch.manual_seed(1)
    assert picks(other) == first != second
    generator = torch.Generator()
    own = ours.NeighborLoader(data, [2], batch_size=8, shuffle=True, generator=generator)
    generator.manual_seed(5)
    first, state = picks(own), torch.get_rng_state()
    generator.manual_seed(5)
    assert picks(own) == first != picks(own)
    assert torch.equal(state, torch.get_rng_state())


TYPED_EPOCH = """
import sys
sys.modules.update(pyg_lib=None, torch_sparse=None)
import torch, torch_geometric
from graphloader.pyg import NeighborLoader
data = torch_geometric.data.HeteroData()
data["hub"].num_nodes = 1
for name in "abcd":
    data[name].num_nodes = 10
    data[name, "to", "hub"].edge_index = torch.stack([torch.arange(10), torch.zeros(10).long()])
torch.manual_seed(0)
(batch,) = NeighborLoader(data, [3], "hub", num_workers=int(sys.argv[1]))
print([ids.tolist() for ids in batch.e_id_dict.values()])
"""


def test_typed_picks_repeat_across_processes_without_pygs_extensions():
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", TYPED_EPOCH, number], env=os.environ | {"PYTHONHASHSEED": number}
        )
        for number in "02"
    ]
    assert outputs[0] == outputs[1]
    assert [len(ids) for ids in json.loads(outputs[0])] == [3] * 4


def test_node_types_known_only_from_edges():
    data = HeteroData()
    data[BUYS].edge_index = torch.tensor([[0, 1, 1], [0, 0, 2]])
    with pytest.warns(UserWarning, match="num_nodes"):
        batch = ours.NeighborLoader(data, [-1], "i")([2])
    assert (batch["u"].n_id.tolist(), batch[BUYS].e_id.tolist()) == ([1], [2])


def test_gradients_reach_the_features():
    data = plain()
    data.x = torch.nn.Parameter(data.x)
    batch = next(iter(ours.NeighborLoader(data, [2], batch_size=5, num_workers=1, pin_memory=True)))
    batch.x.sum().backward()
    assert torch.equal(data.x.grad[:, 0], batch.n_id.bincount(minlength=60).float())


def test_trimmed_layers_give_the_whole_graphs_result():
    data, model = plain(), GraphSAGE(3, 4, 2)
    outputs = [
        model(
            batch.x,
            batch.edge_index,
            num_sampled_nodes_per_hop=batch.num_sampled_nodes,
            num_sampled_edges_per_hop=batch.num_sampled_edges,
        )[: batch.batch_size]
        for batch in ours.NeighborLoader(data, [-1, -1], batch_size=9, num_workers=2)
    ]
    assert torch.allclose(torch.cat(outputs), model(data.x, data.edge_index), atol=1e-5)


def test_to_hetero_gives_the_whole_graphs_result():
    data = typed()
    data["z", "in", "z"].edge_index = A[:, :0]
    model = to_hetero(GraphSAGE(3, 4, 2), data.metadata())
    outputs = [
        model(batch.x_dict, batch.edge_index_dict)["i"][: batch["i"].batch_size]
        for batch in ours.NeighborLoader(data, [-1, -1], "i", batch_size=6)
    ]
    want = model(data.x_dict, data.edge_index_dict)["i"]
    assert torch.allclose(torch.cat(outputs), want, atol=1e-5)


def test_lightning_rebuilds_loaders_for_each_rank():
    nodes = ours.NeighborLoader(typed(), [2], ("i", torch.tensor([3, 2, 1, 0])), batch_size=2)
    pairs = (BUYS, torch.tensor([[0, 0, 0, 0], [3, 2, 1, 0]]))
    links = ours.LinkNeighborLoader(typed(), [2], pairs, neg_sampling="binary", batch_size=2)
    for rank, want in enumerate([[3, 1], [2, 0]]):
        sampler = DistributedSampler(nodes.dataset, 2, rank, shuffle=False)
        (batch,) = _update_dataloader(nodes, sampler)
        assert batch["i"].n_id[:2].tolist() == want
        (batch,) = _update_dataloader(links, sampler)
        assert batch["i"].n_id[batch[BUYS].edge_label_index[1, :2]].tolist() == want
        assert batch[BUYS].edge_label.tolist() == [1, 1, 0, 0]


def test_lightning_trains_under_ddp(tmp_path, monkeypatch):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    seen = []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = GraphSAGE(3, 4, 1)

        def train_dataloader(self):
            return ours.NeighborLoader(plain(), [2], batch_size=16, shuffle=True, num_workers=1)

        def training_step(self, batch, _):
            assert isinstance(self.trainer.train_dataloader.sampler, DistributedSampler)
            seen.extend(batch.input_id.tolist())
            return self.net(batch.x, batch.edge_index).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    lightning.Trainer(
        accelerator="cpu", strategy="ddp", max_epochs=2, default_root_dir=tmp_path, **quiet
    ).fit(Model())
    torch.distributed.destroy_process_group()
    assert sorted(seen[:60]) == sorted(seen[60:]) == list(range(60)) and seen[:60] != seen[60:]


def test_a_sampler_may_yield_whole_batches():
    loader = ours.NeighborLoader(plain(), [1], sampler=[[5, 3], [9]], batch_size=None)
    assert [batch.input_id.tolist() for batch in loader] == [[5, 3], [9]]


def test_a_loader_shows_its_settings():
    assert repr(ours.NeighborLoader(plain(), [2, 1], batch_size=8)) == (
        "NeighborLoader(num_neighbors=[2, 1], batch_size=8, num_workers=0, device='cpu')"
    )
    assert "walk_length=3" in repr(ours.GraphSAINTRandomWalkSampler(plain(), 8, 3))


def test_copies_of_a_loader_work():
    loader = ours.NeighborLoader(typed(), [-1], "i", batch_size=20)
    assert_same(*pickle.loads(pickle.dumps(loader)), *loader)
    assert_same(*copy.deepcopy(loader), *loader)


def test_abandoned_epochs_leave_nothing_behind():
    def held():
        gc.collect()
        return [len(os.listdir(f"/proc/self/{kind}")) for kind in ("task", "fd")]

    loaders = [ours.NeighborLoader(typed(), [2], t, batch_size=10, num_workers=2) for t in "ui"]
    before = held()
    for epoch in range(600):
        if epoch == 100:
            warm = resident()
        for _ in loaders[epoch % 2]:
            if epoch % 4 < 2:
                break
    assert held() == before
    assert resident() - warm < 4 << 20


def test_a_slow_transform_runs_on_the_callers_thread_without_a_time_limit():
    def slow(batch):
        threading.Event().wait(0.2)
        return threading.current_thread()

    options = {"batch_size": 60, "num_workers": 1, "timeout": 0.01, "transform": slow}
    assert list(ours.NeighborLoader(plain(), [1], **options)) == [threading.current_thread()]


def test_seeds_without_edges_or_neighbours():
    assert list(ours.NeighborLoader(plain(), [2], [], shuffle=True)) == []
    assert list(ours.LinkNeighborLoader(plain(), [2], A[:, :0], neg_sampling="binary")) == []
    assert ours.NeighborLoader(plain(A, 8), [2])([7]).n_id.tolist() == [7]
    assert ours.NeighborLoader(Data(x=torch.rand(3, 1)), [2])([1]).n_id.tolist() == [1]
    with pytest.warns(UserWarning, match="no edge type enters 'z'"):
        (batch,) = ours.NeighborLoader(typed(), [2], "z", batch_size=2)
    assert batch.num_edges == 0


def changed(data, **attributes):
    for key, value in attributes.items():
        data[key] = value
    return data


@pytest.mark.parametrize(
    ("error", "match", "options"),
    [
        (IndexError, "input_nodes holds 60", {"input_nodes": [60]}),
        (IndexError, "input_nodes holds -1", {"input_nodes": [-1]}),
        (TypeError, "input_nodes", {"input_nodes": torch.tensor([1.0])}),
        (ValueError, "input_nodes is a mask", {"input_nodes": torch.ones(59).bool()}),
        (ValueError, "input_nodes", {"input_nodes": "u"}),
        (ValueError, "input_nodes names the type 'w'", {"data": typed(), "input_nodes": "w"}),
        (TypeError, "input_nodes", {"data": typed(), "input_nodes": {"u": [0]}}),
        (ValueError, "num_neighbors", {"num_neighbors": [-2]}),
        (TypeError, "num_neighbors", {"num_neighbors": 5}),
        (
            ValueError,
            "num_neighbors",
            {"data": typed(), "input_nodes": "u", "num_neighbors": {REV: [1]}},
        ),
        (ValueError, "input_time", {"input_time": draw(9, 60)}),
        (ValueError, "input_time", {"input_time": draw(9, 59), "time_attr": "time"}),
        (ValueError, "input_time", {"time_attr": "edge_time"}),
        (ValueError, "input_id", {"input_id": [1]}),
        (ValueError, "time_attr", {"time_attr": "sizes"}),
        (ValueError, "weight_attr", {"weight_attr": "time"}),
        (ValueError, "weight", {"data": changed(plain(), w=-torch.ones(200)), "weight_attr": "w"}),
        (ValueError, "subgraph_type", {"subgraph_type": "all"}),
        (ValueError, "temporal_strategy", {"temporal_strategy": "first"}),
        (TypeError, "neighbor_sampler", {"neighbor_sampler": object()}),
        (TypeError, "transform_sampler_output", {"transform_sampler_output": 1}),
        (TypeError, "data is a tuple", {"data": (None, None)}),
        (
            IndexError,
            "edge_index.*5",
            {"data": Data(num_nodes=3, edge_index=torch.tensor([[0], [5]]))},
        ),
        (TypeError, "edge_index", {"data": Data(num_nodes=8, edge_index=A.float())}),
        (ValueError, "edge_index", {"data": Data(num_nodes=8, edge_index=A.T)}),
        (ValueError, "device", {"device": "tpu"}),
    ],
)
def test_mistakes_with_nodes_are_named(error, match, options):
    with pytest.raises(error, match=match):
        ours.NeighborLoader(**{"data": plain(), "num_neighbors": [2]} | options)


@pytest.mark.parametrize(
    ("error", "match", "options"),
    [
        (IndexError, "edge_label_index holds 60", {"edge_label_index": [[0], [60]]}),
        (TypeError, "edge_label_index", {"edge_label_index": A.float()}),
        (ValueError, "edge_label_index", {"edge_label_index": A.T}),
        (ValueError, "edge_label_index", {"data": typed(), "edge_label_index": ("u", "x", "i")}),
        (TypeError, "edge_label_index", {"data": typed()}),
        (ValueError, "edge_label has", {"edge_label": [1]}),
        (ValueError, "edge_label is", {"edge_label": [1] * 200, "neg_sampling": "triplet"}),
        (ValueError, "edge_label_time", {"time_attr": "time"}),
        (ValueError, "edge_label_time", {"time_attr": "time", "edge_label_time": [1]}),
        (ValueError, "neg_sampling", {"neg_sampling": "hard"}),
        (ValueError, "neg_sampling_ratio", {"neg_sampling_ratio": -1}),
    ],
)
def test_mistakes_with_links_are_named(error, match, options):
    with pytest.raises(error, match=match):
        ours.LinkNeighborLoader(**{"data": plain(), "num_neighbors": [2]} | options)
