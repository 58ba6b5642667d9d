"""A training table as the seeds, and fan-outs for many edge types."""

import graphloader as gl
import pytest
import torch
from core_support import plain, random_graph
from tables_support import days, shop

TO_ORDERS = ("orders", "f2p_customer", "customers")
TO_CUSTOMERS = ("customers", "rev_f2p_customer", "orders")


def test_each_seed_keeps_its_own_label(device):
    graph = gl.read_tables(shop())
    ids = graph.find_nodes(["bob", "ann", "bob"], "customers")
    times = days("2024-03-02", "2024-03-09", "2024-03-09")
    seeds = gl.Nodes({"customers": ids}, time=times, label=[[1.0, 0], [1, 1], [2, 2]])
    sampler = gl.NeighborSampler([-1], node_time="_time")
    loader = gl.DataLoader(graph, seeds, sampler, batch_size=2, shuffle=True, device=device)
    for batch in loader:
        orders, rows = batch.label["customers"].T
        assert rows.tolist() == batch.input_id["customers"].tolist()
        assert orders.tolist() == batch.batch["orders"].bincount().tolist()


def test_labels_follow_a_mask():
    graph, sampler = random_graph(), gl.NeighborSampler([2])
    mask, labels = torch.arange(300) % 7 == 0, torch.arange(300) * 2
    for given in (labels, labels[mask]):
        batch = gl.DataLoader(graph, gl.Nodes(mask, label=given), sampler, shuffle=True)[0]
        assert torch.equal(batch.label, batch.n_id[: batch.batch_size] * 2)
    with pytest.raises(ValueError, match=r"label has shape \[5\].* 43 seeds"):
        gl.DataLoader(graph, gl.Nodes(mask, label=labels[:5]), sampler)


def test_a_default_fills_in_the_other_edge_types():
    graph = gl.read_tables(shop())

    def batch(*fanouts, **options):
        sampler = gl.NeighborSampler(*fanouts, **options)
        return plain(gl.DataLoader(graph, {"orders": [0]}, sampler, seed=0)[0])

    whole = batch({TO_ORDERS: [0, 0], TO_CUSTOMERS: [2, 2]})
    assert batch({TO_ORDERS: [0, 0]}, default=[2, 2]) == whole != batch([2, 2])
    assert batch({}, default=[2, 2]) == batch([2, 2])
    with pytest.raises(ValueError, match="or give a default"):
        batch({TO_ORDERS: [0, 0]})
    with pytest.raises(ValueError, match="as many hops"):
        batch({TO_ORDERS: [0, 0]}, default=[2])
    with pytest.raises(ValueError, match="not a dict"):
        batch([1], default=[2])
