from playwright.sync_api import expect

import redraft
from support.attached import BY_REGION, FILES, POLICY, SALES
from support.browser import download, fill, follow, go, new_page, press, see, settle, visit
from support.scripted_server import tool_call

ANSWER = "North leads. A parcel is lost after 14 days [policy.pdf, p. 2].\n\n|a|b|\n|-|-|\n|=x|2|"


def upload(page, *files):
    page.locator("input[type=file]").first.set_input_files(files)


def test_an_analyst_asks_about_two_files_and_hands_the_answer_on(app, page, server):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, app)
    upload(page, FILES / "scan.pdf", SALES)
    see(page, "scan.pdf is a scan", "3 rows", "is a total")
    fill(page, "Question", "Who leads?")
    press(page, "Ask")
    see(page, "Nothing was done.")
    press(page, "Remove")
    go(page, "Suites")
    go(page, "Ask")
    upload(page, POLICY)
    see(page, "3 rows", "3 pages")
    assert [each for each in server.requests if each.method == "POST"] == []

    server.script(author=[tool_call("chart", sql=BY_REGION, title="By region"), ANSWER])
    page.get_by_role("button", name="Ask", exact=True).dblclick()
    see(page, "Accepted", "By region")
    expect(page.locator(".js-plotly-plot .point")).to_have_count(2)
    page.locator("a.rd-cite").click()
    expect(page.locator(".rd-cited mark")).to_be_in_viewport()
    expect(page.locator(".rd-cited mark")).to_contain_text("counts as lost")
    press(page, "Copy")
    assert page.evaluate("navigator.clipboard.readText()") == ANSWER
    page.get_by_text("Chart, 2 rows").click()
    assert "North,1201.73" in download(page, "CSV").read_text()
    press(page, "Download")
    assert "'=x,2" in download(page, "Table 1 as CSV").read_text()
    saved = page.context.new_page()
    saved.set_content(download(page, "Web page").read_text())
    expect(saved.locator(".js-plotly-plot .point")).to_have_count(2)
    assert sorted(redraft.sql("FROM attachments").name) == ["policy.pdf", "sales.csv"]


def test_three_prompts_by_two_models_on_five_questions_take_eight_actions(
    browser, app, page, server
):
    server.responder = lambda r: None if r.schema else f"{r.model} says: {r.text}"
    visit(page, app)
    page.get_by_text("Side by side").click()
    fill(page, "Questions, one on each line", "\n".join(f"Question {n}?" for n in range(5)))
    for number, prompt in enumerate(["Be brief.", "Be kind.", "Be exact."], 1):
        fill(page, f"Prompt {number}", prompt)
    see(page, "5 questions by 3 columns")
    page.get_by_role("combobox", name="Models").fill("second")
    page.keyboard.press("Enter")
    see(page, "To run: 30 runs")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Run", exact=True).dblclick()
    see(page, "second says: Be exact.\nQuestion 4?", "By column", "Every cell has its answer")
    assert redraft.sql("SELECT count(*) AS n FROM runs").n[0] == 30

    other = new_page(browser)
    other.goto(page.url)
    fill(other, "Prompt 2", "Be stern.")
    fill(page, "Prompt 2", "Be warm.")
    see(page, "To run: 10 runs")
    press(page, "Run")
    see(page, "second says: Be warm.\nQuestion 4?", "By column")
    press(other, "Run")
    see(other, "Someone else changed this")
    expect(other.get_by_label("Prompt 2", exact=True)).to_have_value("Be stern.")
    other.context.close()

    page.get_by_text("Blind", exact=True).click()
    see(page, "Answer 6")
    press(page, "Pick")
    see(page, "best in 1 of 1 row")
    page.locator("[class*=st-key-open-] button").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Exact messages")
    page.keyboard.press("Escape")
    settle(page)
    press(page, "Make it a full eval")
    see(page, "Verdict")
    follow(page, "Change and run again")
    see(page, "Kept under Variants when you run", "30 runs")
    assert redraft.sql("SELECT count(*) AS n FROM calls WHERE role = 'author'").n[0] == 40


def test_cases_are_written_from_a_document_and_saved_as_model_written(app, page, server):
    def reply(request):
        if "questions" not in request.schema["properties"]:
            return {"question": "Do you sell toasters?", "closest": "", "answered": False}
        quote = request.last.split("\n")[2]
        return {
            "questions": [{"question": f"Is it so? {quote}", "quote": quote, "good_answer": "Yes."}]
        }

    server.responder = lambda request: reply(request) if request.schema else None
    visit(page, app, "suites")
    page.get_by_text("Write from a document").click()
    see(page, "A policy or manual")
    upload(page, POLICY)
    see(page, "from 3 sections: 9 model calls")
    page.get_by_role("button", name="Write cases").dblclick()
    see(page, "wrote 4 cases, with 1 that", "2 that repeated another")
    press(page, "Save suite")
    see(page, "Model-written by scripted-model, from policy.pdf.")
    assert len(redraft.sql("FROM cases WHERE starts_with(case_id, 'model-written')")) == 4
