"""What typed_acm.py, link_cora.py and temporal_links.py share."""

import argparse
from pathlib import Path

import torch
from torch import nn


def parse_arguments(description: str, data: str, epochs: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help=data)
    parser.add_argument("--loader", choices=["graphloader", "pyg"], default="graphloader")
    parser.add_argument("--epochs", type=int, default=epochs)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def mean_by_row(messages: torch.Tensor, rows: torch.Tensor, count: int) -> torch.Tensor:
    """The mean of the messages that each of `count` nodes receives, or zeros."""
    sums = messages.new_zeros(count, messages.size(1)).index_add_(0, rows, messages)
    return sums / torch.bincount(rows, minlength=count).clamp(min=1)[:, None]


class SageLayer(nn.Module):
    """GraphSAGE's mean aggregator, from the nodes `x_src` to the nodes `x_dst`."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own, self.neighbors = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, False)

    def forward(
        self, x_src: torch.Tensor, x_dst: torch.Tensor, edge_index: torch.Tensor
    ) -> torch.Tensor:
        messages = self.neighbors(x_src).index_select(0, edge_index[0])
        return self.own(x_dst) + mean_by_row(messages, edge_index[1], len(x_dst))


def auc(positives: torch.Tensor, negatives: torch.Tensor) -> float:
    """The chance that a positive outscores a negative, a tie counting half."""
    ordered = negatives.sort().values
    beaten = sum(torch.searchsorted(ordered, positives, right=right) for right in (False, True))
    return beaten.double().mean().item() / (2 * len(negatives))
