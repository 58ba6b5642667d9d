"""Does the tasks that training.py asks for, a line of JSON at a time, in a peer's interpreter."""

import argparse
import json
import math
import statistics
import sys
import time
from collections import Counter
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path
from typing import Any

import graphloader as gl
import numpy as np
import torch
from peers import BATCH_SIZE, FANOUT
from torch.nn import functional
from training_feeds import INFERENCE_BATCH, Neighborhood, Workload

WARM_UP = 2


def sage_layer(x: torch.Tensor, part: Neighborhood, weights: Any) -> torch.Tensor:
    """Favours the peers: it makes no row for an edge, and maps no source."""
    neighbors, own, bias = weights
    degree = torch.bincount(part.dst, minlength=part.num_dst)
    total = functional.embedding_bag(part.src, x, degree.cumsum(0) - degree, mode="sum")
    mean_term = functional.linear(total, neighbors) / degree.clamp(min=1)[:, None]
    return functional.linear(x[: part.num_dst], own, bias) + mean_term


class Tasks:
    def __init__(self, work: Workload) -> None:
        self._work = work
        self._epochs: dict[str, Any] = {}

    def start(self, name: str) -> None:
        """Warms a feed up, without a step, and starts its epoch."""
        feed = self._work.feed(name)
        for batch in islice(feed.loader, WARM_UP):
            feed.forward(batch)[0].sum().backward()
        optimizer = torch.optim.Adam(feed.model.parameters(), lr=0.01)
        self._epochs[name] = feed, iter(feed.loader), optimizer

    def train(self, name: str, count: int) -> dict[str, float]:
        """Sums over the next batches of a feed's epoch."""
        feed, batches, optimizer = self._epochs[name]
        total: Any = Counter()
        for _ in range(count):
            start = time.perf_counter()
            batch = next(batches)
            total["loader_seconds"] += time.perf_counter() - start
            out, labels, nodes = feed.forward(batch)
            loss = functional.cross_entropy(out, labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total.update(seeds=len(out), nodes=nodes, loss=loss.item())
            del batch
            total["seconds"] += time.perf_counter() - start
        return total

    def infer(self, path: str) -> float:
        """Seconds. Saves the outputs, and those of the first layer for the first nodes."""
        from graphloader.pyg import infer

        self._epochs.clear()
        model, graph, first = self._work.pyg_model(), self._work.graph, []

        def keep(module: Any, inputs: Any, rows: torch.Tensor) -> None:
            first.append(rows.clone())
            hook.remove()

        hook = model.norms[0].register_forward_hook(keep)
        start = time.perf_counter()
        last = infer(model, graph, progress=False)
        seconds = time.perf_counter() - start
        np.savez(path, first=first[0].relu(), last=last)
        return seconds

    @torch.no_grad()
    def peer_infer(self, peer: str, share: float, path: str) -> float:
        """Seconds for all nodes, from those for a share of them. Saves as `infer` does."""
        self._epochs.clear()
        work, passes = self._work, self._work.neighborhoods(peer)
        table, seconds, saved = work.x, 0.0, {}
        count = math.ceil(share * len(table) / INFERENCE_BATCH)
        for depth, weights in enumerate(work.weights(), 1):
            # Filled, since pages that were never written would all be one page in the cache.
            outputs, done = torch.ones(len(table), len(weights[0])), 0
            start = time.perf_counter()
            parts = passes()
            seconds += time.perf_counter() - start  # Paid once, so not scaled up.
            start = time.perf_counter()
            for part in islice(parts, count):
                rows = sage_layer(table.index_select(0, part.nodes), part, weights)
                outputs[done : done + len(rows)] = rows if depth == len(FANOUT) else rows.relu_()
                done += len(rows)
            seconds += (time.perf_counter() - start) * len(table) / done
            saved.setdefault("first", outputs[:INFERENCE_BATCH].clone())
            table = outputs
        np.savez(path, last=table[:done], **saved)
        return seconds

    def _loader(self, **options: Any) -> gl.DataLoader:
        work, sampler = self._work, gl.NeighborSampler(FANOUT)
        settings = {"batch_size": BATCH_SIZE, "shuffle": True, "seed": 0}
        return gl.DataLoader(work.graph, work.train, sampler, **settings, **options)

    def batch_costs(self) -> list[dict[str, float]]:
        """Medians for a batch with features and a fused one, of the same seeds in turns."""
        loaders = self._loader(), self._loader(aggregate={"x": "mean"})
        costs: Any = [], []
        for batches in islice(zip(*map(timed_batches, loaders), strict=True), 30):
            for own, cost in zip(costs, batches, strict=True):
                own.append(cost)
        medians = (map(statistics.median, zip(*own, strict=True)) for own in costs)
        return [{"ms": 1000 * seconds, "bytes": size} for seconds, size in medians]

    def padding(self) -> dict[str, float]:
        plain, padded = (
            [
                (*batch.num_sampled_nodes, *batch.num_sampled_edges)
                for batch in self._loader(node_features=[], pad=pad)
            ]
            for pad in (False, True)
        )
        more = {
            name: np.array(padded)[:, part].sum() / np.array(plain)[:, part].sum() - 1
            for name, part in (("nodes", np.s_[: -len(FANOUT)]), ("edges", np.s_[-len(FANOUT) :]))
        }
        return {"shapes": len(set(padded)), "batches": len(padded), **more}


def timed_batches(loader: gl.DataLoader) -> Any:
    batches = iter(loader)
    for _ in range(len(loader)):
        start = time.perf_counter()
        batch = next(batches)
        seconds = time.perf_counter() - start
        tables = *batch.ndata.values(), *(batch.aggregated or {}).values()
        size = sum(part.nbytes for part in (batch.n_id, batch.edge_index, batch.e_id, *tables))
        del batch, tables
        yield seconds, size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("hidden", type=int)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    tasks = Tasks(Workload(args.folder, args.hidden))
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        with redirect_stdout(sys.stderr):
            answer = getattr(tasks, name)(*arguments)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
