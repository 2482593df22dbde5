"""A small history with some of everything in it. Every answer and label is scripted."""

import numpy as np

import redraft
from redraft import store
from redraft.core.records import Score
from redraft.importers.traffic.queries import span_rows
from redraft.importers.traffic.spans import Span
from redraft.insights.rules import save_rule
from redraft.insights.themes import queries as themes
from redraft.library.queries.judges import save_judge
from redraft.runs.queries.feedback import give_feedback
from redraft.runs.selection import Selection
from redraft.scorers.checks import parse_check
from redraft.store.runs import score_rows
from redraft.strategies import STRATEGY_NAMES
from support import evals, labelled, live, tuning
from support.attached import POLICY, SALES, query
from support.scripted_server import critique
from support.traffic import LOGS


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
    _add_traffic(project)
    _add_files(project, server)
    server.script("We guarantee it.")
    redraft.ask("Will it come?", "direct", requirements=["forbidden:guarantee"], fallback="Sorry.")


def _add_files(project, server):
    server.script(query(), "North has 1,201.73 [policy.pdf, p. 1].")
    long = redraft.Case(input="Who leads?", context="A long context. " * 300)
    redraft.ask(long, "direct", files=[SALES, POLICY])


def _add_traffic(project):
    redraft.import_runs(LOGS / "chats.jsonl")
    store.append(project, span_rows([Span(trace_id="t", span_id="s", input="Hi", output="Hello")]))
    save_rule(project, Selection(source="live"), [parse_check("max_words:50")], 0.1, 1.0)
    asked = next(themes.items_of(project, "topic", Selection(source="import"), "unsorted"))
    vector = themes.packed(np.ones(384, np.float32))
    topic = themes.Theme("topic-1", "topic", "Orders", "", vector, 0.5)
    vectors = themes.vector_rows(asked, {each.text: vector for each in asked})
    store.append(project, store.merge(themes.theme_rows([topic]), vectors))
    themes.store_sorting(project, [(each, topic.theme_id) for each in asked])
