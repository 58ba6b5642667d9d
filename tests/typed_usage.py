"""A user's script, which mypy reads beside the source, and in package-check.sh beside the wheel.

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


def conv(x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
    return x[edge_index[0]]


def typed_conv(x: dict[str, torch.Tensor], edges: dict[tuple[str, str, str], torch.Tensor]) -> None:
    pass


def on_a_plain_graph(batch: gl.Batch) -> int:
    x = batch.ndata["x"]
    for block in batch.blocks:
        x = conv(x, block.edge_index)[: block.num_dst] * block.edata["w"].mean()
    src, dst = batch.edge_index
    tables: dict[str, torch.Tensor] = batch.ndata
    print(tables, src + dst, batch.n_id[: batch.batch_size].tolist(), len(batch.input_id))
    print(batch.edge_label.float(), batch.walks.shape, batch.batch_size / 2)
    if batch.e_id is None or batch.blocks is None:
        batch.e_id = torch.arange(3)
    batch.edge_index, batch.ndata["x"], batch.batch_size = batch.edge_index.flip(0), x, 1
    return batch.batch_size + batch.num_sampled_nodes[-1] + sum(batch.num_sampled_edges[:2])


def on_a_typed_graph(batch: gl.Batch) -> int:
    rates = ("user", "rates", "film")
    x = {name: tables["x"] for name, tables in batch.ndata.items()}
    typed_conv(x, batch.edge_index)
    conv(batch.ndata["user"]["x"][: batch.batch_size["user"]], batch.edge_index[rates])
    for name, ids in batch.n_id.items():
        print(name.upper(), ids.shape, batch.edata[rates]["w"].sum())
    print([ids.max() for ids in batch.n_id.values()], [name.upper() for name in batch.n_id])
    batch.n_id["film"] = torch.arange(3)
    batch.edge_index = {rates: torch.zeros(2, 0)}
    return batch.blocks[0].num_dst["user"] + batch.num_sampled_edges[rates][0]


def slips(batch: gl.Batch) -> None:
    print(batch.n_id.shap)  # type: ignore[union-attr]
    print(batch.ndata["x"].flaot())  # type: ignore[union-attr]
    print(batch.n_id["user"].shap)  # type: ignore[union-attr]
    print(batch.ndata.x)  # type: ignore[attr-defined]
    print(batch.batch_size.item())  # type: ignore[union-attr]
    print(batch.batch_size())  # type: ignore[operator]
    print(batch.blocks.edge_index)  # type: ignore[union-attr]
    print(batch.blocks[0].num_dest)  # type: ignore[union-attr]
    print(batch.num_sampled_nodes[0].shape)  # type: ignore[union-attr]
    conv(batch.batch_size, batch.edge_index)  # type: ignore[arg-type]
    conv(batch.ndata, batch.edge_index)  # type: ignore[arg-type]


gl.DataLoader(graph, [0], sampler, batch_size="1")  # type: ignore[arg-type]
gl.DataLoader(graph, [0], sampler, workers=2)  # type: ignore[call-arg]
NeighborLoader()  # type: ignore[call-arg]
NeighborSampler()  # type: ignore[call-arg]
