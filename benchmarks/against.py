"""Times this build beside another, path by path, in alternating rounds on one core.

    scripts/benchmark against COMMIT

Each build has a process that keeps its loader. The two take short turns, so that a slow spell of
the machine falls on both, and the ratio is the median over the pairs of turns.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import sampler_loaders
import torch

#: Each path's case of samplers.py, and what it changes there.
PATHS = {
    "plain": ("plain", {}),
    "blocks": ("plain", {"blocks": True}),
    "features": ("plain", {"features": True}),
    "32 seeds": ("plain", {"batch_size": 32, "fanouts": [10, 10]}),
    **{
        case: (case, {})
        for case in ["weighted", "typed", "temporal", "recent", "links", "excluded"]
    },
    "labor": ("labor", {}),
}


def take_turns(path: str, folder: Path, seconds: float) -> None:
    """Prints the first batches' sizes, then for each line of input a turn's time for a batch."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    case, changes = PATHS[path]
    work = sampler_loaders.Workload(case, folder)
    vars(work).update(changes)
    batches = sampler_loaders.graphloader(work, {}, blocks=changes.get("blocks", False))
    print(json.dumps(list(islice(batches, 5))), flush=True)
    for _ in sys.stdin:
        start, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < seconds:
            next(batches)
            count += 1
        print(1e3 * elapsed / count, flush=True)


def compare(path: str, args: argparse.Namespace) -> None:
    def ask(child: subprocess.Popen) -> float:
        print(file=child.stdin, flush=True)
        return float(child.stdout.readline())

    command = [sys.executable, *sys.argv, "--serve", path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        children = [
            stack.enter_context(subprocess.Popen(command, env=os.environ | package, **pipes))
            for package in ({"PYTHONPATH": str(args.other)}, {})
        ]
        sizes = [json.loads(child.stdout.readline()) for child in children]
        if sizes[0] != sizes[1]:
            sys.exit(f"{path}: the builds' batches differ, with nodes and edges {sizes}")
        for child in children:
            os.sched_setaffinity(child.pid, {min(os.sched_getaffinity(0))})
        rounds = [[ask(child) for child in children] for _ in range(args.rounds)]
    other, this = map(statistics.median, zip(*rounds, strict=True))
    low, ratio, high = statistics.quantiles([new / old for old, new in rounds])
    print(f"{path:10}{other:9.3f}{this:9.3f}{ratio:7.2f} ({low:.2f} to {high:.2f})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="written by workload.py")
    parser.add_argument("other", type=Path, help="the folder that holds the other build's package")
    parser.add_argument("--paths", nargs="+", choices=PATHS, default=list(PATHS))
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=float, default=0.25, help="of a turn")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        take_turns(args.serve, args.folder, args.seconds)
        return
    if not (args.other / "graphloader").is_dir():
        parser.error(f"{args.other} has no folder graphloader; name a build's python folder")
    print(f"{'ms a batch':10}{'other':>9}{'this':>9}  this / other, with its quartiles")
    for path in args.paths:
        compare(path, args)


if __name__ == "__main__":
    main()
