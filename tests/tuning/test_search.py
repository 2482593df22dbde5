import sys
import threading

import pytest

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.records import Call, Case, Variant
from redraft.library.queries.variants import load_variant, save_variant
from redraft.library.suites import save_suite
from redraft.tuning import control, jobs
from redraft.tuning.adoption import to_adopt
from redraft.tuning.comparison import outcome
from redraft.tuning.search.plan import plan_search
from redraft.tuning.search.prompt import UnusablePrompt, read_prompt
from support.billing import Meter
from support.evals import query
from support.sample_runs import reflected_run, saved
from support.scripted_server import error, hang
from support.suites import saved_cases
from support.tuning import BETTER, NUMBER, asked, brief, doubler, doubling, ended, is_rewrite


def search(project, server, responder, scoring=NUMBER, size=20, **options):
    server.responder = responder
    return ended(
        project,
        plan_search(project, brief(project), doubling(project, size), scoring, **options).start(),
    )


def criticised(project, case, problem, address):
    run = reflected_run(case=case, variant=Variant(name="brief"))
    run.rounds[0].critique.issues[0].problem = problem
    run.calls = [call.model_copy(update={"endpoint": address}) for call in run.calls]
    saved(project, run)


def test_a_better_prompt_is_found_without_a_glimpse_of_the_held_out_cases(project, server, capsys):
    doubling(project, 30)
    cases = saved_cases(project, "doubling")
    twins = [
        Case(id=f"twin-{c.id}", input=c.input.upper().lower(), expected=c.expected)
        for c in cases[:8]
    ]
    scoring = jobs.Scoring(checks=["number"], judges=["helpfulness"])
    planned = plan_search(
        project, brief(project), save_suite(project, "twins", cases + twins), scoring
    )
    held_out = planned.cases.held_out
    for case in held_out[:3]:
        criticised(
            project, Case(input=f"Urgent! {case.input.upper()}"), "A secret fault.", server.url
        )
    for number in range(2):
        criticised(
            project,
            Case(input=f"Live question {number}"),
            "It never shows its working.",
            server.url,
        )
        criticised(
            project, Case(input=f"Private {number}"), "A secret kept on this machine.", "embedded"
        )
    server.responder = doubler()

    job, status = ended(project, planned.start())

    searching, testing = server.requests[: job.search.calls], server.requests[job.search.calls :]
    hidden = {int(case.expected) // 2 for case in held_out}
    assert (status, len(hidden), {asked(each) for each in testing}) == ("finished", 12, hidden)
    assert not [n for n in hidden for each in searching if f"number {n} " in each.text.lower()]
    shown = next(filter(is_rewrite, searching)).last
    for evidence in (
        "number: FAILED",
        "It only guessed.",
        "in 2 runs: It never shows its working.",
    ):
        assert evidence in shown
    assert "secret" not in shown

    assert load_variant(project, "brief-suggested") == job.result
    assert (job.result.system, load_variant(project, "brief").system) == (BETTER, "Be brief.")
    found = outcome(job)
    assert (found.recommended, found.contrast.comparison.n) == (True, len(held_out))
    assert (
        save_variant(project, to_adopt(job)).version,
        load_variant(project, "brief").system,
    ) == (2, BETTER)
    assert capsys.readouterr().out == ""
    assert not {"wandb", "mlflow", "litellm"} & set(sys.modules)
    assert query(project, "SELECT kind, status, result FROM tuning_jobs") == [
        ("prompt", "finished", "brief-suggested")
    ]

    again = plan_search(
        project, job.result, save_suite(project, "twins", cases + twins), scoring, seed=1
    )
    assert again.cases.held_out == held_out
    brief(project, temperature=1)
    with pytest.raises(RedraftError, match="would undo its changes"):
        to_adopt(job)


@pytest.mark.parametrize("forget", ["its runs", "its job"])
def test_what_a_search_used_is_never_held_out_again(project, server, forget):
    job, _ = search(project, server, doubler(), size=30, held_out=0.3)
    used = {asked(r) for r in server.requests[: job.search.calls] if not is_rewrite(r)}
    with store.transaction(project) as db:
        db.execute(f"DELETE FROM store.{'run_starts' if forget == 'its runs' else 'tuning_jobs'}")
    for options in ({"held_out": 0.8}, {"seed": 3}):
        again = plan_search(
            project, job.result, doubling(project, 32, "renamed"), NUMBER, **options
        )
        held_out = {int(case.expected) // 2 for case in again.cases.held_out}
        assert len(held_out) >= 11 and not held_out & used
    greedy = plan_search(project, job.result, doubling(project, 30), NUMBER, held_out=0.8)
    assert "earlier searches used the rest" in " ".join(greedy.job.warnings)
    spent = [case for case in saved_cases(project, "doubling") if int(case.expected) // 2 in used]
    with pytest.raises(RedraftError, match="Add new cases"):
        plan_search(project, job.result, save_suite(project, "spent", spent), NUMBER)


def test_a_gain_that_does_not_carry_over_is_no_clear_difference(project, server):
    planned = plan_search(project, brief(project), doubling(project, 20), NUMBER)
    hidden = {int(case.expected) // 2 for case in planned.cases.held_out}
    server.responder = lambda r: (
        "No idea" if not is_rewrite(r) and asked(r) in hidden else doubler()(r)
    )
    found = outcome(ended(project, planned.start())[0])
    assert (found.contrast.comparison.verdict, found.recommended) == ("inconclusive", False)
    assert "no clear difference" in found.advice


def test_no_better_prompt_is_an_honest_result(project, server):
    job, status = search(project, server, doubler("Be polite."))
    assert (status, job.result, job.eval_id) == ("finished", None, None)
    assert job.detail == "No better prompt was found in 1 try."


def test_a_perfect_prompt_needs_no_search(project, server):
    job, _ = search(project, server, lambda request: f"It is {2 * asked(request)}")
    assert "full marks" in job.detail
    assert not any(map(is_rewrite, server.requests))


def test_errors_are_not_zeros_that_a_new_prompt_could_beat(project, server):
    def flaky(request):
        """The new prompt is no better, but happens to meet none of the old one's errors."""
        if not is_rewrite(request) and "polite" not in request.text and asked(request) % 5 == 0:
            return error(400, "A hiccup.")
        return doubler("Be polite.")(request)

    job, status = search(project, server, flaky, size=25)
    assert (status, job.result) == ("finished", None)
    assert job.search.unscored > 0
    assert not any("hiccup" in request.text for request in server.requests)


@pytest.mark.parametrize(
    ("responder", "message"),
    [
        (lambda request: error(400, "A hiccup."), "Only 0 of the first 12 runs got a score"),
        (lambda request: error(401, "Incorrect API key."), "key"),
        (
            lambda r: "Sorry." if is_rewrite(r) else doubler()(r),
            "wrote no prompt that could be used",
        ),
    ],
)
def test_a_search_that_cannot_work_fails_and_says_why(project, server, responder, message):
    job, status = search(project, server, responder)
    assert status == "failed"
    assert message in job.detail


def endless_ideas(server):
    return lambda request: doubler(f"Idea {len(server.requests)}.")(request)


def test_the_budget_of_calls_covers_judges_and_rewrites(project, server):
    scoring = jobs.Scoring(judges=["helpfulness"])
    job, status = search(project, server, endless_ideas(server), scoring, max_calls=62)
    assert (status, len(server.requests), job.search.calls) == ("finished", 62, 62)
    assert job.search.stopped == "It used its budget of 62 model calls."
    assert query(project, "SELECT count(*) FROM calls WHERE role = 'utility'") == [
        (job.search.tried,)
    ]


def test_the_spend_cap_is_kept(project, server):
    with pytest.raises(RedraftError, match=r"price of .* is unknown"):
        plan_search(project, brief(project), doubling(project, 20), NUMBER, max_spend=1)

    def says(request):
        never_right = request.kind == "author" and not is_rewrite(request) and asked(request) % 2
        return "Perhaps." if never_right else doubler(f"{BETTER} {len(server.requests)}")(request)

    meter = Meter(server, lambda request: 3000 if is_rewrite(request) else 400, says)
    job, status = search(project, server, meter, max_spend=0.5, max_calls=1000)
    assert (status, outcome(job).contrast.comparison.n) == ("finished", 8)
    assert "spend cap of $0.5" in job.search.stopped
    assert job.search.spend < meter.billed <= 0.5


def test_a_cap_too_small_for_the_comparison_stops_the_search_at_once(project, server):
    meter = Meter(server, says=doubler())
    job, status = search(project, server, meter, max_spend=0.1)
    assert (status, job.search.tried) == ("failed", 0)
    assert "leaves nothing to search with" in job.detail


def test_cancelling_stops_the_calls_and_gepas_thread(project, server):
    rewriting = threading.Event()
    server.responder = lambda r: (rewriting.set() or hang()) if is_rewrite(r) else doubler()(r)
    job = plan_search(project, brief(project), doubling(project, 20), NUMBER).start()
    assert rewriting.wait(120)
    threads = [thread for thread in threading.enumerate() if thread.name == "gepa"]
    control.cancel(job)
    job, status = ended(project, job)
    assert (status, job.result, control.can_resume(job)) == ("cancelled", None, False)
    for thread in threads:
        thread.join(120)
    assert threads
    assert not any(thread.is_alive() for thread in threads)


def test_a_comparison_that_was_cut_short_gives_no_verdict_until_it_is_finished(project, server):
    planned = plan_search(project, brief(project), doubling(project, 20), NUMBER)
    last = int(planned.cases.held_out[-1].expected) // 2
    server.responder = lambda r: error(401) if asked(r) == last else doubler()(r)
    job, status = ended(project, planned.start())
    assert (status, outcome(job)) == ("failed", None)
    server.responder = doubler()
    job, status = ended(project, control.resume(job))
    assert (status, outcome(job).contrast.comparison.n) == ("finished", 8)


def test_what_is_wrong_is_found_before_any_call(project, server):
    suite = doubling(project, 20)
    for arguments, options, message in [
        ((doubling(project, 10, "tiny"), NUMBER), {}, "too few different questions"),
        ((suite, jobs.Scoring()), {}, "Add a check or a judge"),
        ((suite, jobs.Scoring(checks=["number"], scorer="cost")), {}, "not among the scorers"),
        ((suite, NUMBER), {"max_calls": 5}, "at least 31 model calls"),
    ]:
        with pytest.raises(RedraftError, match=message):
            plan_search(project, brief(project), *arguments, **options)
    said = plan_search(project, brief(project), suite, NUMBER).sentence
    assert all(size in said for size in ("8 held-out", "16 runs", "16 model calls"))
    assert server.requests == []


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("<new_prompt>Write in {{language}} for {{ Topic }}.</new_prompt>", None),
        ("<new_prompt>Write well.</new_prompt>", "lost the placeholder {{language}}"),
        ("<new_prompt>{{language}} {{colour}}</new_prompt>", "no such column"),
        ("<new_prompt>{{language}} {{expected}}</new_prompt>", "what its answer is held to"),
        ("<new_prompt>Write in {{language}} and", "no whole prompt"),
    ],
)
def test_a_proposal_must_keep_its_placeholders_and_invent_none(reply, fault):
    call = Call(role="utility", model="m", reply=reply)
    arguments = call, Variant(name="v", system="Use {{language}}."), ["input", "language", "topic"]
    if fault is None:
        assert read_prompt(*arguments) == "Write in {{language}} for {{ Topic }}."
        return
    with pytest.raises(UnusablePrompt) as raised:
        read_prompt(*arguments)
    assert fault in str(raised.value)
