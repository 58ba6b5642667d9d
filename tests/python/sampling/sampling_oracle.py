"""Slow, obvious answers in plain Python, against which the samplers are checked."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import accumulate

import graphloader as gl
import torch
from scipy import stats

#: Small graphs as (src, dst) pairs by edge id. A has 8 nodes, U 4 and S 5.
A = [(2, 0), (1, 0), (3, 1), (4, 2), (0, 1), (5, 3), (1, 2)]
U = [(1, 0), (2, 0), (3, 0), (0, 1), (0, 2), (0, 3)]
S = [(1, 0), (2, 0), (3, 0), (4, 1)]


def columns(pairs):
    return torch.tensor(pairs, dtype=torch.int64).reshape(-1, 2).T


def graph_of(pairs, num_nodes=None, **edata):
    graph = gl.Graph.from_edges(*columns(pairs), num_nodes=num_nodes)
    graph.edata.update(edata)
    return graph


def star(degree, **edata):
    """Edge i goes from node i + 1 to node 0."""
    graph = gl.Graph.from_edges(range(1, degree + 1), torch.zeros(degree, dtype=torch.int64))
    graph.edata.update(edata)
    return graph


def sample(graph, seeds, fanouts, seed=0, **options):
    """One batch of all the seeds."""
    sampler = gl.NeighborSampler(fanouts, **options)
    return gl.DataLoader(graph, seeds, sampler, batch_size=10**6, seed=seed)[0]


def global_pairs(batch, index):
    return [tuple(pair) for pair in batch.n_id[index].T.tolist()]


def picks_by_row(batch):
    """How often a row received each sorted tuple of edge ids."""
    rows = defaultdict(list)
    for row, edge in zip(batch.edge_index[1].tolist(), batch.e_id.tolist(), strict=True):
        rows[row].append(edge)
    return Counter(tuple(sorted(edges)) for edges in rows.values())


def pick_probabilities(weights, count, replace=False):
    """The chance of each sorted tuple of `count` successive draws from {item: weight}."""
    chances = {(): 1.0}
    for _ in range(count):
        longer = defaultdict(float)
        for picked, chance in chances.items():
            left = {item: w for item, w in weights.items() if w and (replace or item not in picked)}
            for item, weight in left.items():
                longer[tuple(sorted((*picked, item)))] += chance * weight / sum(left.values())
        chances = longer
    return dict(chances)


def assert_distributed_as(counts, masses):
    """A chi-square test at p = 1e-4. Outcomes too rare for it are pooled."""
    masses = {outcome: mass for outcome, mass in masses.items() if mass > 0}
    assert set(counts) <= set(masses), "an impossible outcome was drawn"
    scale = sum(counts.values()) / sum(masses.values())
    observed, expected = [0], [0.0]
    for outcome in sorted(masses, key=masses.get):
        if expected[-1] >= 5:
            observed.append(0)
            expected.append(0.0)
        observed[-1] += counts.get(outcome, 0)
        expected[-1] += masses[outcome] * scale
    assert len(expected) > 1, "too few draws to test"
    assert stats.chisquare(observed, expected).pvalue > 1e-4


@dataclass
class World:
    """A typed graph and its tables, as lists. A type may lack any table."""

    counts: dict
    edges: dict
    weights: dict = field(default_factory=dict)
    node_times: dict = field(default_factory=dict)
    edge_times: dict = field(default_factory=dict)

    @classmethod
    def draw(cls, rng: random.Random, most_nodes=9):
        """Has loops, parallel edges, isolated nodes and empty types. No type is a dead end."""
        counts = {name: rng.randint(2, most_nodes) for name in "abc"[: rng.randint(1, 3)]}
        names = list(counts)
        ends = [*zip(names, names[1:] + names[:1], strict=True), rng.choices(names, k=2)]
        edges = {}
        for number, (src, dst) in enumerate(ends):
            size = rng.choice([0, 5, 20, 40, 40])
            pairs = [(rng.randrange(counts[src]), rng.randrange(counts[dst])) for _ in range(size)]
            edges[src, f"r{number}", dst] = pairs
            edges[dst, f"rev_r{number}", src] = [(v, u) for u, v in pairs]
        return cls(counts | {"empty": 0}, edges)

    def graph(self):
        edges = {name: columns(pairs) for name, pairs in self.edges.items()}
        graph = gl.Graph.from_edges(edges, num_nodes=self.counts)
        for name, weights in self.weights.items():
            graph.edata[name]["w"] = weights
        for name, times in self.edge_times.items():
            graph.edata[name]["t"] = times
        for name, times in self.node_times.items():
            graph.ndata[name]["t"] = times
        return graph


def reverse_type(name):
    src, relation, dst = name
    return dst, relation[4:] if relation.startswith("rev_") else f"rev_{relation}", src


class Replay:
    """Checks a typed batch against its sampler's definition, hop by hop.

    `seeds` lists (node, time) by node type, and `excluded` holds (edge type, edge id).
    """

    def __init__(self, world, sampler, seeds, excluded=()):
        self.world, self.sampler, self.excluded = world, sampler, excluded
        self.disjoint = bool(sampler.disjoint or sampler.node_time or sampler.edge_time)
        self.near = int(sampler.direction == "in")  # The end of an edge that is expanded.
        self.times, self.nodes = [], {name: [] for name in world.counts}
        for name in world.counts:
            for node, time in seeds.get(name, []):
                self.nodes[name].append((len(self.times) if self.disjoint else 0, node))
                self.times.append(time)

    def time_of(self, name, edge):
        if name in self.world.edge_times:
            return self.world.edge_times[name][edge].item()
        far_type, far = name[::2][1 - self.near], self.world.edges[name][edge][1 - self.near]
        times = self.world.node_times.get(far_type)
        return None if times is None else times[far].item()

    def eligible(self, name, root, node):
        found, sampler = [], self.sampler
        for edge, pair in enumerate(self.world.edges[name]):
            if pair[self.near] != node or (name, edge) in self.excluded:
                continue
            if name in self.world.weights and not self.world.weights[name][edge]:
                continue
            if (time := self.time_of(name, edge)) is not None:
                now = self.times[root]
                if time > now or (time == now and not sampler.inclusive):
                    continue
                if sampler.window is not None and time < now - sampler.window:
                    continue
            found.append(edge)
        return found

    def check_row(self, name, node, fanout, picks):
        eligible = self.eligible(name, *node)
        assert set(picks) <= set(eligible)
        if fanout < 0:
            assert sorted(picks) == eligible
        elif self.sampler.replace:
            assert len(picks) == (fanout if eligible else 0)
        else:
            assert len(set(picks)) == len(picks) == min(fanout, len(eligible))
        if self.sampler.most_recent and picks and self.time_of(name, picks[0]) is not None:
            times = sorted(self.time_of(name, edge) for edge in eligible)
            newest = times if fanout < 0 else times[-fanout:]
            picked = sorted(self.time_of(name, edge) for edge in picks)
            assert picked[0] >= newest[0] if self.sampler.replace else picked == newest

    def check_hop(self, name, frontier, fanout, edges):
        near_type, far_type = name[::2][self.near], name[::2][1 - self.near]
        rows = {local: [] for local in frontier[near_type]}
        for *ends, edge in edges:
            root, node = self.nodes[near_type][ends[self.near]]
            pair = self.world.edges[name][edge]
            assert node == pair[self.near]
            far = root, pair[1 - self.near]
            if far not in self.nodes[far_type]:
                self.nodes[far_type].append(far)
            assert ends[1 - self.near] == self.nodes[far_type].index(far)
            rows[ends[self.near]].append(edge)
        for local, picks in rows.items():
            self.check_row(name, self.nodes[near_type][local], fanout, picks)

    def check_directional(self, batch):
        fanouts = self.sampler.fanouts
        sizes = [dict.fromkeys(self.nodes, 0), {name: len(n) for name, n in self.nodes.items()}]
        for hop in range(len(next(iter(fanouts.values())))):
            first = sizes[0] if self.sampler.blocks else sizes[-2]
            frontier = {name: range(first[name], sizes[-1][name]) for name in self.nodes}
            for name in self.world.edges:
                starts = list(accumulate(batch.num_sampled_edges[name], initial=0))
                edges = edge_triples(batch, name)
                assert starts[-1] == len(edges)
                edges = edges[starts[hop] : starts[hop + 1]]
                self.check_hop(name, frontier, fanouts[name][hop], edges)
                if self.sampler.blocks:
                    assert edge_triples(batch.blocks[-1 - hop], name) == edges
            sizes.append({name: len(nodes) for name, nodes in self.nodes.items()})
            if self.sampler.blocks:
                assert [batch.blocks[-1 - hop].num_dst, batch.blocks[-1 - hop].num_src] == sizes[
                    -2:
                ]
        for name in self.nodes:
            assert list(accumulate(batch.num_sampled_nodes[name])) == [s[name] for s in sizes[1:]]
        self.check_nodes(batch)

    def check_nodes(self, batch):
        assert (batch.batch is not None) == self.disjoint
        for name, nodes in self.nodes.items():
            assert batch.n_id[name].tolist() == [node for _, node in nodes]
            if self.disjoint:
                assert batch.batch[name].tolist() == [root for root, _ in nodes]

    def check_induced(self, batch):
        """Call it after `check_directional` of the same draw."""
        self.check_nodes(batch)
        for name, pairs in self.world.edges.items():
            near_nodes, far_nodes = (self.nodes[name[::2][i]] for i in (self.near, 1 - self.near))
            expected = []
            for local, (root, node) in enumerate(near_nodes):
                for edge in self.eligible(name, root, node):
                    if (far := (root, pairs[edge][1 - self.near])) in far_nodes:
                        ends = [far_nodes.index(far)] * 2
                        ends[self.near] = local
                        expected.append((*ends, edge))
            assert sorted(edge_triples(batch, name)) == sorted(expected)

    def check_bidirectional(self, batch, directional):
        self.check_nodes(batch)
        for name in self.world.edges:
            own = edge_triples(directional, name)
            joined = {(u, v) for u, v, _ in own}
            others = edge_triples(directional, reverse_type(name))
            mirrors = [(v, u, edge) for u, v, edge in others if (v, u) not in joined]
            assert edge_triples(batch, name) == own + mirrors


def edge_triples(part, name):
    assert part.edge_index[name].shape == (2, len(part.e_id[name]))
    return list(zip(*part.edge_index[name].tolist(), part.e_id[name].tolist(), strict=True))
