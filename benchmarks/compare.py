"""Times graphloader beside PyG, DGL and GraphBolt in one run, and prints the ratios.

    scripts/benchmark loaders

Each loader is a process of peers.py. Those of a group take turns, since machines are noisy, and
the table has the median of the rounds with the range. A peer that takes three times as long as the
fastest of its group gets no further round. Every loader's batches must be whole: as large, on
average, as graphloader's.

scripts/benchmark tunes the allocators by environment variables. graphloader, and the peers that are
"as installed", run without those.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
PEERS = HERE.parent / "build" / "peers-env"
Runs = list[dict[str, float]]
FAR_BEHIND, SIZE_TOLERANCE = 3, 0.03
TUNING = ("THP_MEM_ALLOC_ENABLE", "GLIBC_TUNABLES")


class Contender(NamedTuple):
    loader: str  # As peers.py names it.
    environment: str | None = None
    cores: int = 1
    #: A folder of packages that come before the environment's.
    packages: str | None = None
    #: Whether a peer uses its cores for worker processes, rather than for threads.
    forks: bool = False
    as_installed: bool = False


CONTENDERS = {
    "graphloader": Contender("graphloader"),
    "PyG 2.7": Contender("pyg", "pyg"),
    "PyG 2.8": Contender("pyg", "pyg", packages="pyg-2.8"),
    "PyG 2.7, as installed": Contender("pyg", "pyg", as_installed=True),
    "graphloader, blocks": Contender("graphloader-blocks"),
    "DGL": Contender("dgl", "dgl"),
    "DGL, fused": Contender("dgl-fused", "dgl"),
    "GraphBolt": Contender("graphbolt", "dgl"),
    "DGL, as installed": Contender("dgl", "dgl", as_installed=True),
    "graphloader, 2 workers": Contender("graphloader-blocks", cores=2),
    "DGL, 2 threads": Contender("dgl", "dgl", 2),
    "DGL, fused, 2 threads": Contender("dgl-fused", "dgl", 2),
    "DGL, 2 workers": Contender("dgl", "dgl", 2, forks=True),
    "GraphBolt, 2 threads": Contender("graphbolt", "dgl", 2),
}
# PyG expands each node once, and the others at every hop, so each meets the matching mode, with
# as many cores.
RIVALS = {
    "graphloader": ["PyG 2.7", "PyG 2.8", "PyG 2.7, as installed"],
    "graphloader, blocks": ["DGL", "DGL, fused", "GraphBolt", "DGL, as installed"],
    "graphloader, 2 workers": [
        "DGL, 2 threads",
        "DGL, fused, 2 threads",
        "DGL, 2 workers",
        "GraphBolt, 2 threads",
    ],
}


@contextmanager
def started(
    args: argparse.Namespace, who: Contender, *options: object, **variables: str
) -> Iterator[Callable[[], Any]]:
    """Yields the function that times a round. `options` override the contender's own."""
    if who.environment:
        python = args.peers / who.environment / "bin" / "python"
        threads, workers = (1, who.cores) if who.forks else (who.cores, 0)
    else:
        python, threads, workers = sys.executable, 1, who.cores if who.cores > 1 else 0
    batches = (args.peer_batches if who.environment else 30) * who.cores
    if who.packages:
        variables["PYTHONPATH"] = str((args.peers / who.packages).resolve(strict=True))
    env = os.environ | {"GRAPHLOADER_DEBUG": "0", "OMP_NUM_THREADS": str(threads)} | variables
    if who.as_installed or not who.environment:
        env = {name: value for name, value in env.items() if name not in TUNING}
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[: who.cores]))
    command = ["taskset", "-c", cores, python, HERE / "peers.py", who.loader, args.folder]
    command += ["--batches", batches, "--threads", threads, "--workers", workers, *options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*map(str, command), "--rounds-on-demand"], env=env, **pipes) as process:

        def answer() -> Any:
            for line in process.stdout:
                if line.startswith("{"):
                    return json.loads(line)
            raise SystemExit(f"{who} has failed")

        def time_round() -> Any:
            print(file=process.stdin, flush=True)
            return answer()

        answer()
        yield time_round


def summary(runs: Runs) -> tuple[float, str]:
    times = [run["ms_per_batch"] for run in runs]
    median = statistics.median(times)
    sizes = f"{runs[0]['nodes']:,} nodes, {runs[0]['edges']:,} edges"
    spread = f"{min(times):.1f} to {max(times):.1f}" if len(runs) > 1 else "one round"
    return median, f"{median:.1f} ms ({spread}; {sizes})"


def report(title: str, slower: Runs, faster: Runs) -> None:
    (slow, slow_text), (fast, fast_text) = summary(slower), summary(faster)
    print(f"{title}: {slow / fast:.2f}x, {slow_text} against {fast_text}", flush=True)


def fastest(runs: dict[str, Runs], names: list[str]) -> str:
    return min(names, key=lambda name: summary(runs[name])[0])


def require_whole(name: str, run: dict[str, float], ours: dict[str, float]) -> None:
    for size in ("nodes", "edges"):
        if abs(run[size] / ours[size] - 1) > SIZE_TOLERANCE:
            raise SystemExit(f"{name} has {run[size]} {size} a batch, and graphloader {ours[size]}")


def time_group(args: argparse.Namespace, ours: str, options: list[str]) -> dict[str, Runs]:
    peers = RIVALS[ours]
    runs: dict[str, Runs] = {name: [] for name in (ours, *peers)}
    with ExitStack() as stack:
        timers = {n: stack.enter_context(started(args, CONTENDERS[n], *options)) for n in runs}
        for _ in range(args.rounds):
            for name in (ours, *peers):
                runs[name].append(timers[name]())
                require_whole(name, runs[name][-1], runs[ours][-1])
            best = summary(runs[fastest(runs, peers)])[0]
            peers = [name for name in peers if summary(runs[name])[0] < FAR_BEHIND * best]
    return runs


def print_group(title: str, ours: str, runs: dict[str, Runs]) -> None:
    own, best = summary(runs[ours])[0], fastest(runs, RIVALS[ours])
    for name, some in runs.items():
        median, text = summary(some)
        ratio = "" if name == ours else f"{median / own:.1f}x"
        mark = "the fastest peer" if name == best else ""
        print(f"{title:15}{name:24}{ratio:>6}  {text:62}{mark}".rstrip(), flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="written by workload.py")
    parser.add_argument("--peers", type=Path, default=PEERS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peer-batches", type=int, default=6, help="in a round, for each core")
    parser.add_argument("--json", type=Path, help="write the rounds here too, for chart.py")
    args = parser.parse_args()
    cores = len(os.sched_getaffinity(0))

    results: dict[str, dict[str, Runs]] = {}
    for title, options in (("sampling", []), ("with features", ["--features"])):
        runs = results[title] = {}
        for ours in (name for name in RIVALS if CONTENDERS[name].cores <= cores):
            runs |= (group := time_group(args, ours, options))
            print_group(title, ours, group)
        with started(args, CONTENDERS["graphloader"], *options, GRAPHLOADER_DEBUG="1") as checked:
            report(f"{title}, checked mode against unchecked", [checked()], runs["graphloader"])
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))

    if cores < 2:
        print("nothing is timed on two cores, since there is one")
        return
    on_two = args, Contender("graphloader", cores=2), "--batches", 180, "--workers"
    with started(*on_two, 1) as one, started(*on_two, 2) as two:
        rounds = [(one(), two()) for _ in range(args.rounds)]
    report("sampling, one worker against two", *map(list, zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
