"""What reaches a verdict, through real evals against the scripted server."""

import re

import pytest

import redraft
from redraft.core.errors import RedraftError
from redraft.core.records import Case, Variant
from redraft.core.settings import RoleSettings, load_settings, save_settings
from redraft.insights.drift import find_drift
from redraft.insights.queries.trends import scores_over_time
from redraft.runs.selection import Selection
from support.evals import GOOD, SLOPPY, doubler, query, quietly, sums
from support.scripted_server import Reply, error

TWIN = Variant(name="twin", strategy="direct", system="Be correct.")


def verdict(results, **options):
    return redraft.compare(results.eval_id, **options)["comparisons"][0]


def wrong(request):
    return doubler(request) if request.kind == "judge" else "Perhaps 1"


def test_rows_that_differ_only_in_an_unseen_column_are_one_case(server):
    server.responder = doubler
    cases = [
        Case(input=each.input, expected=each.expected, vars={"region": region})
        for each in sums(8)
        for region in "abcde"
    ]
    unseen = quietly(cases, [GOOD, SLOPPY], checks="number")
    assert (verdict(unseen)["n"], verdict(unseen)["verdict"]) == (8, "inconclusive")
    assert unseen.variants[0].cases == unseen.variants[0].scores["number"].cases == 8
    shown = [v.model_copy(update={"prompt": "{{region}}: {{input}}"}) for v in (GOOD, SLOPPY)]
    assert verdict(quietly(cases, shown, checks="number"))["n"] == 40


@pytest.mark.parametrize(
    ("failure", "expected"),
    [(error(400), "worse"), (Reply(""), "worse"), (error(503), "inconclusive")],
)
def test_failing_on_hard_cases_is_no_way_to_win(server, failure, expected):
    def reply(request):
        number = int(re.search(r"Double (\d+)", request.text)[1])
        if "correct" in request.text:
            return str(2 * number) if number <= 10 else failure
        return "0" if number <= 7 else str(2 * number)

    server.responder = reply
    for _ in ("afresh", "replayed"):
        assert verdict(quietly(sums(36), [GOOD, TWIN], checks="number"))["verdict"] == expected


def test_cases_with_no_expected_answer_hold_up_no_verdict(server):
    server.responder = doubler
    cases = [*sums(14), *(Case(input=f"Double {n}") for n in range(20, 40))]
    result = verdict(quietly(cases, [GOOD, SLOPPY], checks="number"))
    assert (result["n"], result["verdict"]) == (14, "worse")


def test_a_judges_outage_is_no_fall(project, server):
    cases = [*sums(12), *(Case(input=f"Double {n}", expected="0") for n in range(20, 28))]
    scorers = {"checks": "number", "judges": "helpfulness", "cache": False}
    server.responder = doubler
    before = quietly(cases, GOOD, **scorers)
    server.responder = lambda request: error(400) if request.kind == "judge" else doubler(request)
    after = quietly(cases, GOOD, **scorers)

    assert redraft.compare([before.eval_id, after.eval_id])["comparisons"][0]["n"] == 0
    assert not any(each.fell for each in find_drift(project, Selection()))
    assert after.variants[0].pass_rate == 0
    assert after.problems()[0].startswith("helpfulness scored none")


def test_an_own_agent_is_never_cached(project, server):
    agent = Variant(name="agent", strategy="direct", agent_url=server.url)
    server.responder = doubler
    assert quietly(sums(6), agent, checks="number").variants[0].pass_rate == 1
    server.responder = lambda request: error(500)
    broken = quietly(sums(6), agent, checks="number")
    assert (broken.errors, broken.cached_calls) == (6, 0)
    assert find_drift(project, Selection())[0].fell


def test_a_replay_hides_no_fall_and_is_not_charted(project, server):
    server.responder = doubler
    quietly(sums(10), GOOD, checks="number")
    server.responder = wrong
    quietly(sums(10), GOOD, checks="number", cache=False)
    assert quietly(sums(10), GOOD, checks="number").cached_calls == 10

    [drift] = find_drift(project, Selection())
    assert (drift.fell, drift.comparison.diff) == (True, -1)
    assert {
        row["pass_rate"] for row in scores_over_time(project, Selection(), "month", "number")
    } == {0.5}


def test_an_old_side_is_made_afresh_or_gets_no_verdict(server):
    server.responder = wrong
    quietly(sums(10), GOOD, checks="number")
    server.responder = doubler

    together = quietly(sums(10), [GOOD, TWIN], checks="number")
    assert (together.cached_calls, verdict(together)["diff"]) == (0, 0)
    again = quietly(sums(10), [TWIN, GOOD], checks="number")
    assert (again.cached_calls, verdict(again)["withheld"]) == (20, None)

    apart = [quietly(sums(10), each, checks="number").eval_id for each in (GOOD, TWIN)]
    [result] = redraft.compare(apart)["comparisons"]
    assert (result["diff"], result["verdict"]) == (1, "inconclusive")
    assert "replayed" in result["withheld"]


def test_scoring_again_under_an_edited_rubric_erases_no_fall(project, server):
    tone = redraft.Judge(name="tone", rubric="Is it sure?")
    for server.responder in (doubler, wrong):
        latest = quietly(sums(10), GOOD, judges=tone, cache=False)
    redraft.score_eval(latest.eval_id, judges=tone.changed(rubric="Is it certain?"))
    [drift] = find_drift(project, Selection())
    assert (drift.fell, drift.comparison.n) == (True, 10)


def test_topping_up_is_held_to_a_higher_bar(server):
    server.responder = doubler
    fresh = verdict(quietly(sums(14), [GOOD, SLOPPY], checks="number"))
    assert (fresh["p_adjusted"], fresh["verdict"]) == (pytest.approx(1 / 64), "worse")
    renamed = [v.model_copy(update={"temperature": 0}) for v in (GOOD, SLOPPY)]
    assert verdict(quietly(sums(8), renamed, checks="number"))["verdict"] == "inconclusive"
    topped_up = verdict(quietly(sums(14), renamed, checks="number"))
    assert (topped_up["p_value"], topped_up["verdict"]) == (fresh["p_value"], "inconclusive")


@pytest.mark.parametrize(
    "prompt", ["Answer: {input}", "Answer: {{ input | trim }}", "Answer: {question}", "Answer."]
)
def test_a_prompt_that_sends_one_text_for_every_case_is_refused(server, prompt):
    with pytest.raises(RedraftError, match="same text"):
        quietly(sums(3), Variant(name="v", strategy="direct", prompt=prompt), checks="number")
    assert not server.of_kind("author")


def test_braces_that_are_meant_as_text_are_sent(server):
    prompt = 'Reply as {input} or {"a": 1}. {{input}}'
    quietly(sums(1), Variant(name="v", strategy="direct", prompt=prompt))
    assert server.of_kind("author")[0].last == 'Reply as {input} or {"a": 1}. Double 1'


def test_contains_is_refused_for_single_letters(server):
    cases = [Case(input="First?", expected="A"), Case(input="Second?", expected="(B)")]
    with pytest.raises(RedraftError, match="'choice'"):
        quietly(cases, GOOD, checks="contains")


@pytest.mark.parametrize(
    ("ending", "cause"), [("length", "token limit"), ("content_filter", "content filter")]
)
def test_an_answer_that_was_cut_short_is_marked_counted_and_named(project, server, ending, cause):
    def reply(request):
        if request.kind == "judge":
            return Reply('{"reasoning": "It', finish_reason=ending)
        texts = {"Double 1": "It is", "Double 2": ""}
        return Reply(texts[request.last], finish_reason=ending) if request.last in texts else "6"

    server.responder = reply
    results = quietly(sums(3), GOOD, judges="helpfulness")
    frame = results.to_frame().fillna("")
    assert results.to_dict()["variants"][0]["cut_short"] == 2
    assert list(frame["cut_short"]) == [ending, ending, ""]
    assert cause in frame["error"][1] and cause in frame["helpfulness reason"][0]
    assert query(project, "SELECT count(cut_short) FROM runs") == [(2,)]
    assert redraft.load_run(frame["run_id"][0]).cut_short == ending


def test_a_judges_token_limit_is_part_of_its_version_once_it_is_set(server):
    judge = redraft.Judge(name="tone", rubric="Is it polite?")
    unlimited = judge.pin()
    settings = load_settings()
    settings.roles["judge"] = RoleSettings(max_tokens=50)
    save_settings(settings)
    assert judge.pin().version != unlimited.version
    assert (judge.pin().choice.max_tokens, unlimited.choice.max_tokens) == (50, None)
