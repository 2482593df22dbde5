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
from redraft.core.settings import home
from redraft.insights.sql.query import view_columns
from redraft.library.queries.judges import save_judge
from redraft.store.migrate import format_version
from redraft.store.runs import give_feedback
from redraft.strategies import STRATEGY_NAMES
from support import evals, labelled, live, tuning
from support.samples import saved_run
from support.scripted_server import ScriptedServer, critique


def fill(server):
    evals.set_price()
    for strategy in STRATEGY_NAMES:
        server.script(critic=[critique("revise"), critique()] if "refle" in strategy else [])
        server.responder = lambda request: (
            None if request.schema else f"Café {len(server.requests)}"
        )
        run = redraft.ask("What is 007?", strategy)
    give_feedback(run.run_id, "down", "Too short.")
    server.responder = None
    tuning.doubling(6)
    save_judge(redraft.Judge(name="tone", rubric="Is it polite?"))
    evals.quietly("doubling", ["direct", "reflect"], checks=["number"], judges=["tone"])
    scores = {"a": [5, 4, 2], "b": [1, 4, 3]}
    labelled.label_randomly(labelled.judged_eval(scores), scores, 4, labeller="script")
    experiment = live.greeting()
    live.add_users(experiment, "plain", [1, 0])
    tuning.doubling_set()


def main():
    target = Path(__file__).with_name(f"format-{format_version()}.zip")
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        os.environ.update(REDRAFT_HOME=folder, OPENAI_BASE_URL=server.url)
        fill(server)
        with store.read() as db:
            views = {view: db.rows(f"FROM {view}") for view in view_columns()}
        store.close()
        saved_run("Still in the spool?")
        with zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("views.json", json.dumps(views, default=str))
            for file in sorted(home().rglob("*")):
                if file.is_file() and file.suffix not in (".lock", ".lease"):
                    archive.write(file, file.relative_to(home()))


if __name__ == "__main__":
    main()
