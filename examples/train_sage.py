"""Trains GraphSAGE, in plain PyTorch, on batches from graphloader."""

import argparse
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import graphloader as gl
import node_data
import torch
from torch import nn
from tqdm import tqdm


class SageLayer(nn.Module):
    """Maps a node's own features, and the mean of its neighbours'."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own = nn.Linear(inputs, outputs)
        self.neighbors = nn.Linear(inputs, outputs, bias=False)

    def forward(self, x: torch.Tensor, layer: gl.Block) -> torch.Tensor:
        mean = nn.functional.embedding_bag(layer.indices, x, layer.indptr[:-1], mode="mean")
        return self.own(x[: layer.num_dst]) + self.neighbors(mean)


class Sage(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(SageLayer(*pair) for pair in pairwise(widths))
        self.between = nn.Sequential(nn.ReLU(), nn.Dropout(0.5))

    def forward(self, batch: gl.Batch) -> torch.Tensor:
        x = batch.ndata["x"].float()
        for depth, (conv, layer) in enumerate(zip(self.layers, batch.layers, strict=True)):
            x = conv(self.between(x) if depth else x, layer)
        return x


def labels_of(batch: gl.Batch) -> torch.Tensor:
    return batch.ndata["y"][: batch.batch_size].flatten().long()


@torch.no_grad()
def accuracy(model: Sage, batches: Iterable[gl.Batch]) -> float:
    model.eval()
    hits = [model(batch).argmax(1) == labels_of(batch) for batch in batches]
    return torch.cat(hits).float().mean().item()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        help="a folder with Cora, the Facebook pages, or a store with node tables x and y "
        "(default: a generated graph)",
    )
    parser.add_argument("--device", default="cuda" if gl.info()["gpus"] else "cpu")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    torch.manual_seed(args.seed)
    try:
        graph = node_data.load(args.data)
    except (OSError, ValueError) as error:
        raise SystemExit(f"--data: {error}") from error
    print(graph)

    splits = node_data.splits(graph)
    sampler = gl.NeighborSampler([15, 10])
    train, validation, test = (
        gl.DataLoader(
            graph,
            seeds,
            sampler,
            batch_size=512,
            shuffle=seeds is splits[0],
            device=args.device,
            num_workers=args.workers,
            node_features=["x", "y"],
            edge_features=[],
        )
        for seeds in splits
    )

    classes = int(graph.ndata["y"][torch.cat(splits)].max()) + 1
    model = Sage([graph.ndata["x"].size(1), 64, classes]).to(args.device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    best = 0.0, model.state_dict()
    with tqdm(total=args.epochs * len(train), unit="batch") as progress:
        for _ in range(args.epochs):
            model.train()
            for batch in train:
                loss = nn.functional.cross_entropy(model(batch), labels_of(batch))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                progress.update()
            score = accuracy(model, validation)
            progress.set_postfix(validation=f"{score:.3f}")
            if score > best[0]:
                best = score, {name: value.clone() for name, value in model.state_dict().items()}

    model.load_state_dict(best[1])
    print(f"test accuracy: {accuracy(model, test):.3f}")
    stats = train.stats()
    waited = stats["wait_seconds"] / (stats["wait_seconds"] + stats["consumer_seconds"] or 1)
    print(f"waiting on the loader: {waited:.1%} of the training time")


if __name__ == "__main__":
    main()
