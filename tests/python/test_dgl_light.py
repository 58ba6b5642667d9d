"""graphloader.dgl on a Graph, where it needs no DGL. tests/peers compares it with DGL."""

import os
import pickle
import subprocess
import sys

import graphloader
import pytest
import torch
from graphloader import dgl
from graphloader.dgl import EID, NID

A = [2, 1, 3, 4, 0, 5, 1], [0, 0, 1, 2, 1, 3, 2]
U = [1, 2, 3, 0, 0, 0], [0, 0, 0, 1, 2, 3]
BUYS, REV = ("u", "buys", "i"), ("i", "rev", "u")
FULL = dgl.MultiLayerFullNeighborSampler(1)


def plain(edges=A, count=8):
    graph = graphloader.Graph.from_edges(*edges, num_nodes=count)
    graph.ndata["x"] = torch.arange(count) * 10.0
    graph.edata["w"] = torch.arange(len(edges[0])) * 2.0
    return graph


def typed():
    edges = {BUYS: ([0, 1, 1], [0, 0, 2]), REV: ([0, 0, 2], [0, 1, 1])}
    graph = graphloader.Graph.from_edges(edges, num_nodes={"u": 3, "i": 4, "z": 2})
    graph.ndata["u"]["x"] = torch.tensor([5, 6, 7])
    return graph


def pairs_of(graph):
    src, dst = graph.edges()
    ends = graph.srcdata[NID][src].tolist(), graph.dstdata[NID][dst].tolist()
    return list(zip(*ends, strict=True))


def test_layerwise_inference_runs_as_written():
    graph, n, device = plain(), 8, torch.device("cpu")
    sampler = graphloader.dgl.MultiLayerFullNeighborSampler(1)
    loader = graphloader.dgl.NodeDataLoader(
        graph, torch.arange(n), sampler, device=device, batch_size=4096, shuffle=False,
        drop_last=False, num_workers=1, pin_memory=False, use_prefetch_thread=False,
        use_alternate_streams=False,
    )  # fmt: skip
    for want in ([30, 30, 50, 50, 0, 0, 0, 0], [80, 80, 30, 0, 0, 0, 0, 0]):
        sums = torch.zeros(n)
        for input_nodes, output_nodes, blocks in loader:
            block = blocks[0].int().to(device)
            assert torch.equal(block.srcdata[NID], input_nodes)
            src, dst = block.edges()
            rows = torch.zeros(block.num_dst_nodes())
            sums[output_nodes] = rows.index_add(0, dst, block.srcdata["x"][src])
        assert sums.tolist() == want
        graph.ndata["x"] = sums


def test_neither_peer_is_imported():
    code = "import sys, graphloader; sys.exit(bool({'dgl', 'torch_geometric'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("prefetch", [None, ["x"]])
def test_blocks_run_from_the_outermost_hop(prefetch):
    sampler = dgl.NeighborSampler([-1, -1, 0], prefetch_node_feats=prefetch)
    ((inputs, outputs, (outer, inner, last)),) = dgl.DataLoader(plain(), [0], sampler)
    assert (inputs.tolist(), outputs.tolist()) == ([0, 2, 1, 4, 3], [0])
    assert pairs_of(outer) == [(2, 0), (1, 0), (4, 2), (1, 2), (3, 1), (0, 1)]
    assert (pairs_of(inner), pairs_of(last)) == ([(2, 0), (1, 0)], [])
    assert outer.edata[EID].tolist() == [0, 1, 3, 6, 2, 4]
    assert outer.edata["w"].tolist() == [0, 2, 6, 12, 4, 8]
    assert outer.srcdata["x"].tolist() == [0, 20, 10, 40, 30]
    assert inner.srcdata["x"].tolist() == outer.dstdata["x"].tolist() == [0, 20, 10]
    assert outer.in_degrees().tolist() == [2, 2, 2]
    assert outer.out_degrees().tolist() == [1, 1, 2, 1, 1]
    assert repr(outer) == "Block(num_src_nodes=5, num_dst_nodes=3, num_edges=6)"


def test_features_of_a_block_can_be_changed():
    ((_, _, (block,)),) = dgl.DataLoader(plain(), [0], FULL)
    with block.local_scope():
        block.srcdata["h"] = block.srcdata.pop("x") + 1
        assert block.srcdata["h"].tolist() == [1, 21, 11] and "x" not in block.srcdata
    assert set(block.srcdata) == {"x", NID}
    with pytest.raises(ValueError, match="'h' has 3 rows; give 1"):
        block.dstdata["h"] = torch.zeros(3)
    assert pickle.loads(pickle.dumps(block)).srcdata["x"].tolist() == [0, 20, 10]


def test_gradients_reach_a_borrowed_table():
    graph, table = plain(), torch.ones(8, requires_grad=True)
    graph.ndata["x"] = graphloader.borrow(table)
    sampler = dgl.NeighborSampler([-1], prefetch_node_feats=["x"])
    ((_, _, (block,)),) = dgl.DataLoader(graph, [0], sampler)
    block.srcdata["x"].sum().backward()
    assert table.grad.tolist() == [1, 1, 1, 0, 0, 0, 0, 0]


def test_typed_blocks_answer_by_type():
    ((inputs, outputs, (block,)),) = dgl.DataLoader(typed(), {"i": [0]}, FULL)
    assert {name: ids.tolist() for name, ids in inputs.items()} == {"u": [0, 1], "i": [0], "z": []}
    assert list(outputs) == ["i"]
    assert block.srcdata["x"]["u"].tolist() == block.srcnodes["u"].data["x"].tolist() == [5, 6]
    assert [ids.tolist() for ids in block.edges("all", etype="buys")] == [[0, 1], [0, 0], [0, 1]]
    assert (block.num_src_nodes("u"), block.num_src_nodes(), block.num_edges(REV)) == (2, 3, 0)


@pytest.mark.parametrize("fanout", [-1, 2])
@pytest.mark.parametrize(
    "options",
    [
        {"exclude": "reverse_id", "reverse_eids": torch.tensor([3, 4, 5, 0, 1, 2])},
        {"exclude": lambda ids: torch.cat([ids, ids + 3])},
    ],
)
def test_excluded_edges_leave_the_fanout_to_the_others(fanout, options):
    sampler = dgl.as_edge_prediction_sampler(dgl.NeighborSampler([fanout]), **options)
    batches = list(dgl.DataLoader(plain(U, 4), [0] * 30, sampler))
    assert len(batches) == 30
    for _, pairs, (block,) in batches:
        assert (pairs_of(pairs), pairs.edata[EID].tolist()) == ([(1, 0)], [0])
        assert sorted(block.edata[EID].tolist()) == [1, 2]


def test_an_opened_store_serves_nodes_and_edges(tmp_path):
    plain(U, 4).save(tmp_path / "store")
    graph = graphloader.open(tmp_path / "store")
    ((_, _, (block,)),) = dgl.DataLoader(graph, [0], FULL)
    assert block.srcdata["x"].tolist() == [0, 10, 20, 30]
    sampler = dgl.as_edge_prediction_sampler(FULL, exclude=lambda ids: ids + 3)
    ((_, _, (block,)),) = dgl.DataLoader(graph, [0], sampler)
    assert block.edata["w"].tolist() == [0, 2, 4]


def test_global_negatives_are_distinct_and_neither_edges_nor_loops():
    sampler = dgl.as_edge_prediction_sampler(
        FULL, negative_sampler=dgl.negative_sampler.GlobalUniform(200)
    )
    ((_, _, negatives, _),) = dgl.DataLoader(plain(U, 4), [0, 1], sampler, batch_size=2)
    assert sorted(pairs_of(negatives)) == [(1, 2), (1, 3), (2, 1), (2, 3), (3, 1), (3, 2)]


def test_negatives_are_edges_only_where_a_seed_has_no_other():
    graph = graphloader.Graph.from_edges({BUYS: ([0, 0, 1, 1, 2], [0, 1, 0, 0, 1])})
    sampler = dgl.as_edge_prediction_sampler(
        FULL, negative_sampler=dgl.negative_sampler.Uniform(50)
    )

    def negatives(edges):
        ((_, _, drawn, _),) = dgl.DataLoader(graph, edges, sampler, batch_size=5)
        src, dst = drawn.edges()
        ids = drawn.ndata[NID]
        return set(zip(ids["u"][src].tolist(), ids["i"][dst].tolist(), strict=True))

    assert negatives([2, 4]) == {(1, 1), (2, 0)}
    assert negatives([0]) == {(0, 0), (0, 1)}


def test_out_edges_lead_back_to_the_seeds():
    sampler = dgl.NeighborSampler([-1], edge_dir="out")
    ((_, _, (block,)),) = dgl.DataLoader(plain(), [1], sampler)
    assert (block.edata[EID].tolist(), pairs_of(block)) == ([1, 6], [(0, 1), (2, 1)])
    assert block.edata["w"].tolist() == [2, 12]


@pytest.mark.parametrize(
    "make",
    [
        lambda _: dgl.ShaDowKHopSampler([1, 1], prefetch_edge_feats=["w"]),
        lambda _: dgl.SAINTSampler("node", 5, prefetch_ndata=["x"]),
        lambda _: dgl.SAINTSampler("walk", (3, 2)),
        lambda graph: dgl.ClusterGCNSampler(graph, 2, prefetch_edata=["w"]),
    ],
)
def test_subgraphs_have_every_edge_between_their_nodes(make):
    graph = plain()
    for batch in dgl.DataLoader(graph, range(2), make(graph), num_workers=1):
        part = batch[2] if isinstance(batch, tuple) else batch
        nodes, edges = part.ndata[NID].tolist(), list(zip(*A, strict=True))
        want = {e: pair for e, pair in enumerate(edges) if set(pair) <= set(nodes)}
        assert nodes and dict(zip(part.edata[EID].tolist(), pairs_of(part), strict=True)) == want
        assert torch.equal(part.ndata["x"], part.ndata[NID] * 10.0)
        assert torch.equal(part.edata["w"], part.edata[EID] * 2.0)


def test_labor_reaches_fewer_nodes_with_the_same_fanout():
    every = torch.cartesian_prod(torch.arange(20, 120), torch.arange(20)).T
    sizes = []
    for sampler in (dgl.LaborSampler([5]), dgl.NeighborSampler([5])):
        ((inputs, _, (block,)),) = dgl.DataLoader(
            plain(every, 120), range(20), sampler, batch_size=20
        )
        assert block.in_degrees().tolist() == [5] * 20
        sizes.append(len(inputs) - 20)
    assert sizes[0] == 5 and sizes[1] > 30


def test_torchs_seed_governs_each_epoch_whatever_the_workers():
    def epoch(workers):
        sampler = dgl.NeighborSampler([1])
        loader = dgl.DataLoader(
            plain(), [*range(8)] * 9, sampler, shuffle=True, num_workers=workers
        )
        return [inputs.tolist() for inputs, _, _ in loader]

    torch.manual_seed(0)
    first, second = epoch(0), epoch(0)
    torch.manual_seed(0)
    assert epoch(2) == first != second


def test_no_seeds_give_no_batches():
    assert list(dgl.DataLoader(plain(), [], FULL, shuffle=True)) == []
    assert list(dgl.DataLoader(typed(), {}, dgl.as_edge_prediction_sampler(FULL))) == []


def test_workers_keep_to_their_cores():
    cores, threads = os.sched_getaffinity(0), set(os.listdir("/proc/self/task"))
    loader = dgl.DataLoader(plain(), [*range(8)] * 9, FULL, num_workers=1)
    with loader.enable_cpu_affinity([min(cores)], [max(cores)]):
        batches = iter(loader)
        (worker,) = set(os.listdir("/proc/self/task")) - threads
        assert os.sched_getaffinity(int(worker)) == {min(cores)}
        assert os.sched_getaffinity(0) == {max(cores)}
        assert len(list(batches)) == 72
    assert os.sched_getaffinity(0) == cores


class Custom(dgl.NeighborSampler):
    def sample_blocks(self, graph, seeds):
        raise AssertionError


def predicting(**options):
    return {"graph_sampler": dgl.as_edge_prediction_sampler(FULL, **options)}


@pytest.mark.parametrize(
    ("error", "match", "options"),
    [
        (IndexError, "indices holds 8", {"indices": [8]}),
        (IndexError, "indices holds -1", {"indices": [-1]}),
        (IndexError, "indices holds 7", {"indices": [7]} | predicting()),
        (TypeError, "indices", {"indices": [1.0]}),
        (ValueError, "indices is a mask", {"indices": [True]}),
        (ValueError, "indices names no node type", {"graph": typed()}),
        (ValueError, "indices names 'w'", {"graph": typed(), "indices": {"w": [0]}}),
        (TypeError, "graph is a list", {"graph": []}),
        (TypeError, "graph_sampler", {"graph_sampler": graphloader.NeighborSampler([1])}),
        (TypeError, "graph_sampler is <class", {"graph_sampler": dgl.NeighborSampler}),
        (TypeError, "layer_dep", {"graph_sampler": dgl.LaborSampler([1], layer_dependency=True)}),
        (ValueError, "types", {"graph": typed(), "graph_sampler": dgl.SAINTSampler("node", 1)}),
        (TypeError, "sample_blocks", {"graph_sampler": Custom([1])}),
        (ValueError, "prob", {"graph_sampler": dgl.NeighborSampler([1], prob="p")}),
        (ValueError, "fanouts", {"graph_sampler": dgl.NeighborSampler([{"buys": 1}])}),
        (ValueError, "reverse_eids", predicting(exclude="reverse_id", reverse_eids=[])),
        (TypeError, "negative_sampler", predicting(negative_sampler=5)),
        (TypeError, "collate_fn", {"collate_fn": print}),
        (ValueError, "use_ddp", {"use_ddp": True}),
        (ValueError, "batch_size", {"batch_size": 0}),
    ],
)
def test_mistakes_with_the_loader_are_named(error, match, options):
    with pytest.raises(error, match=match):
        dgl.DataLoader(**{"graph": plain(), "indices": [0], "graph_sampler": FULL} | options)


@pytest.mark.parametrize(
    ("match", "make"),
    [
        ("edge_dir", lambda: dgl.NeighborSampler([-1], edge_dir="both")),
        ("prob and mask", lambda: dgl.NeighborSampler([1], prob="w", mask="w")),
        (r"fanouts\[1\]", lambda: dgl.NeighborSampler([1, -2])),
        ("mode", lambda: dgl.SAINTSampler("nodes", 1)),
        (r"budget\[0\]", lambda: dgl.SAINTSampler("walk", (0, 2))),
        ("k is 9", lambda: dgl.ClusterGCNSampler(plain(), 9)),
        ("balance_edges", lambda: dgl.ClusterGCNSampler(plain(), 2, balance_edges=True)),
        ("exclude", lambda: predicting(exclude="all")),
        ("reverse_etypes", lambda: predicting(exclude="reverse_types")),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(match, make):
    with pytest.raises(ValueError, match=match):
        make()
