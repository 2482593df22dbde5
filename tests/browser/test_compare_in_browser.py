import pytest

from support.browser import expect, settle, visit

pytestmark = pytest.mark.browser

NAME = "<img src=x.png> $a$ *b*"


def test_import_click_into_broken_answers_and_open_the_report_offline(page, app, tmp_path):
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

    broken = page.locator(".barlayer .point").nth(2)
    broken.hover(force=True)
    expect(page.locator(".hoverlayer").first).to_contain_text("Broken: 5 runs")
    broken.click(force=True)
    expect(page.get_by_text("1 to 2 of 5")).to_be_visible()

    with page.expect_download() as download:
        page.get_by_role("button", name="Download report").click()
    download.value.save_as(tmp_path / "report.html")
    page.context.set_offline(True)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_role("heading", name=NAME, exact=True)).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(page.locator("[data-chart]").count())
    expect(page.locator(".annotation-text", has_text="Broken 5")).to_be_visible()
    assert outside == []
