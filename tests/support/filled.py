"""A small history with some of everything in it. Every answer and label is scripted."""

import redraft
from redraft import store
from redraft.core.records import Score
from redraft.library.queries.judges import save_judge
from redraft.runs.queries.feedback import give_feedback
from redraft.store.runs import score_rows
from redraft.strategies import STRATEGY_NAMES
from support import evals, labelled, live, tuning
from support.scripted_server import critique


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
    server.script(author=["It is 4.", "It is 5."], critic=[critique("revise"), critique()])
    broken = redraft.ask("What is 2 + 2?", "reflect")
    redraft.revise(broken, round=0, dismiss=[1], note="Show the sum.")
    grades = [Score(round=at, scorer="right", value=1 - at, passed=not at) for at in (0, 1)]
    store.append(project, score_rows(broken.run_id, grades))
