"""Whatever one shard holds, no rank crashes or gets an id that does not exist."""

import re

import graphloader as gl
import pytest
import torch
import torch.distributed as dist
from core_support import random_edges
from damaging import with_arrays_damaged, with_fields_damaged
from graphloader._graph.opening import open_store
from ranks import error_of

NODES, EDGES = 12, 40


def two_shards(folder, is_sorted):
    """A graph whose edges are sorted stores no edge ids, and its shards each row's first."""
    src, dst = random_edges(0, NODES, EDGES)
    graph = gl.Graph.from_edges(src, dst.sort().values if is_sorted else dst, NODES)
    graph.ndata["t"], graph.edata["w"] = torch.arange(NODES), torch.ones(EDGES)
    gl.partition(graph, folder, 2)


def sample(shard):
    seeds = gl.Links(([0, 1, 2], [3, 4, 5]), negatives=1, exclude=torch.arange(3))
    cached = gl.Placement(remote_cache_bytes=16)
    for some, options in (range(NODES), {"weight": "w", "node_time": "t"}), (seeds, {}):
        sampler = gl.NeighborSampler([2, -1], **options)
        loader = gl.DataLoader(shard, some, sampler, seed=0, distributed=True, placement=cached)
        for batch in loader:
            assert all(0 <= node < shard.num_nodes for node in batch.n_id.tolist())
            assert all(0 <= edge < shard.num_edges for edge in batch.e_id.tolist())
    return shard.n_id, shard.e_id


def errors_of_both(folder):
    opened, errors = [], [None, None]
    dist.all_gather_object(errors, error_of(lambda: opened.append(gl.open(folder))))
    if errors == ["no error"] * 2:
        dist.all_gather_object(errors, error_of(sample, opened[0]))
    return errors


def errors_by_place(folder, damage):
    """Rank 0 damages its shard, and tells the other whether there is more to come."""
    found, paths = [], damage(folder / "shard-0")
    while True:
        path = [next(paths, None) if dist.get_rank() == 0 else None]
        dist.broadcast_object_list(path)
        found.append((path[0], errors_of_both(folder)))
        if path[0] is None:
            return found


def first_ids(store):
    return (path for path in with_arrays_damaged(store) if path[:2] == ("nodes", 3))


def fields_of_a_sound_store(store):
    """Other tests cover the manifests that are refused whatever the store is for."""
    paths = (path for path in with_fields_damaged(store) if path[-1] not in ("crc32", "id"))
    return (path for path in paths if error_of(open_store, store) == "no error")


@pytest.mark.slow
@pytest.mark.parametrize("damage", [with_arrays_damaged, first_ids, fields_of_a_sound_store])
def test_a_damaged_shard_is_harmless_or_an_error(ranks_of, tmp_path, damage):
    two_shards(tmp_path, is_sorted=damage is first_ids)
    *found, (_, mended) = ranks_of(2)(errors_by_place, tmp_path, damage)[0]
    assert mended == ["no error"] * 2
    # These come of a shard that is sound by itself, but of another graph or with other tables.
    unnamed = "no error|ValueError: (the ranks differ|the weight of|(node_time|weight) is)"
    for path, (own, other) in found:
        assert re.match(f"{unnamed}|(Value|FileNotFound)Error: .*{tmp_path}", own), (path, own)
        assert re.match("no error|ValueError|PeerError", other), (path, other)
    assert any("is damaged" in own for _, (own, _) in found)
