"""Freeze a small history of today's format, once, when that format is released:

    PYTHONPATH=tests python tests/store/stored/make.py

Every answer and label in it is scripted.
"""

import json
import os
import tempfile
import zipfile
from pathlib import Path

import redraft
from redraft import store
from redraft.core.project import Project
from redraft.core.settings import home
from redraft.insights.sql.query import view_columns
from redraft.library.queries.judges import save_judge
from redraft.runs.queries.records import give_feedback
from redraft.store.migrate import format_version
from redraft.strategies import STRATEGY_NAMES
from support import evals, labelled, live, tuning
from support.samples import saved_run
from support.scripted_server import ScriptedServer, critique


def fill(project, server):
    evals.set_price()
    for strategy in STRATEGY_NAMES:
        server.script(critic=[critique("revise"), critique()] if "refle" in strategy else [])
        server.responder = lambda request: (
            None if request.schema else f"Café {len(server.requests)}"
        )
        run = redraft.ask("What is 007?", strategy)
    give_feedback(project, run.run_id, "down", "Too short.")
    server.responder = None
    tuning.doubling(project, 6)
    save_judge(project, redraft.Judge(name="tone", rubric="Is it polite?"))
    evals.quietly("doubling", ["direct", "reflect"], checks=["number"], judges=["tone"])
    scores = {"a": [5, 4, 2], "b": [1, 4, 3]}
    labelled.label_randomly(
        project, labelled.judged_eval(project, scores), scores, 4, labeller="script"
    )
    experiment = live.greeting(project)
    live.add_users(project, experiment, "plain", [1, 0])
    tuning.doubling_set(project)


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
