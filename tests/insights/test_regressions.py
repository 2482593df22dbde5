from concurrent.futures import ThreadPoolExecutor

from redraft import store
from redraft.core.records import Case, Score, Turn, Variant
from redraft.evals.evaluate import evaluate
from redraft.experiments.queries import outcome_rows
from redraft.insights.queries.regressions import dismiss, open_inbox, restore
from redraft.insights.regressions import case_from_run, save_run_as_case
from redraft.library.queries.variants import save_variant
from redraft.library.suites import load_suite, save_suite
from redraft.store.runs import give_feedback, load_run, score_rows
from support.failures import stored_run
from support.scripted_server import judgement


def inbox_items():
    with open_inbox() as opened:
        return opened.items()


def waiting():
    return {load_run(item.run_id).question: (item.reason, item.runs) for item in inbox_items()}


def test_what_lands_in_the_inbox_and_what_does_not():
    stored_run("disliked", thumb="down")
    stored_run("broke", error="Timed out.", source="cli")
    stored_run("judged", passed=False, source="live")
    stored_run("fine", passed=True)
    stored_run("liked anyway", passed=False, thumb="up")
    stored_run("cancelled", stop_reason="cancelled")
    stored_run("in an eval", error="Timed out.", thumb="down", source="eval", eval_id="e")
    stored_run("unscored", scores=[Score(round=0, scorer="tone", reason="Unreadable.")])
    give_feedback(stored_run("changed my mind", thumb="down").run_id, None)
    better = Score(round=0, scorer="tone", scorer_version="2", value=5, passed=True)
    store.append(score_rows(stored_run("judged again", passed=False).run_id, [better]))
    assert waiting() == {
        "disliked": ("thumbs_down", 1),
        "broke": ("error", 1),
        "judged": ("failed_scorer", 1),
    }
    with open_inbox() as opened:
        assert opened.counts() == {"thumbs_down": 1, "error": 1, "failed_scorer": 1}


def test_a_poor_outcome_of_live_traffic_lands_in_the_inbox():
    outcomes = {
        "sad": [("csat", 2)],
        "content": [("csat", 3), ("escalated", 0), ("resolved", 1), ("seconds", 1)],
        "stuck": [("escalated", 1), ("resolved", 0)],
        "mended": [("resolved", 0), ("resolved", 1)],
    }
    for question, given in outcomes.items():
        run_id = stored_run(question, source="live").run_id
        for at, (metric, value) in enumerate(given):
            store.append(outcome_rows(f"{run_id}{at}", metric, value, run_id=run_id))
    assert waiting() == {"sad": ("bad_outcome", 1), "stuck": ("bad_outcome", 1)}
    assert [item.outcomes for item in inbox_items()] == [["escalated", "resolved"], ["csat"]]


def test_a_question_appears_once_under_its_most_telling_run():
    told = stored_run("q", thumb="down", comment="Wrong price", passed=False)
    stored_run("q", thumb="down")
    stored_run("q", error="Timed out.", source="live")
    [item] = inbox_items()
    assert (item.run_id, item.runs) == (told.run_id, 3)


def test_a_dismissed_question_returns_only_if_it_fails_again():
    run = stored_run("q", thumb="down")
    stored_run("q", error="Timed out.")
    stored_run("other", error="Timed out.")
    dismiss(case_hash=run.case.content_hash)
    assert list(waiting()) == ["other"]
    moment = dismiss(reason="error")
    assert waiting() == {}
    restore(moment)
    stored_run("q", thumb="down")
    assert waiting() == {"q": ("thumbs_down", 1), "other": ("error", 1)}


def test_a_saved_question_is_one_case_and_stays_out_of_the_inbox():
    run = stored_run("q", thumb="down", comment="Wrong price")
    save_run_as_case(run)
    again = stored_run("q", thumb="down")
    assert waiting() == {}
    assert "Wrong price" in load_suite("regressions").cases[0].expected_behaviour
    save_run_as_case(again, case_from_run(again, "Says $5."))
    assert [case.expected_behaviour for case in load_suite("regressions").cases] == ["Says $5."]


def test_people_saving_at_once_all_get_their_case_in():
    runs = [stored_run(f"q{number}", thumb="down") for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save_run_as_case, runs))
    assert sorted(case.input for case in load_suite("regressions").cases) == [
        "q0",
        "q1",
        "q2",
        "q3",
    ]


def test_a_run_of_a_suite_updates_the_case_that_it_came_from():
    case = Case(id="mine", input="q")
    save_suite("s", [case])
    run = stored_run(case, source="eval", eval_id="e")
    save_run_as_case(run, case_from_run(run, "Is kind."), "s")
    assert load_suite("s").cases == [Case(id="mine", input="q", expected_behaviour="Is kind.")]


def test_a_typed_system_prompt_is_kept_but_a_variants_own_is_not():
    saved = save_variant(Variant(name="v", system="Be brief."))
    typed = Variant(name="v", system="Answer in French.")
    assert case_from_run(stored_run("q", variant=saved)).instructions is None
    assert case_from_run(stored_run("q", variant=typed)).instructions == "Answer in French."


def test_the_suite_replays_the_conversation_and_judges_the_expected_behaviour(server):
    turns = [Turn(role="user", content="I bought boots."), Turn(role="assistant", content="Good.")]
    asked = Case(input="Can I return them?", instructions="Be formal.", turns=turns)
    run = stored_run(asked, thumb="down", comment="It was rude")
    save_run_as_case(run, case_from_run(run, "Mentions the 30 days."))
    server.script(judge=[judgement(2)])
    results = evaluate("regressions", ["direct"], judge_model="another-model")
    [author], [judge] = server.of_kind("author"), server.of_kind("judge")
    said = [message["content"] for message in author.messages]
    assert said == ["Be formal.", "I bought boots.", "Good.", "Can I return them?"]
    assert "Mentions the 30 days." in judge.text
    assert results.variants[0].pass_rate == 0
    assert waiting() == {}
