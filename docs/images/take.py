"""Take the manual's pictures again: PYTHONPATH=tests python docs/images/take.py [ask|example]

`ask` is a real run of SmolLM3-3B, which takes a few minutes. The rest show the example project.
"""

import os
import sys
import tempfile
from pathlib import Path

import redraft
from support.browser import browse, press, screenshot, see, settle, visit

HERE = Path(__file__).parent
QUESTION = (
    "I hire a tent for 12 days at £17 a day, plus a £35 cleaning fee. What is the total? "
    "Just the amount, please."
)
SETTINGS = {
    "system": "You answer customers in one short sentence.",
    "model": "SmolLM3-3B@embedded",
    "temperature": 0,
    "max_revisions": 1,
}
PICTURES = {
    "compare": "compare?eval=last",
    "reflection": "insights?tab=reflection",
    "trust": "judges?tab=trust",
}


def ask() -> None:
    run = redraft.ask(QUESTION, "critic-verify-first", **SETTINGS)
    with browse() as (page, app):
        visit(page, app, f"ask?run={run.run_id}")
        screenshot(page, HERE / "ask.png")


def example() -> None:
    with browse() as (page, app):
        visit(page, app, "log")
        press(page, "Open the example")
        see(page, "is better than")
        for name, path in PICTURES.items():
            visit(page, app, f"{path}&project=Example+shop")
            page.locator(".js-plotly-plot .main-svg").first.wait_for()
            settle(page)
            page.screenshot(path=HERE / f"{name}.png", animations="disabled")


if __name__ == "__main__":
    for take in (ask, example):
        if take.__name__ in (sys.argv[1:] or [take.__name__]):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["REDRAFT_HOME"] = folder
                take()
