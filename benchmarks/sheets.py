"""Time and peak memory to check, store and page through a file of cases.

python benchmarks/sheets.py [csv jsonl xlsx]
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

SIZES = (10_000, 100_000)
# A fresh process for each, since a peak never falls.
MEASURE = """
import sys, time
from pathlib import Path
from redraft.library.suites import resolve_suite
from redraft.library.queries.suites import iter_cases
start = time.process_time()
suite = resolve_suite(sys.argv[1])
stored = time.process_time()
assert sum(1 for _ in iter_cases(suite.suite_id)) == suite.size
peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
paged = time.process_time()
print(f"CPU {stored - start:.1f} s to store and {paged - stored:.1f} s to page; peak {peak:.0f} MB")
"""


def write_file(path: Path, size: int) -> None:
    from redraft.core.records import Case
    from redraft.tables import write_cases

    chance = random.Random(0)
    words = [f"w{chance.getrandbits(24):x}" for _ in range(5000)]
    cases = [
        Case(input=" ".join(chance.choices(words, k=40)), expected=str(n), vars={"topic": "x"})
        for n in range(size)
    ]
    write_cases(path, lambda: cases, path.suffix[1:])


def main() -> None:
    for format in sys.argv[1:] or ("csv", "jsonl", "xlsx"):
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / f"cases.{format}"
                write_file(path, size)
                print(f"{format}, {size:,} cases, {path.stat().st_size / 1e6:.0f} MB: ", end="")
                sys.stdout.flush()
                environment = os.environ | {"REDRAFT_HOME": folder}
                subprocess.run([sys.executable, "-c", MEASURE, path], env=environment, check=True)


if __name__ == "__main__":
    main()
