import csv
import threading

import pytest

from support.browser import expect, go, settle, visit
from support.evals import doubler
from support.scripted_server import Reply

pytestmark = pytest.mark.browser


def test_from_an_uploaded_sheet_to_results_that_outlive_the_tab(server, page, app, tmp_path):
    opened = threading.Event()

    def held(request):
        reply = doubler(request)
        return (
            Reply(reply, gate=opened) if request.kind == "author" and "2" in request.last else reply
        )

    server.responder = held
    sheet = tmp_path / "sums.csv"
    sheet.write_text("Question;Expected Answer\nDouble 1;2\nDouble 2;4\n")
    visit(page, app, "evals")
    page.locator("input[type=file]").set_input_files(sheet)
    page.get_by_role("link", name="Write a rubric of your own").click()
    expect(page).to_have_title("Judges · Redraft")
    go(page, "Evals")
    page.get_by_role("button", name="Write a new prompt").click()
    page.get_by_label("Name", exact=True).fill("careless")
    page.get_by_label("System prompt").fill("Be sloppy.")
    page.get_by_role("button", name="Add this variant").click()
    expect(page.get_by_text("6 runs and")).to_be_visible()
    settle(page)
    page.get_by_role("button").filter(has_text="play_arrow").click()
    expect(page.get_by_text("3 of 6 runs")).to_be_visible()

    address = page.url
    page.goto("about:blank")
    opened.set()
    page.goto(address)
    expect(page.get_by_text("50.0% pass")).to_be_visible()
    page.get_by_text("Disagreements (1)").click()
    expect(page.get_by_text("Double 2")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV", exact=True).click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [row["outcome"] for row in csv.DictReader(file)].count("passed") == 5
    page.get_by_role("button", name="Failed").click()
    expect(page.get_by_role("dialog").get_by_text("Perhaps 3").first).to_be_visible()
