from datetime import UTC, date, datetime

import pytest

from redraft.evals.suites import save_suite
from redraft.history.labels import Answer, label_row, save_labels
from redraft.history.runs import give_feedback, save_preferences
from redraft.history.tuning_examples import Selection
from redraft.records import Case, Preference, RedraftError, Score, Turn, Variant
from redraft.scorers.judges import BUILT_IN_JUDGES
from redraft.tuning.training_sets import build_set, delete_set, list_sets, load_set, read_set
from redraft.tuning.validation import validate_file
from support.sample_runs import DRAFT, REVISION, direct_run, model_call, reflected_run, saved
from support.tuning import chat, jsonl


def score(value, round=0, scorer="helpfulness", **fields):
    passed = None if value is None else value >= 4
    return Score(round=round, scorer=scorer, value=value, passed=passed, **fields)


def graded(question, *values, **fields):
    scores = [
        score(value, scorer=name)
        for name, value in zip(("helpfulness", "tone"), values, strict=False)
    ]
    return saved(direct_run(question, scores=scores, **fields))


def revised(question, *scores):
    return saved(reflected_run(case=Case(input=question), calls=[], scores=list(scores)))


def label(run, value, round=0):
    save_labels(
        [label_row(Answer(run.run_id, round), BUILT_IN_JUDGES["helpfulness"], "a", "random", value)]
    )


def questions(format="chat", **filters):
    preview = build_set(Selection(**filters), format, validation_share=0)
    return {
        each.get("input", each)["messages"][-1 - (format == "chat")]["content"]
        for each in preview.train
    }


def test_answers_are_chosen_by_score_label_variant_and_date():
    graded("five", 5)
    graded(
        "four", 4, variant=Variant(name="other"), started_at=datetime(2026, 1, 2, 23, tzinfo=UTC)
    )
    graded("fails one", 5, 2)
    graded("unscored", None)
    graded("ungraded")
    graded("errored", 5, stop_reason="error")
    label(graded("a person passed it", 2), 5)
    label(graded("a person failed it", 5), 2)
    give_feedback(graded("thumb up").run_id, "up")
    give_feedback(graded("thumb down", 5).run_id, "down")

    good = {"five", "four", "a person passed it", "thumb up"}
    assert questions() == good
    assert questions(unchecked=True) == good | {"unscored", "ungraded"}
    assert questions(scorer="helpfulness") == {"five", "four", "fails one"}
    assert questions(scorer="helpfulness", min_score=5) == {"five", "fails one"}
    assert questions(min_label=4) == {"a person passed it"}
    assert questions(thumbs_up=True) == {"thumb up"}
    assert questions(variants=("other",)) == questions(until=date(2026, 1, 2)) == {"four"}
    assert questions(since=date(2026, 1, 3)) == good - {"four"}
    with pytest.raises(RedraftError, match='no scorer called "tones"'):
        questions(scorer="tones")


def test_an_example_is_the_opening_messages_and_the_delivered_answer():
    turns = [Turn(role="user", content="Hi"), Turn(role="assistant", content="Hello")]
    saved(reflected_run(case=Case(input="How long?", turns=turns), calls=[], scores=[score(5, 1)]))
    [example] = build_set(Selection()).train
    texts = [message["content"] for message in example["messages"]]
    assert texts == ["You work for a shop.", "Hi", "Hello", "How long?", REVISION]
    [short] = build_set(Selection(), prompt_from=Variant(name="v", prompt="Q: {{input}}")).train
    assert [message["content"] for message in short["messages"]][:3] == [
        "Hi",
        "Hello",
        "Q: How long?",
    ]


def test_what_is_left_out_is_counted():
    suite = save_suite(
        "test", [Case(id="t", input="What is the capital of Peru?", expected="Lima")]
    )
    for asked in ("what is the capital of  peru", "Tell me: what is the capital of Peru? Thanks"):
        graded(asked, 5)
    graded("Older", 5, answer="Old", variant=Variant(name="other", system="Be old."))
    graded("older", 5, answer="New", run_id="z")
    graded("Cut", 5, calls=[model_call("author", 0, finish_reason="length")])
    saved(reflected_run(scores=[score(5, 1)]))
    preview = build_set(Selection(), test_suite=suite)
    assert preview.train == [chat("older", "New")]
    assert preview.summary.left_out == {
        "test_cases": 2,
        "duplicates": 1,
        "cut_off": 1,
        "used_tools": 1,
    }
    assert build_set(Selection(), limit=1).summary.left_out == {"over_limit": 5}


def test_a_pair_rests_on_a_scorer_or_a_person_and_never_on_the_critic():
    revised("the critic alone")
    revised("a judge", score(2), score(4, 1))
    revised("no change", score(4), score(4, 1))
    revised("worse", score(5), score(4, 1))
    revised("draft unscored", score(None), score(5, 1))
    revised("another rubric", score(2, scorer_version="old"), score(5, 1))
    revised("scorers disagree", score(2), score(5, 1), score(5, 0, "tone"), score(4, 1, "tone"))
    for name, judged, marks in (("labels", (5, 4), (2, 5)), ("overruled", (2, 5), (5, 4))):
        run = revised(name, score(judged[0]), score(judged[1], 1))
        label(run, marks[0])
        label(run, marks[1], 1)
    for name, by_person, choice in (
        ("chosen", True, "first"),
        ("not", True, "second"),
        ("x", False, "first"),
    ):
        run_id = revised(name).run_id
        sides = {
            "first_run_id": run_id,
            "first_round": 1,
            "second_run_id": run_id,
            "second_round": 0,
        }
        save_preferences([Preference(**sides, choice=choice, chooser="a", by_person=by_person)])

    assert questions("preference") == {"a judge", "labels", "chosen"}
    made = build_set(Selection(min_label=5), "preference").save()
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


def test_one_question_never_sits_on_both_sides():
    examples = [chat(f"Question {n}{end}", end) for n in range(20) for end in "?!"]
    preview = read_set(jsonl(*examples, examples[0]), "file", validation_share=0.25)
    train, validation = (
        {each["messages"][0]["content"][:-1] for each in part}
        for part in (preview.train, preview.validation)
    )
    assert (len(train), len(validation), train & validation) == (15, 5, set())
    assert preview.summary.left_out == {"duplicates": 1}


def test_a_saved_set_is_plain_utf8_without_keys_and_can_be_deleted(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-test-0123456789abcdef")
    made = read_set(jsonl(chat(f"Café\u2028{key}")).decode().encode("utf-16"), "file").save("mine")
    assert load_set("mine") == load_set(made.set_id) == load_set("last") == made
    [example] = made.read("train")
    assert example["messages"][0]["content"].startswith("Café")
    assert key.encode() not in made.content("train")
    delete_set(made)
    assert (list_sets(), made.folder.exists()) == ([], False)


def test_an_empty_set_and_a_bad_file_are_refused():
    with pytest.raises(RedraftError, match="nothing to train on"):
        build_set(Selection()).save()
    with pytest.raises(RedraftError, match="Line 2: Bad JSON"):
        read_set(jsonl(chat("Hi")) + b"{", "file")
