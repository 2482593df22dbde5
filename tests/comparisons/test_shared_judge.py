"""A judge that is the critic's own model can't show by itself that reflection helped."""

import pytest

from redraft.comparisons.study import open_study
from redraft.comparisons.trust import reflection_trust
from redraft.core.records import Variant
from redraft.core.settings import RoleSettings, load_settings, save_settings
from redraft.review.queries.labels import give_label
from redraft.review.queries.queues import next_answer
from support.compared import graded_eval
from support.evals import quietly, sums
from support.labelled import JUDGE, label_randomly
from support.scripted_server import critique, judgement

REFLECT = Variant(name="R", model="first")
SHARED = {"critic_model": "judge-model"}


def reflection(project, eval_id):
    study = open_study(project, [eval_id])
    return study.reflection(study.measure(), "R")


def label_drafts(project, eval_id, answers, draft, revision):
    for _ in range(answers):
        answer = next_answer(project, "drafts", JUDGE.name, "Ana", eval_id).answer
        give_label(project, [answer], JUDGE, "Ana", "drafts", revision if answer.round else draft)


@pytest.mark.parametrize(
    ("models", "critic", "named", "judge"),
    [
        (["first", "second"], None, None, "second"),
        (["second", "first", "third"], "second", None, "third"),
        (["second", "first"], "second", None, "first"),
        (["first", "first-2026-01-01"], None, None, "first"),
        (["first", "second"], None, "first", "first"),
    ],
)
def test_the_default_judge_is_another_model_where_there_is_one(
    server, models, critic, named, judge
):
    server.models = models
    settings = load_settings()
    settings.roles["judge"] = RoleSettings(model=named)
    save_settings(settings)
    quietly(sums(1), REFLECT.model_copy(update={"critic_model": critic}), judges="helpfulness")
    assert {request.model for request in server.of_kind("judge")} == {judge}


def test_only_a_gain_needs_more_than_the_critics_own_model(project):
    gain, loss = {"R": [[1, 5]] * 20}, {"R": [[5, 1]] * 20}
    assert (
        reflection(project, graded_eval(project, gain, critic_model="another")).comparison.verdict
        == "better"
    )
    assert reflection(project, graded_eval(project, loss, **SHARED)).comparison.verdict == "worse"
    found = reflection(project, graded_eval(project, gain, **SHARED))
    assert (found.comparison.verdict, found.comparison.diff) == ("inconclusive", 1)
    assert (found.what_if.advice, found.fixes_confirmed) == (None, False)
    assert found.sentence.startswith("No verdict")


@pytest.mark.parametrize(("draft", "verdict", "gain"), [(1, "better", 0.5), (5, "inconclusive", 0)])
def test_labels_on_drafts_give_the_corrected_gain(project, draft, verdict, gain):
    eval_id = graded_eval(project, {"R": [[1, 5]] * 20 + [[5]] * 20}, **SHARED)
    label_drafts(project, eval_id, 19, draft, 5)
    assert reflection(project, eval_id).comparison.verdict == "inconclusive"
    label_drafts(project, eval_id, 5, draft, 5)

    study = open_study(project, [eval_id])
    [note] = reflection_trust(study, study.measure(), "R")
    assert (note.difference.estimate, note.difference.labelled) == (gain, 12)
    assert (note.corrected in reflection(project, eval_id).sentence) == (verdict == "better")
    assert reflection(project, eval_id).comparison.verdict == verdict


def test_a_win_over_a_variant_with_no_critic_needs_labels_too(project, server):
    def reply(request):
        revised = "It is" in request.text
        if request.kind == "author":
            return (
                f"It is {2 * int(request.messages[0]['content'][7:])}"
                if "reviewer" in request.last
                else "0"
            )
        if request.kind == "critic":
            return critique("accept" if revised else "revise")
        return judgement(5 if revised else 1)

    server.responder = reply
    variants = [Variant(name="D", strategy="direct"), Variant(name="R")]
    study = open_study(
        project, [quietly(sums(12), variants, checks="number", judges="helpfulness").eval_id]
    )
    with_check, judge_alone = study.measure(), study.measure("helpfulness")

    def verdicts(measure):
        found = (
            study.compare(measure, "D"),
            study.compare(measure, "R"),
            study.reflection(measure, "R").findings,
        )
        return [each.contrasts[0].comparison.verdict for each in found]

    assert verdicts(with_check) == ["better", "worse", "better"]
    assert verdicts(judge_alone) == ["inconclusive"] * 3
    label_randomly(project, study.evals[0].eval_id, {"D": [1] * 13, "R": [5] * 13}, 24)
    assert verdicts(judge_alone) == ["better", "worse", "inconclusive"]
