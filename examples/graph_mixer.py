"""Trains GraphMixer to predict whom a student messages next.

    python examples/graph_mixer.py path/to/CollegeMsg.txt

The model is by Cong et al. (2023), and the baseline, EdgeBank, by Poursafaei et al. (2022). The
data is by Panzarasa, Opsahl and Carley (2009): a header, then rows of `src dst time`.
"""

import argparse
import copy
from pathlib import Path

import graphloader as gl
import numpy as np
import torch
from torch import nn

EVENTS, WIDTH, BATCH_SIZE = 20, 32, 200


def mlp(width: int, hidden: int) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
    )


class GraphMixer(nn.Module):
    """Mixes the ages of a student's last messages, and adds the mean of whom they were with."""

    def __init__(self, num_nodes: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.logspace(0, -9, WIDTH))
        self.project = nn.Linear(WIDTH, WIDTH)
        self.across_events, self.across_features = mlp(EVENTS, EVENTS // 2), mlp(WIDTH, 2 * WIDTH)
        self.students = nn.Embedding(num_nodes, WIDTH)
        nn.init.normal_(self.students.weight, std=0.1)
        self.score = nn.Sequential(nn.Linear(5 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, batch: gl.Batch) -> torch.Tensor:
        """A row of logits for the links, and one for their negatives."""
        hop = batch.hops[0]
        real = hop.mask[..., None]
        ages = (batch.seed_time[:, None] - hop.time).float()
        x = self.project(torch.cos(ages[..., None] * self.frequencies) * real)
        x = x + self.across_events(x.mT).mT
        activity = (x + self.across_features(x)).mean(1)
        own = self.students(batch.n_id)
        contacts = (self.students(hop.n_id.clamp(min=0)) * real).mean(1)

        u, v = batch.edge_label_index
        pair = activity[u], activity[v], own[u] * own[v], contacts[u] * own[v], own[u] * contacts[v]
        return self.score(torch.cat(pair, dim=1)).view(2, -1)


class EdgeBank:
    """Says yes to a pair that has been seen at an earlier time."""

    def __init__(self, pairs: torch.Tensor, times: torch.Tensor) -> None:
        self.first_seen: dict[tuple[int, int], int] = {}
        for src, dst, time in zip(*pairs.tolist(), times.tolist(), strict=True):
            self.first_seen.setdefault((src, dst), time)

    def __call__(self, batch: gl.Batch) -> torch.Tensor:
        pairs = batch.n_id[batch.edge_label_index].tolist()
        asked = zip(*pairs, batch.edge_label_time.tolist(), strict=True)
        seen = [self.first_seen.get((src, dst), time) < time for src, dst, time in asked]
        return torch.tensor(seen).float().view(2, -1)


@torch.no_grad()
def average_precision(model, loader: gl.DataLoader) -> float:
    """Over all the links at once. Equal scores share one threshold."""
    loader.set_epoch(0)  # Every model meets the same negatives.
    scores = torch.cat([model(batch) for batch in loader], dim=1)
    _, ranks, counts = (-scores).unique(return_inverse=True, return_counts=True)
    hits = torch.bincount(ranks[0], minlength=len(counts))
    return float((hits * hits.cumsum(0) / counts.cumsum(0)).sum() / hits.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the file CollegeMsg.txt")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    table = torch.from_numpy(np.loadtxt(args.data, dtype=np.int64, skiprows=1))
    table = table[table[:, 2].argsort(stable=True)].T
    pairs, times = table[:2], table[2]

    # One graph holds every message: the sampler hides each link's future.
    graph = gl.Graph.from_edges(*pairs)
    graph.edata["time"] = times
    sampler = gl.HistorySampler([EVENTS], edge_time="time", direction="both")

    def loader(chosen: torch.Tensor, **negatives) -> gl.DataLoader:
        own = times[chosen]
        links = gl.Links(pairs[:, chosen], time=own, negatives=1, triplets=True, **negatives)
        batches = gl.TimeBatches(own, size=BATCH_SIZE, split_ties=False)
        return gl.DataLoader(graph, links, sampler, batch_sampler=batches, edge_features=[])

    first, second = (times[len(times) * share // 100] for share in (70, 85))
    train = loader(times < first)
    validation = loader((first <= times) & (times < second))
    tests = [
        loader(second <= times, **kind) for kind in ({"historical": 1}, {"appeared": True}, {})
    ]

    model = GraphMixer(graph.num_nodes)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.002)
    best, best_score = model, 0.0
    for epoch in range(args.epochs):
        for batch in train:
            positives, negatives = model(batch)
            loss = nn.functional.softplus(torch.cat([-positives, negatives])).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        score = average_precision(model, validation)
        print(f"epoch {epoch}: validation AP {score:.4f}")
        if score > best_score:
            best, best_score = copy.deepcopy(model), score

    print(f"{'test AP with negatives':24}{'historical':>12}{'appeared':>12}{'random':>12}")
    for name, scorer in ("EdgeBank", EdgeBank(pairs, times)), ("GraphMixer", best):
        print(f"{name:24}" + "".join(f"{average_precision(scorer, test):12.4f}" for test in tests))


if __name__ == "__main__":
    main()
