"""LinkNeighborLoader beside PyG's."""

from collections import Counter

import pytest
import torch
from peer_graphs import BUYS, LIKES, assert_same_distribution, draw, random_edges
from pyg_data import assert_same, assert_same_epoch, ours, plain, real, theirs, typed
from torch_geometric.data import Data
from torch_geometric.sampler import NegativeSampling

PAIRS = random_edges(20, 20, 23, seed=5)
TIMED = {"time_attr": "time", "edge_label_time": draw(10, 23)}


def same(data, **options):
    assert_same_epoch("LinkNeighborLoader", data, [-1, -1], **{"batch_size": 6} | options)


def ident(options):
    return "-".join(options) if isinstance(options, dict) else None


@pytest.mark.parametrize(
    "options",
    [
        {"edge_label_index": None},
        {"edge_label": torch.rand(23, 2), "input_id": torch.arange(23) + 7},
        {"disjoint": True},
        {"subgraph_type": "induced"},
        TIMED,
        TIMED | {"time_attr": "edge_time"},
    ],
    ids=ident,
)
def test_plain_batches_are_pygs(options):
    same(plain(), **{"edge_label_index": PAIRS} | options)


@pytest.mark.parametrize("name", [BUYS, LIKES, ("i", "new", "u")])
@pytest.mark.parametrize(
    "options", [{"edge_label": draw(3, 23)}, {"disjoint": True}, TIMED], ids=ident
)
def test_typed_batches_are_pygs(name, options):
    same(typed(time="nodes"), edge_label_index=(name, PAIRS), **options)


def test_real_graphs_give_pygs_batches():
    same(typed(), edge_label_index=("u", "i"))
    same(real("cora"), batch_size=2048)
    same(real("acm"), edge_label_index=("paper", "pa", "author"), batch_size=4096)
    data = real("messages")
    links = {"edge_label_index": data.edge_index[:, :9000:300]}
    same(data, time_attr="time", edge_label_time=data.time[:9000:300] - 1, **links)


def forced(mode, amount, sizes):
    """Negatives without a choice, so that both libraries draw the same."""
    src, dst = (torch.eye(size)[size - 1] for size in sizes)
    return NegativeSampling(mode, amount, src_weight=src, dst_weight=dst)


@pytest.mark.parametrize("is_typed", [False, True])
@pytest.mark.parametrize(
    ("mode", "amount", "options"),
    [
        ("binary", 1, {}),
        ("binary", 0.4, {"edge_label": torch.tensor([0, 2] * 11 + [1])}),
        ("binary", 2, {"edge_label": torch.tensor([1.0, 2] * 11 + [1])}),
        ("binary", 2, {"disjoint": True}),
        ("binary", 1, TIMED),
        ("triplet", 1, {}),
        ("triplet", 3, {}),
        ("triplet", 1, {"disjoint": True}),
        ("triplet", 1, TIMED),
    ],
    ids=ident,
)
def test_batches_with_negatives_are_pygs(is_typed, mode, amount, options):
    data = typed(time="edges") if is_typed else plain()
    if is_typed:
        data["i"].x = torch.rand(21, 3)  # The last node is new, so no pair with it is an edge.
    else:
        data.x, data.y, data.time = torch.rand(61, 3), None, data.edge_time
    negatives = forced(mode, amount, (30, 21) if is_typed else (61, 61))
    links = (BUYS, PAIRS) if is_typed else PAIRS
    same(data, edge_label_index=links, neg_sampling=negatives, **options)


@pytest.mark.parametrize(("mode", "amount"), [("triplet", 3), ("binary", 0.5)])
def test_each_tree_is_numbered_by_its_link(mode, amount):
    data, times = plain(), TIMED["edge_label_time"]
    loader = ours.LinkNeighborLoader(
        data, [-1], PAIRS, neg_sampling=(mode, amount), batch_size=23, **TIMED
    )
    (batch,) = loader
    if mode == "triplet":
        assert torch.equal(batch.batch[batch.dst_neg_index].T, torch.arange(23).repeat(3, 1))
        assert (batch.time[batch.dst_neg_index] <= times[:, None]).all()
    else:
        assert batch.batch[batch.edge_label_index].tolist() == [[*range(23), *range(12)]] * 2
    sources = batch.edge_index[0]
    assert len(sources) and (batch.time[sources] <= times[batch.batch[sources]]).all()


def test_negatives_are_pygs_without_the_true_edges():
    edges = torch.tensor([[0, 1, 2, 3], [1, 2, 3, 0]])
    true = set(map(tuple, edges.T.tolist()))

    def negatives(module):
        torch.manual_seed(0)
        data = Data(edge_index=edges, num_nodes=4)
        (batch,) = module.LinkNeighborLoader(data, [1], neg_sampling_ratio=900, batch_size=4)
        return Counter(map(tuple, batch.n_id[batch.edge_label_index[:, 4:]].T.tolist()))

    got, want = negatives(ours), negatives(theirs)
    assert not true & set(got) and true < set(want)
    assert_same_distribution(got, Counter({k: n for k, n in want.items() if k not in true}))


def test_calling_the_loader_gives_pygs_batch():
    data, links = typed(), {"edge_label_index": (BUYS, PAIRS), "edge_label": draw(3, 23)}
    assert_same(*(m.LinkNeighborLoader(data, [-1], **links)([9, 2]) for m in (ours, theirs)))


@pytest.mark.parametrize(
    "options", [{"shuffle": True, "num_workers": 2}, {"sampler": [3, 1, 0, 2]}]
)
def test_a_link_without_a_true_negative_gets_one_of_pygs(options):
    edges = torch.tensor([[0, 0, 1, 2], [0, 1, 0, 1]])  # Node 0 has an edge to every destination.
    data = typed({"u": 3, "i": 2}, {BUYS: edges})
    loader = ours.LinkNeighborLoader(data, [1], BUYS, neg_sampling="triplet", **options)
    for batches in (list(loader), [loader([at]) for at in range(4)]):
        assert sorted(int(batch[BUYS].input_id) for batch in batches) == [0, 1, 2, 3]
        for batch in batches:
            link, items = int(batch[BUYS].input_id), batch["i"]
            assert items.n_id[items.dst_pos_index] == edges[1, link]
            assert link < 2 or items.n_id[items.dst_neg_index] == 1 - edges[1, link]


def test_links_before_every_node_have_no_negative():
    options = TIMED | {"edge_label_time": torch.full([23], -1), "neg_sampling": "binary"}
    with pytest.raises(ValueError, match=r"^neg_sampling has no node .* early$"):
        list(ours.LinkNeighborLoader(plain(), [1], PAIRS, **options))
