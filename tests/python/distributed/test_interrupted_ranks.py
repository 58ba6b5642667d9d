"""Signal handlers on ranks."""

from itertools import count

import pytest
import torch.distributed as dist
from core_support import plain
from distributed_cases import case_loader, partition_of
from interrupting import next_with_handler_at, under_random_interrupts
from ranks import assert_dealt


def doubled(batch):
    batch.ndata["x"].mul_(2)
    return batch


def ctrl_c():
    raise KeyboardInterrupt


def interrupted_epochs(folder):
    loader = case_loader("uniform", folder, distributed=True, batch_size=2, transform=doubled)
    epochs, total = [], 0
    for epoch in range(3):
        seen, interrupts = under_random_interrupts(iter(loader), 2 * epoch + dist.get_rank(), 2e-4)
        epochs.append(plain(seen))
        total += interrupts
    return epochs, total


@pytest.mark.parametrize("partitioned", [False, True])
def test_interrupts_lose_and_repeat_no_batch_on_any_rank(ranks_of, tmp_path, partitioned):
    got = ranks_of(2)(
        interrupted_epochs, (partitioned and partition_of("plain", 2, tmp_path)) or None
    )
    whole = case_loader("uniform", batch_size=2, transform=doubled)
    for epoch in range(3):
        assert_dealt([epochs[epoch] for epochs, _ in got], plain(whole))
    assert all(total for _, total in got)


def interrupted_at_every_moment(folder):
    """Each step is interrupted later than the last, and the epochs go on until one is not."""
    loader = case_loader("uniform", folder, distributed=True, batch_size=1, transform=doubled)
    moments, epochs, reached = count(), [], True
    while reached:
        batches, seen = iter(loader), []
        for _ in range(len(loader)):
            came, reached = next_with_handler_at(next(moments), batches, ctrl_c)
            seen += came or [next(batches)]
        epochs.append(plain([*seen, *batches]))
    return epochs


@pytest.mark.slow
def test_ctrl_c_at_any_moment_of_a_shards_step_loses_nothing(ranks_of, tmp_path):
    (epochs,) = ranks_of(1)(interrupted_at_every_moment, partition_of("plain", 1, tmp_path))
    whole = case_loader("uniform", batch_size=1, transform=doubled)
    assert len(epochs) > 2 and epochs == [plain(whole) for _ in epochs]
