import pytest

from redraft.library.queries.suites import find_suite
from support.browser import follow, press, see, visit
from support.traffic import Planted, knowing


@pytest.mark.real_model
def test_from_a_raw_log_to_a_suite_of_the_commonest_faults(project, app, page, server, tmp_path):
    server.responder, planted = knowing, Planted(120)
    commonest = sorted(planted.counts.items(), key=lambda each: -each[1]["delivered"])[:3]
    visit(page, app, "log")
    follow(page, "Import runs")
    page.locator("input[type=file]").set_input_files(planted.write(tmp_path / "shop.jsonl"))
    see(page, "120 new runs")
    page.get_by_role("button", name="Import", exact=True).dblclick()
    see(page, "First drafts and delivered answers")
    press(page, "Score 120 runs")
    page.get_by_text("See what the scores say").click()
    see(page, "Does reflection pay?", "fixed {fixed} and broke {broken}".format(**planted.flows))
    press(page, "Find themes")
    see(page, *(f"{name} ({runs['delivered']} delivered" for name, runs in commonest))
    failures = sum(runs["delivered"] for _, runs in commonest)
    press(page, f"Save {failures} runs as cases")
    see(page, f"{failures} cases")
    assert find_suite(project, "regressions").size == failures
