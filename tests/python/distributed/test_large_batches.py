"""Batches whose rows are so many bytes that they travel in several pieces."""

from itertools import chain

import graphloader as gl
import pytest
import torch
import torch.distributed as dist
from core_support import random_edges

NODES = 1500
#: An odd width, so that rows start anywhere in a cache line.
WIDTH = 10_007


def tables():
    wide = (torch.arange(NODES)[:, None] * 31 + torch.arange(WIDTH)).int()
    return {"wide": wide, "half": wide[:, :1001].remainder(251).half(), "id": torch.arange(NODES)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Rank 0 owns most, so the ranks need different numbers of pieces."""
    graph = gl.Graph.from_edges(*random_edges(0, NODES, 8 * NODES), NODES)
    graph.ndata.update(tables())
    graph.edata["id"] = torch.arange(graph.num_edges)
    path, owners = tmp_path_factory.mktemp("large") / "shards", torch.arange(NODES) % 7 - 4
    gl.partition(graph, path, 3, assignment=owners.clamp(min=0))
    return path


def exchanges_of_a_right_epoch(folder, opening, cache, seeds):
    loader = gl.DataLoader(
        gl.open(folder, **opening),
        seeds,
        gl.NeighborSampler([-1, -1]),
        batch_size=60,
        widen=["half"],
        placement=gl.Placement(remote_cache_bytes=cache),
        distributed=True,
    )
    whole = tables()
    whole["half"] = whole["half"].float()
    for batch in loader:
        for name, table in whole.items():
            assert torch.equal(batch.ndata[name], table[batch.n_id]), (name, dist.get_rank())
        assert torch.equal(batch.edata["id"], batch.e_id)
    return loader.stats()["exchanges"] / len(loader)


@pytest.mark.parametrize(
    ("opening", "cache", "seeds"),
    [
        ({}, 0, range(121)),
        ({}, 8 << 20, range(200)),
        ({"cache_bytes": 1 << 20}, 4 << 20, range(121)),
        # Ranks whose negatives take more rounds are still at their hops while others get rows.
        ({}, 0, gl.Links(random_edges(1, NODES, 121), negatives=3)),
    ],
    ids=["plain", "cached", "paged", "links"],
)
def test_every_row_is_the_tables(ranks_of, folder, opening, cache, seeds):
    in_one_piece = 1 + 4 * 3
    assert (
        min(ranks_of(3)(exchanges_of_a_right_epoch, folder, opening, cache, seeds)) > in_one_piece
    )


def marks_seen(folder):
    """Rows are written before the shard has moved to huge pages, and after."""
    shard, seen = gl.open(folder), []
    options = {"batch_size": NODES // 3, "node_features": ["wide"], "distributed": True}
    loader = gl.DataLoader(shard, range(NODES), gl.NeighborSampler([]), **options)
    for column in (0, 1):
        shard.ndata["wide"][shard.n_id % 200 == column, column] = -1
        (batch,) = loader
        seen.append(batch.n_id[(batch.ndata["wide"] < 0).any(1)].tolist())
    return seen, int(gl.open(folder).ndata["wide"].min())


def test_a_write_reaches_all_ranks_and_not_the_file(ranks_of, folder):
    seen, least = zip(*ranks_of(3)(marks_seen, folder), strict=True)
    for epoch, by_rank in enumerate(zip(*seen, strict=True)):
        assert [*chain(*by_rank)] == [node for node in range(NODES) if node % 200 <= epoch]
    assert min(least) == 0
