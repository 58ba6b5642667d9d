"""Predicts held-out citations of Cora.

    python examples/link_cora.py path/to/cora.npz

The data is by McCallum et al. (2000) and Sen et al. (2008), as in the gnn-benchmark repository.
"""

from pathlib import Path

import graphloader as gl
import node_data
import torch
from sage_parts import SageLayer, auc, parse_arguments
from torch import nn

FANOUTS = [10, 5]
BATCH_SIZE = 512
WIDTH = 64


def read(file: Path):
    """The papers' words; then the linked pairs and as many unlinked ones, each pair once."""
    graph = node_data.cora(file)
    linked = torch.zeros(graph.num_nodes, graph.num_nodes, dtype=torch.bool)
    linked[graph.edges()] = True
    random = torch.Generator().manual_seed(0)
    links, others = linked.triu(1).nonzero(), (~linked).triu(1).nonzero()
    links = links[torch.randperm(len(links), generator=random)]
    others = others[torch.randint(len(others), (len(links),), generator=random)]
    return nn.functional.normalize(graph.ndata["x"]), links.T, others.T


def graphloader_batches(x, edges, pairs, training):
    def unpack(batch):
        return batch.ndata["x"], batch.edge_index, batch.edge_label_index, batch.edge_label

    graph = gl.Graph.from_edges(*edges, num_nodes=len(x))
    graph.ndata["x"] = x
    # A model that is shown the edge it must predict learns to look for that edge.
    seeds = gl.Links(pairs, negatives=1, exclude="both") if training else gl.Links(pairs)
    sampler = gl.NeighborSampler(FANOUTS)
    return gl.DataLoader(
        graph, seeds, sampler, batch_size=BATCH_SIZE, shuffle=training, transform=unpack
    )


def pyg_batches(x, edges, pairs, training):
    from torch_geometric.data import Data
    from torch_geometric.loader import LinkNeighborLoader

    def unpack(batch):
        edge_index = batch.edge_index
        if training:  # PyG cannot exclude before it picks, so the links are dropped afterwards.
            edge_index = edge_index[:, ~torch.isin(batch.e_id % pairs.size(1), batch.input_id)]
        return batch.x, edge_index, batch.edge_label_index, batch.get("edge_label")

    options = {"neg_sampling": "binary", "shuffle": True} if training else {}
    data = Data(x=x, edge_index=edges)
    return LinkNeighborLoader(
        data, FANOUTS, pairs, batch_size=BATCH_SIZE, transform=unpack, **options
    )


class LinkSage(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first, self.second = SageLayer(inputs, WIDTH), SageLayer(WIDTH, WIDTH)

    def forward(self, x, edge_index, pairs):
        h = self.first(x, x, edge_index).relu()
        h = self.second(h, h, edge_index)
        return 5 * nn.functional.cosine_similarity(h[pairs[0]], h[pairs[1]]) - 2


def main() -> None:
    args = parse_arguments(__doc__.splitlines()[0], "the file cora.npz", epochs=10)
    x, links, others = read(args.data)
    held = links.size(1) // 10
    known = links[:, held:].contiguous()
    edges = torch.cat([known, known.flip(0)], dim=1)
    torch.manual_seed(args.seed)
    model = LinkSage(x.size(1))
    batches = pyg_batches if args.loader == "pyg" else graphloader_batches
    train = batches(x, edges, known, True)
    test = batches(x, edges, torch.cat([links[:, :held], others[:, :held]], dim=1), False)

    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for epoch in range(args.epochs):
        for *inputs, label in train:
            loss = nn.functional.binary_cross_entropy_with_logits(model(*inputs), label)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}")

    with torch.no_grad():
        scores = torch.cat([model(*inputs) for *inputs, _ in test])
    print(f"test AUC {auc(scores[:held], scores[held:]):.4f}")


if __name__ == "__main__":
    main()
