import os
from pathlib import Path

import pytest

from support.browser import RunningApp, chromium, find_chromium, new_page


def pytest_itemcollected(item):
    if Path(__file__).parent in item.path.parents:
        item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="package")
def browser():
    """Shared by all browser tests. Playwright holds this thread's event loop until it closes."""
    if not find_chromium():
        reason = "there is no Chromium or Chrome on PATH"
        if os.environ.get("CI", "").lower() in ("true", "1"):
            pytest.fail(reason)
        pytest.skip(reason)
    with chromium() as shared:
        yield shared


@pytest.fixture
def app(browser, home, server):
    """The real app, on this test's data folder and scripted server."""
    with RunningApp() as running:
        yield running
        print(running.output)


@pytest.fixture
def page(browser, app):
    tab = new_page(browser)
    yield tab
    tab.context.close()
