import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from filelock import FileLock

import redraft
from redraft import store
from redraft.comparisons.pairwise import pairwise_job
from redraft.comparisons.study import open_study
from redraft.core.errors import RedraftError
from redraft.core.records import Call, Case, Turn, Variant, now
from redraft.evals.queries.definition import load_eval, state_rows
from redraft.experiments import lifecycle
from redraft.experiments.definition import load_experiment
from redraft.experiments.queries import assignment_rows, receipt_rows
from redraft.insights.regressions import case_from_run, save_run_as_case
from redraft.jobs.background import run_sync
from redraft.library.queries import lessons
from redraft.library.queries.suites import delete_suite, find_suite, suite_info, suite_versions
from redraft.library.queries.variants import save_variant
from redraft.library.suites import replace_cases, save_suite
from redraft.models import choose
from redraft.projects.deletion.removal import Deletion, delete_runs, preview_deletion
from redraft.runs.conversation import follow_up
from redraft.runs.queries.feedback import give_feedback
from redraft.runs.queries.outcomes import outcome_rows
from redraft.runs.queries.records import load_run, load_runs
from redraft.runs.selection import Selection
from redraft.scorers.judges.pairwise import PairwiseJudge
from redraft.store import sweep
from redraft.store.cache import ReplyCache
from redraft.store.leases import claim_file, own_lease
from redraft.store.runs import call_rows, start_rows, superseded_rows
from redraft.tuning import jobs
from redraft.tuning.fine_tuning.training_sets import build_set, list_sets, load_set
from redraft.tuning.queries.examples import ExampleFilter
from redraft.tuning.queries.jobs import save_job
from redraft.tuning.search.plan import plan_search
from support import tuning
from support.live import rows
from support.sample_runs import save_run
from support.samples import sample_run, saved_run
from support.scripted_server import critique
from support.suites import saved_cases
from support.traces import all_rows, traces
from support.tuning import doubling_set

pytestmark = pytest.mark.filterwarnings("ignore:The judge is the same model")

MARK, USER = "xyzzy", "user-plugh"
LONG_AGO, LATER = datetime(2020, 1, 1, tzinfo=UTC), datetime(2021, 1, 1, tzinfo=UTC)
LEARNER = Variant(name="learner", strategy="reflexion", options={"carry_over": True})


def cached_run(project, question, **fields):
    run = sample_run(question, f"About {question}", **fields)
    run.calls[0].cache_key = run.run_id
    save_run(project, run)
    give_feedback(project, run.run_id, "down", f"Poor on {question}")
    with ReplyCache(project) as cache:
        cache.put(run.run_id, {"reply": run.answer})
    return run


def evaluate(cases, variants="direct"):
    return redraft.evaluate(cases, variants, checks=["max_words:99"])


def runs_of(project, results):
    query = "SELECT run_id FROM runs WHERE eval_id = ? ORDER BY question, variant"
    return [run_id for (run_id,) in rows(project, query, results.eval_id)]


def resent(project, run, question, user, answer=None):
    """The next turn as a client of the API sends it, which names no earlier run."""
    turns = [Turn(role="user", content=run.question)]
    turns.append(Turn(role="assistant", content=answer or run.answer))
    return saved_run(project, case=Case(input=question, turns=turns), source="live", user_id=user)


def test_no_kind_of_copy_keeps_the_text_or_the_user(project, home, server, monkeypatch):
    monkeypatch.setattr(sweep, "_MOST_HELD_BYTES", 3_000_000)
    lesson = f'Mind the "{MARK}" café.'
    server.responder = lambda request: (
        f"Said {MARK}." if request.kind == "author" and f"{MARK}?" in request.text else None
    )
    server.script(critic=[critique("revise")], structured=[{"lesson": lesson}])
    save_variant(project, LEARNER)
    first = redraft.ask(Case(input=f"What is {MARK}?", context=f"{MARK} file"), "learner")
    live = cached_run(project, f"Is {MARK} mine?", source="live", user_id=USER)
    second = saved_run(project, case=follow_up(first, "And then?"), follows=first.run_id)
    third = saved_run(project, case=follow_up(second, "Why?"), follows=second.run_id)
    fourth = resent(project, live, "Go on", USER)
    give_feedback(project, first.run_id, "up", f"Good on {MARK}")
    store.append(
        project,
        store.merge(
            assignment_rows("old", USER, "plain"),
            outcome_rows("o1", "csat", 5, experiment="old", user=USER),
            outcome_rows("o2", "csat", 5, run_id=live.run_id, user=USER),
            assignment_rows("old", "someone else", "plain"),
            receipt_rows("key", "body", {"run_id": live.run_id}),
        ),
    )

    lessons.edit_lesson(
        project, lessons.list_lessons(project, "learner", 1)[0]["lesson_id"], lesson
    )
    lessons.add_lesson(project, "learner", "Be kind.")
    carrier = redraft.ask("Anything else?", "learner")
    assert MARK in repr(carrier.calls)
    design = lifecycle.design_experiment(
        project,
        "live",
        ["learner", save_variant(project, Variant(name="b"))],
        metric="resolved",
        smallest_lift=0.05,
    )
    lifecycle.save_draft(project, design, "Sam")
    lifecycle.start(project, "live", "Sam")

    save_suite(project, "mixed", [Case(id="a", input="One"), Case(id="b", input="Two")])
    for suite in ("mixed", "regressions"):
        save_run_as_case(
            project, first, case_from_run(project, first, "", f"It said {MARK}"), suite
        )
    save_run_as_case(project, third, case_from_run(project, third, "Is right."), suite="mixed")
    replace_cases(project, find_suite(project, "mixed"), [], [Case(id="c", input="Three")])
    mixed, alone = evaluate("mixed", ["direct", "learner"]), evaluate("regressions")
    taught = build_set(project, ExampleFilter(unchecked=True), validation_share=0.2).save("taught")
    job = tuning.hosted_plan(project, taught).job
    job.held_out.suite_id = find_suite(project, "mixed").suite_id
    job.training.remote_file, job.training.model = "file-1", tuning.TUNED
    job.save()
    for name in ("scratch/old/history.duckdb", "spool/damaged/replies.sqlite", "spool/1.draft"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(MARK)
    assert traces(project, MARK) >= {
        *("run_starts", "run_ends", "calls", "lessons", "suite_cases", "eval_variants"),
        *("experiments", "train.jsonl", "replies.sqlite", "1.draft"),
    }

    planned = preview_deletion(project, Selection(run_ids=[first.run_id, live.run_id]))
    listed, left = "\n".join(planned.copies), "\n".join(planned.stays)
    for phrase in (
        f"3 later turns of the same conversation: {second.run_id}, {third.run_id} and",
        "2 cases in 3 versions of the suite 'mixed'\n",
        "1 case in 1 version of the suite 'regressions', and so the whole suite",
        "5 runs of those cases",
        "in the training set 'taught'\n",
        "1 lesson, 1 approved for use\nWhat people gave:",
        "A lesson's wording in the prompts of 4 runs, 1 eval and 1 experiment",
        f"of 1 user: {USER}",
    ):
        assert phrase in listed
    assert f"file-1 at {server.url}" in left and tuning.TUNED in left and "backups" in left
    assert (
        delete_runs(project, Selection(run_ids=[first.run_id, live.run_id]), agreed=planned)
        == planned
    )

    assert traces(project, MARK) == traces(project, USER) == traces(project, live.run_id) == set()
    assert load_runs(project, [second.run_id, third.run_id, fourth.run_id]) == []
    assert load_run(project, carrier.run_id).answer == carrier.answer
    assert lessons.lessons_to_carry(project, "learner", 9) == ["Be kind."]
    assert load_experiment(project, "live").arms[0].pins["lessons"] == ["Be kind."]
    assert rows(project, "SELECT user_id FROM assignments") == [("someone else",)]
    assert [case.id for case in saved_cases(project, "mixed")] == ["a", "b", "c"]
    assert [each.size for each in suite_versions(project, "mixed")] == [2, 2, 2, 3]
    assert find_suite(project, "regressions") is None
    assert rows(project, "SELECT eval_id FROM evals") == [(mixed.eval_id,)] != [(alone.eval_id,)]
    assert rows(project, "SELECT position, case_id FROM store.eval_cases ORDER BY 1") == list(
        enumerate("abc")
    )
    results = redraft.load_results(mixed.eval_id)
    assert ([each.runs for each in results.variants], results.not_run) == ([3, 3], 0)
    assert suite_info(project, jobs.load_job(project, job.job_id).held_out.suite_id).size == 3
    thinned = load_set(project, "taught")
    assert [thinned.train, thinned.validation] == [
        len(list(thinned.read(part))) for part in ("train", "validation")
    ]
    assert thinned.train + thinned.validation == 4


def test_all_other_rows_stay_as_they_were_and_in_order(project, monkeypatch):
    monkeypatch.setattr(sweep, "_ROWS", 2)
    kept = [cached_run(project, f"kept-topic {number}") for number in range(3)]
    before = all_rows(project)
    old = cached_run(project, f"{MARK}-old", started_at=LONG_AGO)
    chosen = cached_run(project, f"{MARK}-chosen")
    assert delete_runs(
        project, Selection(run_ids=[chosen.run_id]), Selection(before=LATER)
    ) == Deletion(2, 0, ("What people gave: 2 comments and 2 thumbs",))
    assert load_runs(project, [old.run_id, chosen.run_id, kept[0].run_id]) == kept[:1]
    assert all_rows(project) == before
    assert "replies.sqlite" in traces(project, "kept-topic")
    assert not traces(project, MARK)

    # A judge that was at work on it meanwhile.
    store.append(project, store.merge(call_rows(chosen, chosen.calls)))
    give_feedback(project, kept[0].run_id, "up", "Still heard")
    assert not traces(project, MARK) and traces(project, "Still heard")


def test_copies_in_a_released_history_are_followed(project, home):
    """Format 8 has a training set and a suite, which other deletions must leave whole."""
    with zipfile.ZipFile(
        Path(__file__).parents[1] / "store" / "stored" / "format-8.zip"
    ) as archive:
        archive.extractall(home)
    before = all_rows(project)
    example = next(list_sets(project)[0].read("train"))
    run = saved_run(project, *(message["content"] for message in example["messages"]))
    old_id = f"run-{Case(input=run.question).content_hash[:10]}"
    save_suite(project, "old", [Case(id=old_id, input=run.question), Case(input="Mine")])
    delete_runs(project, Selection(run_ids=[run.run_id]))
    assert not traces(project, run.question)
    after = all_rows(project)
    changed = {"training_sets", "suites", "suite_cases", "case_lists"}
    assert {name for name in after if after[name] != before[name]} == changed
    assert (list_sets(project)[0].train, len(saved_cases(project, "doubling"))) == (17, 6)


def test_what_only_looks_alike_stays_and_is_named(project):
    mine, yours = (
        saved_run(project, "Hi", "Hello!", source="live", user_id=who) for who in ("me", "you")
    )
    again = saved_run(project, "Hi", "Good day.", source="live", user_id="me")
    goes, stays = resent(project, mine, "Next", "me"), [resent(project, yours, "Next", "you")]
    stays.append(resent(project, again, "Next", "me"))
    save_suite(project, "written", [Case(input="Hi")])
    save_run_as_case(project, yours, case_from_run(project, yours, "Is right."))
    store.append(project, assignment_rows("test", "me", "plain"))
    done = delete_runs(project, Selection(run_ids=[mine.run_id]))
    assert done.copies == (f"1 later turn of the same conversation: {goes.run_id}",)
    assert load_runs(project, [run.run_id for run in (goes, *stays)]) == stays
    assert find_suite(project, "written").size == find_suite(project, "regressions").size == 1
    assert "2 other runs" in done.stays[0] and "regressions and written" in done.stays[1]
    assert done.stays[2].endswith("by user: me")

    assert delete_runs(project, Selection(users=["me"])).runs == 2
    assert rows(
        project, "SELECT DISTINCT user_id FROM runs UNION SELECT user_id FROM assignments"
    ) == [("you",)]


def test_old_runs_do_not_take_a_user_who_is_still_in_an_experiment(project):
    saved_run(project, started_at=LONG_AGO, source="live", user_id=USER)
    store.append(project, outcome_rows("o", "csat", 5, experiment="new", user=USER))
    assert delete_runs(project, Selection(before=LATER)) == Deletion(1, 0)
    assert delete_runs(project, Selection(users=[USER])).runs == 0
    assert not traces(project, USER)


def test_a_case_is_followed_after_an_edit_and_out_of_a_deleted_suite(project, server):
    run = saved_run(project, f"What is {MARK}?")
    save_run_as_case(project, run, case_from_run(project, run, "Is right."))
    [case] = saved_cases(project, "regressions")
    save_suite(
        project, "own", [case.model_copy(update={"input": f"Define {MARK}"}), Case(input="Mine")]
    )
    delete_suite(project, "regressions")
    results = evaluate("own")
    delete_suite(project, "own")
    delete_runs(project, Selection(run_ids=[run.run_id]))
    assert not traces(project, MARK)
    assert len(runs_of(project, results)) == load_eval(project, results.eval_id).cases == 1


@pytest.mark.parametrize("behaviour", [None, "Is kind."])
def test_an_evals_run_takes_its_note_and_a_judges_view_but_not_its_case(project, server, behaviour):
    """With no expected behaviour given, the note becomes one, and so reaches a judge."""
    save_suite(project, "own", [Case(id="a", input="One"), Case(id="b", input="Two")])
    server.script(author=[f"{MARK} one"])
    variants = [Variant(name=name, system=name, strategy="direct") for name in "xy"]
    first = redraft.evaluate("own", variants, checks=["max_words:9"], concurrency=1)
    [(doomed,)] = rows(project, "SELECT run_id FROM runs WHERE contains(answer, ?)", MARK)
    server.script(structured=[{"reasoning": f"Not {MARK}", "winner": "first"}] * 2)
    study = open_study(project, [first.eval_id])
    run_sync(pairwise_job(study, "x", "y", PairwiseJudge.pin(), 2).run_here())
    assert len(server.of_kind("structured")) == 2
    run = load_run(project, doomed)
    save_run_as_case(project, run, case_from_run(project, run, behaviour, f"It said {MARK}"), "own")
    second = evaluate("own")

    delete_runs(project, Selection(run_ids=[doomed]))
    assert not traces(project, MARK)
    assert [(c.id, c.expected_behaviour, c.went_wrong) for c in saved_cases(project, "own")] == [
        ("a", behaviour, None),
        ("b", None, None),
    ]
    assert [len(runs_of(project, each)) for each in (first, second)] == [3, 2 if behaviour else 1]
    assert redraft.resume_eval(second.eval_id).variants[0].pass_rate == 1


def test_a_prompt_search_forgets_what_it_was_shown(project, server):
    server.responder = tuning.doubler()
    variant = tuning.brief(project)
    critic = {"role": "critic", "model": "m", "endpoint": choose("critic").address}
    earlier = [sample_run(variant=variant, calls=[Call(**critic)]) for _ in range(2)]
    earlier[0].rounds[0].critique.issues[0].problem = f"It leaves out “{MARK}”."
    for run in earlier:
        save_run(project, run)
    job, _ = tuning.ended(
        project, plan_search(project, variant, tuning.doubling(project, 16), tuning.NUMBER).start()
    )
    assert "calls" in traces(project, MARK), job.detail
    assert job.result.name in delete_runs(project, Selection(run_ids=[earlier[0].run_id])).stays[0]
    assert not traces(project, MARK)


def test_an_eval_of_a_file_loses_a_case_with_its_last_run_and_then_goes(project, server):
    kept = evaluate(["kept-topic"])
    before = all_rows(project)
    doomed = evaluate([f"{MARK} one", f"{MARK} two"], ["direct", "reflect"])
    first, second, *rest = runs_of(project, doomed)
    delete_runs(project, Selection(run_ids=[first]))
    assert redraft.load_results(doomed.eval_id).not_run == 1
    delete_runs(project, Selection(run_ids=[second]))
    assert not traces(project, f"{MARK} one") and traces(project, f"{MARK} two")
    delete_runs(project, Selection(run_ids=rest))
    assert all_rows(project) == before
    assert redraft.load_results(kept.eval_id) == kept
    assert not traces(project, MARK)


def test_any_selection_can_be_deleted_but_never_all_by_default(project):
    mine = [saved_run(project, text, source="live", user_id=USER) for text in (MARK, "Other")]
    redone = saved_run(project, f"{MARK} again", source="live", user_id=USER)
    store.append(project, superseded_rows([redone.run_id]))
    yours = saved_run(project, "Yours", source="live", user_id="you")
    store.append(project, assignment_rows("test", "idle", "plain"))
    for everything in (Selection(), Selection(search=" ")):
        with pytest.raises(RedraftError, match="Say which runs"):
            delete_runs(project, everything)
    assert delete_runs(project, Selection(run_ids=[]), Selection(users=[])) == Deletion(0, 0)

    assert delete_runs(project, Selection(search=MARK, users=[USER, "idle"])) == Deletion(2, 0)
    assert not traces(project, MARK)
    assert rows(project, "SELECT run_id FROM runs ORDER BY started_at") == [
        (mine[1].run_id,),
        (yours.run_id,),
    ]
    assert rows(project, "SELECT user_id FROM assignments") == [("idle",)]


def test_work_in_progress_is_not_deleted_under_its_feet(project, server):
    going = sample_run()
    store.append(project, start_rows(going, own_lease(project)))
    assert delete_runs(project, Selection(run_ids=[going.run_id])) == Deletion(0, 1)

    run = saved_run(project)
    save_run_as_case(project, run, case_from_run(project, run, "Is right."))
    eval_id = evaluate("regressions").eval_id
    store.append(project, state_rows(eval_id, "unfinished"))
    with (
        FileLock(claim_file(project, f"eval-{eval_id}")),
        pytest.raises(RedraftError, match=eval_id),
    ):
        delete_runs(project, Selection(run_ids=[run.run_id]))
    store.append(project, start_rows(sample_run(follows=run.run_id), own_lease(project)))
    with pytest.raises(RedraftError, match="is at work on a copy"):
        delete_runs(project, Selection(run_ids=[run.run_id]))
    assert load_run(project, run.run_id) == run


def test_nothing_goes_on_an_unknown_id_a_new_copy_or_a_full_disk(project, home, monkeypatch):
    run = cached_run(project, MARK)
    with pytest.raises(RedraftError, match="no run with the id typo"):
        delete_runs(project, Selection(run_ids=[run.run_id, "typo"]))
    with pytest.raises(RedraftError, match="no user with the id typo"):
        delete_runs(project, Selection(run_ids=[run.run_id]), Selection(users=["typo"]))
    agreed = preview_deletion(project, Selection(run_ids=[run.run_id]))
    save_run_as_case(project, run, case_from_run(project, run, "Is right."))
    with pytest.raises(RedraftError, match="History has changed"):
        delete_runs(project, Selection(run_ids=[run.run_id]), agreed=agreed)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(sweep.Sweep, "close", full)
    with pytest.raises(store.HistoryError, match="is full"):
        delete_runs(project, Selection(run_ids=[run.run_id]))
    assert traces(project, MARK) >= {"run_starts", "suite_cases", "replies.sqlite"}
    assert not list(home.glob("history.rewritten*"))


def test_what_was_trained_on_a_set_that_may_have_held_the_text_is_named(project):
    run = saved_run(project, MARK)
    unrelated = doubling_set(project)
    hosted = {"endpoint": {"url": "https://tuner.example"}, "remote_file": "f-1", "model": None}
    trainings = [
        hosted | {"set_id": "deleted", "uploads": {"train": "f-1", "validation": "f-2"}},
        hosted | {"set_id": unrelated.set_id, "uploads": {"train": "f-3"}},
        {"set_id": "deleted", "endpoint": None, "remote_file": None, "uploads": {}, "model": "m"},
        None,
    ]
    for number, training in enumerate(trainings):
        save_job(project, f"job-{number}", now(), {"training": training})
    save_job(project, "earlier", LONG_AGO, {"training": trainings[2] | {"model": "older"}})
    *named, _ = preview_deletion(project, Selection(run_ids=[run.run_id])).stays
    assert [line.partition(",")[0] for line in named] == [
        "The file f-1 at https://tuner.example",
        "The file f-2 at https://tuner.example",
        "What the model m has learnt",
    ]
