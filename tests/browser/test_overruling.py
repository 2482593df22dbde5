from playwright.sync_api import expect

import redraft
from support.browser import fill, go, new_page, see, visit
from support.scripted_server import critique


def test_two_people_overrule_one_critique_and_a_double_click_revises_once(
    browser, app, page, server
):
    draft = "Returns take 30 days. That is your problem.\n\n" + "More. " * 400
    issues = [{"quote": "30 days", "problem": "It is 60."}, {"quote": "your", "problem": "Rude."}]
    server.script(draft, critique("revise", issues=issues), "Returns take 60 days.", critique())
    old = redraft.ask("How long do returns take?")
    other = new_page(browser)
    for tab in (page, other):
        visit(tab, app, f"log?run={old.run_id}")
        tab.get_by_text("Overrule", exact=True).first.click()
        see(tab, "A note for the author")
    page.get_by_role("navigation", name="Rounds").get_by_text("Revision 1").click()
    expect(page.get_by_text("Revise or edit")).to_be_in_viewport()

    page.get_by_text("Dismiss", exact=True).first.click()
    fill(page, "A note for the author", "Sign it Acme.")
    go(page, "Suites")
    page.go_back()
    expect(page.get_by_label("A note for the author")).to_have_value("Sign it Acme.")
    server.script("Returns take 30 days. Acme", critique())
    page.get_by_role("button", name="Revise", exact=True).dblclick()
    see(page, "30 days. Acme", "dismissed by", "Added by", "steered this from")

    other.get_by_role("button", name="Deliver this round as it is").click()
    see(other, "chose this answer")
    other.context.close()
    made = redraft.sql("SELECT stop_reason FROM runs WHERE steered_from IS NOT NULL ORDER BY 1")
    assert list(made.stop_reason) == ["accepted", "done"]
    assert redraft.load_run(old.run_id).rounds == old.rounds
