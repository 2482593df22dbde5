import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from redraft.experiments.definition import load_experiment
from redraft.experiments.releases import list_events
from support.browser import RunningApp, expect, go, new_page, settle
from support.live import greeting, wait_until, won_by_warm
from support.stranger import forwarded, needs_root

PASSWORD = "correct horse battery"


def sign_in(page, name):
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Team password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def test_a_deep_link_asks_for_the_password_and_sign_out_ends_every_tab(project, browser, server):
    won_by_warm(project)
    with RunningApp({"REDRAFT_PASSWORD": PASSWORD}) as app:
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://127.0.0.1:{app.port}/_stcore/stream", proxy=None)
        page = new_page(browser)
        page.goto(f"{app.url}/experiments?experiment=greeting")
        sign_in(page, "Zoë")
        expect(page.get_by_text("warm wins.").first).to_be_visible()
        settle(page)

        with page.expect_download() as started:
            page.get_by_role("button", name="Download users").click()
        assert "warm-0,warm,1" in started.value.path().read_text(encoding="utf-8")
        assert httpx.get(started.value.url, trust_env=False).status_code == 401

        page.get_by_role("button", name="Promote").first.click()
        page.get_by_role("button", name="Promote now").click()
        expect(page.get_by_text("promoted from greeting by Zoë").first).to_be_visible()
        assert (list_events(project)[-1].action, list_events(project)[-1].who) == (
            "promoted",
            "Zoë",
        )

        greeting(project, "second")
        address = f"{app.url}/experiments?experiment=second"
        other_tab, colleague = page.context.new_page(), new_page(browser)
        other_tab.set_viewport_size({"width": 390, "height": 900})
        # At first it can't learn that the session has ended, so only the server can stop it.
        other_tab.route("**/signed-in", lambda route: route.abort())
        for tab in (other_tab, colleague):
            tab.goto(address)
        sign_in(colleague, "Ana")
        for tab in (other_tab, colleague):
            expect(tab.get_by_role("button", name="Pause")).to_be_enabled()
        cookies = {each["name"]: each["value"] for each in page.context.cookies()}

        page.get_by_role("link", name="Sign out").click()
        expect(page.get_by_label("Team password")).to_be_visible()
        other_tab.get_by_role("button", name="Pause", include_hidden=True).first.dispatch_event(
            "click"
        )
        expect(other_tab.get_by_role("dialog")).to_contain_text("Connection error")
        other_tab.unroute("**/signed-in")
        expect(other_tab.get_by_label("Team password")).to_be_visible()
        assert load_experiment(project, "second").status == "running"
        assert httpx.get(app.url, cookies=cookies, trust_env=False).status_code == 401

        colleague.get_by_role("button", name="Pause").click()
        wait_until(lambda: load_experiment(project, "second").status == "paused")
        assert other_tab.locator("[name=next]").input_value() == "/experiments?experiment=second"
        assert "Traceback" not in app.output
        page.context.close()
        colleague.context.close()


@needs_root
def test_through_a_forwarded_port_the_printed_link_lets_the_owner_in(page, app):
    with forwarded(app.port) as port:
        address = f"http://127.0.0.1:{port}"
        page.goto(address)
        expect(page.get_by_text("open the link that it printed")).to_be_visible()
        page.goto(app.link.replace(app.url, address))
        expect(page.get_by_role("textbox", name="Question")).to_be_visible()
        assert page.url == f"{address}/"
        go(page, "Reflection log")
    assert app.output.count(app.link.partition("=")[2]) == 1
