import graphloader as gl
import pytest
import torch
from core_support import make_loader, random_edges, random_graph

LINKS = random_edges(0)[:, :40]
# The times are too fine for the index's coarse clock, so the sampler reads them by edge id.
TIMES = torch.arange(4000) * 7 % 4000 + torch.arange(4000) % 2 * 2**50
CASES = {
    "plain": (range(40), {}),
    "blocks": (range(40), {"blocks": True}),
    "weighted": (range(40), {"weight": "w"}),
    "induced": (range(40), {"subgraph": "induced"}),
    "bidirectional": (range(40), {"subgraph": "bidirectional"}),
    "temporal": (gl.Nodes(range(40), time=[2000] * 40), {"edge_time": "t"}),
    "excluded": (gl.Links(LINKS, exclude="self"), {}),
}


@pytest.mark.parametrize("edge_features", [[], ["w"]])
@pytest.mark.parametrize("case", CASES)
def test_the_rest_of_a_batch_is_unchanged(case, edge_features, device):
    graph, (seeds, options) = random_graph(), CASES[case]
    graph.edata["w"], graph.edata["t"] = torch.arange(4000.0), TIMES
    sampler = gl.NeighborSampler([4, 3], **options)
    common = {"seed": 1, "edge_features": edge_features, "device": device}
    lean, full = (
        gl.DataLoader(graph, seeds, sampler, edge_ids=x, **common)[0] for x in (False, True)
    )
    assert len(full.e_id) > 100
    assert torch.equal(lean.n_id, full.n_id)
    for ours, theirs in zip(
        [lean, *(lean.blocks or [])], [full, *(full.blocks or [])], strict=True
    ):
        assert ours.e_id is None
        assert torch.equal(ours.edge_index, theirs.edge_index)
        for name in edge_features:
            assert torch.equal(ours.edata[name], theirs.e_id.float())


def test_edge_ids_must_be_a_bool():
    with pytest.raises(TypeError, match="edge_ids"):
        make_loader(edge_ids=[0, 1])
