"""Times neighbours by importance beside DGL's PinSAGESampler, on one core.

    python benchmarks/importance.py [--gowalla FOLDER]

Both rank the items that walks from 1,024 items reach through their users, on a generated graph
and on Gowalla. They take turns, and it prints the median milliseconds of processor time for a
batch. Only ours includes numbering the batch's nodes, for which DGL would need `to_block`.

Before the timing, the visits that the two count must agree within 2%. DGL ranks an item among its
own neighbours, so for that check it is asked for one more, and the item is dropped.
"""

import argparse
import statistics
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import dgl
import graphloader as gl
import numpy as np
import scipy.sparse
import torch

BUYS, SOLD = ("user", "buys", "item"), ("item", "rev_buys", "user")
BATCH_SIZE, BATCHES_IN_A_TURN, RESTART = 1024, 4, 0.5
GOWALLA_USERS = 29_858
#: Walks, the laps of each, and the neighbours kept. The first is that of DGL's own example.
SETTINGS = [(10, 2, 3), (100, 2, 10), (200, 3, 50)]


def generated(edges: int) -> tuple[Any, Any]:
    """Log-normal degrees, with means of 10 for users and 20 for items."""
    rng = np.random.default_rng(0)
    pulls = (rng.lognormal(0, 1.2, edges // mean) for mean in (10, 20))
    users, items = (
        np.repeat(np.arange(len(pull)), rng.multinomial(edges, pull / pull.sum())) for pull in pulls
    )
    return users, rng.permutation(items)


def gowalla(folder: Path) -> tuple[Any, Any]:
    matrix = scipy.sparse.load_npz(folder / "s_adj_mat.npz").tocsr()
    return matrix[:GOWALLA_USERS, GOWALLA_USERS:].nonzero()


def theirs_without_loops(frontier: Any, top: int) -> tuple[int, int]:
    """The number of edges, and their visits."""
    (src, dst), visits = frontier.edges(), frontier.edata["weights"]
    dst, visits = dst[src != dst].numpy(), visits[src != dst].numpy()
    order = np.lexsort((-visits, dst))
    kept = np.arange(len(dst)) - np.searchsorted(dst[order], dst[order]) < top
    return int(kept.sum()), int(visits[order][kept].sum())


def check_equal_work(loader: Any, one_more: Any, top: int) -> None:
    ours, theirs = np.zeros(2), np.zeros(2)
    for batch in islice(loader, 8):
        visits = batch.edata["item", "importance", "item"]["visits"]
        ours += len(visits), int(visits.sum())
        seeds = batch.n_id["item"][:BATCH_SIZE].to(one_more.G.idtype)
        theirs += theirs_without_loops(one_more(seeds), top)
    if not np.allclose(ours, theirs, rtol=0.02):
        raise SystemExit(f"edges and visits are {ours} here, but {theirs} in DGL")


def turn(batches: Iterator[Any]) -> float:
    start = time.process_time()
    for _ in range(BATCHES_IN_A_TURN):
        next(batches)
    return 1e3 * (time.process_time() - start) / BATCHES_IN_A_TURN


def compare(name: str, users: Any, items: Any, turns: int) -> None:
    users, items = (torch.as_tensor(ids, dtype=torch.int32) for ids in (users, items))
    edges = {BUYS: (users, items), SOLD: (items, users)}
    graph, peer = gl.Graph.from_edges(edges), dgl.heterograph(edges)
    bought = items.unique()
    shuffled = [bought[torch.randperm(len(bought))] for _ in range(1 + turns)]
    parts = [some for ids in shuffled for some in ids.split(BATCH_SIZE) if len(some) == BATCH_SIZE]
    parts = parts[: max(8, (1 + turns) * BATCHES_IN_A_TURN)]
    for walks, length, top in SETTINGS:
        options = {"walks": walks, "length": length, "restart": RESTART, "metapath": [SOLD, BUYS]}
        sampler = gl.ImportanceSampler([top], **options)
        loader = gl.DataLoader(graph, {"item": torch.cat(parts)}, sampler, batch_size=BATCH_SIZE)
        pinsage, one_more = (
            dgl.sampling.PinSAGESampler(peer, "item", "user", length, RESTART, walks, count)
            for count in (top, top + 1)
        )
        check_equal_work(loader, one_more, top)
        both = iter(loader), map(pinsage, parts)
        _warm_up, *times = (list(map(turn, both)) for _ in range(1 + turns))
        ours, theirs = map(statistics.median, zip(*times, strict=True))
        print(f"{name:12}{walks:6}{length:7}{top:5}{ours:13.2f}{theirs:9.2f}{theirs / ours:7.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gowalla", type=Path, help="a folder with LightGCN's s_adj_mat.npz")
    parser.add_argument("--edges", type=int, default=10_000_000, help="of the generated graph")
    parser.add_argument("--turns", type=int, default=7)
    args = parser.parse_args()
    torch.set_num_threads(1)
    dgl.utils.set_num_threads(1)
    torch.manual_seed(0)

    print(f"{'':12}{'walks':>6}{'length':>7}{'top':>5}{'graphloader':>13}{'DGL':>9}{'ratio':>7}")
    if args.gowalla:
        compare("Gowalla", *gowalla(args.gowalla), args.turns)
    compare("generated", *generated(args.edges), args.turns)


if __name__ == "__main__":
    main()
