import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from redraft.experiments.releases import list_events
from support.browser import RunningApp, expect, new_page, settle
from support.live import won_by_warm

PASSWORD = "correct horse battery"


def test_a_deep_link_asks_for_the_password_and_the_name_is_recorded(browser, server):
    won_by_warm()
    with RunningApp({"REDRAFT_PASSWORD": PASSWORD}) as app:
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://127.0.0.1:{app.port}/_stcore/stream", proxy=None)
        page = new_page(browser)
        page.goto(f"{app.url}/experiments?experiment=greeting")
        page.get_by_label("Your name").fill("Zoë")
        page.get_by_label("Team password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text("warm wins.").first).to_be_visible()
        settle(page)

        with page.expect_download() as started:
            page.get_by_role("button", name="Download users").click()
        assert "warm-0,warm,1" in started.value.path().read_text(encoding="utf-8")
        assert httpx.get(started.value.url, trust_env=False).status_code == 401

        page.get_by_role("button", name="Promote").first.click()
        page.get_by_role("button", name="Promote now").click()
        expect(page.get_by_text("promoted from greeting by Zoë").first).to_be_visible()
        assert (list_events()[-1].action, list_events()[-1].who) == ("promoted", "Zoë")

        page.get_by_role("link", name="Sign out").click()
        expect(page.get_by_label("Team password")).to_be_visible()
        page.goto(f"{app.url}/experiments")
        expect(page.get_by_label("Team password")).to_be_visible()
        page.context.close()
