"""Draws the README's chart from the times that training.py and compare.py wrote.

python benchmarks/chart.py build/training.json build/speed.json docs/speed.svg
"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
from compare import RIVALS, fastest, summary

Rows = dict[str, tuple[str, float]]

# Each loader's label and height. A peer's bar is that of the fastest in its group.
ROWS = {
    "graphloader": ("graphloader", 0),
    "peer of graphloader": ("PyG, at its fastest", 1),
    "graphloader, blocks": ("graphloader, as blocks", 2.5),
    "peer of graphloader, blocks": ("DGL or GraphBolt, the faster", 3.5),
    "graphloader, 2 workers": ("graphloader, on two cores", 5),
    "peer of graphloader, 2 workers": ("DGL, on two cores", 6),
}
EPOCH_ROWS = {
    "graphloader-fused": ("graphloader, last hop fused", 0),
    "graphloader": ("graphloader", 1),
    "pyg-seeds": ("PyG, feeding forward_seeds", 2),
    "pyg": ("PyG, with trim_to_layer", 3),
    "graphloader-dgl": ("graphloader, DGL's model", 4.5),
    "dgl": ("DGL", 5.5),
}
EPOCH_RIVALS = {"pyg": "graphloader", "pyg-seeds": "graphloader", "dgl": "graphloader-dgl"}
# There is no background, so these must show on white and on black.
INK, OURS, THEIRS = "#767f8a", "#2f81f7", "#9aa3ad"
STYLE = {
    "font.size": 11,
    "text.color": INK,
    "ytick.labelcolor": INK,
    "svg.hashsalt": "graphloader",
}


def draw(
    axes: plt.Axes, title: str, rows: Rows, times: dict[str, float], rivals: dict[str, str]
) -> None:
    """A bar for each row. A peer's label has its ratio to the row that `rivals` names."""
    for name, (_, height) in rows.items():
        time, is_peer = times[name], name in rivals
        bar = axes.barh(height, time, color=THEIRS if is_peer else OURS)
        label = f"{time:.0f}  ({time / times[rivals[name]]:.1f}x)" if is_peer else f"{time:.1f}"
        axes.bar_label(bar, [label], padding=4, color=INK if is_peer else OURS, weight="bold")
    axes.set_title(title, loc="left", weight="bold", size=11)
    axes.set(xticks=[], xlim=(0, 1.45 * max(times.values())), frame_on=False)
    axes.tick_params(length=0, pad=8)
    labels, heights = zip(*rows.values(), strict=True)
    axes.set_yticks(heights, labels)
    axes.invert_yaxis()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, help="written by training.py --json")
    parser.add_argument("loaders", type=Path, help="written by compare.py --json")
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()
    epoch = json.loads(args.training.read_text())["epoch"]
    results = json.loads(args.loaders.read_text())

    plt.rcParams.update(STYLE)
    layout = [["epoch"] * len(results), list(results)]
    figure, panels = plt.subplot_mosaic(layout, figsize=(9, 5.4), layout="tight")
    draw(panels["epoch"], "An epoch of GraphSAGE, seconds", EPOCH_ROWS, epoch, EPOCH_RIVALS)
    for column, (title, runs) in enumerate(results.items()):
        rivals = {f"peer of {ours}": ours for ours in RIVALS if ours in runs}
        times = {ours: summary(runs[ours])[0] for ours in rivals.values()}
        for peer, ours in rivals.items():
            times[peer] = summary(runs[fastest(runs, RIVALS[ours])])[0]
        rows = {name: row for name, row in ROWS.items() if name in times}
        draw(panels[title], f"{title.capitalize()}, ms a batch", rows, times, rivals)
        panels[title].tick_params(labelleft=not column)
    figure.savefig(args.picture, transparent=True, metadata={"Date": None})


if __name__ == "__main__":
    main()
