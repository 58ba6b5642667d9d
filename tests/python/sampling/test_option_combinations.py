"""Random typed graphs under random combinations of every option, against the oracle."""

import random
from dataclasses import replace

import graphloader as gl
import pytest
import torch
from sampling_oracle import Replay, World, columns, reverse_type

pytestmark = pytest.mark.filterwarnings("ignore:time does not limit")

#: Ticks become times of these dtypes. The widest span more than the index's 32 bits.
CLOCKS = [
    (torch.int32, lambda tick: tick - 4, 1),
    (torch.int64, lambda tick: (tick // 4 - 1) * 2**60 + tick, 1),
    (torch.float32, lambda tick: (tick - 4) / 4, 0.25),
    (torch.float64, lambda tick: 1e9 + tick / 2**20, 2**-20),
]


class Case:
    def __init__(self, number):
        self.rng = rng = random.Random(number)
        self.world = world = World.draw(rng)
        self.dtype, self.clock, tick = rng.choice(CLOCKS)
        hops = rng.randint(0, 3)
        options = {name: rng.random() < 0.3 for name in ("replace", "disjoint", "labor", "blocks")}
        options["direction"] = "in" if options["blocks"] else rng.choice(["in", "out"])
        if rng.random() < 0.6:
            values = rng.choice([[False, True, True], [0.0, 0.5, 3.0, 1e-30], [1, 2, 7]])
            for name in self.most_of(world.edges):
                world.weights[name] = torch.tensor(rng.choices(values, k=len(world.edges[name])))
            options["weight"] = "w"
        self.timed = rng.choice([None, "node_time", "edge_time"])
        if self.timed == "node_time":
            world.node_times = {n: self.times(world.counts[n]) for n in self.most_of(world.counts)}
        elif self.timed:
            world.edge_times = {
                n: self.times(len(world.edges[n])) for n in self.most_of(world.edges)
            }
        if self.timed:
            options[self.timed] = "t"
            options["inclusive"], options["most_recent"] = rng.random() < 0.5, rng.random() < 0.4
            options["window"] = rng.choice([None, None, 0, 3 * tick])
        fanouts = {name: rng.choices([-1, 0, 1, 2, 2, 3], k=hops) for name in world.edges}
        self.sampler = gl.NeighborSampler(fanouts, **options)
        self.graph = world.graph()

    def most_of(self, names):
        return [name for at, name in enumerate(names) if at == 0 or self.rng.random() < 0.8]

    def times(self, count):
        ticks = (self.rng.randrange(10) for _ in range(count))
        return torch.tensor([self.clock(tick) for tick in ticks], dtype=self.dtype)

    def draw(self, seeds, **changes):
        return gl.DataLoader(self.graph, seeds, replace(self.sampler, **changes), seed=5)[0]

    def check_every_shape(self, seeds, replay):
        directional = self.draw(seeds)
        replay.check_directional(directional)
        if not self.sampler.blocks:
            replay.check_induced(self.draw(seeds, subgraph="induced"))
            replay.check_bidirectional(self.draw(seeds, subgraph="bidirectional"), directional)


@pytest.mark.parametrize("number", range(300))
def test_node_batches_follow_the_definition(number):
    case = Case(number)
    rng, counts = case.rng, case.world.counts
    ids = {n: rng.choices(range(counts[n]), k=3) for n in case.most_of(counts) if counts[n]}
    times = {name: case.times(3) for name in ids}
    seeds = {name: list(zip(ids[name], times[name].tolist(), strict=True)) for name in ids}
    given = gl.Nodes(ids, time=times if case.timed else None)
    case.check_every_shape(given, Replay(case.world, case.sampler, seeds))


@pytest.mark.parametrize("number", range(300, 500))
def test_link_batches_follow_the_definition(number):
    case = Case(number)
    rng, world = case.rng, case.world
    links, times = {}, {}
    for name in rng.sample(list(world.edges), 2):
        stranger = rng.randrange(world.counts[name[0]]), rng.randrange(world.counts[name[2]])
        links[name] = [*world.edges[name][:3], stranger]
        times[name] = case.times(len(links[name]))
    exclude = rng.choice([None, "self", "both"])
    given = gl.Links(
        {name: columns(pairs) for name, pairs in links.items()},
        time=times if case.timed else None,
        negatives=0 if case.timed == "node_time" else rng.randint(0, 2),
        triplets=rng.random() < 0.5,
        strict=False,
        exclude=exclude,
        sort=rng.random() < 0.5,
    )
    batch = case.draw(given)

    excluded, ends = set(), {name: {} for name in world.counts}
    for name, pairs in links.items():
        for edge, pair in enumerate(world.edges[name]):
            if exclude and pair in pairs:
                excluded |= {
                    (name, edge),
                    (reverse_type(name) if exclude == "both" else name, edge),
                }
        index = batch.edge_label_index[name].tolist()
        when = batch.edge_label_time[name].tolist() if case.timed else [None] * len(index[0])
        for side, node_type in enumerate(name[::2]):
            nodes = batch.n_id[node_type][index[side]].tolist()
            assert nodes[: len(pairs)] == [pair[side] for pair in pairs]
            ends[node_type].update(zip(index[side], zip(nodes, when, strict=True), strict=True))
        assert not case.timed or when[: len(pairs)] == times[name].tolist()
    seeds = {name: [found[local] for local in range(len(found))] for name, found in ends.items()}
    case.check_every_shape(given, Replay(world, case.sampler, seeds, excluded))


@pytest.mark.parametrize("number", range(20))
def test_workers_do_not_change_batches(number):
    case = Case(number)
    count = case.world.counts["a"]
    seeds = gl.Nodes({"a": range(count)}, time={"a": case.times(count)} if case.timed else None)

    def epoch(workers):
        loader = gl.DataLoader(
            case.graph, seeds, case.sampler, batch_size=2, shuffle=True, seed=1, num_workers=workers
        )
        return [[ids.tolist() for ids in (*b.n_id.values(), *b.e_id.values())] for b in loader]

    assert epoch(0) == epoch(1) == epoch(4)
