"""Each distinct row once, with an inverse index."""

import graphloader as gl
import pytest
import torch
from core_support import plain, random_graph
from tables_support import shop


@pytest.mark.parametrize("options", [{}, {"aggregate": {"x": "sum"}}, {"widen": ["half"]}])
def test_only_the_node_tables_change(device, options):
    graph = random_graph(nodes=40)
    graph.ndata["half"], graph.edata["w"] = torch.arange(40).half(), torch.arange(4000)
    graph.ndata["r"] = gl.Ragged(torch.arange(80), torch.arange(41) * 2)
    sampler = gl.NeighborSampler([4, 3], disjoint=True)
    options = {"batch_size": 10, "seed": 1, "device": device, "num_workers": 1} | options
    repeated = gl.DataLoader(graph, range(25), sampler, **options)
    distinct = gl.DataLoader(graph, range(25), sampler, distinct=True, **options)
    distinct.load_state_dict(repeated.state_dict())
    for batch, expected in zip(distinct, repeated, strict=True):
        assert expected.inverse is None and expected.distinct_id is None
        ids, inverse = vars(batch).pop("distinct_id"), vars(batch).pop("inverse")
        assert ids.tolist() == list(dict.fromkeys(batch.n_id.tolist()))
        assert len(ids) < len(inverse) and {*map(len, batch.ndata.values())} == {len(ids)}
        batch.ndata = {name: rows[inverse] for name, rows in batch.ndata.items()}
        assert plain(batch) == plain(expected)


def test_each_type_has_its_own_rows():
    graph = gl.read_tables(shop())
    sampler = gl.NeighborSampler([-1], disjoint=True)
    loader = gl.DataLoader(graph, {"orders": [2, 1, 0]}, sampler, distinct=True)
    batch = loader[0]
    assert plain(batch.distinct_id) == {"customers": [0, 1], "orders": [2, 1, 0]}
    assert plain(batch.inverse) == {"customers": [0, 1, 0], "orders": [0, 1, 2]}
    assert batch.ndata["customers"]["age"].tolist() == [28, 35]
    assert plain(loader.sample({"orders": []}).inverse) == {"customers": [], "orders": []}
    with pytest.raises(ValueError, match="distinct"):
        gl.DataLoader(graph, {"orders": [0]}, sampler, distinct=True, pad=True)
