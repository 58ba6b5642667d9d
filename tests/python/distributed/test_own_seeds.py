"""Each rank is dealt the seeds that it owns."""

import json

import graphloader as gl
import pytest
import torch
import torch.distributed as dist
from core_support import plain
from distributed_cases import (
    BUYS,
    CASES,
    SEEDS,
    TYPED,
    case_loader,
    make_graph,
    partition_of,
    two_epochs,
)
from ranks import assert_dealt, error_of, in_turn

OWN = {"distributed": True, "own_seeds": True}
EVEN = [node % 7 % 3 for node in range(125)]
#: Rank 1 owns nothing, and rank 0 more than its share.
UNEVEN = [0] * 100 + [2] * 25


def dealt_by_hand(batches, owners, ranks):
    """`batches` are positions in the plain order."""
    dealt, spare = [[] for _ in batches], []
    for position in (position for batch in batches for position in batch):
        own = range(owners[position], len(batches), ranks)
        open_ones = [dealt[i] for i in own if len(dealt[i]) < len(batches[i])]
        (open_ones[0] if open_ones else spare).append(position)
    for batch, like in zip(dealt, batches, strict=True):
        while len(batch) < len(like):
            batch.append(spare.pop(0))
    return dealt


def assert_dealt_to_owners(ranks, name, folder, owners, **options):
    """The batches are those of one machine that is given the order."""
    got = ranks(two_epochs, name, folder, OWN | options)
    count = len(owners)
    nodes = gl.Graph.from_edges([], [], count)
    order = {"batch_size": 7, "shuffle": True, "seed": 11} | options
    shuffler = gl.DataLoader(nodes, range(count), gl.NeighborSampler([]), **order)
    for epoch in range(2):
        batches = [batch.input_id.tolist() for batch in shuffler]
        if options.get("drop_last"):
            batches = batches[: len(batches) // ranks.size * ranks.size]
        given = {"batch_sampler": dealt_by_hand(batches, owners, ranks.size), "shuffle": False}
        assert_dealt([epochs[epoch] for epochs in got], two_epochs(name, None, given)[epoch])


@pytest.mark.parametrize("assignment", [EVEN, UNEVEN], ids=["even", "uneven"])
@pytest.mark.parametrize(
    "options", [{}, {"shuffle": False}, {"drop_last": True, "batch_size": 5}, {"batch_size": 99}]
)
def test_ranks_get_their_own_nodes_while_they_have_room(ranks_of, tmp_path, assignment, options):
    folder = partition_of("plain", 3, tmp_path, assignment)
    owners = [assignment[seed] for seed in SEEDS]
    assert_dealt_to_owners(ranks_of(3), "uniform", folder, owners, **options)


def test_a_link_goes_with_its_source(ranks_of, tmp_path):
    owners = [EVEN[node] for node in make_graph("plain").edges()[0][:37]]
    assert_dealt_to_owners(ranks_of(3), "links", partition_of("plain", 3, tmp_path, EVEN), owners)


def test_seeds_of_each_type_go_by_the_owners_of_that_type(ranks_of, tmp_path):
    assignment = {"u": EVEN[:17], "i": EVEN[3:43], "z": [0]}
    folder, graph = partition_of("typed", 3, tmp_path, assignment), make_graph("typed")
    owners = [assignment[name][node] for name in graph.node_types for node in TYPED.get(name, ())]
    assert_dealt_to_owners(ranks_of(3), "typed", folder, owners)
    owners = [assignment["u"][node] for node in graph.edges(BUYS)[0][:30]]
    assert_dealt_to_owners(ranks_of(3), "typed links", folder, owners)


@pytest.mark.parametrize(("name", "drop_last"), [("no seeds", False), ("one seed", True)])
def test_an_epoch_may_be_empty(ranks_of, tmp_path, name, drop_last):
    folder = partition_of(CASES[name]()[0], 2, tmp_path)
    assert ranks_of(2)(two_epochs, name, folder, OWN | {"drop_last": drop_last}) == [[[], []]] * 2


def seeds_and_bytes(folder, own_seeds):
    loader = gl.DataLoader(
        gl.open(folder),
        torch.arange(400) % 2 == 0,
        gl.NeighborSampler([3, 3]),
        batch_size=20,
        shuffle=True,
        seed=0,
        placement=gl.Placement(remote_cache_bytes=0),
        distributed=True,
        own_seeds=own_seeds,
    )
    seeds = torch.cat([batch.input_id for batch in loader])
    return sorted(seeds.tolist()), loader.stats()["bytes_received"]


def test_two_communities_exchange_next_to_nothing(ranks_of, tmp_path):
    src, dst = torch.randint(200, (2, 4000), generator=torch.Generator().manual_seed(0))
    half = torch.arange(4000) % 2 * 200
    graph = gl.Graph.from_edges(src + half, dst + half, 400)
    graph.ndata["x"] = torch.ones(400, 64)
    gl.partition(graph, tmp_path / "shards", 2, assignment=torch.arange(400) // 200)
    any_seeds, own = (ranks_of(2)(seeds_and_bytes, tmp_path / "shards", on) for on in (False, True))
    assert [seeds for seeds, _ in own] == [[*range(0, 200, 2)], [*range(200, 400, 2)]]
    assert own[0][1] * 20 < any_seeds[0][1]


def first_step_and_state(folder):
    loader = case_loader("uniform", folder, **OWN)
    list(loader)
    return plain(next(iter(loader))), json.dumps(loader.state_dict())


def resumed(folder, state, options):
    loader = case_loader("uniform", folder, seed=3, **options)
    error = error_of(loader.load_state_dict, json.loads(state))
    return plain(loader) if error == "no error" else error


def second_epoch(folder):
    loader = case_loader("uniform", folder, **OWN)
    loader.set_epoch(1)
    return plain(loader)


def test_a_state_goes_on_with_the_same_partition_and_no_other(ranks_of, tmp_path):
    ranks, moved = ranks_of(3), [EVEN[0], (EVEN[1] + 1) % 3, *EVEN[2:]]
    first, again, other = (
        partition_of("plain", 3, tmp_path / name, assignment)
        for name, assignment in (("first", EVEN), ("again", EVEN), ("other", moved))
    )
    delivered, states = zip(*ranks(first_step_and_state, first), strict=True)
    (state,) = set(states)
    rest = in_turn(ranks(resumed, again, state, OWN))
    assert [*delivered, *rest] == in_turn(ranks(second_epoch, first))
    for folder, options in (other, OWN), (first, {"distributed": True}):
        for error in ranks(resumed, folder, state, options):
            assert "own_seeds.owners is " in error


def refusals(folder):
    return [
        error_of(case_loader, "uniform", **OWN),
        error_of(case_loader, "uniform", folder, batch_sampler=[[0]], shuffle=False, **OWN),
        error_of(case_loader, "uniform", folder, distributed=True, own_seeds=dist.get_rank() == 0),
    ]


def test_it_needs_a_shard_the_order_to_itself_and_all_ranks(ranks_of, tmp_path):
    for whole, ordered, alone in ranks_of(2)(refusals, partition_of("plain", 2, tmp_path)):
        assert "no rank owns a seed" in whole
        assert "own_seeds and batch_sampler each decide the order" in ordered
        assert "the ranks differ: own_seeds.ranks" in alone
