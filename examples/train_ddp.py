"""Trains GraphSAGE on several ranks, and goes on from its checkpoint if it was stopped.

torchrun --standalone --nproc-per-node 2 examples/train_ddp.py --checkpoint run.pt
"""

import argparse
import os
from pathlib import Path

import graphloader as gl
import node_data
import torch
import torch.distributed as dist
from torch import nn
from train_sage import Sage, labels_of


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="as for train_sage.py, or a partition")
    parser.add_argument("--checkpoint", type=Path, help="a file that every rank can read")
    parser.add_argument("--save-every", type=int, default=10, metavar="STEPS")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=256, help="for each rank")
    parser.add_argument("--trace", action="store_true", help="print each batch's first seed")
    return parser.parse_args()


def with_whole_labels(graph: gl.Graph) -> gl.Graph:
    """Every rank needs all the seeds, and a shard has the labels and masks of its own nodes."""
    if not isinstance(graph, gl.Shard):
        return graph
    whole = gl.Graph.from_edges([], [], graph.num_nodes)
    for name in graph.ndata:
        if name == "y" or name.endswith("_mask"):
            whole.ndata[name] = graph.collect(name)
    return whole


@torch.no_grad()
def accuracy(model: nn.Module, loader: gl.DataLoader, device: str) -> float:
    model.eval()
    hits_and_seeds = torch.zeros(2, device=device)
    for batch in loader:
        if not batch.is_padding:
            hits_and_seeds[0] += (model(batch).argmax(1) == labels_of(batch)).sum()
            hits_and_seeds[1] += batch.batch_size
    dist.all_reduce(hits_and_seeds)
    return float(hits_and_seeds[0] / hits_and_seeds[1])


def save(parts: dict, path: Path) -> None:
    """The loader's state is equal on all ranks, so one saves. A kill leaves the old file."""
    draft = path.with_name(path.name + ".new")
    torch.save({name: part.state_dict() for name, part in parts.items()}, draft)
    draft.replace(path)


def main() -> None:
    args = parse_arguments()
    device = f"cuda:{os.environ['LOCAL_RANK']}" if gl.info()["gpus"] else "cpu"
    if device != "cpu":
        torch.cuda.set_device(device)
    dist.init_process_group("gloo" if device == "cpu" else "nccl")
    leads = dist.get_rank() == 0

    torch.manual_seed(0)  # Every rank must draw the same split.
    graph = node_data.load(args.data)
    labeled = with_whole_labels(graph)
    splits = node_data.splits(labeled)
    sampler = gl.NeighborSampler([15, 10], blocks=True)
    train, validation, test = (
        gl.DataLoader(
            graph,
            seeds,
            sampler,
            batch_size=args.batch_size,
            shuffle=seeds is splits[0],
            device=device,
            num_workers=1,
            node_features=["x", "y"],
            edge_features=[],
            distributed=True,
            timeout=300,
        )
        for seeds in splits
    )

    classes = int(labeled.ndata["y"][torch.cat(splits)].max()) + 1
    model = Sage([graph.ndata["x"].size(1), 64, classes]).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    parts = {"model": model, "optimizer": optimizer, "loader": train}
    if args.checkpoint and args.checkpoint.exists():
        for name, state in torch.load(args.checkpoint, "cpu", weights_only=True).items():
            parts[name].load_state_dict(state)
    replicas = nn.parallel.DistributedDataParallel(model)

    for epoch in range(train.epoch, args.epochs):
        model.train()
        for step, batch in enumerate(train, 1):
            if args.trace and not batch.is_padding:
                print(f"epoch {epoch} seed {int(batch.n_id[0])}\n", end="", flush=True)
            loss = nn.functional.cross_entropy(replicas(batch), labels_of(batch))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if leads and args.checkpoint and step % args.save_every == 0:
                save(parts, args.checkpoint)
        if leads and args.checkpoint:
            save(parts, args.checkpoint)
        score = accuracy(model, validation, device)
        if leads:
            print(f"epoch {epoch}: validation accuracy {score:.3f}\n", end="", flush=True)

    score = accuracy(model, test, device)
    if leads:
        print(f"test accuracy: {score:.3f}")
    dist.barrier()  # Torch 2.7 has hung when a group ended right after a reduction.
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
