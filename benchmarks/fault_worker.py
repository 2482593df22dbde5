"""The process that faults.py kills or starves. It prints what it is doing and what it has saved."""

import os
import sys
from collections import Counter
from pathlib import Path

from redraft import history
from redraft.history import file, migrate
from redraft.history.database import Database
from redraft.history.runs import load_runs
from redraft.settings import home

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


def save() -> str:
    return saved_run(answer=os.urandom(2000).hex()).run_id


def store() -> None:
    while True:
        tell("writing")
        for _ in range(30):
            tell(f"saved {save()}")
        tell("folding")
        with history.read():
            tell("closing")
        history.close()


def open_and_check(run_ids: list[str], upgrade: bool) -> None:
    if upgrade:
        step = home() / "900_upgrade.sql"
        step.write_text(UPGRADE)
        migrate.migrations()[900] = step

    def announced(db: Database, path: Path) -> None:
        tell("migrating")
        migrate.migrate(db, path)
        tell("migrated")

    file.migrate = announced
    with history.read() as db:
        assert [len(run.rounds) for run in load_runs(run_ids)] == [2] * len(run_ids)
        assert db.value("SELECT count(*) FROM calls") == 20
        if upgrade:
            assert db.column("SELECT DISTINCT added FROM store.rounds") == [1]


def fill() -> None:
    """Leave less and less room, so that the spool, the log and the checkpoint each meet the end."""
    ballast = home() / "ballast"
    acknowledged: list[str] = []
    refused: Counter[str] = Counter()
    for room in [0, 10_000, 50_000, 150_000, 300_000, 600_000, 1_000_000] * 2:
        space = os.statvfs(home())
        ballast.write_bytes(bytes(max(0, space.f_bavail * space.f_frsize - room)))
        for step in (["write"] * 20 + ["read", "close"]) * 2:
            try:
                if step == "write":
                    acknowledged.append(save())
                elif step == "read":
                    load_runs(acknowledged[:1])
                else:
                    history.close()
            except history.HistoryError as error:
                assert "is full" in str(error), error
                refused[step] += 1
        ballast.unlink()
        assert [len(run.rounds) for run in load_runs(acknowledged)] == [2] * len(acknowledged)
        with history.read() as db:
            assert db.value("SELECT count(*) FROM calls") == len(acknowledged)
    tell(
        f"Filled 14 times; {refused['write']} writes and {refused['read']} reads got a plain "
        f"message; all {len(acknowledged)} acknowledged runs there once, and no refused one"
    )


if __name__ == "__main__":
    task, *rest = sys.argv[1:]
    if task in ("create", "upgrade"):
        open_and_check(rest, upgrade=task == "upgrade")
    else:
        {"store": store, "fill": fill}[task]()
