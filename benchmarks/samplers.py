"""Times weighted, typed, temporal, LABOR and link sampling on one core, beside PyG and DGL.

    taskset -c 0 scripts/benchmark samplers

The folder holds the `products` workload, and `scripts/peers` installs the peers. Each loader runs
in a process of its own. PyG expands each node once and DGL expands every node again at each hop,
so the fastest peer is compared with graphloader in that peer's mode.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS_ENV = HERE.parent / "build" / "peers-env"

#: The peers that offer each case. DGL samples in time only through GraphBolt.
CASES = {
    "plain": ["pyg", "dgl"],
    "weighted": ["pyg", "dgl"],
    "typed": ["pyg", "dgl"],
    "temporal": ["pyg", "graphbolt"],
    "recent": ["pyg"],
    "links": ["pyg", "dgl"],
    "excluded": ["dgl"],
    "labor": ["dgl", "graphbolt"],
    "skewed": [],
    "unsorted": [],
    "hub": [],
    "weighted-hub": [],
}
#: The cases that are also compared with a simpler one, if that was timed.
BASES = dict.fromkeys(["weighted", "temporal", "recent", "labor", "skewed", "unsorted"], "plain")
BASES["weighted-hub"] = "hub"
#: Fewer edges than this share of a peer's would be less work, and not only chance.
LEAST_SHARE = 0.95
COUNTERPART = {"pyg": "graphloader", "dgl": "graphloader-blocks", "graphbolt": "graphloader-blocks"}


def measure(args: argparse.Namespace, loader: str, case: str) -> dict[str, float]:
    python = {"pyg": args.pyg, "dgl": args.dgl, "graphbolt": args.dgl}.get(loader, sys.executable)
    command = [python, HERE / "sampler_loaders.py", loader, case, args.folder, str(args.seconds)]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "DGLBACKEND": "pytorch"}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    result = json.loads(output.splitlines()[-1])
    line = f"{case:13}{loader:19}{result['ms']:9.1f}{result['nodes']:11,}{result['edges']:11,}"
    if "index_bytes" in result:
        line += f"{result['index_bytes']:18.2f}"
    print(line, flush=True)
    return result


def compare_with_peers(case: str, results: dict[str, dict[str, float]], peers: list[str]) -> None:
    fastest = min(peers, key=lambda peer: results[peer]["ms"])
    theirs, ours = results[fastest], results[COUNTERPART[fastest]]
    if ours["edges"] < LEAST_SHARE * theirs["edges"]:
        print(f"{case:13}NOT EQUAL WORK: {ours['edges'] / theirs['edges']:.0%} of its edges")
    print(f"{case:13}{theirs['ms'] / ours['ms']:.1f} times as fast as {fastest}, the fastest peer")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seconds", type=float, default=3, help="of timed batches for each loader")
    parser.add_argument("--no-peers", action="store_true", help="time graphloader alone")
    for peer in ("pyg", "dgl"):
        default = PEERS_ENV / peer / "bin" / "python"
        parser.add_argument(f"--{peer}", type=Path, default=default, help="its interpreter")
    args = parser.parse_args()
    for python in () if args.no_peers else (args.pyg, args.dgl):
        if not python.exists():
            parser.error(f"{python} is missing; run scripts/peers, or pass --no-peers")

    print(f"{'case':13}{'loader':19}{'ms/batch':>9}{'nodes':>11}{'edges':>11}  index bytes/edge")
    results = {}
    for case in sorted(args.cases, key=list(CASES).index):
        peers = [] if args.no_peers else CASES[case]
        own = list(dict.fromkeys(COUNTERPART[peer] for peer in CASES[case])) or ["graphloader"]
        results[case] = {loader: measure(args, loader, case) for loader in (*own, *peers)}
        if peers:
            compare_with_peers(case, results[case], peers)
        if BASES.get(case) in results:
            ours, base = results[case][own[0]], results[BASES[case]][own[0]]
            time, nodes = ours["ms"] / base["ms"], ours["nodes"] / base["nodes"]
            print(
                f"{case:13}{time:.1f} times as long as {BASES[case]}, with {nodes:.0%} of its nodes"
            )
        print(flush=True)


if __name__ == "__main__":
    main()
