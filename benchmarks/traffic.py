"""Time and peak memory to import a log of chats, and to find its topics with no model.

python benchmarks/traffic.py [--runs N] [--no-topics]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SUBJECTS = (
    "my parcel is late and the courier has not called",
    "I would like a refund because the item arrived broken",
    "I forgot my password and the reset link has expired",
    "my card was charged twice for the same order",
    "I need to change the delivery address before it ships",
    "the discount code is not accepted at the checkout",
    "I want to cancel my subscription at the end of the month",
    "the size is wrong and I would like to exchange it",
)
WORDS = "lamp kettle desk rug mirror chair today again urgent thanks sorry hello still week gift"


def write_log(path: Path, numbers: range) -> None:
    """Questions of about 20 words, none twice, and answers of 60. One run in five uses a tool."""
    chance, words = random.Random(numbers.start), WORDS.split()
    with path.open("w", encoding="utf-8") as file:
        for n in numbers:
            asked = f"{chance.choice(SUBJECTS)}, {' '.join(chance.choices(words, k=6))} (order {n})"
            call = {"id": "c", "function": {"name": "find_order", "arguments": f'{{"id": {n}}}'}}
            using = [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "c", "content": "It has shipped."},
            ]
            answer = " ".join(f"w{chance.getrandbits(14):x}" for _ in range(60))
            messages = [
                {"role": "system", "content": "You help a shop's customers. Be brief and kind."},
                {"role": "user", "content": asked},
                *using * (n % 5 == 0),
                {"role": "assistant", "content": answer},
            ]
            record = {"id": n, "timestamp": 1_780_000_000 + 20 * n, "user": f"u{n // 3}"}
            record |= {"usage": {"prompt_tokens": 60, "completion_tokens": 90}, "model": "m"}
            record |= {"messages": messages, "score": int(chance.random() < 0.8)}
            file.write(json.dumps(record) + "\n")


def measure(work: str, home: Path, *words: str | Path) -> None:
    command = [Path(sys.executable).with_name("redraft"), *words, "--json"]
    start = time.perf_counter()
    child = subprocess.Popen(
        command, env=os.environ | {"REDRAFT_HOME": str(home)}, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{work} failed"
    seconds, megabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6
    print(f"| {work} | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--no-topics", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log, home, runs = Path(folder) / "log.jsonl", Path(folder) / "home", given.runs
        write_log(log, range(runs))
        measure(f"Import {runs:,} runs ({log.stat().st_size / 1e6:.0f} MB)", home, "import", log)
        measure("The same file again", home, "import", log)
        measure("The three answers", home, "insights")
        if not given.no_topics:
            topics = "insights", "--themes", "--theme-model", "none"
            measure(f"Topics of {runs:,} runs", home, *topics)
            write_log(log, range(runs, runs + 100))
            measure("Import 100 more", home, "import", log)
            measure("Topics, with those 100", home, *topics)


if __name__ == "__main__":
    main()
