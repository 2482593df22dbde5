"""Log readers and exports at a usual size and at ten times that: python benchmarks/tenfold.py

Each is one fresh process, so its figures include start-up.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from attachments import WORDS, sheet

import redraft
from redraft import store
from redraft.core.project import Project
from redraft.store.runs import run_rows

REDRAFT = [Path(sys.executable).with_name("redraft")]
WHEN = "2026-03-02T09:00:00Z"
PYTHON = """
import sys, redraft
from pathlib import Path
from redraft.core.project import Project
from redraft.runs.attachments.evidence import write_result
from redraft.runs.page import export_page
project, run = Project.default(), redraft.load_run(sys.argv[1])
"""
chance = random.Random(0)


def words(many: int) -> str:
    return " ".join(chance.choices(WORDS, k=many)) + "."


def langfuse(n: int) -> dict[str, Any]:
    return {"id": f"t{n}", "timestamp": WHEN, "observations": [], "sessionId": None} | {
        "input": words(20),
        "output": words(60),
    }


def langsmith(n: int) -> dict[str, Any]:
    return {"id": f"t{n}", "trace_id": f"t{n}", "run_type": "chain", "start_time": WHEN} | {
        "inputs": {"question": words(20)},
        "outputs": {"answer": words(60)},
    }


def otlp(n: int) -> dict[str, Any]:
    said = {"input.value": words(20), "output.value": words(60)}
    span = {"traceId": f"{n + 1:032x}", "spanId": f"{n + 1:016x}", "name": "agent"} | {
        "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in said.items()]
    }
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def importing(record: Callable[[int], dict[str, Any]], folder: Path, size: int) -> list[Any]:
    (log := folder / "log.jsonl").write_text("\n".join(json.dumps(record(n)) for n in range(size)))
    return [*REDRAFT, "import", log]


def stored(case: redraft.Case, *answers: str, **fields: Any) -> redraft.Run:
    critique = redraft.Critique(verdict="revise", issues=[redraft.Issue(problem="It is long.")])
    return redraft.Run(
        case=case,
        variant=redraft.Variant(name="v", requirements=["max_words:100"]),
        rounds=[
            redraft.Round(round=n, parent=n - 1 if n else None, answer=text, critique=critique)
            for n, text in enumerate(answers)
        ],
        delivered_round=len(answers) - 1,
        stop_reason="max_revisions",
        **fields,
    )


def in_python(run: redraft.Run, statement: str) -> list[Any]:
    store.append(Project.default(), run_rows(run))
    return [sys.executable, "-c", PYTHON + statement, run.run_id]


def audit(folder: Path, size: int) -> list[Any]:
    broken = {"source": "live", "violations": ["max_words:100"]}
    runs = (stored(redraft.Case(input=words(20)), words(120), **broken) for _ in range(size))
    store.append(Project.default(), store.merge(*map(run_rows, runs)))
    return [*REDRAFT, "insights", "--audit", folder / "audit.xlsx"]


def page(folder: Path, size: int) -> list[Any]:
    paragraphs = [words(70) for _ in range(size // 70)]
    revised = [words(70) if n % 5 == 0 else each for n, each in enumerate(paragraphs)]
    run = stored(redraft.Case(input="Why?"), "\n\n".join(paragraphs), "\n\n".join(revised))
    return in_python(run, "export_page(project, run, Path('page.html'), critiques=True)")


def rows(format: str, folder: Path, size: int) -> list[Any]:
    case = redraft.Case(input="Why?", attachments=[redraft.attach(sheet(folder / "t.csv", size))])
    statement = f"write_result(project, run.case, 'FROM t', '{format}', Path('rows.{format}'))"
    return in_python(stored(case, "So."), statement)


WORK: dict[str, tuple[int, Callable[[Path, int], list[Any]]]] = {
    "Import Langfuse traces": (2000, partial(importing, langfuse)),
    "Import LangSmith runs": (2000, partial(importing, langsmith)),
    "Import OTLP traces": (2000, partial(importing, otlp)),
    "Export the audit, in runs": (2000, audit),
    "Export an answer's page, in words": (1400, page),
    "Export a query as CSV, in rows": (10_000, partial(rows, "csv")),
    "Export a query as xlsx, in rows": (10_000, partial(rows, "xlsx")),
}


def measure(prepare: Callable[[Path, int], list[Any]], size: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        os.environ["REDRAFT_HOME"] = f"{name}/home"
        command = prepare(Path(name), size)
        with store.read(Project.default()):  # So that no folding is left for the timed process.
            pass
        store.close()
        start = time.perf_counter()
        child = psutil.Popen(
            command, cwd=name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        peak = 0
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(e.memory_info().rss for e in [child, *child.children()]))
            time.sleep(0.03)
        assert child.returncode == 0, command
        return f"{time.perf_counter() - start:.1f} s, {peak / 1e6:.0f} MB"


if __name__ == "__main__":
    print("| Work | Size | At that size | At ten times |\n|---|--:|--:|--:|")
    for title, (size, prepare) in WORK.items():
        figures = f"{measure(prepare, size)} | {measure(prepare, 10 * size)}"
        print(f"| {title} | {size:,} | {figures} |", flush=True)
