"""Runs GraphSAGE over a whole graph one layer at a time, so each node is computed once a layer.

For PyG's model (--pyg) that is one call. For a model in plain PyTorch, a loader averages each
node's neighbours. It then checks a few nodes against the usual way, which expands every layer.
"""

import argparse
from pathlib import Path

import graphloader as gl
import node_data
import torch
from graphloader.pyg import forward_seeds, infer
from train_sage import Sage


def infer_by_hand(model: Sage, graph: gl.Graph, device: str) -> torch.Tensor:
    """The model's output for every node. Only one batch at a time is on `device`."""
    name = "x"
    for conv in model.layers:
        loader = gl.DataLoader(
            graph,
            range(graph.num_nodes),
            gl.NeighborSampler([-1]),
            batch_size=4096,
            num_workers=1,
            node_features=[name],
            edge_features=[],
            aggregate={name: "mean"},
        )
        outputs = torch.empty(graph.num_nodes, conv.own.out_features)
        for batch in loader:
            own, mean = batch.ndata[name].to(device).float(), batch.aggregated[name].to(device)
            gl.scatter_rows(outputs, batch.n_id, conv.own(own) + conv.neighbors(mean))
        name = "hidden"
        graph.ndata[name] = model.between(outputs)
    del graph.ndata[name]
    return outputs


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="as for train_sage.py")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--pyg", action="store_true", help="run torch_geometric's GraphSAGE")
    args = parser.parse_args()
    graph = node_data.load(args.data)
    if graph.ndata["x"].dtype not in (torch.float32, torch.float16, torch.bfloat16):
        graph.ndata["x"] = graph.ndata["x"].float()  # A store's table is then read into memory.
    width, seeds = graph.ndata["x"].size(1), torch.randperm(graph.num_nodes)[:100]
    batch = gl.DataLoader(graph, seeds, gl.NeighborSampler([-1, -1]), batch_size=100)[0]
    batch.ndata["x"] = batch.ndata["x"].float()

    if args.pyg:
        from torch_geometric.nn import GraphSAGE

        model = GraphSAGE(width, 64, num_layers=2, out_channels=8).to(args.device).eval()
        outputs, expected = infer(model, graph), forward_seeds(model, batch.to(args.device))
    else:
        model = Sage([width, 64, 8]).to(args.device).eval()
        outputs, expected = infer_by_hand(model, graph, args.device), model(batch.to(args.device))
    torch.testing.assert_close(outputs[seeds], expected.cpu(), atol=1e-4, rtol=1e-4)
    print(f"outputs of shape {list(outputs.shape)} match those of whole neighbourhoods")


if __name__ == "__main__":
    main()
