"""Work that is killed at a random moment and then done again, for tests and benchmarks/faults.py.

A scenario takes an empty folder and gives the arguments of its worker, and a function that reads
what was stored. That must be the same after any kill as after unbroken work.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from datetime import timedelta
from pathlib import Path

from redraft import store
from redraft.core.project import Project

TESTS = Path(__file__).parents[1]
COUNTS = """SELECT (SELECT count(*) FROM runs), (SELECT count(DISTINCT question) FROM runs),
    (SELECT count(*) FROM rounds), (SELECT count(*) FROM calls WHERE scorer IS NULL),
    (SELECT count(*) FROM scores), (SELECT sum(value) FROM scores),
    (SELECT count(*) FROM runs WHERE answer IS NULL)"""


def counts(project):
    with store.read(project) as db:
        return db.execute(COUNTS).fetchone()


def _log(path, runs):
    rows = (
        {"id": n, "input": f"Question {n}?", "answer": "word " * (1 + n % 40), "score": n % 2}
        for n in range(runs)
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def importing(folder):
    return ["command", "import", _log(folder / "log.jsonl", 2500)], counts


def scoring(folder):
    """It needs an endpoint whose judgements depend on the request alone."""
    _work(folder / "home", ["command", "import", _log(folder / "log.jsonl", 150)])
    return ["command", "score", "--check", "max_words:20", "--judge", "helpfulness"], counts


def tracing(folder):
    return ["traces"], counts


def attaching(folder):
    from redraft.runs.attachments.attaching import attach
    from support.attached import select

    sheet = folder / "sales.csv"
    sheet.write_text("shop,units\n" + "".join(f"s{n % 7},{n}\n" for n in range(100_000)))

    def stored(project):
        query = "SELECT count(*), sum(units) FROM sales"
        return select(project, query, attach(project, sheet))[0]

    return ["attach", sheet], stored


def migrating_format_8(folder):
    with zipfile.ZipFile(TESTS / "store" / "stored" / "format-8.zip") as archive:
        archive.extractall(folder / "home")
    views = json.loads((folder / "home" / "views.json").read_text())

    def stored(project):
        with store.read(project) as db:
            return counts(project), [db.value(f"SELECT count(*) FROM {view}") for view in views]

    return ["open"], stored


SCENARIOS = {
    "importing a log": importing,
    "taking traces": tracing,
    "attaching a table": attaching,
    "scoring in place": scoring,
    "migrating from format 8": migrating_format_8,
}


def kill_and_finish(scenario, folder, chance, times):
    """Gives how many of the kills came before the work had ended."""
    (folder / "home").mkdir(mode=0o700, parents=True)
    arguments, stored = scenario(folder)

    def result(kill_after=None):
        home = shutil.copytree(folder / "home", folder / "copy")
        hit = kill_after is not None and _work(home, arguments, kill_after) is None
        seconds = _work(home, arguments)
        found = stored(Project(home))
        store.close()
        assert not list(home.glob("spool/damaged/*"))
        shutil.rmtree(home)
        return found, seconds, hit

    unbroken, seconds, _ = result()
    hits = 0
    for _ in range(times):
        found, _, hit = result(chance.uniform(0, seconds))
        assert found == unbroken, (found, unbroken)
        hits += hit
    return unbroken, hits


def _work(home, arguments, kill_after=None):
    """The seconds that it took once it had started, or None if it was killed first."""
    env = os.environ | {"REDRAFT_HOME": str(home), "PYTHONPATH": str(TESTS)}
    command = [sys.executable, "-m", "support.kills", *map(str, arguments)]
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as worker:
        worker.stdout.readline()
        start = time.monotonic()
        try:
            said, _ = worker.communicate(timeout=kill_after)
        except subprocess.TimeoutExpired:
            worker.kill()
            return None
        assert worker.returncode == 0, said
        return time.monotonic() - start


def _take_traces(project):
    """As an exporter does, this sends everything again after a failure."""
    from redraft.importers.traffic import otlp, staging
    from redraft.importers.traffic.queries import span_rows

    staging.QUIET_WITH_ROOT = timedelta()
    for batch in range(10):
        spans = [
            {
                "traceId": f"{batch * 50 + n + 1:032x}",
                "spanId": f"{n + 1:016x}",
                "name": "agent",
                "startTimeUnixNano": "1780000000000000000",
                "endTimeUnixNano": "1780000001000000000",
                "attributes": [
                    {"key": "input.value", "value": {"stringValue": f"Question {batch} {n}?"}},
                    {"key": "output.value", "value": {"stringValue": "An answer."}},
                ],
            }
            for n in range(50)
        ]
        record = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
        store.append(project, span_rows(otlp.spans(record)))
        while staging.settle_traces(project):
            pass


def _main(task, *arguments):
    import duckdb  # noqa: F401  Loaded now, so that kills fall in the work itself.

    from redraft.cli.main import app
    from redraft.runs.attachments.attaching import attach

    print("ready", flush=True)
    project = Project.default()
    if task == "command":
        app(list(arguments))
    elif task == "attach":
        attach(project, Path(arguments[0]))
    elif task == "traces":
        _take_traces(project)
    else:
        counts(project)
    store.close()


if __name__ == "__main__":
    _main(*sys.argv[1:])
