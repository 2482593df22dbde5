"""A new user's first hour, from an empty folder with no model set up. See support/shop.py."""

import csv
import re

import httpx
import pytest

from support import shop
from support.browser import download, expect, fill, follow, go, press, see, settle, visit
from support.scripted_server import ScriptedServer, error

KEY = "sk-pasted-0123456789abcdef"


@pytest.fixture
def server():
    """Not named in the environment, so that it has to be connected on screen."""

    def needs_key(request):
        if request.headers.get("authorization") != f"Bearer {KEY}":
            return error(401, "Incorrect API key provided.", code="invalid_api_key")
        return shop.reply(request)

    with ScriptedServer() as scripted:
        scripted.responder = needs_key
        yield scripted


def test_from_an_empty_folder_to_a_running_experiment(page, app, server, tmp_path):
    visit(page, app)
    connect_a_model(page, server)
    ask(page)
    compare_two_prompts(page, tmp_path)
    see_whether_reflection_helps(page)
    labels = label_twenty_cases(page)
    see_the_judges_trust(page, labels)
    report = download(page, "Download report").read_text(encoding="utf-8")
    start_an_experiment(page, app)
    look_at_settings(page)
    read_offline(page, report, tmp_path)


def connect_a_model(page, server):
    see(page, "a small model that runs on this machine")
    press(page, "Connect a better model")
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Other", exact=True).click()
    expect(dialog.get_by_placeholder("Only if it needs one")).to_be_visible()
    fill(dialog, "Address", server.url)
    fill(dialog, "API key", "sk-mistyped-0123456789")
    press(dialog, "Connect")
    expect(dialog.get_by_test_id("stAlert")).to_contain_text("Nothing was saved")
    fill(dialog, "API key", KEY)
    press(dialog, "Connect")
    expect(dialog).to_have_count(0)
    expect(page.get_by_text("a small model")).to_have_count(0)
    settle(page)


def ask(page):
    fill(page, "Question", shop.Order(6).question)
    press(page, "Ask")
    see(page, "The critic accepted the answer. Revision 1 was delivered.")
    expect(page.locator("[class*=st-key-rd-answer-]")).to_contain_text("a total of £101.")
    expect(page.locator(".rd-diff del").last).to_have_text("96")


def compare_two_prompts(page, folder):
    follow(page, "try prompts on a sheet")
    sheet = folder / "orders.csv"
    sheet.write_text(shop.sheet(), encoding="utf-8")
    page.locator("input[type=file]").set_input_files(sheet)
    see(page, "40 cases")
    fill(page, "Prompt A", shop.BRIEF)
    see(page, "40 runs and 80 model calls")
    fill(page, "Prompt B", shop.CAREFUL)
    see(page, "80 runs and 160 model calls")

    # The sheet and the prompts outlast a visit to another screen.
    follow(page, "Write a rubric of your own")
    see(page, "What should it look for?")
    go(page, "Compare")
    see(page, "Using orders.csv", "80 runs and 160 model calls")
    press(page, "Run")
    see(
        page,
        "prompt-b is better than prompt-a: 22.5 points higher (95% interval +7.6 to +38.4).",
        "prompt-b 82.5%, prompt-a 60.0%. prompt-b won 10, lost 1 and tied 29.",
        "The judge correctness has not been checked against people yet.",
    )

    page.get_by_role("tab", name="Answers").click()
    see(page, "60.0% (44.6 to 73.7)", "82.5% (68.1 to 91.3)", "Disagreements (11)")
    page.get_by_test_id("stDataFrame").hover()
    expect(page.get_by_role("button", name="Search")).to_be_visible()
    expect(page.locator("[aria-label='Download as CSV']")).to_have_count(1)
    expect(page.locator("[aria-label='Download as CSV']")).to_be_hidden()
    with download(page, "CSV").open(encoding="utf-8-sig", newline="") as file:
        assert [row["outcome"] for row in csv.DictReader(file)].count("passed") == 24 + 33
    press(page, "Failed correctness")
    expect(page.get_by_role("dialog")).to_contain_text("Your mugs come to a total of £12.")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)


def see_whether_reflection_helps(page):
    page.get_by_role("tab", name="Reflection").click()
    follow(page, "Try prompt-b with a critic")
    see(page, "80 runs and")
    press(page, "Run")
    see(page, "No clear difference: prompt-b-reflect is 5.0 points higher")
    page.get_by_role("tab", name="Reflection").click()
    see(page, "it fixed 5 and broke 3", "first draft 82.5%, delivered 87.5%")

    broken = page.locator(".barlayer .point").nth(2)
    broken.hover(force=True)
    expect(page.locator(".hoverlayer").first).to_contain_text("Broken: 3 runs")
    broken.click(force=True)
    see(page, "1 to 2 of 3", "Delivery is usually part of the price.")


def label_twenty_cases(page):
    """Whether each labelled answer was right. One label can stand for two equal answers."""
    page.get_by_role("tab", name="Verdict").click()
    follow(page, "Label answers")
    page.get_by_role("textbox", name="Your name").fill("Ana")
    page.keyboard.press("Enter")
    labels = []
    while True:
        see(page, re.compile(rf"(?<!\d){len(labels)} of 50 labelled"))
        if len(labels) == 40:
            return labels
        screen = page.get_by_test_id("stMain").inner_text()
        assert "prompt-b" not in screen
        right = shop.is_right(screen)
        labels += [right] * (2 if "given 2 times" in screen else 1)
        page.keyboard.press("5" if right else "2")


def see_the_judges_trust(page, labels):
    follow(page, "See what the labels say so far")
    see(
        page,
        "on 40 labelled answers (weighted kappa 1.00",
        f"that people failed, it passed 0 of {labels.count(False)}:",
        f"that people passed, it failed 0 of {labels.count(True)}:",
    )
    follow(page, "See the corrected difference in Compare")
    see(page, "prompt-b-reflect minus prompt-b is", "from random labels on 20 of 40 cases")


def start_an_experiment(page, app):
    follow(page, "Start an experiment")
    see(page, "About 6,216 users needed")
    press(page, "Start")
    see(page, "Running", "No users yet", 'model="prompt-b-reflect-vs-prompt-b"')
    request = {
        "model": "prompt-b-reflect-vs-prompt-b",
        "user": "customer-17",
        "messages": [{"role": "user", "content": shop.Order(2).question}],
    }
    reply = httpx.post(f"{app.url}/v1/chat/completions", json=request, trust_env=False, timeout=120)
    assert "a total of £37." in reply.json()["choices"][0]["message"]["content"]
    press(page, "Refresh")
    see(page, "Too early to call", "1 of about 6,216 users")


def look_at_settings(page):
    go(page, "Settings")
    see(page, "Key saved")
    press(page, "Test connection")
    see(page, "scripted-model works")
    assert KEY not in page.content()


def read_offline(page, report, folder):
    assert KEY not in report
    saved = folder / "report.html"
    saved.write_text(report, encoding="utf-8")
    outside = []
    page.goto("about:blank")
    page.context.set_offline(True)
    page.on("request", lambda request: outside.append(request.url))
    page.goto(saved.as_uri())
    for text in ("5.0 points higher", "it fixed 5 and broke 3", "on 40 labelled answers"):
        expect(page.locator("body")).to_contain_text(text)
    expect(page.locator(".js-plotly-plot")).to_have_count(page.locator("[data-chart]").count())
    expect(page.locator(".annotation-text", has_text="Broken 3")).to_be_visible()
    assert [url for url in outside if not url.startswith(("file:", "data:", "blob:"))] == []
