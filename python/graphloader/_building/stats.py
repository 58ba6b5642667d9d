"""The report of `loader.stats()`."""

import time
from typing import Any

_STAGES = ("seeds", "sample", "gather", "transfer")
_MENDS = {
    "seeds": "add workers, or draw fewer negatives",
    "sample": "add workers, lower the fan-outs, or place the topology on the GPU",
    "gather": "gather fewer or narrower tables, place them on the GPU, or cache their hot rows",
    "transfer": "place the topology and the tables on the GPU, or pin them",
}
SHARD_MENDS = {
    "seeds": "draw fewer negatives",
    "sample": "add ranks, or lower the fan-outs",
    "gather": "add ranks, or gather fewer or narrower tables",
    "transfer": "raise remote_cache_bytes, or gather fewer or narrower tables",
}
PYTHON_MENDS = _MENDS | {
    "sample": "add workers, and leave more of the sampler's work to pick, relabel and torch"
}
# Below this share of the time spent waiting, a faster loader would gain little.
_NEGLIGIBLE = 0.1


class Stopwatch:
    """Counts the time that consumers spend on their own work, between two batches."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def add_since(self, start: float | None) -> None:
        if start is not None:
            self.seconds += time.perf_counter() - start


def report(totals: Any, consumer_seconds: float, mends: dict[str, str] = _MENDS) -> dict[str, Any]:
    stages = {stage: getattr(totals, f"{stage}_seconds") for stage in _STAGES}
    lookups = totals.cache_lookups
    return {
        "batches": totals.batches,
        "stage_seconds": stages,
        "wait_seconds": totals.wait_seconds,
        "consumer_seconds": consumer_seconds,
        "bytes_moved": totals.bytes_moved,
        "cache_hit_rate": totals.cache_hits / lookups if lookups else None,
        "limit": _limit(totals.batches, stages, totals.wait_seconds, consumer_seconds, mends),
    }


def _limit(
    batches: int, stages: dict[str, float], waited: float, worked: float, mends: dict[str, str]
) -> str:
    if not batches or not waited + worked:
        return "No batch has been loaded yet."
    share = waited / (waited + worked)
    if share < _NEGLIGIBLE:
        return f"The consumer limits this run: it waited for batches {share:.0%} of the time."
    slowest = max(stages, key=stages.__getitem__)
    return (
        f"The loader limits this run, as the consumer waited {share:.0%} of the time, "
        f"mostly for the {slowest} stage: {mends[slowest]}."
    )
