"""The command line in this process, and a git repository to run it in."""

import json
import subprocess
from pathlib import Path

from typer.testing import CliRunner

from redraft.cli.main import app


def redraft_command(*arguments, status=0, **options):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def as_json(*arguments, status=0):
    return json.loads(redraft_command(*arguments, "--json", status=status).stdout)


def git(*arguments):
    who = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    done = subprocess.run(["git", *who, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def commit(files=None):
    if not Path(".git").exists():
        git("init", "-b", "main")
    write(files or {})
    git("add", "-A")
    git("commit", "-m", "A change")
    return git("rev-parse", "HEAD")


def stored_bytes(home):
    """All that is on disk, with the history's text uncompressed."""
    from redraft import store
    from redraft.core.project import Project
    from redraft.store.sweep import stored_tables

    files = b"".join(file.read_bytes() for file in home.glob("spool/*.rows"))
    with store.read(Project(home)) as db:
        rows = [db.dicts(f"FROM store.{table}") for table in stored_tables(db)]
    store.close()
    files += b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    return repr(rows).encode() + files
