"""Times a training epoch and layer-wise inference of one GraphSAGE, fed by us, PyG and DGL.

    scripts/benchmark training [--graph facebook|products] [--peer pyg|dgl]

The model has three layers in plain PyTorch. Each figure is a fresh process on one core, without
workers, and graphloader runs in the environment of the peer that it meets. The loader's time is
sampling and gathering features; building the graph is left out. The run fails unless both feeds
did equal work, and gave equal outputs from equal weights.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from compare import HERE, PEERS, RIVALS, run_pinned

GRAPHS = {
    "facebook": HERE.parent.parent / "shared" / "data" / "facebook",
    "products": HERE.parent / "build" / "products",
}
FED_BY = ("pyg", "dgl")
# How far the feeds may differ. Training picks at random, and inference takes every edge.
TOLERANCES = {
    "epoch": {"seeds": 0, "nodes": 0.02, "edges": 0.02, "loss": 0.1},
    "inference": {"seeds": 0, "nodes": 0, "edges": 0},
}


def write_facebook(source: Path, folder: Path) -> Path:
    """Writes the graph of examples/train_sage.py as workload.py writes its own."""
    sys.path.append(str(HERE.parent / "examples"))
    import node_data

    torch.manual_seed(0)
    graph = node_data.facebook(source)
    src, dst = graph.edges()
    arrays = {
        "indptr": torch.searchsorted(dst.sort().values, torch.arange(graph.num_nodes + 1)),
        "indices": src[dst.argsort(stable=True)].int(),
        "train": node_data.splits(graph)[0],
        **graph.ndata,
    }
    folder.mkdir()
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array.numpy())
    return folder


def describe(run: dict[str, float]) -> str:
    share = run["loader_seconds"] / run["seconds"]
    return f"{run['seconds']:.2f} s (loader {run['loader_seconds']:.2f} s, {share:.0%})"


def meet(graph: str, folder: Path, peer: str, scratch: Path, args: argparse.Namespace) -> None:
    options = ["--hidden", args.hidden, "--inference-batch", args.inference_batch]
    options += ["--batches", args.batches] if args.batches else []
    python = args.peers / peer / "bin" / "python"
    outputs = {feed: scratch / f"{feed}.npy" for feed in (peer, RIVALS[peer])}
    theirs, ours = (
        run_pinned(1, python, HERE / "training_run.py", feed, folder, path, *options)
        for feed, path in outputs.items()
    )
    for task, tolerances in TOLERANCES.items():
        slow, fast = theirs[task], ours[task]
        print(
            f"{graph}, {task}, {peer} against {RIVALS[peer]}: "
            f"{slow['seconds'] / fast['seconds']:.2f}x, {describe(slow)} against {describe(fast)}"
        )
        pairs = (
            f"{name} {round(slow[name], 3):,} and {round(fast[name], 3):,}" for name in tolerances
        )
        print("   ", "; ".join(pairs), flush=True)
        for name, tolerance in tolerances.items():
            allowed = tolerance * (5 if args.batches else 1)  # A few batches vary more.
            if not math.isclose(slow[name], fast[name], rel_tol=allowed):
                raise SystemExit(f"the feeds differ in {name} by more than {allowed:.0%}")
    expected, actual = (torch.from_numpy(np.load(path)) for path in outputs.values())
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)
    print(f"    outputs differ by at most {(actual - expected).abs().max():.1e}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graph", choices=GRAPHS, help="run on this graph alone")
    parser.add_argument("--peer", choices=FED_BY, help="meet this peer alone")
    for graph, folder in GRAPHS.items():
        parser.add_argument(f"--{graph}", type=Path, default=folder, help="that graph's folder")
    parser.add_argument("--peers", type=Path, default=PEERS, help="their environments")
    parser.add_argument("--hidden", type=int, default=64, help="the width of the hidden layers")
    # Of 256, 1,024, 4,096 and 32,768, both peers are fastest on products with this.
    parser.add_argument("--inference-batch", type=int, default=1024)
    parser.add_argument(
        "--batches", type=int, help="a trial: stop each epoch and layer after this many"
    )
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for graph in [args.graph] if args.graph else GRAPHS:
            folder = getattr(args, graph)
            if not folder.is_dir():
                print(f"{graph} is left out, since there is no {folder}; give --{graph} FOLDER")
                continue
            if graph == "facebook":
                folder = write_facebook(folder, scratch / graph)
            for peer in [args.peer] if args.peer else FED_BY:
                meet(graph, folder, peer, scratch, args)


if __name__ == "__main__":
    main()
