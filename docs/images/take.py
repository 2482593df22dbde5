"""Take the manual's screenshots again: PYTHONPATH=tests python docs/images/take.py [ask|compare]

Ask is a real run of the embedded model, and its time is printed. Compare uses the tests' shop.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import redraft
from support import shop
from support.browser import browse, expect, press, screenshot, settle, visit
from support.scripted_server import ScriptedServer

HERE = Path(__file__).parent
QUESTION = "Why is the sky blue? Answer in two sentences."


def ask() -> None:
    with browse() as (page, app):
        visit(page, app, "ask?variant=reflect")
        field = page.get_by_label("Question", exact=True)
        field.fill(QUESTION)
        field.blur()
        started = time.monotonic()
        press(page, "Ask")
        page.get_by_role("button", name="Download").wait_for(timeout=600_000)
        print(f"Answered in {time.monotonic() - started:.0f} s")
        settle(page)
        screenshot(page, HERE / "ask.png")


def compare() -> None:
    with ScriptedServer() as server:
        server.responder = shop.reply
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="unused")
        sheet = Path(os.environ["REDRAFT_HOME"]) / "orders.csv"
        sheet.write_text(shop.sheet(), encoding="utf-8")
        brief = redraft.Variant(name="brief", system=shop.BRIEF, strategy="direct")
        careful = redraft.Variant(name="careful", system=shop.CAREFUL, strategy="direct")
        checked = redraft.Variant(name="careful-reflect", system=shop.CAREFUL, strategy="reflect")
        with browse() as (page, app):
            redraft.evaluate(sheet, [brief, careful], judges=["correctness"])
            visit(page, app, "compare?eval=last")
            page.locator(".js-plotly-plot .main-svg").first.wait_for()
            page.screenshot(path=HERE / "compare.png", animations="disabled")

            redraft.evaluate(sheet, [careful, checked], judges=["correctness"])
            visit(page, app, "compare?eval=last&tab=reflection")
            expect(page.get_by_text("it fixed 5 and broke 3")).to_be_visible()
            page.locator(".barlayer .point").first.wait_for()
            settle(page)
            page.screenshot(path=HERE / "reflection.png", animations="disabled")


if __name__ == "__main__":
    for take in (ask, compare):
        if take.__name__ in (sys.argv[1:] or [take.__name__]):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["REDRAFT_HOME"] = folder
                take()
