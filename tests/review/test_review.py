import csv
import io
from functools import partial

import pytest

from redraft.core.records import Call, Case, Preference, Variant
from redraft.review import choices as review_choices
from redraft.review.items import blind_view, same_to_read
from redraft.review.label_sheet import (
    HINTS,
    read_labels,
    write_edit_history,
    write_labels_csv,
    write_labels_xlsx,
)
from redraft.review.queries.calibration import choices_by_people
from redraft.review.queries.labels import Answer, all_labels, give_label, save_labels, undo_choice
from redraft.review.queries.queues import next_answer, next_pair
from redraft.runs.queries.records import save_preferences
from redraft.tables import TableError, read_table
from support.downloads import written
from support.labelled import JUDGE, judged_run, pinned_judge, store_eval


def answers_of(runs):
    return [Answer(run.run_id, 0) for run in runs]


def read(project, data, name="labels.csv", **options):
    table = read_table(data, name=name, hints=HINTS, **options)
    return read_labels(project, table, JUDGE.name, "Importer")


def test_a_case_looks_the_same_whichever_variant_answered(project):
    case = Case(id="c0", input="Open?", vars={"day": "Monday", "note": "private"})
    variants = [Variant(name="a", system="We open at 9."), Variant(name="b", prompt="{{day}}")]
    runs = [judged_run(0, variant, 5) for variant in variants]
    for run in runs:
        run.case = case
    store_eval(project, runs)

    for judge in (JUDGE, pinned_judge("groundedness")):
        first, second = (blind_view(project, [each], judge) for each in answers_of(runs))
        assert first == second
        assert first.background == [("Variables", "day: Monday")]
        assert first.prompts == (["We open at 9.", "{{day}}"] if judge.sees_sources else [])


def test_one_label_does_for_answers_that_read_the_same(project):
    lookup = Call(role="tool", model="wikipedia", reply="A source.")
    runs = [judged_run(0, "a", 5), judged_run(0, "b", 5, calls=[lookup])]
    runs.append(judged_run(0, "c", 5, answer="Another."))
    eval_id = store_eval(project, runs)
    first, second, third = answers_of(runs)

    place = next_answer(project, "random", JUDGE.name, "Ana", eval_id)

    assert {place.answer, *place.drawn_with} == {first, second, third}
    assert same_to_read(project, first, [second, third], JUDGE) == [first, second]
    assert same_to_read(project, first, [second, third], pinned_judge("groundedness")) == [first]


def test_export_is_blind_and_importing_it_changes_nothing(project):
    runs = [judged_run(case, "secret-variant", 5, answer="=1+1") for case in range(2)]
    store_eval(project, runs)
    give_label(project, answers_of(runs)[:1], JUDGE, "007", "random", 2, '=HYPERLINK("x"), née')
    give_label(project, answers_of(runs)[1:], JUDGE, "Ben", "broken", 4)

    exported = written(partial(write_labels_csv, project))

    assert b"secret-variant" not in exported
    cells = [cell for row in csv.reader(io.StringIO(exported.decode("utf-8-sig"))) for cell in row]
    assert not any(cell.startswith("=") for cell in cells)
    for found in (
        read(project, exported),
        read(project, written(partial(write_labels_xlsx, project)), "labels.xlsx"),
    ):
        assert (found.rows, found.unchanged) == ([], 2)
    with pytest.raises(TableError, match="edit history"):
        read(project, written(partial(write_edit_history, project)))


def test_imported_labels_never_become_random_but_an_edit_stays_so(project):
    runs = [judged_run(case, "a", 5) for case in range(4)]
    store_eval(project, runs)
    give_label(project, answers_of(runs)[:1], JUDGE, "Ana", "random", 2, "Kept")
    rows = ["ana;5;", ";4;random", ";3;broken", ";;"]
    sheet = "Run ID;Labeller;Label;Queue\n" + "".join(
        f"{run.run_id};{row}\n" for run, row in zip(runs, rows, strict=True)
    )

    found = read(project, sheet.encode())
    save_labels(project, found.rows)

    assert (found.new, found.changed, found.blank) == (2, 1, 1)
    assert {(r["labeller"], r["value"], r["queue"], r["comment"]) for r in all_labels(project)} == {
        ("Ana", 5, "random", "Kept"),
        ("Importer", 4, "import", ""),
        ("Importer", 3, "broken", ""),
    }


def test_a_bad_row_is_named_and_nothing_is_imported(project):
    run = judged_run(0, "a", 5)
    store_eval(project, [run])
    for row, message in [
        ("{id},0,,6", "1, 2, 3, 4 or 5"),
        ("{id},0,,3.5", "1, 2, 3, 4 or 5"),
        ("{id},0,,pass", "1, 2, 3, 4 or 5"),
        ("gone,0,,3", "no answered run"),
        ("{id},7,,3", "round 7"),
        ("{id},0,tone,3", "no judge is called"),
        ("{id},,,3", "already labels this answer in row 2"),
    ]:
        sheet = f"run_id,round,judge,label\n{{id}},0,,4\n{row}\n".format(id=run.run_id)
        with pytest.raises(TableError, match=f"row 3.*{message}"):
            read(project, sheet.encode())
    assert all_labels(project) == []


def test_choices_are_tallied_by_side_whatever_the_order_shown(project):
    good = [judged_run(case, "good", 5, answer="Good.") for case in range(7)]
    eval_id = store_eval(project, [*good, *(judged_run(case, "poor", 2) for case in range(7))])
    while pair := next_pair(project, "variants", "Ana", eval_id)[0]:
        choice = "first" if pair[0] in answers_of(good) else "second"
        last = review_choices.give_choice(project, pair, choice, "Ana")
    judged = {"chooser": "pairwise", "chooser_version": "v", "by_person": False, "choice": "first"}
    shown = last.model_dump(
        include={"first_run_id", "first_round", "second_run_id", "second_round"}
    )
    swapped = shown | {"first_run_id": last.second_run_id, "second_run_id": last.first_run_id}
    save_preferences(project, [Preference(**shown, **judged), Preference(**swapped, **judged)])

    choices = choices_by_people(project, JUDGE.name, JUDGE.version)

    [tally] = review_choices.tally_choices(choices)
    assert tally.sentence.startswith("People prefer good: of 7 cases")
    assert review_choices.agreement_with_scores(choices).count == 7
    assert review_choices.agreement_with_pairwise(project, choices)["v"].rate == 0.5
    undo_choice(project, last.preference_id)
    again, done = next_pair(project, "variants", "Ana", eval_id)
    assert (again[0].run_id, done) == (last.first_run_id, 6)
