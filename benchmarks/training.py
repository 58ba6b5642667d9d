"""Times an epoch and layer-wise inference of GraphSAGE, fed by us, PyG and DGL, in one run.

    scripts/benchmark training [--graph facebook] [--batches 12 --share 0.04]

The model has three layers: PyG's own GraphSAGE, or DGL's own SAGEConv. Each peer has a process,
which graphloader's feeds for it share. All run on one core without workers, and take short turns,
since machines are noisy. Building the graph is left out. The run fails unless the feeds did equal
work, and inference gave equal outputs from equal weights.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from compare import HERE, PEERS
from peers import BATCH_SIZE

GRAPHS = {
    "facebook": HERE.parent.parent / "shared" / "data" / "facebook",
    "products": HERE.parent / "build" / "products",
}
#: Each feed's peer, whose own feed has its name, and what the feed is.
FEEDS = {
    "pyg": ("pyg", "PyG's loader, trim_to_layer"),
    "pyg-seeds": ("pyg", "PyG's loader, forward_seeds"),
    "graphloader": ("pyg", "our loader, forward_seeds"),
    "graphloader-fused": ("pyg", "our loader with aggregate, forward_seeds"),
    "dgl": ("dgl", "DGL's loader, DGL's SAGEConv"),
    "graphloader-dgl": ("dgl", "our loader, DGL's SAGEConv"),
}
BATCHES_IN_A_TURN = 3
# How far a feed may differ from its peer's, since they pick at random.
TOLERANCES = {"seeds": 0, "nodes": 0.02, "loss": 0.1}

Ask = Callable[..., Any]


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


@contextmanager
def served(peer: str, folder: Path, args: argparse.Namespace) -> Iterator[Ask]:
    """Starts training_run.py, and gives the function that calls a method of its Tasks."""
    core, python = min(os.sched_getaffinity(0)), args.peers / peer / "bin" / "python"
    command = "taskset", "-c", core, python, HERE / "training_run.py", folder, args.hidden
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), text=True, **pipes) as process:

        def ask(*call: object) -> Any:
            print(json.dumps(call), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise SystemExit(f"the process of {peer} ended during {call}")
            return json.loads(answer)

        yield ask


def time_epochs(ask: dict[str, Ask], whole: int, limit: int | None) -> dict[str, float]:
    """The seconds that each feed takes for an epoch."""
    count = min(limit or whole, whole)
    totals = {feed: Counter() for feed, (peer, _) in FEEDS.items() if peer in ask}
    for feed in totals:
        ask[FEEDS[feed][0]]("start", feed)
    for done in range(0, count, BATCHES_IN_A_TURN):
        for feed, total in totals.items():
            total.update(ask[FEEDS[feed][0]]("train", feed, min(BATCHES_IN_A_TURN, count - done)))

    print(f"An epoch, from {count} of its {whole} batches, in turns of {BATCHES_IN_A_TURN}:")
    seconds = {feed: total["seconds"] * whole / count for feed, total in totals.items()}
    for feed, total in totals.items():
        peer, title = FEEDS[feed]
        print(
            f"  {title:42}{seconds[feed]:7.2f} s, {seconds[peer] / seconds[feed]:5.2f}x {peer}; "
            f"loader {total['loader_seconds'] * whole / count:.2f} s, "
            f"{total['nodes'] / count:,.0f} nodes a batch, loss {total['loss'] / count:.3f}",
            flush=True,
        )
        for name, tolerance in TOLERANCES.items():
            allowed = tolerance * (1 if count == whole else 5)  # A few batches vary more.
            lacks_a_hop = name == "nodes" and feed.endswith("fused")
            if not (lacks_a_hop or math.isclose(total[name], totals[peer][name], rel_tol=allowed)):
                raise SystemExit(f"{feed} and {peer} differ in {name} by more than {allowed:.0%}")
    return seconds


def time_inference(ask: dict[str, Ask], share: float, scratch: Path) -> dict[str, float]:
    """The peers do half of their share of the nodes before graphloader does all, and half after."""
    ours, seconds = scratch / "graphloader.npz", dict.fromkeys(ask, 0.0)
    halves = [share] if share == 1 else [share / 2] * 2
    for turn, half in enumerate(halves):
        for peer in ask:
            seconds[peer] += ask[peer]("peer_infer", peer, half, str(scratch / peer)) / len(halves)
        if not turn:
            seconds["graphloader"] = ask["pyg"]("infer", str(ours))
    print(f"Inference, for which the peers' time is scaled up from {share:.0%} of the nodes:")
    print(f"  {'graphloader.pyg.infer':42}{seconds['graphloader']:7.2f} s")
    for peer in ask:
        # With a share of the nodes, only the first layer has its true inputs.
        name = "last" if share == 1 else "first"
        got, want = (np.load(path)[name] for path in (ours, scratch / f"{peer}.npz"))
        count = min(len(got), len(want))
        torch.testing.assert_close(got[:count], want[:count], rtol=1e-4, atol=1e-5)
        print(
            f"  {peer:42}{seconds[peer]:7.2f} s, {seconds[peer] / seconds['graphloader']:5.2f}x; "
            f"the {name} layer's outputs differ by {abs(got[:count] - want[:count]).max():.0e}",
            flush=True,
        )
    return seconds


def describe_batches(ask: Ask) -> None:
    plain, fused = ask("batch_costs")
    print(
        f"A batch with features: {plain['ms']:.1f} ms and {plain['bytes'] / 1e6:.1f} MB. Fused: "
        f"{fused['ms']:.1f} ms ({fused['ms'] / plain['ms']:.0%}) and {fused['bytes'] / 1e6:.1f} MB "
        f"({fused['bytes'] / plain['bytes']:.0%})."
    )
    padding = ask("padding")
    print(
        f"Padding: {padding['shapes']} sets of shapes, so as many compilations, in an epoch of "
        f"{padding['batches']} batches, with {padding['nodes']:.1%} more nodes and "
        f"{padding['edges']:.1%} more edges.",
        flush=True,
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graph", choices=GRAPHS, help="run on this graph alone")
    parser.add_argument("--peer", choices=["pyg", "dgl"], help="leave out the other peer")
    for graph, folder in GRAPHS.items():
        parser.add_argument(f"--{graph}", type=Path, default=folder, help="that graph's folder")
    parser.add_argument("--peers", type=Path, default=PEERS, help="their environments")
    parser.add_argument("--hidden", type=int, default=64, help="the width of the hidden layers")
    parser.add_argument("--batches", type=int, help="time so many of each feed, not the epoch")
    parser.add_argument(
        "--share", type=float, default=1, help="of the nodes, on which to time the peers' inference"
    )
    parser.add_argument("--json", type=Path, help="write the times on products here, for chart.py")
    args = parser.parse_args()
    if not 0 < args.share <= 1:
        parser.error(f"--share is {args.share}; give more than 0 and at most 1")
    return args


def main() -> None:
    args = parse_arguments()
    for graph in [args.graph] if args.graph else GRAPHS:
        folder = getattr(args, graph)
        if not folder.is_dir():
            print(f"{graph} is left out, since there is no {folder}; give --{graph} FOLDER")
            continue
        print(f"== {graph}", flush=True)
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            if graph == "facebook":
                folder = write_facebook(folder, scratch / graph)
            # PyG's process is always needed, since graphloader.pyg.infer runs there.
            peers = ["pyg"] if args.peer == "pyg" else ["pyg", "dgl"]
            ask = {peer: stack.enter_context(served(peer, folder, args)) for peer in peers}
            batches = math.ceil(len(np.load(folder / "train.npy")) / BATCH_SIZE)
            timed = {args.peer: ask[args.peer]} if args.peer else ask
            results = {"epoch": time_epochs(timed, batches, args.batches)}
            results["inference"] = time_inference(ask, args.share, scratch)
            describe_batches(ask["pyg"])
        if args.json and graph == "products" and not args.peer:
            args.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
