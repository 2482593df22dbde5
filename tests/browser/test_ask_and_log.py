"""Starting the app takes seconds, so each test is a whole journey."""

import json
import threading

from support.browser import download, expect, go, press, see, settle, visit
from support.sample_runs import direct_run, reflected_run, saved
from support.scripted_server import Reply, critique


def answer_card(page):
    return page.locator("[class*=st-key-rd-answer-]")


def test_ask_follow_up_stop_and_restart(page, app, server):
    half_way, never = threading.Event(), threading.Event()
    issue = {
        "quote": "in Spain",
        "category": "accuracy",
        "problem": "Wrong country.",
        "fix": "Fix.",
    }
    server.script(
        Reply("Paris is a large city and it is in Spain.", pause=half_way),
        critique("revise", 2, [issue | {"severity": "major"}]),
        "Paris is a large city and it is in France.",
        critique(),
    )
    assert app.addresses == ["127.0.0.1"]
    visit(page, app)
    page.get_by_role("textbox", name="Question").fill("Where is Paris?")
    press(page, "Ask")

    # Text streams in, and the run outlasts a refresh and a visit to the log.
    expect(answer_card(page)).to_contain_text("Paris is")
    expect(answer_card(page)).not_to_contain_text("Spain")
    page.reload()
    expect(answer_card(page)).to_contain_text("Drafting")
    go(page, "Reflection log")
    expect(page.locator("[class*=st-key-rd-row-]")).to_contain_text("Running")
    go(page, "Ask")
    expect(answer_card(page)).to_contain_text("Paris is")
    half_way.set()
    expect(answer_card(page).first).to_contain_text("Accepted")
    settle(page)
    expect(answer_card(page)).to_contain_text("in France")

    critique_box = page.locator(".rd-issue").first.bounding_box()
    revision_box = page.locator(".rd-diff").bounding_box()
    assert revision_box["x"] + revision_box["width"] < critique_box["x"]
    assert revision_box["y"] < critique_box["y"] + critique_box["height"]
    expect(page.locator(".rd-diff del mark")).to_have_text("Spain")
    expect(page.locator(".rd-diff ins")).to_have_text("France")
    press(page, "Download")
    assert "Wrong country." in download(page, "Markdown").read_text()
    page.get_by_text("How this strategy works").click()
    see(page, "Download the picture")
    assert ">Tools<" in download(page, "Download the picture").read_text()
    page.get_by_test_id("stFeedback").locator("button").first.click()

    server.script("Two million people.", Reply(gate=never))
    page.get_by_role("textbox", name="Follow-up question").fill("How big is it?")
    press(page, "Follow up")
    expect(answer_card(page).first).to_contain_text("Critiquing the draft")
    press(page, "Stop")
    expect(answer_card(page).first).to_contain_text("Stopped")
    settle(page)
    expect(answer_card(page)).to_contain_text("Two million people.")
    assert "in France" in server.of_kind("author")[-1].text

    server.script("A draft that must survive.", Reply(gate=never))
    press(page, "Try again")
    expect(answer_card(page).first).to_contain_text("Critiquing the draft")
    app.kill()
    app.start()
    visit(page, app, "log")
    rows = page.locator("[class*=st-key-rd-row-]")
    expect(rows).to_contain_text(["Interrupted", "Stopped", "Accepted"])
    expect(rows).to_contain_text(["A draft that must survive.", "Two million", "Thumbs up"])

    # A search is kept while a run is open, and the run's address is a link to it.
    page.get_by_role("textbox", name="Search").fill("wrong country")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(1)
    exported = json.loads(download(page, "JSON").read_text())
    assert [run["question"] for run in exported] == ["Where is Paris?"]
    rows.get_by_role("link").click()
    expect(answer_card(page)).to_contain_text("in France")
    page.reload()
    page.get_by_text("Back to the log").click()
    expect(rows).to_have_count(1)


def test_hostile_text_stays_text(project, page, app, server):
    image = f"{server.origin}/leak.png"
    line = (
        f"$HOME/$USER $5 to $10 :red[x] :smile: a -> b ![i]({image}) <img src={image} onerror=f()>"
    )
    run = reflected_run(line, stop_reason="error", stop_detail=line, model=line)
    run.variant = run.variant.model_copy(update={"name": line[:60], "system": line})
    run.calls[0].model = run.calls[0].sources[0].title = line
    table = "| a | b |\n|---|---|\n| $1 | $2 |"
    run.rounds[1].answer = f"{line}\n\n<script>f()</script>\n\n{table}\n\n```\nx = 1\n```"
    run.rounds[1].note = run.rounds[0].critique.summary = line
    run.rounds[1].details = {"unmet": [line]}
    saved(project, run)
    for _ in range(12):
        saved(project, direct_run())
    outside = []
    page.on("request", lambda request: outside.append(request.url))
    page.add_init_script("window.f = () => { window.ran = true }")

    visit(page, app, f"log?run={run.run_id}")
    answer = answer_card(page).locator(".rd-text").first
    expect(answer).to_contain_text("$HOME/$USER $5 to $10 :red[x] :smile: a -> b [Image: i] <img")
    expect(answer).to_contain_text("<script>f()</script>")
    expect(answer.locator("td")).to_have_text(["$1", "$2"])
    expect(answer.locator("pre")).to_have_text("x = 1")
    assert line in page.get_by_test_id("stAlert").inner_text()
    page.get_by_text("Exact messages").click()
    expect(page.get_by_text("Sent: user")).to_be_visible()
    active = page.get_by_test_id("stMain").locator("img, .rd-text script, .katex")
    assert active.count() == 0
    go(page, "Reflection log")
    row = page.locator("[class*=st-key-rd-row-]").last
    expect(row).to_contain_text("$HOME/$USER $5 to $10")
    assert active.count() == 0

    # The row is far down the list, yet its run opens at the top.
    row.get_by_role("link").first.click()
    page.get_by_text("How this strategy works").wait_for()
    expect(page.get_by_text("Back to the log")).to_be_in_viewport()

    assert page.evaluate("window.ran") is None
    assert [url for url in outside if not url.startswith((app.url, "data:", "blob:"))] == []
    assert [request.path for request in server.other_requests if "leak" in request.path] == []
