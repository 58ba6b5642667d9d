"""Trains a recommender of places on Gowalla's check-ins.

    python examples/recommend_gowalla.py path/to/gowalla

A user or a place is its own vector plus those of its neighbours by importance, and the loss is a
softmax over places that the whole batch shares. The data is by Cho, Myers and Leskovec (2011), as
split by Wang et al. (2019): `s_adj_mat.npz` and `test.txt` of gusye1234/LightGCN-PyTorch.
"""

import argparse
from pathlib import Path

import graphloader as gl
import numpy as np
import torch
from torch import nn

USERS = 29_858  # The places are numbered after them.
TOP, WIDTH, TEMPERATURE, HELD_OUT = 20, 64, 0.1, 4000


class Recommender(nn.Module):
    def __init__(self, num_nodes: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(0.1 * torch.randn(num_nodes, WIDTH))

    def forward(self, batch: gl.Batch) -> torch.Tensor:
        """A unit vector for each seed."""
        (layer,) = batch.layers
        near = nn.functional.embedding_bag(
            batch.n_id[layer.indices],
            self.vectors,
            layer.indptr,
            per_sample_weights=layer.edata["weight"],
            mode="sum",
            include_last_offset=True,
        )
        own = self.vectors.index_select(0, batch.n_id[: layer.num_dst])
        return nn.functional.normalize(near + 0.25 * own)


def softmax_loss(z: torch.Tensor, batch: gl.Batch) -> torch.Tensor:
    users = z[batch.src_index] / TEMPERATURE
    positive = (users * z[batch.dst_pos_index]).sum(1)
    negative = users @ z[batch.dst_shared_index].T
    negative = negative.masked_fill_(batch.dst_shared_is_positive, -torch.inf)
    return nn.functional.softplus(negative.logsumexp(1) - positive).mean()


@torch.no_grad()
def embed(model: Recommender, graph: gl.Graph) -> torch.Tensor:
    """Every node's vector, from more walks than training has time for."""
    sampler = gl.ImportanceSampler([50], walks=200, length=3)
    loader = gl.DataLoader(graph, range(graph.num_nodes), sampler, seed=0)
    return torch.cat([model(batch) for batch in loader])


def recall(z: torch.Tensor, known: gl.Graph, wanted: gl.Graph) -> float:
    """The share of a user's `wanted` places among the best of all that are not `known`."""
    shares = []
    for users in wanted.out_degrees().nonzero()[:, 0].split(128):
        scores = z[users] @ z[USERS:].T
        been = known.neighbors(users, direction="out")
        scores[torch.repeat_interleave(been.offsets.diff()), been.values - USERS] = -torch.inf
        hits = wanted.has_edges(users[:, None], USERS + scores.topk(TOP).indices)
        shares.append(hits.sum(1) / wanted.out_degrees(users))
    return float(torch.cat(shares).mean())


def read(folder: Path) -> tuple[gl.Graph, gl.Graph]:
    """The training check-ins in both directions, and the test's from users to places."""
    matrix = np.load(folder / "s_adj_mat.npz")
    train = gl.Graph.from_csc(matrix["indptr"], matrix["indices"])
    rows = [list(map(int, line.split())) for line in (folder / "test.txt").read_text().splitlines()]
    pairs = torch.tensor([(user, USERS + place) for user, *places in rows for place in places])
    return train, gl.Graph.from_edges(*pairs.T, train.num_nodes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with s_adj_mat.npz and test.txt")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    whole, test = read(args.data)
    count = whole.num_nodes

    pairs = torch.stack(whole.edges())
    pairs = pairs[:, pairs[0] < USERS]
    pairs = pairs[:, torch.randperm(pairs.size(1))]
    validation, pairs = gl.Graph.from_edges(*pairs[:, :HELD_OUT], count), pairs[:, HELD_OUT:]
    graph = gl.Graph.from_edges(*torch.cat([pairs, pairs.flip(0)], dim=1), count)

    # Every place is as likely a negative, so their odds need no correction.
    links = gl.Links(pairs, shared=512, dst_weight=torch.arange(count) >= USERS, exclude="both")
    sampler = gl.ImportanceSampler([10], walks=30, length=3)
    loader = gl.DataLoader(graph, links, sampler, batch_size=4096, shuffle=True)
    model = Recommender(count)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    for epoch in range(args.epochs):
        for batch in loader:
            optimizer.zero_grad()
            softmax_loss(model(batch), batch).backward()
            optimizer.step()
        score = recall(embed(model, graph), graph, validation)
        print(f"epoch {epoch}: validation Recall@{TOP} {score:.4f}")

    popularity = whole.in_degrees()[:, None].float()  # A user's own only scales their scores.
    for name, z in ("most popular", popularity), ("recommender", embed(model, whole)):
        print(f"test Recall@{TOP}, {name}: {recall(z, whole, test):.4f}")


if __name__ == "__main__":
    main()
