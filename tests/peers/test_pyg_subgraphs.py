"""ShaDow, GraphSAINT and Cluster-GCN beside PyG's."""

from collections import Counter

import pytest
import torch
from peer_graphs import A, assert_same_distribution, draw, random_edges
from pyg_data import assert_same, assert_same_epoch, ours, plain, real, theirs
from torch_geometric.data import Data
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.utils import coalesce, to_undirected


def simple():
    """PyG orders parallel edges arbitrarily here."""
    return plain(coalesce(random_edges()).flip(1))


@pytest.mark.parametrize("node_idx", [None, draw(60, 9), draw(2, 60).bool()])
def test_shadow_batches_are_pygs(node_idx):
    assert_same_epoch("ShaDowKHopSampler", simple(), 2, 100, node_idx, batch_size=7)


def test_shadow_on_a_sparse_adjacency_and_on_cora():
    data = ToSparseTensor()(Data(x=torch.rand(60, 2), edge_index=simple().edge_index))
    assert_same_epoch("ShaDowKHopSampler", data, 2, 100, batch_size=7)
    assert_same_epoch("ShaDowKHopSampler", real("cora"), 2, 999, torch.arange(90), batch_size=32)


@pytest.mark.parametrize("sparse_format", ["csr", "csc"])
def test_cluster_batches_are_pygs(sparse_format):
    class Given(theirs.ClusterData):
        def _metis(self, edge_index, num_nodes):
            return draw(6, num_nodes)  # The last two of eight clusters are empty.

    clusters = Given(plain(), 8, log=False, sparse_format=sparse_format)
    assert_same_epoch("ClusterLoader", clusters, batch_size=5)
    assert_same_epoch("ClusterLoader", clusters, batch_size=2, sampler=[5, 1, 7, 0])
    shuffled = ours.ClusterLoader(clusters, batch_size=3, shuffle=True)
    assert sum(batch.num_nodes for batch in shuffled) == 60


SAINTS = {
    "GraphSAINTNodeSampler": {},
    "GraphSAINTEdgeSampler": {},
    "GraphSAINTRandomWalkSampler": {"walk_length": 2},
}


@pytest.mark.parametrize("name", SAINTS)
def test_saint_batches_are_pygs_for_the_same_nodes(name):
    data = simple()
    data.n_id = torch.arange(60)
    options = SAINTS[name] | {"batch_size": 8, "num_steps": 3, "sample_coverage": 2, "log": False}
    loader, peer = (getattr(module, name)(data, **options) for module in (ours, theirs))
    batches = list(loader)
    assert len(loader) == len(batches) == 3
    for got in batches:
        peer._sample_nodes = lambda _, nodes=got.n_id: nodes
        want = next(iter(peer))
        for key in ("node_norm", "edge_norm"):
            assert (got[key].shape, got[key].dtype) == (want[key].shape, want[key].dtype)
            del got[key], want[key]
        assert_same(got, want)


@pytest.mark.parametrize("name", ["GraphSAINTNodeSampler", "GraphSAINTRandomWalkSampler"])
def test_saint_nodes_and_norms_are_distributed_as_pygs(name):
    data = Data(edge_index=to_undirected(A), n_id=torch.arange(6), e_id=torch.arange(12))
    options = SAINTS[name] | {"batch_size": 2, "num_steps": 600, "sample_coverage": 900}

    def run(module):
        torch.manual_seed(0)
        sets, norms = Counter(), torch.zeros(18)
        for batch in getattr(module, name)(data, log=False, **options):
            sets[tuple(batch.n_id.tolist())] += 1
            norms[batch.n_id], norms[6 + batch.e_id] = batch.node_norm, batch.edge_norm
        return sets, norms

    (got, got_norms), (want, want_norms) = run(ours), run(theirs)
    assert_same_distribution(got, want)
    assert torch.allclose(got_norms, want_norms, rtol=0.35), (
        got_norms.tolist(),
        want_norms.tolist(),
    )
