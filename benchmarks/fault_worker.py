"""The process that faults.py kills or starves. It prints what it is doing and what it has saved."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.core.settings import home
from redraft.library.queries.variants import save_variant
from redraft.runs.queries.records import load_runs
from redraft.store import file, migrate
from redraft.store.database import Database

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.samples import saved_run

# Stands for a later release's migration, slow enough to be killed half-way.
UPGRADE = """
CREATE TABLE store.upgraded AS SELECT md5(range::VARCHAR) AS filler FROM range(300000);
ALTER TABLE store.rounds ADD COLUMN added INTEGER DEFAULT 0;
UPDATE store.rounds SET added = added + 1;
"""


def tell(line: str) -> None:
    os.write(1, f"{line}\n".encode())


def save(project: Project) -> str:
    return saved_run(project, answer=os.urandom(2000).hex()).run_id


def keep_storing(project: Project) -> None:
    while True:
        tell("writing")
        for _ in range(30):
            tell(f"saved {save(project)}")
        tell("folding")
        with store.read(project):
            tell("closing")
        store.close()


def log(project: Project) -> None:
    """Leave writes of both kinds in DuckDB's log, and wait to be killed."""
    with store.read(project):
        for _ in range(10):
            run_id = save(project)
            save_variant(project, Variant(name=run_id))
            tell(f"saved {run_id}")
        tell("logged")
        time.sleep(60)


def open_and_check(project: Project, run_ids: list[str], upgrade: bool) -> None:
    if upgrade:
        step = home() / "900_upgrade.sql"
        step.write_text(UPGRADE)
        migrate.migrations()[900] = step

    def announced(db: Database, path: Path) -> None:
        tell("migrating")
        migrate.migrate(db, path)
        tell("migrated")

    file.migrate = announced
    with store.read(project) as db:
        assert [len(run.rounds) for run in load_runs(project, run_ids)] == [2] * len(run_ids)
        assert db.value("SELECT count(*) FROM calls") == 20
        if upgrade:
            assert db.column("SELECT DISTINCT added FROM store.rounds") == [1]


def leave_room(room: int) -> Path:
    ballast, space = home() / "ballast", os.statvfs(home())
    ballast.write_bytes(bytes(max(0, space.f_bavail * space.f_frsize - room)))
    return ballast


def evals(project: Project) -> None:
    """After each, the disk is filled to the last byte, backed up to another, and restored there."""

    def redraft(*arguments: object, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-c", "from redraft.cli.main import main; main()"]
        env = os.environ | {"REDRAFT_HOME": str(folder or home())}
        return subprocess.run(
            [*command, *map(str, arguments)], env=env, capture_output=True, text=True
        )

    rooms, runs = range(2_500_000, 10_000_001, 500_000), 0
    for room in rooms:
        with tempfile.TemporaryDirectory() as name:
            other = Path(name)
            (other / "cases.csv").write_text("input\n" + "".join(f"Q{n}\n" for n in range(500)))
            ballast = leave_room(room)
            options = ["--variant", "direct", "--variant", "reflect", "--concurrency", 32]
            done = redraft("eval", other / "cases.csv", *options)
            assert done.returncode in (1, 2) and "is full" in done.stderr, done.stderr
            assert "Traceback" not in done.stderr, done.stderr
            ballast.unlink()
            leave_room(0)
            saved = redraft("data", "backup", other / "backup.zip")
            assert saved.returncode == 0, saved.stderr
            restored = redraft("data", "restore", other / "backup.zip", folder=other / "home")
            ballast.unlink()
            with store.read(project) as db:
                stored = db.value("SELECT count(*) FROM runs")
            assert restored.stdout.startswith(f"Restored {stored} run"), restored
            runs += stored
        store.close()
        for each in home().iterdir():
            shutil.rmtree(each) if each.is_dir() else each.unlink()
    tell(
        f"{len(rooms)} evals ran out of room, and each ended with a plain message; each full disk "
        f"was backed up to another, and all {runs:,} stored runs were restored"
    )


def fill(project: Project) -> None:
    """Leave less and less room, so that the spool, the log and the checkpoint each meet the end."""
    acknowledged: list[str] = []
    refused: Counter[str] = Counter()
    for room in [0, 10_000, 50_000, 150_000, 300_000, 600_000, 1_000_000] * 2:
        ballast = leave_room(room)
        for step in (["write"] * 20 + ["read", "close"]) * 2:
            try:
                if step == "write":
                    acknowledged.append(save(project))
                elif step == "read":
                    load_runs(project, acknowledged[:1])
                else:
                    store.close()
            except store.HistoryError as error:
                assert "is full" in str(error), error
                refused[step] += 1
        ballast.unlink()
        assert [len(run.rounds) for run in load_runs(project, acknowledged)] == [2] * len(
            acknowledged
        )
        with store.read(project) as db:
            assert db.value("SELECT count(*) FROM calls") == len(acknowledged)
    tell(
        f"Filled 14 times; {refused['write']} writes and {refused['read']} reads got a plain "
        f"message; all {len(acknowledged)} acknowledged runs there once, and no refused one"
    )


if __name__ == "__main__":
    project = Project.default()
    task, *rest = sys.argv[1:]
    if task in ("create", "upgrade"):
        open_and_check(project, rest, upgrade=task == "upgrade")
    else:
        {"store": keep_storing, "log": log, "fill": fill, "evals": evals}[task](project)
