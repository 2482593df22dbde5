from redraft.insights.queries.principles import audit_trail, run_audit
from support.running import answer_principles, run_strategy

PRINCIPLES = {"principles": ["Kind", "Short", "True"]}


def run_with(project, server, violations, **fields):
    server.script(author=list(violations))
    answer_principles(server, violations)
    return run_strategy(project, "constitution", options=PRINCIPLES, **fields)


def statuses(project, run):
    return [row["status"] for row in run_audit(project, run.run_id)]


def test_all_are_checked_again_because_one_fix_can_break_another(project, server):
    run = run_with(project, server, {"Rude": ["Kind"], "Long": ["Short"], "Good": []})
    assert (run.stop_reason, run.answer) == ("accepted", "Good")
    assert len(server.of_kind("structured")) == 9
    assert "Mend: Kind" in server.of_kind("author")[1].last
    assert all("Mend" not in request.text for request in server.of_kind("structured"))
    assert run.rounds[1].critique.resolved == ["Kind"]
    assert statuses(project, run) == ["fixed", "fixed", "passed"]
    assert [row["broken_by_revision"] for row in run_audit(project, run.run_id)] == [
        False,
        True,
        False,
    ]
    short = [
        row["result"] for row in audit_trail(project, run.run_id) if row["principle"] == "Short"
    ]
    assert short == ["passed", "violated", "passed"]


def test_the_audit_is_about_the_delivered_answer(project, server):
    run = run_with(project, server, {"Rude": ["Kind"], "Worse": ["Short", "True"]}, max_revisions=1)
    assert (run.stop_reason, run.answer) == ("max_revisions", "Rude")
    assert run.stop_detail == "Principles still violated: 1 of 3."
    assert statuses(project, run) == ["still violated", "passed", "passed"]


def test_a_revision_that_changes_nothing_ends_the_run(project, server):
    server.script(author=["Rude"])
    run = run_with(project, server, {"Rude": ["Kind"]})
    assert (run.stop_reason, statuses(project, run)[0]) == ("no_progress", "still violated")


def test_a_requirement_outranks_principles(project, server):
    violations = {"Rude": ["Kind"], "Far too long": []}
    run = run_with(project, server, violations, max_revisions=1, requirements=["max_words:1"])
    assert (run.stop_reason, run.answer) == ("max_revisions", "Rude")


def test_an_unreadable_check_is_never_a_pass(project, server):
    server.responder = lambda request: "Hm" if "The principle: Short" in request.text else None
    run = run_strategy(project, "constitution", options=PRINCIPLES)
    assert (run.stop_reason, run.rounds[0].critique) == ("critic_failed", None)
    assert statuses(project, run) == ["passed", "unchecked", "passed"]
