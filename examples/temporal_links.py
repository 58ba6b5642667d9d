"""Predicts whom a student messages next, from earlier messages alone.

    python examples/temporal_links.py path/to/CollegeMsg.txt

The data is by Panzarasa, Opsahl and Carley (2009): a header, then rows of `src dst time`.
"""

import graphloader as gl
import numpy as np
import torch
from sage_parts import auc, mean_by_row, parse_arguments
from torch import nn

FANOUTS = [10]
BATCH_SIZE = 512
WIDTH = 32


def graphloader_batches(edges, edge_times, pairs, times, shuffle):
    graph = gl.Graph.from_edges(*edges)
    graph.edata["time"] = edge_times
    # Strict negatives would shun pairs that meet later, which tells the model of the future.
    seeds = gl.Links(pairs, time=times, negatives=1, triplets=True, strict=False)
    sampler = gl.NeighborSampler(FANOUTS, edge_time="time", inclusive=False, most_recent=True)

    def unpack(batch):
        return batch, batch.edata["time"], times[batch.input_id]

    return gl.DataLoader(
        graph, seeds, sampler, batch_size=BATCH_SIZE, shuffle=shuffle, transform=unpack
    )


def pyg_batches(edges, edge_times, pairs, times, shuffle):
    from torch_geometric.data import Data
    from torch_geometric.loader import LinkNeighborLoader

    return LinkNeighborLoader(
        Data(edge_index=edges, time=edge_times, num_nodes=int(edges.max()) + 1),
        FANOUTS,
        pairs,
        edge_label_time=times - 1,
        time_attr="time",
        temporal_strategy="last",
        neg_sampling="triplet",
        batch_size=BATCH_SIZE,
        shuffle=shuffle,
        transform=lambda batch: (batch, batch.time, times[batch.input_id]),
    )


class RecentContacts(nn.Module):
    """Describes a student by who their latest messages were with, and how long ago."""

    def __init__(self, num_nodes: int) -> None:
        super().__init__()
        self.students = nn.Embedding(num_nodes, WIDTH)
        nn.init.normal_(self.students.weight, std=0.1)
        self.age = nn.Sequential(nn.Linear(1, WIDTH), nn.ReLU())
        self.score = nn.Sequential(nn.Linear(5 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, batch, edge_times, link_times):
        neighbors, rows = batch.edge_index
        # The trees are the links' sources, their destinations, and their negatives.
        ages = link_times.repeat(3)[batch.batch[rows]] - edge_times
        ages = self.age(ages.float().log()[:, None] / 4 - 2.5)
        seeds = 3 * len(link_times)
        own = self.students(batch.n_id[:seeds])
        contacts = mean_by_row(self.students(batch.n_id[neighbors]), rows, seeds)
        activity = mean_by_row(ages, rows, seeds)

        def score(u, v):
            products = contacts[u] * own[v], own[u] * contacts[v], own[u] * own[v]
            return self.score(torch.cat([*products, activity[u], activity[v]], dim=1)).flatten()

        return [
            score(batch.src_index, v.flatten()) for v in (batch.dst_pos_index, batch.dst_neg_index)
        ]


def main() -> None:
    args = parse_arguments(__doc__.splitlines()[0], "the file CollegeMsg.txt", epochs=3)
    table = torch.from_numpy(np.loadtxt(args.data, dtype=np.int64, skiprows=1))
    table = table[table[:, 2].argsort(stable=True)].T.contiguous()
    pairs, times = table[:2], table[2]
    # One graph holds every message, both ways: the sampler hides each link's future.
    history = torch.cat([pairs, pairs.flip(0)], dim=1), times.repeat(2)
    split = len(times) * 85 // 100
    torch.manual_seed(args.seed)
    model = RecentContacts(int(pairs.max()) + 1)
    batches = pyg_batches if args.loader == "pyg" else graphloader_batches
    train = batches(*history, pairs[:, :split], times[:split], True)
    test = batches(*history, pairs[:, split:], times[split:], False)

    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for epoch in range(args.epochs):
        for inputs in train:
            positives, negatives = model(*inputs)
            loss = nn.functional.softplus(torch.cat([-positives, negatives])).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}")

    with torch.no_grad():
        scores = torch.cat([torch.stack(model(*inputs)) for inputs in test], dim=1)
    print(f"test AUC {auc(*scores):.4f}")


if __name__ == "__main__":
    main()
