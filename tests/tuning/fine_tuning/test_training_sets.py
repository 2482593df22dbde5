from datetime import UTC, date, datetime

import pytest

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.records import Case, Preference, Score, Turn, Variant, new_id
from redraft.library.suites import save_suite
from redraft.review.queries.labels import Answer, label_row, save_labels
from redraft.runs.queries.feedback import give_feedback
from redraft.runs.queries.outcomes import outcome_rows
from redraft.runs.queries.records import save_preferences
from redraft.runs.selection import Selection
from redraft.scorers.judges.rubric import BUILT_IN_JUDGES
from redraft.tuning.fine_tuning.plan import plan_fine_tune
from redraft.tuning.fine_tuning.training_sets import (
    build_set,
    delete_set,
    list_sets,
    load_set,
    read_set,
)
from redraft.tuning.fine_tuning.validation import validate_file
from redraft.tuning.queries.examples import ExampleFilter
from support.sample_runs import DRAFT, REVISION, direct_run, model_call, reflected_run, saved
from support.tuning import NUMBER, chat, jsonl


def score(value, round=0, scorer="helpfulness", **fields):
    passed = None if value is None else value >= 4
    return Score(round=round, scorer=scorer, value=value, passed=passed, **fields)


def graded(project, question, *values, **fields):
    scores = [
        score(value, scorer=name)
        for name, value in zip(("helpfulness", "tone"), values, strict=False)
    ]
    return saved(project, direct_run(question, scores=scores, **fields))


def revised(project, question, *scores):
    return saved(project, reflected_run(case=Case(input=question), calls=[], scores=list(scores)))


def label(project, run, value, round=0):
    save_labels(
        project,
        [
            label_row(
                Answer(run.run_id, round), BUILT_IN_JUDGES["helpfulness"], "a", "random", value
            )
        ],
    )


def questions(project, format="chat", **filters):
    preview = build_set(project, ExampleFilter(**filters), format, validation_share=0)
    return {
        each.get("input", each)["messages"][-1 - (format == "chat")]["content"]
        for each in preview.train
    }


def test_answers_are_chosen_by_score_label_variant_and_date(project):
    graded(project, "five", 5)
    graded(
        project,
        "four",
        4,
        variant=Variant(name="other"),
        started_at=datetime(2026, 1, 2, 23, tzinfo=UTC),
    )
    graded(project, "fails one", 5, 2)
    graded(project, "unscored", None)
    graded(project, "ungraded")
    graded(project, "errored", 5, stop_reason="error")
    label(project, graded(project, "a person passed it", 2), 5)
    label(project, graded(project, "a person failed it", 5), 2)
    give_feedback(project, graded(project, "thumb up").run_id, "up")
    give_feedback(project, graded(project, "thumb down", 5).run_id, "down")

    good = {"five", "four", "a person passed it", "thumb up"}
    assert questions(project) == good
    assert questions(project, unchecked=True) == good | {"unscored", "ungraded"}
    assert questions(project, scorer="helpfulness") == {"five", "four"}
    assert questions(project, scorer="helpfulness", min_score=5) == {"five"}
    assert questions(project, scorer="tone", min_score=2) == {"fails one"}
    assert questions(project, min_label=4) == {"a person passed it"}
    assert questions(project, thumbs_up=True) == {"thumb up"}
    assert (
        questions(project, runs=Selection(variant=["other"]))
        == questions(project, runs=Selection(until=date(2026, 1, 2)))
        == {"four"}
    )
    assert questions(project, runs=Selection(since=date(2026, 1, 3))) == good - {"four"}
    with pytest.raises(RedraftError, match='no scorer called "tones"'):
        questions(project, scorer="tones")


def test_any_bad_sign_keeps_a_run_out_whatever_speaks_for_it(project):
    def live(question, user=None, **sent):
        run = graded(project, question, 5, source="live", experiment="e", user_id=user or question)
        for metric, value in sent.items():
            about = {"run_id": run.run_id, "experiment": "e", "user": run.user_id}
            store.append(project, outcome_rows(new_id(), metric, value, **about))
        return run

    live("happy", csat=5, escalated=0, resolved=1, basket=0)
    give_feedback(project, live("escalated", "ann", escalated=1).run_id, "up")
    live("what led to the escalation", "ann")
    live("low CSAT", "bo", csat=2)
    live("another question of theirs", "bo")
    live("unresolved", resolved=0)
    for metric, value in (("thumbs", 0), ("csat", 1)):
        live(f"the user's {metric}", metric)
        store.append(project, outcome_rows(new_id(), metric, value, experiment="e", user=metric))
    give_feedback(project, graded(project, "said twice").run_id, "down")
    graded(project, "said twice", 5)
    give_feedback(project, graded(project, "liked, but fails a scorer", 5, 2).run_id, "up")
    graded(project, "cut short", 5, details={"cut_short": "content_filter"})
    graded(project, "a trial", 5, source="eval", variant=Variant(name="brief (search)"))
    revised(project, "the critic accepts")
    saved(project, reflected_run(case=Case(input="sent back"), calls=[], delivered_round=0))

    good = {"happy", "another question of theirs"}
    assert questions(project) == questions(project, scorer="helpfulness") == good
    assert questions(project, thumbs_up=True) == set()
    assert questions(project, unchecked=True) == good | {"the critic accepts"}
    assert questions(project, runs=Selection(variant="brief (search)")) == {"a trial"}
    left_out = build_set(project, ExampleFilter()).summary.left_out
    assert left_out == {"bad_signs": 8, "search_trials": 1, "cut_off": 1}


def test_a_short_question_that_a_template_disguised_is_kept_from_the_test(project, server):
    cases = [Case(id=f"c{n}", input=f"Double {n}", expected=str(2 * n)) for n in range(10)]
    for case in cases[:3]:
        graded(
            project, case.input, 5, variant=Variant(name="old", prompt="Please do this: {{input}}")
        )
    from_file = read_set(project, jsonl(*(chat(f"Q: {case.input}") for case in cases[:2])), "file")
    for preview, unseen in (
        (build_set(project, ExampleFilter()), cases[3:]),
        (from_file, cases[2:]),
    ):
        planned = plan_fine_tune(
            load_set(project, preview.save().set_id),
            Variant(name="new", prompt="Q: {{input}}"),
            save_suite(project, "short", cases),
            NUMBER,
            where="hosted",
            base_model="scripted-model",
        )
        assert [case.id for case in planned.cases] == [case.id for case in unseen]


def test_an_example_is_the_opening_messages_and_the_delivered_answer(project):
    turns = [Turn(role="user", content="Hi"), Turn(role="assistant", content="Hello")]
    saved(
        project,
        reflected_run(case=Case(input="How long?", turns=turns), calls=[], scores=[score(5, 1)]),
    )
    [example] = build_set(project, ExampleFilter()).train
    texts = [message["content"] for message in example["messages"]]
    assert texts == ["You work for a shop.", "Hi", "Hello", "How long?", REVISION]
    [short] = build_set(
        project, ExampleFilter(), prompt_from=Variant(name="v", prompt="Q: {{input}}")
    ).train
    assert [message["content"] for message in short["messages"]][:3] == [
        "Hi",
        "Hello",
        "Q: How long?",
    ]


def test_what_is_left_out_is_counted(project):
    suite = save_suite(
        project, "test", [Case(id="t", input="What is the capital of Peru?", expected="Lima")]
    )
    for asked in ("what is the capital of  peru", "Tell me: what is the capital of Peru? Thanks"):
        graded(project, asked, 5)
    graded(project, "Older", 5, answer="Old", variant=Variant(name="other", system="Be old."))
    graded(project, "older", 5, answer="New", run_id="z")
    graded(project, "Cut", 5, calls=[model_call("author", 0, finish_reason="length")])
    saved(project, reflected_run(scores=[score(5, 1)]))
    preview = build_set(project, ExampleFilter(), test_suite=suite)
    assert preview.train == [chat("older", "New")]
    assert preview.summary.left_out == {
        "test_cases": 2,
        "duplicates": 1,
        "cut_off": 1,
        "used_tools": 1,
    }
    assert build_set(project, ExampleFilter(), limit=1).summary.left_out == {"over_limit": 5}


def test_a_pair_rests_on_a_scorer_or_a_person_and_never_on_the_critic(project):
    revised(project, "the critic alone")
    revised(project, "a judge", score(2), score(4, 1))
    revised(project, "no change", score(4), score(4, 1))
    revised(project, "worse", score(5), score(4, 1))
    revised(project, "draft unscored", score(None), score(5, 1))
    revised(project, "another rubric", score(2, scorer_version="old"), score(5, 1))
    revised(
        project, "scorers disagree", score(2), score(5, 1), score(5, 0, "tone"), score(4, 1, "tone")
    )
    for name, judged, marks in (("labels", (5, 4), (2, 5)), ("overruled", (2, 5), (5, 4))):
        run = revised(project, name, score(judged[0]), score(judged[1], 1))
        label(project, run, marks[0])
        label(project, run, marks[1], 1)
    for name, by_person, choice in (
        ("chosen", True, "first"),
        ("not", True, "second"),
        ("x", False, "first"),
    ):
        run_id = revised(project, name).run_id
        sides = {
            "first_run_id": run_id,
            "first_round": 1,
            "second_run_id": run_id,
            "second_round": 0,
        }
        save_preferences(
            project, [Preference(**sides, choice=choice, chooser="a", by_person=by_person)]
        )

    assert questions(project, "preference") == {"a judge", "labels", "chosen"}
    made = build_set(project, ExampleFilter(min_label=5), "preference").save()
    [pair] = made.read("train")
    assert pair == {
        "input": {
            "messages": [
                {"role": "system", "content": "You work for a shop."},
                {"role": "user", "content": "labels"},
            ]
        },
        "preferred_output": [{"role": "assistant", "content": REVISION}],
        "non_preferred_output": [{"role": "assistant", "content": DRAFT}],
    }
    assert validate_file(made.path("train")).valid


def test_one_question_never_sits_on_both_sides(project):
    examples = [chat(f"Question {n}{end}", end) for n in range(20) for end in "?!"]
    preview = read_set(project, jsonl(*examples, examples[0]), "file", validation_share=0.25)
    train, validation = (
        {each["messages"][0]["content"][:-1] for each in part}
        for part in (preview.train, preview.validation)
    )
    assert (len(train), len(validation), train & validation) == (15, 5, set())
    assert preview.summary.left_out == {"duplicates": 1}


def test_a_saved_set_is_plain_utf8_without_keys_and_can_be_deleted(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-test-0123456789abcdef")
    made = read_set(
        project, jsonl(chat(f"Café\u2028{key}")).decode().encode("utf-16"), "file"
    ).save("mine")
    assert (
        load_set(project, "mine")
        == load_set(project, made.set_id)
        == load_set(project, "last")
        == made
    )
    [example] = made.read("train")
    assert example["messages"][0]["content"].startswith("Café")
    assert key.encode() not in made.content("train")
    delete_set(made)
    assert (list_sets(project), made.folder.exists()) == ([], False)


def test_an_empty_set_and_a_bad_file_are_refused(project):
    with pytest.raises(RedraftError, match="nothing to train on"):
        build_set(project, ExampleFilter()).save()
    with pytest.raises(RedraftError, match="Line 2: Bad JSON"):
        read_set(project, jsonl(chat("Hi")) + b"{", "file")
