"""The uniform neighbour sampler."""

import itertools
from collections import Counter

import graphloader as gl
import numpy as np
import pytest
import scipy.stats
import torch
from core_support import full_neighborhood, plain, random_edges, real_data, small_graph

# Seeds are fixed, so a failure is never a fluke of one run.
LEAST_P = 1e-4


def sample(graph, seeds, fanouts, device="cpu", **options):
    sampler = gl.NeighborSampler(fanouts, **options)
    return gl.DataLoader(graph, [], sampler, seed=0, device=device).sample(seeds)


def triples(part):
    return torch.cat([part.edge_index, part.e_id[None]]).T.tolist()


def test_two_full_hops_by_hand(device):
    batch = sample(small_graph(), [0], [-1, -1], device)
    assert batch.n_id.tolist() == [0, 2, 1, 4, 3]
    assert batch.edge_index.tolist() == [[1, 2, 3, 2, 4, 0], [0, 0, 1, 1, 2, 2]]
    assert batch.e_id.tolist() == [0, 1, 3, 6, 2, 4]
    assert (batch.num_sampled_nodes, batch.num_sampled_edges) == ([1, 2, 2], [2, 4])


def test_a_repeated_seed_keeps_both_places_and_each_gets_its_edges(device):
    batch = sample(small_graph(), [0, 0], [-1], device)
    assert batch.n_id.tolist() == [0, 0, 2, 1]
    assert triples(batch) == [[2, 0, 0], [3, 0, 1], [2, 1, 0], [3, 1, 1]]


def test_an_isolated_seed_is_a_batch_and_a_missing_one_an_error(device):
    assert sample(small_graph(), [7], [2, 2], device).n_id.tolist() == [7]
    for seed in (8, -1):
        with pytest.raises(IndexError, match=rf"seeds\[0\] is {seed}"):
            sample(small_graph(), [seed], [2], device)


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize("case", [*range(6), "facebook"])
def test_full_fanout_equals_brute_force(case, blocks, device):
    if case == "facebook":
        path = real_data(case) / "facebook_edges.csv"
        src, dst = np.loadtxt(path, np.int64, delimiter=",", skiprows=1).T.tolist()
        seeds, hops = list(range(0, 22470, 500)), 2
    else:
        src, dst = random_edges(case, 60, 40 * case + 1).tolist()
        seeds, hops = dst[:5] + src[:5] + dst[:1], case % 4
    batch = sample(gl.Graph.from_edges(src, dst), seeds, [-1] * hops, device, blocks=blocks)
    nodes, edges = full_neighborhood(src, dst, seeds, hops, blocks)
    assert batch.n_id.tolist() == nodes
    assert triples(batch) == list(itertools.chain(*edges))
    if blocks:
        assert [triples(block) for block in batch.blocks] == edges[::-1]
        sizes = [len(full_neighborhood(src, dst, seeds, h, True)[0]) for h in range(hops + 1)]
        assert [(b.num_dst, b.num_src) for b in batch.blocks[::-1]] == list(
            itertools.pairwise(sizes)
        )


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("fanout", [0, 1, 13, 64, 65, 90])
def test_each_node_gets_its_fanout_of_true_edges(fanout, replace, device):
    edges = random_edges(1, 50, 4000)
    batch = sample(gl.Graph.from_edges(*edges, 51), range(51), [fanout], device, replace=replace)
    batch = batch.to("cpu")
    assert torch.equal(batch.n_id[batch.edge_index], edges[:, batch.e_id])
    degree = edges[1].bincount(minlength=51)
    expected = degree.sign() * fanout if replace else degree.clamp(max=fanout)
    assert torch.equal(batch.edge_index[1].bincount(minlength=51), expected)
    assert replace or len(batch.e_id.unique()) == len(batch.e_id)


def picks_of_a_hub(degree, fanout, rows, replace):
    """Independent picks for `rows` copies of one node: each tree has a key of its own."""
    star = gl.Graph.from_edges(range(1, degree + 1), [0] * degree)
    return sample(star, [0] * rows, [fanout], replace=replace, disjoint=True).e_id.view(rows, -1)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    ("degree", "fanout"),
    [(7, 3), (70, 65), (300, 100), (10_000, 15), (43_691, 10), (100_000, 10), (100_000, 50_000)],
)
def test_every_neighbour_is_equally_likely(degree, fanout, replace):
    rows = max(10 * degree, 100_000) // fanout
    counts = picks_of_a_hub(degree, fanout, rows, replace).flatten().bincount(minlength=degree)
    # Without replacement the counts vary less, by the finite-population factor.
    shrink = 1 if replace else (degree - fanout) / (degree - 1)
    statistic = scipy.stats.chisquare(counts).statistic / shrink
    assert LEAST_P < scipy.stats.chi2.sf(statistic, degree - 1) < 1 - LEAST_P


def test_every_subset_is_equally_likely():
    subsets = Counter(map(frozenset, picks_of_a_hub(6, 3, 20_000, False).tolist()))
    assert len(subsets) == 20
    assert scipy.stats.chisquare(list(subsets.values())).pvalue > LEAST_P


def test_a_large_fanout_leaves_out_every_pair_equally_often():
    kept = torch.zeros(20_000, 67).scatter_(1, picks_of_a_hub(67, 65, 20_000, False), 1)
    pairs = Counter(map(tuple, (kept == 0).nonzero()[:, 1].view(-1, 2).tolist()))
    counts = [pairs[pair] for pair in itertools.combinations(range(67), 2)]
    assert scipy.stats.chisquare(counts).pvalue > LEAST_P


def test_picks_do_not_depend_on_the_other_seeds():
    graph = gl.Graph.from_edges(*random_edges(2))
    alone, together = sample(graph, [9], [3]), sample(graph, [4, 9], [3])
    assert plain(alone.e_id) == plain(together.e_id[3:])
