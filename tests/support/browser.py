"""Starts the real app, and drives it in the Chromium found on PATH."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 120
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


def find_chromium():
    return next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RunningApp:
    """`streamlit run app.py` on a free port, from an empty folder, in our environment."""

    def __init__(self, env=None, command=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = env or {}
        streamlit = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py")]
        self.command = [*(command or [*streamlit, "--server.port"]), str(self.port)]

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "app.log"
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    @property
    def output(self):
        return self._log.read_text()

    @property
    def link(self):
        """The owner's link, as printed at the latest start."""
        return re.findall(r"http://\S+\?token=\S+", self.output)[-1]

    @property
    def addresses(self):
        sockets = psutil.Process(self.process.pid).net_connections()
        return [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self._folder.name,
                env=os.environ | self.env,
                stdout=log,
                stderr=log,
            )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                direct.open(f"{self.url}/_stcore/health", timeout=5).close()
            except OSError:
                time.sleep(0.1)
            else:
                return
        self.kill()
        raise RuntimeError(f"The app did not start:\n{self.output}")

    def kill(self):
        """As `kill -9` does."""
        self.process.kill()
        self.process.wait()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        try:
            yield browser
        finally:
            browser.close()


def new_page(browser, *, dark=False):
    context = browser.new_context(
        viewport={"width": 1280, "height": 900},
        color_scheme="dark" if dark else "light",
        reduced_motion="reduce",
    )
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    return context.new_page()


def visit(page, app, path=""):
    """Open a screen, such as "log?run=ID", and wait for it. Ask is at ""."""
    page.goto(f"{app.url}/{path}")
    page.locator("[data-testid=stMain] [data-testid=stElementContainer]:visible").first.wait_for()
    settle(page)


def settle(page):
    """Wait until the script has finished and all is drawn. Fails on a traceback.

    Straight after a click the script may not have started: first `expect` what the click changes.
    """
    page.locator("[data-testid=stApp][data-test-script-state=notRunning]").wait_for()
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    assert page.get_by_test_id("stException").all_inner_texts() == []


def go(page, title):
    """Change screen through the sidebar, keeping the session."""
    page.get_by_test_id("stSidebar").get_by_text(title, exact=True).click()
    expect(page).to_have_title(f"{title} · Redraft")
    settle(page)


def press(page, name):
    """Click the first button with this label. An icon's name comes before the label."""
    page.get_by_role("button", name=re.compile(f"(^|\\s){re.escape(name)}$")).first.click()


def see(page, *texts):
    for text in texts:
        expect(page.get_by_test_id("stMain")).to_contain_text(text)
    settle(page)


def follow(page, name):
    page.get_by_test_id("stMain").get_by_role("link", name=name).first.click()


def fill(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(text)
    field.blur()


def edit_question(page, row, text):
    """In a suite's grid. Rows count from 0."""
    grid = page.locator("[data-testid=stDataFrame] .dvn-scroller").first
    editor = page.locator("#portal textarea")
    grid.click(position={"x": 150, "y": 52 + 35 * row})
    expect(page.locator(f"[data-testid=glide-cell-1-{row}]").first).to_be_focused()
    page.keyboard.press("Enter")
    editor.fill(text)
    editor.press("Enter")
    see(page, "Save as a new version")


def download(page, name):
    """Press a download button, and return the path of the file."""
    with page.expect_download() as started:
        press(page, name)
    return started.value.path()


def screenshot(page, path):
    """Save the whole screen. Streamlit scrolls inside the window, so the window is stretched."""
    size = page.viewport_size
    height = page.get_by_test_id("stMainBlockContainer").evaluate("main => main.scrollHeight")
    page.set_viewport_size({"width": size["width"], "height": max(size["height"], height)})
    page.screenshot(path=path, animations="disabled")
    page.set_viewport_size(size)


@contextmanager
def browse(*, dark=False, env=None):
    """For scripts: `with browse() as (page, app): visit(page, app, "log")`."""
    with RunningApp(env) as app, chromium() as browser:
        yield new_page(browser, dark=dark), app
