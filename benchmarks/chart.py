"""Draws the README's chart from the rounds that compare.py wrote.

python benchmarks/chart.py build/speed.json docs/speed.svg
"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
from compare import RIVALS, Runs, summary

# Each loader's label and height. The gap parts the two ways of expanding nodes.
ROWS = {
    "graphloader": ("graphloader", 0),
    "pyg": ("PyG", 1),
    "graphloader-blocks": ("graphloader, as blocks", 2.5),
    "dgl": ("DGL", 3.5),
    "graphbolt": ("GraphBolt", 4.5),
}
# There is no background, so these must show on white and on black.
INK, OURS, THEIRS = "#767f8a", "#2f81f7", "#9aa3ad"
STYLE = {
    "font.size": 11,
    "text.color": INK,
    "ytick.labelcolor": INK,
    "svg.hashsalt": "graphloader",
}


def draw(axes: plt.Axes, title: str, runs: dict[str, Runs]) -> None:
    times = {loader: summary(rounds)[0] for loader, rounds in runs.items()}
    for loader, (_, height) in ROWS.items():
        time, is_peer = times[loader], loader in RIVALS
        bar = axes.barh(height, time, color=THEIRS if is_peer else OURS)
        label = f"{time:.0f}  ({time / times[RIVALS[loader]]:.1f}x)" if is_peer else f"{time:.1f}"
        axes.bar_label(bar, [label], padding=4, color=INK if is_peer else OURS, weight="bold")
    axes.set_title(f"{title.capitalize()}, ms a batch", loc="left", weight="bold", size=11)
    axes.set(xticks=[], xlim=(0, 1.45 * max(times.values())), frame_on=False)
    axes.tick_params(length=0, pad=8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="written by compare.py --json")
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()
    results = json.loads(args.results.read_text())

    plt.rcParams.update(STYLE)
    figure, panels = plt.subplots(1, len(results), sharey=True, figsize=(9, 2.7), layout="tight")
    for axes, (title, runs) in zip(panels, results.items(), strict=True):
        draw(axes, title, runs)
    labels, heights = zip(*ROWS.values(), strict=True)
    panels[0].set_yticks(heights, labels)
    panels[0].invert_yaxis()
    figure.savefig(args.picture, transparent=True, metadata={"Date": None})


if __name__ == "__main__":
    main()
