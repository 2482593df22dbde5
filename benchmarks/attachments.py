"""Time and peak memory to attach large files, each in a fresh process, as a Markdown table.

    python benchmarks/attachments.py

LibreOffice (`soffice`) writes the workbook, the PDF and the Word file. They are kept in --work.
"""

import argparse
import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import psutil
from pyarrow import csv as arrow_csv
from pyarrow import parquet

ATTACH = """
import sys, redraft
from redraft.core.project import Project
from redraft.store.files import open_attachment
print(open_attachment(Project.default(), redraft.attach(sys.argv[1])).summary)
"""
REGIONS = ("North", "South", "East", "West")
WORDS = ("refund", "parcel", "days", "customer", "order", "warranty", "staff", "must", "receipt")
LINES_A_PAGE = 61


def sheet(path: Path, rows: int, quoting: int = csv.QUOTE_MINIMAL) -> Path:
    chance = random.Random(0)
    if not path.exists():
        with path.open("w", newline="") as file:
            writer = csv.writer(file, quoting=quoting)  # type: ignore[arg-type]
            writer.writerow(["order", "day", "region", "product", "quantity", "amount"])
            for number in range(1, rows + 1):
                day = date(2025, 1, 1) + timedelta(chance.randrange(700))
                what = chance.choice(REGIONS), f"Item {chance.randrange(500)}"
                much = chance.randint(1, 9), chance.randrange(100_000) / 100
                writer.writerow([number, day, *what, *much])
    return path


def prose(path: Path, pages: int) -> Path:
    chance = random.Random(0)
    lines = (" ".join(chance.choices(WORDS, k=8)) + "." for _ in range(pages * LINES_A_PAGE))
    path.write_text("\n".join(lines))
    return path


def converted(source: Path, ending: str) -> Path:
    if not (target := source.with_suffix(f".{ending}")).exists():
        command = ["soffice", "--headless", "--convert-to", ending, "--outdir", source.parent]
        subprocess.run([*command, source], check=True, capture_output=True)
    return target


def files(work: Path) -> Iterator[Path]:
    for rows in (100_000, 1_000_000):
        yield (plain := sheet(work / f"{rows}-rows.csv", rows))
        yield sheet(work / f"{rows}-rows-quoted.csv", rows, csv.QUOTE_ALL)
        parquet.write_table(arrow_csv.read_csv(plain), plain.with_suffix(".parquet"))
        yield plain.with_suffix(".parquet")
        yield converted(plain, "xlsx")
    for pages in (30, 300):
        text = prose(work / f"{pages}-pages.txt", pages)
        yield from (converted(text, ending) for ending in ("pdf", "docx"))


def measure(file: Path) -> tuple[float, float, str]:
    """Seconds from Python's start, the peak MB of all its processes, and what was read."""
    with tempfile.TemporaryDirectory() as home:
        started, peak = time.perf_counter(), 0
        command, environment = [sys.executable, "-c", ATTACH, file], {"REDRAFT_HOME": home}
        child = psutil.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE)
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(e.memory_info().rss for e in [child, *child.children()]))
            time.sleep(0.03)
        if child.returncode:
            sys.exit(f"{file.name} was not attached.")
        return time.perf_counter() - started, peak / 1e6, child.stdout.read().decode().strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path(__file__).parent / ".work" / "files")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="Files with this in their name.")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print("| File | Holds | Seconds | Peak MB |\n|---|---|---|---|")
    for file in (each for each in files(arguments.work) if arguments.only in each.name):
        seconds, peaks, held = zip(*(measure(file) for _ in range(arguments.repeats)), strict=True)
        figures = f"{statistics.median(seconds):.1f} | {max(peaks):.0f}"
        print(f"| {file.name} | {held[0]} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
