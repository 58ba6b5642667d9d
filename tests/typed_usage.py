"""A user's script, which package-check.sh gives to mypy beside the installed wheel.

Under --strict an ignore that is not needed is an error, so each shows that a mistake is caught.
"""

import graphloader as gl
import torch
from graphloader.dgl import NeighborSampler
from graphloader.pyg import NeighborLoader
from typing_extensions import assert_type

graph = gl.Graph.from_edges([0, 1], [1, 0])
sampler = gl.NeighborSampler([5], blocks=True)
assert_type(graph, gl.Graph)
assert_type(gl.open("store"), gl.Graph)
assert_type(gl.gather_rows(torch.zeros(2), [0]), torch.Tensor)
for batch in gl.DataLoader(graph, [0], sampler):
    assert_type(batch.to("cpu"), gl.Batch)
    print(batch.node_ids)  # type: ignore[attr-defined]

gl.DataLoader(graph, [0], sampler, batch_size="1")  # type: ignore[arg-type]
gl.DataLoader(graph, [0], sampler, workers=2)  # type: ignore[call-arg]
NeighborLoader()  # type: ignore[call-arg]
NeighborSampler()  # type: ignore[call-arg]
