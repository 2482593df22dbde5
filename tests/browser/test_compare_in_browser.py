from support.browser import download, expect, settle, visit

NAME = "<img src=x.png> $a$ *b*"


def test_an_imported_name_stays_text_on_screen_and_in_the_report(page, app, tmp_path):
    rounds = [(0, 1)] * 6 + [(1, 0)] * 5 + [(1, 1)] * 9
    rows = [
        f"Question {case}?,{NAME},{at},Answer {case}.{at},{score}"
        for case, scores in enumerate(rounds)
        for at, score in enumerate(scores)
    ]
    sheet = tmp_path / "mine.csv"
    sheet.write_text("\n".join(["question,variant,round,answer,score", *rows]))
    outside = []
    local = (app.url, "file:", "data:", "blob:")
    page.context.route(
        lambda url: not url.startswith(local),
        lambda route: (outside.append(route.request.url), route.abort()),
    )

    visit(page, app, "compare?import=1")
    page.locator("input[type=file]").set_input_files(sheet)
    expect(page.get_by_text("20 runs on 20 cases")).to_be_visible()
    page.get_by_role("button", name="Import and compare").click()
    expect(page.get_by_text("it fixed 6 and broke 5")).to_be_visible()
    settle(page)

    (tmp_path / "report.html").write_bytes(download(page, "Download report").read_bytes())
    page.context.set_offline(True)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_role("heading", name=NAME, exact=True)).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(page.locator("[data-chart]").count())
    expect(page.locator(".annotation-text", has_text="Broken 5")).to_be_visible()
    assert outside == []
