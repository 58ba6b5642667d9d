"""Runs GraphSAGE over a whole graph one layer at a time, so each node is computed once a layer.

It then checks a few nodes against the usual way, which expands all layers for each batch.
"""

import argparse
from pathlib import Path

import graphloader as gl
import node_data
import torch
from train_sage import Sage


@torch.no_grad()
def infer(model: Sage, graph: gl.Graph, device: str) -> torch.Tensor:
    """The model's output for every node. Only one batch at a time is on `device`."""
    loader = gl.DataLoader(
        graph,
        range(graph.num_nodes),
        gl.NeighborSampler([-1], blocks=True),
        batch_size=4096,
        num_workers=1,
        node_features=[],
        edge_features=[],
    )
    inputs = graph.ndata["x"]
    for depth, layer in enumerate(model.layers):
        outputs = torch.empty(graph.num_nodes, layer.own.out_features)
        for batch in loader:
            x = gl.gather_rows(inputs, batch.n_id).to(device, torch.float32)
            rows = layer(model.between(x) if depth else x, batch.blocks[0].to(device))
            gl.scatter_rows(outputs, batch.n_id[: batch.batch_size], rows)
        inputs = outputs
    return inputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="as for train_sage.py")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    graph = node_data.load(args.data)
    model = Sage([graph.ndata["x"].size(1), 64, 8]).to(args.device).eval()
    outputs = infer(model, graph, args.device)

    seeds = torch.randperm(graph.num_nodes)[:100]
    sampler = gl.NeighborSampler([-1, -1], blocks=True)
    batch = gl.DataLoader(graph, seeds, sampler, device=args.device)[0]
    torch.testing.assert_close(outputs[seeds], model(batch).cpu(), atol=1e-4, rtol=1e-4)
    print(f"outputs of shape {list(outputs.shape)} match those of whole neighbourhoods")


if __name__ == "__main__":
    main()
