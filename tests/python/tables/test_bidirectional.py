"""RelBench sorts each direction of a reference apart, so edge i does not reverse edge i."""

import graphloader as gl
import pytest
import torch

THERE, BACK = ("a", "to", "b"), ("b", "rev_to", "a")


@pytest.mark.parametrize("seed", range(3))
def test_a_mirrored_edge_has_its_own_id_and_data(seed, device):
    generator = torch.Generator().manual_seed(seed)
    pairs = torch.randint(12, (2, 90), generator=generator)
    order = torch.randperm(90, generator=generator)
    edges = {THERE: pairs, BACK: pairs.flip(0)[:, order]}
    graph = gl.Graph.from_edges(edges)
    for key, ends in edges.items():
        graph.edata[key]["ends"] = ends.T
    sampler = gl.NeighborSampler([2, 2], subgraph="bidirectional")
    batch = gl.DataLoader(graph, {"b": [0, 1]}, sampler, device=device)[0].to("cpu")
    for key, (src, dst) in batch.edge_index.items():
        ends = torch.stack([batch.n_id[key[0]][src], batch.n_id[key[2]][dst]])
        assert len(src) > 4 and torch.equal(edges[key][:, batch.e_id[key]], ends)
        assert torch.equal(batch.edata[key]["ends"].T, ends)


def test_other_edges_are_no_reverse():
    graph = gl.Graph.from_edges({THERE: ([0, 1], [0, 1]), BACK: ([0, 1], [1, 0])})
    with pytest.raises(ValueError, match="each turned round"):
        gl.DataLoader(graph, {"b": [0]}, gl.NeighborSampler([2], subgraph="bidirectional"))
