import io
import json
import warnings

import openpyxl
import pytest

import redraft
from redraft import store
from redraft.core.records import now
from redraft.insights.audit import load_audit
from redraft.insights.queries.regressions import load_inbox
from redraft.library.queries.variants import save_variant
from redraft.runs.queries.log import find_runs
from redraft.runs.selection import Selection
from redraft.store.migrate import migrations
from redraft.strategies import STRATEGY_NAMES
from redraft.strategies.violations import DEFAULT_FALLBACK
from redraft.tools.urls import marked_answer
from support.command import as_json, redraft_command
from support.downloads import downloaded
from support.live import serving
from support.pages import link_to, open_page, page_text
from support.running import answer_principles
from support.scripted_server import hang

RULE, BAD, HAND_OFF = "forbidden:guarantee", "We guarantee it.", "A colleague will help."


def variant(**fields):
    usual = {"name": "support", "strategy": "direct", "requirements": [RULE], "max_revisions": 1}
    return redraft.Variant(**usual | fields)


def always(server, answer):
    server.responder = lambda request: None if request.schema else answer


@pytest.mark.parametrize("strategy", STRATEGY_NAMES)
def test_no_strategy_passes_off_an_answer_that_breaks_a_rule(server, strategy):
    always(server, BAD)
    run = redraft.ask("Will it come?", variant(strategy=strategy, fallback=HAND_OFF))
    for each in (run, redraft.load_run(run.run_id)):
        assert (each.answer, each.violations) == (HAND_OFF, [RULE])
        assert each.rounds[each.delivered_round].answer == BAD
    [row] = redraft.sql("SELECT answer, violations, withheld FROM runs").to_dict("records")
    assert (row["answer"], list(row["violations"]), row["withheld"]) == (HAND_OFF, [RULE], True)


def test_with_no_fallback_a_person_gets_the_attempt_marked(project, server):
    always(server, BAD)
    save_variant(project, variant())
    found = as_json("ask", "Will it come?", "--variant", "support")
    assert (found["answer"], found["violations"], found["withheld"]) == (BAD, [RULE], False)
    assert f"breaks 1 rule: “{RULE}”" in redraft_command("ask", "Hi", "--variant", "support").stderr
    assert "Breaks a rule" in page_text(open_page("log", run=found["run_id"]))
    always(server, "Probably.")
    assert as_json("ask", "Will it come?", "--variant", "support")["violations"] == []


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fields", "delivered"),
    [
        ({}, DEFAULT_FALLBACK),
        ({"fallback": HAND_OFF}, HAND_OFF),
        ({"deliver_best_attempt": True}, BAD),
    ],
)
def test_the_api_withholds_it_unless_the_variant_says_otherwise(
    project, server, fields, delivered, stream
):
    always(server, BAD)
    save_variant(project, variant(**fields))
    body = {
        "model": "support",
        "messages": [{"role": "user", "content": "Well?"}],
        "stream": stream,
    }
    with serving(project) as api:
        first, again = (api.post("/chat/completions", "key", **body).text for _ in range(2))
    assert first == again
    assert json.dumps(delivered) in first
    assert (BAD in first) == (delivered == BAD)
    told = json.loads(first.split("\n")[0].removeprefix("data: "))["redraft"]
    assert (told["violations"], told["stop_reason"]) == ([RULE], "done")
    assert told["withheld"] == (delivered != BAD)
    assert load_inbox(project).counts == {"broke_rule": 1}


def test_the_api_gives_a_votes_agreement(project, server):
    server.script("7", "7", "7", "8")
    options = {"samples": 4, "reasoning": False}
    save_variant(project, variant(strategy="self_consistency", options=options))
    with serving(project) as api:
        assert api.ask("support").redraft["agreement"] == 0.75


def test_a_principle_that_was_not_checked_counts_as_broken(server):
    strict = variant(strategy="constitution", criteria=["Kind", "Short"], fallback=HAND_OFF)
    server.responder = lambda r: (
        "No JSON." if r.schema and "The principle: Short" in r.text else None
    )
    run = redraft.ask("Hi", strict)
    assert (run.stop_reason, run.violations, run.answer) == ("critic_failed", ["Short"], HAND_OFF)
    server.responder = lambda request: hang() if request.schema else None
    run = redraft.ask("Hi", strict, max_seconds=2)
    assert (run.stop_reason, run.violations) == ("budget", ["Kind", "Short"])
    statuses = redraft.sql(f"SELECT status FROM rule_audit WHERE run_id = '{run.run_id}'")
    assert sorted(statuses["status"]) == ["passed", "unchecked", "unchecked"]


def test_a_score_that_accepts_does_not_excuse_a_principle(server):
    server.script(author=["Rude"])
    answer_principles(server, {"Rude": ["Kind"]})
    run = redraft.ask(
        "Hi", variant(strategy="constitution", criteria=["Kind", "Short"], accept_score=2)
    )
    assert (run.stop_reason, run.violations) == ("accepted", ["Kind"])


def test_a_graph_ends_with_the_fallback(server):
    always(server, BAD)
    state = redraft.graph(variant(fallback=HAND_OFF)).invoke({"messages": ["Well?"]})
    assert (state["messages"][-1].text, state["violations"]) == (HAND_OFF, [RULE])


def test_a_person_can_deliver_what_was_withheld_and_it_stays_marked(server):
    always(server, BAD)
    withheld = redraft.ask("Well?", variant(fallback=HAND_OFF))
    text = page_text(open_page("log", run=withheld.run_id))
    assert text.index("This is the fallback") < text.index(HAND_OFF) < text.index(BAD)
    chosen = redraft.revise(withheld, deliver=True)
    assert (chosen.answer, chosen.violations) == (BAD, [RULE])


def test_a_fallback_and_the_best_attempt_exclude_each_other(server):
    with pytest.raises(redraft.RedraftError, match="Choose one"):
        redraft.ask("Hi", fallback=HAND_OFF, deliver_best_attempt=True)


def test_such_a_run_fails_in_an_eval_and_in_its_comparison_whatever_its_scores(server, tmp_path):
    server.responder = lambda request: BAD if "Bold" in request.text else "Probably."
    variants = [variant(name="careful"), variant(name="bold", system="Bold", fallback=HAND_OFF)]
    with warnings.catch_warnings(action="ignore"):
        results = redraft.evaluate([f"Q{n}" for n in range(8)], variants, checks="max_words:9")
    careful, bold = results.variants
    assert (careful.pass_rate, bold.pass_rate, bold.violations) == (1, 0, 8)
    assert bold.scores["max_words:9"].pass_rate == 1
    assert len(results.problems(min_pass_rate=0.5)) == 1
    [overall] = as_json("compare", "last", "--fail-if-worse", status=1)["comparisons"]
    assert (overall["diff"], overall["verdict"]) == (-1, "worse")
    assert as_json("compare", "last", "--scorer", "max_words:9")["comparisons"][0]["diff"] == 0
    redraft_command("eval", "--resume", "last", "--junit", tmp_path / "j.xml")
    assert (tmp_path / "j.xml").read_text().count(f'message="It breaks a rule: {RULE}"') == 8
    for tab in ("verdict", "answers", "reflection"):
        open_page("compare", eval=results.eval_id, tab=tab)


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("See https://a.com/x.", "See https://a.com/x [unverified link]."),
        ("[Here](https://a.com/x), then", "[Here](https://a.com/x) [unverified link], then"),
        (
            "[https://a.com/x](https://a.com/x)",
            "[https://a.com/x](https://a.com/x) [unverified link]",
        ),
        (
            "https://a.com/x/given or https://a.com/x",
            "https://a.com/x/given or https://a.com/x [unverified link]",
        ),
        ("```\ncurl https://a.com/x\n```", None),
        ('{"url": "https://a.com/x"}', None),
    ],
)
def test_a_link_that_no_source_gave_is_marked_in_the_answer(server, answer, marked):
    always(server, answer)
    run = redraft.ask("About https://a.com/x/given", "direct")
    assert (run.answer, marked_answer(run)) == (answer, marked or answer)


def test_the_mark_is_in_the_terminal_and_on_the_screen(server):
    always(server, "See https://a.com/x")
    shown = redraft_command("ask", "Where?", "--strategy", "direct")
    assert shown.stdout == "See https://a.com/x [unverified link]\n"
    run_id = redraft.sql("FROM runs")["run_id"][0]
    assert "https://a.com/x [unverified link]" in page_text(open_page("log", run=run_id))


@pytest.fixture
def traffic(project, server):
    """Live: one right at once, two mended and one withheld. One more was asked from Python."""
    save_variant(project, variant(strategy="constitution", criteria=["Kind"]))
    answer_principles(server, {"Rude": ["Kind"], "Ruder": ["Kind"]})
    with serving(project) as api:
        for answers in (["Fine"], ["Rude", "Fine"], [BAD, "Fine"], ["Rude", "Ruder"]):
            server.script(author=answers)
            last = api.ask("support", "From ann@example.com")
    server.script(author=[BAD, BAD + "!"])
    redraft.ask("Well?", "support")
    return last.id


def test_the_audit_counts_live_runs_only(project, traffic, tmp_path):
    found = as_json("insights", "--audit", tmp_path / "audit.xlsx")
    counts = [
        [each[k] for k in ("rule", "checked", "mended", "still_broken")] for each in found["rules"]
    ]
    assert (found["runs"], found["broken"], counts) == (4, 1, [["Kind", 4, 1, 1], [RULE, 4, 1, 0]])
    assert load_audit(project, Selection(until=now().date().replace(year=2020, day=1))).rules == []

    app = open_page("insights", tab="audit")
    assert "In 1 of 4 live runs, no answer met the rules" in page_text(app)
    query = {name: value for name, [value] in link_to(app, "Still broken: 1").items()}
    assert "1 run" in page_text(open_page("log", **query))
    wanted = Selection(source="live", rule="Kind", rule_status="still violated")
    assert find_runs(project, wanted, limit=9).run_ids == [traffic]
    book = openpyxl.load_workbook(io.BytesIO(downloaded(app, "Download the audit")))
    rows = {sheet.title: list(sheet.values) for sheet in book}
    assert [row[4] for row in rows["Runs"][1:]] == ["Mended", "Mended", "Still broken"]
    assert "example.com" not in repr(rows)


def test_runs_from_before_get_the_same_violations(project, traffic):
    script = migrations()[18].read_text()
    updates = script[script.index("UPDATE store.run_ends") : script.index("CREATE OR REPLACE VIEW")]
    with store.transaction(project) as db:
        before = db.mapping("SELECT run_id, violations FROM store.run_ends")
        db.execute("UPDATE store.run_ends SET violations = NULL")
        db.execute(updates)
        assert db.mapping("SELECT run_id, violations FROM store.run_ends") == before
    assert sorted(before.values()) == [[], [], [], ["Kind"], [RULE]]
