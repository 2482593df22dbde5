"""The rules that every screen keeps, tried as two people and an impatient hand would."""

import re

import pytest
from playwright.sync_api import expect

import redraft
from redraft import store
from redraft.core.project import Project
from redraft.core.records import Case, Variant
from redraft.experiments.definition import list_experiments
from redraft.library.queries import lessons
from redraft.library.queries.judges import load_judge, save_judge
from redraft.library.suites import save_suite
from redraft.runs.queries.log import has_runs
from support.browser import (
    edit_question,
    fill,
    follow,
    go,
    new_page,
    press,
    see,
    settle,
    visit,
)
from support.live import greeting, wait_until
from support.sample_runs import direct_run, saved
from support.suites import saved_cases


@pytest.fixture
def other(browser, app):
    tab = new_page(browser)
    yield tab
    tab.context.close()


def button(page, name):
    return page.get_by_role("button", name=re.compile(f"(^|\\s){name}$")).first


def click_thrice(page, name):
    """As fast as a script can, so that only the server can tell that they are one press."""
    button(page, name).evaluate(
        """async (button) => {
            for (const pause of [0, 15, 120]) {
                await new Promise((done) => setTimeout(done, pause));
                button.click();
            }
        }"""
    )


def test_an_action_hits_what_was_shown_and_happens_once(project, page, other, app, server):
    visit(page, app, "ask?variant=direct")
    fill(page, "Question", "Only once?")
    settle(page)
    click_thrice(page, "Ask")
    see(page, "New question")
    assert list(redraft.sql("FROM runs").question) == ["Only once?"]

    # The second click of a double one lands on the next lesson's button, once that has moved up.
    for lesson in ("One.", "Two."):
        run = direct_run(variant=Variant(name="reflexion"))
        run.rounds[0].details["lesson"] = lesson
        store.append(project, lessons.lesson_rows(run, run.rounds[0]))
    visit(page, app, "variants?variant=reflexion&tab=lessons")
    button(page, "Approve").hover()
    page.mouse.down(), page.mouse.up()
    see(page, "1 lesson approved")
    page.mouse.down(click_count=2), page.mouse.up(click_count=2)
    press(page, "Write a lesson")
    fill(page, "New lesson", "Three.")
    press(page, "Add")
    see(page, "Three.")
    assert lessons.lesson_counts(project) == {"reflexion": (2, 1)}

    greeting(project, "first")
    visit(page, app, "experiments")
    follow(page, "first")
    see(page, "Pause")
    greeting(project, "second")
    press(page, "Pause")
    see(page, "Resume")
    visit(other, app, "experiments?experiment=first")
    press(other, "Stop")
    press(other, "Stop for good")
    see(other, "Stopped")
    press(page, "Resume")
    expect(page.get_by_text("Nothing was done")).to_be_visible()
    assert {e.name: e.status for e in list_experiments(project)} == {
        "first": "stopped",
        "second": "running",
    }

    visit(page, app, "experiments?baseline=plain&variant=warm")
    weight = page.get_by_label("Weight of plain, version 1")
    weight.fill("0")
    press(page, "Start")
    see(page, "Nothing was done. “Weight of plain, version 1” must be at least 1.")
    weight.fill("5")
    weight.press_sequentially("e")
    press(page, "Start")
    expect(weight).to_be_focused()
    assert len(list_experiments(project)) == 2


def test_a_save_overwrites_nothing_unseen(project, page, other, app, server):
    save_judge(project, redraft.Judge(name="tone", rubric="Is it warm?"))
    for tab in (page, other):
        visit(tab, app, "judges?judge=tone")
    rubric = "What should it look for?"
    other.get_by_role("textbox", name=rubric).fill("Is it kind?")
    press(other, "Save")
    see(other, "Edit 2")
    page.get_by_role("textbox", name=rubric).fill("Is it short?")
    press(page, "Save")
    see(page, "Someone else changed this", "Is it kind?")
    expect(page.get_by_role("textbox", name=rubric)).to_have_value("Is it short?")
    assert load_judge(project, "tone").rubric == "Is it kind?"
    press(page, "Keep mine")
    expect(page.get_by_text("Someone else changed this")).to_have_count(0)
    press(page, "Save")
    see(page, "Edit 3")
    assert load_judge(project, "tone").rubric == "Is it short?"

    save_suite(project, "drinks", [Case(input="Tea?"), Case(input="Milk?")])
    for tab in (page, other):
        visit(tab, app, "suites?suite=drinks")
    edit_question(page, 0, "Green tea?")
    edit_question(other, 1, "Oat milk?")
    press(other, "Save as a new version")
    see(other, "version 2")
    # The grid's edit outlasts another save, and another screen.
    press(page, "More")
    fill(page, "Description", "Hot and cold")
    see(page, "Someone saved version 2")
    press(page, "Save description")
    see(page, "version 3 · Hot and cold")
    follow(page, "Run an eval of version 3")
    see(page, "2. Variants to compare")
    page.go_back()
    see(page, "version 3 · Hot and cold")
    press(page, "Save as a new version")
    see(page, "version 4")
    assert {case.input for case in saved_cases(project, "drinks")} == {"Green tea?", "Oat milk?"}


def test_input_outlasts_other_screens_and_the_address_keeps_the_view(project, page, app, server):
    Project.named("other", make=True)
    visit(page, app, "variants?variant=direct")
    page.get_by_role("textbox", name="System prompt").fill("Unsaved.")
    page.get_by_role("link", name="on Ask").click(delay=80)
    see(page, "Your unsaved edit is still in its editor")
    question = page.get_by_role("textbox", name="Question")
    question.fill("Still here?")
    page.get_by_test_id("stSidebar").get_by_text("Insights").click(delay=80)
    see(page, "No runs yet")
    page.go_back()
    expect(question).to_have_value("Still here?")
    question.press("Control+Enter")
    see(page, "New question")
    wait_until(lambda: server.requests)
    assert server.requests[0].messages == [{"role": "user", "content": "Still here?"}]

    visit(page, app, "insights")
    page.get_by_role("tab", name="Periodic review").click()
    see(page, "Download the report")
    go(page, "Reflection log")
    page.get_by_role("textbox", name="Search").fill("still")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("q=still"))
    settle(page)
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Still here?").click(modifiers=["Control"])
    see(opened.value, "Back to the log")
    page.reload()
    expect(page.get_by_role("textbox", name="Search")).to_have_value("still")
    page.go_back()
    expect(page.get_by_role("textbox", name="Search")).to_have_value("")
    page.go_back()
    see(page, "Download the report")

    page.get_by_test_id("stSidebar").get_by_role("button", name="default").first.click()
    page.get_by_role("link", name="other").click()
    see(page, "No runs yet")
    page.reload()
    see(page, "No runs yet")
    assert "project=other" in page.url


def test_what_cannot_be_undone_says_what_it_takes_as_that_now_is(project, page, other, app):
    run = saved(project, direct_run())
    visit(page, app, f"log?run={run.run_id}")
    follow(page, "Delete")
    press(page, "Delete 1 run")
    expect(button(page, "Delete for good")).to_be_visible()

    visit(other, app, f"log?run={run.run_id}")
    press(other, "Add a comment")
    fill(other, "What was good or bad about it?", "Worth keeping")
    press(other, "Save comment")
    see(other, "Worth keeping")

    press(page, "Delete for good")
    expect(page.get_by_text("Nothing was done")).to_be_visible()
    assert has_runs(project)
    press(page, "Delete 1 run and its copies")
    expect(page.get_by_text("What people gave: 1 comment")).to_be_visible()
    press(page, "Delete for good")
    expect(page.get_by_text("Deleted 1 run")).to_be_visible()
    assert not has_runs(project)
