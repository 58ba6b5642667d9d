"""The PyG drop-ins' states, alone and under Lightning."""

import copy
import json
import sys
from pathlib import Path

import pytest
import torch
from pyg_data import Ring, ours, plain, theirs
from torch.utils.data import BatchSampler, DistributedSampler, WeightedRandomSampler
from torch_geometric.data import Data

sys.path.append(str(Path(__file__).parents[1] / "python"))

from trainers import assert_resumes

DATA = plain()
DATA.n_id = torch.arange(60)
SMALL = [Data(n_id=torch.tensor([i])) for i in range(12)]


def neighbors(**options):
    return ours.NeighborLoader(DATA, [2], **options)


def of_rank(rank):
    return DistributedSampler(range(60), 2, rank)


LOADERS = {
    "shuffled": lambda: neighbors(batch_size=20, shuffle=True, num_workers=1),
    "random sampler": lambda: neighbors(batch_size=4, sampler=WeightedRandomSampler([1] * 60, 12)),
    "rank": lambda: neighbors(batch_size=10, sampler=of_rank(1)),
    "batch sampler": lambda: neighbors(batch_sampler=BatchSampler(of_rank(1), 10, False)),
    "links": lambda: ours.LinkNeighborLoader(DATA, [2], neg_sampling="binary", batch_size=70),
    "filtered": lambda: neighbors(batch_size=20, shuffle=True, transform_sampler_output=copy.copy),
    "random parts": lambda: ours.RandomNodeLoader(DATA, 3, shuffle=True),
    "own sampler": lambda: ours.NodeLoader(DATA, Ring(), batch_size=20, shuffle=True),
    "saint": lambda: ours.GraphSAINTNodeSampler(DATA, 10, num_steps=3),
    "small graphs": lambda: ours.DataLoader(SMALL, 4, shuffle=True),
    "small graphs in Python": lambda: ours.DataLoader(dict(enumerate(SMALL)), 4, shuffle=True),
    "clusters": lambda: ours.ClusterLoader(
        theirs.ClusterData(DATA, 6, log=False), batch_size=2, shuffle=True
    ),
}


def nodes(batch):
    return batch.n_id.tolist()


def run(batches):
    return list(map(nodes, batches))


@pytest.mark.filterwarnings("error:the state")
@pytest.mark.parametrize("name", LOADERS)
def test_a_loader_goes_on_and_later_epochs_follow(name):
    torch.manual_seed(0)
    saved = LOADERS[name]()
    list(saved)
    batches = iter(saved)
    next(batches)
    state = json.loads(json.dumps(saved.state_dict()))
    want = run(batches), run(saved)
    torch.manual_seed(0)
    resumed = LOADERS[name]()
    resumed.load_state_dict({})
    resumed.load_state_dict(state)
    assert (run(resumed), run(resumed)) == want


def test_one_ranks_state_serves_another():
    saved, resumed = (neighbors(batch_size=10, sampler=of_rank(rank)) for rank in (0, 1))
    saved.sampler.set_epoch(4)
    next(iter(saved))
    resumed.load_state_dict(saved.state_dict())
    assert resumed.sampler.epoch == 4
    assert torch.cat([b.input_id for b in resumed]).tolist() == list(resumed.sampler)[10:]
    resumed.load_state_dict(saved.state_dict())
    resumed.sampler.set_epoch(5)
    assert torch.cat([b.input_id for b in resumed]).tolist() == list(resumed.sampler)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("every", [None, 2])
@pytest.mark.parametrize(
    "name", ["shuffled", "random sampler", "rank", "batch sampler", "small graphs"]
)
def test_lightning_goes_on_from_every_checkpoint(tmp_path, name, every):
    assert_resumes(tmp_path, LOADERS[name], nodes, every)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("every", [None, 2])
def test_a_loader_that_lightning_rebuilt_for_its_rank_goes_on(tmp_path, monkeypatch, every):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    try:
        assert_resumes(tmp_path, LOADERS["shuffled"], nodes, every, strategy="ddp")
    finally:
        torch.distributed.destroy_process_group()
