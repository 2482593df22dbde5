import sys

from support.browser import RunningApp, expect, new_page, visit


def test_the_redraft_command_serves_the_themed_app_on_loopback_only(browser, server):
    command = [sys.executable, "-c", "from redraft.cli.main import main; main()"]
    with RunningApp(command=[*command, "ui", "--no-browser", "--port"]) as app:
        assert app.addresses == ["127.0.0.1"]
        page = new_page(browser, dark=True)
        visit(page, app, "ask")
        expect(page.get_by_role("textbox", name="Question")).to_be_visible()
        expect(page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(20, 23, 31)")
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.context.close()
