"""How an eval scales on Dask: python benchmarks/cluster.py

benchmarks/README.md has the method.
"""

import os
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import median

import redraft
from redraft import store

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.cluster import Cluster

ROUNDS, HEAVY_CASES, LIGHT_CASES = 3, 40, 2000


def heavy_agent(prompt: str) -> str:
    return str(sum(number * number % 7 for number in range(8_000_000)))


def light_agent(prompt: str) -> str:
    return f"{prompt} " + "word " * 200


def timed(cluster: Cluster, agent: object, cases: int, **options: int) -> tuple[float, float]:
    """Seconds on the clock, and of the driver's CPU."""
    questions = [f"Question {number}" for number in range(cases)]
    wall, cpu = time.perf_counter(), time.process_time()
    results = redraft.evaluate(
        questions, {"agent": agent}, checks="max_words:500", scheduler=cluster.address, **options
    )
    assert results.variants[0].passed == cases
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, Cluster() as single, Cluster() as cluster:
        os.environ["REDRAFT_HOME"] = folder
        for workers, each in enumerate((single, cluster), 1):
            each.add_workers(workers)
            timed(each, heavy_agent, 4)  # So that every worker has made its imports.
        # They take turns, since a shared machine's speed drifts.
        pairs = [
            [timed(each, heavy_agent, HEAVY_CASES)[0] for each in (single, cluster)]
            for _ in range(ROUNDS)
        ]
        one, two = map(median, zip(*pairs, strict=True))
        print(
            f"{HEAVY_CASES} cases: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f}×"
        )
        runs = [timed(cluster, light_agent, LIGHT_CASES, concurrency=64) for _ in range(ROUNDS)]
        wall, cpu = map(median, zip(*runs, strict=True))
        print(f"With an agent that does nothing: {LIGHT_CASES / wall:.0f} results a second")
        print(f"The driver's CPU: {1000 * cpu / LIGHT_CASES:.1f} ms a result")
        store.close()


if __name__ == "__main__":
    main()
