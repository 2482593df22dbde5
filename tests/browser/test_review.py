from redraft.review.queries.labels import all_labels
from support.browser import expect, go, see, settle, visit
from support.labelled import JUDGE, judged_run, store_eval


def test_labelling_by_keyboard_is_blind_and_a_chart_opens_its_runs(project, page, app):
    runs = [judged_run(case, "secret-variant", 5) for case in range(6)]
    store_eval(project, runs)
    visit(page, app, "judges?tab=review")
    page.get_by_role("textbox", name="Your name").fill("Ana")
    page.keyboard.press("Enter")

    def progress(text):
        expect(page.get_by_text(f"{text} labelled")).to_be_visible()
        settle(page)

    progress("0 of 6")
    everything = page.content() + page.url
    for secret in ("secret-variant", "author-model", "judge's reasons", *(r.run_id for r in runs)):
        assert secret not in everything
    for _ in range(30):  # A held key, which outlasts the change of answer.
        page.keyboard.down("4")
        page.wait_for_timeout(50)
    page.keyboard.up("4")
    progress("1 of 6")

    comment = page.get_by_role("textbox", name="Comment")
    comment.press_sequentially("says 5 but 3 us")
    page.keyboard.press("Enter")
    # The old box and the new one are both on the page for a moment.
    expect(comment.and_(page.locator(":focus"))).to_have_count(0)
    expect(comment).to_have_count(1)
    settle(page)
    page.keyboard.press("Shift+Digit2")
    progress("2 of 6")
    comment.fill("By mouse")
    page.get_by_role("button", name=JUDGE.anchors[0]).click()
    progress("3 of 6")
    page.keyboard.press("Shift+Numpad5")  # Playwright's way to have Num Lock on.
    progress("4 of 6")
    page.keyboard.press("u")
    progress("3 of 6")
    given = [(row["value"], row["comment"]) for row in all_labels(project)]
    assert given == [(4, ""), (2, "says 5 but 3 us"), (1, "By mouse")]

    go(page, "Insights")
    page.get_by_role("tab", name="Trends").click()
    see(page, "How runs went")
    page.get_by_text("How runs went").click()
    bar = page.locator("[class*='st-key-history_Why-runs-stopped'] .point path").first
    bar.scroll_into_view_if_needed()
    bar.hover(force=True)
    bar.click(force=True)
    expect(page).to_have_title("Reflection log · Redraft")
    expect(page.get_by_text("Question 3?")).to_be_visible()
    assert "stop_reason=done" in page.url
    go(page, "Insights")
    page.get_by_role("tab", name="Trends").click()
    expect(page.get_by_text("Click any point or bar")).to_be_visible()
