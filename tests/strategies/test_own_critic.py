import pytest

import redraft
from redraft import Case, RedraftError, Variant
from redraft.jobs.background import run_sync
from redraft.library.variants import variant_from_yaml, variant_to_yaml
from redraft.runs.critic_trial import critic_messages, try_critic
from redraft.strategies.critic import prompts
from support.scripted_server import critique

OWN = {
    "critic_prompt": "Look for {braces} and rudeness.",
    "criteria": ["Tone: warm", "Sums are right"],
    "revise_prompt": "Change as little as you can.",
}


def issue(**fields):
    return critique("revise")["issues"][0] | fields


def test_the_words_are_the_variants_and_the_format_and_guard_are_ours(server):
    found = [issue(criterion=2), issue(criterion="tone"), issue(criterion=0)]
    server.script("Draft.", critique("revise", issues=found), "Better.", critique())
    run = redraft.ask("Why?", **OWN)
    told = server.of_kind("critic")[0].messages[0]["content"]
    for part in (OWN["critic_prompt"], "1. Tone: warm", "Reply in JSON", prompts.GUARD):
        assert part in told
    assert prompts.CHECKLIST not in told
    assert OWN["revise_prompt"] in server.of_kind("author")[1].last
    stored = redraft.load_run(run.run_id)
    assert [each.criterion for each in stored.rounds[0].critique.issues] == [
        "Sums are right",
        "Tone: warm",
        "",
    ]
    assert stored.wording.startswith("full-") and stored.answer == "Better."


@pytest.mark.parametrize("strategy", ["reflect", "reflexion", "constitution", "tree_of_thoughts"])
def test_every_critic_is_told_the_prompt_and_the_criteria(server, strategy):
    redraft.ask("Why?", strategy=strategy, **OWN)
    told = "\n".join(each.text for each in server.requests if each.schema)
    assert all(each in told for each in [OWN["critic_prompt"], *OWN["criteria"]])


@pytest.mark.parametrize("strategy", ["reflect", "reflexion"])
@pytest.mark.parametrize(
    ("rule", "reply", "accepted"),
    [
        ({"accept_score": 3}, critique("revise", 3), True),
        ({"accept_score": 5}, critique("accept", 4), False),
        ({}, critique("revise", 5), False),
        ({"major_issues_only": True}, critique("revise", 2, [issue(severity="minor")]), True),
        ({"major_issues_only": True}, critique("revise", 2), False),
    ],
)
def test_the_variants_rule_decides_whatever_the_verdict(server, strategy, rule, reply, accepted):
    server.script(critic=[reply])
    run = redraft.ask("Why?", strategy=strategy, max_revisions=0, **rule)
    assert (run.stop_reason == "accepted") == accepted
    assert redraft.load_run(run.run_id).rounds[0].accepted == accepted


def test_a_score_is_no_way_round_a_requirement(server):
    run = redraft.ask("Why?", accept_score=1, requirements=["max_words:1"], max_revisions=0)
    assert run.stop_reason == "max_revisions"


def test_a_critics_words_can_use_a_cases_columns_but_not_its_expected_answer(server):
    redraft.ask(Case(input="Why?", vars={"brand": "Acme"}), criteria=["Names {{brand}}"])
    assert "Names Acme" in server.of_kind("critic")[0].text
    with pytest.raises(RedraftError, match="expected"):
        redraft.ask(Case(input="Why?", expected="4"), critic_prompt="It is {{expected}}.")


def test_yaml_keeps_a_critic_and_reads_criteria_as_people_write_them():
    variant = variant_from_yaml(
        "name: a\naccept_score: 4\ncriteria:\n- Tone: warm\n- Short\n- Short"
    )
    assert variant.criteria == ["Tone: warm", "Short"]
    assert variant_from_yaml(variant_to_yaml(variant)) == variant
    for bad in ("0", "6", "true", "high"):
        with pytest.raises(RedraftError, match="accept_score"):
            variant_from_yaml(f"name: a\naccept_score: {bad}")


@pytest.mark.parametrize("strategy", ["reflect", "reflexion", "constitution"])
def test_a_trial_sends_what_the_preview_showed_and_stores_only_its_spend(project, server, strategy):
    old = redraft.ask("Why?", strategy="direct")
    variant = Variant(name="new", strategy=strategy, critic_prompt="Be kind.", criteria=["Short"])
    shown = critic_messages(project, variant, old)
    assert len(server.requests) == 1
    reviewed = run_sync(try_critic(project, variant, old))
    assert [each.messages for each in server.requests[1:]] == [shown]
    assert (reviewed.answer, reviewed.accepted) == (old.answer, True)
    counts = redraft.sql("SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM calls)")
    assert counts.values.tolist() == [[1, 2]]


@pytest.mark.parametrize("strategy", ["reflect", "reflexion"])
def test_a_critic_can_answer_first_once_and_without_the_draft(server, strategy):
    server.script(author=["THE DRAFT", "MY OWN", "Better."], critic=[critique("revise")])
    run = redraft.ask("Why?", strategy=strategy, critic_answers_first=True)
    assert "Why?" in server.requests[1].text and "THE DRAFT" not in server.requests[1].text
    assert [("MY OWN" in each.text) for each in server.of_kind("critic")] == [True, True]
    assert (run.answer, run.calls[1].role) == ("Better.", "critic")
