from pathlib import Path

from support.browser import download, edit_question, expect, go, press, settle, visit
from support.failures import stored_run
from support.suites import read_cases, saved_cases

INPUTS = Path(__file__).parents[1] / "inputs"


def test_upload_edit_export_and_save_a_failure(project, page, app):
    stored_run(project, "Can I return boots?", thumb="down", comment="It was curt")
    visit(page, app, "suites")
    page.locator("input[type=file]").set_input_files(INPUTS / "semicolon-bom.csv")
    press(page, "Save suite")
    expect(page.get_by_text("4 cases · version 1")).to_be_visible()
    settle(page)

    edit_question(page, 0, "=1+1 is what?")
    press(page, "Save as a new version")
    expect(page.get_by_text("4 cases · version 2")).to_be_visible()
    saved = saved_cases(project, "semicolon-bom")
    assert saved[0].input == "=1+1 is what?"
    assert saved[1:] == read_cases(INPUTS / "clean.csv")[1:]

    press(page, "Export")
    assert read_cases(download(page, "Excel (xlsx)")) == saved
    page.keyboard.press("Escape")

    go(page, "Reflection log")
    page.get_by_text("Regression inbox").click()
    press(page, "Save as a case")
    page.get_by_role("textbox", name="What should a good answer do?").fill("Mentions the 30 days.")
    press(page, "Save case")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    [case] = saved_cases(project, "regressions")
    assert (case.expected_behaviour, case.went_wrong) == ("Mentions the 30 days.", "It was curt")
