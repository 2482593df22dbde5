from pathlib import Path

import pytest

from redraft.core.records import Case
from redraft.library.queries.suites import find_suite
from redraft.library.suites import save_suite
from support.pages import checked, click, move_to, open_page, page_text, widget
from support.suites import read_cases, saved_cases
from support.workbooks import workbook

INPUTS = Path(__file__).parents[1] / "inputs"


def upload(name, content=None):
    app = open_page("suites")
    return checked(app.file_uploader[0].upload(name, content or (INPUTS / name).read_bytes()).run())


def choose(app, label, value):
    return checked(widget(app, "selectbox", label).select(value).run())


def test_an_upload_is_previewed_and_saved(project):
    app = upload("windows-1252.csv")
    assert list(app.dataframe[0].value["expected"]) == ["Tomorrow", "€5", "007", "NA"]
    assert "read as Windows-1252" in page_text(app)
    assert "4 cases · version 1" in page_text(click(app, "Save suite"))
    assert saved_cases(project, "windows-1252") == read_cases(INPUTS / "clean.csv")


def test_the_question_column_is_asked_for(project):
    app = upload("no-question-column.csv")
    assert 'Which column holds the questions? This sheet has "region"' in page_text(app)
    assert "Save suite" not in page_text(app)
    app = choose(choose(app, "Question", "notes"), "Context", "region")
    click(app, "Save suite")
    wanted = Case(input="call back", context="north", vars={"owner": "team a"})
    assert saved_cases(project, "no-question-column") == [wanted]


def test_a_tie_between_columns_is_asked_about(project):
    app = upload("f.csv", b"question,expected answer,expected output\na,b,c\n")
    assert "Which column holds the expected answer?" in page_text(app)
    click(choose(app, "Expected answer", "expected output"), "Save suite")
    assert saved_cases(project, "f")[0].expected == "c"


def test_the_sheet_is_asked_for_and_cases_can_join_a_suite(project):
    save_suite(project, "book", [Case(input="old")])
    app = upload("book.xlsx", workbook(A=[["question"], ["a"]], B=[["question"], ["b"]]))
    assert "several sheets" in page_text(app)
    app = choose(app, "Sheet", "B")
    click(app.radio[0].set_value(True).run(), "Save suite")
    assert [case.input for case in saved_cases(project, "book")] == ["old", "b"]


def test_a_faulty_row_is_named_and_nothing_can_be_saved():
    app = upload("f.csv", b"input,__expected\nq,javascript: true\n")
    assert 'row 2, column "__expected": The "javascript" assertion' in page_text(app)
    assert "Save suite" not in page_text(app)


def test_a_pasted_list_needs_no_header(project):
    app = open_page("suites")
    app.segmented_control[0].set_value("Paste from a spreadsheet").run()
    app.text_area[0].input("Hello, who are you?\nWhere is it?").run()
    assert "Give the suite a name" in page_text(click(app, "Save suite"))
    widget(app, "text_input", "Name").input("pasted")
    click(app, "Save suite")
    assert [c.input for c in saved_cases(project, "pasted")] == [
        "Hello, who are you?",
        "Where is it?",
    ]


def test_search_restore_and_delete(project):
    save_suite(project, "$a$", [Case(input="tea"), Case(input="coffee")])
    save_suite(project, "$a$", [Case(input="tea"), Case(input="milk")])
    app = open_page("suites", suite="$a$")
    widget(app, "text_input", "Search").input("MILK").run()
    assert list(app.dataframe[0].value["input"]) == ["milk"]
    move_to(app, "suites", suite="$a$", tab="versions")
    assert "Since version 1: 1 added, 1 removed." in page_text(app)
    click(choose(app, "Version", "1"), "Restore as a new version")
    assert saved_cases(project, "$a$", 3)[1].input == "coffee"
    assert "Add a suite" in page_text(click(app, "Delete suite"))
    assert find_suite(project, "$a$") is None


def test_hidden_rows_are_asked_about(project):
    def hide(book):
        book["S"].row_dimensions[2].hidden = True

    app = upload("f.xlsx", workbook(hide, S=[["question"], ["a"], ["b"]]))
    assert "Save suite" not in page_text(app)
    click(widget(app, "radio", "Rows to read").set_value("skip").run(), "Save suite")
    assert saved_cases(project, "f") == [Case(input="b")]


@pytest.mark.parametrize("name", ["choices.csv", "nested-cells.csv", "instruction-input.json"])
def test_an_upload_has_the_shape_that_the_command_finds(project, name):
    file = INPUTS / "files" / name
    click(upload(name, file.read_bytes()), "Save suite")
    assert saved_cases(project, file.stem) == read_cases(file)


def test_options_can_stay_variables(project):
    app = upload("f.csv", b"question,choices,answer\nq,x|y,w\n")
    assert "not one of the options" in page_text(app)
    click(widget(app, "checkbox", "This isn't multiple choice").check().run(), "Save suite")
    assert saved_cases(project, "f") == [Case(input="q", expected="w", vars={"choices": "x|y"})]
