"""Times graphloader beside PyG, DGL and GraphBolt in one run, and prints the ratios.

    scripts/benchmark loaders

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
from typing import Any

HERE = Path(__file__).resolve().parent
PEERS = HERE.parent / "build" / "peers-env"
# PyG expands each node once, and the others at every hop, so each meets the matching mode.
RIVALS = {"pyg": "graphloader", "dgl": "graphloader-blocks", "graphbolt": "graphloader-blocks"}
ENVIRONMENTS = {"pyg": "pyg", "dgl": "dgl", "graphbolt": "dgl"}
Runs = list[dict[str, float]]


def run_pinned(cores: int, *command: object, checked: bool = False) -> Any:
    """The JSON that a command prints last, when it has this many cores."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    env = os.environ | {"GRAPHLOADER_DEBUG": str(int(checked))}
    output = subprocess.check_output(["taskset", "-c", allowed, *map(str, command)], env=env)
    return json.loads(output.splitlines()[-1])


def summary(runs: Runs) -> tuple[float, str]:
    times = [run["ms_per_batch"] for run in runs]
    median = statistics.median(times)
    sizes = f"{runs[0]['nodes']:,} nodes, {runs[0]['edges']:,} edges"
    return median, f"{median:.1f} ms ({min(times):.1f} to {max(times):.1f}; {sizes})"


def report(title: str, slower: Runs, faster: Runs) -> None:
    (slow, slow_text), (fast, fast_text) = summary(slower), summary(faster)
    print(f"{title}: {slow / fast:.2f}x, {slow_text} against {fast_text}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="written by workload.py")
    parser.add_argument("--peers", type=Path, default=PEERS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", type=Path, help="write the rounds here too, for chart.py")
    args = parser.parse_args()
    pythons = {name: args.peers / env / "bin" / "python" for name, env in ENVIRONMENTS.items()}

    def measure(loader: str, *options: object, cores: int = 1, checked: bool = False) -> Any:
        command = pythons.get(loader, sys.executable), HERE / "peers.py", loader, args.folder
        return run_pinned(cores, *command, *options, checked=checked)

    results = {}
    for title, options in (("sampling", []), ("with features", ["--features"])):
        runs = results[title] = {loader: [] for pair in RIVALS.items() for loader in pair}
        for _ in range(args.rounds):
            for loader in runs:
                runs[loader].append(measure(loader, *options))
        for rival, ours in RIVALS.items():
            report(f"{title}, {rival} against {ours}", runs[rival], runs[ours])

        on, off = (measure("graphloader", *options, checked=mode) for mode in (True, False))
        report(f"{title}, checked mode against unchecked", [on], [off])
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))

    if len(os.sched_getaffinity(0)) < 2:
        print("two workers are not timed, since there is one core")
        return
    rounds = [
        [measure("graphloader", "--batches", 180, "--workers", n, cores=2) for n in (1, 2)]
        for _ in range(args.rounds)
    ]
    report("sampling, one worker against two", *map(list, zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
