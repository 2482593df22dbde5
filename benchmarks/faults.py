"""Break Redraft on purpose, and count what is lost or counted twice: python benchmarks/faults.py

Each scenario has a data folder of its own. Any loss ends the script with a traceback. Words after
the script's name choose scenarios.
"""

import json
import logging
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from redraft import store
from redraft.core.project import Project
from redraft.core.settings import home, load_settings, save_settings
from redraft.runs.queries.records import load_runs
from redraft.store import spool

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import kills
from support import scripted_server as scripted
from support.samples import saved_run

WORKER = [sys.executable, str(Path(__file__).with_name("fault_worker.py"))]
REDRAFT = [sys.executable, "-c", "from redraft.cli.main import main; main()"]
CASES = 150
KILLS = 50

chance = random.Random(0)


def count(project: Project, query: str) -> int:
    with store.read(project) as db:
        return db.value(f"SELECT count(*) FROM ({query})")


def check_whole(project: Project, acknowledged: list[str]) -> None:
    """Every acknowledged run is there once, with both rounds, its call and its score."""
    runs = load_runs(project, acknowledged)
    assert [run.run_id for run in runs] == acknowledged
    assert all((len(r.rounds), len(r.calls), len(r.scores)) == (2, 1, 1) for r in runs)
    assert not count(project, "SELECT run_id FROM store.run_starts GROUP BY 1 HAVING count(*) > 1")
    assert (
        count(project, "FROM store.rounds")
        == 2 * count(project, "FROM runs")
        == 2 * count(project, "FROM calls")
    )
    store.close()


def kill_worker(task: str, after: str, within: float) -> tuple[list[str], str]:
    """Kill a worker at a random moment after a phase begins. Gives its acks and last phase."""
    with subprocess.Popen([*WORKER, task], stdout=subprocess.PIPE, text=True) as worker:
        assert worker.stdout
        lines = []
        for line in worker.stdout:
            lines.append(line.strip())
            if lines[-1] == after:
                break
        time.sleep(chance.uniform(0, within))
        worker.kill()
        lines += worker.stdout.read().splitlines()
    acknowledged = [line.removeprefix("saved ") for line in lines if line.startswith("saved ")]
    return acknowledged, [line for line in lines if not line.startswith("saved ")][-1]


def kills_while_storing() -> str:
    project = Project.default()
    acknowledged: list[str] = []
    phases: Counter[str] = Counter()
    for phase in ["writing", "folding", "closing"] * 10:
        saved, last = kill_worker("store", phase, 0.05)
        acknowledged += saved
        phases[last] += 1
        # Every other kill leaves its mess to the next worker.
        if phases.total() % 2 == 0:
            check_whole(project, acknowledged)
    assert not spool.damaged_files(home())
    hit = ", ".join(f"{times} while {phase}" for phase, times in phases.items())
    return f"30 kills ({hit}); all {len(acknowledged):,} acknowledged runs there once"


def kills_while_migrating() -> str:
    parent, inside = home(), 0
    for attempt in range(10):
        os.environ["REDRAFT_HOME"] = str(parent / str(attempt))
        project = Project.default()
        acknowledged = [saved_run(project).run_id for _ in range(20)]
        task = "upgrade" if attempt % 2 else "create"
        if task == "upgrade":
            check_whole(project, acknowledged)
        _, last = kill_worker(task, "migrating", 0.2 if task == "upgrade" else 0.04)
        inside += last == "migrating"
        finished = subprocess.run([*WORKER, task, *acknowledged], capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
    return f"10 kills ({inside} inside the migration); each folder then opened with its 20 runs"


def reply_by_rule(request: scripted.Request) -> Any:
    """Depends on the request alone, so that any two whole evals have the same totals."""
    time.sleep(0.05)
    roll = random.Random(request.text)
    if request.kind == "critic":
        return scripted.critique(roll.choice(["accept", "revise"]))
    if request.kind == "judge":
        return scripted.judgement(roll.randint(1, 5))
    return f"The answer is {roll.randint(1, 10**6)}."


def eval_command() -> list[str]:
    sheet = home() / "cases.csv"
    sheet.write_text("input\n" + "".join(f"Question {n}\n" for n in range(CASES)))
    variants = ["--variant", "direct", "--variant", "reflect"]
    return [*REDRAFT, "eval", str(sheet), *variants, "--judge", "helpfulness", "--no-cache"]


def totals(command: list[str]) -> list[dict[str, Any]]:
    done = subprocess.run([*command, "--json"], capture_output=True, text=True)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    kept = ("name", "runs", "errors", "pass_rate", "scores")
    return [{key: each[key] for key in kept} for each in json.loads(done.stdout)["variants"]]


def serving(scenario: Callable[[scripted.ScriptedServer], str]) -> Callable[[], str]:
    def run() -> str:
        with scripted.ScriptedServer() as server:
            os.environ["OPENAI_BASE_URL"] = server.url
            server.responder = reply_by_rule
            return scenario(server)

    return run


def kills_during_an_eval(server: scripted.ScriptedServer) -> str:
    project = Project.default()
    unbroken = totals(eval_command())
    resume = [*REDRAFT, "eval", "--resume", "last"]
    for command in [eval_command(), *[resume] * 9]:
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            server.wait_for_requests(len(server.requests) + chance.randint(1, 100))
            time.sleep(chance.uniform(0, 0.1))
            process.kill()
    assert totals(resume) == unbroken
    assert count(project, "FROM runs") == 4 * CASES
    return f"10 kills and resumes of {2 * CASES} runs; totals equal to an unbroken eval's"


def kills_during(work: str) -> Callable[[], str]:
    def scenario(server: scripted.ScriptedServer) -> str:
        _, hits = kills.kill_and_finish(kills.SCENARIOS[work], home() / "work", chance, KILLS)
        return f"{KILLS} kills ({hits} before its end); done again, it stored the same as unbroken"

    return serving(scenario)


def failing_server(server: scripted.ScriptedServer) -> str:
    unbroken = totals(eval_command())
    save_settings(load_settings().model_copy(update={"timeout_seconds": 2, "max_retries": 2}))
    faults = {
        "429": lambda: scripted.error(429),
        "500": lambda: scripted.error(500),
        "hang": scripted.hang,
        "cut": lambda: scripted.Reply("Half of an answer that never ends", cut=True),
        "garbage": scripted.garbage,
    }
    given: Counter[str] = Counter()

    def unreliable(request: scripted.Request) -> Any:
        fault = chance.choice(list(faults)) if chance.random() < 0.2 else "none"
        given[fault] += 1
        return faults[fault]() if fault in faults else reply_by_rule(request)

    server.responder = unreliable
    result = totals([*eval_command(), "--concurrency", "32"])
    errors = sum(each["errors"] for each in result)
    unscored = sum(each["scores"]["helpfulness"]["unscored"] for each in result)
    for _ in range(4):
        if result != unbroken:
            result = totals([*REDRAFT, "eval", "--retry", "last"])
    assert result == unbroken
    return (
        f"{given.total() - given['none']} faults in {given.total():,} requests. With 2 retries a "
        f"call, {errors} runs were reported as errors and {unscored} as unscored; after `--retry`, "
        "totals equal to an unbroken eval's"
    )


def torn_spool_files() -> str:
    project = Project.default()
    sound = []
    for _ in range(50):
        saved_run(project)
        file = spool.waiting(home())[-1]
        content = bytearray(file.read_bytes())
        at = chance.randrange(len(content) - 1)
        content[at:] = chance.choice([b"\0", bytes([content[at] ^ 1]) + content[at + 1 :]])
        file.write_bytes(content)
        sound.append(saved_run(project).run_id)
    assert [run.answer for run in load_runs(project, sound)] == ["Air scatters blue light."] * 50
    with store.read(project) as db:
        salvaged = load_runs(project, db.column("SELECT run_id FROM runs"))
    kept = len(spool.damaged_files(home()))
    return (
        f"50 files cut or with a bit flipped; {kept} noticed and kept aside, parts of "
        f"{len(salvaged) - 50} of their runs saved, all 50 other runs whole"
    )


def damaged_log() -> str:
    project = Project.default()
    acknowledged: list[str] = []
    for attempt in range(10):
        saved, _ = kill_worker("log", "logged", 0)
        acknowledged += saved
        log = home() / "history.duckdb.wal"
        content = bytearray(log.read_bytes())
        at = chance.randrange(len(content))
        content[at:] = bytes([content[at] ^ 1]) + content[at + 1 :] if attempt % 2 else b""
        log.write_bytes(content)
        check_whole(project, acknowledged)
        assert count(project, "FROM variants") == len(acknowledged)
    return (
        f"10 logs cut or with a bit flipped, after a kill; all {len(acknowledged)} acknowledged "
        "runs and as many variants there once"
    )


def notebook_holding_the_file() -> str:
    project = Project.default()
    check_whole(project, [saved_run(project).run_id])
    hold = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", hold, str(home() / "history.duckdb")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as notebook:
        assert notebook.stdout
        notebook.stdout.readline()
        acknowledged = [saved_run(project).run_id for _ in range(100)]
        query = subprocess.run([*REDRAFT, "sql", "FROM runs"], capture_output=True, text=True)
        assert query.returncode == 2 and "perhaps a notebook" in query.stderr
        notebook.communicate(b"\n")
    check_whole(project, acknowledged)
    return "Reads got a plain message; all 100 runs written meanwhile were there afterwards"


def on_a_small_disk(task: str) -> str:
    """A real one: a tmpfs that only the worker can see."""
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        return "Not run: it needs Linux's `unshare`"
    mount = [
        "sh",
        "-c",
        'mount -t tmpfs -o size=32m,mode=700 tmpfs "$REDRAFT_HOME" && exec "$@"',
        "sh",
    ]
    return subprocess.check_output([*private, *mount, *WORKER, task], text=True).strip()


def evals_on_a_full_disk(server: scripted.ScriptedServer) -> str:
    server.responder = lambda _: os.urandom(10_000).hex()
    return on_a_small_disk("evals")


SCENARIOS = {
    "`kill -9` while storing": kills_while_storing,
    "`kill -9` while migrating": kills_while_migrating,
    "`kill -9` during an eval": serving(kills_during_an_eval),
    **{f"`kill -9` while {work}": kills_during(work) for work in kills.SCENARIOS},
    "Full disk": lambda: on_a_small_disk("fill"),
    "Full disk during an eval": serving(evals_on_a_full_disk),
    "Damaged write-ahead log": damaged_log,
    "Torn spool files": torn_spool_files,
    "A notebook holds the database": notebook_holding_the_file,
    "20% of replies are 429s, 500s, hangs, cut or garbage": serving(failing_server),
}


def main() -> None:
    logging.getLogger("redraft").setLevel(logging.ERROR)
    os.environ["OPENAI_API_KEY"] = "unused"
    print("| Fault | Result |\n|---|---|")
    for name, scenario in SCENARIOS.items():
        if all(word in name for word in sys.argv[1:]):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["REDRAFT_HOME"] = folder
                print(f"| {name} | {scenario()} |", flush=True)
                store.close()


if __name__ == "__main__":
    main()
