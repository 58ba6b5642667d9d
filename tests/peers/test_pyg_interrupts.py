"""An interrupt inside the drop-in, or inside its transform, loses no batch."""

import pytest
import torch
from graphloader.pyg import NeighborLoader
from torch_geometric.data import Data


@pytest.mark.parametrize("workers", [0, 1])
def test_ctrl_c_in_a_transform_that_writes_in_place_loses_no_batch(workers):
    data = Data(x=torch.arange(6.0), edge_index=torch.tensor([[1, 2], [0, 1]]))
    calls = []

    def doubled(batch):
        batch.x *= 2
        calls.append(batch)
        if len(calls) % 2:
            raise KeyboardInterrupt
        return batch

    loader = NeighborLoader(data, [1], batch_size=2, num_workers=workers, transform=doubled)
    batches, seen = iter(loader), []
    assert len(batches) == 3
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            next(batches)
        seen += next(batches).x[:2].tolist()
    assert seen == [0, 2, 4, 6, 8, 10] and next(batches, None) is None
