"""HeteroData in the form that RelBench gives it: TensorFrames, Unix seconds, tables without times,
and each direction of a reference sorted by its own sources.
"""

import warnings

import pytest
import torch
from graphloader import pyg as ours
from torch_frame import TensorFrame, stype
from torch_frame.data import MultiEmbeddingTensor, MultiNestedTensor
from torch_geometric import loader as theirs
from torch_geometric.data import HeteroData
from torch_geometric.utils import sort_edge_index

COUNTS = {"drivers": 12, "races": 20, "results": 150}
START = 1_700_000_000


def frame(count):
    """Each cell tells the row that it is in."""
    rows = torch.arange(count)
    features = {
        stype.numerical: rows[:, None].float(),
        stype.multicategorical: MultiNestedTensor.from_tensor_mat(
            [[row.repeat(row % 3)] for row in rows]
        ),
        stype.embedding: MultiEmbeddingTensor.from_tensor_list(
            [rows[:, None].repeat(1, 3).float()]
        ),
    }
    return TensorFrame(features, {kind: [kind.value] for kind in features})


@pytest.fixture(scope="module")
def data():
    data, generator = HeteroData(), torch.Generator().manual_seed(0)
    for name, count in COUNTS.items():
        data[name].tf = frame(count)
    for target in ("drivers", "races"):
        keys = torch.randint(COUNTS[target], (150,), generator=generator)
        pairs = torch.stack([torch.arange(150), keys])
        data["results", f"f2p_{target}", target].edge_index = sort_edge_index(pairs)
        data[target, f"rev_f2p_{target}", "results"].edge_index = sort_edge_index(pairs.flip(0))
    data["races"].time = START + torch.randperm(20, generator=generator) * 86400
    data["results"].time = data["races"].time[keys]
    return data


def load(module, data, **options):
    labels = torch.arange(24)

    def attach_labels(batch):
        batch["drivers"].y = labels[batch["drivers"].input_id]
        return batch

    return module.NeighborLoader(
        data,
        num_neighbors=[-1, -1],
        time_attr="time",
        input_nodes=("drivers", labels % 12),
        input_time=START + labels * 86400,
        transform=attach_labels,
        batch_size=10,
        **options,
    )


def contents(batch):
    """The nodes and edges, with each node as its tree and its row."""
    nodes = {
        name: list(zip(store.batch.tolist(), store.n_id.tolist(), strict=True))
        for name, store in batch.node_items()
    }
    edges = {
        key: sorted((nodes[key[0]][u], nodes[key[2]][v]) for u, v in index.T.tolist())
        for key, index in batch.edge_index_dict.items()
    }
    return {name: sorted(some) for name, some in nodes.items()}, edges


@pytest.mark.parametrize("subgraph_type", ["directional", "bidirectional"])
def test_batches_are_those_of_pyg(data, subgraph_type):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        mine = load(ours, data, subgraph_type=subgraph_type, timeless=["drivers"])
    for batch, peer in zip(mine, load(theirs, data, subgraph_type=subgraph_type), strict=True):
        assert contents(batch) == contents(peer)
        assert batch["results"].num_nodes == len(batch["results"].n_id) > 0
        for key in ("y", "seed_time"):
            assert torch.equal(batch["drivers"][key], peer["drivers"][key])
        assert set(batch.time_dict) == set(peer.time_dict) == {"races", "results"}
        for name, rows in batch.tf_dict.items():
            n_id = batch[name].n_id
            assert rows.feat_dict[stype.numerical][:, 0].tolist() == n_id.tolist()
            assert rows.feat_dict[stype.embedding].values[:, 2].tolist() == n_id.tolist()
            items = rows.feat_dict[stype.multicategorical].values
            assert torch.equal(items, n_id.repeat_interleave(n_id % 3))


def test_a_table_without_times_is_named_once(data):
    with pytest.warns(UserWarning, match=r"timeless=\['drivers'\]") as caught:
        loader = load(ours, data)
        list(loader), list(loader)
    assert len(caught) == 1
