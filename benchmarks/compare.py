"""Times graphloader beside PyG and DGL in one run, and prints the ratios.

    scripts/benchmark

Each figure is a fresh process of peers.py on one core. The rounds alternate the loaders, since
machines are noisy, and the table has the median with the range.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# PyG expands each node once, and DGL at every hop, so each meets the matching mode.
RIVALS = {"pyg": "graphloader", "dgl": "graphloader-blocks"}


def measure(python: str, cores: int, *arguments: object, checked: bool = False) -> dict[str, float]:
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "-c", allowed, python, HERE / "peers.py", *arguments]
    env = os.environ | {"GRAPHLOADER_DEBUG": str(int(checked))}
    return json.loads(subprocess.check_output(list(map(str, command)), env=env).splitlines()[-1])


def summary(runs: list[dict[str, float]]) -> tuple[float, str]:
    times = [run["ms_per_batch"] for run in runs]
    median = statistics.median(times)
    sizes = f"{runs[0]['nodes']:,} nodes, {runs[0]['edges']:,} edges"
    return median, f"{median:.1f} ms ({min(times):.1f} to {max(times):.1f}; {sizes})"


def report(title: str, slower: list[dict[str, float]], faster: list[dict[str, float]]) -> None:
    (slow, slow_text), (fast, fast_text) = summary(slower), summary(faster)
    print(f"{title}: {slow / fast:.2f}x, {slow_text} against {fast_text}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="written by workload.py")
    parser.add_argument("--peers", type=Path, default=HERE.parent / "build" / "peers-env")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    for title, options in (("sampling", []), ("with features", ["--features"])):
        for rival, ours in RIVALS.items():
            python = str(args.peers / rival / "bin" / "python")
            rounds = [
                (
                    measure(python, 1, rival, args.folder, *options),
                    measure(sys.executable, 1, ours, args.folder, *options),
                )
                for _ in range(args.rounds)
            ]
            report(f"{title}, {rival} against {ours}", *map(list, zip(*rounds, strict=True)))

        plain = ["graphloader", args.folder, *options]
        on, off = (measure(sys.executable, 1, *plain, checked=mode) for mode in (True, False))
        report(f"{title}, checked mode against unchecked", [on], [off])

    scaling = ["graphloader", args.folder, "--batches", 180, "--workers"]
    rounds = [
        (measure(sys.executable, 2, *scaling, 1), measure(sys.executable, 2, *scaling, 2))
        for _ in range(args.rounds)
    ]
    report("sampling, one worker against two", *map(list, zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
