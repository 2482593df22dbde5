"""Freeze a small history of today's format, once, when that format is released:

    PYTHONPATH=tests python tests/store/stored/make.py

Every answer and label in it is scripted.
"""

import json
import os
import tempfile
import zipfile
from pathlib import Path

from redraft import store
from redraft.core.project import Project
from redraft.core.settings import home
from redraft.insights.queries.views import view_columns
from redraft.store.migrate import format_version
from support.filled import fill
from support.samples import saved_run
from support.scripted_server import ScriptedServer


def main():
    target = Path(__file__).with_name(f"format-{format_version()}.zip")
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        os.environ.update(REDRAFT_HOME=folder, OPENAI_BASE_URL=server.url)
        project = Project.default()
        fill(project, server)
        with store.read(project) as db:
            views = {view: db.dicts(f"FROM {view}") for view in view_columns(project)}
        store.close()
        saved_run(project, "Still in the spool?")
        with zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("views.json", json.dumps(views, default=str))
            for file in sorted(home().rglob("*")):
                if file.is_file() and file.suffix not in (".lock", ".lease"):
                    archive.write(file, file.relative_to(home()))


if __name__ == "__main__":
    main()
