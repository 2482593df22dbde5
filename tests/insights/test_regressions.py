from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.records import Case, Score, Turn, Variant
from redraft.evals.evaluate import evaluate
from redraft.insights.queries.regressions import dismiss, load_inbox, restore
from redraft.insights.regressions import case_from_run, save_run_as_case
from redraft.library.queries.suites import find_suite
from redraft.library.queries.variants import save_variant
from redraft.library.suites import replace_cases, save_suite
from redraft.runs.queries.feedback import feedback_rows, take_back_thumb
from redraft.runs.queries.outcomes import outcome_rows
from redraft.runs.queries.records import load_run
from redraft.store.runs import score_rows
from support.failures import stored_run
from support.scripted_server import judgement
from support.suites import saved_cases


def inbox_items(project):
    return load_inbox(project).items


def waiting(project):
    return {
        load_run(project, item.run_id).question: (item.reason, item.runs)
        for item in inbox_items(project)
    }


def test_what_lands_in_the_inbox_and_what_does_not(project):
    stored_run(project, "disliked", thumb="down")
    stored_run(project, "broke", error="Timed out.", source="cli")
    stored_run(project, "judged", passed=False, source="live")
    stored_run(project, "fine", passed=True)
    stored_run(project, "liked anyway", passed=False, thumb="up")
    stored_run(project, "cancelled", stop_reason="cancelled")
    stored_run(project, "in an eval", error="Timed out.", thumb="down", source="eval", eval_id="e")
    stored_run(project, "unscored", scores=[Score(round=0, scorer="tone", reason="Unreadable.")])
    take_back_thumb(project, stored_run(project, "changed my mind", thumb="down").run_id, "")
    better = Score(round=0, scorer="tone", scorer_version="2", value=5, passed=True)
    store.append(
        project, score_rows(stored_run(project, "judged again", passed=False).run_id, [better])
    )
    assert waiting(project) == {
        "disliked": ("thumbs_down", 1),
        "broke": ("error", 1),
        "judged": ("failed_scorer", 1),
    }
    assert load_inbox(project).counts == {"thumbs_down": 1, "error": 1, "failed_scorer": 1}


def test_a_poor_outcome_of_live_traffic_lands_in_the_inbox(project):
    outcomes = {
        "sad": [("csat", 2)],
        "content": [("csat", 3), ("escalated", 0), ("resolved", 1), ("seconds", 1)],
        "stuck": [("escalated", 1), ("resolved", 0)],
        "mended": [("resolved", 0), ("resolved", 1)],
    }
    for question, given in outcomes.items():
        run_id = stored_run(project, question, source="live").run_id
        for at, (metric, value) in enumerate(given):
            store.append(project, outcome_rows(f"{run_id}{at}", metric, value, run_id=run_id))
    assert waiting(project) == {"sad": ("bad_outcome", 1), "stuck": ("bad_outcome", 1)}
    assert [item.outcomes for item in inbox_items(project)] == [["escalated", "resolved"], ["csat"]]


def test_a_question_appears_once_under_its_most_telling_run(project):
    told = stored_run(project, "q", thumb="down", comment="Wrong price", passed=False)
    stored_run(project, "q", thumb="down")
    stored_run(project, "q", error="Timed out.", source="live")
    [item] = inbox_items(project)
    assert (item.run_id, item.runs) == (told.run_id, 3)


def test_a_dismissed_question_returns_only_if_it_fails_again(project):
    run = stored_run(project, "q", thumb="down")
    stored_run(project, "q", error="Timed out.")
    stored_run(project, "other", error="Timed out.")
    dismiss(project, case_hash=run.case.content_hash)
    assert list(waiting(project)) == ["other"]
    moment = dismiss(project, reason="error")
    assert waiting(project) == {}
    restore(project, moment)
    stored_run(project, "q", thumb="down")
    assert waiting(project) == {"q": ("thumbs_down", 1), "other": ("error", 1)}


def test_a_saved_question_is_one_case_and_stays_out_of_the_inbox(project):
    run = stored_run(project, "q", thumb="down", comment="Wrong price")
    save_run_as_case(project, run)
    again = stored_run(project, "q", thumb="down")
    assert waiting(project) == {}
    assert "Wrong price" in saved_cases(project, "regressions")[0].expected_behaviour
    save_run_as_case(project, again, case_from_run(project, again, "Says $5."))
    assert [case.expected_behaviour for case in saved_cases(project, "regressions")] == ["Says $5."]


def test_people_saving_at_once_all_get_their_case_in(project):
    runs = [stored_run(project, f"q{number}", thumb="down", comment="Curt") for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(partial(save_run_as_case, project), runs))
    assert sorted(case.input for case in saved_cases(project, "regressions")) == [
        "q0",
        "q1",
        "q2",
        "q3",
    ]


def test_a_run_of_a_suite_updates_the_case_that_it_came_from(project):
    case = Case(id="mine", input="q")
    save_suite(project, "s", [case])
    run = stored_run(project, case, source="eval", eval_id="e")
    save_run_as_case(project, run, case_from_run(project, run, "Is kind."), "s")
    assert saved_cases(project, "s") == [Case(id="mine", input="q", expected_behaviour="Is kind.")]


def test_a_typed_system_prompt_is_kept_but_a_variants_own_is_not(project):
    saved = save_variant(project, Variant(name="v", system="Be brief."))
    typed = Variant(name="v", system="Answer in French.")
    assert case_from_run(project, stored_run(project, "q", variant=saved)).instructions is None
    assert (
        case_from_run(project, stored_run(project, "q", variant=typed)).instructions
        == "Answer in French."
    )


def test_the_suite_replays_the_conversation_and_judges_the_expected_behaviour(project, server):
    turns = [Turn(role="user", content="I bought boots."), Turn(role="assistant", content="Good.")]
    asked = Case(input="Can I return them?", instructions="Be formal.", turns=turns)
    run = stored_run(project, asked, thumb="down", comment="It was rude")
    save_run_as_case(project, run, case_from_run(project, run, "Mentions the 30 days."))
    server.script(judge=[judgement(2)])
    results = evaluate("regressions", ["direct"], judge_model="another-model")
    [author], [judge] = server.of_kind("author"), server.of_kind("judge")
    said = [message["content"] for message in author.messages]
    assert said == ["Be formal.", "I bought boots.", "Good.", "Can I return them?"]
    assert "Mentions the 30 days." in judge.text
    assert results.variants[0].pass_rate == 0
    assert waiting(project) == {}


def test_a_question_returns_to_the_inbox_once_its_case_is_removed(project):
    first = stored_run(project, "Boots?", thumb="down", comment="Curt")
    save_suite(project, "regressions", [Case(input="Another")])
    suite = save_run_as_case(project, first)
    again = stored_run(project, "Boots?", thumb="down")
    assert load_inbox(project).items == []
    replace_cases(project, suite, [1], [])
    assert [item.run_id for item in load_inbox(project).items] == [again.run_id]


def test_saving_again_keeps_what_the_case_expects(project):
    run = stored_run(project, "Boots?", thumb="down", comment="Curt")
    save_run_as_case(project, run, case_from_run(project, run, "Says 30 days.", expected="Yes"))
    save_run_as_case(project, stored_run(project, "Boots?", thumb="down"))
    [case] = saved_cases(project, "regressions")
    assert (case.expected_behaviour, case.expected, case.went_wrong) == (
        "Says 30 days.",
        "Yes",
        "Curt",
    )


def test_a_case_with_nothing_to_test_is_refused(project):
    run = stored_run(project, "Boots?", thumb="down")
    store.append(project, feedback_rows(run.run_id, "up", "Thanks", role="customer"))
    with pytest.raises(RedraftError, match="would test nothing"):
        save_run_as_case(project, run)
    assert find_suite(project, "regressions") is None
