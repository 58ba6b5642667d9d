"""Classifies the papers of ACM, a typed graph of papers, authors and subjects.

    python examples/typed_acm.py path/to/acm

The data is by Zhao et al. (2020) and Wang et al. (2021), as in the HeCo repository.
"""

from pathlib import Path

import graphloader as gl
import numpy as np
import scipy.sparse
import torch
from sage_parts import SageLayer, parse_arguments
from torch import nn

FANOUTS = [8, 4]
BATCH_SIZE = 64
WIDTH = 64


def read(folder: Path):
    edges = {}
    for file, other in (("pa.txt", "author"), ("ps.txt", "subject")):
        pairs = torch.from_numpy(np.loadtxt(folder / file, dtype=np.int64).T.copy())
        edges["paper", "has", other], edges[other, "rev_has", "paper"] = pairs, pairs.flip(0)
    graph = gl.Graph.from_edges(edges)
    words = scipy.sparse.load_npz(folder / "p_feat.npz").astype(np.float32).toarray()
    graph.ndata["paper"]["x"] = nn.functional.normalize(torch.from_numpy(words))
    graph.ndata["paper"]["y"] = np.load(folder / "labels.npy").astype(np.int64)
    return graph


def graphloader_batches(graph, papers, shuffle):
    def unpack(batch):
        rows, size = batch.ndata["paper"], batch.batch_size["paper"]
        return rows["x"], batch.n_id, batch.edge_index, rows["y"][:size]

    sampler = gl.NeighborSampler(FANOUTS)
    return gl.DataLoader(
        graph, {"paper": papers}, sampler, batch_size=BATCH_SIZE, shuffle=shuffle, transform=unpack
    )


def pyg_batches(graph, papers, shuffle):
    from torch_geometric.data import HeteroData
    from torch_geometric.loader import NeighborLoader

    def unpack(batch):
        rows = batch["paper"]
        return rows.x, batch.n_id_dict, batch.edge_index_dict, rows.y[: rows.batch_size]

    data = HeteroData()
    for name, count in graph.num_nodes.items():
        data[name].update({"num_nodes": count, **graph.ndata[name]})
    for name, pair in graph.edges().items():
        data[name].edge_index = torch.stack(pair)
    return NeighborLoader(
        data, FANOUTS, ("paper", papers), batch_size=BATCH_SIZE, shuffle=shuffle, transform=unpack
    )


class TypedSage(nn.Module):
    """A layer for each hop and edge type. Authors and subjects have no features of their own."""

    def __init__(self, graph: gl.Graph) -> None:
        super().__init__()
        self.edge_types = graph.edge_types
        papers = graph.ndata["paper"]
        self.words = nn.Linear(papers["x"].size(1), WIDTH)
        self.hops = nn.ModuleList(
            nn.ModuleList(SageLayer(WIDTH, WIDTH) for _ in self.edge_types) for _ in FANOUTS
        )
        self.classes = nn.Sequential(nn.Dropout(0.5), nn.Linear(WIDTH, int(papers["y"].max()) + 1))

    def forward(self, x, n_id, edge_index):
        h = {name: x.new_zeros(len(ids), WIDTH) for name, ids in n_id.items()}
        h["paper"] = self.words(x)
        for layers in self.hops:
            sums = dict.fromkeys(h, 0)
            for name, layer in zip(self.edge_types, layers, strict=True):
                src, _, dst = name
                sums[dst] = sums[dst] + layer(h[src], h[dst], edge_index[name])
            h = {name: value.relu() for name, value in sums.items()}
        return self.classes(h["paper"])


def main() -> None:
    args = parse_arguments(__doc__.splitlines()[0], "the folder of pa.txt and its like", epochs=4)
    graph = read(args.data)
    papers = torch.randperm(graph.num_nodes["paper"], generator=torch.Generator().manual_seed(0))
    torch.manual_seed(args.seed)
    model = TypedSage(graph)
    batches = pyg_batches if args.loader == "pyg" else graphloader_batches
    train, test = batches(graph, papers[:2000], True), batches(graph, papers[2000:], False)

    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for epoch in range(args.epochs):
        for *inputs, y in train:
            loss = nn.functional.cross_entropy(model(*inputs)[: len(y)], y)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}")

    model.eval()
    with torch.no_grad():
        right = torch.cat([model(*inputs)[: len(y)].argmax(1) == y for *inputs, y in test])
    print(f"test accuracy {right.float().mean():.4f}")


if __name__ == "__main__":
    main()
