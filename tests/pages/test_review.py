import redraft
from redraft.projects.deletion.removal import delete_runs
from redraft.review.queries.calibration import choices_by_people
from redraft.review.queries.labels import all_labels
from redraft.runs.selection import Selection
from support.labelled import JUDGE, judged_eval, judged_run, label_randomly, store_eval
from support.pages import checked, click, open_page, page_text, toasts, widget

ANA = {"name": "Ana"}


def test_with_no_answers_it_leads_to_evals():
    assert "Nothing to review yet" in page_text(open_page("judges", tab="review"))


def test_label_skip_undo_and_change(project):
    judged_eval(project, {"secret-variant": [5, 5]})
    app = open_page("judges", tab="review")
    widget(app, "text_input", "Your name").input(" Ana ")
    first = page_text(click(app, "Start labelling"))
    assert JUDGE.rubric in first
    assert "secret-variant" not in first
    assert "The judge's reasons" not in first

    widget(app, "text_input", "Comment").input("Too vague")
    click(app, JUDGE.anchors[1])
    [label] = all_labels(project)
    assert (label["labeller"], label["queue"]) == ("Ana", "random")
    assert (label["value"], label["comment"]) == (2, "Too vague")
    assert widget(app, "text_input", "Comment").value == ""
    assert "All done: 1 answer labelled" in page_text(click(app, "Skip"))
    click(app, "Undo the skip")
    assert page_text(click(app, "Undo the 2")) == first
    assert all_labels(project) == []

    click(app, JUDGE.anchors[2])
    app = click(open_page("judges", tab="review", state=ANA, task="own"), "Change")
    text = page_text(click(app, JUDGE.anchors[4]))
    assert "**2** (undone)" in text
    assert [(row["value"], row["comment"]) for row in all_labels(project)] == [(5, "Too vague")]


def test_a_or_b_keeps_to_its_eval_when_two_have_one_name(project):
    evals = [
        store_eval(project, [judged_run(0, "x", 5, answer=f"One {at}"), judged_run(0, "y", 5)])
        for at in range(3)
    ]
    app = open_page("judges", tab="review", state=ANA, task="choose", eval=evals[1])
    assert "One 1" in page_text(checked(app.run()))
    assert "All done: 1 pair" in page_text(click(app, "B is better"))
    [choice] = choices_by_people(project)
    assert (choice["chooser"], choice["choice"], choice["eval_id"]) == ("Ana", "second", evals[1])
    click(app, "Undo the B")
    assert choices_by_people(project) == []


def test_a_sheet_is_previewed_and_then_imported(project):
    [answer] = label_randomly(project, judged_eval(project, {"a": [5]}), {"a": [4]}, 1)
    app = open_page("judges", tab="review", state=ANA, task="sheets")
    sheet = f"run_id,labeller,label\n{answer.run_id},Ben,2\n".encode()
    checked(app.file_uploader[0].upload("labels.csv", sheet).run())
    assert "1 new, 0 changed" in page_text(app)
    assert len(all_labels(project)) == 1
    assert "1 label stored" in page_text(click(app, "Import 1 label"))


def test_a_label_on_a_run_that_was_just_deleted_is_refused(project):
    judged_eval(project, {"a": [5]})
    app = open_page("judges", tab="review", state=ANA)
    delete_runs(project, Selection(run_ids=list(redraft.sql("FROM runs").run_id)))
    assert "just been deleted" in toasts(click(app, JUDGE.anchors[1]))
    assert redraft.sql("FROM label_history").empty
