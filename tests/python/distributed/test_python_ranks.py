"""A sampler in Python on several ranks."""

import graphloader as gl
import pytest
import torch.distributed as dist
from core_support import plain, random_graph
from python_samplers import Hops
from ranks import assert_dealt, error_of

pytestmark = pytest.mark.filterwarnings("ignore:.*runs in Python")


def epoch(options):
    options = {"batch_size": 9, "shuffle": True, "seed": 3} | options
    return plain(gl.DataLoader(random_graph(), range(40), Hops([2, 2]), **options))


@pytest.mark.parametrize("workers", [0, 2])
def test_ranks_deal_the_batches_of_one_machine(ranks_of, workers):
    assert_dealt(ranks_of(2)(epoch, {"distributed": True, "num_workers": workers}), epoch({}))


def refusals(folder):
    unlike = error_of(gl.DataLoader, random_graph(), [0], Hops([dist.get_rank()]), distributed=True)
    shard = gl.open(folder)
    on_shard = error_of(gl.DataLoader, shard, [0], Hops([1]), distributed=True)
    return unlike, on_shard, error_of(gl.pick, shard, [0], 1, key=0)


def test_unlike_settings_and_shards_are_refused(ranks_of, tmp_path):
    gl.partition(random_graph(), tmp_path, 2)
    for unlike, on_shard, picking in ranks_of(2)(refusals, tmp_path):
        assert "sampler.fanouts" in unlike
        assert "use a NeighborSampler on a Shard" in on_shard and "graph is a Shard" in picking
