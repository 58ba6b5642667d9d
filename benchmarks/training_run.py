"""Trains GraphSAGE and runs it over a whole graph, from one feed; prints one JSON line.

    python training_run.py FEED FOLDER OUTPUTS.npy --hidden N --inference-batch N [--batches N]

training.py runs this with the interpreter that holds the feed, and says what is measured.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peers import FANOUT
from torch import nn
from training_feeds import FEEDS, Batches, Hop, Workload

# A task that is shorter is repeated for this long, and its median run is reported.
MIN_SECONDS = 4


class SageLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int, last: bool) -> None:
        super().__init__()
        self.own, self.neighbors = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, False)
        self.activation = nn.Identity() if last else nn.ReLU(inplace=True)

    def forward(self, x: torch.Tensor, hop: Hop) -> torch.Tensor:
        degree = torch.bincount(hop.dst, minlength=hop.num_dst)
        # Sums each node's neighbours without a row for each edge, which would hide the loaders.
        total = nn.functional.embedding_bag(hop.src, x, degree.cumsum(0) - degree, mode="sum")
        mean_term = self.neighbors(total) / degree.clamp(min=1)[:, None]
        return self.activation(self.own(x[: hop.num_dst]) + mean_term)


def sage(inputs: int, hidden: int, classes: int) -> nn.ModuleList:
    """The same weights at each call."""
    torch.manual_seed(0)
    widths = [inputs, *[hidden] * (len(FANOUT) - 1), classes]
    return nn.ModuleList(
        SageLayer(*pair, last=depth == len(FANOUT))
        for depth, pair in enumerate(pairwise(widths), 1)
    )


@dataclass
class Run:
    """The time and the work of one task."""

    seconds: float = 0
    loader_seconds: float = 0
    seeds: int = 0
    nodes: int = 0
    edges: int = 0
    loss: float = 0

    def watch(self, batches: Batches, limit: int | None) -> Batches:
        start = time.perf_counter()
        for nodes, x, hops in islice(batches, limit):
            self.loader_seconds += time.perf_counter() - start
            self.seeds += hops[-1].num_dst
            self.nodes += len(x)
            self.edges += sum(len(hop.src) for hop in hops)
            yield nodes, x, hops
            start = time.perf_counter()
        self.loader_seconds += time.perf_counter() - start


def train(model: nn.ModuleList, feed: Any, y: torch.Tensor, run: Run, limit: int | None) -> None:
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for nodes, x, hops in run.watch(feed.train(), limit):
        for layer, hop in zip(model, hops, strict=True):
            x = layer(x, hop)
        loss = nn.functional.cross_entropy(x, y[nodes[: len(x)]])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        run.loss += loss.item() * len(x)
    run.loss /= run.seeds


@torch.no_grad()
def infer(model: nn.ModuleList, feed: Any, run: Run, limit: int | None) -> torch.Tensor:
    table = feed.x
    for layer in model:
        outputs, done = torch.zeros(len(table), layer.own.out_features), 0
        for _, x, (hop,) in run.watch(feed.infer(table), limit):
            outputs[done : done + hop.num_dst] = layer(x, hop)
            done += hop.num_dst
        table = outputs
    return table[:done]


def median_run(task: Callable[[Run], Any]) -> tuple[dict[str, float], Any]:
    runs: list[Run] = []
    while sum(run.seconds for run in runs) < MIN_SECONDS:
        run, start = Run(), time.perf_counter()
        result = task(run)
        run.seconds = time.perf_counter() - start
        runs.append(run)
    return asdict(sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feed", choices=FEEDS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("outputs", type=Path)
    parser.add_argument("--hidden", type=int, required=True)
    parser.add_argument("--inference-batch", type=int, required=True)
    parser.add_argument("--batches", type=int)
    args = parser.parse_args()
    torch.set_num_threads(1)

    arrays = {path.stem: path for path in args.folder.glob("*.npy")}
    work = Workload(*(torch.from_numpy(np.load(arrays[name])) for name in Workload._fields))
    # The synthetic graph has no labels. Any 47 classes cost what those of ogbn-products do.
    y = torch.from_numpy(np.load(arrays["y"])) if "y" in arrays else torch.arange(len(work.x)) % 47
    feed = FEEDS[args.feed](work, args.inference_batch)
    del work
    shape = feed.x.size(1), args.hidden, int(y.max()) + 1

    assert all((hop.dst.diff() >= 0).all() for hop in next(feed.train())[2]), "unsorted edges"
    train(sage(*shape), feed, y, Run(), limit=2)  # Warms up.
    epoch, _ = median_run(lambda run: train(sage(*shape), feed, y, run, args.batches))
    inference, outputs = median_run(lambda run: infer(sage(*shape), feed, run, args.batches))
    np.save(args.outputs, outputs.numpy())
    print(json.dumps({"epoch": epoch, "inference": inference}))


if __name__ == "__main__":
    main()
