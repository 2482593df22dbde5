from redraft.library.queries.variants import load_variant
from support.browser import expect, press, settle, visit
from support.tuning import BETTER, brief, doubler, doubling


def test_a_search_shows_its_verdict_by_itself_and_can_be_adopted(project, page, app, server):
    brief(project), doubling(project, 30)
    server.responder = doubler()
    visit(page, app, "variants?tab=improve&suite=doubling&variant=brief")
    press(page, "Start the search")
    screen = page.get_by_test_id("stMain")
    expect(screen).to_contain_text("did better on cases that the search never saw")
    expect(screen.locator(".rd-diff ins")).to_contain_text("Double the number exactly.")
    settle(page)

    press(page, "Adopt as brief")
    expect(page.get_by_role("button", name="Adopt as")).to_have_count(0)
    assert load_variant(project, "brief").system == BETTER
    screen.get_by_role("link", name="Start an experiment").click()
    expect(screen).to_contain_text("users needed")
    settle(page)
